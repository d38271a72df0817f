"""What joins props to each other, and what keeps things from colliding."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from botrail_usd.geometry.transforms import Pose, about_axis, compose

FreedomKind = Literal["revolute", "prismatic", "spherical"]

_HALF_TURN = about_axis((0.0, 0.0, 1.0), math.pi)


@dataclass(frozen=True)
class Spring:
    """A drive that pulls with `stiffness * (position - q) + damping * (velocity - dq/dt)`, up to `max_force`."""

    stiffness: float
    damping: float
    position: float
    velocity: float
    max_force: float


@dataclass(frozen=True, eq=False)
class Freedom:
    """How a joint's second body moves against its first: about or along the X axis of `pose`, or about its origin.

    `pose` is in the world at the start. The joint's value is zero then, and is in radians or metres.
    """

    kind: FreedomKind
    pose: Pose
    lower: float
    upper: float
    spring: Spring | None = None

    def reversed(self) -> "Freedom":
        """The same joint with its bodies swapped."""
        return replace(self, pose=compose(self.pose, _HALF_TURN))


@dataclass(frozen=True)
class PropJoint:
    """A UsdPhysics joint outside any robot. `nodes` has one entry when the first side is the world.

    `collides` says that its two bodies still do, and `fault` why it cannot be simulated.
    """

    path: str
    nodes: tuple[int, ...]
    collides: bool = False
    freedom: Freedom | None = None
    fault: str | None = None

    @property
    def is_fixed(self) -> bool:
        return self.freedom is None and self.fault is None


@dataclass(frozen=True)
class FilterSide:
    """Obstacles and robot links, by prim path. `partial` has those of the links that are chosen only in part."""

    paths: frozenset[str]
    partial: frozenset[str] = frozenset()


@dataclass(frozen=True)
class CollisionFilter:
    """Nothing on one side collides with anything on the other. `path` is the prim that says so."""

    path: str
    sides: tuple[FilterSide, FilterSide]
