"""Jointed props as a Bullet multibody, since Bullet has neither hinge nor slide between bodies of their own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import networkx as nx
import numpy as np

from botrail_usd.cell.joints import Freedom
from botrail_usd.engines.bullet.client import BASE, MOBILE, UNTOUCHABLE, Client
from botrail_usd.engines.bullet.joint_motor import JointMotor
from botrail_usd.engines.bullet.materials import surface
from botrail_usd.engines.bullet.urdf import UrdfLoader, joint_element
from botrail_usd.engines.prop_joints import joint_change, joint_rate, joint_value
from botrail_usd.folding.world import GROUND, Body, BodyJoint, World
from botrail_usd.geometry.mass import principal_axes
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose, compose, invert, relative, rotate, transform_points

_WELD_FORCE = 1e9
_X = (1.0, 0.0, 0.0)
_ORIGIN = (0.0, 0.0, 0.0)
_FAR = 1e9
_ANCHOR = Body("anchor", "static", IDENTITY, (), Inertial(0.0, np.zeros(3), np.zeros((3, 3))))


@dataclass(frozen=True)
class _Link:
    """A joint that closes a loop leads to a twin of its body, which takes a share of the mass and is welded to it."""

    body: int
    parent: int
    freedom: Freedom | None
    is_twin: bool = False


class JointedSet(NamedTuple):
    """Bodies that hang together other than through the world: the first of them, and the joints that move."""

    first: int
    joints: list[BodyJoint]


def jointed_sets(world: World) -> list[JointedSet]:
    """A joint that can break joins no two bodies here, and so a set may be one body with no joint."""
    moving = [joint for joint in world.joints if not joint.freedom.strength]
    graph = nx.Graph([(joint.second if joint.first == GROUND else joint.first, joint.second) for joint in moving])
    leader = {body: min(bodies) for bodies in nx.connected_components(graph) for body in bodies}
    sets: dict[int, list[BodyJoint]] = {}
    for joint in moving:
        sets.setdefault(leader[joint.second], []).append(joint)
    lone = {body for joint in world.joints for body in (joint.first, joint.second)} - {GROUND, *leader}
    return [JointedSet(joints[0].first, joints) for joints in sets.values()] + [
        JointedSet(body, []) for body in sorted(lone)
    ]


class Mechanism:
    """`links[body]` is Bullet's index for a body, and `centres[body]` its frame for it, in the body's own."""

    def __init__(self, client: Client, loader: UrdfLoader, jointed: JointedSet, world: World) -> None:
        self._client, tree = client, _spanning_tree(jointed)
        shares = Counter(link.body for link in tree)
        bodies = [_ANCHOR if link.body == GROUND else world.bodies[link.body] for link in tree]
        inertials = [_share(body, shares[link.body]) for link, body in zip(tree, bodies, strict=True)]
        frames = [link.freedom.pose if link.freedom else body.pose for link, body in zip(tree, bodies, strict=True)]
        elements = []
        for i, (link, body) in enumerate(zip(tree, bodies, strict=True)):
            colliders = () if link.is_twin else body.colliders
            elements.append(loader.link(f"n{i}", inertials[i], colliders, relative(frames[i], body.pose)))
            if link.freedom:
                elements.append(_joint(link.freedom, link.parent, i, relative(frames[link.parent], frames[i])))
        self.id = loader.load(elements, frames[0], self_collision=True, useFixedBase=tree[0].body == GROUND)
        index = {client.getJointInfo(self.id, i)[1].decode(): i for i in range(client.getNumJoints(self.id))}
        index["n0"] = BASE
        self.links: dict[int, int] = {}
        self.centres: dict[int, Pose] = {}
        self._motors: list[JointMotor] = []
        self._filters: dict[int, tuple[int, int]] = {}
        self._world, self._root = world, tree[0].body
        self._joints = {
            index[f"n{i}"]: BodyJoint("", tree[link.parent].body, link.body, link.freedom)
            for i, link in enumerate(tree)
            if link.freedom
        }
        client.changeDynamics(self.id, BASE, linearDamping=0.0, angularDamping=0.0, maxJointVelocity=1e3)
        for i, (link, body) in enumerate(zip(tree, bodies, strict=True)):
            own, solid = index[f"n{i}"], bool(body.colliders) and not link.is_twin
            client.changeDynamics(self.id, own, **surface(body.colliders))
            self._filters[own] = MOBILE if solid else UNTOUCHABLE
            client.setCollisionFilterGroupMask(self.id, own, *self._filters[own])
            if link.is_twin:
                ends = self.id, self.links[link.body], self.id, own
                weld = client.createConstraint(*ends, client.JOINT_FIXED, _ORIGIN, _ORIGIN, _ORIGIN)
                client.changeConstraint(weld, maxForce=_WELD_FORCE)
            elif link.body != GROUND:
                self.links[link.body], self.centres[link.body] = own, principal_axes(inertials[i])[1]
            if link.freedom and link.freedom.kind == "spherical":
                client.setJointMotorControlMultiDof(self.id, own, client.POSITION_CONTROL, [0, 0, 0, 1], force=_ORIGIN)
            elif link.freedom:
                inertia = sum(_inertia(link.freedom, bodies[k], inertials[k]) for k in _subtree(tree, i))
                self._motors.append(JointMotor(client, self.id, own, link.freedom, inertia))

    def begin_substep(self, step: float) -> None:
        for motor in self._motors:
            motor.begin_substep(step)

    def forget_contacts(self) -> None:
        for link, collisions in self._filters.items():
            self._client.setCollisionFilterGroupMask(self.id, link, *collisions)

    def take_poses(self, poses: Floats) -> None:
        """Stands at rest, as nearly as the joints allow at the bodies' rows of `poses`."""
        client = self._client
        if self._root != GROUND:
            centre = compose(poses[self._root], self.centres[self._root]).tolist()
            client.resetBasePositionAndOrientation(self.id, centre[:3], centre[3:])
        for link, joint in self._joints.items():
            if joint.freedom.kind == "spherical":
                turn = joint_change(self._world, joint, poses)[3:].tolist()
                client.resetJointStateMultiDof(self.id, link, turn, _ORIGIN)
            else:
                client.resetJointState(self.id, link, joint_value(self._world, joint, poses), 0.0)
        for motor in self._motors:
            motor.forget_load()
        self.forget_contacts()

    def take_velocities(self, poses: Floats, velocities: Floats) -> None:
        """Moves as nearly as the joints allow with the bodies' rows of `velocities`."""
        client = self._client
        if self._root != GROUND:
            client.resetBaseVelocity(self.id, *velocities[self._root].reshape(2, 3).tolist())
        for link, joint in self._joints.items():
            rate = joint_rate(self._world, joint, poses, velocities).tolist()
            client.resetJointStateMultiDof(self.id, link, client.getJointStateMultiDof(self.id, link)[0], rate)
        for motor in self._motors:
            motor.forget_load()


