"""The 3D view, which viser draws."""
