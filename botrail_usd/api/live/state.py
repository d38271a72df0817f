"""Reading the live world in bulk."""

from botrail_usd.api.live.base import LiveBase
from botrail_usd.api.timeline import robot_name
from botrail_usd.geometry.transforms import Floats
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.snapshot import Snapshot


class LiveState(LiveBase):
    """Each call returns a new array, whose rows follow `body_names`."""

    def body_poses(self) -> Floats:
        """(bodies, 7): the position, then the quaternion in xyzw order."""
        return self._world_state.frames.world[self._rows]

    def body_velocities(self) -> Floats:
        """(bodies, 6), in world axes: the linear velocity of the body's origin, then its angular velocity."""
        return self._plant.body_velocities()[self._rows]

    def joint_positions(self, robot: str | None = None) -> Floats:
        """Where the joints are now, in the order of the robot's `joint_names`."""
        return self._robot(robot).positions.copy()

    def joint_velocities(self, robot: str | None = None) -> Floats:
        """How fast the joints moved over the last tick."""
        return self._robot(robot).rates

    def snapshot(self) -> Snapshot:
        """The whole running state: bodies, joints, servo commands, devices, grasps, lanes and the programs' places."""
        self._require_open()
        return self._rollout.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Returns to a snapshot, time and recording included. It also revives a rollout that an error has ended.

        A kinematic run then repeats to the bit. Under physics, restores repeat each other to the bit, and stay close
        to the run that was never interrupted.
        """
        self._rollout.restore(snapshot)
        self._keep_open()

    def _robot(self, name: str | None) -> RobotRun:
        return self._plant.robots[robot_name(self._world_state.cell, name)]
