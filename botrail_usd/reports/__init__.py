"""Documents derived from a cell and its bakes."""
