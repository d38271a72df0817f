"""Passes over the ticks in which nothing happens, with the same result to the bit as running them."""
