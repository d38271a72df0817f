"""Writes things to a stage's edit target."""
