"""Pictures of a cell, drawn on the CPU and the same each time."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from botrail_usd.cell import values
from botrail_usd.cell.cameras import Camera, looking_at
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, invert, rotation_matrix
from botrail_usd.rendering.raster import Depths, Owners, project, rasterise
from botrail_usd.rendering.shading import SAMPLES, TO_SUN, Shadows, Surfaces, paint, to_srgb
from botrail_usd.usd.baked.render_meshes import RenderMesh

Picture = NDArray[np.uint8]

_BACKGROUND = (0.80, 0.84, 0.89)
_SHADOW_SIDE = 1536
_FLOOR_HEIGHT = 0.02
_NEAREST = 1e-4
_LONGEST_SIDE = 8192
_CREASE_COSINE = 0.75


class Renderer:
    """Draws `render_meshes`, each at the pose of its frame."""

    def __init__(self, render_meshes: Sequence[RenderMesh]) -> None:
        render_meshes = [
            render_mesh for render_mesh in render_meshes if len(render_mesh.faces) and render_mesh.opacity > 0
        ]
        counts = np.array([len(render_mesh.faces) for render_mesh in render_meshes], dtype=np.int64)
        none = np.empty((0, 3, 3))
        self._points = np.concatenate(
            [none, *(render_mesh.vertices[render_mesh.faces] for render_mesh in render_meshes)]
        )
        self._normals = np.concatenate([none, *map(_corner_normals, render_meshes)])
        self._frames = np.repeat(np.array([render_mesh.frame for render_mesh in render_meshes], dtype=np.int32), counts)
        colors = np.array(
            [(*render_mesh.color, min(render_mesh.opacity, 1.0)) for render_mesh in render_meshes], dtype=np.float64
        )
        self._colors = np.repeat(colors.reshape(-1, 4), counts, axis=0)
        self._panes = [
            np.arange(end - len(render_mesh.faces), end, dtype=np.int32)
            for render_mesh, end in zip(render_meshes, np.cumsum(counts), strict=True)
            if render_mesh.opacity < 1
        ]

    def render(
        self, frame_poses: Floats, hidden: Collection[int], camera: Camera, camera_pose: Pose, size: tuple[int, int]
    ) -> Picture:
        """The sRGB picture, `(height, width, 3)`, without the `hidden` frames. `size` is `(width, height)`."""
        width, height = size
        to_screen = _projection(camera, camera_pose, width * SAMPLES, height * SAMPLES)
        placements = _placements(frame_poses)
        points = project(self._points, self._frames, placements)
        normals = project(self._normals, self._frames, placements * (1, 1, 1, 0))
        surfaces = Surfaces(_through(to_screen, points), points, normals, self._colors)

        shown = ~np.isin(self._frames, list(hidden))
        opaque = np.flatnonzero(shown & (self._colors[:, 3] == 1)).astype(np.int32)
        panes = [pane for pane in self._panes if shown[pane[0]]]
        panes.sort(key=lambda pane: -surfaces.corners[pane, :, 3].mean())
        shadows = _shadows(points, opaque)

        image = np.tile(np.array(_BACKGROUND, dtype=np.float32), (height, width, 1))
        depths = np.full((height * SAMPLES, width * SAMPLES), np.inf, dtype=np.float32)
        owners = np.full(depths.shape, -1, dtype=np.int32)
        x, y, z = map(float, camera_pose[:3])
        for layer in (opaque, *panes):
            window = rasterise(surfaces.corners, layer, max(camera.near, _NEAREST), float(camera.far), depths, owners)
            paint(image, owners, window, surfaces, shadows, (x, y, z))
        return to_srgb(image)

    def nearest_surfaces(
        self, frame_poses: Floats, hidden: Collection[int], camera: Camera, camera_pose: Pose, size: tuple[int, int]
    ) -> tuple[Depths, Owners]:
        """The depth at each pixel's centre, and the frame that is seen there. Infinity and -1 stand for nothing."""
        width, height = size
        points = project(self._points, self._frames, _placements(frame_poses))
        corners = _through(_projection(camera, camera_pose, width, height), points)
        shown = np.flatnonzero(~np.isin(self._frames, list(hidden))).astype(np.int32)
        depths = np.full((height, width), np.inf, dtype=np.float32)
        owners = np.full(depths.shape, -1, dtype=np.int32)
        rasterise(corners, shown, max(camera.near, _NEAREST), float(camera.far), depths, owners)
        return depths, np.append(self._frames, np.int32(-1))[owners]


