"""A robot as the stage states it: a tree of links, and where it stands."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from botrail_usd.cell.dynamics import NO_FRICTION, PLAIN_BODY, BodyDynamics, JointFriction
from botrail_usd.cell.joints import Spring
from botrail_usd.cell.masses import UNSTATED, MassPiece, StatedMass
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Floats, Pose

JointKind = Literal["fixed", "revolute", "prismatic"]

# USD stores limits as floats and servos overshoot, so a value this far outside a limit still counts as within it.
LIMIT_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body of a robot.

    Attributes:
        colliders: The shapes with which it collides, in its own frame.
        stated: What the link's own `MassAPI` says.
        weight: All that gives it mass. If that is None, its colliders and `stated` do.
        dynamics: Its damping, and the like.
        triggers: Its trigger volumes, each with the path of its prim. They are in its frame, and are not solid.
    """

    name: str
    path: str
    colliders: tuple[Collider, ...]
    stated: StatedMass = UNSTATED
    weight: MassPiece | None = None
    dynamics: BodyDynamics = PLAIN_BODY
    triggers: tuple[tuple[str, Collider], ...] = ()


@dataclass(frozen=True)
class Mimic:
    """How a joint follows another: its value is `multiplier * source + offset`. `source` mimics no other joint."""

    source: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint:
    """A joint of a robot. Its value is in radians if it turns, and in metres if it slides.

    The child link's pose in the parent link is `parent_from_joint * motion(axis, value) * joint_from_child`.

    Attributes:
        parent: The parent link's place among the robot's links.
        axis: The direction of the motion, in the joint's frame.
        lower: The least value.
        upper: The greatest value.
        max_velocity: In rad/s or m/s.
        velocity_is_stated: False if `max_velocity` is only a default.
        max_acceleration: In rad/s² or m/s².
        acceleration_is_stated: False if `max_acceleration` is only a default.
        is_unmeasured: Whether a calibration only scaled `max_acceleration` along with those of other joints.
        max_jerk: In rad/s³ or m/s³.
        timed_effort: The effort that planned motions keep within. Only the robot's own settings state one.
        max_effort: In N·m or N; None if it is not stated.
        armature: The inertia that its motor adds, in kg·m² or kg; None if it is not stated.
        friction: What resists it.
        runs_free: Whether it states an armature or a friction and has no drive. It then gets no default for either.
        passive: Whether a closed loop moves it, so that it has no servo.
        spring: A passive joint's weak drive, if it has one.
        is_sprung: Whether the driven joints leave this passive one free, so that springs and limits place it.
    """

    name: str
    path: str
    kind: JointKind
    parent: int
    parent_from_joint: Pose
    joint_from_child: Pose
    axis: tuple[float, float, float] = (1.0, 0.0, 0.0)
    lower: float = -math.inf
    upper: float = math.inf
    max_velocity: float = 1.0
    max_acceleration: float = 2.5
    max_effort: float | None = None
    mimic: Mimic | None = None
    armature: float | None = None
    friction: JointFriction = NO_FRICTION
    runs_free: bool = False
    passive: bool = False
    spring: Spring | None = None
    is_sprung: bool = False
    velocity_is_stated: bool = True
    acceleration_is_stated: bool = False
    is_unmeasured: bool = False
    max_jerk: float = math.inf
    timed_effort: float = math.inf

    @property
    def leader(self) -> str:
        """The name of the joint that it mimics, or else its own."""
        return self.mimic.source if self.mimic else self.name

    def check(self, value: float) -> None:
        if not self.lower - LIMIT_TOLERANCE <= value <= self.upper + LIMIT_TOLERANCE:
            raise BotrailError(f"{value:g} is outside the limits of {self.name}, {self.lower:g} to {self.upper:g}")


@dataclass(frozen=True, eq=False)
class Loop:
    """A closed loop of links.

    Attributes:
        path: The joint that the stage excludes from the articulation, which messages name.
        joint: The closing joint, at which the loop is cut to leave a tree. It joins its parent link to `held`.
        held: The other link's place among the robot's links.
        is_ball: Whether the closing joint is spherical. Its `kind` is then fixed, but it leaves the links free to turn.
    """

    path: str
    joint: Joint
    held: int
    is_ball: bool = False


