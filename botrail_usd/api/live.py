"""A run that its caller ticks."""

import logging
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple, Self

import numpy as np

from botrail_usd.api.live_edits import LiveEdits
from botrail_usd.api.live_ports import LivePorts
from botrail_usd.api.plugins.host import Listener, PluginHost
from botrail_usd.api.plugins.message import Message
from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.robot import JointValues, joint_vector
from botrail_usd.api.timeline import Timeline
from botrail_usd.cell import values
from botrail_usd.cell.program_text import expect_action, expect_condition
from botrail_usd.cell.terms import Action, Condition
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.garbage import seldom_collected
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.recording.incidents import Incident, as_error, summary
from botrail_usd.rendering.live_cameras import CameraImage, LiveCameras
from botrail_usd.sequencer.live_terms import LiveTerms
from botrail_usd.sequencer.measure.observables import Observables, ObservablesHook
from botrail_usd.sequencer.measure.recording import incidents_so_far
from botrail_usd.sequencer.ports.port_controller import PortController
from botrail_usd.sequencer.robots.jumps import set_joint_state
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.world.body_rows import BodyOrder
from botrail_usd.sequencer.world.editor import WorldEditor
from botrail_usd.sequencer.world.snapshot import Snapshot
from botrail_usd.usd.stage.stage_copy import StageCopy


class LiveRollout(LiveEdits, LivePorts):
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


def ports_of(live: LiveRollout) -> PortController:
    return live._ports  # noqa: SLF001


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
        logging.getLogger("botrail_usd").warning("The cell came to a standstill: %s", timeline.standstill)
    return timeline
