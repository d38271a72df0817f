"""Reads CAD assemblies: STEP and glTF."""
