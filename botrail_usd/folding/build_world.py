"""Decides what the engine owns, and makes the plan and the world that say so."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.dynamics import PLAIN_BODY, BodyDynamics, Twist
from botrail_usd.cell.indices import UnitIndex, as_unit, numbered
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import look_up
from botrail_usd.folding.belts import LIFT, Slab, coat_body, lay_slab
from botrail_usd.folding.filters import fold_filters
from botrail_usd.folding.joints import fold_joints
from botrail_usd.folding.masses import unit_inertial
from botrail_usd.folding.options import Physics
from botrail_usd.folding.robots import RobotBodies, fold_robot
from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold, Unit
from botrail_usd.folding.world import Apart, Articulation, Body, BodyKind, World
from botrail_usd.geometry.meshes import convex_pieces
from botrail_usd.geometry.shapes import Collider, Mesh
from botrail_usd.geometry.transforms import Floats, compose, make_pose
from botrail_usd.motion.kinematics import Kinematics


class PhysicalFold:
    """A fold under one set of options. `solids` must stand as the stage has them.

    The `pinned` units are kinematic bodies, whatever the stage says.
    """

    def __init__(self, fold: Fold, options: Physics, solids: Solids, pinned: Collection[UnitIndex] = ()) -> None:
        for name in options.powered if isinstance(options.powered, Mapping) else ():
            look_up(fold.cell.robots, "robot", name, "Physics: powered")
        self.fold, self.options, self.solids = fold, options, solids
        self.gravity = options.gravity_over(fold.cell.gravity)
        self.held_still = ["pinned" if i in pinned else self._held_still(unit) for i, unit in enumerate(fold.units)]
        self._pinned = {fold.units[index] for index in pinned}
        self.belts = fold.cell.devices_of(Conveyor)
        dynamic = [still is None for still in self.held_still]
        self.joints = fold_joints(fold, dynamic)
        self._pinned.update(fold.units[joint.holder] for joint in self.joints if joint.holder is not None)
        links = [self.simulates(robot) for robot in fold.cell.robots.values() for _ in robot.model.links]
        self.apart = fold_filters(fold, dynamic + links)

    def simulates(self, robot: PlacedRobot) -> bool:
        return not robot.kinematic and bool(self.options.world or robot.servo or robot.gripper)

    @cached_property
    def robots(self) -> dict[str, RobotBodies]:
        return {name: fold_robot(robot, self._link_poses(robot)) for name, robot in self.fold.cell.robots.items()}

    @cached_property
    def riders(self) -> list[list[UnitIndex]]:
        """For each belt, the loose units that start in its zone."""
        solids = self.solids
        owners, origins = solids.body[solids.obstacles], solids.start_poses[solids.obstacles, :3]
        riders = []
        for belt in self.belts:
            inside = np.unique(owners[belt.contains(origins)]).tolist()
            riders.append([unit for unit in inside if _can_ride(self.fold.units[unit], belt)])
        return riders

    @cached_property
    def slabs(self) -> list[Slab]:
        solids = self.solids
        goods = [
            i for i, unit in numbered(as_unit, self.fold.units) if unit.declared_dynamic or unit.grasps or unit.pool
        ]
        goods += [as_unit(joint.second) for joint in self.joints]
        candidates = solids.collides & solids.mask(solids.obstacles) & ~solids.mask(solids.of_bodies(goods))
        slabs = []
        for belt, riders in zip(self.belts, self.riders, strict=True):
            if belt.body:
                slabs.append(coat_body(belt, solids, self.fold.cell.tree.solids_of_body(belt.body.node)))
            else:
                slabs.append(lay_slab(belt, solids, candidates & ~solids.mask(solids.of_bodies(riders))))
        return slabs

    def world(self, driven: Collection[str]) -> World:
        """`driven` names the robots that a running program moves. Belts are the last bodies."""
        fold, options = self.fold, self.options
        bodies = [self._unit_body(unit, still is None) for unit, still in zip(fold.units, self.held_still, strict=True)]
        articulations = []
        for name, robot in fold.cell.robots.items():
            if self.simulates(robot):
                powered = name in driven if (stated := options.power_of(name)) is None else stated
                base: Literal["fixed", "carried", "floating"] = (
                    "carried" if robot.path in fold.cell.mounts else "floating" if robot.floating else "fixed"
                )
                drives = self.robots[name].drives
                passive = Kinematics(robot.model).coordinates(robot.positions)[robot.model.dof :]
                articulations.append(
                    Articulation(name, robot.model, len(bodies), robot.positions, drives, base, powered, passive)
                )
            bodies += self._link_bodies(robot)
        self._add_belts(bodies)
        return World(
            tuple(bodies),
            tuple(articulations),
            self.gravity,
            options.ground_height,
            self._grasps(),
            self.joints,
            self._apart_with_belts(),
            tuple(self._launches(articulations)),
        )

    def without_covered_beds(self, world: World) -> World:
        """A part that tips would reach through a belt to the body that the belt covers, and drag on it."""
        covered = {bed for belt, slab in zip(self.belts, self.slabs, strict=True) if belt.body for bed in slab.beds}
        bodies = list(world.bodies)
        for unit in set(self.solids.body[sorted(covered)].tolist()):
            if self.held_still[unit] and covered.issuperset(self.solids.colliding(self.solids.of_bodies([unit]))):
                bodies[unit] = replace(bodies[unit], colliders=())
        return replace(world, bodies=tuple(bodies))

    def _launches(self, articulations: Iterable[Articulation]) -> Iterator[tuple[int, Twist]]:
        for index, unit in enumerate(self.fold.units):
            if self.held_still[index] is None and unit.dynamics.start.moves:
                yield index, unit.dynamics.start
        for robot in articulations:
            start = robot.model.links[0].dynamics.start
            if robot.base == "floating" and start.moves:
                yield robot.first_body, start

    def _apart_with_belts(self) -> tuple[Apart, ...]:
        """What passes through all of a belt's bed passes through the belt."""
        beds = [frozenset(self.solids.body[list(slab.beds)].tolist()) for slab in self.slabs]

        def widened(side: frozenset[int]) -> frozenset[int]:
            return side | {belt for belt, bed in enumerate(beds, len(self.fold.body_names)) if bed and bed <= side}

        return tuple((widened(first), widened(second)) for first, second in self.apart)

    def _held_still(self, unit: Unit) -> str | None:
        """Why the unit is not the engine's to move, or None if it is."""
        by_category = unit.equipment if self.options.anchored and not (unit.declared_dynamic or unit.pool) else None
        reason = unit.bolted or unit.not_simulated or by_category
        if reason is None and not (unit.solid or unit.declared_dynamic):
            return "does not collide"
        if reason is None and not (self.options.world or unit.declared_dynamic):
            return "not declared dynamic"
        return reason

    def _unit_body(self, unit: Unit, dynamic: bool) -> Body:
        tree, colliders = self.fold.cell.tree, self.fold.colliders(unit)
        if not dynamic:
            moved = unit.grasps or unit.mount or unit.pool or unit.mover or unit in self._pinned
            moved = moved or (self._has_open_grasps and unit.can_ride and not unit.is_scenery)
            if not (moved or any(_can_ride(unit, device) for device in self.fold.cell.devices.values())):
                return Body(unit.name, "static", unit.pose, colliders)
            return Body(unit.name, "kinematic", unit.pose, _convex(colliders))
        body = Body(unit.name, "dynamic", unit.pose, _convex(colliders), unit_inertial(tree, unit))
        return _with_dynamics(body, unit.dynamics)

    @cached_property
    def _has_open_grasps(self) -> bool:
        """Whether fingers may attach any loose part."""
        return any(isinstance(term, terms.Attach) and not term.obj for term in self.fold.cell.every_term())

    def _link_bodies(self, robot: PlacedRobot) -> list[Body]:
        kind: BodyKind = "link" if self.simulates(robot) else "kinematic"
        links = zip(robot.model.links, self._link_poses(robot), self.robots[robot.name].inertials, strict=True)
        bodies = []
        for link, pose, inertial in links:
            body = Body(f"{robot.name}/{link.name}", kind, pose, _convex(link.colliders), inertial, group=robot.name)
            bodies.append(_with_dynamics(body, link.dynamics))
        return bodies

    def _add_belts(self, bodies: list[Body]) -> None:
        """A slab lies inside its bed, so a loose bed joins the slab's group instead of being pushed out of it.

        Its load starts on the slab rather than on the bed, whose friction would hold it back in the first ticks.
        """
        for rider in {unit for riders in self.riders for unit in riders if bodies[unit].kind == "dynamic"}:
            bodies[rider] = replace(bodies[rider], pose=compose(make_pose((0.0, 0.0, LIFT)), bodies[rider].pose))
        for belt, slab in zip(self.belts, self.slabs, strict=True):
            loose = [body for body in self.solids.body[list(slab.beds)] if bodies[body].kind == "dynamic"]
            group = next((bodies[body].group or belt.path for body in loose), None)
            for body in loose:
                bodies[body] = replace(bodies[body], group=group)
            bodies.append(Body(belt.name, "belt", belt.zone.pose, slab.colliders, group=group))

    def _grasps(self) -> tuple[tuple[int, int], ...]:
        pairs = []
        for index, unit in enumerate(self.fold.units):
            for grasp in unit.grasps if self.held_still[index] is None else ():
                model = self.fold.cell.robots[grasp.robot].model
                link = model.link_names.index(grasp.link) if grasp.link in model.link_names else model.tool_link
                pairs.append((index, self.fold.first_link[grasp.robot] + link))
        return tuple(dict.fromkeys(pairs))

    def _link_poses(self, robot: PlacedRobot) -> Floats:
        first = self.solids.first_link[robot.name]
        return self.solids.start_poses[first : first + len(robot.model.links)]


def _can_ride(unit: Unit, device: Device) -> bool:
    """A belt that is a body leaves scenery alone, as PhysX does."""
    is_body = isinstance(device, Conveyor) and device.body is not None
    return unit.can_ride and not (is_body and unit.is_scenery)


def _with_dynamics(body: Body, stated: BodyDynamics) -> Body:
    if stated is PLAIN_BODY:
        return body
    return replace(
        body, linear_damping=stated.linear_damping, angular_damping=stated.angular_damping, weightless=stated.weightless
    )


def _convex(colliders: Iterable[Collider]) -> tuple[Collider, ...]:
    """Engines move convex shapes only."""
    return tuple(
        collider if shape is collider.shape else replace(collider, shape=shape)
        for collider in colliders
        for shape in (convex_pieces(collider.shape) if isinstance(collider.shape, Mesh) else (collider.shape,))
    )
