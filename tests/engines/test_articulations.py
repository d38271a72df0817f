"""Servoed joints, and the three kinds of base."""

import math

import numpy as np
import pytest
from engines.worlds import (
    BARE,
    DT,
    LEVER_INERTIA,
    LEVER_TORQUE,
    G,
    X,
    Y,
    Z,
    arm,
    at,
    follow,
    force_between,
    gripper,
    joint,
    lever,
    link,
    link_poses,
    part,
    ramp,
    robot,
    run,
    slab,
)

from botrail_usd.cell.robot import Mimic
from botrail_usd.folding.world import GROUND, Drive
from botrail_usd.geometry.transforms import compose, transform_points


def start(load, made, *others, **options):
    bodies, articulation = made
    return load(*bodies, *others, robots=[articulation], **options)


def test_an_arm_holds_its_pose_though_its_base_overlaps_the_ground_and_a_stand(load):
    sim = start(load, arm(positions=(0.3, -0.2, 0.4)), slab("static", at(), (0.5, 0.5, 0.1)))
    assert sim.joint_state(0)[0] == pytest.approx((0.3, -0.2, 0.4), abs=1e-6)
    assert follow(sim, lambda _: (0.3, -0.2, 0.4), 1.0).max() < 2e-3
    assert len(sim.contacts().bodies) == 0


@pytest.mark.parametrize("substeps", [None, 1, 4])
def test_an_arm_follows_a_fast_move(load, substeps):
    sim = start(load, arm(), substeps=substeps)
    run(sim, 1.0)
    assert follow(sim, lambda t: ramp(t, 1.0) * np.array([1.5, -1.0, 1.2]), 1.3).max() < math.radians(0.4)
    assert sim.joint_state(0)[1] == pytest.approx(0.0, abs=0.01)


@pytest.mark.parametrize("substeps", [None, 4])
@pytest.mark.parametrize(("share", "holds"), [(1.1, True), (0.9, False)])
def test_the_force_cap_limits(load, share, holds, substeps):
    sim = start(load, lever(Drive(share * LEVER_TORQUE, 5.0, 0.0)), substeps=substeps)
    assert (follow(sim, lambda _: [0.0], 1.0)[0] < 0.01) == holds


@pytest.mark.parametrize("armature", [0.0, 0.5])
def test_a_capped_joint_accelerates_its_link_and_its_armature(load, armature):
    sim = start(load, lever(Drive(1.0, 50.0, armature), Z))
    sim.drive(0, np.array([3.0]), np.zeros(1))
    run(sim, 0.3)
    assert sim.joint_state(0)[1][0] == pytest.approx(0.3 / (LEVER_INERTIA + armature), rel=0.03)


def test_a_joint_keeps_to_its_rated_speed(load):
    sim = start(load, lever(Drive(200.0, 0.5, 0.05), Z))
    sim.drive(0, np.array([1.0]), np.zeros(1))
    run(sim, 1.0)
    assert np.concatenate(sim.joint_state(0)) == pytest.approx((0.5, 0.5), rel=0.03)
    run(sim, 2.0)
    assert sim.joint_state(0)[0] == pytest.approx(1.0, abs=2e-3)


def test_a_continuous_joint_does_not_wrap(load):
    sim = start(load, lever(axis=Z))
    assert follow(sim, lambda t: [-9.0 * ramp(t, 3.0)], 3.0)[0] < 0.01


def test_a_power_cut_folds_the_arm_to_rest_and_power_lifts_it_again(load):
    sim = start(load, lever())
    run(sim, 1.5)
    sim.set_powered(0, False)
    run(sim, 0.5)
    assert sim.joint_state(0)[0][0] > 0.8
    run(sim, 12.0)
    assert sim.joint_state(0)[0][0] == pytest.approx(math.pi / 2, abs=0.15)
    assert abs(sim.joint_state(0)[1][0]) < 0.02
    sim.set_powered(0, True)
    run(sim, 1.5)
    assert sim.joint_state(0)[0][0] == pytest.approx(0.0, abs=2e-3)


