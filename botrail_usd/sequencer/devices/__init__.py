"""Devices as they run."""
