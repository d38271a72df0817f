"""The cascade of an industrial drive. Bullet's motor is its velocity loop; this gives it a rate and a cap."""

import numpy as np

from botrail_usd.folding.world import Articulation
from botrail_usd.geometry.transforms import Floats

_POSITION_GAIN = 40.0
_TRIM_GAIN = 200.0
_TRIM_LIMIT = 0.05
# A larger error means that the joint is stalled or at its rated speed, and would only wind the trim up.
_TRIM_BAND = 2e-3
# An unpowered joint's drag, for each unit of its inertia: viscous in 1/s, and dry in rad/s² or m/s².
_VISCOUS_DRAG = 1.5
_DRY_DRAG = 0.2
_END_STOP_FORCE = 1e9


class Servo:
    """The drives of one articulation's actuated joints."""

    def __init__(self, articulation: Articulation, inertias: Floats) -> None:
        self.powered = articulation.powered
        self._inertias = inertias
        self._caps = np.array([drive.max_force for drive in articulation.drives], dtype=float)
        self._speeds = np.array([drive.max_velocity for drive in articulation.drives], dtype=float)
        self._lower = np.array([joint.lower for joint in articulation.model.actuated], dtype=float)
        self._upper = np.array([joint.upper for joint in articulation.model.actuated], dtype=float)
        self._trim = np.zeros(len(inertias))
        self.command(articulation.positions, np.zeros(len(inertias)))

    def command(self, positions: Floats, velocities: Floats) -> None:
        self._target, self._rate = np.array(positions, dtype=float), np.array(velocities, dtype=float)

    def end_tick(self) -> None:
        """The command has now arrived at its target, and stays there until the next one."""
        self._rate.fill(0.0)

    def motors(self, positions: Floats, velocities: Floats, step: float, remaining: float) -> tuple[Floats, Floats]:
        """Each motor's rate and force cap for the next `step`, with `remaining` seconds of the tick to go."""
        # Bullet's own limits act only once they are passed, and never push back.
        slowest, fastest = (self._lower - positions) / step, (self._upper - positions) / step
        if not self.powered:
            allowed = _clip(velocities, slowest, fastest)
            stopped = np.abs(allowed - velocities) > 1e-3
            drag = self._inertias * (_VISCOUS_DRAG * np.abs(velocities) + _DRY_DRAG)
            return np.where(stopped, allowed, 0.0), np.where(stopped, _END_STOP_FORCE, drag)
        gain = min(_POSITION_GAIN, 0.5 / step)
        error = self._target - self._rate * remaining - positions
        trim = self._trim + error * (step * _TRIM_GAIN * (gain / _POSITION_GAIN) ** 2)
        self._trim = _clip(trim, -_TRIM_LIMIT, _TRIM_LIMIT) * (np.abs(error) < _TRIM_BAND)
        rate = _clip(self._rate + gain * error + self._trim, slowest, fastest)
        return _clip(rate, -self._speeds, self._speeds), self._caps


def _clip(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """Several times faster than `np.clip` on short arrays."""
    return np.minimum(np.maximum(values, low), high)
