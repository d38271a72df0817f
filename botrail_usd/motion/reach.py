"""Bounds on how fast joints can move the points of a body."""

import itertools

import numpy as np

from botrail_usd.geometry.transforms import Floats, compose, rotate
from botrail_usd.motion.kinematics import Kinematics


def box_corners(low: Floats, high: Floats) -> Floats:
    return np.array(list(itertools.product(*zip(low, high, strict=True))))


class Reach:
    """Holds for any turn of the revolute joints, and for prismatic ones between `low` and `high`."""

    def __init__(self, kinematics: Kinematics, low: Floats, high: Floats) -> None:
        model = kinematics.model
        self._kinematics = kinematics
        self.link_poses = kinematics.link_poses((low + high) / 2)
        self._travel = np.abs(model.coupling[0]) @ (high - low) / 2
        frames = [compose(self.link_poses[joint.parent], joint.parent_from_joint) for joint in model.joints]
        self._origins = [frame[:3] for frame in frames]
        self._axes = [rotate(frame, kinematics.tables[1][k, :3]) for k, frame in enumerate(frames)]

    def levers(self, link: int, points: Floats) -> Floats:
        """The most that points on `link`, placed as by `link_poses`, move for a unit of each of the model's joints."""
        joints = self._kinematics.model.joints
        levers, slack = np.zeros(len(joints)), 0.0
        for k in np.flatnonzero(self._kinematics.carries[link])[::-1]:
            if joints[k].kind == "prismatic":
                levers[k], slack = 1.0, slack + self._travel[k]
            elif joints[k].kind == "revolute":
                # Whatever this joint does, the points stay within its lever of their feet on its axis.
                feet = self._origins[k] + np.outer((points - self._origins[k]) @ self._axes[k], self._axes[k])
                slack += np.sqrt(np.square(points - feet).sum(axis=1).max())
                levers[k], points = slack, feet
        return levers