@pytest.mark.parametrize("powered", [False, True])
def test_a_joint_stops_at_its_limit(load, powered):
    sim = start(load, lever(limits={"lower": -0.2, "upper": 0.6}, powered=powered))
    follow(sim, lambda t: [ramp(t, 1.0)], 1.5)
    assert sim.joint_state(0)[0][0] == pytest.approx(0.6, abs=5e-3)


def test_a_push_on_a_bare_frame_turns_the_joint(load):
    sim = start(load, lever(Drive(1.0, 50.0, 0.0), Z))
    run(sim, 1.5)
    run(sim, 0.05, lambda _: sim.push(2, np.array([0.0, 10.0, 0.0]), np.array([0.5, 0.0, 1.0])))
    assert sim.joint_state(0)[1][0] == pytest.approx((5.0 - 1.0) * 0.05 / LEVER_INERTIA, rel=0.05)


def test_a_mimic_joint_follows_with_its_multiplier_and_offset(load):
    plate = link(1.0, (0.3, 0.3, 0.02))
    joints = [
        joint("lead", "prismatic", 0, at(1.0)),
        joint("copy", "prismatic", 0, at(2.0), mimic=Mimic("lead", -2.0, 0.1)),
    ]
    sim = start(load, robot([BARE, plate, plate], joints, at(z=1.0)), part(at(2.0, 0, 1.16)))
    follow(sim, lambda t: [-0.1 * ramp(t, 1.0)], 1.5)
    assert sim.poses[3, 2] == pytest.approx(1.36, abs=2e-3)


def test_joint_frames_and_bare_links_put_the_colliders_where_the_model_says(load):
    joints = [
        joint("yaw", "revolute", 0, at(0.1, 0, 0.2), Z),
        joint("branch", "fixed", 0, at(-0.5)),
        joint("roll", "revolute", 1, at(0.2, 0, 0, X, 0.4), X, joint_from_child=at(0.1, 0.2, 0.0, X, -0.7)),
        joint("tool", "fixed", 3, at(0.2, angle=0.5), joint_from_child=at(0.1)),
    ]
    links = [BARE, BARE, link(1.0), link(1.0, (0.05,) * 3), link(1.0, (0.2, 0.2, 0.02), (0.1, 0.0, 0.0))]
    bodies, made = robot(links, joints, at(z=0.5, angle=1.0), (0.2, 0.3))
    before, after = (
        transform_points(link_poses(made.model, bodies[0].pose, np.array(q))[4], (0.1, 0.0, 0.035))
        for q in ((0.2, 0.3), (1.2, 0.3))
    )
    sim = start(load, (bodies, made), part(at(*before), (0.05,) * 3, 0.2))
    assert follow(sim, lambda t: (0.2 + ramp(t, 2.0), 0.3), 2.2).max() < 5e-3
    assert sim.poses[5, :3] == pytest.approx(after, abs=3e-3)
    assert force_between(sim, 4, 5)[2] == pytest.approx(-0.2 * G, rel=0.05)


def test_the_links_of_a_robot_pass_through_each_other(load):
    sim = start(load, arm())
    assert follow(sim, lambda t: (0.0, 0.0, math.pi * ramp(t, 1.5)), 1.7).max() < 0.01


def test_a_link_wakes_and_pushes_a_part(load):
    sim = start(load, lever(axis=Z), part(at(0.4, 0.2, 1.0)), slab("static", at(z=0.9), (2.0, 2.0, 0.1)))
    run(sim, 1.5)
    follow(sim, lambda t: [0.8 * ramp(t, 1.5)], 1.5)
    assert math.atan2(sim.poses[3, 1], sim.poses[3, 0]) > 0.9


def test_a_link_is_stopped_by_a_static_body(load):
    sim = start(load, lever(powered=False), slab("static", at(0.45, 0, 0.475), (0.1, 0.1, 0.95)))
    run(sim, 1.0)
    assert sim.joint_state(0)[0][0] == pytest.approx(0.05, abs=5e-3)


