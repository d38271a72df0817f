"""The algebra of `transforms` for compiled loops: tuples in and out, so nothing is allocated."""

from typing import Any

from botrail_usd.geometry.compile_notice import announce_compiling
from botrail_usd.geometry.compiling import inner_kernel

# Here, because this file is imported before any kernel runs.
announce_compiling()

Triple = tuple[float, float, float]
Septuple = tuple[float, float, float, float, float, float, float]
# Kernels take a pose or a vector as a tuple or as an array.
Indexable = Any


@inner_kernel
def turn(pose: Indexable, x: float, y: float, z: float) -> Triple:
    qx, qy, qz, qw = pose[3], pose[4], pose[5], pose[6]
    tx, ty, tz = 2.0 * (qy * z - qz * y), 2.0 * (qz * x - qx * z), 2.0 * (qx * y - qy * x)
    return x + qw * tx + qy * tz - qz * ty, y + qw * ty + qz * tx - qx * tz, z + qw * tz + qx * ty - qy * tx


@inner_kernel
def turn_back(pose: Indexable, x: float, y: float, z: float) -> Triple:
    qx, qy, qz, qw = -pose[3], -pose[4], -pose[5], pose[6]
    tx, ty, tz = 2.0 * (qy * z - qz * y), 2.0 * (qz * x - qx * z), 2.0 * (qx * y - qy * x)
    return x + qw * tx + qy * tz - qz * ty, y + qw * ty + qz * tx - qx * tz, z + qw * tz + qx * ty - qy * tx


@inner_kernel
def composed(a: Indexable, b: Indexable) -> Septuple:
    x, y, z = turn(a, b[0], b[1], b[2])
    ax, ay, az, aw = a[3], a[4], a[5], a[6]
    bx, by, bz, bw = b[3], b[4], b[5], b[6]
    return (
        a[0] + x,
        a[1] + y,
        a[2] + z,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


@inner_kernel
def inverted(pose: Indexable) -> Septuple:
    x, y, z = turn_back(pose, -pose[0], -pose[1], -pose[2])
    return x, y, z, -pose[3], -pose[4], -pose[5], pose[6]


@inner_kernel
def load(poses: Indexable, row: int) -> Septuple:
    return poses[row, 0], poses[row, 1], poses[row, 2], poses[row, 3], poses[row, 4], poses[row, 5], poses[row, 6]


@inner_kernel
def as_tuple(pose: Indexable) -> Septuple:
    """Given an array, each of the kernels here would be compiled once more."""
    return pose[0], pose[1], pose[2], pose[3], pose[4], pose[5], pose[6]


@inner_kernel
def store(poses: Indexable, row: int, pose: Septuple) -> None:
    for k in range(7):
        poses[row, k] = pose[k]


@inner_kernel
def moved(pose: Septuple, point: Triple) -> Triple:
    x, y, z = turn(pose, point[0], point[1], point[2])
    return pose[0] + x, pose[1] + y, pose[2] + z
