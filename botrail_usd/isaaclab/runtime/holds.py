"""Which robot holds which part."""

from collections.abc import Sequence
from typing import Any

import torch
from cell_cfg import Convex, compose
from torch import Tensor

from botrail_usd.isaaclab.runtime.bodies import SceneBodies
from botrail_usd.isaaclab.runtime.shared import SharedState

NOBODY = -1
NO_PART = -1


class Holds:
    """The loose parts, each by its place in `keys`.

    Attributes:
        holder: (clones, parts): the number of the robot that holds each, or `NOBODY`.
        is_fixed: (clones, parts): whether a cup or a mount holds it, so that `detach` with no name leaves it.
    """

    def __init__(self, shared: SharedState, bodies: SceneBodies, parts: list[dict[str, Any]]) -> None:
        self.parts = parts
        self.keys = [part["key"] for part in parts]
        self.holder = shared.wholes(NOBODY)[:, None].repeat(1, len(parts))
        self.is_fixed = self.holder != NOBODY
        self._shared = shared
        self._bodies = bodies
        self._let_go_in = self.holder.clone()
        owners = {shape: index for index, part in enumerate(parts) for shape in part["shapes"]}
        self._owners = shared.tensor([owners.get(shape, 0) for shape in range(max(owners, default=0) + 1)], torch.int64)

    def restart(self, clones: Tensor) -> None:
        self.holder[clones] = NOBODY
        self._let_go_in[clones] = -1
        for index, part in enumerate(self.parts):
            if mount := part["mount"]:
                # An event may have moved the robot.
                pose = compose(self._bodies.pose(mount["link"]), self._bodies.poses_like(mount["offset"]))
                self._bodies.mechanisms.put(part["key"], pose, clones)
                self._bodies.forget()
                self.take(clones, self._shared.wholes(index), mount["robot"], mount["link"], is_fixed=True)

    def shapes_of(self, parts: Sequence[int]) -> Tensor:
        return self._shared.tensor([shape for part in parts for shape in self.parts[part]["shapes"]], torch.int64)

    def in_play(self, part: int) -> Tensor:
        return ~self._bodies.mechanisms.stowed.get(self.keys[part], self._shared.nobody)

    def nearest(self, volumes: Sequence[Convex], shapes: Tensor, reach: float) -> Tensor:
        """Of the parts that have those `shapes`, and that nobody holds: the nearest within reach, or `NO_PART`."""
        if not len(shapes):
            return self._shared.wholes(NO_PART)
        gaps = torch.stack([self._bodies.gaps(volume, shapes, reach) for volume in volumes]).amin(dim=0)
        owners = self._owners[shapes]
        gap, column = torch.where(self.holder[:, owners] == NOBODY, gaps, torch.inf).min(dim=1)
        return torch.where(gap <= reach, owners[column], NO_PART)

    def take(
        self, clones: Tensor, parts: Tensor, robot: int, link: Sequence[str | None] | None, *, is_fixed: bool = False
    ) -> None:
        """Each clone takes its own part. With no `link`, the fingers hold it by friction alone."""
        for part in parts[clones].unique().tolist():
            takers = clones & (parts == part)
            self.holder[takers, part] = robot
            self.is_fixed[takers, part] = is_fixed
            if link:
                self._bodies.mechanisms.grasp(self.keys[part], *link, clones=takers)

    def let_go(self, held: Tensor) -> None:
        """`held` is (clones, parts)."""
        for part in held.any(dim=0).nonzero()[:, 0].tolist():
            self._bodies.mechanisms.release(self.keys[part], held[:, part])
        self.holder[held] = NOBODY
        self._let_go_in = torch.where(held, self._shared.tick[:, None], self._let_go_in)

    def detach(self, clones: Tensor, parts: Sequence[int]) -> None:
        for part in parts:
            is_held = self.holder[:, part] != NOBODY
            was_held = is_held | (self._let_go_in[:, part] == self._shared.tick)
            name = self.parts[part]["name"]
            clones = self._shared.unless(clones, ~was_held, f"{name!r} cannot be detached, as no robot holds it")
        chosen = torch.zeros_like(self.is_fixed)
        chosen[:, parts] = clones[:, None]
        self.let_go(chosen)

    def detach_from(self, clones: Tensor, robot: int) -> None:
        self.let_go(clones[:, None] & (self.holder == robot) & ~self.is_fixed)
