"""Where a robot's links are, for given joint values."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.robot import RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.pose_kernels import composed, load, store
from botrail_usd.geometry.transforms import IDENTITY, Floats, Ints, Pose
from botrail_usd.geometry.vector_kernels import row
from botrail_usd.sharing import Shared

PARENT, KIND, SOURCE = range(3)
MULTIPLIER, OFFSET = 3, 4
FIXED, REVOLUTE, PRISMATIC = range(3)
_KINDS = {"fixed": FIXED, "revolute": REVOLUTE, "prismatic": PRISMATIC}


class NamedJoints(NamedTuple):
    """A robot's joints, one row each. Joint `k` carries link `k + 1`.

    `wiring` (joints, 3): the PARENT link, the KIND of joint, and the SOURCE of its value in a joint vector `q`.
    `motions` (joints, 5): the unit axis, the MULTIPLIER and the OFFSET (rad or m). The joint's value is
        `MULTIPLIER * q[SOURCE] + OFFSET`.
    `parent_from_joint` (joints, 7): the joint's pose in its parent link.
    `joint_from_child` (joints, 7): the child link's pose in the moved joint.
    """

    wiring: Ints
    motions: Floats
    parent_from_joint: Floats
    joint_from_child: Floats


# `NamedJoints` as a plain tuple, which is quicker to pass from Python to a kernel.
JointTables = tuple[Ints, Floats, Floats, Floats]


class Kinematics(Shared):
    """A model's joints as arrays. The limits have a value for each actuated joint."""

    def __init__(self, model: RobotModel) -> None:
        self.model = model
        joints = model.joints
        matrix, offset = model.coupling
        self.lower: Floats = np.array([joint.lower for joint in model.actuated], dtype=np.float64)
        self.upper: Floats = np.array([joint.upper for joint in model.actuated], dtype=np.float64)
        self.max_velocity = _slowest(matrix, [joint.max_velocity for joint in joints])
        self.max_acceleration = _slowest(matrix, [joint.max_acceleration for joint in joints])
        # carries[link, k]: whether `joints[k]` lies between the base and the link.
        self.carries = np.zeros((len(model.links), len(joints)), dtype=np.bool_)
        wiring = np.zeros((len(joints), 3), dtype=np.int64)
        motions = np.zeros((len(joints), 5))
        for k, joint in enumerate(joints):
            self.carries[k + 1] = self.carries[joint.parent]
            self.carries[k + 1, k] = True
            wiring[k, PARENT] = joint.parent
            if joint.kind != "fixed":
                wiring[k, KIND] = _KINDS[joint.kind]
                wiring[k, SOURCE] = np.abs(matrix[k]).argmax()
                motions[k] = (*np.divide(joint.axis, math.hypot(*joint.axis)), matrix[k].sum(), offset[k])
        # moved_by[link, i]: whether the value `q[i]` moves the link.
        self.moved_by = self.carries @ (matrix != 0.0)
        self.freedoms: list[int] = self.moved_by.sum(axis=1).tolist()
        parent_from_joint = np.array([joint.parent_from_joint for joint in joints], dtype=np.float64).reshape(-1, 7)
        joint_from_child = np.array([joint.joint_from_child for joint in joints], dtype=np.float64).reshape(-1, 7)
        self.tables: JointTables = (*NamedJoints(wiring, motions, parent_from_joint, joint_from_child),)

    @cached_property
    def link_boxes(self) -> list[tuple[Floats, Floats]]:
        """The bounds of each link's colliders, in its own frame."""
        return [bounds(link.colliders) for link in self.model.links]

    def link_poses(self, q: Floats, base_pose: Pose = IDENTITY) -> Floats:
        poses = np.empty((len(self.carries), 7))
        poses[0] = base_pose
        forward(self.tables, self.vector(q), poses)
        return poses

    def link_pose(self, q: Floats, link: int, base_pose: Pose = IDENTITY) -> Pose:
        pose: Pose = self.link_poses(q, base_pose)[link]
        return pose

    def vector(self, q: Floats) -> Floats:
        """A copy of the joint values that kernels can take."""
        values = np.array(q, dtype=np.float64)
        if values.shape != self.lower.shape:
            names = ", ".join(self.model.joint_names)
            raise BotrailError(f"robot {self.model.name!r} takes {self.model.dof} values ({names}), not {values.size}")
        return values


def _slowest(coupling: Floats, limits: list[float]) -> Floats:
    """For each actuated joint, the rate at which it or a joint that mimics it meets its limit."""
    rates = np.full(coupling.shape, np.inf)
    np.divide(np.array(limits)[:, None], np.abs(coupling), out=rates, where=coupling != 0.0)
    slowest: Floats = rates.min(axis=0, initial=np.inf)
    return slowest


@kernel
def forward(tables: JointTables, q: Floats, poses: Floats) -> None:
    """Fills in the pose of each link from that of the base, which is in `poses[0]`."""
    joints = NamedJoints(*tables)
    for k in range(len(joints.wiring)):
        pose = composed(load(poses, joints.wiring[k, PARENT]), load(joints.parent_from_joint, k))
        if joints.wiring[k, KIND] != FIXED:
            x, y, z = row(joints.motions, k)
            value = joints.motions[k, MULTIPLIER] * q[joints.wiring[k, SOURCE]] + joints.motions[k, OFFSET]
            if joints.wiring[k, KIND] == REVOLUTE:
                sine = math.sin(value / 2)
                pose = composed(pose, (0.0, 0.0, 0.0, x * sine, y * sine, z * sine, math.cos(value / 2)))
            else:
                pose = composed(pose, (x * value, y * value, z * value, 0.0, 0.0, 0.0, 1.0))
        store(poses, k + 1, composed(pose, load(joints.joint_from_child, k)))
