"""Reads a stage into the frozen model."""
