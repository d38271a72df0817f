"""Finds the dynamic bodies that another body may be touching, since PhysX wakes none of them for an edit."""

from functools import cached_property

import numpy as np

from botrail_usd.folding.world import World
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import Floats, Ints, rotation_matrix

_MARGIN = 0.01


class Neighbours:
    def __init__(self, world: World) -> None:
        self._world = world
        self._dynamic = np.array([i for i, body in enumerate(world.bodies) if body.kind == "dynamic"], np.int64)
        self._boxes: dict[int, tuple[Floats, Floats]] = {}

    def near(self, body: int, poses: Floats) -> Ints:
        """Those whose bounding sphere meets the box of `body`."""
        if body not in self._boxes:
            self._boxes[body] = bounds(self._world.bodies[body].colliders)
        centres, radii = self._spheres
        own = poses[self._dynamic]
        twice = 2.0 * np.cross(own[:, 3:6], centres)
        centres = own[:, :3] + centres + own[:, 6:] * twice + np.cross(own[:, 3:6], twice)
        local = (centres - poses[body, :3]) @ rotation_matrix(poses[body])
        gaps = np.linalg.norm(local - np.clip(local, *self._boxes[body]), axis=1)
        neighbours: Ints = self._dynamic[gaps < radii + _MARGIN]
        return neighbours

    @cached_property
    def _spheres(self) -> tuple[Floats, Floats]:
        boxes = np.array([bounds(self._world.bodies[body].colliders) for body in self._dynamic]).reshape(-1, 2, 3)
        return boxes.mean(axis=1), np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) / 2
