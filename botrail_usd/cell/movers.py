"""The laws by which a mover's input becomes its velocity."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats

LAWS = ("velocity", "acceleration")
_ONES = (1.0,) * 6


@dataclass(frozen=True)
class MoverLaw:
    """How a mover's input, six numbers from -1 to 1, becomes its velocity.

    Each setting has six numbers: three along the world's axes, and three about them.

    Attributes:
        law: `velocity` if the input sets the velocity, or `acceleration` if it sets the acceleration.
        max_velocities: The velocity at full input under the first law, in m/s and rad/s.
        max_accelerations: The acceleration at full input under the second law, in m/s² and rad/s².
        drag: The share of the velocity that is lost in a second under the second law, in 1/s.
    """

    law: str = "acceleration"
    max_velocities: tuple[float, ...] = _ONES
    max_accelerations: tuple[float, ...] = _ONES
    drag: tuple[float, ...] = _ONES

    def changed(self, what: str, law: Any, **rows: Any) -> "MoverLaw":
        """The law with a user's settings, checked. None keeps a setting as it is, and `what` starts any message."""
        if law is not None and (not isinstance(law, str) or law not in LAWS):
            raise BotrailError(f"{what}: the law is {law!r}; use one of {', '.join(LAWS)}")
        checked = {key: six(f"{what}: {key}", row) for key, row in rows.items() if row is not None}
        return replace(self, law=law or self.law, **checked)

    def velocity_after(self, velocity: Floats, motion_input: Floats, dt: float) -> Floats:
        throttle = np.clip(motion_input, -1.0, 1.0)
        if self.law == "velocity":
            return np.asarray(throttle * np.array(self.max_velocities))
        acceleration: Floats = throttle * np.array(self.max_accelerations) - velocity * np.array(self.drag)
        return velocity + dt * acceleration

    def check_step(self, what: str, dt: float) -> None:
        if self.law == "acceleration" and max(self.drag) * dt > 1:
            raise BotrailError(
                f"{what}: a drag of {max(self.drag):g} /s would reverse the motion within a tick of {dt:g} s; "
                f"keep it to {1 / dt:g}, or lower dt"
            )


def six(what: str, value: Any) -> tuple[float, ...]:
    """Six numbers that are not negative. One number stands for all six."""
    row = [value] * 6 if isinstance(value, Real) else values.vector(what, value, 6).tolist()
    return tuple(values.not_negative(what, each) for each in row)
