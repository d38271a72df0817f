"""Kinematic bodies, and what wakes a sleeper."""

import math

import pytest
from engines.worlds import DT, G, Y, at, move, part, ramp, run, slab

from botrail_usd.geometry.shapes import Sphere
from botrail_usd.geometry.transforms import angle_between, compose

LONG_REST = 1.5


def deck_with_stack(load):
    sim = load(part(at(0.2, 0, 0.6)), part(at(0.2, 0, 0.7)), slab("kinematic", at(z=0.5), (1.0, 1.0, 0.1)))
    run(sim, LONG_REST)
    return sim


@pytest.mark.parametrize(
    "path",
    [
        lambda s: at(s, 0, 0.5),
        lambda s: at(z=0.5 + s),
        lambda s: at(z=0.5 - 0.4 * s),
        lambda s: at(z=0.5, angle=1.5 * s),
    ],
    ids=["drives", "lifts", "lowers", "pivots"],
)
def test_a_deck_carries_a_stack_and_then_stands_still(load, path):
    sim = deck_with_stack(load)
    run(sim, 2.0, lambda t: move(sim, 2, path(ramp(t, 2.0))))
    assert sim.awake[2]
    run(sim, 0.5)
    for body, height in enumerate((0.1, 0.2)):
        assert sim.poses[body] == pytest.approx(compose(path(1.0), at(0.2, 0, height)), abs=3e-3)


def test_a_crawling_deck_never_leaves_its_load_behind(load):
    sim = deck_with_stack(load)
    run(sim, 3.0, lambda t: move(sim, 2, at(0.002 * t, 0, 0.5)))
    assert sim.poses[:2, 0] == pytest.approx(0.206, abs=3e-4)


def test_forks_lift_a_resting_part_off_its_stand(load):
    stands = [slab("static", at(0, y, 0.1), (0.4, 0.05, 0.2)) for y in (-0.15, 0.15)]
    sim = load(part(at(z=0.25), (0.4, 0.4, 0.1), 20.0), slab("kinematic", at(z=0.1), (0.4, 0.2, 0.04)), *stands)
    run(sim, LONG_REST)
    run(sim, 2.0, lambda t: move(sim, 1, at(z=0.1 + 0.1 * t)))
    assert sim.poses[0, :3] == pytest.approx((0, 0, 0.37), abs=1e-3)


def test_a_pusher_wakes_the_row_that_it_meets(load):
    row = [part(at(0.12 * i, 0, 0.05)) for i in range(3)]
    sim = load(*row, slab("kinematic", at(-0.3, 0, 0.06), (0.1, 0.4, 0.1)))
    run(sim, LONG_REST)
    run(sim, 2.0, lambda t: move(sim, 3, at(-0.3 + 0.25 * t, 0, 0.06)))
    assert sim.poses[:3, 0] == pytest.approx((0.3, 0.4, 0.5), abs=3e-3)


@pytest.mark.parametrize(
    "remove",
    [
        lambda sim: sim.set_present(2, False),
        lambda sim: sim.place(2, at(5.0, 0, 0.5)),
        lambda sim: move(sim, 2, at(z=-0.2)),
    ],
    ids=["absent", "placed", "moved"],
)
def test_a_stack_falls_when_its_support_goes(load, remove):
    sim = deck_with_stack(load)
    remove(sim)
    run(sim, 0.2)
    assert sim.velocities[:2, 2] == pytest.approx(-G * 0.2, rel=0.11)
    assert sim.poses[:2, 0] == pytest.approx(0.2, abs=1e-3)


def test_an_absent_part_stays_put_touches_nothing_and_comes_back(load):
    sim = load(part(at(z=0.5)), part(at(z=1.0)))
    sim.set_present(0, False)
    run(sim, LONG_REST)
    assert sim.poses[:, 2] == pytest.approx((0.5, 0.05), abs=1e-3)
    sim.place(0, at(z=0.3))
    sim.set_present(0, True)
    run(sim, 1.0)
    assert sim.poses[:, 2] == pytest.approx((0.15, 0.05), abs=1e-3)


def test_a_placed_part_starts_from_rest_and_drops_what_it_bore(load):
    sim = load(part(at(z=0.05)), part(at(z=0.15)), part(at(3.0, 0, 50.0)))
    run(sim, LONG_REST)
    sim.place(0, at(1.0, 0, 0.05))
    sim.place(2, at(2.0, 0, 1.0))
    sim.step()
    assert sim.velocities[2, 2] == pytest.approx(-G * DT, rel=0.01)
    run(sim, 1.0)
    assert sim.poses[:, 0] == pytest.approx((1.0, 0.0, 2.0), abs=2e-3)
    assert sim.poses[:, 2] == pytest.approx(0.05, abs=1e-3)


def test_a_falling_part_knocks_a_sleeper_over(load):
    plank = part(at(-0.05, 0, 0.51), (0.6, 0.1, 0.02), 0.2)
    sim = load(plank, part(at(0.2, 0, 8.0), mass=2.0), slab("static", at(-0.5, 0, 0.25), (1.0, 1.0, 0.5)))
    run(sim, 1.4)
    assert angle_between(sim.poses[0], plank.pose) > 0.3


def test_a_slow_topple_is_not_taken_for_rest(load):
    lean = math.atan2(0.1, 1.0) + 0.0005
    pole = part(compose(at(axis=Y, angle=lean), at(-0.05, 0, 0.5)), (0.1, 0.1, 1.0))
    sim = load(pole)
    run(sim, 4.0)
    assert sim.poses[0, 2] == pytest.approx(0.05, abs=2e-3)


def test_a_slow_fall_and_a_slow_roll_are_not_taken_for_rest(load):
    sim = load(part(at(z=1.0)), gravity=(0.0, 0.0, -0.05))
    run(sim, 3.0)
    assert sim.poses[0, 2] == pytest.approx(1.0 - 0.05 * 9 / 2, abs=5e-3)
    sim = load(part(at(z=0.05), shape=Sphere(0.05)), gravity=(0.1, 0.0, -G))
    run(sim, 3.0)
    assert sim.poses[0, 0] == pytest.approx(0.1 / (1 + 2 / 3) * 9 / 2, rel=0.05)


def test_what_rests_goes_to_sleep_and_only_awake_rows_change(load):
    sim = load(part(at(z=0.3)), part(at(z=0.5)), slab("kinematic", at(2.0, 0, 0.5), (0.2, 0.2, 0.2)))
    for _ in range(300):
        before = sim.poses.copy()
        sim.step()
        assert (sim.poses == before)[~sim.awake].all()
    assert not sim.awake.any()
