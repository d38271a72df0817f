"""Rigid units: the bodies of every run, kinematic or physical."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from botrail_usd.cell.cell import Cell, Tree
from botrail_usd.cell.devices import Conveyor
from botrail_usd.cell.joints import PropJoint
from botrail_usd.cell.mounts import Mount, OnDevice
from botrail_usd.cell.movers import MoverLaw
from botrail_usd.cell.obstacles import NO_PARENT
from botrail_usd.errors import BotrailError
from botrail_usd.folding.claims import Claims, Grasp, gather_claims
from botrail_usd.folding.graph import Component, components, fold_graph
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Pose, compose, relative

NO_UNIT = -1


@dataclass(frozen=True, eq=False)
class Unit:
    """`members` are its obstacles, and `solid` those of them that collide.

    Three things hold a unit still, each with its reason: the author (`bolted`), its category (`equipment`), and
    UsdPhysics (`not_simulated`). The first two also keep it off belts and trays. `mount` is the device that
    moves it or the link that holds it at the start, and `pool` the source that feeds it.
    A `jointed` unit rides nothing. `mover` is the law of one that the stage makes a mover.
    """

    name: str
    pose: Pose
    roots: tuple[int, ...]
    nodes: tuple[int, ...]
    members: tuple[int, ...]
    solid: tuple[int, ...]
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

    @property
    def can_ride(self) -> bool:
        loose = not self.equipment or self.declared_dynamic or bool(self.grasps or self.pool)
        return loose and not (self.bolted or self.jointed)


@dataclass(frozen=True, eq=False)
class Fold:
    cell: Cell
    units: tuple[Unit, ...]

    @cached_property
    def unit_of(self) -> list[int]:
        """By node; `NO_UNIT` for a folder outside every unit."""
        found = [NO_UNIT] * len(self.cell.tree.nodes)
        for index, unit in enumerate(self.units):
            for node in unit.nodes:
                found[node] = index
        return found

    @cached_property
    def first_link(self) -> dict[str, int]:
        """Bodies are numbered alike everywhere: the units, then each robot's links."""
        firsts, count = {}, len(self.units)
        for name, robot in self.cell.robots.items():
            firsts[name] = count
            count += len(robot.model.links)
        return firsts

    @cached_property
    def body_names(self) -> list[str]:
        links = [f"{name}/{link}" for name, robot in self.cell.robots.items() for link in robot.model.link_names]
        return [unit.name for unit in self.units] + links

    def unit_at(self, node: int) -> int:
        if self.unit_of[node] == NO_UNIT:
            raise BotrailError(f"{self.cell.tree.nodes[node].name!r} is a folder of separate units; name one of them")
        return self.unit_of[node]

    def units_named(self, node: int) -> list[int]:
        """The units that naming `node` means."""
        return list(dict.fromkeys(self.unit_of[index] for index in self.cell.tree.contents(node)))

    def node_pose(self, node: int, unit_pose: Callable[[int], Pose]) -> Pose:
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


def fold_units(cell: Cell) -> Fold:
    claims = gather_claims(cell)
    _claim_cleats(cell, claims)
    anchored = {joint.nodes[0] for joint in cell.joints if joint.is_fixed and len(joint.nodes) == 1}
    jointed = {node for joint in moving_joints(cell) for node in joint.nodes}
    found = components(cell, fold_graph(cell, claims))
    return Fold(cell, tuple(_unit(cell.tree, claims, anchored, jointed, component) for component in found))


def moving_joints(cell: Cell) -> list[PropJoint]:
    """Those that are neither fixed nor a robot's own."""
    own = {joint.path for robot in cell.robots.values() for joint in robot.model.joints}
    return [joint for joint in cell.joints if not joint.is_fixed and joint.path not in own]


def _claim_cleats(cell: Cell, claims: Claims) -> None:
    """Scenery that does not collide rides a belt even if it is filed under the conveyor, which is bolted down."""
    tree = cell.tree
    scenery = [i for i in tree.obstacles if not tree.nodes[i].enabled and _in_equipment(tree, i, claims)]
    origins = np.array([tree.nodes[index].pose[:3] for index in scenery]).reshape(-1, 3)
    for belt in cell.devices_of(Conveyor):
        for index in compress(scenery, belt.contains(origins)):
            claims.rules[index] = f"scenery on {belt.name}"
            claims.occasions[index].append((index,))


