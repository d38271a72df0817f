"""The quickest way along a smooth path from rest to rest, within all limits.

The path is cut into cells, in each of which the path's parameter accelerates at a constant rate. A backward pass finds
the highest speeds from which the robot can still stop, and a forward pass goes as fast as those allow.
"""

import math

import numpy as np

from botrail_usd.errors import PlanningError
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.motion.cells import PathCells, cells_of
from botrail_usd.motion.jerk_timing import jerk_limited
from botrail_usd.motion.limit_rows import LimitRows, MotionLimits
from botrail_usd.motion.path import JointPath
from botrail_usd.motion.trajectory import TimedPath


class TooHeavyError(PlanningError):
    """A joint cannot even hold its load still at some point of the `segment` with this index."""

    segment: int


def timed(path: JointPath, limits: MotionLimits) -> TimedPath:
    segment = int(path.segments[0])
    if _is_straight(path) and limits.are_of_joints_alone(segment):
        return _trapezoid(path, limits.velocities[segment], limits.accelerations[segment])
    cells = cells_of(path, limits.kinematics.max_velocity, has_jerks=limits.has_jerks)
    # The starts of all cells, and then their ends. A jerk can peak inside a cell, so it is held at the middle too.
    places = [cells.starts, cells.ends]
    if limits.has_jerks:
        places.append((cells.starts + cells.ends) / 2)
    pieces = np.tile(cells.pieces, len(places))
    t = np.concatenate(places)
    q, tangent, bend = (path.at(pieces, t, order) for order in range(3))
    rows = limits.rows(path.segments[pieces], q, tangent, bend)
    _refuse_too_heavy(rows, path.segments[pieces], limits)
    squares = _fastest_squares(rows, cells.widths)
    if limits.has_jerks:
        jerks = np.array([tangent, bend, path.at(pieces, t, 3)]) / limits.kinematics.max_jerk
        if jerks.any():
            return _along(path, cells, *jerk_limited(rows, jerks, cells.widths, squares))
    return _evenly_accelerated(path, cells, squares)


def least_time(move: Floats, max_velocity: Floats, max_acceleration: Floats) -> float:
    """What the slowest joint needs from rest to rest, whatever the path."""
    peak = np.minimum(max_velocity, np.sqrt(np.abs(move) * max_acceleration))
    return float((np.abs(move) / np.maximum(peak, 1e-300) + peak / max_acceleration).max(initial=0.0))


def _is_straight(path: JointPath) -> bool:
    first = np.abs(path.coefficients[0])
    return len(path.lengths) == 1 and bool((first[2:] <= 1e-12 + 1e-9 * first[1]).all())


def _trapezoid(path: JointPath, max_velocity: Floats, max_acceleration: Floats) -> TimedPath:
    """A straight move speeds up, cruises and brakes: three cells time it exactly."""
    move = np.abs(path.coefficients[0, 1])
    acceleration = 1.0 / (move / max_acceleration).max()
    top = 1.0 / (move / max_velocity).max() ** 2
    ramp = min(max(top / (2 * acceleration), 1e-9), 0.5 - 1e-9)
    top = min(top, 2 * acceleration * ramp) * path.lengths[0] ** 2
    nodes = np.array([0.0, ramp, 1.0 - ramp, 1.0])
    cells = PathCells(np.zeros(3, dtype=np.int64), nodes[:-1], nodes[1:], np.diff(nodes) * path.lengths[0])
    return _evenly_accelerated(path, cells, np.array([0.0, top, top, 0.0]))


def _evenly_accelerated(path: JointPath, cells: PathCells, squares: Floats) -> TimedPath:
    speeds = np.sqrt(squares)
    durations = 2 * cells.widths / (speeds[:-1] + speeds[1:])
    return _along(path, cells, durations, np.stack([speeds[:-1], np.diff(squares) / (4 * cells.widths)], axis=1))


