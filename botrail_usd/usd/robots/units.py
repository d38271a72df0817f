"""A robot's joint values and efforts in SI units."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pxr import Usd

from botrail_usd.cell.robot import JointKind
from botrail_usd.errors import BotrailError
from botrail_usd.usd.core.schema import authored
from botrail_usd.usd.core.units import StageSpace, as_written

# Exporters write a huge number for "no limit". These are in SI units.
NO_VELOCITY_LIMIT = 1e3
NO_LIMIT = 1e15


@dataclass(frozen=True)
class RobotUnits:
    """`metres` takes in the root's scale, so a robot that is scaled to suit a stage's units is the same robot."""

    metres: float
    kilograms: float

    @classmethod
    def of(cls, root: Usd.Prim, space: StageSpace) -> "RobotUnits":
        scale = math.cbrt(abs(space.stage_matrix(root).GetDeterminant3()))
        return cls(float(f"{space.metres * scale:.7g}"), space.kilograms)

    def size(self, kind: JointKind) -> float:
        """One unit of a joint's value."""
        return math.radians(1.0) if kind == "revolute" else self.metres

    def value(self, kind: JointKind, stored: float) -> float:
        return _radians(stored) if kind == "revolute" else as_written(stored) * self.metres

    def effort(self, kind: JointKind, stored: float) -> float:
        return as_written(stored) * self.kilograms * self.metres ** (2 if kind == "revolute" else 1)


def first_number(prim: Usd.Prim, *names: str) -> float | None:
    """The first of these attributes that somebody wrote."""
    for name in names:
        found = authored(prim, name)
        if found is None:
            continue
        if not isinstance(found, int | float) or math.isnan(found):
            raise BotrailError(f"{prim.GetPath()}: {name} is {found!r}; it must be a number")
        return found
    return None


@lru_cache(maxsize=1024)
def _radians(degrees: float) -> float:
    """The shortest number, of degrees or of radians, that is stored as `degrees`: 170 degrees, or 2.9671."""
    stored, radians = np.float32(degrees), math.radians(degrees)
    for digits in range(1, 8):
        for angle in (math.radians(float(f"{degrees:.{digits}g}")), float(f"{radians:.{digits}g}")):
            if np.float32(math.degrees(angle)) == stored:
                return angle
    return math.radians(as_written(degrees))
