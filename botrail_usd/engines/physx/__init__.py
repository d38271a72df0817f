"""PhysX, through ovphysx, behind the physics interface."""
