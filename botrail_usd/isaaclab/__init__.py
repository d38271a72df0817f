"""The hand-off to Isaac Lab."""
