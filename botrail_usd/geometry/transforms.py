"""Rigid transforms as arrays of seven: position, then a unit quaternion in xyzw order.

A name such as `world_from_link` says which frame goes to which. The functions here are plain numpy, for set-up
code; `pose_kernels` has the same algebra for compiled loops.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Pose = Floats
Vector = Sequence[float] | Floats
Rows = Sequence[Sequence[float]]

IDENTITY: Pose = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
IDENTITY.flags.writeable = False


def make_pose(position: Vector = (0.0, 0.0, 0.0), quaternion: Vector = (0.0, 0.0, 0.0, 1.0)) -> Pose:
    x, y, z, w = quaternion
    norm = math.sqrt(x * x + y * y + z * z + w * w)
    return np.array((*position, x / norm, y / norm, z / norm, w / norm), dtype=np.float64)


def compose(a_from_b: Pose, b_from_c: Pose) -> Pose:
    return _composed(*a_from_b.tolist(), *b_from_c.tolist())


def invert(a_from_b: Pose) -> Pose:
    return relative(a_from_b, IDENTITY)


def relative(world_from_a: Pose, world_from_b: Pose) -> Pose:
    """`a_from_b`."""
    px, py, pz, x, y, z, w = world_from_a.tolist()
    vx, vy, vz, *turn = world_from_b.tolist()
    return _composed(0.0, 0.0, 0.0, -x, -y, -z, w, vx - px, vy - py, vz - pz, *turn)


def _composed(*two_poses: float) -> Pose:
    px, py, pz, ax, ay, az, aw, vx, vy, vz, bx, by, bz, bw = two_poses
    tx, ty, tz = 2.0 * (ay * vz - az * vy), 2.0 * (az * vx - ax * vz), 2.0 * (ax * vy - ay * vx)
    return np.array(
        (
            px + vx + aw * tx + ay * tz - az * ty,
            py + vy + aw * ty + az * tx - ax * tz,
            pz + vz + aw * tz + ax * ty - ay * tx,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
            aw * bw - ax * bx - ay * by - az * bz,
        )
    )


def rotation_matrix(pose: Pose) -> Floats:
    """The 3x3 matrix that turns column vectors as `pose` does."""
    return np.array(rotation_rows(*pose[3:].tolist()))


def rotation_rows(x: float, y: float, z: float, w: float) -> Rows:
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )


def rotate(pose: Pose, vectors: Vector) -> Floats:
    return np.asarray(vectors, dtype=np.float64) @ rotation_matrix(pose).T


def transform_points(a_from_b: Pose, points_in_b: Vector) -> Floats:
    return rotate(a_from_b, points_in_b) + a_from_b[:3]


def quaternion_from_matrix(rotation: Rows | Floats) -> tuple[float, float, float, float]:
    (a, b, c), (d, e, f), (g, h, i) = rotation
    # Each of these is the quaternion times one of its own components; the largest is the best conditioned.
    largest = max(a, e, i, a + e + i)
    if largest == a:
        x, y, z, w = 1 + a - e - i, b + d, c + g, h - f
    elif largest == e:
        x, y, z, w = b + d, 1 - a + e - i, f + h, c - g
    elif largest == i:
        x, y, z, w = c + g, f + h, 1 - a - e + i, d - b
    else:
        x, y, z, w = h - f, c - g, d - b, 1 + a + e + i
    norm = math.copysign(math.hypot(x, y, z, w), w)
    return x / norm, y / norm, z / norm, w / norm


def about_axis(axis: Vector, angle: float) -> Pose:
    """A turn of `angle` about the unit vector `axis` through the origin."""
    sine = math.sin(angle / 2)
    return np.array([0.0, 0.0, 0.0, axis[0] * sine, axis[1] * sine, axis[2] * sine, math.cos(angle / 2)])


def turning_z_to(direction: Vector) -> Pose:
    """The shortest turn that takes +Z to `direction`."""
    x, y, z = np.asarray(direction, dtype=np.float64) / np.linalg.norm(direction)
    return about_axis((1.0, 0.0, 0.0), math.pi) if z < -1 + 1e-12 else make_pose(quaternion=(-y, x, 0.0, 1 + z))


def angle_between(a: Pose, b: Pose) -> float:
    turn = relative(a, b)
    return 2.0 * math.atan2(math.hypot(*turn[3:6]), abs(turn[6]))


def interpolate(a: Pose, b: Pose, fraction: float) -> Pose:
    """A straight line between the positions, and the shortest turn at a steady rate."""
    turn = relative(a, b)[3:]
    sine = math.hypot(*turn[:3])
    result = a.copy()
    if sine > 0.0:
        angle = math.copysign(2.0 * math.atan2(sine, abs(turn[3])), turn[3])
        result = compose(a, about_axis(turn[:3] / sine, angle * fraction))
    result[:3] = a[:3] + fraction * (b[:3] - a[:3])
    return result
