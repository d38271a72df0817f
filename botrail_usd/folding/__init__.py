"""Folds a cell's prims into rigid bodies."""
