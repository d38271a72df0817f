"""The limits that a robot's motions are timed under."""

import warnings
from collections.abc import Mapping
from numbers import Real

import numpy as np

from botrail_usd.api.calibration import Calibration
from botrail_usd.api.robot import JointValues, joint_vector
from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.scene.identity import optional
from botrail_usd.cell import values
from botrail_usd.cell.programs import MotionPlan, MoveSettings, Waypoint
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError, BotrailWarning, look_up
from botrail_usd.folding.build_units import fold_units
from botrail_usd.geometry.transforms import Floats, Vector, compose, make_pose
from botrail_usd.motion.calibration import TimedMotion, fitted_accelerations
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.trajectory import Trajectory
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.robots.planning import plan
from botrail_usd.usd.authoring import robots

JointLimits = float | JointValues | None

_LOOP = "the pick loop"
# A fit that misses a time by more than this share gets a warning.
_POOR_FIT = 0.05


class RobotLimits(SceneBase):
    """A planned motion is as quick as these limits, and those of its own segments, allow."""

    def set_robot_limits(
        self,
        robot: str | None = None,
        *,
        velocities: JointLimits = None,
        accelerations: JointLimits = None,
        jerks: JointLimits = None,
        efforts: JointLimits = None,
        tool_speed: float | None = None,
    ) -> None:
        """Sets the limits that a robot's planned motions keep within, in place of those of its file.

        Each limit of the joints is one number for all, one for each of `joint_names`, or `{joint: limit}`. An argument
        that is left at None keeps the value that the stage has.

        Args:
            robot: The robot's name. It may be left out if the cell has only one robot.
            velocities: In rad/s, or m/s for a prismatic joint.
            accelerations: In rad/s² or m/s². Unless it is stated, a joint gets up to its velocity limit in 0.4 s.
            jerks: In rad/s³ or m/s³. Unless they are stated, the acceleration changes at once.
            efforts: In N·m or N. Motions slow down to need no more, with the load that the robot holds. They also cap
                the servos under physics. The effort limits of the robot's file do only that.
            tool_speed: The most for the origin of the tool link, in m/s.
        """
        placed = self._robot(robot, what := "set_robot_limits")
        given = {"velocities": velocities, "accelerations": accelerations, "jerks": jerks, "efforts": efforts}
        changes = {key: _by_joint(placed, f"{what}: {key}", each) for key, each in given.items() if each is not None}
        most = optional(values.limit, f"{what}: tool_speed", tool_speed)
        with self._editing() as editor:
            robots.set_limits(editor, placed, changes, most)

    def calibrate_robot(
        self,
        times: Mapping[str, float] | None = None,
        robot: str | None = None,
        *,
        loop_time: float | None = None,
        loop_across: Vector = (0.0, 0.3, 0.0),
        loop_lift: float = 0.025,
    ) -> Calibration:
        """Fits a robot's accelerations to times from the real robot, stores them, and returns how well they fit.

        Each motion is planned from the robot's start pose, through the cell as it stands at the start. One time scales
        all the arm's joints alike. More times fit each joint on its own, as far as they tell the joints apart. A joint
        that has a stated limit and does not move keeps that limit.

        Args:
            times: The seconds that motions really take, as `{motion: seconds}`.
            robot: The robot's name. It may be left out if `times` names a motion, or the cell has only one robot.
            loop_time: The seconds of a data sheet's pick loop: up, across and down, and back again, in blended lines.
                It begins at the start pose.
            loop_across: The loop's way across, (x, y, z) in m, in world axes.
            loop_lift: The loop's height, in m.
        """
        what = "calibrate_robot"
        known = self._document.reader.cell.motions
        named = values.named_numbers(f"{what}: times", {} if times is None else times)
        measured = {name: values.positive(f"{what}: the time of {name!r}", each) for name, each in named.items()}
        motions = {name: look_up(known, "motion", name, what) for name in measured}
        placed = self._robot(robot or next((motion.robot for motion in motions.values()), None), what)
        if loop_time is not None:
            measured[_LOOP] = values.positive(f"{what}: loop_time", loop_time)
            across = values.nonzero(f"{what}: loop_across", loop_across)
            motions[_LOOP] = _pick_loop(placed, across, values.positive(f"{what}: loop_lift", loop_lift))
        if not motions:
            raise BotrailError(f"{what}: give the time of at least one motion, as {{motion: seconds}}, or loop_time")
        for name, motion in motions.items():
            if motion.robot != placed.name:
                raise BotrailError(f"{what}: motion {name!r} belongs to robot {motion.robot!r}, not to {placed.name!r}")

        planned = self._planned(motions)
        kinematics = Kinematics(placed.model)
        is_a_guess = [joint.is_unmeasured or not joint.acceleration_is_stated for joint in placed.model.actuated]
        free = kinematics.moved_by[placed.model.tool_link] & is_a_guess
        for trajectory in planned.values():
            free |= trajectory.moved_joints()
        timed = {_label(name): TimedMotion(planned[name], seconds) for name, seconds in measured.items()}
        fitted = fitted_accelerations(timed, free).tolist()
        limits = {
            name: limit for name, limit, is_free in zip(placed.model.joint_names, fitted, free, strict=True) if is_free
        }
        self.set_robot_limits(placed.name, accelerations=limits)
        calibration = _calibration(limits, measured, self._planned(motions))
        with self._editing() as editor:
            robots.set_settings(editor, placed, unmeasuredJoints=calibration.unmeasured)
        return calibration

    def _planned(self, motions: Mapping[str, MotionPlan]) -> dict[str, Trajectory]:
        plant = Plant(fold_units(self._document.reader.cell), 0.01, None, ())
        planned = {}
        for name, motion in motions.items():
            robot = plant.robots[motion.robot]
            carried = plant.grasps.carried_by(robot)
            planned[name] = plan(plant.world, robot.kinematics, motion, robot.state.nominal, carried)
        return planned


