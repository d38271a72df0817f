"""Compiles a cell into `programs.json` and `motions.npz`, which the `runtime` runs."""
