"""A tree of joints as arrays, and the kernel that places its links."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.robot import Joint
from botrail_usd.geometry.compiling import inlined_kernel
from botrail_usd.geometry.pose_kernels import composed, load, store
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.geometry.vector_kernels import row

PARENT, KIND, SOURCE = range(3)
MULTIPLIER, OFFSET = 3, 4
FIXED, REVOLUTE, PRISMATIC = range(3)
_KINDS = {"fixed": FIXED, "revolute": REVOLUTE, "prismatic": PRISMATIC}


class NamedJoints(NamedTuple):
    """A robot's joints, one row each. Joint `k` carries link `k + 1`.

    `wiring` (joints, 3): the PARENT link, the KIND of joint, and the SOURCE of its value among the coordinates `q`.
    `motions` (joints, 5): the unit axis, the MULTIPLIER and the OFFSET (rad or m). The joint's value is
        `MULTIPLIER * q[SOURCE] + OFFSET`.
    `parent_from_joint` (joints, 7): the joint's pose in its parent link.
    `joint_from_child` (joints, 7): the child link's pose in the moved joint.
    """

    wiring: Ints
    motions: Floats
    parent_from_joint: Floats
    joint_from_child: Floats


def joint_rows(joints: Sequence[Joint], matrix: Floats, offset: Floats) -> NamedJoints:
    """`matrix @ q + offset` is the value of each of the `joints`."""
    wiring = np.zeros((len(joints), 3), dtype=np.int64)
    motions = np.zeros((len(joints), 5))
    for k, joint in enumerate(joints):
        wiring[k, PARENT] = joint.parent
        if joint.kind != "fixed":
            wiring[k, KIND] = _KINDS[joint.kind]
            wiring[k, SOURCE] = np.abs(matrix[k]).argmax()
            motions[k] = (*np.divide(joint.axis, math.hypot(*joint.axis)), matrix[k].sum(), offset[k])
    parent_from_joint = np.array([joint.parent_from_joint for joint in joints], dtype=np.float64).reshape(-1, 7)
    joint_from_child = np.array([joint.joint_from_child for joint in joints], dtype=np.float64).reshape(-1, 7)
    return NamedJoints(wiring, motions, parent_from_joint, joint_from_child)


@inlined_kernel
def place_links(joints: NamedJoints, q: Floats, poses: Floats) -> None:
    """Fills in the pose of each link from that of the base, which is in `poses[0]`."""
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
