"""A prop's drive and end stops, made from the velocity motor that is all Bullet gives a joint."""

import math

from botrail_usd.cell.joints import Freedom, Spring
from botrail_usd.engines.bullet.client import Client

_STOP_FORCE = 1e9
# Bullet's own limit acts only once it has been passed, and never undoes the overshoot.
_PAST_LIMIT = 1e-5
# A drive is stiff if it would take out more than this share of a speed error in one step.
_STIFF = 0.25


class JointMotor:
    """`inertia` is what the joint moves if those beyond it are locked."""

    def __init__(self, client: Client, uid: int, link: int, freedom: Freedom, inertia: float) -> None:
        self._client, self._joint, self._freedom, self._inertia = client, (uid, link), freedom, inertia
        self._last_speed, self._last_step = 0.0, math.inf
        self._set(0.0, 0.0)

    def forget_load(self) -> None:
        """A speed that was set says nothing of what acts on the joint."""
        self._last_step = math.inf

    def begin_substep(self, step: float) -> None:
        freedom = self._freedom
        value, speed, _, effort = self._client.getJointState(*self._joint)
        # All that acted on the joint in the last step, but for the motor.
        load = self._inertia * (speed - self._last_speed) / self._last_step - effort
        self._last_speed, self._last_step = speed, step
        target, cap = self._drive(freedom.spring, value, speed, load, step) if freedom.spring else (0.0, 0.0)
        slowest, fastest = (freedom.lower - _PAST_LIMIT - value) / step, (freedom.upper + _PAST_LIMIT - value) / step
        slack = _PAST_LIMIT / step
        if not slowest - slack <= speed <= fastest + slack:
            target, cap = speed, _STOP_FORCE
        self._set(min(max(target, slowest), fastest), cap)

    def _drive(self, spring: Spring, value: float, speed: float, load: float, step: float) -> tuple[float, float]:
        """The motor's speed and its cap."""
        gain = spring.stiffness * step + spring.damping
        pull = spring.stiffness * (spring.position - value) + spring.damping * spring.velocity
        if gain * step < _STIFF * self._inertia:
            force = pull - spring.damping * speed
            return speed + force / gain, min(abs(force), spring.max_force)
        # The implicit step, given the same load again.
        momentum = self._inertia * speed / step
        return (momentum + pull + load) / (self._inertia / step + gain), min(spring.max_force, _STOP_FORCE)

    def _set(self, speed: float, cap: float) -> None:
        self._client.setJointMotorControl2(*self._joint, self._client.VELOCITY_CONTROL, targetVelocity=speed, force=cap)
