"""Welds, holds and friction grasps."""

import math

import numpy as np
import pytest
from engines.worlds import (
    DT,
    LEVER_TORQUE,
    G,
    X,
    Z,
    at,
    follow,
    force_between,
    gripper,
    lever,
    move,
    part,
    ramp,
    run,
    slab,
)

from botrail_usd.folding.world import Drive
from botrail_usd.geometry.transforms import compose, relative

BLOCK = (0.05, 0.05, 0.05)


@pytest.mark.parametrize("hint", [(), ((3, 2),)], ids=["unannounced", "announced"])
def test_a_welded_part_does_not_jump_rides_the_link_and_leaves_with_its_velocity(load, hint):
    bodies, made = lever(axis=Z)
    pose = at(0.6, 0, 1.0, X, 0.3)
    sim = load(*bodies, part(pose, BLOCK, 0.5), robots=[made], grasps=hint)
    sim.grasp(3, 2, relative(bodies[2].pose, pose))
    for _ in range(100):
        sim.step()
        assert sim.poses[3] == pytest.approx(pose, abs=1e-3)
    follow(sim, lambda t: [2.0 * ramp(t, 2.0)], 1.0)
    assert sim.poses[3] == pytest.approx(compose(at(angle=1.0), pose), abs=3e-3)
    sim.release(3)
    run(sim, 0.1)
    expected = (-0.9 * math.sin(1.0), 0.9 * math.cos(1.0), -G * 0.1)
    assert sim.velocities[3, :3] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(("share", "holds"), [(1.1, True), (0.9, False)])
def test_a_welded_part_loads_the_arm(load, share, holds):
    bodies, made = lever(Drive(share * (LEVER_TORQUE + 2.0 * G * 0.6), 5.0, 0.05))
    sim = load(*bodies, part(at(0.6, 0, 1.0), mass=2.0), robots=[made])
    sim.grasp(3, 2, at(0.1))
    assert (follow(sim, lambda _: [0.0], 1.0)[0] < 0.02) == holds


def test_a_sleeper_is_picked_up_and_dropped_twice(load):
    bodies, made = gripper(40.0, grips=False)
    sim = load(*bodies, part(at(z=0.025), BLOCK, 0.4), robots=[made], grasps=((4, 1),))
    for _ in range(2):
        run(sim, 1.5)
        sim.grasp(4, 1, relative(bodies[1].pose, sim.poses[4]))
        follow(sim, lambda t: (0.1 * ramp(t, 0.5), 0.04), 2.0)
        assert sim.poses[4, 2] == pytest.approx(0.125, abs=2e-3)
        sim.release(4)
        follow(sim, lambda t: (0.1 - 0.1 * ramp(t, 1.0), 0.04), 1.0)
        assert sim.poses[4, 2] == pytest.approx(0.025, abs=1e-3)


def test_a_held_part_goes_where_it_is_moved_pushes_and_leaves_with_its_velocity(load):
    hand = slab("kinematic", at(z=0.3), BLOCK)
    sim = load(part(at(z=0.05)), hand, part(at(0.3, 0, 0.05), mass=50.0))
    run(sim, 1.5)
    sim.grasp(0, 1, at(z=-0.25))
    run(sim, 1.0, lambda t: move(sim, 0, at(0.3 * t, 0, 0.05)))
    assert sim.poses[[0, 2], 0] == pytest.approx((0.3, 0.4), abs=3e-3)
    run(sim, 1.0, lambda t: move(sim, 0, at(0.3 - 0.5 * t, 0, 0.05 + t)))
    assert sim.poses[0] == pytest.approx(at(-0.2, 0, 1.05), abs=1e-5)
    sim.release(0)
    sim.step()
    assert sim.velocities[0, :3] == pytest.approx((-0.5, 0.0, 1.0 - G * DT), abs=0.01)
    run(sim, 1.5)
    assert sim.poses[0, 2] == pytest.approx(0.05, abs=1e-3)


def test_a_part_held_still_stays_in_the_air_and_falls_on_release(load):
    sim = load(part(at(z=1.0)), slab("kinematic", at(z=1.3), BLOCK))
    sim.grasp(0, 1, at(z=-0.3))
    run(sim, 1.5)
    assert sim.poses[0] == pytest.approx(at(z=1.0), abs=1e-6)
    sim.release(0)
    run(sim, 0.2)
    assert sim.velocities[0, 2] == pytest.approx(-G * 0.2, rel=0.01)


def test_an_ignored_group_lets_a_part_through_until_it_is_heeded_again(load):
    shelves = [slab("kinematic", at(z=z), (1.0, 1.0, 0.1), group="shelves") for z in (2.0, 0.5)]
    sim = load(part(at(z=2.1)), part(at(0.3, 0, 2.1)), *shelves)
    run(sim, 1.5)
    sim.set_ignored(0, "shelves", True)
    run(sim, 0.35)
    sim.set_ignored(0, "shelves", False)
    run(sim, 1.0)
    assert sim.poses[:2, 2] == pytest.approx((0.6, 2.1), abs=1e-3)


def test_fingers_close_through_an_ignored_part(load):
    bodies, made = gripper(40.0, grips=False)
    sim = load(*bodies, part(at(z=0.025), BLOCK, 0.4), robots=[made])
    sim.set_ignored(4, "robot", True)
    assert follow(sim, lambda t: (0.0, 0.04 - 0.03 * ramp(t, 0.5)), 0.6).max() < 1e-3
    assert sim.poses[4] == pytest.approx(at(z=0.025), abs=1e-3)


def close_on_block(load, force):
    bodies, made = gripper(force)
    sim = load(*bodies, part(at(z=0.025), BLOCK, 0.4, friction=0.8), robots=[made])
    follow(sim, lambda t: (0.0, 0.04 - 0.018 * ramp(t, 0.5)), 0.8)
    return sim


@pytest.mark.parametrize("force", [5.0, 40.0])
def test_each_finger_presses_with_the_drives_force(load, force):
    sim = close_on_block(load, force)
    assert [force_between(sim, finger, 4)[1] for finger in (2, 3)] == pytest.approx([force, -force], rel=0.1)
    assert sim.joint_state(0)[0][1] == pytest.approx(0.025, abs=1e-3)


@pytest.mark.parametrize(("force", "height"), [(40.0, 0.225), (8.0, 0.225), (0.5, 0.025)])
def test_friction_holds_a_part_or_drops_it(load, force, height):
    sim = close_on_block(load, force)
    follow(sim, lambda t: (0.2 * ramp(t, 1.0), 0.022), 2.5)
    assert sim.poses[4, :3] == pytest.approx((0, 0, height), abs=5e-3)
    follow(sim, lambda t: (0.2, 0.022 + 0.018 * ramp(t, 0.3)), 1.0)
    assert sim.poses[4, 2] == pytest.approx(0.025, abs=1e-3)


def test_kinematic_fingers_close_on_a_held_part_without_disturbing_it(load):
    fingers = [slab("kinematic", at(0, y, 0.03), (0.02, 0.01, 0.05), group="robot") for y in (0.04, -0.04)]
    sim = load(part(at(z=0.025), BLOCK), *fingers)
    sim.set_ignored(0, "robot", True)
    sim.grasp(0, 1, at(0, -0.04, -0.005))
    run(sim, 0.5, lambda t: sim.move(np.array([1, 2]), np.array([at(0, s * 0.04 * (1 - t), 0.03) for s in (1, -1)])))
    assert not (sim.contacts().bodies >= 1).any()
    sim.release(0)
    run(sim, 0.3)
    assert sim.poses[0] == pytest.approx(at(z=0.025), abs=1e-3)
