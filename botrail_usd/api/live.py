"""A run that its caller ticks."""

import logging
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple, Self

import numpy as np

from botrail_usd.api.plugins.host import Listener, PluginHost
from botrail_usd.api.plugins.message import Message
from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.robot import JointValues, joint_vector
from botrail_usd.api.timeline import Timeline
from botrail_usd.cell import values
from botrail_usd.cell.program_text import expect_action, expect_condition
from botrail_usd.cell.terms import Action, Condition
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.folding.additions import added_node
from botrail_usd.garbage import seldom_collected
from botrail_usd.geometry.shapes import Box, Cylinder, Sphere
from botrail_usd.geometry.transforms import Bools, Floats, Vector
from botrail_usd.recording.incidents import Incident, as_error, summary
from botrail_usd.rendering.live_cameras import CameraImage, LiveCameras
from botrail_usd.sequencer.live_terms import LiveTerms
from botrail_usd.sequencer.measure.observables import Observables, ObservablesHook
from botrail_usd.sequencer.measure.recording import incidents_so_far
from botrail_usd.sequencer.robots.jumps import set_joint_state
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.world.body_rows import BodyOrder
from botrail_usd.sequencer.world.editor import WorldEditor
from botrail_usd.sequencer.world.snapshot import Snapshot
from botrail_usd.usd.stage.stage_copy import StageCopy


