"""When a body came to rest, judged from its poses alone, so that every engine is judged alike."""

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats, Ints

REST_SPEED = 0.002
REST_TURN_RATE = 0.02
# The settle tail ends once everything has been at rest this long.
REST_TIME = 0.25
# This near to where it ends, a body is in place: what is left is a solver easing it out of its support.
_IN_PLACE = 0.001
_IN_PLACE_ANGLE = 0.01


def differs(a: Floats, b: Floats, distance: float, angle: float) -> Bools:
    """Whether rows of poses are further apart than `distance`, or turned by more than a small `angle`."""
    shift = b[..., :3] - a[..., :3]
    turn = b[..., 3:] - a[..., 3:] * np.sign((b[..., 3:] * a[..., 3:]).sum(axis=-1, keepdims=True))
    moved: Bools = (shift * shift).sum(axis=-1) > distance**2
    turned: Bools = (turn * turn).sum(axis=-1) > (angle / 2) ** 2
    return moved | turned


def is_moving(before: Floats, after: Floats, dt: float) -> Bools:
    """For rows of poses one tick apart."""
    return differs(before, after, REST_SPEED * dt, REST_TURN_RATE * dt)


def resting_tick(ticks: Ints, poses: Floats, dt: float, last_tick: int) -> int | None:
    """0 for a track that never moves, and None for one that moves in `last_tick`."""
    moving = is_moving(poses[:-1], poses[1:], dt)
    if moving[ticks[1:] == last_tick].any():
        return None
    on_its_way = np.flatnonzero(moving & differs(poses[:-1], poses[-1], _IN_PLACE, _IN_PLACE_ANGLE))
    return int(ticks[on_its_way[-1] + 1]) if len(on_its_way) else 0
