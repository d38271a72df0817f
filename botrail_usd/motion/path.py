"""Smooth paths in joint space, before they have any timing."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.transforms import Floats, Ints

POWERS = 6
# The collision checker takes quadratic curves, which stand for the path to within this, in rad or m.
_CHECKED_WITHIN = 2e-5
_FALLING_FACTORIALS = np.array([[math.perm(power, order) for power in range(POWERS)] for order in range(4)], float)


class Place(NamedTuple):
    """A point of a path: a piece, and the share `t` of the way through it."""

    piece: int
    t: float


class JointPath(NamedTuple):
    """Pieces of polynomial, end to end. The path's tangent is continuous in a parameter that runs through them all.

    `coefficients` (pieces, POWERS, dof): those of the powers of `t`, which runs from 0 to 1 in each piece.
    `lengths` (pieces,): how far the parameter runs in each piece.
    `segments` (pieces,): the segment of the motion whose settings hold in each piece.
    """

    coefficients: Floats
    lengths: Floats
    segments: Ints

    @property
    def powers(self) -> int:
        """How many of the powers are in use. Most paths are quadratic."""
        return POWERS if self.coefficients[:, 3:].any() else 3

    def at(self, pieces: Ints, t: Floats, order: int = 0) -> Floats:
        """(points, dof): the joint vector, or its derivative of this `order` by the parameter."""
        values = polynomial(self.coefficients[pieces, : self.powers], t, order)
        return values / self.lengths[pieces, None] ** order if order else values

    def point(self, place: Place, order: int = 0) -> Floats:
        values: Floats = self.at(np.array([place.piece]), np.array([place.t]), order)[0]
        return values

    def between(self, start: Place, end: Place) -> "JointPath":
        kept = slice(start.piece, end.piece + 1)
        coefficients = self.coefficients[kept].copy()
        lengths = self.lengths[kept].copy()
        for piece in {start.piece, end.piece}:
            first = start.t if piece == start.piece else 0.0
            last = end.t if piece == end.piece else 1.0
            coefficients[piece - start.piece] = _restricted(self.coefficients[piece], first, last)
            lengths[piece - start.piece] *= last - first
        return JointPath(coefficients, lengths, self.segments[kept])

    def quadratics(self) -> Iterator[Floats]:
        """Quadratic Bezier curves that follow the path closely."""
        # A parabola through three points of a piece misses it by under 1/120 of its third derivative.
        wobbles = (np.abs(self.coefficients) * _FALLING_FACTORIALS[3][:, None]).sum(axis=1).max(axis=1)
        for coefficients, wobble in zip(self.coefficients, wobbles.tolist(), strict=True):
            count = max(math.ceil((wobble / 120 / _CHECKED_WITHIN) ** (1 / 3)), 1)
            points = polynomial(coefficients, np.linspace(0.0, 1.0, 2 * count + 1))
            for first, middle, last in zip(points[:-1:2], points[1::2], points[2::2], strict=True):
                yield np.array([first, 2 * middle - (first + last) / 2, last])


def polynomial(coefficients: Floats, t: Floats, order: int = 0) -> Floats:
    """A derivative at `t` of the polynomials whose `coefficients` are (..., powers, columns)."""
    t = t[..., None]
    values: Floats = 0.0 * t * coefficients[..., 0, :]
    for power in range(coefficients.shape[-2] - 1, order - 1, -1):
        term = coefficients[..., power, :]
        values = values * t + (term * math.perm(power, order) if order else term)
    return values


def of_quadratics(curves: Sequence[Floats], segment: int, *, gentle: bool = False) -> JointPath:
    """`curves` are quadratic Bezier curves, each leaving in the direction in which the last arrives.

    A `gentle` path takes each bend by a curve that starts and ends straight, so that its curvature never jumps.
    """
    first, control, last = np.array(curves).transpose(1, 0, 2)
    leaving = 2 * (control - first)
    arriving = 2 * (last - control)
    change = arriving - leaving
    coefficients = np.zeros((len(curves), POWERS, first.shape[1]))
    coefficients[:, 0] = first
    coefficients[:, 1] = leaving
    if gentle:
        coefficients[:, 3] = change
        coefficients[:, 4] = -change / 2
    else:
        coefficients[:, 2] = change / 2
    ratios = np.linalg.norm(leaving[1:], axis=1) / np.linalg.norm(arriving[:-1], axis=1)
    return JointPath(coefficients, np.concatenate([[1.0], ratios.cumprod()]), np.full(len(curves), segment))


def spline_through(waypoints: Floats, segment: int) -> JointPath:
    """The cubic spline through evenly spaced waypoints. Its curvature never jumps."""
    from scipy.interpolate import CubicSpline

    pieces = len(waypoints) - 1
    coefficients = np.zeros((pieces, POWERS, waypoints.shape[1]))
    coefficients[:, :4] = CubicSpline(np.arange(pieces + 1), waypoints).c[::-1].transpose(1, 0, 2)
    return JointPath(coefficients, np.ones(pieces), np.full(pieces, segment))


def bridge(start: Sequence[Floats], end: Sequence[Floats], segments: tuple[int, int]) -> JointPath:
    """The curve with these derivatives at its ends, from order zero up. Each half belongs to one of the `segments`."""
    orders = len(start)
    conditions = [[math.factorial(order) * (power == order) for power in range(2 * orders)] for order in range(orders)]
    conditions += _FALLING_FACTORIALS[:orders, : 2 * orders].tolist()
    whole = np.zeros((POWERS, len(start[0])))
    # Counted from the start, so that a joint that stands still does so to the bit.
    known = [start[0] - start[0], *start[1:], end[0] - start[0], *end[1:]]
    whole[: 2 * orders] = np.linalg.solve(conditions, known)
    whole[0] = start[0]
    halves = np.array([_restricted(whole, 0.0, 0.5), _restricted(whole, 0.5, 1.0)])
    return JointPath(halves, np.full(2, 0.5), np.array(segments))


def joined(paths: Sequence[JointPath]) -> JointPath:
    """Paths that each leave in the direction in which the last arrives, as one."""
    if len(paths) == 1:
        return paths[0]
    scaled = [paths[0]]
    for path in paths[1:]:
        arriving = scaled[-1].point(Place(-1, 1.0), 1)
        leaving = path.point(Place(0, 0.0), 1)
        scaled.append(path._replace(lengths=path.lengths * (np.linalg.norm(leaving) / np.linalg.norm(arriving))))
    return JointPath(*map(np.concatenate, zip(*scaled, strict=True)))


def _restricted(coefficients: Floats, first: float, last: float) -> Floats:
    """The coefficients of the part of one piece from `first` to `last`."""
    at = np.array(first)
    scales = [(last - first) ** order / math.factorial(order) for order in range(POWERS)]
    return np.array([polynomial(coefficients, at, order) * scale for order, scale in enumerate(scales)])
