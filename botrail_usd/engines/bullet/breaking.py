"""Fixed joints that break. Each is a constraint between multibodies, since only such a one tells its load."""

import math
from typing import NamedTuple

import numpy as np

from botrail_usd.engines.bullet.body_forces import centre_state
from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.loading import LoadedWorld
from botrail_usd.folding.world import GROUND, BodyJoint, World
from botrail_usd.geometry.transforms import Floats, Pose, compose, invert, make_pose, relative, rotate

_WELD_FORCE = 1e9


class _Weld(NamedTuple):
    """`frame` is the constraint's, from the second body's centre. `lever` leads from the joint to it, in its axes."""

    joint: BodyJoint
    frame: Pose
    lever: Floats


class BreakingJoints:
    def __init__(self, client: Client, loaded: LoadedWorld, world: World) -> None:
        self._client = client
        self._loaded = loaded
        self._holding = dict(self._join(joint, world) for joint in world.joints if joint.freedom.strength)

    def end_substep(self) -> None:
        for constraint, (joint, frame, lever) in list(self._holding.items()):
            assert joint.freedom.strength is not None
            load = self._client.getConstraintState(constraint)
            # Bullet gives the force in world axes, and the torque in the constraint's.
            centre = np.array(centre_state(self._client, *self._loaded.handles[joint.second][0])[:7])
            force = rotate(invert(compose(centre, frame)), load[:3])
            torque = load[3:] + np.cross(lever, force)
            most_force, most_torque = joint.freedom.strength
            if math.hypot(*force) > most_force or math.hypot(*torque) > most_torque:
                self._client.removeConstraint(constraint)
                del self._holding[constraint]
                self._set_colliding(joint, True)

    def _join(self, joint: BodyJoint, world: World) -> tuple[int, _Weld]:
        client = self._client
        pivot = make_pose(_stiffest_point(joint, world), joint.freedom.pose[3:])

        def end(body: int) -> tuple[tuple[int, int], list[float]]:
            if body == GROUND:
                return (-1, BASE), pivot.tolist()
            centre = compose(world.bodies[body].pose, self._loaded.centres[body])
            return self._loaded.handles[body][0], relative(centre, pivot).tolist()

        handle, frame = end(joint.second)
        other_handle, other_frame = end(joint.first)
        constraint: int = client.createConstraint(
            *handle,
            *other_handle,
            client.JOINT_FIXED,
            jointAxis=(0.0, 0.0, 0.0),
            parentFramePosition=frame[:3],
            childFramePosition=other_frame[:3],
            parentFrameOrientation=frame[3:],
            childFrameOrientation=other_frame[3:],
        )
        client.changeConstraint(constraint, maxForce=_WELD_FORCE)
        self._set_colliding(joint, False)
        return constraint, _Weld(joint, np.array(frame), relative(joint.freedom.pose, pivot)[:3])

    def _set_colliding(self, joint: BodyJoint, colliding: bool) -> None:
        if GROUND not in joint.ends:
            self._loaded.set_colliding(*joint.ends, colliding)


def _stiffest_point(joint: BodyJoint, world: World) -> Floats:
    """The point about which a force turns the two bodies alike.

    Held anywhere else, Bullet's solver lets a body sag and spring back, which overstates the load by half.
    """
    centres, weights = [], []
    for body in (world.bodies[index] for index in (joint.first, joint.second) if index != GROUND):
        assert body.inertial is not None
        centres.append(compose(body.pose, make_pose(body.inertial.centre))[:3])
        weights.append(1.0 / np.trace(body.inertial.inertia))
    point: Floats = np.average(centres, axis=0, weights=weights)
    return point
