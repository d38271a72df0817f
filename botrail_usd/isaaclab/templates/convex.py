"""Convex shapes, for many clones or many pairs at once."""

from typing import NamedTuple

import torch

_FEW_EDGES = 12
# This bounds the memory of one test.
_MOST_NUMBERS = 20_000_000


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
    if min(first.edges.shape[1], second.edges.shape[1]) > _FEW_EDGES:
        # Two shapes with many sides have a face near every direction, and far too many pairs of edges.
        across = (second.vertices.mean(dim=1) - first.vertices.mean(dim=1))[:, None]
    else:
        across = torch.linalg.cross(first.edges[:, :, None], second.edges[:, None]).flatten(1, 2)
    axes = torch.cat([first.normals, second.normals, across], dim=1)
    pairs = max(_MOST_NUMBERS // (axes.shape[1] * (first.vertices.shape[1] + second.vertices.shape[1])), 1)
    return torch.cat([*map(_widest_gap, axes.split(pairs), first.vertices.split(pairs), second.vertices.split(pairs))])


def _widest_gap(axes: torch.Tensor, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    low, high = (axes @ first.mT).aminmax(dim=2)
    other_low, other_high = (axes @ second.mT).aminmax(dim=2)
    lengths = axes.norm(dim=2)
    gaps = torch.maximum(other_low - high, low - other_high) / lengths
    # Parallel edges give no axis.
    return torch.where(lengths > 1e-3, gaps, -torch.inf).amax(dim=1)
