import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from botrail_usd.geometry.mass import combine, principal_axes, shape_inertial, with_mass
from botrail_usd.geometry.meshes import convex_hull, triangulate
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Material, Mesh, Sphere
from botrail_usd.geometry.transforms import IDENTITY, make_pose, rotation_matrix, transform_points

TURNED = make_pose((1.0, -2.0, 0.5), (0.1, 0.5, -0.3, 0.8))
BOX = Box((0.1, 0.2, 0.4))


def assert_same(a, b, tolerance=1e-9):
    assert a.mass == pytest.approx(b.mass, rel=tolerance)
    assert_allclose(a.centre, b.centre, atol=1e-9)
    assert_allclose(a.inertia, b.inertia, atol=tolerance * np.abs(b.inertia).max())


@pytest.mark.parametrize("shape", [BOX, Sphere(0.2), Cylinder(0.1, 0.5), Capsule(0.1, 0.3)])
def test_closed_forms_agree_with_the_triangles(shape):
    exact = shape_inertial([Collider(shape, TURNED)])
    assert_same(shape_inertial([Collider(Mesh(*triangulate(shape)), TURNED)]), exact, 0.03)


def test_a_hull_off_its_origin_is_exact():
    hull = convex_hull(transform_points(TURNED, triangulate(BOX)[0]))
    assert_same(shape_inertial([Collider(hull)]), shape_inertial([Collider(BOX, TURNED)]))


@pytest.mark.parametrize("flipped", [slice(0), slice(None), slice(None, None, 3)])
def test_a_closed_mesh_is_exact_however_it_is_wound(flipped):
    ring = trimesh.creation.annulus(0.1, 0.2, 0.05)
    faces = np.array(ring.faces)
    faces[flipped] = faces[flipped, ::-1]
    inertial = shape_inertial([Collider(Mesh(np.array(ring.vertices), faces))])
    assert inertial.mass == pytest.approx(1000 * ring.volume)
    assert_allclose(inertial.inertia, 1000 * ring.moment_inertia, atol=1e-12)


def test_an_open_mesh_weighs_what_its_hull_does():
    vertices, faces = triangulate(BOX)
    assert_same(shape_inertial([Collider(Mesh(vertices, faces[1:]))]), shape_inertial([Collider(BOX)]))


def test_two_halves_make_the_whole():
    half = shape_inertial([Collider(Box((0.1, 0.2, 0.2)))])
    whole = combine((make_pose((0, 0, z)), half) for z in (-0.1, 0.1))
    assert_same(whole, shape_inertial([Collider(BOX)]))
    assert shape_inertial([]) is None


def test_a_stated_mass_acts_as_a_density():
    light = shape_inertial([Collider(BOX, IDENTITY, Material(density=250.0))])
    assert_same(with_mass(shape_inertial([Collider(BOX)]), 2.0), light)


@pytest.mark.parametrize("pose", [IDENTITY, TURNED])
def test_principal_axes_give_the_inertia_back(pose):
    inertial = shape_inertial([Collider(BOX, pose)])
    moments, frame = principal_axes(inertial)
    assert_allclose(rotation_matrix(frame) * moments @ rotation_matrix(frame).T, inertial.inertia, atol=1e-12)
    assert_allclose(frame[:3], pose[:3])
