"""Convex shapes as arrays, each in the frame of a body that Isaac Lab has."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.meshes import convex_pieces, triangulate
from botrail_usd.geometry.shapes import Collider, Mesh
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose, compose, relative, rotation_matrix, transform_points
from botrail_usd.isaaclab.layout import Frame, Layout
from botrail_usd.sequencer.world.world_state import WorldState


class ShapeTable:
    """Shapes are numbered in the order in which they are first asked for.

    Attributes:
        start: The world as it is before the first tick.
        frames: The frames that the shapes are in.
    """

    def __init__(self, layout: Layout, dt: float) -> None:
        self.start = WorldState(layout.fold, dt)
        self.frames: list[Frame] = []
        self._layout = layout
        self._arrays: dict[str, Any] = {}
        self._shapes_of: dict[int, list[int]] = {}
        self._shape_frames: list[int] = []
        self._spheres: list[Floats] = []

    @property
    def arrays(self) -> dict[str, Any]:
        return self._arrays | {
            "shape_frames": np.array(self._shape_frames, dtype=np.int64),
            "shape_spheres": np.array(self._spheres, dtype=np.float32).reshape(-1, 4),
        }

    def placed(self, body: int) -> tuple[Frame, Pose]:
        """The frame that a body is followed by, and where that starts."""
        frame = None if body == WORLD else self._layout.frame(body)
        return frame, self.start.frames.poses[body] if frame else IDENTITY

    def body_on(self, frame: int, path: str) -> int:
        """A vehicle, an axis or a lift is no body, so a sensor on one follows a body that it moves."""
        riding = self.start.riding
        bodies = len(self._layout.fold.body_names)
        if frame < bodies:
            return frame
        riders = (rider for rider, parent in riding.parents.items() if parent == frame and rider < bodies)
        if (body := next(riders, None)) is None:
            raise BotrailError(
                f"{path}: it rides {riding.names[frame]!r}, which moves no obstacle that Isaac Lab could follow; "
                "give that device a body"
            )
        return body

    def of_objects(self, objects: Iterable[int]) -> list[int]:
        return [shape for index in objects for shape in self.of_object(int(index))]

    def of_object(self, index: int) -> list[int]:
        """The convex pieces of an obstacle or a link."""
        if index not in self._shapes_of:
            solids = self.start.solids
            body = int(solids.body[index])
            if index >= len(solids.nodes):
                colliders = list(self._layout.world.bodies[body].colliders)
            else:
                colliders = list(filter(None, [solids.nodes[index].collider]))
            pieces = [
                Collider(shape, collider.pose)
                for collider in colliders
                for shape in (convex_pieces(collider.shape) if isinstance(collider.shape, Mesh) else [collider.shape])
            ]
            self._shapes_of[index] = [self.add(piece, solids.start_poses[index], body) for piece in pieces]
        return self._shapes_of[index]

    def add(self, collider: Collider, pose: Pose, body: int) -> int:
        """Adds a convex shape that starts at this pose in the world, and moves with the body."""
        frame, origin = self.placed(body)
        vertices, faces = triangulate(collider.shape)
        vertices = transform_points(compose(relative(origin, pose), collider.pose), vertices)
        sides = vertices[faces] - np.roll(vertices[faces], 1, axis=1)
        normals = _directions(np.cross(sides[:, 0], sides[:, 1]))
        return self._add(frame, vertices, normals, _directions(sides.reshape(-1, 3)))

    def add_box(self, half_size: Floats, pose: Pose, body: int) -> int:
        """The same for a box, which may be as thin as a line or a point."""
        frame, origin = self.placed(body)
        own = relative(origin, pose)
        corners = transform_points(own, np.array(list(product((-1.0, 1.0), repeat=3))) * half_size)
        return self._add(frame, corners, rotation_matrix(own).T, rotation_matrix(own).T)

    def _add(self, frame: Frame, vertices: Floats, normals: Floats, edges: Floats) -> int:
        number = len(self._spheres)
        if frame not in self.frames:
            self.frames.append(frame)
        for part, values in (("vertices", vertices), ("normals", normals), ("edges", edges)):
            self._arrays[f"shape/{number}/{part}"] = values.astype(np.float32)
        centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        self._spheres.append(np.append(centre, np.linalg.norm(vertices - centre, axis=1).max()))
        self._shape_frames.append(self.frames.index(frame))
        return number


def _directions(vectors: Floats) -> Floats:
    """The distinct lines that the vectors lie along."""
    lengths = np.linalg.norm(vectors, axis=1)
    units = vectors[lengths > 0] / lengths[lengths > 0, None]
    units *= np.sign(units[np.arange(len(units)), np.abs(units).argmax(axis=1)])[:, None]
    return np.unique(units.round(6) + 0.0, axis=0)
