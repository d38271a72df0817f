"""What joins a run to a physics engine."""
