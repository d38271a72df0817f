"""Three-vectors as tuples, for kernels."""

import math

from botrail_usd.geometry.compiling import inner_kernel
from botrail_usd.geometry.pose_kernels import Triple
from botrail_usd.geometry.transforms import Floats


@inner_kernel
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner_kernel
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner_kernel
def minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner_kernel
def scaled(a: Triple, factor: float) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inner_kernel
def along(start: Triple, direction: Triple, amount: float) -> Triple:
    return start[0] + amount * direction[0], start[1] + amount * direction[1], start[2] + amount * direction[2]


@inner_kernel
def unit(a: Triple) -> Triple:
    """Zero stays zero."""
    length = math.sqrt(dot(a, a))
    return scaled(a, 1.0 / length) if length > 0.0 else a


@inner_kernel
def row(table: Floats, index: int) -> Triple:
    return table[index, 0], table[index, 1], table[index, 2]


@inner_kernel
def set_row(table: Floats, index: int, a: Triple) -> None:
    table[index, 0], table[index, 1], table[index, 2] = a
