"""Starts usdview with our plugin. The plugin runs in the Python of usdview, so it imports nothing of ours."""
