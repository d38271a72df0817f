"""Carries our schemas over to the simulation stage, so that it is still a cell: parts, devices, sensors, programs."""

from collections.abc import Iterator

from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.cell import seq, terms
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.program_text import expect_term, from_text, to_text
from botrail_usd.folding.riding import WORLD, Riding
from botrail_usd.folding.units import NO_UNIT, Fold
from botrail_usd.folding.world import World
from botrail_usd.usd.core.name_index import SCOPES, NameIndex
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.core.schema import FORMAT_VERSION
from botrail_usd.usd.core.specs import apply_schemas, set_ours, set_targets
from botrail_usd.usd.core.units import Placement, StageSpace, pose_matrix
from botrail_usd.usd.reading.contacts import CONTACT_SCHEMA, CONTACTS_SCOPE
from botrail_usd.usd.reading.programs import only_robot_or_none
from botrail_usd.usd.reading.tree import node_at
from botrail_usd.usd.reading.wiring import ADDRESSES_PRIM, ADDRESSES_SCHEMA
from botrail_usd.usd.robots.limits import restated_limits
from botrail_usd.usd.simulation.anchors import write_anchors
from botrail_usd.usd.simulation.copying import copy_attributes, copy_prim, our_schemas
from botrail_usd.usd.simulation.implied import write_belt, write_trigger
from botrail_usd.usd.simulation.specs import define_child, scope
from botrail_usd.usd.simulation.stage import ROOT, SimulationStage

_TEXTS = (
    "botrail:step:actions",
    "botrail:step:transition",
    "botrail:branch:condition",
    "botrail:loop:until",
    "botrail:jobs:actions",
)
_EXPRESSIONS = ("botrail:step:timeout", "botrail:failures:timeToFailure", "botrail:failures:timeToRepair")
_DESCRIPTIONS = ("PartAPI", "MountAPI", "MoverAPI", "RobotAPI", "GripperDriveAPI", "JobsAPI")
_DESCRIBING = (
    "botrail:part:",
    "botrail:spec:",
    "botrail:mount:",
    "botrail:mover:",
    "botrail:robot:",
    "botrail:gripper:",
    "botrail:jobs:",
)


