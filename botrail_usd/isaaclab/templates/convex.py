"""Convex shapes, for many clones or many pairs at once."""

from typing import NamedTuple

import torch


class Convex(NamedTuple):
    """Each is (..., n, 3): the corners, and the distinct directions of the faces' normals and of the edges."""

    vertices: torch.Tensor
    normals: torch.Tensor
    edges: torch.Tensor


def placed(shape: Convex, position: torch.Tensor, turn: torch.Tensor) -> Convex:
    """The shape with its frame at each of some positions, and turned by each of as many matrices."""
    return Convex(shape.vertices @ turn.mT + position[:, None], shape.normals @ turn.mT, shape.edges @ turn.mT)


def separation(first: Convex, second: Convex) -> torch.Tensor:
    """For each pair, the widest gap along any axis that could separate the two. Below zero, they overlap."""
    across = torch.linalg.cross(first.edges[:, :, None], second.edges[:, None]).flatten(1, 2)
    axes = torch.cat([first.normals, second.normals, across], dim=1)
    low, high = (axes @ first.vertices.mT).aminmax(dim=2)
    other_low, other_high = (axes @ second.vertices.mT).aminmax(dim=2)
    lengths = axes.norm(dim=2)
    gaps = torch.maximum(other_low - high, low - other_high) / lengths
    # Parallel edges give no axis.
    return torch.where(lengths > 1e-3, gaps, -torch.inf).amax(dim=1)