def checked_size(what: str, resolution: tuple[int, int]) -> tuple[int, int]:
    values.vector(what, resolution, 2)
    width, height = (values.whole(f"each side of {what}", side, 1) for side in resolution)
    if max(width, height) > _LONGEST_SIDE:
        raise BotrailError(f"{what} may be at most {_LONGEST_SIDE} a side, not {width} by {height}")
    return width, height


def field_of_view(camera: Camera) -> float:
    if camera.fov is None:
        raise BotrailError(f'camera {camera.name!r} cannot be drawn from; set its projection to "perspective"')
    return camera.fov


def _matrix(pose: Pose) -> Floats:
    return np.column_stack((rotation_matrix(pose), pose[:3]))


def _placements(frame_poses: Floats) -> Floats:
    return np.array([_matrix(pose) for pose in frame_poses]).reshape(-1, 3, 4)


def _through(matrix: Floats, points: Floats) -> Floats:
    return project(points, np.zeros(len(points), dtype=np.int32), np.ascontiguousarray(matrix[None]))


def _projection(camera: Camera, pose: Pose, width: int, height: int) -> Floats:
    focal = width / 2 / math.tan(field_of_view(camera) / 2)
    right, up, back = _matrix(invert(pose))
    return np.array([focal * right - width / 2 * back, -focal * up - height / 2 * back, -back, -back])


def _shadows(points: Floats, casters: Owners) -> Shadows:
    """Fitted to what stands above the floor, in whole steps so that still shadows do not shimmer."""
    right, up, back = _matrix(invert(looking_at("the sun", np.zeros(3), -np.array(TO_SUN))))
    corners = _through(np.array([right, up, (0.0, 0.0, 0.0, 1.0), -back]), points)
    standing = casters[(points[casters, :, 2] > _FLOOR_HEIGHT).any(axis=1)]
    spread = [corners[standing, :, axis] if len(standing) else np.zeros(1) for axis in (0, 1)]
    side = 2 ** (math.ceil(2 * math.log2(1.02 * max(0.1, *(float(np.ptp(axis)) for axis in spread)))) / 2)
    texel = side / _SHADOW_SIDE
    matrix = np.array([right / texel, up / texel, (0.0, 0.0, 0.0, 1.0), -back])
    matrix[:2, 3] = [8 - math.floor(axis.min() / texel) for axis in spread]
    depths = np.full((_SHADOW_SIDE, _SHADOW_SIDE), np.inf, dtype=np.float32)
    rasterise(_through(matrix, points), standing, -math.inf, math.inf, depths, np.empty(depths.shape, dtype=np.int32))
    return Shadows(depths, matrix, texel)


def _corner_normals(render_mesh: RenderMesh) -> Floats:
    """A smooth mesh shares normals between its faces, except across a crease such as a cylinder's rim."""
    a, b, c = np.asarray(render_mesh.vertices, dtype=np.float64)[render_mesh.faces.T]
    flat = np.repeat(_unit(np.cross(b - a, c - a))[:, None], 3, axis=1)
    if not render_mesh.smooth:
        return flat
    vertices, own = render_mesh.faces.ravel(), flat.reshape(-1, 3)
    order = np.argsort(vertices, kind="stable")
    total = own.copy()
    # Corners on one vertex are neighbours in `order`; the reach bounds the work at the hub of a fan.
    for gap in range(1, min(int(np.bincount(vertices).max()), 12)):
        i, j = order[:-gap], order[gap:]
        joined = (vertices[i] == vertices[j]) & ((own[i] * own[j]).sum(axis=1) > _CREASE_COSINE)
        total[i[joined]] += own[j[joined]]
        total[j[joined]] += own[i[joined]]
    return _unit(total).reshape(-1, 3, 3)


def _unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
    return units
