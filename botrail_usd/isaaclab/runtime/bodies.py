"""Where the bodies of the scene are, in the cell's own coordinates, and how far their shapes are from each other."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from cell_cfg import FOLDER, SENSED_FRAMES, Convex, Mechanisms, link_index, placed, separation
from isaaclab.utils import math as math_utils
from torch import Tensor

# An asset's key in the scene and one of its links, if it is a robot. None is the cell itself.
BodyFrame = Sequence[str | None] | None


class SceneBodies:
    """Reads each pose once, until `forget`. Shapes are numbered as in `cycle.npz`."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self.mechanisms = Mechanisms(scene)
        self._origin = self.poses_like([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
        self._offsets = torch.cat([scene.env_origins, torch.zeros_like(self._origin[:, 3:])], dim=1)
        self._nobody = ~self.mechanisms.mask_of(None)
        self._poses: dict[Any, Tensor] = {}
        self._frames: tuple[Tensor, Tensor, Tensor] | None = None
        with np.load(FOLDER / "cycle.npz") as data:
            self._frame_of = torch.tensor(data["shape_frames"], device=scene.device)
            self._spheres = torch.tensor(data["shape_spheres"], device=scene.device)
            parts = [[data[f"shape/{index}/{part}"] for part in Convex._fields] for index in range(len(self._spheres))]
        self._shapes = [Convex(*(torch.tensor(part, device=scene.device) for part in shape)) for shape in parts]
        self._stack_alike_shapes()

    def poses_like(self, pose: Sequence[float]) -> Tensor:
        """(clones, 7): the same pose for each clone."""
        return torch.tensor(pose, dtype=torch.float32, device=self.scene.device).repeat(self.scene.num_envs, 1)

    def forget(self) -> None:
        self._poses.clear()
        self._frames = None

    def pose(self, frame: BodyFrame) -> Tensor:
        if frame is None:
            return self._origin
        key, link = frame
        if (key, link) not in self._poses:
            in_world = self.scene[key].data.body_link_pose_w.torch[:, link_index(self.scene, key, link)]
            self._poses[key, link] = in_world - self._offsets
        return self._poses[key, link]

    def points_on(self, shapes: Tensor, points: Tensor) -> Tensor:
        """(clones, n, 3): where n points are, each of which is in the frame of one of the n `shapes`."""
        positions, turns = self.places(shapes)
        return positions + (turns @ points[..., None])[..., 0]

    def places(self, shapes: Tensor | int) -> tuple[Tensor, Tensor]:
        """The position and the rotation matrix of each shape's frame, in each clone."""
        positions, turns, _ = self._read_frames()
        return positions[:, self._frame_of[shapes]], turns[:, self._frame_of[shapes]]

    def shape(self, index: int, pose: Tensor | None = None) -> Convex:
        """One shape in each clone: where it is, or where it would be with its frame at `pose`."""
        if pose is None:
            return placed(self._shapes[index], *self.places(index))
        return placed(self._shapes[index], pose[:, :3], math_utils.matrix_from_quat(pose[:, 3:]))

    def gaps(self, volume: Convex, shapes: Tensor, within: float) -> Tensor:
        """(clones, shapes): at least how far each shape is from the volume. It may be infinite past `within`.

        Where they overlap, it is below zero by the depth.
        """
        positions, turns, centres = self._read_frames()
        low, high = volume.vertices.aminmax(dim=1, keepdim=True)
        outside = (centres[:, shapes] - centres[:, shapes].clamp(low, high)).norm(dim=2) - self._spheres[shapes, 3]
        gaps = torch.full_like(outside, torch.inf)
        clones, columns = (outside <= max(within, 0.0)).nonzero(as_tuple=True)
        near = shapes[columns]
        for stack in self._stack_of[near].unique().tolist():
            pairs = self._stack_of[near] == stack
            rows = clones[pairs]
            frames = self._frame_of[near[pairs]]
            own = Convex(*(part[self._place_in_stack[near[pairs]]] for part in self._stacks[stack]))
            there = placed(own, positions[rows, frames], turns[rows, frames])
            gaps[rows, columns[pairs]] = separation(Convex(*(part[rows] for part in volume)), there)
        return gaps

    def planes(self, shapes: Sequence[int]) -> Tensor:
        """(shapes, n, 5): for each, normals in its frame, with the least and the most that it reaches along them."""
        rows = []
        for shape in (self._shapes[index] for index in shapes):
            low, high = (shape.normals @ shape.vertices.T).aminmax(dim=1)
            rows.append(torch.column_stack([shape.normals, low, high]))
        most = max(map(len, rows))
        return torch.stack([row[torch.arange(most) % len(row)] for row in rows])

    def _read_frames(self) -> tuple[Tensor, Tensor, Tensor]:
        """The position and the rotation of each frame, and the centre of each shape."""
        if self._frames is None:
            poses = torch.stack([self.pose(frame) for frame in SENSED_FRAMES], dim=1)
            positions = poses[..., :3]
            turns = math_utils.matrix_from_quat(poses[..., 3:])
            centres = positions[:, self._frame_of] + (turns[:, self._frame_of] @ self._spheres[:, :3, None])[..., 0]
            # What is out of play is near nothing.
            stowed = [self.mechanisms.stowed.get(frame and frame[0], self._nobody) for frame in SENSED_FRAMES]
            centres[torch.stack(stowed, dim=1)[:, self._frame_of]] = torch.inf
            self._frames = (positions, turns, centres)
        return self._frames

    def _stack_alike_shapes(self) -> None:
        """Shapes with as many vertices, normals and edges are tested together."""
        alike = defaultdict(list)
        for index, shape in enumerate(self._shapes):
            alike[tuple(map(len, shape))].append(index)
        self._stacks = []
        self._stack_of = torch.zeros_like(self._frame_of)
        self._place_in_stack = torch.zeros_like(self._frame_of)
        for number, members in enumerate(alike.values()):
            self._stacks.append(Convex(*map(torch.stack, zip(*(self._shapes[each] for each in members), strict=True))))
            self._stack_of[members] = number
            self._place_in_stack[members] = torch.arange(len(members), device=self.scene.device)
