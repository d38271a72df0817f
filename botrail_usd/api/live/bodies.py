"""Adding, removing and moving bodies while the world runs."""

from collections.abc import Iterable

import numpy as np

from botrail_usd.api.live.base import LiveBase
from botrail_usd.cell import values
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.cell.robot import StatedMass
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Box, Collider, Cylinder, Material, Shape, Sphere
from botrail_usd.geometry.transforms import Floats, Pose, Vector, compose, relative, transform_points
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.physics.forces import Push


class LiveBodies(LiveBase):
    """No edit touches the stage, or disturbs what is in flight.

    A new body is dynamic in either scope, unless `dynamic=False`. Without `mass` it has a density of 1000 kg/m³.
    """

    def add_box(
        self,
        name: str,
        size: Vector,
        position: Vector,
        quaternion: Vector | None = None,
        *,
        mass: float | None = None,
        friction: float = 0.5,
        dynamic: bool = True,
    ) -> None:
        """Adds a box, at rest."""
        self._add([_node(name, _box(name, size), position, quaternion, mass, friction, dynamic)])

    def add_sphere(
        self,
        name: str,
        radius: float,
        position: Vector,
        *,
        mass: float | None = None,
        friction: float = 0.5,
        dynamic: bool = True,
    ) -> None:
        """Adds a sphere, at rest."""
        shape = Sphere(values.positive(f"{name!r}: radius", radius))
        self._add([_node(name, shape, position, None, mass, friction, dynamic)])

    def add_cylinder(
        self,
        name: str,
        radius: float,
        length: float,
        position: Vector,
        quaternion: Vector | None = None,
        *,
        mass: float | None = None,
        friction: float = 0.5,
        dynamic: bool = True,
    ) -> None:
        """Adds a cylinder along its own Z, at rest."""
        shape = Cylinder(values.positive(f"{name!r}: radius", radius), values.positive(f"{name!r}: length", length))
        self._add([_node(name, shape, position, quaternion, mass, friction, dynamic)])

    def add_boxes(
        self,
        names: Iterable[str],
        size: Vector,
        positions: Iterable[Vector],
        *,
        mass: float | None = None,
        friction: float = 0.5,
    ) -> None:
        """Adds like boxes, one for each name and position: all of them, or none."""
        named, places = (
            values.names("add_boxes: names", names),
            list(positions) if isinstance(positions, Iterable) else [],
        )
        if len(named) != len(places):
            raise BotrailError(f"add_boxes: there are {len(named)} names and {len(places)} positions")
        shape = _box("add_boxes", size)
        self._add(
            [_node(name, shape, place, None, mass, friction, True) for name, place in zip(named, places, strict=True)]
        )

    def remove(self, names: str | Iterable[str]) -> None:
        """Takes one unit or several out of the world: all of them, or none."""
        units = dict.fromkeys(self._editable(name, "removed")[0] for name in values.names("remove: names", names))
        world_state = self._world_state
        for unit in units:
            if pool := world_state.fold.units[unit].pool:
                raise BotrailError(
                    f"{world_state.fold.units[unit].name!r} cannot be removed, as it is in the pool of {pool!r}"
                )
        for unit in units:
            world_state.removed.add(unit)
            world_state.put(unit, world_state.frames.world[unit].copy(), stowed=True)
            self._tell_engine(unit, stowed=True)
        world_state.record(jump=True)

    def set_pose(self, name: str, position: Vector, quaternion: Vector | None = None) -> None:
        """Puts a unit, or an obstacle with its unit, somewhere at once and at rest. By default it is not turned."""
        unit, now = self._editable(name, "placed")
        wanted = values.pose(f"set_pose({name!r})", position, now[3:] if quaternion is None else quaternion)
        world_state = self._world_state
        world_state.leave(unit)
        world_state.frames.jump(unit, compose(wanted, relative(now, world_state.frames.world[unit])))
        self._tell_engine(unit, stowed=False)
        world_state.record(jump=True)

    def set_velocity(self, name: str, linear: Vector = (0.0, 0.0, 0.0), angular: Vector = (0.0, 0.0, 0.0)) -> None:
        """Sets a dynamic unit's velocity, as `body_velocities` gives it."""
        what = f"set_velocity({name!r})"
        velocity = np.concatenate(
            (values.vector(f"{what}: linear", linear), values.vector(f"{what}: angular", angular))
        )
        unit, _ = self._editable(name, "given a velocity")
        self._dynamic(name, unit).set_velocity(unit, velocity)

    def apply_force(self, name: str, force: Vector, point: Vector | None = None, torque: Vector | None = None) -> None:
        """Pushes a dynamic unit or a link throughout the next tick. All is in world axes.

        `point` is a world point, by default the centre of mass.
        """
        what = f"apply_force({name!r})"
        push, twist = (
            values.vector(f"{what}: force", force),
            values.vector(f"{what}: torque", (0, 0, 0) if torque is None else torque),
        )
        body, _ = self._body(name)
        physics = self._dynamic(name, body)
        inertial = physics.world.bodies[body].inertial
        centre: Floats = transform_points(
            self._world_state.frames.world[body], inertial.centre if inertial else np.zeros(3)
        )
        at = centre if point is None else values.vector(f"{what}: point", point)
        physics.forces.waiting.append(Push(body, push, at, twist))

    def set_gravity(self, gravity: Vector) -> None:
        """Changes gravity, and wakes whatever sleeps."""
        self._physics("set_gravity").set_gravity(values.vector("set_gravity: gravity", gravity))

    def _add(self, nodes: list[Node]) -> None:
        """Looks at the plant as it is, so that many additions in a row wait for one rebuild."""
        self._require_open()
        world_state, waiting = self._rollout.plant.world_state, {node.name for node in self._rollout.additions}
        for node in nodes:
            known = world_state.cell.tree.index.get(node.name)
            is_link = known is None and node.name in world_state.fold.body_names[len(world_state.fold.units) :]
            if (
                node.name in waiting
                or is_link
                or (known is not None and world_state.fold.unit_of[known] not in world_state.removed)
            ):
                raise BotrailError(f"the name {node.name!r} is taken; choose another, or remove that body first")
            waiting.add(node.name)
        self._rollout.additions += nodes

    def _editable(self, name: str, verb: str) -> tuple[int, Pose]:
        self._require_open()
        body, pose = self._body(name)
        world_state = self._world_state
        if body >= len(world_state.fold.units):
            raise BotrailError(f"{name!r} cannot be {verb}, as it is a robot's link; command its joints instead")
        unit = world_state.fold.units[body]
        obstacles = {
            "a robot holds it": body in world_state.held,
            f"it is {unit.reason}": body in world_state.riding.parents,
            "it has a joint": unit.jointed and verb != "given a velocity",
            f"it is in the magazine of {unit.pool!r}": world_state.is_stowed(body),
        }
        if why := next((why for why, holds in obstacles.items() if holds), None):
            raise BotrailError(f"{name!r} cannot be {verb}, as {why}")
        return body, pose

    def _dynamic(self, name: str, body: int) -> EngineBridge:
        physics = self._physics(f"a force or a velocity for {name!r}")
        if not physics.can_pull(body):
            raise BotrailError(f"{name!r} is not the engine's to move; physics_plan() says why")
        return physics

    def _tell_engine(self, unit: int, *, stowed: bool) -> None:
        """A static body cannot change, so it is loaded again as a kinematic one."""
        if physics := self._rollout.plant.physics:
            if physics.world.bodies[unit].kind == "static":
                self._rollout.pinned.add(unit)
                self._rollout.request_rebuild()
            else:
                physics.put(unit, self._rollout.plant.world_state.frames.world[unit].copy(), stowed=stowed)


def _box(name: str, size: Vector) -> Box:
    x, y, z = values.size(f"{name!r}: size", size).tolist()
    return Box((x, y, z))


def _node(
    name: str, shape: Shape, position: Vector, turn: Vector | None, mass: float | None, friction: float, dynamic: bool
) -> Node:
    what = repr(values.name("the body's name", name))
    dynamic = values.flag(f"{what}: dynamic", dynamic)
    return Node(
        name,
        "",
        NO_PARENT,
        values.pose(what, position, turn),
        collider=Collider(shape, material=Material(values.not_negative(f"{what}: friction", friction))),
        rigid_body="dynamic" if dynamic else None,
        fixed=not dynamic,
        stated=StatedMass(None if mass is None else values.positive(f"{what}: mass", mass)),
    )
