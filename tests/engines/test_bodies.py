"""Free bodies: falling, resting, sliding, bouncing."""

import math

import numpy as np
import pytest
from engines.worlds import CUBE, DT, G, X, Y, at, box_hull, force_between, part, run, slab, solid

from botrail_usd.folding.world import GROUND, Body
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Inertial, Material, Mesh, Sphere
from botrail_usd.geometry.transforms import angle_between, rotation_matrix, transform_points


@pytest.mark.parametrize("substeps", [None, 1, 4])
def test_free_fall(load, substeps):
    sim = load(part(at(z=5.0)), substeps=substeps)
    run(sim, 0.5)
    assert sim.velocities[0] == pytest.approx((0, 0, -G * 0.5, 0, 0, 0), abs=1e-3)
    assert sim.poses[0, 2] == pytest.approx(5.0 - G * 0.5**2 / 2, abs=0.026)
    assert sim.awake[0]


def test_every_shape_rests_at_its_height(load):
    shapes = [Box(CUBE), Sphere(0.05), Cylinder(0.08, 0.1), box_hull(CUBE)]
    upright = [part(at(i, 0, 0.3), shape=shape) for i, shape in enumerate(shapes)]
    lying = [
        part(at(i, 1, 0.3, X, math.pi / 2), shape=shape)
        for i, shape in enumerate([Capsule(0.05, 0.2), Cylinder(0.05, 0.2)])
    ]
    sim = load(*upright, *lying, ground=0.2)
    run(sim, 1.5)
    assert sim.poses[:, 2] == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize("kind", ["static", "kinematic"])
def test_a_box_rests_on_every_shape(load, kind):
    shapes = [Box((0.5, 0.5, 0.2)), Cylinder(0.3, 0.2), box_hull((0.5, 0.5, 0.2))]
    stands = [Body("stand", kind, at(i, 0, 0.5), (Collider(shape, at(z=0.1)),)) for i, shape in enumerate(shapes)]
    sim = load(*(part(at(i, 0, 0.8)) for i in range(3)), *stands)
    run(sim, 1.0)
    assert sim.poses[:3, :3] == pytest.approx(np.array([(i, 0, 0.75) for i in range(3)]), abs=1e-3)


@pytest.mark.parametrize("side", [0.03, 0.3])
def test_a_tall_stack_stands(load, side):
    sim = load(*(part(at(z=side * (i + 0.5)), (side,) * 3) for i in range(8)))
    run(sim, 3.0)
    assert sim.poses[7, :3] == pytest.approx((0, 0, 7.5 * side), abs=3e-3)


def test_a_fast_part_does_not_pass_through_a_thin_shelf(load):
    sim = load(part(at(z=3.0), (0.04, 0.04, 0.04)), slab("static", at(z=0.5), (1.0, 1.0, 0.02)))
    run(sim, 2.0)
    assert sim.poses[0, 2] == pytest.approx(0.53, abs=1e-3)


