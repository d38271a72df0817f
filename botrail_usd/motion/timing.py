"""The quickest way along a smooth path from rest to rest, within velocity and acceleration limits.

The path is cut into cells, in each of which the path parameter accelerates at a constant rate. A backward pass finds
the highest speeds from which the robot can still stop, and a forward pass goes as fast as those allow.
"""

import math

import numpy as np

from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.trajectory import Spans

_CELLS = 200


def timed(curves: list[Floats], max_velocity: Floats, max_acceleration: Floats) -> Spans:
    """`curves` are quadratic Bezier curves, each leaving in the direction in which the last arrives."""
    first, control, last = np.array(curves).transpose(1, 0, 2)
    leaving, arriving = 2 * (control - first), 2 * (last - control)
    # Each curve gets the length of parameter that makes the tangent continuous.
    ratios = np.linalg.norm(leaving[1:], axis=1) / np.linalg.norm(arriving[:-1], axis=1)
    lengths = np.concatenate([[1.0], ratios.cumprod()])
    extents = np.abs(leaving / max_velocity).max(axis=1) + np.abs(arriving / max_velocity).max(axis=1)
    counts = np.maximum(np.ceil(_CELLS * extents / extents.sum()), 2).astype(np.int64)
    curve = np.repeat(np.arange(len(curves)), counts)
    at = ((np.arange(len(curve)) - (counts.cumsum() - counts)[curve]) / counts[curve])[:, None]
    if len(curves) == 1 and (np.abs(leaving - arriving) <= 1e-12 + 1e-9 * np.abs(arriving)).all():
        at, curve = _trapezoid(leaving[0], max_velocity, max_acceleration)[:, None], np.zeros(3, dtype=np.int64)
    ends = np.append(at[1:, 0], 0.0)
    widths = (np.where(ends > 0.0, ends, 1.0) - at[:, 0]) * lengths[curve]

    change, length = (arriving - leaving)[curve], lengths[curve, None]
    position = first[curve] + at * (leaving[curve] + at * change / 2)
    tangent, bend = (leaving[curve] + at * change) / length, change / length**2
    end_tangent = tangent + widths[:, None] * bend
    # Joint acceleration is `tangent * u + bend * x`, for the parameter's acceleration u and squared speed x.
    on_u = np.hstack([tangent, end_tangent + 2 * widths[:, None] * bend]) / np.tile(max_acceleration, 2)
    on_x = np.tile(bend / max_acceleration, 2)
    steepest = (np.maximum(np.abs(tangent), np.abs(end_tangent)) / max_velocity).max(axis=1)
    caps = 1.0 / np.maximum(steepest**2, np.abs(on_x).max(axis=1))
    squares = np.concatenate([[0.0], np.minimum(caps[:-1], caps[1:]), [0.0]])
    _fastest(np.abs(on_u), np.where(on_u < 0.0, -on_x, on_x), widths, squares)

    speeds = np.sqrt(squares)
    v, u = speeds[:-1, None], (np.diff(squares) / (2 * widths))[:, None]
    powers = [position, tangent * v, (tangent * u + bend * v * v) / 2, bend * v * u / 2, bend * u * u / 8]
    durations = 2 * widths / (speeds[:-1] + speeds[1:])
    return Spans(durations, np.stack(powers, axis=1))


def least_time(move: Floats, max_velocity: Floats, max_acceleration: Floats) -> float:
    """What the slowest joint needs from rest to rest, whatever the path."""
    peak = np.minimum(max_velocity, np.sqrt(np.abs(move) * max_acceleration))
    return float((np.abs(move) / np.maximum(peak, 1e-300) + peak / max_acceleration).max(initial=0.0))


def _trapezoid(move: Floats, max_velocity: Floats, max_acceleration: Floats) -> Floats:
    """Where a straight move begins to speed up, to cruise and to brake: three cells that time it exactly."""
    ramp = np.abs(move / max_acceleration).max() / (2 * np.abs(move / max_velocity).max() ** 2)
    ramp = min(max(ramp, 1e-9), 0.5 - 1e-9)
    return np.array([0.0, ramp, 1.0 - ramp])


@kernel
def _fastest(on_u: Floats, on_x: Floats, widths: Floats, squares: Floats) -> None:
    """Lowers the squared speeds between cells until `|on_u * u + on_x * x| <= 1` in each, given `on_u >= 0`."""
    cells, rows = on_u.shape
    for cell in range(cells - 1, 0, -1):
        for k in range(rows):
            # The hardest braking that this row allows must get down to the next speed.
            room = on_u[cell, k] - 2.0 * widths[cell] * on_x[cell, k]
            if room > 0.0:
                squares[cell] = min(squares[cell], (on_u[cell, k] * squares[cell + 1] + 2.0 * widths[cell]) / room)
    for cell in range(cells):
        # Steady speed is always within the caps, so these bounds never call for braking.
        push = math.inf
        for k in range(rows):
            if on_u[cell, k] > 0.0:
                push = min(push, max(1.0 - on_x[cell, k] * squares[cell], 0.0) / on_u[cell, k])
        squares[cell + 1] = min(squares[cell + 1], squares[cell] + 2.0 * widths[cell] * push)
