"""Studies: one cell, baked at every point of a grid."""
