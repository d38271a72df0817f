"""The controller that is the caller's own Python code."""

from dataclasses import dataclass, field

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.sequencer.controller import Controller, ControllerState
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.random_stream import RandomStream
from botrail_usd.sequencer.programs.validation import driven_robot
from botrail_usd.sequencer.robots.run import RobotRun

# The name of a plugin's hook, and the plugin's place in their order.
HookKey = tuple[str, int]


@dataclass
class PythonControllerState(ControllerState):
    """The state of the caller's controller.

    Attributes:
        events_before_call: The clock's event count when the caller last asked for ticks.
        events_before_hook: The event count when each hook of each plugin was last entered.
    """

    events_before_call: int = 0
    events_before_hook: dict[HookKey, int] = field(default_factory=dict)


class PythonController(Controller):
    """Carries out what the caller asks for, between ticks or in a plugin's hook. It has no steps."""

    state: PythonControllerState

    def __init__(self, plant: Plant, seed: int) -> None:
        super().__init__(plant)
        self.state = PythonControllerState(RandomStream(seed, self.name))

    def fire(self, action: terms.Action) -> None:
        """A robot that is powered for an action is left as it was if the action is refused."""
        plant = self._plant
        name = driven_robot(plant.world.riding, plant.world.cell, action)
        if not name:
            self._fire((action,))
            return
        robot = plant.robots[name]
        was_powered = robot.state.powered
        self._power(robot)
        try:
            self._fire((action,))
        except BotrailError:
            if plant.physics and robot.servoed:
                plant.physics.set_powered(robot, was_powered)
            raise

    def enter_hook(self, hook: HookKey) -> int:
        """Returns the event count when this hook was last entered, so that it sees each edge exactly once."""
        state = self.state
        seen = state.events_before_hook.get(hook, state.events_before_call)
        state.events_before_hook[hook] = self._clock.events
        return seen

    def holds(self, condition: terms.Condition, seen_events: int | None) -> bool:
        """An edge is a change after `seen_events` or, for None, since the caller last asked for ticks."""
        state = self.state
        state.seen_events = state.events_before_call if seen_events is None else seen_events
        return self._holds(self._plant.variables.with_times_fixed(condition, state.random))

    def command_positions(self, robot: RobotRun, joints: Bools, goal: Floats) -> None:
        """Sends the chosen `joints` to their entries of `goal`, each at its velocity limit."""
        for joint, value, is_chosen in zip(robot.model.actuated, goal, joints, strict=True):
            if is_chosen:
                joint.check(value)
        self._power(robot)
        robot.jog(joints, goal, robot.kinematics.max_velocity)
        self._plant.watch.speeds.commanded(robot, joints, None)

    def command_velocities(self, robot: RobotRun, joints: Bools, rates: Floats) -> None:
        """Runs the chosen `joints` at their entries of `rates`, up to their end stops."""
        limits = robot.kinematics
        goal = np.where(rates > 0, limits.upper, limits.lower)
        self._power(robot)
        robot.jog(joints, goal, np.minimum(np.abs(rates), limits.max_velocity))
        self._plant.watch.speeds.commanded(robot, joints, rates)

    def set_powered(self, robot: RobotRun, powered: bool) -> None:
        physics = self._plant.require_physics("set_powered")
        if not robot.servoed:
            raise BotrailError(
                f"robot {robot.name!r} is not simulated, so it has no power to cut; see set_robot_physics"
            )
        physics.set_powered(robot, powered)
        robot.state.power_cut = not powered

    def set_signal(self, name: str, value: bool) -> None:
        look_up(self._plant.world.cell.signals, "signal", name)
        self._lanes[name].set(value)

    def force_signal(self, name: str, value: bool | None) -> None:
        lane = look_up(self._lanes, "sensor or signal", name)
        if lane.kind == "device":
            raise BotrailError(f"{name!r} is a device, whose lane only shows whether it runs, and cannot be forced")
        lane.force(value)

    def _power(self, robot: RobotRun) -> None:
        """A robot that is commanded gets power, unless its power was cut on purpose."""
        physics = self._plant.physics
        if physics and robot.servoed and not robot.state.power_cut:
            physics.set_powered(robot, True)
