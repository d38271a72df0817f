"""What joins props to each other, and what keeps things from colliding."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from botrail_usd.cell.indices import NodeIndex
from botrail_usd.geometry.transforms import Pose, about_axis, compose

FreedomKind = Literal["revolute", "prismatic", "spherical", "fixed"]

_HALF_TURN = about_axis((0.0, 0.0, 1.0), math.pi)


@dataclass(frozen=True)
class Spring:
    """A drive that pulls with `stiffness * (position - q) + damping * (velocity - dq/dt)`, up to `max_force`."""

    stiffness: float
    damping: float
    position: float
    velocity: float
    max_force: float


class Strength(NamedTuple):
    """The force in N, and the torque in N·m about its origin, past either of which a joint breaks."""

    force: float
    torque: float


@dataclass(frozen=True, eq=False)
class Freedom:
    """How a joint's second body moves against its first: about or along the X axis of `pose`, or about its origin.

    `pose` is in the world at the start. The joint's value is zero then, and is in radians or metres. A `fixed`
    joint allows no motion until its `strength` is passed, and any motion from then on.
    """

    kind: FreedomKind
    pose: Pose
    lower: float
    upper: float
    spring: Spring | None = None
    strength: Strength | None = None

    def reversed(self) -> "Freedom":
        """The same joint with its bodies swapped."""
        return replace(self, pose=compose(self.pose, _HALF_TURN))


@dataclass(frozen=True)
class PropJoint:
    """A UsdPhysics joint outside any robot.

    Attributes:
        nodes: Its two bodies, or only the second if the first side is the world.
        collides: Whether the two bodies still collide with each other.
        freedom: How it moves; None for a fixed joint.
        fault: Why it cannot be simulated, if it cannot.
        breakable: For a fixed joint with a break force or torque, its freedom in a physics bake.
    """

    path: str
    nodes: tuple[NodeIndex, ...]
    collides: bool = False
    freedom: Freedom | None = None
    fault: str | None = None
    breakable: Freedom | None = None

    @property
    def is_fixed(self) -> bool:
        return self.freedom is None and self.fault is None


@dataclass(frozen=True)
class FilterSide:
    """One side of a collision filter.

    Attributes:
        paths: The prim paths of its obstacles and robot links.
        partial: The links of which only some colliders are chosen.
    """

    paths: frozenset[str]
    partial: frozenset[str] = frozenset()


@dataclass(frozen=True)
class CollisionFilter:
    """Two sides that do not collide with each other. `path` is the prim that says so."""

    path: str
    sides: tuple[FilterSide, FilterSide]
