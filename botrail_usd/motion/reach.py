"""Bounds on how fast joints can move the points of a body."""

import itertools
import math

import numpy as np

from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.pose_kernels import composed, load, turn
from botrail_usd.geometry.transforms import IDENTITY, Floats
from botrail_usd.geometry.vector_kernels import along, dot, minus, row, set_row
from botrail_usd.motion.joint_tables import KIND, PARENT, PRISMATIC, REVOLUTE, NamedJoints
from botrail_usd.motion.kinematics import JointTables, Kinematics, forward


def box_corners(low: Floats, high: Floats) -> Floats:
    return np.array(list(itertools.product(*zip(low.tolist(), high.tolist(), strict=True))))


class Reach:
    """Holds for any turn of the revolute joints, and for prismatic ones between `low` and `high`."""

    def __init__(self, kinematics: Kinematics, low: Floats, high: Floats) -> None:
        self._tables = kinematics.tree_tables
        self.link_poses = np.tile(IDENTITY, (len(kinematics.carries), 1))
        # Any pose will do, so it does not matter if the loops cannot close at this one.
        forward(kinematics.tables, (low + high) / 2, self.link_poses)
        self._travel = kinematics.gearing @ (high - low) / 2

    def levers(self, link: int, points: Floats) -> Floats:
        """The most that points on `link`, placed as by `link_poses`, move for a unit of each of the model's joints."""
        levers = np.zeros(len(self._travel))
        _levers(self._tables, self.link_poses, self._travel, link, np.array(points, np.float64, order="C"), levers)
        return levers


@kernel
def _levers(tables: JointTables, poses: Floats, travel: Floats, link: int, points: Floats, levers: Floats) -> None:
    joints = NamedJoints(*tables[:4])
    slack = 0.0
    while link:
        k = link - 1
        link = joints.wiring[k, PARENT]
        if joints.wiring[k, KIND] == PRISMATIC:
            levers[k] = 1.0
            slack += travel[k]
        elif joints.wiring[k, KIND] == REVOLUTE:
            frame = composed(load(poses, link), load(joints.parent_from_joint, k))
            origin = frame[:3]
            axis = turn(frame, joints.motions[k, 0], joints.motions[k, 1], joints.motions[k, 2])
            farthest = 0.0
            # Whatever this joint does, the points stay within its lever of their feet on its axis.
            for index in range(len(points)):
                foot = along(origin, axis, dot(minus(row(points, index), origin), axis))
                arm = minus(row(points, index), foot)
                farthest = max(farthest, dot(arm, arm))
                set_row(points, index, foot)
            slack += math.sqrt(farthest)
            levers[k] = slack
