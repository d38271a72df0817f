"""Reads what rides what."""

from collections.abc import Mapping

from pxr import Sdf, Usd

from botrail_usd.cell.mounts import Mount, OnDevice, OnLink
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import compose, relative
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import NameIndex
from botrail_usd.usd.core.units import Placement, StageSpace

CARRIER_SCHEMAS = frozenset({"BotrailVehicleAPI", "BotrailLinearAxisAPI", "BotrailLiftAPI"})
_STANDING_SCHEMAS = frozenset(f"Botrail{name}API" for name in ("Conveyor", "Source", "Sink", "Vehicle", "Lift"))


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
        if not _STANDING_SCHEMAS.isdisjoint(schema.applied_schemas(prim)):
            raise BotrailError(f"{path}: a conveyor, source, sink, vehicle or lift cannot be mounted")
        targets = schema.targets(prim, "botrail:mount:target")
        if len(targets) == 1:
            if str(targets[0]) in self._links:
                return self._links[str(targets[0])]
            if targets[0] in self._name_index.paths["device"].values() and is_carrier(
                self._stage.GetPrimAtPath(targets[0])
            ):
                return OnDevice(self._name_index.thing_name(targets[0]))
        named = ", ".join(map(str, targets)) or "nothing"
        raise BotrailError(f"{path}: botrail:mount:target names {named}; name one link, vehicle, linear axis or lift")


def is_carrier(prim: Usd.Prim) -> bool:
    return not CARRIER_SCHEMAS.isdisjoint(schema.applied_schemas(prim))
