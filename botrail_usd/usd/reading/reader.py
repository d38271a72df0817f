"""A stage, read piece by piece as it is asked for."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

from pxr import Usd

from botrail_usd.cell.cameras import Camera
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.contacts import AllowedContact
from botrail_usd.cell.dynamics import EARTH_GRAVITY
from botrail_usd.cell.implied import with_implied
from botrail_usd.cell.obstacles import Part
from botrail_usd.cell.programs import Anchor
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.cell.wiring.pins import JobPins
from botrail_usd.checks.findings import as_error
from botrail_usd.geometry.transforms import Pose
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.core.name_index import Kind, NameIndex
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading import contacts, wiring
from botrail_usd.usd.reading.devices import check_lift_edges, read_device
from botrail_usd.usd.reading.dynamics import governing_scene, may_imply_things, physics_scenes, read_gravity
from botrail_usd.usd.reading.earlier import EarlierReads
from botrail_usd.usd.reading.faults import read_fault
from botrail_usd.usd.reading.filters import read_filters
from botrail_usd.usd.reading.motions import read_motion, read_pattern
from botrail_usd.usd.reading.mounts import Mounts
from botrail_usd.usd.reading.parts import read_parts
from botrail_usd.usd.reading.physics import MaterialReader
from botrail_usd.usd.reading.prim_scan import PrimScan, ScannedPrim
from botrail_usd.usd.reading.programs import read_program
from botrail_usd.usd.reading.sensors import read_camera, read_sensor, read_signal, read_variable
from botrail_usd.usd.reading.soundness import stage_errors
from botrail_usd.usd.reading.source import PrimSource
from botrail_usd.usd.reading.tree import CellGeometry, read_geometry
from botrail_usd.usd.robots.graph import StageJoints
from botrail_usd.usd.robots.read import read_robot

T = TypeVar("T")


class StageReader:
    """Valid until the stage changes. A fault in one piece does not keep the others from being read."""

    def __init__(self, stage: Usd.Stage, name_index: NameIndex, earlier: EarlierReads | None = None) -> None:
        """`earlier` has what is already read, and gets the rest."""
        self._earlier = earlier or EarlierReads(stage)
        self._stage, self._name_index = stage, name_index
        self.space = StageSpace(stage)
        self._materials = MaterialReader(self.space)
        self._prim_scan = PrimScan(stage, self._earlier.scan)
        self._joints = StageJoints(stage, self._prim_scan)

    def robot(self, name: str) -> PlacedRobot:
        path = self._name_index.find("robot", name)
        read = partial(read_robot, self._stage.GetPrimAtPath(path), name, self.space, self._materials, self._joints)
        return self._earlier.robot(name, path.pathString, read, self._prim_scan, self._materials)

    @cached_property
    def robots(self) -> dict[str, PlacedRobot]:
        return {name: self.robot(name) for name in self._name_index.paths["robot"]}

    @cached_property
    def geometry(self) -> CellGeometry:
        links = {link.path for robot in self.robots.values() for link in robot.model.links}
        return read_geometry(
            self._stage,
            self._name_index,
            self._prim_scan,
            self.space,
            self._materials,
            links | self._name_index.left_out,
            self._earlier.subtrees,
        )

    @cached_property
    def cell(self) -> Cell:
        for finding in stage_errors(self._stage, self._name_index, self._prim_scan):
            raise as_error(finding)
        return self.unchecked_cell()

    @cached_property
    def implies_things(self) -> bool:
        """Whether the cell may have conveyors or sensors that no schema of ours names."""
        return any(self._prim_scan.where(lambda _, traits: may_imply_things(traits)))

    def unchecked_cell(self) -> Cell:
        tree = self.geometry.tree
        mounts = self.mounts.by_path
        devices = self._each("device", read_device)
        cell = Cell(
            tree=tree,
            joints=self.geometry.joints,
            filters=read_filters(self._stage, self._prim_scan, tree, self.robots),
            robots=self.robots,
            devices=devices,
            sensors=self._each("sensor", lambda source: read_sensor(source, self.cameras)),
            signals=self._each("signal", read_signal),
            cameras=self.cameras,
            mounts=mounts,
            motions=self._each("motion", lambda source: read_motion(source, self.robots, self.patterns)),
            programs=self._each("program", read_program),
            gravity=read_gravity(self.physics_scene, self.space) if self.physics_scene else EARTH_GRAVITY,
            variables=self._each("variable", read_variable),
            patterns=self.patterns,
            faults=self._each("fault", lambda source: read_fault(source, devices)),
            address_pins=wiring.read_address_pins(self._with_schema(wiring.ADDRESSES_SCHEMA)),
            job_pins=self._job_pins(),
        )
        check_lift_edges(cell)
        return with_implied(replace(cell, allowed_contacts=self._allowed_contacts(cell)), _start_pose)

    @cached_property
    def physics_scene(self) -> Usd.Prim | None:
        """The one whose gravity the cell has."""
        scenes = physics_scenes(self._prim_scan)
        readable = (scene for scene in scenes if str(scene.GetPath()) not in self._name_index.left_out)
        return governing_scene(readable, self._name_index.root, self.space)

    @cached_property
    def cameras(self) -> dict[str, Camera]:
        return self._each("camera", read_camera)

    @cached_property
    def patterns(self) -> dict[str, Anchor]:
        return self._each("pattern", read_pattern)

    @cached_property
    def parts(self) -> dict[str, tuple[str, Part]]:
        return read_parts(self._stage, self._name_index, self.geometry.tree)

    @cached_property
    def mounts(self) -> Mounts:
        return Mounts(self._stage, self._name_index, self.space, self.robots)

    def _allowed_contacts(self, cell: Cell) -> tuple[AllowedContact, ...]:
        sources = self._with_schema(contacts.CONTACT_SCHEMA)
        return tuple(contacts.read_allowed_contact(source, cell.robots, cell.devices) for source in sources)

    def _job_pins(self) -> dict[str, JobPins]:
        found = {}
        for source in self._with_schema(wiring.JOBS_SCHEMA):
            if self._name_index.paths["robot"].get(source.name) != source.prim.GetPath():
                raise source.error(f"{wiring.JOBS_SCHEMA} would be ignored, as the prim is no robot; move it to one")
            found[source.name] = wiring.read_job_pins(source)
        return found

    def _with_schema(self, schema: str) -> Iterator[PrimSource]:
        name_index = self._name_index
        for scanned in self._prim_scan.scanned_where(lambda _, traits: schema in traits.schemas):
            source = self._source(name_index.thing_name(scanned.prim.GetPath()), scanned)
            if source.path not in name_index.left_out:
                yield source

    def _each(self, kind: Kind, read: Callable[[PrimSource], T]) -> dict[str, T]:
        paths = self._name_index.paths[kind]
        return {name: read(self._source(name, self._prim_scan.at(path.pathString))) for name, path in paths.items()}

    def _source(self, name: str, scanned: ScannedPrim) -> PrimSource:
        return PrimSource(name, scanned, self._name_index, self.geometry.tree, self.mounts.placement, self._prim_scan)


def _start_pose(robot: PlacedRobot, link: int) -> Pose:
    return Kinematics(robot.model).link_pose(robot.positions, link, robot.base_pose)
