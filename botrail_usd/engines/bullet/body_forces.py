"""What Bullet has no setting for, as forces: a body without weight, and the damping of one link of a multibody."""

from dataclasses import replace

import numpy as np

from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.loading import LoadedWorld
from botrail_usd.folding.world import Body, World
from botrail_usd.geometry.mass import principal_axes
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Bools, invert, rotate


class BodyForces:
    def __init__(self, client: Client, loaded: LoadedWorld, world: World) -> None:
        self._client = client
        self._loaded = loaded
        self.gravity = np.array(world.gravity)
        self._robots = {body: robot for robot in loaded.robots for body in robot.bodies}
        self._bodies = {
            index: body
            for index, body in enumerate(world.bodies)
            if body.kind in ("dynamic", "link") and body.inertial and (body.weightless or self._is_damped(index, body))
        }

    def set_inertial(self, body: int, inertial: Inertial) -> None:
        if body in self._bodies:
            self._bodies[body] = replace(self._bodies[body], inertial=inertial)

    def begin_substep(self, step: float, free: Bools) -> None:
        """`free` marks the bodies of their own that are in this step."""
        client = self._client
        for index, body in self._bodies.items():
            if index in self._loaded.rigids and not free[index]:
                continue
            if index in self._robots and self._robots[index].asleep:
                continue
            assert body.inertial is not None
            uid, link = self._loaded.handles[index][0]
            state = np.array(centre_state(client, uid, link))
            pose = state[:7]
            force = -body.inertial.mass * self.gravity if body.weightless else np.zeros(3)
            if self._is_damped(index, body):
                force += body.inertial.mass * state[7:10] * np.expm1(-body.linear_damping * step) / step
                moments = principal_axes(body.inertial)[0]
                spin = rotate(pose, moments * rotate(invert(pose), state[10:]))
                torque = spin * np.expm1(-body.angular_damping * step) / step
                client.applyExternalTorque(uid, link, torque.tolist(), client.WORLD_FRAME)
            client.applyExternalForce(uid, link, force.tolist(), pose[:3].tolist(), client.WORLD_FRAME)

    def _is_damped(self, index: int, body: Body) -> bool:
        """Bullet damps a body of its own. For a multibody it has one value, which grows with the speed."""
        return index not in self._loaded.rigids and bool(body.linear_damping or body.angular_damping)


def centre_state(client: Client, uid: int, link: int) -> tuple[float, ...]:
    """The pose and the velocity of a link's centre of mass."""
    if link == BASE:
        position, orientation = client.getBasePositionAndOrientation(uid)
        linear, angular = client.getBaseVelocity(uid)
    else:
        found = client.getLinkState(uid, link, computeLinkVelocity=1, computeForwardKinematics=1)
        position, orientation, *_, linear, angular = found
    state: tuple[float, ...] = position + orientation + linear + angular
    return state
