"""A robot as bodies and servos."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.dynamics import EARTH_G, JointFriction
from botrail_usd.cell.robot import Joint, PlacedRobot, ServoSettings
from botrail_usd.folding.masses import DEFAULT_MASS_FLOOR, link_inertial
from botrail_usd.folding.world import Drive
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats

DEFAULT_ARMATURE = {"revolute": 0.05, "prismatic": 0.1}
# An effort limit this many times the robot's weight (at a metre, for a torque) stands for "no limit".
_NO_LIMIT = 100.0
# A default cap is this many times what holds the joint's load stretched out, and never under the least.
_DEFAULT_CAP_MARGIN = 3.0
_LEAST_DEFAULT_CAP = {"revolute": 10.0, "prismatic": 50.0}


@dataclass(frozen=True)
class RobotBodies:
    inertials: tuple[Inertial | None, ...]
    drives: tuple[Drive, ...]
    mass: float
    warnings: tuple[str, ...]


def fold_robot(robot: PlacedRobot, link_poses: Floats) -> RobotBodies:
    servo, model = robot.servo or ServoSettings(), robot.model
    floor = DEFAULT_MASS_FLOOR if servo.mass_floor is None else servo.mass_floor
    weighed = [link_inertial(link, floor) for link in model.links]
    masses = np.array([inertial.mass if inertial else 0.0 for inertial, _ in weighed])
    mass = float(masses.sum())
    drives = []
    missing: list[str] = []
    absurd: list[str] = []
    for joint in model.actuated:
        grips = robot.gripper is not None and joint.name in robot.gripper.joints
        cap = robot.gripper.max_force if robot.gripper and grips else servo.max_force
        if cap is None:
            cap = joint.max_effort
            if not cap or cap > _NO_LIMIT * EARTH_G * max(mass, 1.0):
                (absurd if cap else missing).append(joint.name)
                cap = _default_cap(robot, joint, masses, link_poses)
        coupled = _coupled(robot, joint)
        armature = _armature(joint, coupled) if servo.armature is None else servo.armature
        friction = _friction(coupled)
        drags = not (joint.runs_free or any(friction))
        drives.append(Drive(cap, joint.max_velocity, armature, grips, friction, drags))
    replaced = [link.name for link, (_, was_replaced) in zip(model.links, weighed, strict=True) if was_replaced]
    findings = (
        (missing, "states no effort limit for {}, so a default cap is used; set max_force"),
        (absurd, "states an implausibly high effort limit for {}, so a default cap is used; set max_force"),
        (replaced, "states an implausibly small inertia for {}, so it is replaced by the shape's"),
    )
    warnings = tuple(f"{robot.name} {text.format(', '.join(names))}" for names, text in findings if names)
    return RobotBodies(tuple(inertial for inertial, _ in weighed), tuple(drives), mass, warnings)


def _coupled(robot: PlacedRobot, joint: Joint) -> list[tuple[Joint, float]]:
    """The joint and those that mimic it, each with how far it moves for a unit of the joint's motion."""
    mimics = (each for each in robot.model.joints if each.mimic and each.mimic.source == joint.name)
    return [(joint, 1.0), *((each, abs(each.mimic.multiplier)) for each in mimics if each.mimic)]


def _armature(joint: Joint, coupled: list[tuple[Joint, float]]) -> float:
    stated = [each.armature * ratio**2 for each, ratio in coupled if each.armature is not None]
    return sum(stated) if stated or joint.runs_free else DEFAULT_ARMATURE[joint.kind]


def _friction(coupled: list[tuple[Joint, float]]) -> JointFriction:
    return JointFriction(
        static=sum(each.friction.static * ratio for each, ratio in coupled),
        dynamic=sum(each.friction.dynamic * ratio for each, ratio in coupled),
        viscous=sum(each.friction.viscous * ratio**2 for each, ratio in coupled),
    )


def _default_cap(robot: PlacedRobot, joint: Joint, masses: Floats, link_poses: Floats) -> float:
    joints = robot.model.joints
    carried = robot.model.subtree(joints.index(joint) + 1)
    levers = {carried[0]: 0.1}
    for link in carried[1:]:
        parent = joints[link - 1].parent
        levers[link] = levers[parent] + float(np.linalg.norm(link_poses[link, :3] - link_poses[parent, :3]))
    # A joint in a closed loop also holds up what the loop's other joints carry.
    for members in map(robot.model.loop_joints, robot.model.loops):
        for link in (link for k in members if carried[0] - 1 in members for link in robot.model.subtree(k + 1)):
            levers.setdefault(link, 0.1 + float(np.linalg.norm(link_poses[link, :3] - link_poses[carried[0], :3])))
    load = sum(masses[link] * (levers[link] if joint.kind == "revolute" else 1.0) for link in levers) * EARTH_G
    return max(_DEFAULT_CAP_MARGIN * float(load), _LEAST_DEFAULT_CAP[joint.kind])
