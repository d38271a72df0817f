"""A joint's servo as the spring, damper and force cap of a UsdPhysics drive."""

from typing import NamedTuple

import numpy as np

from botrail_usd.cell.robot import Joint
from botrail_usd.folding.loop_inertia import loop_inertias
from botrail_usd.folding.world import Articulation, World
from botrail_usd.geometry.transforms import compose, invert, relative, rotate, transform_points

# The error, in radians or metres, at which a servo reaches its force cap.
_FULL_FORCE_ERROR = {"revolute": 5e-4, "prismatic": 1e-4}
# The time in which a servo closes an error.
_TIME_CONSTANT = 0.05
# An unpowered joint loses speed at this rate, in 1/s.
_DRAG = 2.0
_NO_SPEED_LIMIT = 1e3


class Gains(NamedTuple):
    """In radians and metres."""

    stiffness: float
    damping: float
    max_force: float
    max_velocity: float
    armature: float


def drive_gains(world: World, articulation: Articulation, powered: bool) -> dict[int, Gains]:
    """For each driven joint, by its place in the model: the actuated ones, and each finger that mimics a grip."""
    model, gains = articulation.model, {}
    links = world.bodies[articulation.first_body : articulation.first_body + len(model.links)]
    in_loops = {model.actuated[index]: inertia for index, inertia in loop_inertias(articulation, links).items()}
    for index, joint in enumerate(model.joints):
        if joint.kind == "fixed" or joint.leader not in model.joint_names:
            continue
        drive = articulation.drives[model.joint_names.index(joint.leader)]
        if joint.mimic and not drive.grips:
            continue
        armature = 0.0 if joint.mimic else drive.armature
        if powered:
            stiffness = drive.max_force / _FULL_FORCE_ERROR[joint.kind]
            speed = _NO_SPEED_LIMIT if joint.mimic else min(drive.max_velocity, _NO_SPEED_LIMIT)
            gains[index] = Gains(stiffness, stiffness * _TIME_CONSTANT, drive.max_force, speed, armature)
        else:
            carried = in_loops.get(joint) or _carried_inertia(world, articulation, joint)
            damping = _DRAG * (carried + armature) if drive.drags else 0.0
            gains[index] = Gains(0.0, damping, drive.max_force, _NO_SPEED_LIMIT, armature)
    return gains


def _carried_inertia(world: World, articulation: Articulation, joint: Joint) -> float:
    """The mass that a joint slides, or the moment that it turns, in the start pose."""
    child, first = articulation.model.joints.index(joint) + 1, articulation.first_body
    world_from_joint = compose(world.bodies[first + child].pose, invert(joint.joint_from_child))
    total = 0.0
    for link in articulation.model.subtree(child):
        body = world.bodies[first + link]
        if body.inertial and joint.kind == "prismatic":
            total += body.inertial.mass
        elif body.inertial:
            joint_from_link = relative(world_from_joint, body.pose)
            arm = np.cross(joint.axis, transform_points(joint_from_link, body.inertial.centre))
            axis = rotate(invert(joint_from_link), joint.axis)
            total += float(body.inertial.mass * arm @ arm + axis @ body.inertial.inertia @ axis)
    return total
