"""What a URDF file says, checked and in SI units."""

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


@dataclass(frozen=True, eq=False)
class UrdfLink:
    name: str
    inertial: Inertial | None
    visuals: tuple[UrdfGeometry, ...]
    collisions: tuple[UrdfGeometry, ...]


@dataclass(frozen=True, eq=False)
class UrdfJoint:
    """`parent_from_child` holds at zero, `axis` is a unit vector of the child, and None is a limit not stated."""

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


@dataclass(frozen=True, eq=False)
class UrdfRobot:
    """Links and joints are depth first from the base, siblings in the file's order."""

    name: str
    links: tuple[UrdfLink, ...]
    joints: tuple[UrdfJoint, ...]
    base_pose: Pose
    floating: bool
