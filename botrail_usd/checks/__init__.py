"""Findings about a cell and its plan."""
