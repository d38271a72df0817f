"""The rigid-body world that a fold hands to an engine. It says nothing of USD or of programs."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from botrail_usd.cell.dynamics import EARTH_GRAVITY, NO_FRICTION, JointFriction, Twist
from botrail_usd.cell.joints import Freedom
from botrail_usd.cell.robot import RobotModel
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Inertial, Shape, Sphere
from botrail_usd.geometry.transforms import Floats, Pose

# static: never moves. kinematic: goes where the sequencer says, with infinite mass. dynamic: the engine's.
# belt: stays in place while its surface moves. link: part of an articulation.
BodyKind = Literal["static", "kinematic", "dynamic", "belt", "link"]

GROUND = -1
_ALIKE_DIGITS = 12

# No body of one set collides with any of the other.
Apart = tuple[frozenset[int], frozenset[int]]


@dataclass(frozen=True, eq=False)
class Body:
    """One rigid body. Only a static one has `Mesh` colliders, and any may have no collider at all.

    `inertial` is set for a dynamic body and for a link with mass. A link without it is a bare frame. Bodies that
    share a `group` do not collide with each other: the links of one robot.
    """

    name: str
    kind: BodyKind
    pose: Pose
    colliders: tuple[Collider, ...]
    inertial: Inertial | None = None
    linear_damping: float = 0.0
    angular_damping: float = 0.0
    group: str | None = None
    weightless: bool = False

    def likeness(self) -> Hashable:
        """Equal for bodies that differ only in name, pose, group and rounding. No two belts are alike."""
        numbers = [collider.pose for collider in self.colliders]
        if self.inertial:
            numbers += [self.inertial.centre, self.inertial.inertia.ravel() / (self.inertial.mass or 1.0)]
        return (
            self if self.kind == "belt" else self.kind,
            tuple((_shape_likeness(collider.shape), collider.material) for collider in self.colliders),
            (np.concatenate(numbers).round(_ALIKE_DIGITS) + 0.0).tobytes() if numbers else b"",
            self.inertial and f"{self.inertial.mass:.{_ALIKE_DIGITS}g}",
            self.linear_damping,
            self.angular_damping,
            self.weightless,
        )


def _shape_likeness(shape: Shape) -> Hashable:
    """The size of a primitive is rounded in another way for each turn of its prim."""
    sizes: tuple[float, ...]
    match shape:
        case Box():
            sizes = shape.size
        case Sphere():
            sizes = (shape.radius,)
        case Cylinder() | Capsule():
            sizes = (shape.radius, shape.length)
        case _:
            return shape
    return type(shape).__name__, *[round(size, _ALIKE_DIGITS) for size in sizes]


@dataclass(frozen=True)
class Drive:
    """The motor of one actuated joint, in N·m and kg·m², or in N and kg for a prismatic joint.

    A `grips` drive closes on a part and stalls there: its joint, and each joint that mimics it, then presses with
    `max_force`, even if the target is only a few millimetres past the part's face. `friction` resists the
    joint. Without power, a joint that `drags` is also slowed a little, so that a robot comes to rest.
    """

    max_force: float
    max_velocity: float
    armature: float
    grips: bool = False
    friction: JointFriction = NO_FRICTION
    drags: bool = True


@dataclass(frozen=True, eq=False)
class Articulation:
    """A robot that the engine simulates: link `i` of `model` is body `first_body + i`.

    Colliders and masses are the bodies', not the model's. `positions` and `drives` follow `model.actuated`. A
    `fixed` base is bolted to the world, a `carried` one goes where the sequencer says, and a `floating` one is free.
    `passive` has the values of the model's passive joints.
    """

    name: str
    model: RobotModel
    first_body: int
    positions: Floats
    drives: tuple[Drive, ...]
    base: Literal["fixed", "carried", "floating"] = "fixed"
    powered: bool = True
    passive: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def coordinates(self) -> Floats:
        return np.concatenate((self.positions, self.passive))


@dataclass(frozen=True, eq=False)
class BodyJoint:
    """Joins two dynamic bodies, or `second` to the world if `first` is `GROUND`. It does not keep them from colliding.

    A joint that can break does, until it breaks. If it is on a body that stands still, `first` is `GROUND` and
    `holder` is that body, which is kinematic. A jointed body is never placed, grasped or absent.
    """

    name: str
    first: int
    second: int
    freedom: Freedom
    holder: int | None = None

    @property
    def ends(self) -> tuple[int, int]:
        """The two bodies that it is on, with the `holder` in place of the ground."""
        return self.first if self.holder is None else self.holder, self.second


@dataclass(frozen=True, eq=False)
class World:
    """`ground` is the height of a half-space of the default material.

    `grasps` lists the (dynamic body, carrying body) pairs that the programs name, for an engine that prepares
    a grasp at load. It is a hint: any other pair works too. `launches` has the velocity of each dynamic body or
    floating base that starts with one. An engine loads every body at rest, and is then told these.
    """

    bodies: tuple[Body, ...]
    articulations: tuple[Articulation, ...] = ()
    gravity: tuple[float, float, float] = EARTH_GRAVITY
    ground: float | None = None
    grasps: tuple[tuple[int, int], ...] = ()
    joints: tuple[BodyJoint, ...] = ()
    apart: tuple[Apart, ...] = ()
    launches: tuple[tuple[int, Twist], ...] = ()


def kept_apart(apart: Iterable[Apart], a: int, b: int) -> bool:
    return any((a in first and b in second) or (b in first and a in second) for first, second in apart)
