"""Commanding robots and signals from outside the programs."""

from collections.abc import Mapping

import numpy as np

from botrail_usd.api.live.state import LiveState
from botrail_usd.api.robot import JointValues, joint_vector
from botrail_usd.cell import values
from botrail_usd.cell.cell import look_up
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.sequencer.robots.run import RobotRun


class LiveCommands(LiveState):
    """A joint command is a whole joint vector, or some joints by name. It takes those joints over from ramps and
    earlier commands, and powers the robot unless its power was cut on purpose."""

    def command_positions(self, positions: JointValues, robot: str | None = None) -> None:
        """Sends joints to these positions, each at its velocity limit."""
        run, goal, joints = self._command("command_positions", positions, robot)
        for joint, value, commanded in zip(run.model.actuated, goal, joints, strict=True):
            if commanded:
                joint.check(value)
        self._wake(run).jog(joints, goal, run.kinematics.max_velocity)

    def command_velocities(self, velocities: JointValues, robot: str | None = None) -> None:
        """Runs joints at these rates, within their velocity limits, until the next command or their end stops."""
        run, rates, joints = self._command("command_velocities", velocities, robot)
        limits = run.kinematics
        self._wake(run).jog(
            joints, np.where(rates > 0, limits.upper, limits.lower), np.minimum(np.abs(rates), limits.max_velocity)
        )

    def set_powered(self, powered: bool, robot: str | None = None) -> None:
        """Cuts a simulated robot's power, or restores it. An idle robot then holds the pose that it has sunk to."""
        run, powered = self._robot(robot), values.flag("set_powered: powered", powered)
        physics = self._physics("set_powered")
        if not run.servoed:
            raise BotrailError(f"robot {run.name!r} is not simulated, so it has no power to cut; see set_robot_physics")
        physics.set_powered(run, powered)
        run.power_cut = not powered

    def set_signal(self, name: str, value: bool = True) -> None:
        """Writes an internal signal once, as a program would."""
        self._require_open()
        look_up(self._world_state.cell.signals, "signal", name)
        self._world_state.lanes[name].set(values.flag("set_signal: value", value))

    def force_signal(self, name: str, value: bool | None) -> None:
        """Holds the lane of a sensor or a signal at `value`, whatever senses or writes it; None lets it go."""
        self._require_open()
        lane = look_up(self._world_state.lanes, "sensor or signal", name)
        if lane.kind == "device":
            raise BotrailError(f"{name!r} is a device, whose lane only shows whether it runs, and cannot be forced")
        lane.force(None if value is None else values.flag("force_signal: value", value))

    def _command(self, what: str, given: JointValues, robot: str | None) -> tuple[RobotRun, Floats, Bools]:
        self._require_open()
        run = self._robot(robot)
        vector = joint_vector(run.model, what, given, np.zeros(run.model.dof))
        return (
            run,
            vector,
            np.array([not isinstance(given, Mapping) or name in given for name in run.model.joint_names], bool),
        )

    def _wake(self, run: RobotRun) -> RobotRun:
        physics = self._plant.physics
        if physics and run.servoed and not run.power_cut:
            physics.set_powered(run, True)
        return run
