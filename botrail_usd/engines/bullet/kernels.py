"""Compiled loops over bodies. A box is a row of six: its low corner, then its high corner."""

import math

import numpy as np

from botrail_usd.geometry.compiling import allocating_kernel, inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import composed, inverted, load, store, turn
from botrail_usd.geometry.transforms import Bools, Floats, Ints

# Bodies whose boxes come this near may touch, in metres.
_NEAR = 2e-3
_REST_SPEED = 1e-3
_REST_ACCELERATION = 1e-3
# A body's last window is a row: its pose at the end, how far it got, and whether that was calm.
_TRAVEL, _CALM = 7, 8


@kernel
def store_states(bodies: Ints, states: Floats, centres: Floats, poses: Floats, velocities: Floats) -> None:
    """Takes rows of Bullet's pose and velocity, which are those of the frames `centres`."""
    for row, body in enumerate(bodies):
        store(poses, body, composed(load(states, row), inverted(load(centres, body))))
        for k in range(6):
            velocities[body, k] = states[row, 7 + k]


@kernel
def place_boxes(bodies: Ints, poses: Floats, velocities: Floats, dt: float, local: Floats, boxes: Floats) -> None:
    """Bounds where the bodies' own boxes `local` can get to in `dt`."""
    for body in bodies:
        pose, own = load(poses, body), local[body]
        x, y, z = (own[3] - own[0]) / 2, (own[4] - own[1]) / 2, (own[5] - own[2]) / 2
        middle = turn(pose, own[0] + x, own[1] + y, own[2] + z)
        a, b, c = turn(pose, x, 0.0, 0.0), turn(pose, 0.0, y, 0.0), turn(pose, 0.0, 0.0, z)
        spin = math.sqrt(velocities[body, 3] ** 2 + velocities[body, 4] ** 2 + velocities[body, 5] ** 2)
        swing = min(spin * dt, 1.0) * math.sqrt(x * x + y * y + z * z)
        for k in range(3):
            half, travel = abs(a[k]) + abs(b[k]) + abs(c[k]) + swing, velocities[body, k] * dt
            boxes[body, k] = pose[k] + middle[k] - half + min(travel, 0.0)
            boxes[body, 3 + k] = pose[k] + middle[k] + half + max(travel, 0.0)


@inner_kernel
def _near(boxes: Floats, a: int, b: int) -> bool:
    for k in range(3):  # noqa: SIM110 (numba has no generators)
        if boxes[a, k] > boxes[b, 3 + k] + _NEAR or boxes[b, k] > boxes[a, 3 + k] + _NEAR:
            return False
    return True


@allocating_kernel
def reached(boxes: Floats, sources: Bools, candidates: Bools) -> Ints:
    """The candidates that are near a source, or near another such candidate."""
    queue, left = np.empty(2 * len(boxes), np.int64), np.empty(len(boxes), np.int64)
    end = count = 0
    for body in range(len(boxes)):
        if sources[body]:
            queue[end] = body
            end += 1
        if candidates[body]:
            left[count] = body
            count += 1
    first, head = end, 0
    while head < end:
        kept = 0
        for k in range(count):
            if _near(boxes, queue[head], left[k]):
                queue[end] = left[k]
                end += 1
            else:
                left[kept] = left[k]
                kept += 1
        count, head = kept, head + 1
    return queue[first:end]


@kernel
def judge_rest(
    poses: Floats,
    radii: Floats,
    window: float,
    free: Bools,
    disturbed: Bools,
    last: Floats,
    resting: Bools,
    stirring: Bools,
) -> bool:
    """Ends a window, and tells whether any body is `resting`: slow in three windows in a row, and never faster."""
    found = False
    for body in range(len(free)):
        resting[body] = False
        if free[body]:
            shift, spin = 0.0, 0.0
            for k in range(3):
                shift += (poses[body, k] - last[body, k]) ** 2
            for k in range(3, 7):
                spin += (poses[body, k] - last[body, k]) ** 2
            # A quaternion changes by half the angle.
            travel, before = math.sqrt(shift) + 2 * math.sqrt(spin) * radii[body], last[body, _TRAVEL]
            slow = max(travel, before) < _REST_SPEED * window
            calm = slow and travel < before + _REST_ACCELERATION * window**2 and not disturbed[body]
            resting[body] = calm and last[body, _CALM] > 0.0
            store(last, body, load(poses, body))
            last[body, _TRAVEL], last[body, _CALM] = math.inf if disturbed[body] else travel, calm
        stirring[body], disturbed[body] = (free[body] or disturbed[body]) and not resting[body], False
        found |= resting[body]
    return found


@kernel
def most_strides(bodies: Ints, velocities: Floats, dt: float, strides: Floats, boxes: Floats, ground: float) -> float:
    """The most of its own `strides` that a body covers in `dt` while something is near it."""
    most = 1.0
    for body in bodies:
        speed = math.sqrt(velocities[body, 0] ** 2 + velocities[body, 1] ** 2 + velocities[body, 2] ** 2)
        count = speed * dt / strides[body]
        if count > most and boxes[body, 2] < ground:
            most = count
        if count > most:
            for other in range(len(boxes)):
                if other != body and _near(boxes, body, other):
                    most = count
                    break
    return most


@allocating_kernel
def tallest_stack(boxes: Floats) -> int:
    """The most boxes that stand one on another; they come sorted by the height of their undersides."""
    layers, tallest = np.ones(len(boxes), np.int64), 0
    for lower in range(len(boxes)):
        tallest, top = max(tallest, layers[lower]), boxes[lower, 5]
        for upper in range(lower + 1, len(boxes)):
            if boxes[upper, 2] > top + _NEAR:
                break
            if boxes[upper, 2] > top - 2 * _NEAR and _near(boxes, lower, upper):
                layers[upper] = max(layers[upper], layers[lower] + 1)
    return tallest


@allocating_kernel
def velocity_between(start: Floats, end: Floats, centre: Floats, dt: float) -> Floats:
    """The steady velocity of the frame `centre` that takes its body from one pose to the other."""
    a, b = composed(start, centre), composed(end, centre)
    change = composed(b, inverted(a))
    sine = math.sqrt(change[3] ** 2 + change[4] ** 2 + change[5] ** 2)
    scale = math.copysign(2.0 * math.atan2(sine, abs(change[6])), change[6]) / sine if sine > 0.0 else 0.0
    velocity = np.empty(6)
    for k in range(3):
        velocity[k], velocity[3 + k] = (b[k] - a[k]) / dt, change[3 + k] * scale / dt
    return velocity
