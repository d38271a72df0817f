"""The part of a `LiveRollout` that edits the running world."""

from collections.abc import Iterable

import numpy as np

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.folding.additions import added_node
from botrail_usd.geometry.shapes import Box, Cylinder, Sphere
from botrail_usd.geometry.transforms import Floats, Vector
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.world.editor import WorldEditor


class LiveEdits:
    _rollout: Rollout
    _editor: WorldEditor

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
        """Adds a box to the running world, at rest.

        Args:
            name: A name that no body has.
            size: Its three full lengths, in metres.
            position: Its centre in the world, in metres.
            quaternion: How it is turned, in xyzw order. By default it is not.
            mass: In kg. By default it has a density of 1000 kg/m³.
            friction: Its coefficient of friction.
            dynamic: Whether an engine moves it, in either scope. Otherwise it is bolted down.
        """
        self._editor.add([added_node(name, _box(name, size), position, quaternion, mass, friction, dynamic)])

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
        """Adds a sphere to the running world, at rest.

        Args:
            name: A name that no body has.
            radius: In metres.
            position: Its centre in the world, in metres.
            mass: In kg. By default it has a density of 1000 kg/m³.
            friction: Its coefficient of friction.
            dynamic: Whether an engine moves it, in either scope. Otherwise it is bolted down.
        """
        shape = Sphere(values.positive(f"{name!r}: radius", radius))
        self._editor.add([added_node(name, shape, position, None, mass, friction, dynamic)])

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
        """Adds a cylinder to the running world, at rest.

        Args:
            name: A name that no body has.
            radius: In metres.
            length: Along its own Z axis, in metres.
            position: Its centre in the world, in metres.
            quaternion: How it is turned, in xyzw order. By default it stands upright.
            mass: In kg. By default it has a density of 1000 kg/m³.
            friction: Its coefficient of friction.
            dynamic: Whether an engine moves it, in either scope. Otherwise it is bolted down.
        """
        shape = Cylinder(values.positive(f"{name!r}: radius", radius), values.positive(f"{name!r}: length", length))
        self._editor.add([added_node(name, shape, position, quaternion, mass, friction, dynamic)])

    def add_boxes(
        self,
        names: Iterable[str],
        size: Vector,
        positions: Iterable[Vector],
        *,
        mass: float | None = None,
        friction: float = 0.5,
    ) -> None:
        """Adds many like dynamic boxes to the running world: all of them, or none.

        Args:
            names: A new name for each.
            size: The three full lengths of one box, in metres.
            positions: The centre of each in the world, in metres.
            mass: That of one box, in kg. By default they have a density of 1000 kg/m³.
            friction: Their coefficient of friction.
        """
        named = values.names("add_boxes: names", names)
        places = list(positions) if isinstance(positions, Iterable) else []
        if len(named) != len(places):
            raise BotrailError(f"add_boxes: there are {len(named)} names and {len(places)} positions")
        shape = _box("add_boxes", size)
        pairs = zip(named, places, strict=True)
        self._editor.add([added_node(name, shape, place, None, mass, friction, True) for name, place in pairs])

    def remove(self, names: str | Iterable[str]) -> None:
        """Takes units out of the running world: all of them, or none.

        Args:
            names: One unit or several. None may be held, jointed, in a source's pool or moved by a device.
        """
        self._editor.remove(values.names("remove: names", names))

    def set_pose(self, name: str, position: Vector, quaternion: Vector | None = None) -> None:
        """Puts a unit somewhere, at once and at rest.

        Args:
            name: A unit, or an obstacle, which takes its whole unit along.
            position: Where the named thing is to be in the world, in metres.
            quaternion: How it is to be turned, in xyzw order. By default it keeps its orientation.
        """
        wanted = values.pose(f"set_pose({name!r})", position, quaternion)
        self._editor.place(name, wanted[:3], None if quaternion is None else wanted[3:])

    def set_physics(self, name: str, mass: float | None = None, friction: float | None = None) -> None:
        """Changes the mass or the friction of a body in the engine. What is left out stays as it is.

        Args:
            name: A unit. For friction alone, it may also be a `robot/link`.
            mass: In kg, for a unit that the engine moves. The inertia is scaled with it.
            friction: The coefficient of friction of all its surfaces. A belt has that of the unit that it lies on.
        """
        what = f"set_physics({values.name('set_physics: name', name)!r})"
        mass = None if mass is None else values.positive(f"{what}: mass", mass)
        friction = None if friction is None else values.not_negative(f"{what}: friction", friction)
        self._editor.set_physics(name, mass, friction)

    def set_velocity(self, name: str, linear: Vector = (0.0, 0.0, 0.0), angular: Vector = (0.0, 0.0, 0.0)) -> None:
        """Sets the velocity of a unit that the engine moves.

        Args:
            name: The unit, or an obstacle of it.
            linear: The velocity of the unit's origin, in m/s and world axes.
            angular: In rad/s and world axes.
        """
        what = f"set_velocity({name!r})"
        parts = (values.vector(f"{what}: linear", linear), values.vector(f"{what}: angular", angular))
        self._editor.set_velocity(name, np.concatenate(parts))

    def apply_force(self, name: str, force: Vector, point: Vector | None = None, torque: Vector | None = None) -> None:
        """Pushes a body that the engine moves, throughout the next tick.

        Args:
            name: A unit, an obstacle of one, or a `robot/link`.
            force: In N and world axes.
            point: The world point at which the force acts, in metres. By default, the centre of mass.
            torque: In N·m and world axes. By default, none.
        """
        what = f"apply_force({name!r})"
        push = values.vector(f"{what}: force", force)
        twist = np.zeros(3) if torque is None else values.vector(f"{what}: torque", torque)
        at = None if point is None else values.vector(f"{what}: point", point)
        self._editor.push(name, push, at, twist)

    def set_gravity(self, gravity: Vector) -> None:
        """Changes gravity, and wakes whatever sleeps.

        Args:
            gravity: The acceleration, in m/s² and world axes.
        """
        self._editor.set_gravity(values.vector("set_gravity: gravity", gravity))

    def drag(self, name: str, point: Vector, target: Vector) -> bool:
        """Pulls a point of a body towards a target, until `release` or the next `drag`.

        The pull is a critically damped spring, capped at 3 g. Returns whether a force can move the body. It cannot
        move bolted equipment, or a part that a robot holds.

        Args:
            name: An obstacle, a unit or a `robot/link`.
            point: Where to take hold, in metres and in the frame of the named thing.
            target: The world point to pull towards, in metres.
        """
        return self._editor.drag(name, values.vector("drag: point", point), values.vector("drag: target", target))

    def release(self) -> None:
        """Lets go of the body that `drag` pulls."""
        self._editor.release()

    def update(self) -> None:
        """Carries out at once the structural edits that a plugin's hook has made, which wait for the tick's end."""
        self._rollout.require_open()
        self._rollout.update()

    @property
    def mover_names(self) -> list[str]:
        """The units that are movers now, in the order of `body_names`."""
        return self._editor.mover_names()

    def add_mover(
        self,
        name: str,
        law: str | None = None,
        *,
        max_velocities: Vector | float | None = None,
        max_accelerations: Vector | float | None = None,
        drag: Vector | float | None = None,
    ) -> None:
        """Makes a unit a mover, which is steered through `motion_input`; or changes a mover's settings.

        Each setting is six numbers, linear and then angular, or one for all six. It is 1 at first, and stays as it is
        if a later call leaves it out. In a plugin's hook, the change waits for the next tick or for `update`.

        Args:
            name: The unit, or an obstacle of it.
            law: With the input `u` clipped to -1 to 1, `velocity` is `v = u * max_velocities`. `acceleration`, the
                default, is `v += dt * (u * max_accelerations - v * drag)`.
            max_velocities: In m/s and rad/s.
            max_accelerations: In m/s² and rad/s².
            drag: In 1/s.
        """
        name = values.name("add_mover: name", name)
        self._editor.add_mover(name, law, max_velocities=max_velocities, max_accelerations=max_accelerations, drag=drag)

    def remove_mover(self, name: str) -> None:
        """Makes a mover stand still where it is. In a plugin's hook, that waits for the next tick or for `update`.

        Args:
            name: One of `mover_names`.
        """
        self._editor.remove_mover(values.name("remove_mover: name", name))

    def motion_input(self, name: str) -> Floats:
        """A mover's input, to be written in place: six numbers from -1 to 1, along the world's axes and about them.

        It is zeroed at the start of every tick, so write it in a plugin's `on_before_physics`. The array is the
        same one for as long as the rollout lasts.

        Args:
            name: One of `mover_names`.
        """
        return self._editor.motion_input(values.name("motion_input: name", name))


def _box(name: str, size: Vector) -> Box:
    x, y, z = values.size(f"{name!r}: size", size).tolist()
    return Box((x, y, z))
