"""What axes and vehicles share: a frame that moves, with bodies on it."""

from typing import Any

import torch
from cell_cfg import compose, relative
from torch import Tensor

from botrail_usd.isaaclab.runtime.device import ClonedDevice, PlantParts
from botrail_usd.isaaclab.runtime.profiles import Profiles


class ClonedCarrier(ClonedDevice):
    """A carrier. It comes after the one that it rides.

    Attributes:
        pose: (clones, 7): its frame in the cell.
        on_its_way: Whether it has a move that is not over. A halted carrier stands, and is still on its way.
        has_moved: Whether it has moved in this tick, in any clone.
    """

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        super().__init__(around, table)
        shared = self.shared
        self.parent: ClonedCarrier | None = around.devices.get(table["parent"])
        self.pose = around.bodies.poses_like(table["pose"])
        self.on_its_way = shared.flags(False)
        self.has_moved = False
        self.move = Profiles(shared)
        self.start_tick = shared.wholes(0)
        self.end_tick = shared.wholes(0)
        self._riders = {key: around.bodies.poses_like(offset) for key, offset in table["riders"].items()}

    @property
    def done(self) -> Tensor:
        return ~self.on_its_way

    @property
    def under_way(self) -> Tensor:
        """Whether it is on its way, or a carrier that it rides is."""
        return self.on_its_way if self.parent is None else self.on_its_way | self.parent.under_way

    def restart(self, clones: Tensor) -> None:
        super().restart(clones)
        self.on_its_way &= ~clones
        self.end_tick[clones] = 0
        self.pose = torch.where(clones[:, None], self._pose_now(), self.pose)

    def before_step(self) -> None:
        self.has_moved = self.travel() or (self.parent is not None and self.parent.has_moved)
        if self.has_moved:
            before = self.pose
            self.pose = self._pose_now()
            for key, offset in self._riders.items():
                self.around.bodies.mechanisms.move(key, compose(before, offset), compose(self.pose, offset))

    def in_tray(self, points: Tensor) -> Tensor:
        """Which of the (clones, n, 3) points of the cell are in its tray."""
        tray = self.table["tray"]
        bodies = self.around.bodies
        pose = compose(self.pose, bodies.poses_like(tray["pose"]))
        poses = torch.cat([points, points.new_tensor([0.0, 0.0, 0.0, 1.0]).expand(*points.shape[:2], 4)], dim=2)
        return (relative(pose[:, None], poses)[..., :3].abs() <= points.new_tensor(tray["size"]) / 2).all(dim=2)

    def travel(self) -> bool:
        """Goes on by one tick, and returns whether it did in any clone."""
        raise NotImplementedError

    def pose_in_parent(self) -> Tensor:
        raise NotImplementedError

    def _pose_now(self) -> Tensor:
        own = self.pose_in_parent()
        return own if self.parent is None else compose(self.parent.pose, own)
