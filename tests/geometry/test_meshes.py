import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from botrail_usd.errors import BotrailError
from botrail_usd.geometry import decomposition
from botrail_usd.geometry.memo import Memo
from botrail_usd.geometry.meshes import bounds, convex_hull, convex_pieces, solid_of, triangulate
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Hull, Mesh, Sphere
from botrail_usd.geometry.topology import cone_volumes, face_normals
from botrail_usd.geometry.transforms import make_pose, transform_points

PRIMITIVES = [Box((0.1, 0.2, 0.4)), Sphere(0.2), Cylinder(0.1, 0.5), Capsule(0.1, 0.3)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(decomposition, "_pieces", Memo(0))
    return tmp_path / "cache"


def open_top_bin(wall):
    """400 x 300 x 200 mm, standing on the origin; with no wall it is a bare surface."""
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    rings = [(0.0, 0.0), (0.0, 0.2)] + ([(wall, 0.2), (wall, wall)] if wall else [])
    vertices = [(*corner, z) for inset, z in rings for corner in square * (0.2 - inset, 0.15 - inset)]
    quads = [(3, 2, 1, 0)] + ([(12, 13, 14, 15)] if wall else [])
    for k in range(0, len(vertices) - 4, 4):
        quads += [(k + i, k + (i + 1) % 4, k + 4 + (i + 1) % 4, k + 4 + i) for i in range(4)]
    return Mesh(np.array(vertices), np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def holds(hull, point):
    return ((face_normals(hull.vertices, hull.faces) * (point - hull.vertices[hull.faces[:, 0]])).sum(1) <= 0).all()


@pytest.mark.parametrize("shape", PRIMITIVES)
def test_primitives_are_closed_and_face_outwards(shape):
    assert trimesh.Trimesh(*triangulate(shape)).is_volume


@pytest.mark.parametrize("shape", PRIMITIVES)
@pytest.mark.parametrize("winding", [1, -1])
def test_a_convex_soup_is_a_hull(shape, winding):
    vertices, faces = triangulate(shape)
    soup = vertices[faces[:, ::winding]].reshape(-1, 3).astype(np.float32)
    hull = solid_of(soup, np.arange(len(soup)).reshape(-1, 3))
    assert isinstance(hull, Hull)
    assert cone_volumes(hull.vertices, hull.faces).sum() == pytest.approx(cone_volumes(vertices, faces).sum(), rel=1e-5)


@pytest.mark.parametrize("wall", [0.0, 0.003])
def test_an_open_or_concave_mesh_stays_a_mesh(wall):
    mesh = open_top_bin(wall)
    assert isinstance(solid_of(mesh.vertices, mesh.faces), Mesh)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_flat_points_are_thickened_a_hair(count):
    points = np.array([(5.0, 1.0, 2.0), (6.0, 3.0, 2.5), (4.0, 2.0, 7.0)])[:count]
    hull = convex_hull(points)
    assert cone_volumes(hull.vertices - points.mean(axis=0), hull.faces).sum() > 0.0
    assert_allclose(bounds([Collider(hull)]), (points.min(axis=0), points.max(axis=0)), atol=1e-4)


def test_broken_meshes_are_refused():
    with pytest.raises(BotrailError, match="finite"):
        convex_hull(np.full((4, 3), np.nan))
    with pytest.raises(BotrailError, match="3 vertices"):
        solid_of(np.eye(3), np.array([[0, 1, 3]]))


@pytest.mark.parametrize("shape", PRIMITIVES)
def test_bounds_are_tight(shape):
    inner, outer = make_pose((0.1, 0.2, 0.3), (1, 2, 3, 4)), make_pose((1, 0, -1), (3, -1, 0, 2))
    points = transform_points(outer, transform_points(inner, triangulate(shape)[0]))
    assert_allclose(bounds([Collider(shape, inner)], outer), (points.min(axis=0), points.max(axis=0)), atol=2e-3)


@pytest.mark.parametrize("winding", [1, -1])
def test_a_bin_stays_hollow_and_keeps_its_size(winding):
    mesh = open_top_bin(0.003)
    pieces = convex_pieces(Mesh(mesh.vertices, mesh.faces[:, ::winding]))
    volume = sum(cone_volumes(piece.vertices, piece.faces).sum() for piece in pieces)
    assert (len(pieces), volume) == (5, pytest.approx(0.4 * 0.3 * 0.2 - 0.394 * 0.294 * 0.197))
    assert_allclose(bounds(map(Collider, pieces)), [(-0.2, -0.15, 0.0), (0.2, 0.15, 0.2)], atol=1e-4)
    inside = np.random.default_rng(0).uniform((-0.195, -0.145, 0.005), (0.195, 0.145, 0.2), (500, 3))
    assert not any(holds(piece, point) for piece in pieces for point in inside)


@pytest.mark.slow
def test_a_curved_solid_is_cut_silently_and_the_same_each_time(tmp_path, monkeypatch, capfd):
    peanut = trimesh.creation.icosphere(3)
    x = peanut.vertices[:, :1]
    mesh = Mesh(np.hstack([x, peanut.vertices[:, 1:] * (0.1 + 0.4 * np.abs(x))]), np.array(peanut.faces))
    pieces = convex_pieces(mesh)
    assert any(holds(piece, (0.6, 0.15, 0.0)) for piece in pieces)
    assert not any(holds(piece, (0.0, 0.2, 0.0)) for piece in pieces)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another"))
    assert_array_equal(*(np.vstack([piece.vertices for piece in cut]) for cut in (pieces, convex_pieces(mesh))))
    assert capfd.readouterr() == ("", "")


def test_the_disk_cache_is_used_and_may_be_broken(cache, monkeypatch):
    vertices, faces = triangulate(Box((1.0, 1.0, 1.0)))
    mesh = Mesh(np.vstack([vertices, vertices + 2.0]), np.vstack([faces, faces + 8]))
    first = convex_pieces(mesh)
    with monkeypatch.context() as patch:
        patch.delattr(decomposition, "_decomposed")
        results = [convex_pieces(mesh)]
    (file,) = cache.rglob("*.json")
    for rubbish in ("[[[0.5, ", "[]", "7"):
        file.write_text(rubbish)
        results.append(convex_pieces(mesh))
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    for pieces in [*results, convex_pieces(mesh)]:
        assert_array_equal([piece.vertices for piece in pieces], [piece.vertices for piece in first])
    assert len(first) == 2
