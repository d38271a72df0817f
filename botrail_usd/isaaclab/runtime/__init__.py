"""Runs a cell's programs in every clone of Isaac Lab, on torch tensors.

A hand-off copies this package as `cell_runtime`. The toolkit itself never imports it.

Every state has a value for each clone. An argument `clones` is a boolean mask of those that a call is for. Python loops
go over the things of one cell, and never over clones.
"""
