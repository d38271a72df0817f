"""Sources and sinks."""

from typing import Any

import torch
from isaaclab.utils import math as math_utils
from torch import Tensor

from botrail_usd.isaaclab.runtime.device import ClonedDevice, PlantParts
from botrail_usd.isaaclab.runtime.holds import NOBODY
from botrail_usd.isaaclab.runtime.sensors import crossing
from botrail_usd.isaaclab.runtime.shared import NEVER


class ClonedSource(ClonedDevice):
    """Feeds the members of a pool, first in and first out.

    Attributes:
        members: The numbers of those parts.
        turns: (clones, members): the order in which they are fed. It is `NEVER` for one that is in play.
        fed: (clones, members): which have come into play in this tick.
    """

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        super().__init__(around, table)
        shared = self.shared
        self.members = [member["part"] for member in table["members"]]
        self._first_turns = shared.tensor([member["turn"] for member in table["members"]], torch.int64)
        self._first_turns[self._first_turns < 0] = NEVER
        self.turns = self._first_turns.repeat(shared.count, 1)
        self.fed = torch.zeros_like(self.turns, dtype=torch.bool)
        self._next_turn = len(self.members)
        self._owed = shared.wholes(0)
        self._next_feed = shared.numbers(0.0)
        self._wait_left = shared.numbers(0.0)
        self._rate = shared.numbers(1.0)
        self._rooms = [self._room_of(member) for member in table["members"]]

    @property
    def done(self) -> Tensor:
        return self._owed == 0

    def restart(self, clones: Tensor) -> None:
        self.lane.restart(clones, self.table["running"])
        self.turns[clones] = self._first_turns
        self._owed[clones] = int(self.table["running"])
        self._next_feed[clones] = 0.0
        self._rate = torch.where(clones, 1.0, self._rate)

    def start(self, clones: Tensor) -> None:
        starting = clones & ~self.lane.value if self.table["interval"] else clones
        self._owed += starting
        self.lane.set(starting, True)

    def stop(self, clones: Tensor) -> None:
        """A start that can be served is one member, even if the stop comes in the same scan."""
        served = torch.minimum(self._owed, (self.turns != NEVER).sum(dim=1)) * (not self.table["interval"])
        self._owed = torch.where(clones, served, self._owed)
        self.lane.set(clones, self._owed > 0)

    def change_rate(self, clones: Tensor) -> None:
        now = self.shared.tick.double() * self.shared.dt
        rate = self.brake.rate
        left = (self._next_feed - now).clamp(min=0.0) * self._rate
        self._wait_left = torch.where(clones & (self._rate > 0), left, self._wait_left)
        self._next_feed = torch.where(clones & (rate > 0), now + self._wait_left / rate, self._next_feed)
        self._rate = rate

    def after_step(self) -> None:
        shared = self.shared
        self.fed[:] = False
        running = self.lane.value & (self._rate > 0)
        on_time = running & (self._owed == 0) & (shared.tick >= shared.ticks_in(self._next_feed))
        on_time &= bool(self.table["interval"])
        self._owed += on_time
        turn, member = self.turns.min(dim=1)
        ready = running & (self._owed > 0) & (turn != NEVER)
        for index in member[ready].unique().tolist():
            self._feed(ready & (member == index), index, on_time)

    def take_back(self, clones: Tensor, member: int) -> None:
        bodies = self.around.bodies
        self.turns[clones, member] = self._next_turn
        self._next_turn += 1
        bodies.mechanisms.stow(self.around.holds.keys[self.members[member]], clones)
        bodies.forget()

    def _room_of(self, member: dict[str, Any]) -> list[tuple[Any, Tensor, float]]:
        """The volumes that must be clear, each with the shapes that may be in it, and how deep they may be."""
        bodies = self.around.bodies
        shapes = self.around.holds.parts[member["part"]]["shapes"]
        return [
            (
                bodies.shape(shape, bodies.poses_like(pose)),
                self.shared.tensor(room["others"], torch.int64),
                room["depth"],
            )
            for room, pose in zip(self.table["rooms"], member["raised"], strict=True)
            for shape in shapes
        ]

    def _feed(self, clones: Tensor, member: int, on_time: Tensor) -> None:
        bodies = self.around.bodies
        for volume, others, depth in self._rooms[member]:
            clones = clones & (bodies.gaps(volume, others, 0.0) >= -depth).all(dim=1)
            if not clones.any():
                return
        key = self.around.holds.keys[self.members[member]]
        bodies.mechanisms.feed(key, self.table["members"][member]["pose"], clones)
        bodies.forget()
        self.turns[clones, member] = NEVER
        self.fed[clones, member] = True
        self._owed -= clones.long()
        since = torch.where(on_time, self._next_feed, self.shared.tick.double() * self.shared.dt)
        self._next_feed = torch.where(clones, since + self.table["interval"] / self._rate, self._next_feed)
        self.lane.set(clones, (self._owed > 0) | bool(self.table["interval"]))


class ClonedSink(ClonedDevice):
    """Returns to its source each member of which an obstacle's origin has been in its zone during the tick."""

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        super().__init__(around, table)
        shared = self.shared
        self._source: ClonedSource = around.devices[table["source"]]
        parts = [around.holds.parts[part] for part in self._source.members]
        self._frames = [(part["key"], None) for part in parts]
        self._origins = shared.tensor([origin for part in parts for origin in part["origins"]], torch.float32)
        self._member_of = shared.tensor([i for i, part in enumerate(parts) for _ in part["origins"]], torch.int64)
        pose = shared.tensor(table["zone"]["pose"], torch.float32)
        self._centre = pose[:3]
        self._turn = math_utils.matrix_from_quat(pose[3:])
        self._half = shared.tensor(table["zone"]["size"], torch.float32) / 2
        self._before = self._points()

    def restart(self, clones: Tensor) -> None:
        super().restart(clones)
        self._before[clones] = self._points()[clones]

    def after_step(self) -> None:
        source = self._source
        self.lane.set(self.shared.everyone, False)
        points = self._points()
        before = torch.where(source.fed[:, self._member_of, None], points, self._before)
        self._before = points
        enters, leaves = crossing(
            (before - self._centre) @ self._turn, (points - before) @ self._turn, -self._half, self._half
        )
        inside = (enters.clamp(min=0.0) <= leaves.clamp(max=1.0)) & (source.turns == NEVER)[:, self._member_of]
        for member in self._member_of[inside.any(dim=0)].unique().tolist():
            own = self._member_of == member
            taken = inside[:, own].any(dim=1) & self._is_nobodys(source.members[member], points[:, own])
            if taken.any():
                source.take_back(taken, member)
                self.lane.set(taken, True)

    def _points(self) -> Tensor:
        poses = torch.stack([self.around.bodies.pose(frame) for frame in self._frames], dim=1)[:, self._member_of]
        origins = self._origins.expand(len(poses), -1, -1)
        return poses[..., :3] + math_utils.quat_apply(poses[..., 3:].contiguous(), origins.contiguous())

    def _is_nobodys(self, part: int, points: Tensor) -> Tensor:
        """A part that a robot holds, or that a tray is carrying, passes through a sink."""
        free = self.around.holds.holder[:, part] == NOBODY
        for carrier in (self.around.devices[name] for name in self.table["trays"]):
            free = free & ~(carrier.under_way & carrier.in_tray(points).any(dim=1))
        return free
