"""Robots as they run."""
