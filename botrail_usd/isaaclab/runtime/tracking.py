"""Conveyor tracking: a robot's commanded pose is offset by how far a part has moved since the tracking began."""

import math

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.device import PlantParts
from botrail_usd.isaaclab.runtime.kinematics import JointTree, as_matrix

_MOST_AWAY = 0.002
_MOST_TURNED = math.radians(2.0)
# A halted robot looks at its part this often, in seconds, and takes it to stand if it has moved less, in metres.
_BETWEEN_LOOKS = 0.1
_STANDS = 2e-4


class Follower:
    """One link of one robot that follows one part, in the clones in which it is `active`."""

    def __init__(self, around: PlantParts, tree: JointTree, robot: int, link: int, part: int, dof: int) -> None:
        shared = around.shared
        self.active = shared.flags(False)
        self._around = around
        self._tree = tree
        self._robot = robot
        self._link = link
        self._part = part
        self._key = around.holds.keys[part]
        self._is_frozen = shared.flags(False)
        self._offset = as_matrix(around.bodies.pose(None))
        self._part_from_latched_base = self._offset
        self._halted_for = shared.wholes(0)
        self._seen_at = self._offset[:, :3, 3]
        self._travel = shared.numbers(torch.inf)
        self._joint_offset = shared.numbers(0.0)[:, None].repeat(1, dof)

    def latch(self, clones: Tensor, base: Tensor) -> None:
        part = as_matrix(self._around.bodies.pose((self._key, None)))
        chosen = clones[:, None, None]
        self._part_from_latched_base = torch.where(chosen, part.inverse() @ base, self._part_from_latched_base)
        self._offset = torch.where(chosen, torch.eye(4).to(part), self._offset)
        self._joint_offset[clones] = 0.0
        self._is_frozen &= ~clones
        self.active |= clones

    def command(self, nominal: Tensor, base: Tensor, halted: Tensor) -> Tensor:
        """The joint vectors of the active clones that have the link where `nominal` would, moved as the part has."""
        around = self._around
        active = self.active
        # Following a part that is in the hand would chase its own motion.
        self._is_frozen |= around.holds.holder[:, self._part] == self._robot
        ahead = as_matrix(around.bodies.pose((self._key, None)))
        ahead[:, :3, 3] += around.bodies.scene[self._key].data.root_com_lin_vel_w.torch * around.shared.dt
        moved = base.inverse() @ ahead @ self._part_from_latched_base
        self._refuse_a_part_that_runs_on(active & halted & ~self._is_frozen, ahead[:, :3, 3])
        self._offset = torch.where(self._is_frozen[:, None, None], self._offset, moved)
        own = nominal[active]
        target = self._offset[active] @ self._tree.links(own)[:, self._link]
        solved, away, turned = self._tree.follow(self._link, target, own + self._joint_offset[active])
        self._joint_offset[active] = solved - own
        lost = torch.zeros_like(active)
        lost[active] = (away > _MOST_AWAY) | ((turned > _MOST_TURNED) & (nominal.shape[1] >= 6))
        name = around.holds.parts[self._part]["name"]
        around.shared.unless(active, lost, f"{name!r} has left the reach of the robot that tracks it")
        # It stays where it has got to.
        self._is_frozen |= lost
        return solved

    def _refuse_a_part_that_runs_on(self, halted: Tensor, place: Tensor) -> None:
        """A halted robot may follow a part that is braking too."""
        shared = self._around.shared
        self._halted_for = (self._halted_for + 1) * halted
        self._travel[~halted] = torch.inf
        looks = halted & ((self._halted_for - 1) % max(round(_BETWEEN_LOOKS / shared.dt), 1) == 0)
        travel = torch.where(self._halted_for > 1, (place - self._seen_at).norm(dim=1), torch.inf)
        runs_on = looks & (travel > (0.999 * self._travel).clamp(min=_STANDS)) & travel.isfinite()
        shared.unless(halted, runs_on, "a robot is halted, and the part that it tracks runs on")
        self._is_frozen |= runs_on
        self._travel = torch.where(looks, travel, self._travel)
        self._seen_at = torch.where(looks[:, None], place, self._seen_at)
