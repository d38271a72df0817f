"""Keeps the light links of a linkage in place under a strong drive.

Bullet works out the force in a gear or a closing joint from nothing in each step, and each iteration can add no more
to it than the lighter link's inertia resists. So under a torque T, with steps of h and N iterations, a link of inertia
I gives way by about T·h²/(I·N·e), where e is the share of an error that a step takes out. A gripper's finger would fold
right back. Such a link is lent a little of its drive's armature, and the step is then shortened until the link holds.

For the same reason a stalled finger of mass m, whose motor is asked for the rate v, presses with at most N·m·v/h.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from botrail_usd.cell.robot import Joint
from botrail_usd.engines.bullet.robot_urdf import link_inertial
from botrail_usd.folding.world import Articulation, Body, Drive
from botrail_usd.geometry.transforms import Pose, compose, invert, relative, rotate, transform_points

# A link is brought up to this share of the armature, which is too little to change how the robot moves.
_ARMATURE_SHARE = 0.005
# In radians.
_MOST_GIVE = 0.02
# Bullet's own figure.
ERROR_SHARE = 0.2
_MOST_SUBSTEPS = 16
_MOST_PRESSING_SUBSTEPS = 4


def with_lent_inertia(articulation: Articulation, links: Sequence[Body]) -> list[Body]:
    """The links, with more inertia for each that is light and in a linkage."""
    heavier = list(links)
    for link, drive in _loaded_links(articulation):
        lacking = _ARMATURE_SHARE * drive.armature - _own_inertia(articulation, heavier, link)
        if lacking > 0.0:
            # About all axes, since Bullet takes a moment that exceeds the sum of the other two for no inertia at all.
            inertial = link_inertial(heavier[link])
            inertia = inertial.inertia + lacking * np.eye(3)
            heavier[link] = replace(links[link], inertial=replace(inertial, inertia=inertia))
    return heavier


class Give:
    """How far the linkages of a robot give way under the most that its drives can do."""

    def __init__(self, articulation: Articulation, links: Sequence[Body]) -> None:
        loaded = _loaded_links(articulation)
        accelerations = [drive.max_force / _own_inertia(articulation, links, link) for link, drive in loaded]
        self._acceleration = max(accelerations, default=0.0)
        model = articulation.model
        self._fingers = [
            (index, drive.max_force / _own_inertia(articulation, links, model.joints.index(joint) + 1))
            for index, (joint, drive) in enumerate(zip(model.actuated, articulation.drives, strict=True))
            if drive.grips and joint.kind == "prismatic"
        ]

    def pressing_substeps(self, dt: float, iterations: int, pressing_rate: Callable[[int], float]) -> int:
        """How many steps a tick needs for sliding fingers to press with their drive's force."""
        rates = ((acceleration, pressing_rate(drive)) for drive, acceleration in self._fingers)
        needed = max((dt * acceleration / (iterations * rate) for acceleration, rate in rates if rate), default=0.0)
        return math.ceil(min(needed, _MOST_PRESSING_SUBSTEPS))

    def substeps(self, dt: float, iterations: int) -> int:
        """How many steps a tick needs to keep that small."""
        needed = dt * math.sqrt(self._acceleration / (iterations * ERROR_SHARE * _MOST_GIVE))
        return math.ceil(min(needed, _MOST_SUBSTEPS))


def inertia_about(joint: Joint, frame: Pose, link: Body) -> float:
    """What a link opposes to a joint that is at `frame`."""
    inertial = link_inertial(link)
    if joint.kind == "prismatic":
        return inertial.mass
    joint_from_link = relative(frame, link.pose)
    arm = np.cross(joint.axis, transform_points(joint_from_link, inertial.centre))
    axis = rotate(invert(joint_from_link), joint.axis)
    return float(inertial.mass * (arm @ arm) + axis @ inertial.inertia @ axis)


def _own_inertia(articulation: Articulation, links: Sequence[Body], link: int) -> float:
    """That of a link and all that is bolted to it, about its joint."""
    model = articulation.model
    joint = model.joints[link - 1]
    frame = compose(links[link].pose, invert(joint.joint_from_child))
    bolted = (each for each in model.subtree(link) if model.rigid_root(each) == link)
    return sum(inertia_about(joint, frame, links[each]) for each in bolted)


def _loaded_links(articulation: Articulation) -> Iterator[tuple[int, Drive]]:
    """The turning links of each loop and of each geared grip, with the drives that load them."""
    model = articulation.model
    leaders = [joint.leader for joint in model.joints]
    # Each joint of a grip presses with the drive's force, and one link may bear it all.
    drives = {
        name: replace(drive, max_force=drive.max_force * leaders.count(name)) if drive.grips else drive
        for name, drive in zip(model.joint_names, articulation.drives, strict=True)
    }
    linkages = [model.loop_joints(loop) for loop in model.loops]
    for name in (name for name, drive in drives.items() if drive.grips and leaders.count(name) > 1):
        linkages.append([k for k, leader in enumerate(leaders) if leader == name])
    for members in linkages:
        loading = [drives[leaders[k]] for k in members if leaders[k] in drives] or articulation.drives
        for k in members:
            if model.joints[k].kind == "revolute" and loading:
                yield k + 1, max(loading, key=lambda drive: drive.max_force)
