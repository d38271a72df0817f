"""Watches a run for whatever would stop or damage the real cell."""