def test_a_compound_of_hundreds_rests_on_its_last_colliders(load):
    tiles = [Collider(Box((0.02,) * 3), at(0.02 * (i % 15 - 7), 0.02 * (i // 15 - 7))) for i in range(225)]
    legs = [Collider(Box((0.02, 0.02, 0.2)), at(x, y, -0.1)) for x in (-0.14, 0.14) for y in (-0.14, 0.14)]
    sim = load(Body("table", "dynamic", at(z=0.25), (*tiles, *legs), solid(3.0, (0.3, 0.3, 0.1))))
    run(sim, 1.0)
    assert sim.poses[0, :3] == pytest.approx((0, 0, 0.2), abs=1e-3)


@pytest.mark.parametrize(("centre", "tips"), [(-0.1, False), (0.1, True)])
def test_the_centre_of_mass_decides_whether_a_plank_tips(load, centre, tips):
    size = (0.6, 0.1, 0.02)
    plank = Body("plank", "dynamic", at(z=0.51), (Collider(Box(size)),), solid(1.0, size, (centre, 0, 0)))
    sim = load(plank, slab("static", at(-0.5, 0, 0.25), (1.0, 1.0, 0.5)))
    run(sim, 1.0)
    assert (angle_between(sim.poses[0], plank.pose) > 0.3) == tips
    assert tips or sim.poses[0] == pytest.approx(plank.pose, abs=1e-3)


@pytest.mark.parametrize("rest", [0.0, 1.0])
def test_a_push_meets_the_stated_mass_and_inertia(load, rest):
    axes = rotation_matrix(at(axis=(0.6, 0.0, 0.8), angle=0.7))
    inertial = Inertial(2.0, np.array([0.1, 0.0, 0.05]), axes @ np.diag([0.2, 0.3, 0.4]) @ axes.T)
    pose = at(1, 2, 3, Y, 0.5)
    sim = load(Body("ghost", "dynamic", pose, (), inertial), gravity=(0.0, 0.0, 0.0))
    run(sim, rest)
    force, lever, turn = np.array([0.0, 3.0, 1.0]), np.array([0.2, 0.0, 0.1]), rotation_matrix(pose)
    sim.push(0, force, transform_points(pose, inertial.centre) + lever)
    run(sim, 2 * DT)
    spin = np.linalg.solve(turn @ inertial.inertia @ turn.T, np.cross(lever, force) * DT)
    assert sim.velocities[0] == pytest.approx((*(force * DT / 2.0), *spin), rel=0.01, abs=1e-5)
    assert sim.poses[0] == pytest.approx(pose, abs=1e-3)


def test_a_body_with_no_collider_touches_nothing(load):
    frames = [Body(kind, kind, at(z=0.5), ()) for kind in ("static", "kinematic")]
    sim = load(Body("ghost", "dynamic", at(1, 0, 0.1), (), solid(1.0)), part(at(z=1.0)), *frames)
    run(sim, 1.0)
    assert sim.poses[0, 2] < -4.0
    assert sim.poses[1, 2] == pytest.approx(0.05, abs=1e-3)


def test_a_concave_mesh_holds_what_is_dropped_into_it(load):
    hull = box_hull((0.6, 0.6, 0.4))
    open_top = hull.faces[(hull.vertices[hull.faces][:, :, 2] < 0).any(axis=1)][:, ::-1]
    tub = Body("tub", "static", at(z=0.5), (Collider(Mesh(hull.vertices, open_top), at(z=0.2)),))
    sim = load(part(at(0.1, 0.05, 1.0)), part(at(-0.15, 0, 1.0), shape=Sphere(0.05)), tub)
    run(sim, 1.5)
    assert sim.poses[:2, 2] == pytest.approx(0.55, abs=1e-3)


@pytest.mark.parametrize("friction", [0.2, 0.8])
def test_equal_materials_give_their_friction(load, friction):
    flat = (0.3, 0.3, 0.05)
    floor = slab("static", at(z=0.5), (20.0, 2.0, 0.1), friction)
    pull = 1.5 * friction * G
    sim = load(part(at(z=0.575), flat, friction=friction), floor, gravity=(pull, 0.0, -G))
    run(sim, 1.0)
    assert sim.velocities[0, 0] == pytest.approx(pull - friction * G, rel=0.03)
    sim = load(part(at(z=0.575), flat, friction=friction), floor, gravity=(0.9 * friction * G, 0.0, -G))
    run(sim, 1.0)
    assert abs(sim.poses[0, 0]) < 1e-3


def test_each_collider_of_a_static_body_has_its_own_material(load):
    lanes = tuple(Collider(Box((9.0, 1.0, 0.1)), at(y=y), Material(mu)) for y, mu in ((0, 0.0), (2, 1.0)))
    parts = [part(at(0, y, 0.6), friction=0.3) for y in (0, 2)]
    sim = load(*parts, Body("floor", "static", at(z=0.5), lanes), gravity=(3.0, 0.0, -G))
    run(sim, 1.0)
    assert sim.poses[0, 0] > 0.5
    assert abs(sim.poses[1, 0]) < 1e-3


def test_a_ball_bounces_to_the_square_of_its_restitution(load):
    ball = part(at(z=1.55), shape=Sphere(0.05), restitution=0.7)
    sim = load(ball, slab("static", at(z=0.25), (1.0, 1.0, 0.5), restitution=0.7))
    heights = []
    run(sim, 1.0, lambda _: heights.append(sim.poses[0, 2] - 0.55))
    assert max(heights[55:]) == pytest.approx(0.49, abs=0.05)
    run(sim, 4.0)
    assert sim.poses[0, 2] == pytest.approx(0.55, abs=1e-3)


def test_damping_decays_velocity_exponentially(load):
    sim = load(part(at(z=1.0), linear_damping=1.0, angular_damping=2.0), gravity=(0.0, 0.0, 0.0))
    sim.push(0, np.array([200.0, 0.0, 0.0]), np.array([0.0, 0.005, 1.0]))
    sim.step()
    before = sim.velocities[0].copy()
    run(sim, 1.0)
    assert sim.velocities[0, [0, 5]] / before[[0, 5]] == pytest.approx(np.exp([-1.0, -2.0]), rel=0.03)


def test_contacts_carry_weight_and_friction(load):
    sim = load(part(at(z=0.05), (0.3, 0.3, 0.1), 2.0), part(at(z=0.15)), gravity=(1.0, 0.0, -G))
    run(sim, 0.1)
    contacts = sim.contacts()
    assert contacts.bodies.tolist() == [[GROUND, 0], [0, 1]]
    assert force_between(sim, GROUND, 0) == pytest.approx((3.0, 0, -3 * G), abs=0.3)
    assert force_between(sim, 0, 1) == pytest.approx((1.0, 0, -G), abs=0.1)
    assert contacts.points[:, 2] == pytest.approx((0.0, 0.1), abs=1e-3)


def test_bodies_that_are_merely_near_have_no_contact(load):
    sim = load(part(at(z=0.05)), part(at(0.102, 0, 0.05)))
    run(sim, 0.05)
    assert sim.contacts().bodies.tolist() == [[GROUND, 0], [GROUND, 1]]


def test_bodies_of_one_group_pass_through_each_other(load):
    sim = load(part(at(z=1.0), group="g"), slab("kinematic", at(z=0.5), (1.0, 1.0, 0.1), group="g"))
    run(sim, 1.0)
    assert sim.poses[0, 2] == pytest.approx(0.05, abs=1e-3)
