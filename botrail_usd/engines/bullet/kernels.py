"""Compiled loops over bodies. A box is a row of six: its low corner, then its high corner."""

import math

import numpy as np

from botrail_usd.geometry.bvh import EMPTY, Aabb, box_around, within
from botrail_usd.geometry.compiling import allocating_kernel, inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import composed, inverted, load, store, turn
from botrail_usd.geometry.transforms import Bools, Floats, Ints

# Bodies whose boxes come this near may touch, in metres.
_NEAR = 2e-3
# A part slides on a belt when their velocities differ by more than this, in m/s.
_LEAST_SLIP = 0.01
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


@inner_kernel
def _box(boxes: Floats, body: int) -> Aabb:
    return Aabb((boxes[body, 0], boxes[body, 1], boxes[body, 2]), (boxes[body, 3], boxes[body, 4], boxes[body, 5]))


@kernel
def may_reach(boxes: Floats, sources: Bools, candidates: Bools) -> bool:
    """Whether a candidate is near the box around all sources. If none is, nothing is `reached`."""
    around = Aabb((EMPTY, EMPTY, EMPTY), (-EMPTY, -EMPTY, -EMPTY))
    for body in range(len(boxes)):
        if sources[body]:
            around = box_around(around, _box(boxes, body))
    for body in range(len(boxes)):  # noqa: SIM110 (numba has no generators)
        # Boxes that are near along each axis are less than twice that far apart.
        if candidates[body] and within(_box(boxes, body), around, 2 * _NEAR):
            return True
    return False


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
        first_above = int(np.searchsorted(boxes[:, 2], top - 2 * _NEAR, side="right"))
        for upper in range(max(first_above, lower + 1), len(boxes)):
            if boxes[upper, 2] > top + _NEAR:
                break
            if _near(boxes, lower, upper):
                layers[upper] = max(layers[upper], layers[lower] + 1)
    return tallest


@inner_kernel
def _point_velocity(velocity: Floats, x: float, y: float, z: float) -> tuple[float, float, float]:
    """The velocity at an offset from the point that `velocity`, linear and then angular, is about."""
    return (
        velocity[0] + velocity[4] * z - velocity[5] * y,
        velocity[1] + velocity[5] * x - velocity[3] * z,
        velocity[2] + velocity[3] * y - velocity[4] * x,
    )


@inner_kernel
def _differ(a: tuple[float, float, float], b: tuple[float, float, float]) -> bool:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2 > _LEAST_SLIP**2


@allocating_kernel
def sliding_parts(
    bodies: Ints, belts: Ints, surfaces: Floats, poses: Floats, velocities: Floats, boxes: Floats
) -> Ints:
    """The `bodies` that are near one of the running `belts` and do not move with its surface."""
    found = np.empty(len(bodies), np.int64)
    count = 0
    for body in bodies:
        for belt in belts:
            if _near(boxes, body, belt):
                x = (boxes[body, 0] + boxes[body, 3]) / 2 - poses[belt, 0]
                y = (boxes[body, 1] + boxes[body, 4]) / 2 - poses[belt, 1]
                surface = _point_velocity(surfaces[belt], x, y, boxes[body, 2] - poses[belt, 2])
                if _differ(surface, (velocities[body, 0], velocities[body, 1], velocities[body, 2])):
                    found[count] = body
                    count += 1
                    break
    return found[:count]


@allocating_kernel
def friction_across_slip(
    parts: Ints, contacts: Floats, surfaces: Floats, poses: Floats, velocities: Floats, centres: Floats
) -> Floats:
    """A row for each part: its centre of mass, then the force and the torque of the friction across its slip.

    A row of `contacts` is a part's place in `parts`, a belt, the point, the normal, the second friction direction
    and the force on the part along that direction. Only the torque about the normal is summed.
    """
    wrenches = np.zeros((len(parts), 9))
    for row, part in enumerate(parts):
        centre = composed(load(poses, part), load(centres, part))
        for k in range(3):
            wrenches[row, k] = centre[k]
    for contact in contacts:
        row = int(contact[0])
        belt = int(contact[1])
        x, y, z = contact[2] - wrenches[row, 0], contact[3] - wrenches[row, 1], contact[4] - wrenches[row, 2]
        surface = _point_velocity(
            surfaces[belt], contact[2] - poses[belt, 0], contact[3] - poses[belt, 1], contact[4] - poses[belt, 2]
        )
        if _differ(surface, _point_velocity(velocities[parts[row]], x, y, z)):
            fx, fy, fz = contact[8] * contact[11], contact[9] * contact[11], contact[10] * contact[11]
            twist = (y * fz - z * fy) * contact[5] + (z * fx - x * fz) * contact[6] + (x * fy - y * fx) * contact[7]
            for k in range(3):
                wrenches[row, 3 + k] += contact[8 + k] * contact[11]
                wrenches[row, 6 + k] += contact[5 + k] * twist
    return wrenches


@inner_kernel
def _limit(effort: Floats, motion: Floats, inertia: float, dt: float, growth: float) -> None:
    """Shrinks a force or a torque until, in `dt`, it at most stops the `motion` along it or adds a share `growth`."""
    size = effort[0] ** 2 + effort[1] ** 2 + effort[2] ** 2
    if size > 0.0:
        share = (effort[0] * motion[0] + effort[1] * motion[1] + effort[2] * motion[2]) * inertia / (size * dt)
        share = min(growth * share if share > 0.0 else -share, 1.0)
        for k in range(3):
            effort[k] *= share


@kernel
def limit_wrenches(
    parts: Ints, wrenches: Floats, velocities: Floats, inertias: Floats, dt: float, growth: float
) -> None:
    """Limits the rows of `friction_across_slip`. A row of `inertias` is a body's mass and its least moment."""
    for row, part in enumerate(parts):
        _limit(wrenches[row, 3:6], velocities[part, :3], inertias[part, 0], dt, growth)
        _limit(wrenches[row, 6:], velocities[part, 3:], inertias[part, 1], dt, growth)


@allocating_kernel
def queue_burden(sliding: Ints, bodies: Ints, boxes: Floats, masses: Floats) -> float:
    """The largest ratio of a queue's mass to that of its lightest member.

    A queue is a set of `bodies` that touch one another, of which at least one is `sliding` on a belt.
    """
    most = 1.0
    seen = np.zeros(len(boxes), np.bool_)
    members = np.empty(len(bodies) + 1, np.int64)
    for first in sliding:
        if seen[first]:
            continue
        seen[first] = True
        members[0] = first
        count = 1
        head = 0
        total = 0.0
        lightest = math.inf
        while head < count:
            member = members[head]
            head += 1
            total += masses[member]
            lightest = min(lightest, masses[member])
            for other in bodies:
                if not seen[other] and _near(boxes, member, other):
                    seen[other] = True
                    members[count] = other
                    count += 1
        most = max(most, total / lightest)
    return most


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
