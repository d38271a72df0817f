"""Traces: CSV files of timed signal changes, and their comparison with a bake."""
