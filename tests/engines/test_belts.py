"""Belts carry by friction."""

import math
from dataclasses import replace

import numpy as np
import pytest
from engines.worlds import ZERO, G, at, box_hull, force_between, part, run, slab

from botrail_usd.folding.world import Body
from botrail_usd.geometry.shapes import Box, Collider, Cylinder, Hull, Mesh
from botrail_usd.geometry.transforms import angle_between, compose, relative

TOP = 0.5


def conveyor(x=0.0, length=12.0, heading=0.0):
    """A belt and its bed."""
    belt = slab("belt", at(x, 0, TOP + 0.0002 - 0.005, angle=heading), (length, 0.4, 0.01))
    return belt, slab("static", at(x, 0, TOP - 0.05, angle=heading), (length, 0.4, 0.1))


def start(sim, belt, speed):
    sim.set_surface_velocity(belt, np.array([speed, 0.0, 0.0]), ZERO)


@pytest.mark.parametrize("speed", [0.005, 0.25, 2.0, -0.5])
def test_a_belt_wakes_its_load_carries_it_at_speed_and_stops_it(load, speed):
    sim = load(part(at(z=TOP + 0.05)), *conveyor())
    run(sim, 1.5)
    assert sim.poses[0, :3] == pytest.approx((0, 0, TOP + 0.05), abs=1e-3)
    start(sim, 1, speed)
    run(sim, 0.6)
    before = sim.poses[0, 0]
    run(sim, 1.5)
    assert sim.poses[0, 0] - before == pytest.approx(1.5 * speed, rel=0.01)
    assert sim.poses[0, 1:3] == pytest.approx((0, TOP + 0.05), abs=2e-3)
    start(sim, 1, 0.0)
    run(sim, 0.6)
    assert sim.velocities[0] == pytest.approx(0.0, abs=1e-3)


def test_a_belt_accelerates_its_load_at_mu_g_in_its_own_axes(load):
    sim = load(part(at(z=TOP + 0.05)), *conveyor(heading=math.pi / 2))
    run(sim, 0.2)
    start(sim, 1, 2.0)
    run(sim, 0.2)
    assert sim.velocities[0, :2] == pytest.approx((0.0, 0.5 * G * 0.2), abs=0.05)


@pytest.mark.parametrize("shape", [Cylinder(0.04, 0.1), box_hull((0.1, 0.1, 0.1))], ids=["can", "hull"])
@pytest.mark.parametrize("bed_kind", [Hull, Mesh])
def test_other_shapes_ride_upright_and_straight_over_other_beds(load, shape, bed_kind):
    belt, bed = conveyor()
    solid = box_hull(bed.colliders[0].shape.size)
    bed = replace(bed, colliders=(Collider(bed_kind(solid.vertices, solid.faces)),))
    sim = load(part(at(z=TOP + 0.05), shape=shape), belt, bed)
    start(sim, 1, 1.0)
    run(sim, 0.3)
    before = sim.poses[0, 0]
    run(sim, 1.0)
    assert sim.poses[0, :3] == pytest.approx((before + 1.0, 0, TOP + 0.05), abs=5e-3)
    assert angle_between(sim.poses[0], at()) < 0.05


def test_a_part_far_from_the_belts_origin_loses_only_its_run_up(load):
    sim = load(part(at(z=TOP + 0.05)), *conveyor(5.0))
    run(sim, 1.5)
    start(sim, 1, 0.25)
    run(sim, 1.0)
    assert sim.poses[0, 0] == pytest.approx(0.25 - 0.25**2 / (2 * 0.5 * G), abs=3e-3)


def test_one_belt_hands_over_to_the_next(load):
    sim = load(part(at(-0.3, 0, TOP + 0.05)), *conveyor(-1.0, 2.0), *conveyor(1.0, 2.0))
    start(sim, 1, 0.3)
    start(sim, 3, 0.5)
    run(sim, 2.0)
    assert sim.velocities[0, 0] == pytest.approx(0.5, rel=0.01)
    # Where it would be had it kept the first belt's speed until its tail had left, and had it lost no time at all.
    assert 0.05 + 0.5 * (2.0 - 0.35 / 0.3 - 0.08) < sim.poses[0, 0] < 0.5
    assert sim.poses[0, 1:3] == pytest.approx((0, TOP + 0.05), abs=5e-3)
    assert angle_between(sim.poses[0], at()) < 0.05


