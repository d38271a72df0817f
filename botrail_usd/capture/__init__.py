"""Video from the cameras of a baked cell."""