class BehaviourWriter:
    """Nested cells become one, in which things keep their full names. Obstacles are named after their bodies."""

    def __init__(self, stage: Usd.Stage, fold: Fold, world: World, simulation: SimulationStage) -> None:
        self._stage, self._fold, self._world, self._simulation = stage, fold, world, simulation
        self._name_index, self._space, self._riding = NameIndex(stage), StageSpace(stage), Riding(fold)
        self._layer = simulation.layer
        self._moved: dict[Sdf.Path, Sdf.Path] = {}
        self._things: set[Sdf.Path] = set()
        self._copies: list[tuple[Usd.Prim, Sdf.PrimSpec]] = []

    def write(self) -> None:
        root = self._layer.GetPrimAtPath(ROOT)
        apply_schemas(root, "BotrailCellAPI")
        set_ours(root, "cell", formatVersion=FORMAT_VERSION)
        self._describe_units()
        self._describe_robots()
        for kind, things in self._name_index.paths.items():
            for name, path in things.items() if kind not in ("robot", "pattern") else ():
                parent, frame = self._carrier(path) or (scope(root, SCOPES[kind]), Gf.Matrix4d(1))
                self._copy_thing(self._stage.GetPrimAtPath(path), parent, name, frame, kind in ("program", "motion"))
        self._write_implied(root)
        self._write_allowed_contacts(root)
        self._write_addresses(root)
        for prim, spec in self._copies:
            for relationship in prim.GetAuthoredRelationships():
                if relationship.GetName().startswith("botrail:" if prim.GetPath() in self._things else _DESCRIBING):
                    targets = (new for old in relationship.GetForwardedTargets() for new in self._relocated(old))
                    set_targets(spec, relationship.GetName(), dict.fromkeys(targets))
            self._restate_text(prim, spec)
        self._name_robots_of_motions()
        write_anchors(root, self._fold, self._simulation, self._moved, self._riding)

    def _name_robots_of_motions(self) -> None:
        """A motion may leave out the only robot of its own cell, but the cells are one here."""
        cell = self._fold.cell
        for name, motion in cell.motions.items():
            spec = self._layer.GetPrimAtPath(self._moved[self._name_index.paths["motion"][name]])
            # A robot that is not simulated is only bodies here.
            if robot := self._moved.get(Sdf.Path(cell.robots[motion.robot].path)):
                set_ours(spec, "motion", robot=[robot])

    def _write_implied(self, root: Sdf.PrimSpec) -> None:
        fold, bodies = self._fold, self._simulation.bodies
        for belt in fold.cell.devices_of(Conveyor):
            if belt.body and belt.name in fold.cell.implied:
                write_belt(scope(root, SCOPES["device"]), belt, bodies[fold.unit_of[belt.body.node]])
        for name, sensor in fold.cell.sensors.items():
            if name not in fold.cell.implied:
                continue
            parent, frame = self._carrier(Sdf.Path(sensor.path)) or (scope(root, SCOPES["sensor"]), Gf.Matrix4d(1))
            spec = write_trigger(parent, Placement(frame, sensor.path).pose, sensor)
            seen = [bodies[unit] for unit in fold.seen_by_trigger(sensor.watch) if fold.units[unit].solid]
            robots = [self._moved.get(Sdf.Path(fold.cell.robots[robot].path)) for robot in sensor.watch.robots]
            set_ours(spec, "sensor", watchMode="listed", watch=seen, watchRobots=list(filter(None, robots)))

    def _write_allowed_contacts(self, root: Sdf.PrimSpec) -> None:
        """An obstacle that is a piece of a body stands for that whole body here."""
        for number, contact in enumerate(self._fold.cell.allowed_contacts):
            first, second = (
                sorted({new for old in side for new in self._relocated(Sdf.Path(old))})
                for side in (contact.first, contact.second)
            )
            if first and (second or contact.with_ground):
                spec = define_child(scope(root, CONTACTS_SCOPE), f"allowed_{number}", "Scope")
                apply_schemas(spec, CONTACT_SCHEMA)
                set_ours(spec, "contact", first=first, second=second, ground=contact.with_ground or None)

    def _write_addresses(self, root: Sdf.PrimSpec) -> None:
        if pins := self._fold.cell.address_pins:
            spec = define_child(root, ADDRESSES_PRIM, "Scope")
            apply_schemas(spec, ADDRESSES_SCHEMA)
            set_ours(spec, "io", ports=[pin.port for pin in pins], addresses=[pin.address for pin in pins])

    def _describe(self, old: str, new: str) -> Sdf.PrimSpec:
        prim, spec = self._stage.GetPrimAtPath(old), self._layer.GetPrimAtPath(new)
        kept = [name for name in our_schemas(prim) if name.removeprefix("Botrail") in _DESCRIPTIONS]
        apply_schemas(spec, *kept)
        copy_attributes((a for a in prim.GetAuthoredAttributes() if a.GetName().startswith(_DESCRIBING)), spec)
        self._copies.append((prim, spec))
        return spec

    def _describe_units(self) -> None:
        nodes = self._fold.cell.tree.nodes
        for index, (unit, path) in enumerate(zip(self._fold.units, self._simulation.bodies, strict=False)):
            spec = self._describe(nodes[unit.roots[0]].path, path)
            if self._world.bodies[index].kind == "static":
                # Otherwise its colliders and its looks would each be read as a thing of their own.
                spec.kind = "component"
            if unit.mount is None and (unit.bolted or not unit.solid):
                apply_schemas(spec, "BotrailBodyAPI")
                set_ours(
                    spec, "body", fixed=bool(unit.bolted), walkable=unit.bolted == "walkable", enabled=bool(unit.solid)
                )
        # A belt's slab and the ground are the engine's stand-ins for what the cell says otherwise.
        belts = [
            path for body, path in zip(self._world.bodies, self._simulation.bodies, strict=True) if body.kind == "belt"
        ]
        for spec in filter(None, map(self._layer.GetPrimAtPath, (*belts, f"{ROOT}/Ground"))):
            apply_schemas(spec, "BotrailBodyAPI")
            set_ours(spec, "body", fixed=True, enabled=False)

    def _describe_robots(self) -> None:
        for articulation, paths in zip(self._world.articulations, self._simulation.robots, strict=True):
            robot = self._fold.cell.robots[articulation.name]
            spec = self._describe(robot.path, paths.prim)
            apply_schemas(spec, "BotrailRobotAPI")
            tool = self._simulation.bodies[articulation.first_body + robot.model.tool_link]
            limits = {name: array or None for name, array in restated_limits(robot.model.actuated).items()}
            set_ours(spec, "robot", toolLink=[tool], jointPositions=robot.positions, **limits)
            if (flange := robot.model.flange_link) is not None:
                set_ours(spec, "robot", flangeLink=[self._simulation.bodies[articulation.first_body + flange]])
            self._moved[Sdf.Path(robot.path)] = spec.path
            for joint, child, path in zip(robot.model.joints, robot.model.links[1:], paths.joints, strict=True):
                # A plain frame is the prim of both a link and its joint, and stands for the link.
                if joint.path != child.path:
                    self._moved[Sdf.Path(joint.path)] = Sdf.Path(path)
        for name, robot in self._fold.cell.robots.items():
            for body, link in enumerate(robot.model.links, start=self._fold.first_link[name]):
                self._moved.setdefault(Sdf.Path(link.path), Sdf.Path(self._simulation.bodies[body]))

    def _carrier(self, path: Sdf.Path) -> tuple[Sdf.PrimSpec, Gf.Matrix4d] | None:
        """The body that a camera or a sensor rides, so that it does so in any simulator, and that body's pose."""
        if path in self._name_index.paths["device"].values() and not self._is_cup(path):
            return None
        frame = self._riding.frame_at(str(path))
        if frame >= len(self._fold.body_names):
            frame = next(iter(self._riding.units_on(frame)), WORLD)
        if frame == WORLD or self._world.bodies[frame].kind == "static":
            return None
        return self._layer.GetPrimAtPath(self._simulation.bodies[frame]), pose_matrix(self._world.bodies[frame].pose)

    def _is_cup(self, path: Sdf.Path) -> bool:
        return "BotrailSuctionGripperAPI" in our_schemas(self._stage.GetPrimAtPath(path))

    def _copy_thing(self, prim: Usd.Prim, parent: Sdf.PrimSpec, name: str, frame: Gf.Matrix4d, children: bool) -> None:
        in_world = self._space.stage_matrix(prim) * self._space.world_from_stage
        spec = copy_prim(prim, parent, name, in_world * frame.GetInverse() if UsdGeom.Xformable(prim) else None)
        apply_schemas(spec, *(schema for schema in our_schemas(prim) if schema != "BotrailCellAPI"))
        self._moved[prim.GetPath()] = spec.path
        self._things.add(prim.GetPath())
        self._copies.append((prim, spec))
        for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()) if children else ():
            self._copy_thing(child, spec, from_identifier(child.GetName()), frame, children)

    def _relocated(self, path: Sdf.Path) -> Iterator[Sdf.Path]:
        if path in self._moved:
            yield self._moved[path]
        elif (node := node_at(self._fold.cell.tree, path)) is not None:
            units = (self._fold.unit_of[index] for index in self._fold.cell.tree.subtree(node))
            yield from (Sdf.Path(self._simulation.bodies[unit]) for unit in units if unit != NO_UNIT)

    def _restate_text(self, prim: Usd.Prim, spec: Sdf.PrimSpec) -> None:
        cell = self._name_index.cell_of(prim.GetPath())

        def rename(kind: terms.NameKind, name: str) -> str:
            full, tree = self._name_index.from_cell(cell, name), self._fold.cell.tree
            if kind == "obstacle" and full in tree.index:
                body = self._simulation.bodies[self._fold.units_named(tree.index[full])[0]]
                return "/".join(map(from_identifier, body.removeprefix(f"{ROOT}/").split("/")))
            robot = self._moved.get(self._name_index.paths["robot"].get(full)) if kind == "robot" else None
            return from_identifier(robot.name) if robot else full

        def restated(text: str) -> str:
            term = from_text(text, expect_term, prim.GetPath())
            if terms.lacks_robot(term) and (robot := only_robot_or_none(self._name_index, cell)):
                term = terms.with_robot(term, self._name_index.to_cell(cell, robot))
            return to_text(terms.renamed(term, rename))

        for attribute in filter(None, map(spec.attributes.get, _EXPRESSIONS)):
            if (attribute.default or "").strip():
                attribute.default = terms.renamed(seq.expr(attribute.default), rename).text
        for attribute in filter(None, map(spec.attributes.get, _TEXTS)):
            if isinstance(text := attribute.default, str):
                attribute.default = text.strip() and restated(text)
            elif text is not None:
                attribute.default = [restated(each) for each in text]
