"""Compiled loops that take what an engine has moved."""

import math

from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.pose_kernels import load, store
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.recording.rest import REST_SPEED, REST_TURN_RATE

# Nothing in a cell moves this fast, in m/s; a body that does has been thrown by the solver.
BLOWN_UP_SPEED = 1e4


@kernel
def take_poses(
    poses: Floats,
    velocities: Floats,
    awake: Bools,
    owned: Bools,
    dt: float,
    world: Floats,
    local: Floats,
    dirty: Bools,
    still_awake: Bools,
) -> tuple[int, bool]:
    """Sets the frames of the `owned` bodies. Returns one that has been thrown, or -1, and whether any is not at rest.

    A body that moved in this tick and ends it at a dead stop fell asleep on the way, so it is not `still_awake`.
    """
    moving = False
    for body in range(len(awake)):
        still_awake[body] = awake[body] and not owned[body]
        if not (awake[body] and owned[body]):
            continue
        # The squares of the shift, and of the distance to the new quaternion and to its negative.
        shift = 0.0
        minus = 0.0
        plus = 0.0
        for k in range(3):
            shift += (poses[body, k] - world[body, k]) ** 2
            still_awake[body] |= velocities[body, k] != 0.0 or velocities[body, 3 + k] != 0.0
        for k in range(3, 7):
            minus += (poses[body, k] - world[body, k]) ** 2
            plus += (poses[body, k] + world[body, k]) ** 2
        if not math.sqrt(shift + minus) < BLOWN_UP_SPEED * dt + 2.0:
            return body, moving
        moving |= shift > (REST_SPEED * dt) ** 2 or min(minus, plus) > (REST_TURN_RATE * dt / 2) ** 2
        store(local, body, load(poses, body))
        dirty[body] = True
    return -1, moving


@kernel
def largest_change(before: Floats, after: Floats) -> float:
    largest = 0.0
    for k in range(len(before)):
        change = abs(after[k] - before[k])
        largest = max(largest, math.inf if math.isnan(change) else change)
    return largest
