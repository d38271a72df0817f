"""Cuts a path into the short cells that its timing is worked out on."""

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
_GROWTH = 1.2
_FINEST = 1e-6
_GRADED = _FINEST * _GROWTH ** np.arange(56)


class Cells(NamedTuple):
    """Each is (cells,). A cell is the part of its piece from `starts` to `ends`, and is `widths` of parameter long."""

    pieces: Ints
    starts: Floats
    ends: Floats
    widths: Floats


def cells_of(path: JointPath, max_velocity: Floats) -> Cells:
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
    nodes = _graded(nodes, path.lengths)
    nodes = len(counts) - _graded(len(counts) - nodes[::-1], path.lengths[::-1])[::-1]
    pieces = nodes[:-1].astype(np.int64)
    return Cells(pieces, nodes[:-1] - pieces, nodes[1:] - pieces, np.diff(nodes) * path.lengths[pieces])


def _graded(nodes: Floats, lengths: Floats) -> Floats:
    """With the first cells split, so that none is long beside its distance from the start."""
    head = nodes[:6]
    along = np.append(0.0, np.diff(head) * lengths[head[:-1].astype(np.int64)]).cumsum()
    first = along[1] * _CELLS_A_SEGMENT * _GRADED
    added = [first[first < along[1] / _GROWTH**0.5]]
    for near, far in pairwise(along[1:]):
        parts = int(np.log(far / near) / np.log(_GROWTH) + 0.5)
        added.append(near * (far / near) ** (np.arange(1, parts) / max(parts, 1)))
    return np.sort(np.append(nodes, np.interp(np.concatenate(added), along, head)))
