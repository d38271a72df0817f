"""The software renderer, which camera video and a live rollout both draw with."""
