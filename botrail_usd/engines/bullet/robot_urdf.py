"""An articulation as URDF elements."""

import math
from collections.abc import Sequence

import numpy as np

from botrail_usd.engines.bullet.urdf import UrdfLoader, joint_element
from botrail_usd.folding.world import Articulation, Body
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import IDENTITY, Pose, compose

# Bullet needs some mass on every link.
_NEGLIGIBLE = Inertial(1e-6, np.zeros(3), 1e-9 * np.eye(3))
# Limits in the wrong order are no limits.
_UNLIMITED = (1.0, -1.0)
_FAR = 1e9
# Bullet takes whatever is fixed to its first link for static, so a link that never moves has to come first.
_MOUNT = "mount"


def link_name(link: int) -> str:
    return f"link{link}"


def rotor_name(drive: int) -> str:
    return f"rotor{drive}"


def twin_name(loop: int) -> str:
    return f"twin{loop}"


def link_inertial(body: Body) -> Inertial:
    return body.inertial if body.inertial and body.inertial.mass > 0.0 else _NEGLIGIBLE


def robot_elements(loader: UrdfLoader, articulation: Articulation, links: Sequence[Body]) -> list[str]:
    """The links, and a rotor on the base for each drive with an armature, which Bullet has no word for."""
    joints = articulation.model.joints
    # A URDF link's frame is its joint's.
    frames: list[Pose] = [IDENTITY, *(joint.joint_from_child for joint in joints)]
    elements = [
        loader.link(link_name(i), link_inertial(body), body.colliders, frames[i]) for i, body in enumerate(links)
    ]
    elements.append(loader.link(_MOUNT, _NEGLIGIBLE))
    elements.append(joint_element("fixed", link_name(0), _MOUNT, IDENTITY, (0, 0, 1), _UNLIMITED))
    branches = [(link_name(child), joint) for child, joint in enumerate(joints, start=1)]
    for number, loop in enumerate(articulation.model.loops):
        if loop.joint.kind != "fixed":
            twin = twin_name(number)
            elements.append(loader.link(twin, link_inertial(links[loop.held]), (), loop.joint.joint_from_child))
            branches.append((twin, loop.joint))
    for child, joint in branches:
        parent = link_name(joint.parent) if joint.parent else _MOUNT
        limited = joint.mimic is None and (math.isfinite(joint.lower) or math.isfinite(joint.upper))
        limits = (max(joint.lower, -_FAR), min(joint.upper, _FAR)) if limited else _UNLIMITED
        origin = compose(frames[joint.parent], joint.parent_from_joint)
        elements.append(joint_element(joint.kind, parent, child, origin, joint.axis, limits))
    for i, drive in enumerate(articulation.drives):
        if drive.armature > 0.0:
            rotor = Inertial(_NEGLIGIBLE.mass, np.zeros(3), drive.armature * np.eye(3))
            elements.append(loader.link(rotor_name(i), rotor))
            elements.append(joint_element("revolute", _MOUNT, rotor_name(i), IDENTITY, (0, 0, 1), _UNLIMITED))
    return elements
