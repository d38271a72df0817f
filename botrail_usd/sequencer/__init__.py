"""The scan loop and everything that it runs."""
