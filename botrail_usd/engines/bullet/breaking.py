"""Fixed joints that break. Each is a constraint between multibodies, since only such a one tells its load."""

import math

from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.loading import LoadedWorld
from botrail_usd.folding.world import GROUND, BodyJoint, World
from botrail_usd.geometry.transforms import compose, relative

_WELD_FORCE = 1e9


class BreakingJoints:
    def __init__(self, client: Client, loaded: LoadedWorld, world: World) -> None:
        self._client = client
        self._loaded = loaded
        self._holding = {self._join(joint, world): joint for joint in world.joints if joint.freedom.strength}

    def end_substep(self) -> None:
        for constraint, joint in list(self._holding.items()):
            assert joint.freedom.strength is not None
            load = self._client.getConstraintState(constraint)
            force, torque = joint.freedom.strength
            if math.hypot(*load[:3]) > force or math.hypot(*load[3:]) > torque:
                self._client.removeConstraint(constraint)
                del self._holding[constraint]
                self._set_colliding(joint, True)

    def _join(self, joint: BodyJoint, world: World) -> int:
        client = self._client

        def end(body: int) -> tuple[tuple[int, int], list[float]]:
            if body == GROUND:
                return (-1, BASE), joint.freedom.pose.tolist()
            centre = compose(world.bodies[body].pose, self._loaded.centres[body])
            return self._loaded.handles[body][0], relative(centre, joint.freedom.pose).tolist()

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
        return constraint

    def _set_colliding(self, joint: BodyJoint, colliding: bool) -> None:
        other = joint.first if joint.holder is None else joint.holder
        if other != GROUND:
            self._loaded.set_colliding(other, joint.second, colliding)
