"""The quickest way along a path when the joints' jerks are limited too.

The squared speed `x` of the path's parameter is a quadratic spline with one control value for each cell, so that the
acceleration never jumps. An interior-point method raises the control values until the time is least. Every step keeps
within all limits. In the first and the last cell the jerk is constant, since no such spline ever leaves a standstill.
"""

from typing import NamedTuple

import numpy as np

from botrail_usd.errors import PlanningError
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.motion.limit_rows import LimitRows

# The search ends when it could gain no more than this share of the time.
_CLOSE_ENOUGH = 2e-4
_MOST_STEPS = 1000
_POWERS_OF_TIME = 9
_GAUSS_POINTS, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(8)


class _Constraints(NamedTuple):
    """Each row bears on three control values in a row, from `first` on: `weights @ c <= bound`.

    `bounds` is zero for a row of jerk, whose bound is `1 / sqrt(x_weights @ c)`.
    """

    first: Ints
    weights: Floats
    bounds: Floats
    x_weights: Floats


def jerk_limited(rows: LimitRows, jerks: Floats, widths: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Returns each cell's duration, and the coefficients of its advance for the powers of time from 1 up.

    `rows` are at the starts of all cells, at their ends and at their middles. `jerks` (3, points, dof) has the first
    three derivatives of the path there, over the jerk limits. `squares` are those of the timing with no jerk limit.
    """
    bezier = _bezier_weights(widths)
    constraints = _constraints(rows, jerks, widths, bezier)
    weights = widths.copy()
    # An end cell takes three times as long as it would at its top speed.
    weights[[1, -2]] += 3 * widths[[0, -1]]
    controls = _quickest(constraints, weights, (squares[:-1] + squares[1:]) / 2)
    threes = np.lib.stride_tricks.sliding_window_view(controls, 3)
    return _advance(np.einsum("cij,cj->ic", bezier, threes), widths)


def _bezier_weights(widths: Floats) -> Floats:
    """(inner cells, 3, 3): the Bezier values of `x` in each, from the control values before it, of it and after it."""
    before = widths[1:] / (widths[:-1] + widths[1:])
    after = 1.0 - before
    # Under constant jerk, x grows as the distance to the power 4/3.
    before[0] = 0.0
    after[0] = 1.0 / (1.0 + 2 / 3 * widths[1] / widths[0])
    before[-1] = 1.0 / (1.0 + 2 / 3 * widths[-2] / widths[-1])
    after[-1] = 0.0
    bezier = np.zeros((len(widths) - 2, 3, 3))
    bezier[:, 0, 0] = before[:-1]
    bezier[:, 0, 1] = after[:-1]
    bezier[:, 1, 1] = 1.0
    bezier[:, 2, 1] = before[1:]
    bezier[:, 2, 2] = after[1:]
    return bezier


def _constraints(rows: LimitRows, jerks: Floats, widths: Floats, bezier: Floats) -> _Constraints:
    count = len(widths)
    inner = np.arange(1, count - 1)
    start, control, end = bezier.transpose(1, 0, 2)
    width = widths[inner, None]
    curvature = 2 * (start - 2 * control + end) / width**2
    # The points are those of the inner cells, and then where the two end cells meet those.
    points = np.concatenate([inner, count + inner, 2 * count + inner, [count, count - 1]])
    first = np.concatenate([inner, inner, inner, inner[[0, -1]]]) - 1
    x = np.vstack([start, end, (start + 2 * control + end) / 4, start[0], end[-1]])
    rising = 2 * (control - start) / width
    falling = 2 * (end - control) / width
    slope = np.vstack([rising, falling, (rising + falling) / 2, rising[0], falling[-1]])
    curvature = np.vstack([curvature, curvature, curvature, 4 / 9 * x[-2:] / widths[[0, -1], None] ** 2])

    def times(factors: Floats, vectors: Floats) -> Floats:
        products: Floats = factors[points][:, :, None] * vectors[:, None]
        return products

    steepest = rows.on_speed.max(axis=1, keepdims=True) ** 2
    own_control = np.vstack([control, control, control, control[[0, -1]]])
    push = times(rows.on_u, slope / 2) + times(rows.on_x, x)
    jerk = times(jerks[0], curvature / 2) + times(jerks[1], 1.5 * slope) + times(jerks[2], x)
    weights = np.hstack([times(steepest, x), times(steepest, own_control), push, -push, jerk, -jerk])
    offset = rows.offset[points]
    bounds = np.hstack(
        [np.ones((len(points), 2)), 1.0 - offset, 1.0 + offset, np.zeros((len(points), 2 * len(jerk[0])))]
    )
    point, row = np.nonzero(weights.any(axis=2))
    return _Constraints(first[point], weights[point, row], bounds[point, row], x[point])


def _quickest(constraints: _Constraints, weights: Floats, guess: Floats) -> Floats:
    """The control values with the least time, which is about `sum(weights / sqrt(controls))`."""
    from scipy.linalg import solveh_banded

    count = len(constraints.first)
    slacks = np.empty(count)
    gradients = np.empty((count, 3))
    controls = guess / 2
    while not _measure(*constraints, controls, slacks, gradients):
        controls /= 2
    controls /= 2
    _measure(*constraints, controls, slacks, gradients)
    time = float((weights / np.sqrt(controls))[1:-1].sum())
    prices = time / count / slacks
    shrink = 0.5
    for _ in range(_MOST_STEPS):
        times = weights / np.sqrt(controls)
        gap = float(prices @ slacks)
        wanted = max(shrink * gap, _CLOSE_ENOUGH * time / 4) / count
        bands = np.zeros((3, len(controls)))
        bands[0] = 0.75 * times / controls**2
        descent = 0.5 * times / controls
        _assemble(constraints.first, gradients, slacks, prices, wanted, bands, descent)
        # Rounding must not make the matrix singular where rows of jerk outweigh all else.
        bands[0] *= 1.0 + 1e-13
        step = np.zeros_like(controls)
        step[1:-1] = solveh_banded(bands[:, 1:-1], descent[1:-1], lower=True, check_finite=False)
        time = float(times[1:-1].sum())
        expected_gain = float(descent @ step)
        if max(gap, expected_gain) < _CLOSE_ENOUGH * time:
            return controls
        length = _step_prices(constraints.first, gradients, slacks, prices, wanted, step)
        length = min(length, 0.5 / max(float((-step / controls).max()), 1e-9))
        before = controls
        controls = before + length * step
        while not _measure(*constraints, controls, slacks, gradients):
            controls = (before + controls) / 2
        # Closing in on the limits before the shape is right would jam the search against them.
        is_centred = length > 0.5 and expected_gain < gap
        shrink = 0.3 if is_centred else 1.0
    raise PlanningError("no timing within the jerk limits was found; give the path wider blends, or leave them out")


def _advance(bezier: Floats, widths: Floats) -> tuple[Floats, Floats]:
    start, control, end = bezier
    width = widths[1:-1]
    share = (_GAUSS_POINTS[:, None] + 1) / 2
    x = (1 - share) ** 2 * start + 2 * share * (1 - share) * control + share**2 * end
    durations = np.empty(len(widths))
    durations[1:-1] = width / 2 * (_GAUSS_WEIGHTS @ x**-0.5)
    durations[[0, -1]] = 3 * widths[[0, -1]] / np.sqrt([start[0], end[-1]])
    advance = np.zeros((len(widths), _POWERS_OF_TIME))
    advance[1:-1, 0] = np.sqrt(start)
    advance[1:-1, 1] = (control - start) / (2 * width)
    # The acceleration grows in step with the distance, which gives each power from the one two below it.
    growth = (start - 2 * control + end) / width**2
    for power in range(3, _POWERS_OF_TIME + 1):
        advance[1:-1, power - 1] = advance[1:-1, power - 3] * growth / (power * (power - 1))
    advance[0, 2] = widths[0] / durations[0] ** 3
    advance[-1, :3] = widths[-1] * np.array([3.0, -3.0, 1.0]) / durations[-1] ** np.arange(1, 4)
    return durations, advance


@kernel
def _measure(
    first: Ints, weights: Floats, bounds: Floats, x_weights: Floats, controls: Floats, slacks: Floats, gradients: Floats
) -> bool:
    """Fills in how far each row is from its bound, and the gradient of that. Returns whether all are within it."""
    for row in range(len(first)):
        used = 0.0
        x = 0.0
        for k in range(3):
            used += weights[row, k] * controls[first[row] + k]
            x += x_weights[row, k] * controls[first[row] + k]
        bound = bounds[row]
        slope = 0.0
        if bound == 0.0:
            bound = 1.0 / np.sqrt(x)
            slope = -0.5 * bound / x
        slacks[row] = bound - used
        if slacks[row] <= 0.0:
            return False
        for k in range(3):
            gradients[row, k] = slope * x_weights[row, k] - weights[row, k]
    return True


@kernel
def _assemble(
    first: Ints, gradients: Floats, slacks: Floats, prices: Floats, wanted: float, bands: Floats, descent: Floats
) -> None:
    """Adds the rows to the Newton system that aims at `prices * slacks = wanted`."""
    for row in range(len(first)):
        stiffness = prices[row] / slacks[row]
        for i in range(3):
            descent[first[row] + i] += wanted / slacks[row] * gradients[row, i]
            for j in range(i, 3):
                bands[j - i, first[row] + i] += stiffness * gradients[row, i] * gradients[row, j]


@kernel
def _step_prices(first: Ints, gradients: Floats, slacks: Floats, prices: Floats, wanted: float, step: Floats) -> float:
    """Moves the prices along with a Newton step. Returns the share of the step that keeps every slack positive."""
    length = 1.0
    for row in range(len(first)):
        change = 0.0
        for k in range(3):
            change += gradients[row, k] * step[first[row] + k]
        if change < 0.0:
            length = min(length, -0.9 * slacks[row] / change)
    for row in range(len(first)):
        change = 0.0
        for k in range(3):
            change += gradients[row, k] * step[first[row] + k]
        aim = (wanted - prices[row] * change) / slacks[row]
        prices[row] = max(prices[row] + length * (aim - prices[row]), 0.1 * prices[row])
    return length