class LiveRollout:
    """A running cell, which the caller ticks, reads, commands and edits. Get one from `scene.open_rollout`.

    Nothing here touches the stage. Each array that it gives is new, and its rows follow `body_names`. As a context
    manager it frees its engine at the end.
    """

    def __init__(self, rollout: Rollout, source: StageCopy, plugins: Sequence[tuple[str, Listener]] = ()) -> None:
        self._rollout = rollout
        self._source = source
        self._editor = WorldEditor(rollout)
        self._terms = LiveTerms(rollout, self._editor)
        self._order = BodyOrder(rollout)
        self._cameras = LiveCameras(source)
        self._observing = ObservablesHook(self._order)
        self._plugin_host = PluginHost(self, rollout, plugins)
        weakref.finalize(self, rollout.close)
        if plugins:
            # The finalizer keeps the rollout, which must not lead back here through a plugin.
            rollout.hooks.append(weakref.proxy(self._plugin_host))

    @property
    def t(self) -> float:
        """The time in seconds, which is the number of ticks times `dt`."""
        return self._rollout.clock.t

    @property
    def dt(self) -> float:
        """The scan period, in seconds."""
        return self._rollout.clock.dt

    @property
    def finished(self) -> bool:
        """Whether every program has ended. The world can be ticked on after that."""
        return self._rollout.finished

    @property
    def steps(self) -> dict[str, str]:
        """The step that each unfinished program is in."""
        return {program.name: program.state.step.name for program in self._rollout.programs if program.state.step}

    @property
    def progress(self) -> float:
        """How far the programs are through their steps, from 0 to 1."""
        programs = self._rollout.programs
        return sum(program.state.cursor.progress for program in programs) / len(programs) if programs else 1.0

    @property
    def incidents(self) -> list[Incident]:
        """The incidents so far, as in `Timeline.incidents`. A touch that may yet become a grasp is not among them."""
        return incidents_so_far(self._rollout.current, self._rollout.programs)

    def tick(self, n: int = 1, *, observables: Observables | None = None) -> None:
        """Runs ticks. An error in one ends the rollout, though `finish` still gives what happened up to it.

        Args:
            n: How many ticks to run.
            observables: Arrays from `observables`, which are filled in each tick.
        """
        n = values.whole("tick: n", n)
        self._plugin_host.refuse_in_hook("tick")
        rollout = self._rollout
        rollout.require_open()
        if n:
            rollout.python.state.events_before_call = rollout.clock.events
        if observables is None:
            # A plugin is the user's code, and runs under the user's settings.
            with nullcontext() if n == 1 or self._plugin_host.plugins else seldom_collected():
                self._tick(n)
            return
        with self._observing.filling(observables, rollout):
            for _ in range(n):
                self._tick(1)
                self._observing.refuse_other_bodies()

    def run(self) -> Timeline:
        """Ticks until the programs end, runs the settle tail, ends the rollout, and returns its timeline.

        If there were incidents, one warning with the first few goes to the logger `botrail_usd`.
        """
        return with_warning(run_quietly(self))

    def finish(self) -> Timeline:
        """Ends the rollout where it is, and returns the timeline so far."""
        self.close()
        return Timeline(self._rollout.recording(), self._source)

    def close(self) -> None:
        """Ends the rollout, and frees the engine."""
        self._plugin_host.refuse_in_hook("finish or close")
        self._rollout.close()

    def snapshot(self) -> Snapshot:
        """Copies the whole running state: bodies, joints, servos, devices, grasps, lanes, variables and programs."""
        self._rollout.require_open()
        return self._rollout.snapshot()

    def restore(self, snapshot: Snapshot, exact: bool = True) -> None:
        """Returns to a snapshot, time and recording included. It also revives a rollout that an error has ended.

        A kinematic run then repeats to the bit. Under physics, restores repeat each other to the bit, and stay close
        to the run that was never interrupted.

        Args:
            snapshot: From `snapshot` of any rollout with the same stage, programs, `dt` and physics.
            exact: False resets the running engine in place, which is many times faster. Under physics the run then
                stays close to an exact restore, but not to the bit. After an error or a structural edit, it is exact.
        """
        self._rollout.restore(snapshot, values.flag("restore: exact", exact))

    @property
    def body_names(self) -> list[str]:
        """The names of the rows of every array: the stage's units by path, each robot's links, then added bodies.

        Removing a body closes its gap.
        """
        return list(self._order.rows().names)

    def body_poses(self) -> Floats:
        """Where the bodies are, as (bodies, 7): the position in metres, then the quaternion in xyzw order."""
        return self._rollout.current.world.frames.poses[self._order.rows().bodies]

    def body_velocities(self) -> Floats:
        """How the bodies move, as (bodies, 6) in world axes: the origin's velocity in m/s, then the spin in rad/s."""
        return self._rollout.current.body_velocities()[self._order.rows().bodies]

    def object_pose(self, name: str) -> PosePair:
        """Where one thing is in the world now, as `(position, quaternion)`.

        Args:
            name: An obstacle or a unit.
        """
        return as_pair(self._editor.object_pose(name))

    def joint_positions(self, robot: str | None = None) -> Floats:
        """Where a robot's joints are now, in radians and metres, in the order of its `joint_names`.

        Args:
            robot: Its name. It may be left out if the cell has only one.
        """
        return self._rollout.current.robot(robot).state.positions.copy()

    def joint_velocities(self, robot: str | None = None) -> Floats:
        """How fast a robot's joints moved over the last tick, in rad/s and m/s.

        Args:
            robot: Its name. It may be left out if the cell has only one.
        """
        return self._rollout.current.robot(robot).rates

    @property
    def signal_names(self) -> list[str]:
        """The names of all lanes: those of the devices, the sensors and the signals."""
        return list(self._rollout.current.world.lanes)

    def signal(self, name: str) -> bool:
        """Whether a lane is on now.

        Args:
            name: One of `signal_names`.
        """
        return look_up(self._rollout.current.world.lanes, "sensor, signal or device", name).state.value

    def variable(self, name: str) -> float:
        """The value of a variable now. `fire(seq.assign(...))` changes it.

        Args:
            name: The variable's name.
        """
        return look_up(self._rollout.current.variables.state.values, "variable", name)

    def render(self, camera: str, resolution: tuple[int, int] | None = None) -> CameraImage:
        """Draws what a camera sees now: colours, depths and bodies. A part that is out of play is not seen.

        Args:
            camera: The camera's name. One that is mounted looks from where it is now.
            resolution: The (width, height) in pixels; by default the camera's own. Any resolution keeps the camera's
                horizontal field of view.
        """
        return self._cameras.image(self._rollout.current.world, self._order.rows().bodies, camera, resolution)

    def observables(self, kinds: Iterable[str], *, contact_capacity: int | None = None) -> Observables:
        """Allocates arrays for `tick(observables=)` to fill. They hold until a body is added or removed.

        Args:
            kinds: Any of `body_parent_f`, `contact_f`, `body_awake` and `compliant_contact_count`.
            contact_capacity: The rows of `contact_f`; by default eight for each body, and at least 64.
        """
        self._rollout.require_open()
        return self._observing.allocate(self._rollout, values.names("observables: kinds", kinds), contact_capacity)

    def fire(self, action: Action) -> None:
        """Carries out an action now, as a step of a program would on entry, and with the same checks.

        It refuses to write a device, a robot or a signal that a running program writes. A refusal does not end the
        rollout. A robot that is commanded gets power, unless its power was cut on purpose.

        Args:
            action: Any action of `bt.seq`, such as `bt.seq.start("belt")`. Names are those of the whole cell.
        """
        self._terms.fire(expect_action(action))

    def holds(self, condition: Condition) -> bool:
        """Tests a condition now. Testing changes nothing.

        `elapsed` counts from the last `fire`, and `done` waits for every motion and ramp that was fired. `rising` and
        `falling` see the edges since the start of the last `tick` call; in a plugin's hook, those since that
        hook was last called.

        Args:
            condition: Any condition of `bt.seq`, such as `bt.seq.device_done("door")`.
        """
        return self._terms.holds(expect_condition(condition))

    def command_positions(self, positions: JointValues, robot: str | None = None) -> None:
        """Sends joints to positions, each at its velocity limit.

        The command takes those joints over from ramps and earlier commands. It powers the robot, unless its power was
        cut on purpose.

        Args:
            positions: A whole joint vector, or some joints by name, in radians and metres.
            robot: The robot's name. It may be left out if the cell has only one.
        """
        command = self._joint_command("command_positions", positions, robot)
        self._rollout.python.command_positions(*command)

    def command_velocities(self, velocities: JointValues, robot: str | None = None) -> None:
        """Runs joints at steady rates, within their velocity limits, until the next command or their end stops.

        The command takes those joints over, and powers the robot, as `command_positions` does.

        Args:
            velocities: A rate for every joint, or for some by name, in rad/s and m/s.
            robot: The robot's name. It may be left out if the cell has only one.
        """
        command = self._joint_command("command_velocities", velocities, robot)
        self._rollout.python.command_velocities(*command)

    def set_joint_state(
        self, positions: JointValues, velocities: JointValues | None = None, robot: str | None = None
    ) -> None:
        """Puts joints somewhere at once, with their command and with what the robot holds.

        The jump is no incident, but ending it inside something is. It takes those joints over from ramps and earlier
        commands, and leaves the power as it is.

        Args:
            positions: A whole joint vector, or some joints by name, in radians and metres.
            velocities: A rate for every joint, or for some by name, in rad/s and m/s. A joint that is given a position
                and no rate is at rest. A powered servo brakes a joint that no command moves on.
            robot: The robot's name. It may be left out if the cell has only one.
        """
        run, placed, goal = self._joint_command("set_joint_state: positions", positions, robot)
        _, sped, rates = self._joint_command(
            "set_joint_state: velocities", {} if velocities is None else velocities, robot
        )
        set_joint_state(self._rollout.plant, run, placed, goal, placed | sped, rates)

    def set_powered(self, powered: bool, robot: str | None = None) -> None:
        """Cuts a simulated robot's power, or restores it. An idle robot then holds the pose that it has sunk to.

        Args:
            powered: Whether the robot is to have power.
            robot: The robot's name. It may be left out if the cell has only one.
        """
        run = self._rollout.current.robot(robot)
        powered = values.flag("set_powered: powered", powered)
        self._rollout.require_open()
        self._rollout.python.set_powered(run, powered)

    def set_signal(self, name: str, value: bool = True) -> None:
        """Writes an internal signal once, also one that a running program writes.

        Args:
            name: The signal.
            value: Its new value.
        """
        self._rollout.require_open()
        self._rollout.python.set_signal(name, values.flag("set_signal: value", value))

    def force_signal(self, name: str, value: bool | None) -> None:
        """Holds a lane at a value, whatever senses or writes it.

        Args:
            name: A sensor or a signal.
            value: The value to hold it at, or None to let it go.
        """
        self._rollout.require_open()
        self._rollout.python.force_signal(name, None if value is None else values.flag("force_signal: value", value))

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

    def messages(self, plugin: Listener) -> list[Message]:
        """This tick's messages to a plugin's endpoints, in order. There are none outside `botrail-usd serve`.

        Args:
            plugin: The `Plugin` that asks.
        """
        return self._plugin_host.messages(plugin)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tick(self, n: int) -> None:
        try:
            for _ in range(n):
                self._rollout.tick()
        except BotrailError:
            self.close()
            raise

    def _joint_command(self, what: str, given: JointValues, robot: str | None) -> tuple[RobotRun, Bools, Floats]:
        """The robot, which of its joints are commanded, and a value for each joint."""
        self._rollout.require_open()
        run = self._rollout.current.robot(robot)
        vector = joint_vector(run.model, what, given, np.zeros(run.model.dof))
        chosen = [not isinstance(given, Mapping) or name in given for name in run.model.joint_names]
        return run, np.array(chosen, dtype=np.bool_), vector


