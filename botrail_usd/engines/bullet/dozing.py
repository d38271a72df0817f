"""Lets a robot that holds its pose, with nothing near it, drop out of Bullet's step, most of which it would cost."""

import numpy as np

from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.kernels import reached
from botrail_usd.engines.bullet.multibody import Multibody
from botrail_usd.geometry.transforms import Bools, Floats

# Bullet moves a woken robot only from the step after, so the tick of its waking is cut into this many.
WAKING_SUBSTEPS = 8
_TICKS_BETWEEN_LOOKS = 10
# In radians or metres, and the same per second.
_SETTLED_ERROR, _SETTLED_RATE = 5e-6, 5e-5


class Dozer:
    """Watches one robot on a fixed base. `boxes` are the bounds of all bodies."""

    def __init__(self, client: Client, robot: Multibody, boxes: Floats) -> None:
        self._client, self._robot, self._boxes = client, robot, boxes
        self._links = np.zeros(len(boxes), dtype=np.bool_)
        self._links[robot.bodies] = robot.mobile
        self._others = ~self._links

    def begin_tick(self, active: Bools, *, may_doze: bool) -> bool:
        """Returns whether the robot wakes. `active` are the bodies that may move in this tick."""
        robot, client = self._robot, self._client
        robot.idle_ticks += 1
        if robot.dozing:
            if robot.idle_ticks > 1 and not self._is_reached(active):
                return False
            robot.dozing = False
            state = client.ACTIVATION_STATE_DISABLE_SLEEPING | client.ACTIVATION_STATE_WAKE_UP
            client.changeDynamics(robot.id, BASE, activationState=state)
            return True
        if may_doze and robot.idle_ticks % _TICKS_BETWEEN_LOOKS == 0 and self._is_calm(active):
            robot.dozing, robot.velocities = True, np.zeros(len(robot.velocities))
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
