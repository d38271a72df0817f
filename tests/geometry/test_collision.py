import itertools

import coal
import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from botrail_usd.geometry.collision import CollisionWorld, Probes
from botrail_usd.geometry.meshes import convex_hull, triangulate
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Hull, Mesh, Sphere
from botrail_usd.geometry.transforms import IDENTITY, compose, make_pose, relative, rotation_matrix, transform_points

FIRST, BOTH = np.array([0]), np.ones(2, dtype=bool)
CUBE = Box((0.2, 0.2, 0.2))
HULL = convex_hull(np.random.default_rng(0).uniform(-0.2, 0.2, (30, 3)))
CONVEX = [Box((0.1, 0.3, 0.5)), Sphere(0.15), Cylinder(0.12, 0.4), Capsule(0.07, 0.3), HULL]
TRIANGLE = Mesh(np.array([(-1.0, -1.0, 0.0), (1.0, -1.0, 0.0), (0.0, 1.0, 0.0)]), np.array([[0, 1, 2]]))
# Each reaches exactly 0.1 below its origin.
STANDING = [CUBE, Sphere(0.1), Cylinder(0.05, 0.2), Capsule(0.04, 0.12), Mesh(*triangulate(CUBE))]


def as_mesh(source):
    return Mesh(np.array(source.vertices), np.array(source.faces))


RING = as_mesh(trimesh.creation.torus(0.25, 0.05, 16, 8))


def random_pose(rng, spread):
    return make_pose(rng.uniform(-spread, spread, 3), rng.normal(size=4))


def pair(a, pose_a, b, pose_b=IDENTITY):
    return CollisionWorld([[Collider(a)], [Collider(b)]], np.array([pose_a, pose_b]))


def in_coal(shape):
    match shape:
        case Box():
            return coal.Box(*shape.size)
        case Sphere():
            return coal.Sphere(shape.radius)
        case Cylinder() | Capsule():
            return getattr(coal, type(shape).__name__)(shape.radius, shape.length)
    model = coal.BVHModelOBBRSS()
    model.beginModel(len(shape.faces), len(shape.vertices))
    model.addVertices(shape.vertices)
    model.addTriangles(shape.faces)
    model.endModel()
    if isinstance(shape, Hull):
        model.buildConvexRepresentation(False)
        return model.convex
    return model


def signed_distance(a, pose_a, b, pose_b):
    request = coal.DistanceRequest()
    request.gjk_tolerance = 1e-8
    frames = [coal.Transform3s(rotation_matrix(pose), pose[:3]) for pose in (pose_a, pose_b)]
    return coal.distance(a, frames[0], b, frames[1], request, coal.DistanceResult())


def way_out_along_axis(ball, can, poses):
    """Coal overlooks the caps when a sphere's centre is inside a cylinder."""
    if not (isinstance(ball, Sphere) and isinstance(can, Cylinder)):
        return np.inf
    return ball.radius + can.length / 2 - abs(relative(poses[1], poses[0])[2])


@pytest.mark.parametrize(("a", "b"), list(itertools.product([*CONVEX, RING], repeat=2)))
def test_distance_and_depth_agree_with_coal(a, b):
    rng, world, oracles = np.random.default_rng(1), pair(a, IDENTITY, b), (in_coal(a), in_coal(b))
    for _ in range(100):
        poses = np.array([random_pose(rng, 0.3), random_pose(rng, 0.3)])
        world.move(np.arange(2), poses)
        expected = signed_distance(oracles[0], poses[0], oracles[1], poses[1])
        assert world.nearest(FIRST, BOTH)[0] == pytest.approx(max(expected, 0.0), abs=1e-6)
        assert (world.first_overlap(FIRST, BOTH, 0.0) is not None) == (expected <= 0.0)
        if expected < -1e-3 and RING not in (a, b):
            expected = max(expected, -way_out_along_axis(a, b, poses), -way_out_along_axis(b, a, poses[::-1]))
            assert world.first_overlap(FIRST, BOTH, -0.98 * expected) == (0, 1)
            assert world.first_overlap(FIRST, BOTH, -1.02 * expected) is None