def _by_joint(robot: PlacedRobot, what: str, given: float | JointValues) -> dict[str, float]:
    names = robot.model.joint_names
    if isinstance(given, Real):
        return dict.fromkeys(names, values.positive(what, given))
    assert not isinstance(given, float)
    vector = joint_vector(robot.model, what, given, np.full(len(names), np.nan)).tolist()
    stated = ((name, limit) for name, limit in zip(names, vector, strict=True) if not np.isnan(limit))
    return {name: values.positive(f"{what} of {name!r}", limit) for name, limit in stated}


def _label(name: str) -> str:
    return name if name == _LOOP else f"motion {name!r}"


def _pick_loop(robot: PlacedRobot, across: Floats, lift: float) -> MotionPlan:
    start = Kinematics(robot.model).link_pose(robot.positions, robot.model.tool_link, robot.base_pose)
    up = np.array([0.0, 0.0, lift])
    corners = [(up, lift), (up + across, lift), (across, 0.0), (up + across, lift), (up, lift), (0.0 * up, 0.0)]
    waypoints = tuple(
        Waypoint(
            f"corner {number}",
            "cartesian_line",
            None,
            compose(make_pose(shift), start),
            None,
            MoveSettings(blend=blend),
        )
        for number, (shift, blend) in enumerate(corners, start=1)
    )
    return MotionPlan(_LOOP, "", robot.name, waypoints)


def _calibration(limits: dict[str, float], measured: dict[str, float], planned: dict[str, Trajectory]) -> Calibration:
    residuals = {name: planned[name].duration - seconds for name, seconds in measured.items()}
    bound = {each.limit_name(limit) for each in planned.values() for limit in each.limits_reached()}
    worst = max(measured, key=lambda name: abs(residuals[name]) / measured[name])
    if abs(residuals[worst]) > _POOR_FIT * measured[worst]:
        text = (
            f"no accelerations were found that meet all the times: {_label(worst)} is off by {residuals[worst]:+.3g} s"
        )
        warnings.warn(
            f"calibrate_robot: {text}; check the velocity limits, or state jerks", BotrailWarning, stacklevel=3
        )
    return Calibration(limits, measured, residuals, [name for name in limits if f"{name} acceleration" not in bound])
