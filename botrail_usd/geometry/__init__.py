"""Transforms, shapes and the kernels that query them."""