@pytest.mark.parametrize("shape", STANDING)
@pytest.mark.parametrize("floor", [Box((50.0, 50.0, 1.0)), Cylinder(2.0, 1.0), Mesh(*triangulate(Box((4, 4, 1))))])
def test_resting_touches_but_does_not_collide(shape, floor):
    rng, world = np.random.default_rng(2), pair(shape, IDENTITY, floor)
    for frame in [IDENTITY] + [random_pose(rng, 5.0) for _ in range(30)]:
        x, y = rng.uniform(-1, 1, 2)
        for sunk in (-1e-7, 0.0, 3e-4, 2e-3, 0.5):
            world.move(np.arange(2), np.array([compose(frame, make_pose((x, y, 0.6 - sunk))), frame]))
            assert (world.first_overlap(FIRST, BOTH, 0.0) is not None) == (sunk >= 0.0)
            assert (world.first_overlap(FIRST, BOTH) is not None) == (sunk > 1e-3)


@pytest.mark.parametrize("shape", STANDING)
@pytest.mark.parametrize("sheet", [Box((1.0, 1.0, 0.001)), TRIANGLE])
def test_a_thin_sheet_through_a_solid_collides(shape, sheet):
    assert pair(shape, make_pose((0, 0, 0.03)), sheet).first_overlap(FIRST, BOTH) == (0, 1)
    assert pair(sheet, make_pose((0, 0, 0.03)), shape).first_overlap(FIRST, BOTH) == (0, 1)


def test_fine_and_flush_meshes_collide():
    bead, cube = as_mesh(trimesh.creation.icosphere(4, 0.005)), Mesh(*triangulate(CUBE))
    assert pair(bead, make_pose((0.006, 0, 0)), bead).first_overlap(FIRST, BOTH)
    assert not pair(bead, make_pose((0.0097, 0, 0)), bead).first_overlap(FIRST, BOTH)
    assert pair(bead, IDENTITY, TRIANGLE).first_overlap(FIRST, BOTH)
    assert pair(cube, IDENTITY, cube).first_overlap(FIRST, BOTH)
    assert not pair(cube, make_pose((0, 0, 0.1997)), cube).first_overlap(FIRST, BOTH)


@pytest.mark.parametrize("pebble", [Sphere(0.01), Mesh(*triangulate(Box((0.01, 0.01, 0.01))))])
def test_only_a_closed_mesh_has_an_inside(pebble):
    inside = make_pose((0.25, 0, 0))
    assert pair(pebble, inside, RING).first_overlap(FIRST, BOTH)
    assert pair(Mesh(RING.vertices, RING.faces[:, ::-1]), IDENTITY, pebble, inside).first_overlap(FIRST, BOTH)
    assert not pair(pebble, IDENTITY, RING).first_overlap(FIRST, BOTH)
    assert not pair(pebble, inside, Mesh(RING.vertices, RING.faces[1:])).first_overlap(FIRST, BOTH)


@pytest.mark.parametrize("watched", [0, 1, 12, 13])
def test_a_probe_senses_the_same_whether_it_watches_few_or_many(watched):
    rng, count = np.random.default_rng(4), 20
    world = CollisionWorld([[Collider(Sphere(0.2))]] * count, np.tile(make_pose(), (count, 1)))
    mask = (np.arange(count) > 0) & (np.arange(count) <= watched)
    probes, sensed, seen = Probes(world, np.array([0]), mask[None]), np.zeros(1, dtype=bool), set()
    for _ in range(100):
        world.move(np.arange(count), np.array([random_pose(rng, 0.6) for _ in range(count)]))
        enabled = rng.random(count) < 0.8
        probes.sense(enabled, sensed)
        apart = np.linalg.norm(world.poses[:, :3] - world.poses[0, :3], axis=1)
        assert sensed[0] == (apart[mask & enabled] <= 0.4).any()
        seen.add(bool(sensed[0]))
    assert seen == {False, watched > 0}


