"""Where a robot's links are, for given joint values."""

from functools import cached_property

import numpy as np

from botrail_usd.cell.robot import RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import IDENTITY, Floats, Ints, Pose
from botrail_usd.motion.joint_tables import NamedJoints, joint_rows, place_links
from botrail_usd.motion.linkage import linkage_of
from botrail_usd.motion.loop_kernels import CLOSED, VALUES, LoopTables, NamedLoops, solve
from botrail_usd.sharing import Shared

# `NamedJoints` as a plain tuple, which is quicker to pass from Python to a kernel, and then the loops. Kernels are
# compiled anew for None, with nothing of the loops in them.
JointTables = tuple[Ints, Floats, Floats, Floats, LoopTables | None]


class Kinematics(Shared):
    """A model's joints as arrays. The limits have a value for each actuated joint.

    Attributes:
        tables: For kernels that are given a joint vector, and close the loops.
        tree_tables: For kernels that are given all the coordinates.
        max_effort: Only the limits that timing keeps to. The others are infinite.
        gearing: (joints, dof): the most that a unit of each actuated joint moves each joint.
    """

    def __init__(self, model: RobotModel) -> None:
        self.model = model
        joints = model.joints
        matrix, offset = model.full_coupling
        self.lower: Floats = np.array([joint.lower for joint in model.actuated], dtype=np.float64)
        self.upper: Floats = np.array([joint.upper for joint in model.actuated], dtype=np.float64)
        self.gearing: Floats = np.abs(matrix)
        self.tree_tables: JointTables = (*joint_rows(joints, matrix, offset), None)
        self.tables: JointTables = self.tree_tables
        self._linkage = linkage_of(model) if model.loops else None
        if self._linkage:
            self.lower, self.upper, gains = self._linkage.survey
            self.gearing = np.abs(matrix) @ self._linkage.gain_bounds
            self.tables = (*self.tree_tables[:4], self._linkage.tables)
            matrix = matrix @ gains
        self.max_velocity = _slowest(matrix, [joint.max_velocity for joint in joints])
        self.max_acceleration = _slowest(matrix, [joint.max_acceleration for joint in joints])
        self.max_jerk: Floats = np.array([joint.max_jerk for joint in model.actuated], dtype=np.float64)
        self.max_effort: Floats = np.array([joint.timed_effort for joint in model.actuated], dtype=np.float64)
        # carries[link, k]: whether `joints[k]` lies between the base and the link.
        self.carries = np.zeros((len(model.links), len(joints)), dtype=np.bool_)
        for k, joint in enumerate(joints):
            self.carries[k + 1] = self.carries[joint.parent]
            self.carries[k + 1, k] = True
        # moved_by[link, i]: whether the value `q[i]` moves the link.
        self.moved_by = self.carries @ (matrix != 0.0)
        self.freedoms: list[int] = self.moved_by.sum(axis=1).tolist()

    @cached_property
    def link_boxes(self) -> list[tuple[Floats, Floats]]:
        """The bounds of each link's colliders, in its own frame."""
        return [bounds(link.colliders) for link in self.model.links]

    def link_poses(self, q: Floats, base_pose: Pose = IDENTITY) -> Floats:
        return self.poses_at(self.coordinates(q), base_pose)

    def poses_at(self, coordinates: Floats, base_pose: Pose = IDENTITY) -> Floats:
        """The links' poses for the values of the actuated and the passive joints."""
        poses = np.empty((len(self.carries), 7))
        poses[0] = base_pose
        forward(self.tree_tables, coordinates, poses)
        return poses

    def coordinates(self, q: Floats, where: str = "") -> Floats:
        """A joint vector with the passive joints' values after it. Loops that cannot close are an error."""
        return self._linkage.coordinates(self.vector(q), where) if self._linkage else self.vector(q)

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
    """For each actuated joint, the rate at which it or a joint that follows it meets its limit."""
    rates = np.full(coupling.shape, np.inf)
    np.divide(np.array(limits)[:, None], np.abs(coupling), out=rates, where=coupling != 0.0)
    slowest: Floats = rates.min(axis=0, initial=np.inf)
    return slowest


@kernel
def forward(tables: JointTables, q: Floats, poses: Floats) -> int:
    """Fills in the pose of each link from that of the base, which is in `poses[0]`. Returns the loops' fault."""
    return _forward(NamedJoints(*tables[:4]), tables[4], q, poses)


@inner_kernel
def _forward(joints: NamedJoints, loops: LoopTables | None, q: Floats, poses: Floats) -> int:
    if loops is None:
        place_links(joints, q, poses)
        return CLOSED
    fault = solve(loops, q)
    place_links(joints, NamedLoops(*loops).work[VALUES], poses)
    return fault
