"""Mass properties of shapes, and of bodies made of several."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from botrail_usd.geometry.hulls import convex_hull
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Hull, Inertial, Mesh, Shape, Sphere
from botrail_usd.geometry.topology import cone_volumes, is_closed, welded, wound_outwards
from botrail_usd.geometry.transforms import (
    IDENTITY,
    Floats,
    Ints,
    Pose,
    make_pose,
    quaternion_from_matrix,
    rotation_matrix,
)


def shape_inertial(colliders: Iterable[Collider]) -> Inertial | None:
    """The colliders as solids of their materials' densities; an open mesh counts as its hull."""
    parts = [(collider.pose, _solid_inertial(collider.shape, collider.material.density)) for collider in colliders]
    return combine(parts) if parts else None


def combine(parts: Iterable[tuple[Pose, Inertial]]) -> Inertial:
    """One body from parts, each with the pose of its frame in the body's."""
    parts = list(parts)
    if len(parts) == 1 and parts[0][1].mass and parts[0][0].tolist() == IDENTITY.tolist():
        return parts[0][1]
    placed = [(pose, rotation_matrix(pose), part) for pose, part in parts]
    mass = math.fsum(part.mass for _, _, part in placed)
    if mass == 0.0:
        return Inertial(0.0, np.zeros(3), np.zeros((3, 3)))
    masses = np.array([part.mass for _, _, part in placed])
    centres = np.array([pose[:3] + rotation @ part.centre for pose, rotation, part in placed])
    centre = (masses[:, None] / mass * centres).sum(axis=0)
    spread = np.einsum("n,ni,nj->ij", masses, centres - centre, centres - centre)
    own = sum(rotation @ part.inertia @ rotation.T for _, rotation, part in placed)
    return Inertial(mass, centre, own + _inertia_of(spread))


def with_mass(inertial: Inertial, mass: float) -> Inertial:
    """The same distribution at another total; what had no mass becomes a point mass."""
    return Inertial(mass, inertial.centre, inertial.inertia * (mass / inertial.mass if inertial.mass else 0.0))


def with_centre(inertial: Inertial, centre: Floats) -> Inertial:
    """The same body, turning about another point. Its inertia gains the parallel-axis term, as in PhysX."""
    shift = centre - inertial.centre
    return Inertial(inertial.mass, centre, inertial.inertia + _inertia_of(inertial.mass * np.outer(shift, shift)))


def principal_axes(inertial: Inertial) -> tuple[Floats, Pose]:
    """The principal moments and their frame, at the centre of mass. A diagonal inertia keeps its axes."""
    diagonal = np.diag(inertial.inertia).copy()
    if np.abs(inertial.inertia - np.diag(diagonal)).max() <= 1e-12 * np.abs(diagonal).max():
        return diagonal, make_pose(inertial.centre)
    moments, axes = np.linalg.eigh(inertial.inertia)
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return moments, make_pose(inertial.centre, quaternion_from_matrix(axes))


@lru_cache(maxsize=1024)
def _solid_inertial(shape: Shape, density: float) -> Inertial:
    match shape:
        case Hull():
            return _polyhedron(shape.vertices, shape.faces, density)
        case Mesh():
            mesh = welded(shape.vertices, shape.faces)
            hull = _solid_inertial(convex_hull(mesh.vertices), density)
            if not is_closed(mesh.faces):
                return hull
            solid = _polyhedron(mesh.vertices, wound_outwards(mesh).faces, density)
            # A sheet with a triangle on each side is closed, but holds nothing.
            return solid if solid.mass > 1e-6 * hull.mass else hull
        case Box():
            x, y, z = shape.size
            mass = density * x * y * z
            moments = [mass * (a * a + b * b) / 12 for a, b in ((y, z), (x, z), (x, y))]
        case Sphere():
            mass = density * 4 / 3 * math.pi * shape.radius**3
            moments = [0.4 * mass * shape.radius**2] * 3
        case Cylinder() | Capsule():
            r, length = shape.radius, shape.length
            tube = density * math.pi * r * r * length
            caps = density * 4 / 3 * math.pi * r**3 if isinstance(shape, Capsule) else 0.0
            across = tube * (3 * r * r + length**2) / 12 + caps * (0.4 * r * r + length**2 / 4 + 3 * length * r / 8)
            mass, moments = tube + caps, [across, across, (tube / 2 + 0.4 * caps) * r * r]
    return Inertial(mass, np.zeros(3), np.diag(moments))


def _polyhedron(vertices: Floats, faces: Ints, density: float) -> Inertial:
    """Sums the tetrahedra between each triangle and a point near the middle."""
    origin = vertices.mean(axis=0)
    masses = density * cone_volumes(vertices - origin, faces)
    mass = float(masses.sum())
    if mass <= 0.0:
        return Inertial(0.0, origin, np.zeros((3, 3)))
    corners = vertices[faces] - origin
    sums = corners.sum(axis=1)
    centre = (masses[:, None] * sums).sum(axis=0) / (4 * mass)
    spread = (np.einsum("n,nki,nkj->ij", masses, corners, corners) + np.einsum("n,ni,nj->ij", masses, sums, sums)) / 20
    return Inertial(mass, origin + centre, _inertia_of(spread - mass * np.outer(centre, centre)))


def _inertia_of(second_moments: Floats) -> Floats:
    inertia: Floats = np.trace(second_moments) * np.eye(3) - second_moments
    return inertia
