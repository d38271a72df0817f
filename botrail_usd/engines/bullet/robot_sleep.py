"""Lets a robot that holds its pose, with nothing near it, drop out of Bullet's step, most of which it would cost."""

import numpy as np

from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.kernels import reached
from botrail_usd.engines.bullet.multibody import Multibody
from botrail_usd.folding.world import World
from botrail_usd.geometry.shapes import Mesh
from botrail_usd.geometry.transforms import Bools, Floats

_TICKS_BETWEEN_CHECKS = 10
# In radians or metres, and the same per second.
_SETTLED_ERROR, _SETTLED_RATE = 5e-6, 5e-5
# A wake copies the whole world, which for this many colliders, or ten times as many triangles, takes 15 ms.
_FEW_COLLIDERS = 300


class RobotSleep:
    """Watches one robot on a fixed base. `boxes` are the bounds of all bodies."""

    def __init__(self, client: Client, robot: Multibody, boxes: Floats) -> None:
        self._client, self._robot, self._boxes = client, robot, boxes
        self._links = np.zeros(len(boxes), dtype=np.bool_)
        self._links[robot.bodies] = robot.mobile
        self._others = ~self._links

    def begin_tick(self, active: Bools, *, may_sleep: bool) -> bool:
        """Returns whether the robot wakes. `active` are the bodies that may move in this tick."""
        robot, client = self._robot, self._client
        robot.idle_ticks += 1
        if robot.asleep:
            if robot.idle_ticks > 1 and not self._is_reached(active):
                return False
            robot.efforts_asleep = None
            state = client.ACTIVATION_STATE_DISABLE_SLEEPING | client.ACTIVATION_STATE_WAKE_UP
            client.changeDynamics(robot.id, BASE, activationState=state)
            return True
        if may_sleep and robot.idle_ticks % _TICKS_BETWEEN_CHECKS == 0 and self._is_calm(active):
            robot.efforts_asleep = robot.efforts()
            robot.velocities = np.zeros(len(robot.velocities))
            state = client.ACTIVATION_STATE_ENABLE_SLEEPING | client.ACTIVATION_STATE_SLEEP
            client.changeDynamics(robot.id, BASE, activationState=state)
        return False

    def _is_calm(self, active: Bools) -> bool:
        robot = self._robot
        return (
            robot.servo.powered
            and robot.servo.largest_error(robot.positions) < _SETTLED_ERROR
            and np.abs(robot.velocities).max(initial=0.0) < _SETTLED_RATE
            and not self._is_reached(active)
            and not self._client.getContactPoints(bodyA=robot.id)
        )

    def _is_reached(self, active: Bools) -> bool:
        return len(reached(self._boxes, active & self._others, self._links)) > 0


def is_cheap_to_wake(world: World) -> bool:
    shapes = (collider.shape for body in world.bodies for collider in body.colliders)
    return sum(len(shape.faces) / 10 if isinstance(shape, Mesh) else 1 for shape in shapes) <= _FEW_COLLIDERS


def finish_waking(client: Client) -> None:
    """Bullet moves a woken robot only from its next step but one, so one step is taken and undone."""
    before = client.saveState()
    client.stepSimulation()
    client.restoreState(before)
    client.removeState(before)