def test_parts_accumulate_against_a_stopper_and_leave_when_it_goes(load):
    parts = [part(at(-0.2 * i, 0, TOP + 0.05)) for i in range(3)]
    sim = load(*parts, slab("kinematic", at(0.31, 0, TOP + 0.11), (0.02, 0.4, 0.2)), *conveyor())
    start(sim, 4, 0.25)
    run(sim, 4.0)
    assert sim.poses[:3, 0] == pytest.approx((0.25, 0.15, 0.05), abs=2e-3)
    assert force_between(sim, 0, 3)[0] < -0.5 * 3 * 0.5 * G
    sim.set_present(3, False)
    run(sim, 0.5)
    assert sim.velocities[:3, 0] == pytest.approx(0.25, rel=0.01)


@pytest.mark.parametrize("shape", [Box, box_hull])
def test_a_curved_belt_turns_its_load_about_its_origin(load, shape):
    segments = [Collider(shape((0.4, 0.13, 0.01)), compose(at(angle=0.1 * i), at(1.0))) for i in range(-2, 18)]
    sim = load(part(at(3.0, 1.0, TOP + 0.05)), Body("curve", "belt", at(2.0, 1.0, TOP - 0.005), tuple(segments)))
    sim.set_surface_velocity(1, ZERO, np.array([0.0, 0.0, 0.4]))
    run(sim, 0.5)
    before = math.atan2(sim.poses[0, 1] - 1.0, sim.poses[0, 0] - 2.0)
    run(sim, 3.0)
    x, y, z = sim.poses[0, :3] - (2.0, 1.0, TOP)
    assert math.atan2(y, x) - before == pytest.approx(1.2, rel=0.01)
    assert (math.hypot(x, y), z) == pytest.approx((1.0, 0.05), abs=0.005)
    assert angle_between(sim.poses[0], at(angle=math.atan2(y, x))) < 0.05


@pytest.mark.parametrize("engine", ["bullet"])
@pytest.mark.parametrize(
    ("masses", "speed", "heading", "seconds"),
    [
        ([8.0] * 4, 0.4, 0.0, 30.0),
        ([0.2] * 4, 0.1, math.pi, 20.0),
        ([25.0] * 12, 1.0, math.pi / 6, 12.0),
        ([0.2, 25.0] * 2, 0.4, math.pi / 2, 8.0),
    ],
    ids=["cases", "slow", "long", "light and heavy"],
)
@pytest.mark.slow
def test_a_queue_stays_square_and_centred(load, masses, speed, heading, seconds):
    frame = at(angle=heading)
    places = [at(5.0 - 0.4 * i, 0, TOP + 0.125) for i in range(len(masses))]
    cases = [
        part(compose(frame, compose(place, at(-0.3 * speed * (i + 1)))), (0.4, 0.3, 0.25), mass)
        for i, (place, mass) in enumerate(zip(places, masses, strict=True))
    ]
    stop = slab("static", compose(frame, at(5.22, 0, TOP + 0.11)), (0.04, 0.4, 0.2))
    sim = load(*cases, *conveyor(heading=heading), stop)
    start(sim, len(cases), speed)
    run(sim, seconds)
    for body, place in enumerate(places):
        pose = relative(frame, sim.poses[body])
        assert pose[:3] == pytest.approx(place[:3], abs=3e-3)
        assert angle_between(pose, place) < 0.01


def test_a_skewed_part_squares_up_against_a_stop(load):
    stop = slab("static", at(0.5, 0, TOP + 0.06), (0.02, 1.0, 0.1))
    belt = slab("belt", at(z=TOP - 0.005), (4.0, 1.0, 0.01))
    sim = load(part(at(z=TOP + 0.05, angle=0.25), (0.4, 0.3, 0.1)), belt, stop)
    start(sim, 1, 0.5)
    run(sim, 5.0)
    assert angle_between(sim.poses[0], at()) < 0.02


def test_a_slanted_rail_leads_a_part_across_the_belt(load):
    rail = slab("static", at(0.7, 0, TOP + 0.06, angle=math.pi / 6), (4.0, 0.02, 0.1))
    belt = slab("belt", at(z=TOP - 0.005), (6.0, 3.0, 0.01))
    sim = load(part(at(z=TOP + 0.05), (0.3, 0.2, 0.1)), belt, rail)
    start(sim, 1, 0.5)
    run(sim, 4.0)
    assert sim.poses[0, 1] > 0.3
