"""`LiveRollout`, in one part for each thing that it does."""
