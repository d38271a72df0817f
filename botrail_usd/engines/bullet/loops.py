"""A robot's closed loops in Bullet, which has no hinge or slide between two links of one multibody.

So a closing joint that moves leads to a twin of the link that it holds. The twin takes a share of that link's mass,
and is welded to it.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from botrail_usd.cell.joints import Freedom
from botrail_usd.cell.robot import Joint, Loop, RobotModel
from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.joint_motor import JointMotor
from botrail_usd.engines.bullet.light_links import inertia_about
from botrail_usd.engines.bullet.robot_urdf import link_inertial, link_name, twin_name
from botrail_usd.folding.world import Body
from botrail_usd.geometry.mass import principal_axes
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose, compose, invert, relative, rotate
from botrail_usd.motion.linkage import closing_value

_HOLDING_FORCE = 1e9
_ORIGIN = (0.0, 0.0, 0.0)


def with_shared_masses(model: RobotModel, links: Sequence[Body]) -> list[Body]:
    """The links, each with the share of its mass that its twins leave to it."""
    shared = list(links)
    for link, twins in Counter(loop.held for loop in model.loops if loop.joint.kind != "fixed").items():
        whole = link_inertial(links[link])
        share = replace(whole, mass=whole.mass / (twins + 1), inertia=whole.inertia / (twins + 1))
        shared[link] = replace(links[link], inertial=share)
    return shared


class ClosedLoops:
    """Holds the loops of one multibody closed, and gives their passive joints their springs and end stops."""

    def __init__(
        self, client: Client, uid: int, model: RobotModel, links: Sequence[Body], index: Mapping[str, int]
    ) -> None:
        """`index` has Bullet's index for each link of the URDF, by name."""
        self._client, self._id = client, uid
        self._links = [BASE, *(index[link_name(i)] for i in range(1, len(links)))]
        self._centres = [principal_axes(link_inertial(link))[1] for link in links]
        self._motors: list[JointMotor] = []
        self._twins: list[tuple[int, Loop]] = []
        poses = np.array([link.pose for link in links])
        for child, joint in enumerate(model.joints, start=1):
            if joint.passive:
                self._add_motor(self._links[child], joint, links, model.subtree(child))
        for number, loop in enumerate(model.loops):
            joint = loop.joint
            if joint.kind != "fixed":
                twin = index[twin_name(number)]
                client.resetJointState(uid, twin, closing_value(loop, poses))
                self._twins.append((twin, loop))
                self._add_motor(twin, joint, links, [loop.held])
                self._hold(client.JOINT_FIXED, twin, IDENTITY, self._links[loop.held], IDENTITY)
            elif model.rigid_root(joint.parent) != model.rigid_root(loop.held):
                first = relative(self._centres[joint.parent], joint.parent_from_joint)
                second = relative(self._centres[loop.held], invert(joint.joint_from_child))
                kind = client.JOINT_POINT2POINT if loop.is_ball else client.JOINT_FIXED
                self._hold(kind, self._links[joint.parent], first, self._links[loop.held], second)

    def begin_substep(self, step: float) -> None:
        for motor in self._motors:
            motor.begin_substep(step)

    def follow_poses(self, poses: Floats) -> None:
        """Puts each twin where its link is, at rest. `poses` are the links'."""
        for twin, loop in self._twins:
            self._client.resetJointState(self._id, twin, closing_value(loop, poses), 0.0)
        for motor in self._motors:
            motor.forget_load()

    def follow_rates(self) -> None:
        """Makes each twin move with its link, after the rates of the robot's own joints were set."""
        client = self._client
        for twin, loop in self._twins:
            value = client.getJointState(self._id, twin)[0]
            client.resetJointState(self._id, twin, value, 0.0)
            own, held = (
                client.getLinkState(self._id, link, computeLinkVelocity=1, computeForwardKinematics=1)
                for link in (twin, self._links[loop.held])
            )
            # Bullet's frame for a link is its joint's, and its velocities are linear and then angular.
            axis = rotate(np.array(own[4] + own[5]), loop.joint.axis)
            column = 7 if loop.joint.kind == "revolute" else 6
            client.resetJointState(self._id, twin, value, float(np.subtract(held[column], own[column]) @ axis))
        for motor in self._motors:
            motor.forget_load()

    def _add_motor(self, link: int, joint: Joint, links: Sequence[Body], carried: list[int]) -> None:
        if joint.kind != "fixed" and (joint.spring or math.isfinite(joint.lower) or math.isfinite(joint.upper)):
            frame = compose(links[joint.parent].pose, joint.parent_from_joint)
            freedom = Freedom(joint.kind, frame, joint.lower, joint.upper, joint.spring)
            inertia = sum(inertia_about(joint, frame, links[each]) for each in carried)
            self._motors.append(JointMotor(self._client, self._id, link, freedom, inertia))

    def _hold(self, kind: int, first: int, first_frame: Pose, second: int, second_frame: Pose) -> None:
        """The frames are in those of the two links' centres of mass."""
        a, b = first_frame.tolist(), second_frame.tolist()
        ends = self._id, first, self._id, second
        constraint = self._client.createConstraint(*ends, kind, _ORIGIN, a[:3], b[:3], a[3:], b[3:])
        self._client.changeConstraint(constraint, maxForce=_HOLDING_FORCE)
