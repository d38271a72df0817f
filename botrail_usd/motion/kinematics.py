"""Where a robot's links are, for given joint values."""

import math
from functools import cached_property

import numpy as np

from botrail_usd.cell.robot import RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.pose_kernels import composed, load, store
from botrail_usd.geometry.transforms import IDENTITY, Floats, Ints, Pose
from botrail_usd.geometry.vector_kernels import row
from botrail_usd.sharing import Shared

# One row a joint: (PARENT, KIND and SOURCE; the axis, MULTIPLIER and OFFSET; parent_from_joint; joint_from_child).
JointTables = tuple[Ints, Floats, Floats, Floats]
PARENT, KIND, SOURCE = range(3)
MULTIPLIER, OFFSET = 3, 4
FIXED, REVOLUTE, PRISMATIC = range(3)
_KINDS = {"fixed": FIXED, "revolute": REVOLUTE, "prismatic": PRISMATIC}


class Kinematics(Shared):
    """A model's joints as arrays. The limits have a value for each actuated joint."""

    def __init__(self, model: RobotModel) -> None:
        self.model = model
        joints, (matrix, offset) = model.joints, model.coupling
        self.lower: Floats = np.array([joint.lower for joint in model.actuated], dtype=np.float64)
        self.upper: Floats = np.array([joint.upper for joint in model.actuated], dtype=np.float64)
        self.max_velocity = _slowest(matrix, [joint.max_velocity for joint in joints])
        self.max_acceleration = _slowest(matrix, [joint.max_acceleration for joint in joints])
        # carries[link, k]: whether `joints[k]` lies between the base and the link.
        self.carries = np.zeros((len(model.links), len(joints)), dtype=np.bool_)
        wiring, motions = np.zeros((len(joints), 3), dtype=np.int64), np.zeros((len(joints), 5))
        for k, joint in enumerate(joints):
            self.carries[k + 1] = self.carries[joint.parent]
            self.carries[k + 1, k] = True
            wiring[k, PARENT] = joint.parent
            if joint.kind != "fixed":
                wiring[k, KIND], wiring[k, SOURCE] = _KINDS[joint.kind], np.abs(matrix[k]).argmax()
                motions[k] = (*np.divide(joint.axis, math.hypot(*joint.axis)), matrix[k].sum(), offset[k])
        # moved_by[link, i]: whether the value `q[i]` moves the link.
        self.moved_by = self.carries @ (matrix != 0.0)
        self.freedoms: list[int] = self.moved_by.sum(axis=1).tolist()
        self.tables: JointTables = (
            wiring,
            motions,
            np.array([joint.parent_from_joint for joint in joints], dtype=np.float64).reshape(-1, 7),
            np.array([joint.joint_from_child for joint in joints], dtype=np.float64).reshape(-1, 7),
        )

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
    wiring, motions, parent_from_joint, joint_from_child = tables
    for k in range(len(wiring)):
        pose = composed(load(poses, wiring[k, PARENT]), load(parent_from_joint, k))
        if wiring[k, KIND] != FIXED:
            x, y, z = row(motions, k)
            value = motions[k, MULTIPLIER] * q[wiring[k, SOURCE]] + motions[k, OFFSET]
            if wiring[k, KIND] == REVOLUTE:
                sine = math.sin(value / 2)
                pose = composed(pose, (0.0, 0.0, 0.0, x * sine, y * sine, z * sine, math.cos(value / 2)))
            else:
                pose = composed(pose, (x * value, y * value, z * value, 0.0, 0.0, 0.0, 1.0))
        store(poses, k + 1, composed(pose, load(joint_from_child, k)))
