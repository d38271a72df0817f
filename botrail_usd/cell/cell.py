"""Everything that a stage says about a cell, frozen, in SI units and Z up."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from botrail_usd.cell.cameras import Camera
from botrail_usd.cell.devices import Device
from botrail_usd.cell.joints import CollisionFilter, PropJoint
from botrail_usd.cell.mounts import Mount
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.cell.programs import MotionPlan, Program, Step
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.cell.sensors import InternalSignal, Sensor
from botrail_usd.errors import unknown_name
from botrail_usd.geometry.meshes import joint_bounds
from botrail_usd.geometry.transforms import Pose

T = TypeVar("T")
D = TypeVar("D", bound=Device)


def look_up(things: Mapping[str, T], kind: str, name: str, where: str = "") -> T:
    if not isinstance(name, str) or name not in things:
        raise unknown_name(kind, name, things, where)
    return things[name]


def split_link_name(robots: Iterable[str], name: str, robot: str | None) -> tuple[str | None, str]:
    """The robot, if known, and the link that `link` or `robot/link` means."""
    owners = [owner for owner in robots if robot is None and isinstance(name, str) and name.startswith(f"{owner}/")]
    owner = max(owners, key=len, default=None)
    return (robot, name) if owner is None else (owner, name.removeprefix(f"{owner}/"))


@dataclass(frozen=True, eq=False)
class Tree:
    """The nodes, depth first, and the questions asked of them."""

    nodes: tuple[Node, ...]

    @cached_property
    def index(self) -> dict[str, int]:
        return {node.name: index for index, node in enumerate(self.nodes)}

    @cached_property
    def index_by_path(self) -> dict[str, int]:
        return {node.path: index for index, node in enumerate(self.nodes)}

    @cached_property
    def obstacles(self) -> list[int]:
        return [index for index, node in enumerate(self.nodes) if node.collider]

    @cached_property
    def _ends(self) -> list[int]:
        ends = list(range(1, len(self.nodes) + 1))
        for index in reversed(range(len(self.nodes))):
            parent = self.nodes[index].parent
            if parent != NO_PARENT:
                ends[parent] = max(ends[parent], ends[index])
        return ends

    @cached_property
    def _has_geometry(self) -> list[bool]:
        """Its own, or that of members that do not stand alone."""
        has = [node.collider is not None for node in self.nodes]
        for index in reversed(range(len(self.nodes))):
            node = self.nodes[index]
            if has[index] and node.parent != NO_PARENT and not node.stands_alone:
                has[node.parent] = True
        return has

    def find(self, name: str, where: str = "") -> int:
        """A node by its name or its prim's path."""
        if isinstance(name, str) and name in self.index_by_path:
            return self.index_by_path[name]
        return look_up(self.index, "obstacle", name, where)

    def ancestors(self, node: int) -> Iterator[int]:
        while (node := self.nodes[node].parent) != NO_PARENT:
            yield node

    def subtree(self, node: int) -> range:
        return range(node, self._ends[node])

    def obstacles_under(self, node: int) -> list[int]:
        """The node itself included."""
        return [index for index in self.subtree(node) if self.nodes[index].collider]

    def contents(self, node: int) -> Iterator[int]:
        """What naming `node` means: itself or, for a folder or a group of separate things, the topmost in it."""
        index = node
        while index < self._ends[node]:
            if self.nodes[index].is_folder or not self._has_geometry[index]:
                index += 1
            else:
                yield index
                index = self._ends[index]

    def pose_of(self, node: int) -> Pose:
        """The prim's pose. A group with no transform of its own stands at the middle of what it holds."""
        own = self.nodes[node]
        members = [] if own.placed or own.collider else [self.nodes[i] for i in self.obstacles_under(node)]
        if not members:
            return own.pose
        low, high = joint_bounds((member.collider, member.pose) for member in members if member.collider)
        return np.concatenate(((low + high) / 2, own.pose[3:]))


@dataclass(frozen=True, eq=False)
class Cell:
    """Each mapping is by name, in the stage's order; `mounts` is by the path of the prim that rides."""

    tree: Tree
    joints: tuple[PropJoint, ...]
    robots: Mapping[str, PlacedRobot]
    devices: Mapping[str, Device]
    sensors: Mapping[str, Sensor]
    signals: Mapping[str, InternalSignal]
    cameras: Mapping[str, Camera]
    mounts: Mapping[str, Mount]
    motions: Mapping[str, MotionPlan]
    programs: Mapping[str, Program]
    filters: tuple[CollisionFilter, ...] = ()

    def devices_of(self, kind: type[D]) -> list[D]:
        return [device for device in self.devices.values() if isinstance(device, kind)]

    def every_step(self) -> Iterator[Step]:
        for program in self.programs.values():
            yield from program.every_step()
