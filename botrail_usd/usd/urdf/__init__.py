"""URDF to a UsdPhysics articulation: parse, resolve files, write."""
