"""Solid shapes in metres, centred on their own frame, and the collider that places one."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from botrail_usd.geometry.transforms import IDENTITY, Floats, Ints, Pose


@dataclass(frozen=True, slots=True)
class Box:
    size: tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class Sphere:
    radius: float


@dataclass(frozen=True, slots=True)
class Cylinder:
    """Along Z."""

    radius: float
    length: float


@dataclass(frozen=True, slots=True)
class Capsule:
    """Along Z; `length` is between the centres of the caps."""

    radius: float
    length: float


@dataclass(frozen=True, slots=True, eq=False)
class Hull:
    """A convex polyhedron with volume; `faces` are triangles wound outwards."""

    vertices: Floats
    faces: Ints


@dataclass(frozen=True, slots=True, eq=False)
class Mesh:
    """Triangles as they are: concave, and perhaps open."""

    vertices: Floats
    faces: Ints


Shape = Box | Sphere | Cylinder | Capsule | Hull | Mesh

# How the frictions of two materials that touch become one. Of their two modes, the later one here applies.
CombineMode = Literal["average", "min", "multiply", "max"]
COMBINE_MODES: tuple[CombineMode, ...] = get_args(CombineMode)


@dataclass(frozen=True, slots=True)
class Material:
    """A compliant surface has a `stiffness` in N/m and a `damping` in N·s/m; a rigid one has None for both."""

    friction: float = 0.5
    restitution: float = 0.0
    density: float = 1000.0
    stiffness: float | None = None
    damping: float | None = None
    friction_mode: CombineMode = "average"


@dataclass(frozen=True, slots=True, eq=False)
class Collider:
    """A shape at `pose` in its owner's frame."""

    shape: Shape
    pose: Pose = field(default_factory=lambda: IDENTITY)
    material: Material = Material()


@dataclass(frozen=True, slots=True, eq=False)
class Inertial:
    """Mass, centre of mass, and the 3x3 inertia about that centre, in the owner's axes."""

    mass: float
    centre: Floats
    inertia: Floats
