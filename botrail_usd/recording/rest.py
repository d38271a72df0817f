"""When a body came to rest, judged from its poses alone, so that every engine is judged alike."""

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats, Ints

REST_SPEED = 0.002
REST_TURN_RATE = 0.02
# The settle tail ends once everything has been at rest this long.
REST_TIME = 0.25


def is_moving(before: Floats, after: Floats, dt: float) -> Bools:
    """For rows of poses one tick apart."""
    shift = after[:, :3] - before[:, :3]
    turn = after[:, 3:] - before[:, 3:] * np.sign((after[:, 3:] * before[:, 3:]).sum(axis=1, keepdims=True))
    return ((shift * shift).sum(axis=1) > (REST_SPEED * dt) ** 2) | (
        (turn * turn).sum(axis=1) > (REST_TURN_RATE * dt / 2) ** 2
    )


def last_moving_tick(ticks: Ints, poses: Floats, dt: float) -> int:
    """0 for a track that never moves."""
    moving = np.flatnonzero(is_moving(poses[:-1], poses[1:], dt))
    return int(ticks[moving[-1] + 1]) if len(moving) else 0
