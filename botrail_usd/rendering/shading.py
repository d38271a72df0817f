"""Turns rasterised samples into colours: a sun that casts shadows, a sky, and a lamp on the camera."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from botrail_usd.geometry.compiling import inlined_kernel, threaded_kernel
from botrail_usd.geometry.transforms import Floats
from botrail_usd.rendering.raster import Depths, Line, Owners, Window, edge

SAMPLES = 2  # Along each side of a pixel.
TO_SUN = (0.36, -0.352, 0.864)

_LINEAR = np.linspace(0.0, 1.0, 4096)
_SRGB = np.rint(255 * np.where(_LINEAR > 0.0031308, 1.055 * _LINEAR ** (1 / 2.4) - 0.055, 12.92 * _LINEAR))


class Surfaces(NamedTuple):
    """The triangles of a picture.

    `corners` (triangles, 3, 4): each corner on the screen, as `(x, y, w, depth)`.
    `points` (triangles, 3, 3): each corner in the world, in m.
    `normals` (triangles, 3, 3): the unit normal at each corner, in world axes.
    `colors` (triangles, 4): linear red, green and blue, and opacity, from 0 to 1.
    """

    corners: Floats
    points: Floats
    normals: Floats
    colors: Floats


class Shadows(NamedTuple):
    """The shadow map: a square picture of the depths that the sun sees.

    `depths` (side, side): the depth of the nearest surface in each texel, in m.
    `matrix` (4, 4): takes a point of the world to `(column, row, 1, depth)`.
    `texel`: the side of a texel, in m.
    """

    depths: Depths
    matrix: Floats
    texel: float


@inlined_kernel
def _dot(a: Line, b: Line) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined_kernel
def _scaled(a: Line, factor: float) -> Line:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined_kernel
def _unit(a: Line) -> Line:
    return _scaled(a, 1.0 / math.sqrt(_dot(a, a) + 1e-30))


@inlined_kernel
def _blend(values: Floats, t: int, weights: Line) -> Line:
    return (
        _dot(weights, (values[t, 0, 0], values[t, 1, 0], values[t, 2, 0])),
        _dot(weights, (values[t, 0, 1], values[t, 1, 1], values[t, 2, 1])),
        _dot(weights, (values[t, 0, 2], values[t, 1, 2], values[t, 2, 2])),
    )


@inlined_kernel
def _sunlit(depths: Depths, m: Floats, point: Line) -> float:
    """The share of a patch, three texels wide, that the sun reaches."""
    x = _dot((m[0, 0], m[0, 1], m[0, 2]), point) + m[0, 3] - 1.5
    y = _dot((m[1, 0], m[1, 1], m[1, 2]), point) + m[1, 3] - 1.5
    depth = _dot((m[3, 0], m[3, 1], m[3, 2]), point) + m[3, 3]
    if not (0 <= x < len(depths) - 3 and 0 <= y < len(depths) - 3):
        return 1.0
    column, row, lit = int(x), int(y), 0.0
    for i in range(4):
        across = (depths[row + i, column] > depth) * (1 + column - x) + (depths[row + i, column + 1] > depth)
        across += (depths[row + i, column + 3] > depth) * (x - column) + (depths[row + i, column + 2] > depth)
        lit += across * (1 + row - y if i == 0 else y - row if i == 3 else 1.0)
    return lit / 9


@threaded_kernel
def paint(image: Depths, owners: Owners, window: Window, surfaces: Surfaces, shadows: Shadows, eye: Line) -> None:
    """Lays the samples that have an owner over `image`, and clears their owners."""
    corners = surfaces.corners
    colors = surfaces.colors
    for row in range(window.top // SAMPLES, (window.bottom + SAMPLES - 1) // SAMPLES):
        for column in range(window.left // SAMPLES, (window.right + SAMPLES - 1) // SAMPLES):
            red = green = blue = cover = light = gloss = 0.0
            shaded = -1
            for sample in range(SAMPLES * SAMPLES):
                y = row * SAMPLES + sample // SAMPLES
                x = column * SAMPLES + sample % SAMPLES
                t = owners[y, x]
                if t < 0:
                    continue
                owners[y, x] = -1
                if t != shaded:
                    shaded = t
                    at = (x + 0.5, y + 0.5, 1.0)
                    u = _dot(edge(corners, t, 1, 2), at)
                    v = _dot(edge(corners, t, 2, 0), at)
                    w = _dot(edge(corners, t, 0, 1), at)
                    weights = _scaled((u, v, w), 1.0 / (u + v + w))
                    p = _blend(surfaces.points, t, weights)
                    view = _unit((eye[0] - p[0], eye[1] - p[1], eye[2] - p[2]))
                    # The sign of the weights' sum tells which side of the triangle is seen.
                    n = _scaled(_unit(_blend(surfaces.normals, t, weights)), -1.0 if u + v + w > 0.0 else 1.0)
                    sun = max(_dot(n, TO_SUN), 0.0)
                    gloss = 0.0
                    if sun > 0.0:
                        lift = _scaled(n, 3.0 * shadows.texel)  # Or a surface would shade itself.
                        sun *= _sunlit(shadows.depths, shadows.matrix, (p[0] + lift[0], p[1] + lift[1], p[2] + lift[2]))
                        half = _unit((view[0] + TO_SUN[0], view[1] + TO_SUN[1], view[2] + TO_SUN[2]))
                        gloss = 0.08 * sun * max(_dot(n, half), 0.0) ** 32
                    light = 0.27 + 0.08 * n[2] + 0.33 * abs(_dot(n, view)) + 0.55 * sun
                share = colors[t, 3] / (SAMPLES * SAMPLES)
                cover += share
                red += share * (colors[t, 0] * light + gloss)
                green += share * (colors[t, 1] * light + gloss)
                blue += share * (colors[t, 2] * light + gloss)
            image[row, column, 0] = image[row, column, 0] * (1.0 - cover) + red
            image[row, column, 1] = image[row, column, 1] * (1.0 - cover) + green
            image[row, column, 2] = image[row, column, 2] * (1.0 - cover) + blue


@threaded_kernel
def to_srgb(image: Depths) -> NDArray[np.uint8]:
    linear = image.reshape(-1)
    result = np.empty(len(linear), np.uint8)
    for i in range(len(linear)):
        result[i] = _SRGB[int(min(linear[i], 1.0) * (len(_SRGB) - 1) + 0.5) if linear[i] > 0.0 else 0]
    return result.reshape(image.shape)