def _in_equipment(tree: Tree, index: int, claims: Claims) -> bool:
    while index != NO_PARENT and index not in claims.rules:
        node = tree.nodes[index]
        if node.stands_alone:
            return False
        if node.part and node.part.is_equipment:
            return True
        index = node.parent
    return False


def _unit(tree: Tree, claims: Claims, anchored: set[int], jointed: set[int], component: Component) -> Unit:
    nodes, roots = tree.nodes, [tree.nodes[root] for root in component.roots]
    members = tuple(index for index in component.nodes if nodes[index].collider)
    has_colliders = any(nodes[member].collision_api for member in members)
    solid = tuple(
        member
        for member in members
        if nodes[member].enabled
        and (nodes[member].collision_api or (not has_colliders and nodes[member].collision_api is None))
    )
    declared = {root.rigid_body for root in roots}
    grasps = tuple(dict.fromkeys(grasp for root in component.roots for grasp in claims.grasps.get(root, ())))
    not_simulated = None
    if "kinematic" in declared:
        not_simulated = "kinematic rigid body"
    elif has_colliders and "dynamic" not in declared:
        not_simulated = "static collider"
    equipment = next((root.part.category for root in roots if root.part and root.part.is_equipment), None)
    named = _named_after(tree, component)
    mount = next((claims.mounts[root] for root in component.roots if root in claims.mounts), None)
    bolted = _bolted(tree, component, anchored, "dynamic" in declared)
    mover = _mover(tree, claims, component)
    if mover:
        bolted = f"mover ({mover.law} law)"
    if mount:
        # What a robot holds goes where the robot goes, whatever else is said of it.
        bolted, equipment, not_simulated = (
            f"moved by {mount.device}" if isinstance(mount, OnDevice) else None,
            None,
            None,
        )
    return Unit(
        name=nodes[named].name,
        pose=tree.pose_of(named),
        roots=component.roots,
        nodes=tuple(dict.fromkeys((named, *component.nodes))),
        members=members,
        solid=solid,
        reason=", ".join(component.rules),
        bolted=bolted,
        equipment=equipment and f"equipment ({equipment})",
        not_simulated=not_simulated,
        declared_dynamic="dynamic" in declared,
        grasps=grasps,
        mount=mount,
        pool=next((claims.pools[root] for root in component.roots if root in claims.pools), None),
        jointed=not jointed.isdisjoint(component.nodes),
        mover=mover,
    )


def _mover(tree: Tree, claims: Claims, component: Component) -> MoverLaw | None:
    movers = [tree.nodes[index] for index in component.nodes if tree.nodes[index].mover]
    if not movers:
        return None
    if len(movers) > 1:
        raise BotrailError(f"{movers[0].path} and {movers[1].path} are one rigid unit; keep BotrailMoverAPI on one")
    for node in (*component.roots, *tree.ancestors(component.roots[0])):
        if node in claims.mounts:
            raise BotrailError(
                f"{movers[0].path}: it is {claims.rules[node]}, so it cannot be a mover too; remove BotrailMoverAPI"
            )
    return movers[0].mover


def _named_after(tree: Tree, component: Component) -> int:
    """The folder that holds the whole unit and nothing else, or else the root with the most in it."""
    first = max(component.roots, key=lambda root: len(tree.subtree(root)))
    if len(component.roots) > 1:
        inside = set(component.nodes)
        folder = tree.nodes[first].parent
        while folder != NO_PARENT and tree.nodes[folder].is_folder and not tree.nodes[folder].is_cell:
            contents = set(tree.contents(folder))
            if contents <= inside and contents.issuperset(component.roots):
                return folder
            folder = tree.nodes[folder].parent
    return first


def _bolted(tree: Tree, component: Component, anchored: set[int], declared_dynamic: bool) -> str | None:
    if not anchored.isdisjoint(component.nodes):
        return "fixed joint to the world"
    if declared_dynamic:
        # That outranks being walkable, and whatever is said of its pieces or of the folders above it.
        return "declared fixed" if any(tree.nodes[root].fixed for root in component.roots) else None
    speakers = [tree.nodes[index] for index in component.nodes]
    folder = tree.nodes[component.roots[0]].parent
    while folder != NO_PARENT and tree.nodes[folder].is_folder:
        speakers.append(tree.nodes[folder])
        folder = tree.nodes[folder].parent
    if any(node.fixed for node in speakers):
        return "declared fixed"
    return "walkable" if any(node.walkable for node in speakers) else None
