"""What a URDF file says, checked and in SI units."""

from collections.abc import Mapping
from dataclasses import dataclass

from botrail_usd.cell.robot import JointKind, Mimic
from botrail_usd.geometry.shapes import Box, Capsule, Cylinder, Inertial, Sphere
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.usd.urdf.elements import Element


@dataclass(frozen=True, eq=False)
class MeshFile:
    element: Element
    filename: str
    scale: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class UrdfGeometry:
    shape: Box | Sphere | Cylinder | Capsule | MeshFile
    link_from_shape: Pose
    color: tuple[float, ...] | None

    @property
    def has_size(self) -> bool:
        """Models use a shape of no size as a placeholder."""
        match self.shape:
            case Box(size):
                return min(size) > 1e-12
            case Cylinder(radius, length):
                return radius > 0 and length > 0
            case Sphere(radius) | Capsule(radius):
                return radius > 0
        return True


@dataclass(frozen=True, eq=False)
class UrdfLink:
    name: str
    inertial: Inertial | None
    visuals: tuple[UrdfGeometry, ...]
    collisions: tuple[UrdfGeometry, ...]


@dataclass(frozen=True, eq=False)
class UrdfJoint:
    """`parent_from_child` holds at zero, `axis` is a unit vector of the child, and None is a limit not stated.

    `extras` has the stated values that UsdPhysics has no word for, by `element:attribute`, such as `limit:jerk`.
    """

    name: str
    kind: JointKind
    parent: str
    child: str
    parent_from_child: Pose
    axis: Floats
    lower: float
    upper: float
    effort: float | None
    velocity: float | None
    mimic: Mimic | None
    extras: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class UrdfRobot:
    """Links and joints are depth first from the base, siblings in the file's order."""

    name: str
    links: tuple[UrdfLink, ...]
    joints: tuple[UrdfJoint, ...]
    base_pose: Pose
    floating: bool
