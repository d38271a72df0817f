"""`Scene`, in one part for each thing that it authors."""
