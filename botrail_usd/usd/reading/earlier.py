"""What has been read from a stage before, kept so that after an edit only what changed is read again."""

from collections.abc import Callable, Iterator

from pxr import Usd

from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.usd.core.schema import targets
from botrail_usd.usd.reading.changes import ChangedPrims, changed_paths
from botrail_usd.usd.reading.physics import MaterialReader, material_sources
from botrail_usd.usd.reading.prim_scan import PrimScan, ScannedPrim, scan_again, scan_prim
from botrail_usd.usd.reading.subtrees import ReadSubtrees
from botrail_usd.usd.robots.graph import is_joint


class EarlierReads:
    """The scan, the robots and the geometry of one stage. Each catches up when it is next asked for."""

    def __init__(self, stage: Usd.Stage) -> None:
        self._stage = stage
        self.subtrees = ReadSubtrees()
        self._scan: ScannedPrim | None = None
        self._scan_changed = ChangedPrims()
        self._robots: dict[tuple[str, str], PlacedRobot] = {}
        self._robot_sources: set[str] = set()
        self._robots_changed = ChangedPrims()

    def note(self, notice: Usd.Notice.ObjectsChanged, *, spares_robots: bool) -> None:
        paths = changed_paths(notice)
        self.subtrees.changed.add(paths)
        self._scan_changed.add(paths)
        if not spares_robots:
            self._robots_changed.add(paths)

    def scan(self) -> ScannedPrim:
        """That of the pseudo-root."""
        root = self._stage.GetPseudoRoot()
        self._scan = scan_again(self._scan, root, self._scan_changed) if self._scan else scan_prim(root)
        self._scan_changed = ChangedPrims()
        return self._scan

    def robot(
        self, name: str, path: str, read: Callable[[], PlacedRobot], prim_scan: PrimScan, materials: MaterialReader
    ) -> PlacedRobot:
        """The robot as it was read before, unless anything that it may be read from has changed."""
        changed = self._robots_changed
        if self._robots and changed and (changed.reaches(self._robot_sources) or changed.reaches(_ties(prim_scan))):
            self._robots = {}
            self._robot_sources = set()
        self._robots_changed = ChangedPrims()
        if (name, path) not in self._robots:
            robot = read()
            self._robots[name, path] = robot
            self._robot_sources.update([path], (link.path for link in robot.model.links), materials.paths)
            self._robot_sources.update(_ties(prim_scan))
        return self._robots[name, path]


def _ties(prim_scan: PrimScan) -> Iterator[str]:
    """The prims that can be part of a robot from anywhere on the stage: materials, joints, and what joints hold."""
    yield from material_sources(prim_scan)
    for joint, _ in prim_scan.where(lambda prim, _: is_joint(prim)):
        yield joint.GetPath().pathString
        for body in (*targets(joint, "physics:body0"), *targets(joint, "physics:body1")):
            yield body.pathString
