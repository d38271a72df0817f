"""Edits to a running world: bodies that are added, removed, placed, pushed, dragged or steered."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from botrail_usd.cell.indices import BodyIndex, NodeIndex, UnitIndex, as_body, as_unit
from botrail_usd.cell.movers import MoverLaw
from botrail_usd.cell.obstacles import Node
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, compose, invert, make_pose, relative, transform_points
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.physics.drag_spring import DragSpring
from botrail_usd.sequencer.physics.forces import Push
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.world.world_state import WorldState

# A point of a body that moves by less than this, in metres, is the same point.
_SAME_GRIP = 1e-6


class NamedBody(NamedTuple):
    """The body that a name stands for, and the world pose of the named thing, which may be one piece of the body."""

    body: BodyIndex
    pose: Pose


class WorldEditor:
    """Carries out a caller's edits. Values are checked before they get here; names are checked here."""

    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout

    @property
    def _world(self) -> WorldState:
        return self._rollout.current.world

    def node(self, name: str) -> NodeIndex:
        world = self._world
        node = world.cell.tree.find(name)
        if world.fold.unit_of[node] in world.state.removed:
            raise BotrailError(f"{name!r} has been removed")
        return node

    def object_pose(self, name: str) -> Pose:
        world = self._world
        return world.fold.node_pose(self.node(name), world.frames.pose)

    def body(self, name: str) -> NamedBody:
        """Finds an obstacle, a unit or a `robot/link`."""
        world = self._world
        fold = world.fold
        if name not in fold.cell.tree.index and name in fold.body_names:
            link = as_body(fold.body_names.index(name))
            return NamedBody(link, world.frames.pose(link))
        return NamedBody(fold.unit_at(self.node(name)), self.object_pose(name))

    def add(self, nodes: list[Node]) -> None:
        """Adds all or none. It looks at the plant as it is, so that many additions in a row wait for one rebuild."""
        rollout = self._rollout
        rollout.require_open()
        world = rollout.plant.world
        fold = world.fold
        waiting = {node.name for node in rollout.edits.additions}
        for node in nodes:
            known = world.cell.tree.index.get(node.name)
            if known is None:
                is_taken = node.name in fold.body_names[len(fold.units) :]
            else:
                is_taken = fold.unit_of[known] not in world.state.removed
            if is_taken or node.name in waiting:
                raise BotrailError(f"the name {node.name!r} is taken; choose another, or remove that body first")
            waiting.add(node.name)
        rollout.edits.additions += nodes

    def remove(self, names: Iterable[str]) -> None:
        """Removes all or none."""
        units = dict.fromkeys(self._editable_unit(name, "removed") for name in names)
        world = self._world
        for unit in (world.fold.units[index] for index in units):
            if unit.pool:
                raise BotrailError(f"{unit.name!r} cannot be removed, as it is in the pool of {unit.pool!r}")
        for index in units:
            world.state.removed.add(index)
            world.put(index, world.frames.pose(index).copy(), stowed=True)
            self._tell_engine(index, stowed=True)
        world.record(jump=True)
        self._rollout.plant.sense_edit()

    def place(self, name: str, position: Floats, quaternion: Floats | None) -> None:
        """Puts the named thing there, with all of its unit. Without `quaternion` it is not turned."""
        unit = self._editable_unit(name, "placed")
        now = self.object_pose(name)
        wanted = make_pose(position, now[3:] if quaternion is None else quaternion)
        world = self._world
        world.leave(unit)
        world.frames.jump(unit, compose(wanted, relative(now, world.frames.pose(unit))))
        world.state.placed.append(unit)
        self._tell_engine(unit, stowed=False)
        world.record(jump=True)
        self._rollout.plant.sense_edit()

    def set_velocity(self, name: str, velocity: Floats) -> None:
        unit = self._editable_unit(name, "given a velocity", may_be_jointed=True)
        self._engine_of(name, unit).set_velocity(unit, velocity)

    def push(self, name: str, force: Floats, point: Floats | None, torque: Floats) -> None:
        """Without `point`, the force acts at the centre of mass."""
        body = self.body(name).body
        physics = self._engine_of(name, body)
        if point is None:
            inertial = physics.engine_world.bodies[body].inertial
            point = transform_points(self._world.frames.pose(body), inertial.centre if inertial else np.zeros(3))
        physics.state.forces.waiting.append(Push(body, force, point, torque))

    def set_gravity(self, gravity: Floats) -> None:
        self._rollout.require_open()
        self._rollout.current.require_physics("set_gravity").set_gravity(gravity)

    def set_physics(self, name: str, mass: float | None, friction: float | None) -> None:
        self._rollout.require_open()
        physics = self._rollout.current.require_physics("set_physics")
        body = self.body(name).body
        world = self._world
        if body < len(world.fold.units):
            unit = world.fold.units[body]
            if name != unit.name and len(unit.members) > 1:
                raise BotrailError(f"set_physics: {name!r} is a piece of the rigid unit {unit.name!r}; name that")
        elif mass is not None:
            raise BotrailError(f"set_physics: {name!r} is a robot's link, whose mass cannot change in a run")
        if mass is not None and not world.simulated[body]:
            raise BotrailError(f"set_physics: no engine moves {name!r}, so it has no mass; physics_plan() says why")
        has_surface = physics.engine_world.bodies[body].colliders or body in physics.belt_beds.values()
        if friction is not None and not has_surface:
            raise BotrailError(f"set_physics: {name!r} does not collide, so it has no friction")
        physics.set_physics(body, mass, friction)

    def drag(self, name: str, point: Floats, target: Floats) -> bool:
        """Returns whether a force can move the body. `point` is in the frame of the named thing."""
        self._rollout.require_open()
        body, pose = self.body(name)
        physics = self._rollout.plant.physics
        if physics is None or not physics.can_pull(body):
            return False
        at = transform_points(pose, point)
        on_body = transform_points(invert(self._world.frames.pose(body)), at)
        forces = physics.state.forces
        before = forces.drag_spring
        # Moving the target must not lose the point's velocity, which damps the spring.
        if before is not None and before.body == body and math.dist(before.point, on_body) < _SAME_GRIP:
            at = before.was_at
        forces.drag_spring = DragSpring(body, on_body, target, at)
        return True

    def release(self) -> None:
        if physics := self._rollout.plant.physics:
            physics.state.forces.drag_spring = None

    def mover_names(self) -> list[str]:
        plant = self._rollout.current
        units = plant.movers.state.running.keys() - plant.world.state.removed
        return [plant.world.fold.units[unit].name for unit in sorted(units)]

    def add_mover(self, name: str, law: Any, **settings: Any) -> None:
        """`law` and `settings` are the caller's own, and `MoverLaw.changed` checks them."""
        self._rollout.require_open()
        what = f"add_mover({name!r})"
        body = self.body(name).body
        movers = self._rollout.plant.movers
        if hindrance := movers.hindrance(body):
            raise BotrailError(f"{what}: {hindrance}")
        unit = as_unit(body)
        changed = (movers.law_of(unit) or MoverLaw()).changed(what, law, **settings)
        changed.check_step(what, self._rollout.clock.dt)
        movers.state.pending[unit] = changed

    def remove_mover(self, name: str) -> None:
        unit = self._mover("remove_mover", name)
        self._rollout.plant.movers.state.pending[unit] = None

    def motion_input(self, name: str) -> Floats:
        return self._rollout.motion_inputs.setdefault(self._mover("motion_input", name), np.zeros(6))

    def _mover(self, call: str, name: str) -> UnitIndex:
        self._rollout.require_open()
        unit = as_unit(self.body(name).body)
        movers = self._rollout.plant.movers
        if unit not in movers.state.running and movers.law_of(unit) is None:
            known = ", ".join(map(repr, self.mover_names())) or "none"
            raise BotrailError(f"{call}: {name!r} is not a mover (there are: {known}); make it one with add_mover")
        return unit

    def _editable_unit(self, name: str, verb: str, *, may_be_jointed: bool = False) -> UnitIndex:
        """The named unit, if nothing else has it."""
        self._rollout.require_open()
        body = self.body(name).body
        world = self._world
        if body >= len(world.fold.units):
            raise BotrailError(f"{name!r} cannot be {verb}, as it is a robot's link; command its joints instead")
        index = as_unit(body)
        unit = world.fold.units[index]
        if index in world.state.held:
            reason = "a robot holds it"
        elif index in world.riding.parents:
            reason = f"it is {unit.reason}"
        elif unit.jointed and not may_be_jointed:
            reason = "it has a joint"
        elif world.is_stowed(index):
            reason = f"it is in the magazine of {unit.pool!r}"
        else:
            return index
        raise BotrailError(f"{name!r} cannot be {verb}, as {reason}")

    def _engine_of(self, name: str, body: BodyIndex) -> EngineBridge:
        self._rollout.require_open()
        physics = self._rollout.current.require_physics(f"a force or a velocity for {name!r}")
        if not physics.can_pull(body):
            raise BotrailError(f"{name!r} is not the engine's to move; physics_plan() says why")
        return physics

    def _tell_engine(self, unit: UnitIndex, *, stowed: bool) -> None:
        """A static body cannot change, so it is loaded again as a kinematic one."""
        plant = self._rollout.plant
        if plant.physics is None:
            return
        if plant.physics.engine_world.bodies[unit].kind == "static":
            self._rollout.edits.pinned.add(unit)
        else:
            plant.physics.put(unit, plant.world.frames.pose(unit).copy(), stowed=stowed)