def test_a_crowd_that_moves_agrees_with_brute_force():
    rng, count = np.random.default_rng(3), 300
    offsets, radii = rng.uniform(-0.2, 0.2, (count, 2, 3)), rng.uniform(0.05, 0.2, (count, 2))
    objects = [[Collider(Sphere(radii[i, k]), make_pose(offsets[i, k])) for k in range(2)] for i in range(count)]
    world = CollisionWorld([*objects, []], np.array([random_pose(rng, 2.0) for _ in range(count + 1)]))
    for _ in range(20):
        movers, mask = rng.choice(count, 5, replace=False), rng.random(count + 1) < 0.4
        world.move(movers, np.array([random_pose(rng, 3.0) for _ in movers]))
        centres = np.array([transform_points(world.poses[i], offsets[i]) for i in range(count)])
        sensed = np.zeros(5, dtype=bool)
        Probes(world, movers, np.ones((5, count + 1), dtype=bool)).sense(mask, sensed)
        least = []
        for mover, touches in zip(movers, sensed, strict=True):
            apart = np.linalg.norm(centres[:, :, None] - centres[mover], axis=3) - radii[:, :, None] - radii[mover]
            gaps = np.where(mask[:count] & (np.arange(count) != mover), apart.min(axis=(1, 2)), np.inf)
            assert world.overlaps(mover, mask).tolist() == np.flatnonzero(gaps < -1e-3).tolist()
            assert touches == (gaps.min() <= 0.0)
            least.append(max(gaps.min(), 0.0))
            assert (world.nearest(np.array([mover]), mask, 0.3) is None) == (gaps.min() > 0.3)
        assert world.nearest(movers, mask)[0] == pytest.approx(min(least))


@pytest.mark.parametrize("shape", [HULL, Mesh(HULL.vertices, HULL.faces)])
def test_rays_agree_with_clipping_by_planes(shape):
    rng, planes = np.random.default_rng(4), ConvexHull(HULL.vertices).equations
    pose = random_pose(rng, 1.0)
    world = CollisionWorld([[Collider(shape)]], pose[None])
    for origin, end in rng.uniform(-0.4, 0.4, (300, 2, 3)):
        rates = planes[:, :3] @ (end - origin)
        crossings = -(planes[:, :3] @ origin + planes[:, 3]) / rates
        enter, leave = max(0.0, *crossings[rates < 0]), min(1.0, *crossings[rates > 0])
        hit = world.ray(*transform_points(pose, [origin, end]), BOTH[:1])
        assert hit == ((0, pytest.approx(enter, abs=1e-7)) if enter <= leave else None)


@pytest.mark.parametrize("shape", [Sphere(0.1), Cylinder(0.1, 0.4), Capsule(0.1, 0.4)])
def test_round_shapes_are_exact_to_rays_and_beams(shape):
    world = pair(shape, IDENTITY, CUBE, make_pose((0.5, 0, 0)))
    assert world.ray((-1, 0.06, 0), (1, 0.06, 0), BOTH) == (0, pytest.approx(0.46))
    assert world.ray((-1, 0.06, 0), (1, 0.06, 0), np.array([False, True])) == (1, pytest.approx(0.7))
    for angle, (radius, touches) in itertools.product(np.arange(0.0, 6.0, 0.1), [(0.1, True), (0.1000001, False)]):
        beam = make_pose((radius * np.cos(angle), radius * np.sin(angle), 0.1))
        assert bool(pair(Capsule(0.0, 1.0), beam, shape).first_overlap(FIRST, BOTH, 0.0)) == touches


@pytest.mark.parametrize("count", [0, 2])
def test_a_world_may_be_empty(count):
    world = CollisionWorld([[]] * count, np.tile(IDENTITY, (count, 1)))
    everything, mask = np.arange(count), BOTH[:count]
    assert world.first_overlap(everything, mask) is None
    assert world.nearest(everything, mask) is None
    assert world.ray((0, 0, 0), (1, 1, 1), mask) is None
