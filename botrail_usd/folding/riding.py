"""The frames of a run, and which rides which at the start."""

from functools import cached_property

import networkx as nx

from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.indices import FrameIndex, NodeIndex, UnitIndex, as_unit, numbered
from botrail_usd.cell.mounts import Mount, OnDevice, OnLink
from botrail_usd.cell.programs import Anchor
from botrail_usd.cell.sensors import Sensor, VisionSensor
from botrail_usd.errors import BotrailError
from botrail_usd.folding.carriers import carrier_mounts
from botrail_usd.folding.units import NO_UNIT, Fold

WORLD = FrameIndex(-1)


class Riding:
    """Frames are numbered: the bodies, then the carriers."""

    def __init__(self, fold: Fold) -> None:
        self._fold, self._cell = fold, fold.cell
        self.carriers = fold.cell.devices_of(Carrier)
        self.carrier_frame = {c.name: FrameIndex(index) for index, c in enumerate(self.carriers, len(fold.body_names))}
        self.names = [*fold.body_names, *self.carrier_frame]

    def frame_of(self, mount: Mount) -> FrameIndex:
        if isinstance(mount, OnDevice):
            return self.carrier_frame[mount.device]
        return self._fold.link_body(mount.robot, mount.link)

    @cached_property
    def parents(self) -> dict[FrameIndex, FrameIndex]:
        """Links ride their base, and units their device. What a robot holds is left to its grasp."""
        fold = self._fold
        parents: dict[FrameIndex, FrameIndex] = {}
        for name, robot in self._cell.robots.items():
            base = fold.first_link[name]
            parents |= {fold.link_body(name, link): base for link in range(1, len(robot.model.links))}
            if mount := self._cell.mounts.get(robot.path):
                if isinstance(mount, OnLink) or robot.floating:
                    raise BotrailError(
                        f"{robot.path}: only a vehicle, an axis or a lift can carry a robot, whose base may not float"
                    )
                parents[base] = self.frame_of(mount)
        for name, mount in carrier_mounts(self._cell).items():
            if mount:
                parents[self.carrier_frame[name]] = self.frame_of(mount)
        parents |= {
            i: self.frame_of(unit.mount)
            for i, unit in numbered(as_unit, fold.units)
            if isinstance(unit.mount, OnDevice)
        }
        for cycle in nx.simple_cycles(nx.DiGraph(list(parents.items()))):
            raise BotrailError(f"{' and '.join(sorted(repr(self.names[frame]) for frame in cycle))} ride each other")
        return parents

    def units_on(self, carrier: FrameIndex) -> list[UnitIndex]:
        """The units that the carrier moves by name."""
        units = len(self._fold.units)
        return [as_unit(rider) for rider, parent in self.parents.items() if parent == carrier and rider < units]

    def frame_at(self, path: str) -> FrameIndex:
        """What a sensor, a camera or a cup rides: its mount, or the link or unit that it is below."""
        while path:
            if path in self._cell.mounts and path not in self._frames_by_path:
                return self.frame_of(self._cell.mounts[path])
            if path in self._frames_by_path:
                return self._frames_by_path[path]
            path = path.rpartition("/")[0]
        return WORLD

    def anchor_frame(self, anchor: Anchor) -> FrameIndex:
        """What a pattern or a goal's frame moves with."""
        fold = self._fold
        frame = self.frame_at(anchor.carrier)
        group = self._groups.get(anchor.carrier) if frame == WORLD else None
        units = [] if group is None else fold.units_named(group)
        if not (units and all(fold.units[unit].can_move for unit in units)):
            return frame
        if len(units) > 1:
            raise BotrailError(
                f"{anchor.path}: {anchor.carrier} is a group of {len(units)} bodies that each move by themselves; "
                "name one of them, or make the group one body with set_part"
            )
        return units[0]

    def sensor_frame(self, sensor: Sensor) -> FrameIndex:
        return self.frame_at(
            self._cell.cameras[sensor.camera].path if isinstance(sensor, VisionSensor) else sensor.path
        )

    def cup_link(self, cup: SuctionCup) -> OnLink:
        frame = self.frame_at(cup.path)
        for name, first in self._fold.first_link.items():
            if 0 <= frame - first < len(self._cell.robots[name].model.links):
                return OnLink(name, frame - first)
        raise BotrailError(f"{cup.path}: a suction gripper must be below a robot's link, or mounted on one")

    @cached_property
    def _groups(self) -> dict[str, NodeIndex]:
        nodes = numbered(NodeIndex, self._cell.tree.nodes)
        return {node.path: index for index, node in nodes if self._fold.unit_of[index] == NO_UNIT}

    @cached_property
    def _frames_by_path(self) -> dict[str, FrameIndex]:
        fold = self._fold
        frames: dict[str, FrameIndex] = {
            node.path: unit for node, unit in zip(self._cell.tree.nodes, fold.unit_of, strict=True) if unit != NO_UNIT
        }
        for name, robot in self._cell.robots.items():
            frames[robot.path] = fold.first_link[name]
            frames |= {link.path: fold.link_body(name, index) for index, link in enumerate(robot.model.links)}
        return frames