class LiveParts(NamedTuple):
    """What is behind a `LiveRollout`, for the toolkit's own packages. It is no part of the public API."""

    rollout: Rollout
    source: StageCopy
    editor: WorldEditor
    plugin_host: PluginHost


def parts_of(live: LiveRollout) -> LiveParts:
    return LiveParts(live._rollout, live._source, live._editor, live._plugin_host)  # noqa: SLF001


def run_quietly(live: LiveRollout, *, to_cap: bool = False) -> Timeline:
    """`live.run()` with no warning, for a caller that shows the incidents itself.

    With `to_cap`, programs that loop for ever are run until `max_duration`, and that is no error.
    """
    parts = parts_of(live)
    parts.plugin_host.refuse_in_hook("run")
    parts.rollout.require_open()
    try:
        (parts.rollout.run_to_cap if to_cap else parts.rollout.run)()
    finally:
        live.close()
    return finish_bake(live)


def finish_bake(live: LiveRollout) -> Timeline:
    """`live.finish()`. If the rollout is strict, an incident that only its end has made certain is raised."""
    timeline = live.finish()
    if parts_of(live).rollout.strict and not timeline.ok:
        raise as_error(timeline.incidents[0])
    return timeline


def with_warning(timeline: Timeline) -> Timeline:
    if not timeline.ok:
        logging.getLogger("botrail_usd").warning("The bake had %s", summary(timeline.incidents))
    if timeline.standstill:
        logging.getLogger("botrail_usd").warning("The cell came to a standstill for good: %s", timeline.standstill)
    return timeline


def _box(name: str, size: Vector) -> Box:
    x, y, z = values.size(f"{name!r}: size", size).tolist()
    return Box((x, y, z))
