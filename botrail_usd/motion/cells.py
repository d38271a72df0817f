"""Cuts a path into the short cells that its timing is worked out on."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.motion.path import JointPath

_CELLS_A_SEGMENT = 200
# A piece that turns right round gets at least this many.
_CELLS_A_TURN = 64
# So does a piece whose curvature rises and falls, however slight its turn.
_CELLS_A_GENTLE_BEND = 16
# Next to a standstill the speed changes manyfold within a cell, so there each is only this much longer than the last.
_GROWTH = 1.5
_GROWTH_UNDER_JERK = 1.07
# The first cell is this share of a usual one.
_FINEST = 5e-4


class PathCells(NamedTuple):
    """Each is (cells,). A cell is the part of its piece from `starts` to `ends`, and is `widths` of parameter long."""

    pieces: Ints
    starts: Floats
    ends: Floats
    widths: Floats


def cells_of(path: JointPath, max_velocity: Floats, *, has_jerks: bool) -> PathCells:
    leaving = path.coefficients[:, 1] / max_velocity
    arriving = np.arange(path.coefficients.shape[1]) @ path.coefficients / max_velocity
    extents = np.abs(leaving).max(axis=1) + np.abs(arriving).max(axis=1)
    shares = extents / np.bincount(path.segments, extents)[path.segments]
    turns = np.abs(arriving - leaving).max(axis=1) / extents
    least = np.where(path.coefficients[:, 4:].any(axis=(1, 2)), _CELLS_A_GENTLE_BEND, 2)
    counts = np.ceil(np.max([_CELLS_A_SEGMENT * shares, _CELLS_A_TURN * turns, least], axis=0)).astype(np.int64)
    pieces = np.repeat(np.arange(len(counts)), counts)
    # A node is a piece's index plus the share of the way through that piece.
    nodes = pieces + (np.arange(len(pieces)) - (counts.cumsum() - counts)[pieces]) / counts[pieces]
    nodes = np.append(nodes, len(counts))
    growth = _GROWTH_UNDER_JERK if has_jerks else _GROWTH
    nodes = _graded(nodes, path.lengths, growth)
    nodes = len(counts) - _graded(len(counts) - nodes[::-1], path.lengths[::-1], growth)[::-1]
    pieces = nodes[:-1].astype(np.int64)
    return PathCells(pieces, nodes[:-1] - pieces, nodes[1:] - pieces, np.diff(nodes) * path.lengths[pieces])


def _graded(nodes: Floats, lengths: Floats, growth: float) -> Floats:
    """With the first cells split, so that none is long beside its distance from the start."""
    head = nodes[: round(1 / (growth - 1)) + 1]
    along = np.append(0.0, np.diff(head) * lengths[head[:-1].astype(np.int64)]).cumsum()
    added = [along[1:2] * _FINEST]
    for near, far in pairwise([along[1] * _FINEST, *along[1:]]):
        parts = round(math.log(far / near, growth))
        added.append(near * (far / near) ** (np.arange(1, parts) / max(parts, 1)))
    return np.sort(np.append(nodes, np.interp(np.concatenate(added), along, head)))
