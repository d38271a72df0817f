"""Whether a robot's servos can hold it up against gravity."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.mounts import OnLink
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.masses import unit_inertial
from botrail_usd.geometry.transforms import Floats, compose, invert, relative, rotate, transform_points
from botrail_usd.motion.kinematics import Kinematics

_UNITS = {"revolute": "N·m", "prismatic": "N"}
_NUDGE = 1e-4


class _Weight(NamedTuple):
    """A mass in kg that a link carries, with its centre (3,) in that link's frame."""

    link: int
    mass: float
    centre: Floats


def holding_warning(physical: PhysicalFold, robot: PlacedRobot) -> str | None:
    """Names the joints that are too weak at the start or else at a joint goal, if any are.

    A floating robot is passed over, since the loads on its joints depend on what it stands on.
    """
    if robot.floating or physical.options.power_of(robot.name) is False:
        return None
    model = robot.model
    kinematics = Kinematics(model)
    gravity = np.array(physical.gravity)
    drives = physical.robots[robot.name].drives
    own = list(_link_weights(physical, robot))
    held = list(_held_weights(physical, robot, kinematics))
    cases = [("at the start", robot.positions, own + held)]
    for motion in physical.fold.cell.motions.values():
        posture = robot.positions
        for waypoint in motion.waypoints if motion.robot == robot.name else ():
            if (joints := waypoint.joints_after(posture)) is not None:
                posture = joints
                goal = f"at a goal of motion {motion.name!r}"
                cases.append((goal, posture, own))
                if held:
                    cases.append((f"{goal}, if it still holds its load", posture, own + held))
    for where, q, weights in cases:
        try:
            efforts = _holding_efforts(robot, kinematics.link_poses(q, robot.base_pose), weights, gravity)
            needs = np.abs(efforts @ _gearing_at(kinematics, q))
        except BotrailError:
            # A goal at which a loop cannot close has an error of its own.
            continue
        shortfalls = [
            f"{joint.name} needs {_figure(need)} {_UNITS[joint.kind]} and is limited to {_figure(drive.max_force)}"
            for joint, drive, need in zip(model.actuated, drives, needs.tolist(), strict=True)
            if need > drive.max_force + drive.friction.static
        ]
        if shortfalls:
            problem = f"{robot.name} cannot hold itself up {where}: {', '.join(shortfalls)}"
            if any(link.colliders and link.stated.mass is None for link in model.links[1:]):
                problem += ", with masses that are not stated taken from the links' shapes"
            return f"{problem}; correct the masses or the effort limits, or set max_force"
    return None


def _link_weights(physical: PhysicalFold, robot: PlacedRobot) -> Iterator[_Weight]:
    for link, inertial in enumerate(physical.robots[robot.name].inertials):
        if inertial is not None and not robot.model.links[link].dynamics.weightless:
            yield _Weight(link, inertial.mass, inertial.centre)


def _held_weights(physical: PhysicalFold, robot: PlacedRobot, kinematics: Kinematics) -> Iterator[_Weight]:
    """The engine's bodies that the robot holds from the start."""
    for unit, still in zip(physical.fold.units, physical.held_still, strict=True):
        if (
            still is None
            and not unit.dynamics.weightless
            and isinstance(unit.mount, OnLink)
            and unit.mount.robot == robot.name
        ):
            inertial = unit_inertial(physical.fold.cell.tree, unit)
            link_pose = kinematics.link_pose(robot.positions, unit.mount.link, robot.base_pose)
            centre = transform_points(relative(link_pose, unit.pose), inertial.centre)
            yield _Weight(unit.mount.link, inertial.mass, centre)


def _holding_efforts(robot: PlacedRobot, link_poses: Floats, weights: list[_Weight], gravity: Floats) -> Floats:
    """(joints,): the effort that gravity puts on each joint."""
    model = robot.model
    # The mass that each link carries, its own included, and the sum of each such mass times its world position.
    masses = np.zeros(len(model.links))
    moments = np.zeros((len(model.links), 3))
    for link, mass, centre in weights:
        masses[link] += mass
        moments[link] += mass * transform_points(link_poses[link], centre)
    efforts = np.zeros(len(model.joints))
    for child, joint in reversed(list(enumerate(model.joints, start=1))):
        masses[joint.parent] += masses[child]
        moments[joint.parent] += moments[child]
        frame = compose(link_poses[child], invert(joint.joint_from_child))
        axis = rotate(frame, joint.axis)
        if joint.kind == "revolute":
            efforts[child - 1] = axis @ np.cross(moments[child] - masses[child] * frame[:3], gravity)
        elif joint.kind == "prismatic":
            efforts[child - 1] = masses[child] * axis @ gravity
    return efforts


def _gearing_at(kinematics: Kinematics, q: Floats) -> Floats:
    """(joints, dof): how far each joint moves for a unit of each actuated one. In a loop that depends on `q`."""
    model = kinematics.model
    if not model.loops:
        return model.coupling[0]
    here = kinematics.coordinates(q)
    nudges = np.where(q + _NUDGE > kinematics.upper, -_NUDGE, _NUDGE)
    rates = np.zeros((len(here), model.dof))
    for index, nudge in enumerate(np.diag(nudges)):
        rates[:, index] = (kinematics.coordinates(q + nudge) - here) / nudges[index]
    return model.full_coupling[0] @ rates


def _figure(effort: float) -> str:
    return f"{effort:.0f}" if effort >= 100 else f"{effort:.3g}"
