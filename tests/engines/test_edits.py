"""Velocities, torques and gravity that are set from outside."""

import numpy as np
import pytest
from engines.worlds import DT, ZERO, G, X, Y, arm, at, force_between, gripper, lever, part, run, slab, solid

from botrail_usd.folding.world import GROUND, Body

WEIGHTLESS = {"gravity": (0.0, 0.0, 0.0), "ground": None}


def test_a_velocity_is_that_of_the_centre_of_mass_from_the_first_step(load):
    lopsided = Body("part", "dynamic", at(), part(at()).colliders, solid(1.0, centre=(0.04, 0.0, 0.0)))
    sim, velocity = load(lopsided, **WEIGHTLESS), np.array([0.0, 0.0, 0.2, 0.0, 0.0, np.pi])
    sim.set_velocity(0, velocity)
    assert sim.velocities[0] == pytest.approx(velocity)
    run(sim, 1.0)
    assert sim.poses[0, :3] == pytest.approx((0.08, 0.0, 0.2), abs=1e-3)


@pytest.mark.parametrize("rest", [0.11, 0.12, 0.16, 1.5])
def test_a_velocity_moves_a_body_that_sleeps_or_is_about_to(load, rest):
    sim = load(part(at(z=0.05)))
    run(sim, rest)
    sim.set_velocity(0, np.array([1.0, 0, 0, 0, 0, 0]))
    run(sim, 0.5)
    assert sim.poses[0, 0] == pytest.approx(1 / G, abs=8e-3)


def test_a_floating_base_takes_a_velocity(load):
    links, made = arm(base="floating")
    sim = load(*links, robots=[made], **WEIGHTLESS)
    sim.set_velocity(0, np.array([0.3, 0, 0.1, 0, 0, 0]))
    run(sim, 0.5)
    assert sim.poses[0, :3] == pytest.approx((0.15, 0.0, 0.05), abs=1e-3)


def test_joint_rates_reach_a_mimic(load):
    links, made = gripper(20.0, grips=False)
    sim, rates = load(*links, robots=[made], **WEIGHTLESS), np.array([0.2, -0.1])
    sim.set_powered(0, False)
    sim.set_joint_rates(0, rates)
    assert sim.joint_state(0)[1] == pytest.approx(rates)
    sim.step()
    assert sim.joint_state(0)[1] == pytest.approx(rates, rel=0.05)


def test_a_twist_is_in_world_axes_and_lasts_one_step(load):
    sim = load(part(at(axis=X, angle=1.0)), **WEIGHTLESS)
    run(sim, 1.0)
    sim.twist(0, np.array([0.0, 0.0, 0.1]))
    run(sim, 0.1)
    assert sim.velocities[0] == pytest.approx((0, 0, 0, 0, 0, 0.1 * DT * 600), abs=1e-3)


def test_a_twist_loads_a_servo(load):
    links, made = lever(positions=[0.5])
    sim = load(*links, robots=[made], **WEIGHTLESS)
    run(sim, 0.5, lambda _: (sim.joint_efforts(0), sim.twist(1, 3.0 * np.array(Y))))
    assert sim.joint_efforts(0) == pytest.approx([-3.0], rel=0.02)


def test_new_gravity_reaches_sleepers_and_the_absent(load):
    sim = load(part(at(z=0.05)), part(at(1.0, z=0.05)))
    sim.set_present(1, False)
    run(sim, 1.5)
    sim.set_gravity((0.0, 0.0, 2.0))
    sim.step()
    sim.set_present(1, True)
    run(sim, 0.5)
    assert sim.velocities[:, 2] == pytest.approx((1.02, 1.0), abs=0.01)
    sim.set_gravity((0.0, 0.0, 0.0))
    run(sim, 0.5)
    assert sim.velocities[:, 2] == pytest.approx((1.02, 1.0), abs=0.01)


def test_welds_belts_and_contacts_follow_new_gravity(load):
    links, made = lever()
    riders = part(at(0.5, z=1.0)), slab("belt", at(y=2.0, z=0.5), (2.0, 0.4, 0.02)), part(at(y=2.0, z=0.56))
    sim = load(*links, *riders, part(at(3.0, z=0.05)), robots=[made])
    sim.set_ignored(3, "robot", True)
    sim.grasp(3, 2, at())
    sim.set_gravity((0.0, 0.0, -3.0))
    sim.step()
    assert force_between(sim, GROUND, 6)[2] == pytest.approx(-3.0, rel=0.1)
    sim.set_surface_velocity(4, np.array([0.1, 0.0, 0.0]), ZERO)
    run(sim, 0.6, lambda _: sim.joint_efforts(0))
    assert sim.joint_efforts(0) == pytest.approx([-3.0 * (2 * 0.25 + 0.5)], rel=0.03)
    assert sim.poses[5, 2] == pytest.approx(0.56, abs=2e-4)
    assert sim.velocities[5, :3] == pytest.approx((0.1, 0, 0), abs=2e-3)
