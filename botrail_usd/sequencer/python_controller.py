"""The controller that is the caller's own Python code."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.sequencer.controller import Controller, ControllerState
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.validation import driven_robot
from botrail_usd.sequencer.robots.run import RobotRun


@dataclass
class PythonControllerState(ControllerState):
    """The state of the caller's controller.

    Attributes:
        events_before_call: The clock's event count when the caller last asked for ticks.
        events_before_move: The event count just before the latest tick moved anything.
    """

    events_before_call: int = 0
    events_before_move: int = 0


class PythonController(Controller):
    """Carries out what the caller asks for, between ticks or in a plugin's hook. It has no steps."""

    state: PythonControllerState

    def __init__(self, plant: Plant) -> None:
        super().__init__(plant)
        self.state = PythonControllerState()

    def fire(self, action: terms.Action) -> None:
        if robot := driven_robot(self._plant.world.riding, self._plant.world.cell, action):
            self._power(self._plant.robots[robot])
        self._fire((action,))

    def holds(self, condition: terms.Condition, *, in_tick: bool) -> bool:
        """A hook looks once a tick, so its edges are those of the latest tick; a caller's are those of its call."""
        state = self.state
        state.seen_events = state.events_before_move if in_tick else state.events_before_call
        return self._holds(condition)

    def command_positions(self, robot: RobotRun, joints: Bools, goal: Floats) -> None:
        """Sends the chosen `joints` to their entries of `goal`, each at its velocity limit."""
        for joint, value, is_chosen in zip(robot.model.actuated, goal, joints, strict=True):
            if is_chosen:
                joint.check(value)
        self._power(robot)
        robot.jog(joints, goal, robot.kinematics.max_velocity)

    def command_velocities(self, robot: RobotRun, joints: Bools, rates: Floats) -> None:
        """Runs the chosen `joints` at their entries of `rates`, up to their end stops."""
        limits = robot.kinematics
        goal = np.where(rates > 0, limits.upper, limits.lower)
        self._power(robot)
        robot.jog(joints, goal, np.minimum(np.abs(rates), limits.max_velocity))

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