def _spanning_tree(jointed: JointedSet) -> list[_Link]:
    """Parents come first. The root is the world if any joint leads there."""
    at: dict[int, list[BodyJoint]] = {jointed.first: []}
    for joint in jointed.joints:
        for body in (joint.first, joint.second):
            at.setdefault(body, []).append(joint)
    tree, used = [_Link(GROUND if GROUND in at else jointed.first, -1, None)], set()
    reached = {tree[0].body}
    for parent, link in enumerate(tree):
        for joint in () if link.is_twin else at[link.body]:
            if joint not in used:
                forward = joint.first == link.body
                body, freedom = (joint.second, joint.freedom) if forward else (joint.first, joint.freedom.reversed())
                tree.append(_Link(body, parent, freedom, body in reached))
                used.add(joint)
                reached.add(body)
    return tree


def _subtree(tree: Sequence[_Link], top: int) -> list[int]:
    inside = {top}
    for i in range(top + 1, len(tree)):
        if tree[i].parent in inside:
            inside.add(i)
    return sorted(inside)


def _share(body: Body, count: int) -> Inertial:
    assert body.inertial is not None
    return replace(body.inertial, mass=body.inertial.mass / count, inertia=body.inertial.inertia / count)


def _joint(freedom: Freedom, parent: int, child: int, origin: Pose) -> str:
    limits = max(freedom.lower, -_FAR), min(freedom.upper, _FAR)
    return joint_element(freedom.kind, f"n{parent}", f"n{child}", origin, _X, limits)


def _inertia(freedom: Freedom, body: Body, inertial: Inertial) -> float:
    """What the body opposes to the joint, as they stand at the start."""
    if freedom.kind == "prismatic":
        return inertial.mass
    joint_from_body = relative(freedom.pose, body.pose)
    arm, axis = transform_points(joint_from_body, inertial.centre)[1:], rotate(invert(joint_from_body), _X)
    return float(inertial.mass * (arm @ arm) + axis @ inertial.inertia @ axis)
