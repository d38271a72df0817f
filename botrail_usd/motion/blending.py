"""Joins the moves of a motion without stopping, by a curve that cuts each corner within its radius."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.motion.checker import Checker
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.link_rates import tool_points
from botrail_usd.motion.path import JointPath, Place, bridge, joined

# The blends at the two ends of a move take no more than this share of it.
_MOST_TAKEN = 0.98
# A blend that does not fit is tried again this much smaller, until it is under the least radius, in metres.
_SHRINK = 0.8
_LEAST_RADIUS = 1e-4
_TRIES = 40
# Joints that move less than this, in radians, do not count as turning the tool.
_LEAST_TURN = 1e-3
# A cut leaves at least this share of the piece that it falls in, since a sliver could not be timed accurately.
_LEAST_LEFT = 0.05
_SAMPLES = 256


class Leg(NamedTuple):
    """A smooth part of a motion. It ends at rest if `blend`, the radius in metres, is zero."""

    path: JointPath
    blend: float


class _Side:
    """A leg, as it is seen from a corner at one of its ends. A `share` is that of its parameter, from the corner."""

    def __init__(self, kinematics: Kinematics, path: JointPath, *, arrives: bool, room: float) -> None:
        self.path = path
        self._arrives = arrives
        self._breaks = np.concatenate([[0.0], path.lengths.cumsum()])
        # Dense at the corner, so that a small radius on a long leg is found as accurately as a large one.
        self._shares = room * np.linspace(0.0, 1.0, _SAMPLES) ** 2
        q = path.at(*self._places(self._shares))
        points = tool_points(kinematics, q)
        self._distances = np.maximum.accumulate(np.linalg.norm(points - points[0], axis=1))
        self.corner: Floats = points[0]
        # A leg that only turns the tool is inside any radius.
        only_turns = self._distances[-1] <= _LEAST_RADIUS and np.ptp(q, axis=0).max() > _LEAST_TURN
        self.reach = math.inf if only_turns else float(self._distances[-1])

    def cut(self, radius: float, scale: float) -> Place:
        """Where the leg is `scale * radius` from the corner."""
        share = self._shares[-1] * scale
        if self.reach < math.inf:
            share = np.interp(radius * scale * (1 - 1e-4), self._distances, self._shares)
        pieces, along = self._places(np.array([share]))
        t = float(along[0])
        return Place(int(pieces[0]), max(t, _LEAST_LEFT) if self._arrives else min(t, 1 - _LEAST_LEFT))

    def derivatives(self, cut: Place, orders: int) -> list[Floats]:
        """At the cut, for a curve that passes the corner halfway."""
        before = self._breaks[cut.piece] + cut.t * self.path.lengths[cut.piece]
        taken = self._breaks[-1] - before if self._arrives else before
        return [self.path.point(cut, order) * (2 * taken) ** order for order in range(orders)]

    def _places(self, shares: Floats) -> tuple[Ints, Floats]:
        along = (1 - shares if self._arrives else shares) * self._breaks[-1]
        pieces = (np.searchsorted(self._breaks, along, side="right") - 1).clip(0, len(self.path.lengths) - 1)
        return pieces, (along - self._breaks[pieces]) / self.path.lengths[pieces]


class _Blend(NamedTuple):
    """A curve from the place `leaves` on one leg to the place `joins` on the next."""

    leaves: Place
    curve: JointPath
    joins: Place


def blended(kinematics: Kinematics, checker: Checker, legs: Sequence[Leg], *, gentle: bool) -> list[JointPath]:
    """The runs from rest to rest. In `gentle` blends the curvature never jumps."""
    radii = [0.0, *(leg.blend for leg in legs[:-1]), 0.0]
    runs: list[list[JointPath]] = [[]]
    entry: _Blend | None = None
    for index, (path, _) in enumerate(legs):
        exit_ = None
        if radius := radii[index + 1]:
            arriving = _Side(kinematics, path, arrives=True, room=_room(radius, radii[index]))
            leaving = _Side(kinematics, legs[index + 1].path, arrives=False, room=_room(radius, radii[index + 2]))
            exit_ = _widest_blend(kinematics, checker, (arriving, leaving), radius, 3 if gentle else 2)
        if entry or exit_:
            start = entry.joins if entry else Place(0, 0.0)
            path = path.between(start, exit_.leaves if exit_ else Place(len(path.lengths) - 1, 1.0))
        runs[-1].append(path)
        if exit_:
            runs[-1].append(exit_.curve)
        else:
            runs.append([])
        entry = exit_
    return [joined(run) for run in runs if run]


def is_skipped(kinematics: Kinematics, start: Floats, goal: Floats, blend: float) -> bool:
    """Whether a blended goal is only a rounding away from `start`. Going there would force a stop."""
    if blend < _LEAST_RADIUS or np.abs(goal - start).max(initial=0.0) > _LEAST_TURN:
        return False
    return math.dist(*tool_points(kinematics, np.array([start, goal]))) <= 1.01 * _LEAST_RADIUS


def _room(radius: float, other: float) -> float:
    """The share of a leg that a blend may take, if the one at its other end has the radius `other`."""
    return _MOST_TAKEN * radius / (radius + other)


def _widest_blend(
    kinematics: Kinematics, checker: Checker, sides: tuple[_Side, _Side], radius: float, orders: int
) -> _Blend | None:
    arriving, leaving = sides
    widest = min(radius, arriving.reach, leaving.reach)
    for scale in _SHRINK ** np.arange(_TRIES):
        if widest * scale < _LEAST_RADIUS:
            break
        leaves = arriving.cut(widest, scale)
        joins = leaving.cut(widest, scale)
        segments = (int(arriving.path.segments[-1]), int(leaving.path.segments[0]))
        curve = bridge(arriving.derivatives(leaves, orders), leaving.derivatives(joins, orders), segments)
        if _fits(kinematics, checker, curve, arriving.corner, radius):
            return _Blend(leaves, curve, joins)
    return None


def _fits(kinematics: Kinematics, checker: Checker, curve: JointPath, corner: Floats, radius: float) -> bool:
    t = np.linspace(0.0, 1.0, 33)
    q = curve.at(np.repeat([0, 1], len(t)), np.tile(t, 2))
    low = q.min(axis=0)
    high = q.max(axis=0)
    ends = q[[0, -1]]
    if (low < np.minimum(kinematics.lower, ends.min(axis=0)) - 1e-9).any():
        return False
    if (high > np.maximum(kinematics.upper, ends.max(axis=0)) + 1e-9).any():
        return False
    if np.linalg.norm(tool_points(kinematics, q) - corner, axis=1).max() > radius:
        return False
    checker.prepare(q[0], q[-1], low, high)
    return not any(checker.obstruction(each, 0.5) for each in curve.quadratics())