@dataclass(frozen=True, eq=False)
class RobotModel:
    """A robot's tree of links and joints.

    Link 0 is the base, `joints[i]` carries link `i + 1`, and a parent comes before its children.
    A joint vector `q` has one value for each of `actuated`: the joints that move, mimic no other and are not passive.
    The `coordinates` are a joint vector and then the values of the passive joints, which `loops` move.
    `assembled` has values that close the loops, by the joints' paths. They tell which way round each loop is built.
    `tool_speed` is the limit for the tool link's origin, in m/s. `flange_link` is the link that a tool is bolted to, if
    that is stated.
    """

    name: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...]
    tool_link: int
    loops: tuple[Loop, ...] = ()
    assembled: Mapping[str, float] = field(default_factory=dict)
    tool_speed: float = math.inf
    flange_link: int | None = None

    @cached_property
    def actuated(self) -> tuple[Joint, ...]:
        leading = (joint for joint in self.joints if joint.kind != "fixed" and joint.mimic is None)
        return tuple(joint for joint in leading if not joint.passive)

    @cached_property
    def coordinates(self) -> tuple[Joint, ...]:
        return (*self.actuated, *(joint for joint in self.joints if joint.passive))

    @cached_property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.actuated)

    @cached_property
    def link_names(self) -> tuple[str, ...]:
        return tuple(link.name for link in self.links)

    @property
    def dof(self) -> int:
        return len(self.actuated)

    @cached_property
    def coupling(self) -> tuple[Floats, Floats]:
        """`(matrix, offset)` such that `matrix @ q + offset` is the value of each of `joints` that no loop moves."""
        matrix, offset = self.full_coupling
        return np.ascontiguousarray(matrix[:, : self.dof]), offset

    @cached_property
    def full_coupling(self) -> tuple[Floats, Floats]:
        """`(matrix, offset)` such that `matrix @ coordinates + offset` is each joint's value, zero where fixed."""
        names = [joint.name for joint in self.coordinates]
        matrix = np.zeros((len(self.joints), len(names)))
        offset = np.zeros(len(self.joints))
        for row, joint in enumerate(self.joints):
            if joint.kind != "fixed":
                mimic = joint.mimic or Mimic(joint.name)
                matrix[row, names.index(mimic.source)] = mimic.multiplier
                offset[row] = mimic.offset
        return matrix, offset

    def link_index(self, name: str, where: str = "") -> int:
        if name not in self.link_names:
            raise unknown_name(f"link of robot {self.name!r}", name, self.link_names, where)
        return self.link_names.index(name)

    def joint_index(self, name: str, where: str = "") -> int:
        """The joint's place in a joint vector."""
        if name not in self.joint_names:
            raise unknown_name(f"actuated joint of robot {self.name!r}", name, self.joint_names, where)
        return self.joint_names.index(name)

    def rigid_root(self, link: int) -> int:
        """The highest link that `link` is bolted to by fixed joints alone."""
        while link > 0 and self.joints[link - 1].kind == "fixed":
            link = self.joints[link - 1].parent
        return link

    def joints_above(self, link: int) -> list[int]:
        """The places of the joints between `link` and the base."""
        found = []
        while link > 0:
            found.append(link - 1)
            link = self.joints[link - 1].parent
        return found

    def loop_joints(self, loop: Loop) -> list[int]:
        """The places of the joints that form a loop with its closing joint."""
        return sorted({*self.joints_above(loop.joint.parent)} ^ {*self.joints_above(loop.held)})

    def closes_on(self, a: int, b: int) -> bool:
        """Whether a closing joint makes neighbours of two links, or of links that they are bolted to."""
        pair = {self.rigid_root(a), self.rigid_root(b)}
        return any({self.rigid_root(loop.joint.parent), self.rigid_root(loop.held)} == pair for loop in self.loops)

    def hand_of(self, link: int) -> list[int]:
        """The links that are rigid with `link`, and the fingers on them."""
        return self.subtree(self.rigid_root(link))

    def subtree(self, link: int) -> list[int]:
        """`link` and every link that it carries."""
        found = [link]
        for child, joint in enumerate(self.joints, start=1):
            if joint.parent in found:
                found.append(child)
        return found


@dataclass(frozen=True)
class ServoSettings:
    """A robot's declared physics. None leaves the model's figure, or the default.

    Attributes:
        max_force: The most that a servo puts out, in N·m or N.
        armature: The inertia that a motor adds to its joint, in kg·m² or kg.
        mass_floor: The least mass of a link, in kg.
    """

    max_force: float | None = None
    armature: float | None = None
    mass_floor: float | None = None


@dataclass(frozen=True)
class GripperDrive:
    """Fingers that hold by force and friction. Each of the `joints` presses with `max_force`, in N or N·m."""

    joints: tuple[str, ...]
    max_force: float | None = None


@dataclass(frozen=True, eq=False)
class PlacedRobot:
    """A robot in a cell.

    Attributes:
        base_pose: (7,): its base link in the world at the start.
        positions: (dof,): its joint vector at the start.
        servo: Its settings if it is declared dynamic, and otherwise None.
        gripper: Its gripper drive, if it has one.
        floating: Whether its base is free to move under physics.
        kinematic: Whether it is declared to follow its plan exactly, also under physics.
    """

    name: str
    path: str
    model: RobotModel
    base_pose: Pose
    positions: Floats
    servo: ServoSettings | None = None
    gripper: GripperDrive | None = None
    floating: bool = False
    kinematic: bool = False
