"""A bake as the studio plays it."""
