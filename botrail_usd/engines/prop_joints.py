"""The state of a joint between props, from that of its two bodies."""

import math
from dataclasses import replace

import numpy as np

from botrail_usd.folding.world import GROUND, BodyJoint, World
from botrail_usd.geometry.transforms import (
    Floats,
    Pose,
    angle_between,
    compose,
    relative,
    rotation_matrix,
    transform_points,
)

_BROKEN_GAP = 5e-3
_BROKEN_TWIST = math.radians(2.0)


def joints_at(world: World, poses: Floats) -> tuple[BodyJoint, ...]:
    """The world's joints for a world whose bodies start at `poses`, with limits and drives where they were."""
    return tuple(_moved(world, joint, poses) for joint in world.joints)


def has_come_apart(world: World, joint: BodyJoint, poses: Floats) -> bool:
    """Whether the two ends of a fixed joint are further apart than any engine lets them be while it holds."""
    first, second = _ends(world, joint, poses)
    return math.dist(first[:3], second[:3]) > _BROKEN_GAP or angle_between(first, second) > _BROKEN_TWIST


def _ends(world: World, joint: BodyJoint, poses: Floats) -> list[Pose]:
    """Where the joint's frame is on each of its bodies."""
    start = joint.freedom.pose
    return [
        start if body == GROUND else compose(poses[body], relative(world.bodies[body].pose, start))
        for body in (joint.first, joint.second)
    ]


def joint_change(world: World, joint: BodyJoint, poses: Floats) -> Pose:
    """How far the joint has moved from where `world` has it: the pose of its second end in its first."""
    return relative(*_ends(world, joint, poses))


def joint_value(world: World, joint: BodyJoint, poses: Floats) -> float:
    """The same as an angle or a length. It is zero for a joint that is neither a hinge nor a slide."""
    freedom = joint.freedom
    change = joint_change(world, joint, poses)
    if freedom.kind != "revolute":
        return float(change[0]) if freedom.kind == "prismatic" else 0.0
    # Poses do not count whole turns, so this takes the angle nearest to where the joint belongs.
    home = freedom.spring.position if freedom.spring else 0.0
    if math.isfinite(freedom.upper - freedom.lower):
        home = (freedom.lower + freedom.upper) / 2
    return home + math.remainder(2 * math.atan2(change[3], change[6]) - home, math.tau)


def _moved(world: World, joint: BodyJoint, poses: Floats) -> BodyJoint:
    freedom, spring = joint.freedom, joint.freedom.spring
    _, second = _ends(world, joint, poses)
    value = joint_value(world, joint, poses)
    spring = replace(spring, position=spring.position - value) if spring else None
    lower, upper = freedom.lower - value, freedom.upper - value
    return replace(joint, freedom=replace(freedom, pose=second, lower=lower, upper=upper, spring=spring))


def joint_rate(world: World, joint: BodyJoint, poses: Floats, velocities: Floats) -> Floats:
    """The rate nearest to the two bodies' velocities, weighted by the second's inertia as an impulse would be.

    It has one entry, or three for a spherical joint: the spin in the joint's axes on the second body.
    """
    body, pose = world.bodies[joint.second], poses[joint.second]
    assert body.inertial is not None
    frame = compose(pose, relative(body.pose, joint.freedom.pose))
    centre, velocity = transform_points(pose, body.inertial.centre), velocities[joint.second].copy()
    if joint.first != GROUND:
        inertial, carried = world.bodies[joint.first].inertial, velocities[joint.first]
        assert inertial is not None
        velocity -= carried
        velocity[:3] -= np.cross(carried[3:], centre - transform_points(poses[joint.first], inertial.centre))
    axes = rotation_matrix(frame).T[: 3 if joint.freedom.kind == "spherical" else 1]
    if joint.freedom.kind == "prismatic":
        sliding_rates: Floats = axes @ velocity[:3]
        return sliding_rates
    motions = np.hstack([np.cross(axes, centre - frame[:3]), axes])
    turn = rotation_matrix(pose)
    momenta = np.hstack([body.inertial.mass * motions[:, :3], axes @ turn @ body.inertial.inertia @ turn.T])
    turning_rates: Floats = np.linalg.lstsq(momenta @ motions.T, momenta @ velocity, rcond=None)[0]
    return turning_rates
