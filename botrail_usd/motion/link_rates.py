"""How links move as the joints follow a path. Differences of poses give that for loops and coupled joints too."""

from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.pose_kernels import load, store
from botrail_usd.geometry.transforms import IDENTITY, Floats, Ints
from botrail_usd.motion.kinematics import JointTables, Kinematics, forward

# The joints are moved this far, in rad or m, to take a difference.
_STEP = 1e-3


class LinkRates(NamedTuple):
    """Derivatives by the path's parameter, in the base's axes. Each is (points, links, 3), and `poses` has 7."""

    poses: Floats
    velocity: Floats
    acceleration: Floats
    spin: Floats
    spin_rate: Floats


def poses_along(kinematics: Kinematics, links: Ints, q: Floats) -> Floats:
    """(points, links, 7): the poses of some links at each of the joint vectors `q`."""
    poses = np.empty((len(q), len(links), 7))
    room = np.tile(IDENTITY, (len(kinematics.carries), 1))
    _poses_along(kinematics.tables, np.ascontiguousarray(q), links, room, poses.reshape(-1, 7))
    return poses


def tool_points(kinematics: Kinematics, q: Floats) -> Floats:
    """(points, 3): where the tool link is at each of the joint vectors `q`."""
    return poses_along(kinematics, np.array([kinematics.model.tool_link]), q)[:, 0, :3]


def link_rates(
    kinematics: Kinematics, links: Ints, q: Floats, tangent: Floats, bend: Floats, centres: Floats | None = None
) -> LinkRates:
    """`tangent` and `bend` are the first two derivatives of `q`. Linear rates are those of the links' `centres`."""
    size = np.maximum(np.abs(tangent).max(axis=1), np.sqrt(np.abs(bend).max(axis=1)))
    step = (_STEP / np.where(size > 0.0, size, 1.0))[:, None]
    middle = q + bend * step**2 / 2
    poses, ahead, behind = (
        poses_along(kinematics, links, each) for each in (q, middle + tangent * step, middle - tangent * step)
    )
    step = step[:, :, None]
    here = _points(poses, centres)
    forwards = _points(ahead, centres) - here
    backwards = _points(behind, centres) - here
    turn_forwards = _small_turn(poses, ahead)
    turn_backwards = _small_turn(poses, behind)
    return LinkRates(
        poses,
        velocity=(forwards - backwards) / (2 * step),
        acceleration=(forwards + backwards) / step**2,
        spin=(turn_forwards - turn_backwards) / (2 * step),
        spin_rate=(turn_forwards + turn_backwards) / step**2,
    )


def turned(poses: Floats, vectors: Floats, *, back: bool = False) -> Floats:
    """Vectors turned as the poses are, or `back` into the poses' own axes."""
    axis = -poses[..., 3:6] if back else poses[..., 3:6]
    twice = 2 * np.cross(axis, vectors)
    result: Floats = vectors + poses[..., 6:] * twice + np.cross(axis, twice)
    return result


def _points(poses: Floats, centres: Floats | None) -> Floats:
    return poses[..., :3] if centres is None else poses[..., :3] + turned(poses, centres)


def _small_turn(start: Floats, end: Floats) -> Floats:
    """The rotation vector from one pose to another that is near it."""
    a = start[..., 3:6]
    b = end[..., 3:6]
    half = start[..., 6:] * b - end[..., 6:] * a + np.cross(a, b)
    turn: Floats = 2 * half * np.sign((start[..., 3:] * end[..., 3:]).sum(axis=-1, keepdims=True))
    return turn


@kernel
def _poses_along(tables: JointTables, q: Floats, links: Ints, room: Floats, poses: Floats) -> None:
    for point in range(len(q)):
        forward(tables, q[point], room)
        for index in range(len(links)):
            store(poses, point * len(links) + index, load(room, links[index]))
