"""Views of a whole cell that need no camera: from straight above, and from a corner."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from botrail_usd.cell.cameras import Camera, looking_at
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.shapes import Box
from botrail_usd.geometry.transforms import IDENTITY, Floats, invert, make_pose, transform_points
from botrail_usd.rendering.render import Picture, Renderer
from botrail_usd.usd.baked.render_meshes import RenderMesh

_PLAN_PIXELS = 2000
# The plan is seen from this many times its size away, which leaves under a pixel of perspective.
_PLAN_DISTANCE = 2000.0
_OUTLINE = (55, 65, 75)
_PICTURE = (1500, 900)
_FOV = math.radians(32)
_FLOOR_COLOR = (0.55, 0.56, 0.57)


def in_world(meshes: Sequence[RenderMesh], poses: Floats, hidden: Collection[int]) -> list[RenderMesh]:
    """Those that can be seen, with their bodies at `poses`."""
    shown = (mesh for mesh in meshes if mesh.frame not in hidden and mesh.opacity > 0)
    return [replace(mesh, vertices=transform_points(poses[mesh.frame], mesh.vertices)) for mesh in shown]


def from_above(meshes: Sequence[RenderMesh], low: Floats, high: Floats) -> Picture:
    """An outline drawing, RGBA, of the rectangle from `low` to `high`. The meshes are in the world."""
    sides = high - low
    width, height = (max(round(side), 1) for side in (sides * _PLAN_PIXELS / sides.max()).tolist())
    distance = _PLAN_DISTANCE * float(sides.max())
    pose = make_pose((*(low + high) / 2, distance))
    camera = Camera("", "", pose, 2 * math.atan(sides[0] / 2 / distance), (width, height), 1.0, 2 * distance)
    # From the top down, as the depths are too coarse to tell a part from a sheet that it lies on.
    meshes = sorted(meshes, key=lambda mesh: -mesh.vertices[:, 2].max())
    renderer = Renderer([replace(mesh, frame=number) for number, mesh in enumerate(meshes)])
    _, seen = renderer.nearest_surfaces(np.tile(IDENTITY, (len(meshes), 1)), (), camera, pose, (width, height))
    tints = [[*(110 + 140 * np.clip(mesh.color, 0, 1) ** (1 / 2.2)), 255] for mesh in meshes]
    picture: Picture = np.array([*tints, [255, 255, 255, 0]]).astype(np.uint8)[seen]
    edges = (seen != np.roll(seen, 1, axis=0)) | (seen != np.roll(seen, 1, axis=1))
    picture[edges | np.roll(edges, -1, axis=0) | np.roll(edges, -1, axis=1)] = (*_OUTLINE, 255)
    return picture


def from_a_corner(meshes: Sequence[RenderMesh], subjects: Collection[int]) -> Picture:
    """The whole of the meshes on a floor, from the corner that shows most of the bodies `subjects`."""
    points = np.vstack([mesh.vertices for mesh in meshes])
    low, high = points.min(axis=0), points.max(axis=0)
    corners = np.vstack([_corners(mesh.vertices) for mesh in meshes])
    poses = np.tile(IDENTITY, (max(mesh.frame for mesh in meshes) + 1, 1))
    solid = Renderer([mesh for mesh in meshes if mesh.opacity >= 1])

    def shown(camera: Camera) -> int:
        _, seen = solid.nearest_surfaces(poses, (), camera, camera.pose, (_PICTURE[0] // 5, _PICTURE[1] // 5))
        return int(np.isin(seen, list(subjects)).sum())

    camera = max((_framing(corners, math.radians(degrees)) for degrees in (-55, -125, 55, 125)), key=shown)
    side = float((high - low).max()) + camera.far / 2
    vertices, faces = triangulate(Box((side, side, 0.01)))
    vertices = vertices + np.array([*(low + high)[:2] / 2, min(low[2], 0.0) - 0.006])
    floor = RenderMesh("", 0, vertices, faces, _FLOOR_COLOR, 1.0, False)
    return Renderer([*meshes, floor]).render(poses, (), camera, camera.pose, _PICTURE)


def _corners(points: Floats) -> Floats:
    return np.array(np.meshgrid(*zip(points.min(axis=0), points.max(axis=0), strict=True))).reshape(3, -1).T


def _framing(points: Floats, azimuth: float) -> Camera:
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    back = np.array([math.cos(azimuth), math.sin(azimuth), 0.75])
    back /= np.linalg.norm(back)
    x, y, z = transform_points(invert(looking_at("", middle + back, middle)), points).T
    slope = math.tan(_FOV / 2) / 1.04
    needed = np.maximum(np.abs(x), np.abs(y) * _PICTURE[0] / _PICTURE[1]) / slope + z + 1
    distance = max(float(needed.max()), 0.1)
    pose = looking_at("", middle + back * distance, middle)
    return Camera("", "", pose, _FOV, _PICTURE, distance / 20, distance * 40)
