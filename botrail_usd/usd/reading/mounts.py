"""Reads what rides what."""

from collections.abc import Mapping

from pxr import Sdf, Usd

from botrail_usd.cell.devices import DEVICE_KINDS
from botrail_usd.cell.mounts import Mount, OnDevice, OnLink
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import compose, relative
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import NameIndex
from botrail_usd.usd.core.units import Placement, StageSpace
from botrail_usd.usd.reading.devices import device_kind


class Mounts:
    """`by_path` has the mount of each prim with the Mount schema."""

    def __init__(
        self, stage: Usd.Stage, name_index: NameIndex, space: StageSpace, robots: Mapping[str, PlacedRobot]
    ) -> None:
        self._stage, self._name_index, self._space, self._robots = stage, name_index, space, robots
        self._links = {
            link.path: OnLink(name, index)
            for name, robot in robots.items()
            for index, link in enumerate(robot.model.links)
        }
        self.by_path: dict[str, Mount] = {str(path): self._read(path) for path in name_index.mounted}

    def placement(self, prim: Usd.Prim) -> Placement:
        """Where the prim starts. On a link, that follows the joint positions even if the link's prim does not."""
        placement = self._space.placement(prim)
        if not (self.by_path or self._links):
            return placement
        paths = map(str, prim.GetPath().GetAncestorsRange())
        mount = next(filter(None, (self.by_path.get(path) or self._links.get(path) for path in paths)), None)
        if isinstance(mount, OnLink):
            robot = self._robots[mount.robot]
            shown = self._space.pose(self._stage.GetPrimAtPath(robot.model.links[mount.link].path))
            start = Kinematics(robot.model).link_pose(robot.positions, mount.link, robot.base_pose)
            placement.pose = compose(start, relative(shown, placement.pose))
        return placement

    def _read(self, path: Sdf.Path) -> Mount:
        prim = self._stage.GetPrimAtPath(path)
        kind = device_kind(prim)
        if kind and not kind.can_be_mounted:
            *others, last = (each.noun for each in DEVICE_KINDS if not each.can_be_mounted)
            raise BotrailError(f"{path}: a {', '.join(others)} or {last} cannot be mounted")
        targets = schema.targets(prim, "botrail:mount:target")
        if len(targets) == 1 and str(targets[0]) in self._links:
            return self._links[str(targets[0])]
        if len(targets) == 1 and targets[0] in self._name_index.paths["device"].values():
            carrier = device_kind(self._stage.GetPrimAtPath(targets[0]))
            if carrier and carrier.takes_mounts:
                return OnDevice(self._name_index.thing_name(targets[0]))
        named = ", ".join(map(str, targets)) or "nothing"
        raise BotrailError(
            f"{path}: botrail:mount:target names {named}; "
            "name one link, vehicle, linear axis or lift, or another device that takes mounts"
        )
