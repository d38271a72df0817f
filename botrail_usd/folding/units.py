"""Rigid units: the bodies of every run, kinematic or physical."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.dynamics import PLAIN_BODY, BodyDynamics
from botrail_usd.cell.indices import BodyIndex, NodeIndex, UnitIndex, as_body, as_unit, numbered
from botrail_usd.cell.joints import PropJoint
from botrail_usd.cell.mounts import Mount
from botrail_usd.cell.movers import MoverLaw
from botrail_usd.cell.sensors import Watch
from botrail_usd.errors import BotrailError
from botrail_usd.folding.claims import Grasp
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Pose, compose, relative
from botrail_usd.records import record

NO_UNIT = as_unit(-1)


@record
class Unit:
    """Obstacles that always move as one rigid body. `members` are the obstacles, and `solid` those that collide.

    Three things hold a unit still, each with its reason: the author (`bolted`), its category (`equipment`), and
    UsdPhysics (`not_simulated`). The first two also keep it off belts and trays. `mount` is the device that
    moves it or the link that holds it at the start, and `pool` the source that feeds it.
    A `jointed` unit rides nothing. `mover` is the law of one that the stage makes a mover.
    """

    name: str
    pose: Pose
    roots: tuple[NodeIndex, ...]
    nodes: tuple[NodeIndex, ...]
    members: tuple[NodeIndex, ...]
    solid: tuple[NodeIndex, ...]
    reason: str
    bolted: str | None
    equipment: str | None
    not_simulated: str | None
    declared_dynamic: bool
    grasps: tuple[Grasp, ...]
    mount: Mount | None
    pool: str | None
    jointed: bool
    mover: MoverLaw | None = None
    dynamics: BodyDynamics = PLAIN_BODY

    @property
    def can_ride(self) -> bool:
        loose = not self.equipment or self.declared_dynamic or bool(self.grasps or self.pool)
        return loose and not (self.bolted or self.jointed)

    @property
    def is_scenery(self) -> bool:
        """Whether UsdPhysics would leave it where it is, and nothing of ours takes it."""
        return bool(self.not_simulated) and not (self.grasps or self.pool)

    @property
    def can_move(self) -> bool:
        is_moved = self.grasps or self.pool or self.mount or self.mover or self.jointed
        return bool(is_moved) or (self.can_ride and not self.is_scenery)


@dataclass(frozen=True, eq=False)
class Fold:
    """A cell, with its obstacles folded into rigid units."""

    cell: Cell
    units: tuple[Unit, ...]

    @cached_property
    def unit_of(self) -> list[UnitIndex]:
        """By node; `NO_UNIT` for a folder outside every unit."""
        found = [NO_UNIT] * len(self.cell.tree.nodes)
        for index, unit in numbered(as_unit, self.units):
            for node in unit.nodes:
                found[node] = index
        return found

    @cached_property
    def first_link(self) -> dict[str, BodyIndex]:
        """The body of each robot's base. Bodies are numbered alike everywhere: the units, then each robot's links."""
        firsts = {}
        count = len(self.units)
        for name, robot in self.cell.robots.items():
            firsts[name] = as_body(count)
            count += len(robot.model.links)
        return firsts

    @cached_property
    def body_names(self) -> list[str]:
        links = [f"{name}/{link}" for name, robot in self.cell.robots.items() for link in robot.model.link_names]
        return [unit.name for unit in self.units] + links

    def link_body(self, robot: str, link: int) -> BodyIndex:
        """The body of a link, given by its place among the robot's links."""
        return as_body(self.first_link[robot] + link)

    def unit_at(self, node: NodeIndex) -> UnitIndex:
        if self.unit_of[node] == NO_UNIT:
            raise BotrailError(f"{self.cell.tree.nodes[node].name!r} is a folder of separate units; name one of them")
        return self.unit_of[node]

    def units_named(self, node: NodeIndex) -> list[UnitIndex]:
        """The units that naming `node` means."""
        return list(dict.fromkeys(self.unit_of[index] for index in self.cell.tree.contents(node)))

    def is_carrier(self, unit: UnitIndex) -> bool:
        """Whether its Part says that it is a pallet, a tray, a tote or a bin."""
        parts = (self.cell.tree.nodes[node].part for node in self.units[unit].nodes)
        return any(part and part.is_carrier for part in parts)

    def seen_by_trigger(self, watch: Watch) -> list[UnitIndex]:
        """The units that can move, but for the one that the trigger is part of."""
        own = NO_UNIT if watch.trigger is None else self.unit_of[watch.trigger]
        return [index for index, unit in numbered(as_unit, self.units) if unit.can_move and index != own]

    def node_pose(self, node: NodeIndex, unit_pose: Callable[[UnitIndex], Pose]) -> Pose:
        """Where a node is, given where the units are. A folder outside every unit stays where it is."""
        start, unit = self.cell.tree.pose_of(node), self.unit_of[node]
        if unit == NO_UNIT:
            return start
        origin = self.units[unit].pose
        return unit_pose(unit) if start is origin else compose(unit_pose(unit), relative(origin, start))

    def colliders(self, unit: Unit) -> tuple[Collider, ...]:
        """What collides, in the unit's frame."""
        nodes = (self.cell.tree.nodes[member] for member in unit.solid)
        return tuple(
            Collider(own.shape, compose(relative(unit.pose, node.pose), own.pose), own.material)
            for node in nodes
            if (own := node.collider)
        )


def moving_joints(cell: Cell) -> list[PropJoint]:
    """Those that are neither fixed nor a robot's own."""
    own = {joint.path for robot in cell.robots.values() for joint in robot.model.joints}
    own |= {loop.joint.path for robot in cell.robots.values() for loop in robot.model.loops}
    return [joint for joint in cell.joints if not joint.is_fixed and joint.path not in own]
