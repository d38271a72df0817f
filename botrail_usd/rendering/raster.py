"""A z-buffer rasteriser in homogeneous coordinates, which needs no triangle cut at the near plane.

A corner is `(x, y, w, depth)`, and lands on the sample `(x / w, y / w)`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from botrail_usd.geometry.compiling import inlined_kernel, threaded_kernel
from botrail_usd.geometry.transforms import Floats

Depths = NDArray[np.float32]
Owners = NDArray[np.int32]
Line = tuple[float, float, float]


class Window(NamedTuple):
    """A rectangle of samples: the columns from `left` up to `right`, and the rows from `top` up to `bottom`."""

    left: int
    top: int
    right: int
    bottom: int


@threaded_kernel
def project(points: Floats, frames: Owners, matrices: Floats) -> Floats:
    """Each triangle's corners through the affine matrix of its frame, which has four columns."""
    result = np.empty((len(points), 3, matrices.shape[1]))
    for t in range(len(points)):
        f = frames[t]
        for corner in range(3):
            x, y, z = points[t, corner, 0], points[t, corner, 1], points[t, corner, 2]
            for row in range(matrices.shape[1]):
                turned = matrices[f, row, 0] * x + matrices[f, row, 1] * y + matrices[f, row, 2] * z
                result[t, corner, row] = turned + matrices[f, row, 3]
    return result


@inlined_kernel
def edge(corners: Floats, t: int, i: int, j: int) -> Line:
    """Its value at a sample is in proportion to the weight of the third corner, with perspective."""
    ax, ay, aw = corners[t, i, 0], corners[t, i, 1], corners[t, i, 2]
    bx, by, bw = corners[t, j, 0], corners[t, j, 1], corners[t, j, 2]
    return ay * bw - aw * by, aw * bx - ax * bw, ax * by - ay * bx


@inlined_kernel
def _window(corners: Floats, t: int, near: float, width: int, height: int) -> Window:
    """The samples around the part of a triangle that is beyond the near plane."""
    left, top, right, bottom = float(width), float(height), 0.0, 0.0
    for i in range(3):
        if corners[t, i, 3] < near:
            continue
        for j in range(3):
            x, y, w = corners[t, j, 0], corners[t, j, 1], corners[t, j, 2]
            if corners[t, j, 3] < near:
                share = (near - corners[t, j, 3]) / (corners[t, i, 3] - corners[t, j, 3])
                x, y = x + share * (corners[t, i, 0] - x), y + share * (corners[t, i, 1] - y)
                w += share * (corners[t, i, 2] - w)
            elif i != j:
                continue
            left, top, right, bottom = min(left, x / w), min(top, y / w), max(right, x / w), max(bottom, y / w)
    left, top, right, bottom = max(left, 0.0), max(top, 0.0), min(right, width), min(bottom, height)
    return Window(int(left + 0.499), int(top + 0.499), int(right + 0.501), int(bottom + 0.501))


@threaded_kernel
def rasterise(corners: Floats, chosen: Owners, near: float, far: float, depths: Depths, owners: Owners) -> Window:
    """Draws both sides of the chosen triangles. Returns a window around all that it may have drawn."""
    height, width = depths.shape
    drawn = Window(left=width, top=height, right=0, bottom=0)
    for t in chosen:
        left, top, right, bottom = _window(corners, t, near, width, height)
        if left >= right or top >= bottom:
            continue
        a, b, c = edge(corners, t, 1, 2), edge(corners, t, 2, 0), edge(corners, t, 0, 1)
        volume = a[0] * corners[t, 0, 0] + a[1] * corners[t, 0, 1] + a[2] * corners[t, 0, 2]
        if volume == 0.0 or not math.isfinite(volume):
            continue
        if volume < 0.0:
            a, b, c = (-a[0], -a[1], -a[2]), (-b[0], -b[1], -b[2]), (-c[0], -c[1], -c[2])
        drawn = Window(min(drawn.left, left), min(drawn.top, top), max(drawn.right, right), max(drawn.bottom, bottom))
        depth_a, depth_b, depth_c = corners[t, 0, 3], corners[t, 1, 3], corners[t, 2, 3]
        for row in range(top, bottom):
            y = row + 0.5
            row_a, row_b, row_c = a[1] * y + a[2], b[1] * y + b[2], c[1] * y + c[2]
            first, last = float(left), float(right)
            for slope, offset in ((a[0], row_a), (b[0], row_b), (c[0], row_c)):
                if slope > 0.0:
                    first = max(first, -offset / slope - 1.0)
                elif slope < 0.0:
                    last = min(last, -offset / slope + 2.0)
            if first >= last:
                continue
            for column in range(int(first), int(last)):
                x = column + 0.5
                u, v, w = a[0] * x + row_a, b[0] * x + row_b, c[0] * x + row_c
                if u >= 0.0 and v >= 0.0 and w >= 0.0:
                    depth = np.float32((u * depth_a + v * depth_b + w * depth_c) / (u + v + w))
                    if near <= depth <= far and depth < depths[row, column]:
                        depths[row, column] = depth
                        owners[row, column] = t
    return drawn