def test_fingers_without_a_load_follow_their_command(load):
    sim = start(load, gripper(40.0))
    assert follow(sim, lambda t: (0.0, 0.04 - 0.03 * ramp(t, 0.5)), 1.0)[1] < 1e-3


def test_an_arm_rides_a_vehicle_that_drives_and_pivots(load):
    def path(t):
        return at(ramp(t, 2.5), 0, 0.3, angle=1.5 * ramp(t - 1.0, 2.0))

    vehicle = slab("kinematic", path(0.0), (0.6, 0.6, 0.3))
    sim = start(load, arm(path(0.0), base="carried"), vehicle, part(at(0.6, 0, 0.855), (0.05,) * 3, 0.2, friction=1.0))
    run(sim, 1.5)
    sags = []

    def drive(t):
        sim.move(np.array([0, 4]), np.array([path(t), path(t)]))
        sags.append(np.abs(sim.joint_state(0)[0]).max())

    run(sim, 3.0, drive)
    run(sim, 0.3)
    assert max(sags) < 5e-3
    assert sim.poses[5, :3] == pytest.approx(compose(path(3.0), at(0.6, 0, 0.555))[:3], abs=0.01)


def test_a_floating_base_falls_and_stands_on_its_leg(load):
    links = [link(2.0, centre=(0.02, 0.0, 0.05)), link(1.0, (0.4, 0.4, 0.04))]
    sim = start(load, robot(links, [joint("leg", "prismatic", 0, at(z=-0.2))], at(z=0.24), base="floating"))
    run(sim, 0.05)
    assert sim.velocities[0, 2] == pytest.approx(-G * 0.05, rel=0.01)
    run(sim, 1.5)
    assert sim.poses[0] == pytest.approx(at(z=0.22), abs=2e-3)
    follow(sim, lambda t: [-0.1 * ramp(t, 1.0)], 1.1)
    assert sim.poses[0, 2] == pytest.approx(0.32, abs=2e-3)
    assert force_between(sim, GROUND, 1)[2] == pytest.approx(-3 * G, rel=0.05)


@pytest.mark.parametrize(("base", "height"), [("fixed", 0.5), ("floating", 0.05)])
def test_a_model_with_no_moving_joint(load, base, height):
    made = robot([BARE, link(1.0, (0.3, 0.3, 0.1))], [joint("weld", "fixed", 0, axis=Y)], at(z=0.5), base=base)
    sim = start(load, made, part(at(z=0.6)))
    sim.drive(0, np.zeros(0), np.zeros(0))
    run(sim, 100 * DT)
    assert sim.joint_state(0)[0].shape == (0,)
    assert sim.poses[2, 2] == pytest.approx(height + 0.1, abs=2e-3)


def _disturbances():
    def block(sim):
        sim.place(3, at(0.3, 0, 1.2))
        sim.set_velocity(3, np.array([0, 0, -3.0, 0, 0, 0]))

    return {
        "a command": lambda sim: sim.drive(0, np.array([0.2]), np.zeros(1)),
        "a power cut": lambda sim: sim.set_powered(0, False),
        "more gravity": lambda sim: sim.set_gravity((0, 0, -3 * G)),
        "a push": lambda sim: sim.push(1, np.array([0, 0, -2000.0]), sim.poses[1, :3] + (0.3, 0, 0)),
        "a spin": lambda sim: sim.set_joint_rates(0, np.array([3.0])),
        "a falling block": block,
    }


@pytest.mark.parametrize("disturb", [pytest.param(act, id=name) for name, act in _disturbances().items()])
def test_a_robot_that_has_stood_for_long_answers_as_one_that_has_not(load, disturb):
    swings = []
    for seconds in (0.05, 3.0):
        sim = start(load, lever(Drive(1.5 * LEVER_TORQUE, 5.0, 0.0)), part(at(5, 0, 0.05), mass=5.0))
        run(sim, seconds)
        disturb(sim)
        swings.append(max(abs(sim.step() or sim.joint_state(0)[0][0]) for _ in range(15)))
        sim.close()
    assert swings[0] > 0.02
    assert swings[1] == pytest.approx(swings[0], rel=0.2)
