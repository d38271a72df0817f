"""Robots as a stage states them: UsdPhysics bodies and joints below a root."""
