"""Code of the user's own that runs in every tick."""
