"""What stops a run because it would damage the real cell."""
