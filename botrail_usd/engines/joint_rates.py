"""The rate of a joint between props, for an engine that moves their bodies only through the joint."""

import numpy as np

from botrail_usd.folding.world import GROUND, BodyJoint, World
from botrail_usd.geometry.transforms import Floats, compose, relative, rotation_matrix, transform_points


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
        return axes @ velocity[:3]
    motions = np.hstack([np.cross(axes, centre - frame[:3]), axes])
    turn = rotation_matrix(pose)
    momenta = np.hstack([body.inertial.mass * motions[:, :3], axes @ turn @ body.inertial.inertia @ turn.T])
    return np.linalg.lstsq(momenta @ motions.T, momenta @ velocity, rcond=None)[0]