def _along(path: JointPath, cells: PathCells, durations: Floats, advance: Floats) -> TimedPath:
    """`advance` (cells, n) has the coefficients of the parameter's advance, for the powers 1 to n of time."""
    progress = np.hstack([cells.starts[:, None], advance / path.lengths[cells.pieces, None]])
    return TimedPath(path, cells.pieces, durations, progress)


def _refuse_too_heavy(rows: LimitRows, segments: Ints, limits: MotionLimits) -> None:
    if limits.masses is None or np.abs(rows.offset).max() < 1.0:
        return
    point, row = np.unravel_index(np.abs(rows.offset).argmax(), rows.offset.shape)
    index = rows.push_limits[row].joint
    assert index is not None
    joint = limits.kinematics.model.actuated[index]
    most = limits.kinematics.max_effort[index]
    unit = "N·m" if joint.kind == "revolute" else "N"
    error = TooHeavyError(
        f"joint {joint.name!r} needs {abs(rows.offset[point, row]) * most:.4g} {unit} just to hold still, and its "
        f"effort limit is {most:g} {unit}; lighten the load, keep it nearer to the base, or correct the limit"
    )
    error.segment = int(segments[point])
    raise error


def _fastest_squares(rows: LimitRows, widths: Floats) -> Floats:
    """(cells + 1,): the squared speed of the parameter at each node."""
    count = len(widths)
    starts = slice(count)
    ends = slice(count, 2 * count)
    # At a cell's end, x has grown by 2 * width * u.
    on_u = np.hstack([rows.on_u[starts], rows.on_u[ends] + 2 * widths[:, None] * rows.on_x[ends]])
    on_x = np.hstack([rows.on_x[starts], rows.on_x[ends]])
    offset = np.hstack([rows.offset[starts], rows.offset[ends]])
    sign = np.where(on_u < 0.0, -1.0, 1.0)
    steepest = rows.on_speed.max(axis=1).reshape(-1, count).max(axis=0)
    caps = 1.0 / np.maximum(steepest, 1e-100) ** 2
    squares = np.concatenate([[0.0], np.minimum(caps[:-1], caps[1:]), [0.0]])
    _fastest(on_u * sign, on_x * sign, offset * sign, widths, squares)
    return squares


@kernel
def _fastest(on_u: Floats, on_x: Floats, offset: Floats, widths: Floats, squares: Floats) -> None:
    """Lowers the squared speeds until `|on_u * u + on_x * x + offset| <= 1` in each cell, given `on_u >= 0`."""
    cells, rows = on_u.shape
    for cell in range(cells - 1, 0, -1):
        twice = 2.0 * widths[cell]
        most = squares[cell]
        for k in range(rows):
            # The hardest braking that this row allows must get down to the next speed.
            room = on_u[cell, k] - twice * on_x[cell, k]
            if room > 0.0:
                most = min(most, (on_u[cell, k] * squares[cell + 1] + twice * (1.0 + offset[cell, k])) / room)
            # Where the row hardly feels u, only a lower speed meets it without a jolt.
            if on_u[cell, k] < 4.0 * twice * on_x[cell, k]:
                most = min(most, (1.0 - offset[cell, k]) / on_x[cell, k])
            # The braking that this row calls for must be one that every other row allows.
            for other in range(rows):
                conflict = on_u[cell, other] * on_x[cell, k] - on_u[cell, k] * on_x[cell, other]
                both = on_u[cell, other] * (1.0 - offset[cell, k]) + on_u[cell, k] * (1.0 + offset[cell, other])
                if conflict * most > both:
                    most = both / conflict
        squares[cell] = most
    for cell in range(cells):
        push = math.inf
        for k in range(rows):
            if on_u[cell, k] > 0.0:
                spare = 1.0 - offset[cell, k] - on_x[cell, k] * squares[cell]
                is_jolt = on_u[cell, k] < 8.0 * widths[cell] * on_x[cell, k]
                push = min(push, (max(spare, 0.0) if is_jolt else spare) / on_u[cell, k])
        squares[cell + 1] = min(squares[cell + 1], squares[cell] + 2.0 * widths[cell] * push)
