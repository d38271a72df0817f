"""The cascade of an industrial drive. Bullet's motor is its velocity loop; this gives it a rate and a cap."""

import math

import numpy as np

from botrail_usd.cell.dynamics import STANDING_RATE
from botrail_usd.folding.world import Articulation
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.transforms import Floats, Ints

_POSITION_GAIN = 40.0
_TRIM_GAIN = 200.0
_TRIM_LIMIT = 0.05
# A larger error means that the joint is stalled or at its rated speed, and would only wind the trim up.
_TRIM_BAND = 2e-3
# An unpowered joint's drag, for each unit of its inertia: viscous in 1/s, and dry in rad/s² or m/s².
_VISCOUS_DRAG = 1.5
_DRY_DRAG = 0.2
# A finger that stays this far from its target presses on something, in m.
_HELD_BACK = 3e-4
_END_STOP_FORCE = 1e9
# The columns of a drive's row.
_INERTIA, _CAP, _SPEED, _LOWER, _UPPER, _TARGET, _RATE, _TRIM = range(8)
_STATIC, _DYNAMIC, _VISCOUS, _BRAKE = range(8, 12)


class Servo:
    """The drives of one articulation's actuated joints. Motor `i` follows the drive `drives[i]` at `ratios[i]`."""

    def __init__(self, articulation: Articulation, inertias: Floats, drives: Ints, ratios: Floats) -> None:
        self.powered = articulation.powered
        self._rows = np.zeros((len(inertias), _BRAKE + 1))
        for row, drive, joint in zip(self._rows, articulation.drives, articulation.model.actuated, strict=True):
            row[_CAP:_TARGET] = drive.max_force, drive.max_velocity, joint.lower, joint.upper
            row[_STATIC:_BRAKE] = drive.friction
        # The inertia serves only to size the drag.
        self._rows[:, _INERTIA] = np.where([drive.drags for drive in articulation.drives], inertias, 0.0)
        self._rows[:, _TARGET] = articulation.positions
        self.has_friction = any(any(drive.friction) for drive in articulation.drives)
        self._drives, self._ratios, self._motors = drives, ratios, np.zeros((2, len(drives)))
        self._targets, self._rates = self._rows[:, _TARGET], self._rows[:, _RATE]

    def reset(self, articulation: Articulation) -> None:
        self.powered = articulation.powered
        self._rows[:, _TARGET] = articulation.positions
        self._rows[:, [_RATE, _TRIM, _BRAKE]] = 0.0

    def command(self, positions: Floats, velocities: Floats) -> None:
        self._targets[:], self._rates[:] = positions, velocities

    def largest_error(self, positions: Floats) -> float:
        return float(np.abs(self._targets - positions[: len(self._targets)]).max(initial=0.0))

    def pressing_rate(self, drive: int, position: float) -> float:
        """The rate that a joint is asked for while something holds it back, and otherwise zero."""
        row = self._rows[drive]
        error = abs(row[_TARGET] - position)
        is_held_back = self.powered and not row[_RATE] and error > _HELD_BACK
        return float(min(_POSITION_GAIN * error, row[_SPEED])) if is_held_back else 0.0

    def end_tick(self) -> None:
        """The command has now arrived at its target, and stays there until the next one."""
        self._rates.fill(0.0)

    def motors(self, positions: Floats, velocities: Floats, step: float, remaining: float) -> list[list[float]]:
        """The motors' rates and force caps for the next `step`, with `remaining` seconds of the tick to go."""
        _run(self._rows, self.powered, positions, velocities, step, remaining, self._drives, self._ratios, self._motors)
        return self._motors.tolist()

    def brakes(self) -> list[float]:
        """The friction that each powered joint's motor works against in the step that `motors` was last asked for."""
        brakes: list[float] = self._rows[:, _BRAKE].tolist()
        return brakes


@inner_kernel
def _friction(rows: Floats, k: int, velocity: float) -> float:
    dry: float = rows[k, _DYNAMIC] if abs(velocity) > STANDING_RATE else rows[k, _STATIC]
    viscous: float = rows[k, _VISCOUS] * abs(velocity)
    return dry + viscous


@inner_kernel
def _against_friction(rows: Floats, k: int, velocity: float, rate: float, cap: float) -> tuple[float, float]:
    """Sets a powered joint's brake, and returns its motor's rate and cap."""
    friction = _friction(rows, k, velocity)
    if abs(velocity) > STANDING_RATE:
        rows[k, _BRAKE] = -math.copysign(friction, velocity)
        return rate, cap
    if abs(rate) > STANDING_RATE and friction < cap:
        rows[k, _BRAKE] = -math.copysign(friction, rate)
        return rate, cap
    # The friction helps to hold a joint that stands, and keeps a motor that is too weak from starting it.
    rows[k, _BRAKE] = 0.0
    return (rate if friction < cap else 0.0), cap + friction


@kernel
def _run(
    rows: Floats,
    powered: bool,
    positions: Floats,
    velocities: Floats,
    step: float,
    remaining: float,
    drives: Ints,
    ratios: Floats,
    motors: Floats,
) -> None:
    gain = min(_POSITION_GAIN, 0.5 / step)
    for k in range(len(rows)):
        # Bullet's own limits act only once they are passed, and never push back.
        slowest, fastest = (rows[k, _LOWER] - positions[k]) / step, (rows[k, _UPPER] - positions[k]) / step
        if powered:
            error = rows[k, _TARGET] - rows[k, _RATE] * remaining - positions[k]
            trim = rows[k, _TRIM] + error * (step * _TRIM_GAIN * (gain / _POSITION_GAIN) ** 2)
            rows[k, _TRIM] = min(max(trim, -_TRIM_LIMIT), _TRIM_LIMIT) if abs(error) < _TRIM_BAND else 0.0
            rate = min(max(rows[k, _RATE] + gain * error + rows[k, _TRIM], slowest), fastest)
            rate, cap = min(max(rate, -rows[k, _SPEED]), rows[k, _SPEED]), rows[k, _CAP]
            if rows[k, _STATIC] or rows[k, _VISCOUS]:
                rate, cap = _against_friction(rows, k, velocities[k], rate, cap)
        else:
            rows[k, _BRAKE] = 0.0
            rate, cap = min(max(velocities[k], slowest), fastest), _END_STOP_FORCE
            if abs(rate - velocities[k]) <= 1e-3:
                rate, cap = 0.0, rows[k, _INERTIA] * (_VISCOUS_DRAG * abs(velocities[k]) + _DRY_DRAG)
                cap += _friction(rows, k, velocities[k])
        for motor in range(len(drives)):
            if drives[motor] == k:
                motors[0, motor], motors[1, motor] = rate * ratios[motor], cap
