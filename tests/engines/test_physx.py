"""Facts that depend on how PhysX is set up and read."""

import math
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from engines.worlds import (
    BARE,
    DT,
    ZERO,
    G,
    X,
    Y,
    Z,
    arm,
    at,
    box_hull,
    follow,
    force_between,
    gripper,
    joint,
    lever,
    link,
    link_poses,
    move,
    part,
    ramp,
    robot,
    run,
    slab,
)

from botrail_usd.cell.robot import Mimic
from botrail_usd.engines.registry import installed_engines
from botrail_usd.errors import BotrailError
from botrail_usd.folding.world import GROUND, Body, Drive
from botrail_usd.geometry.shapes import Box, Collider, Mesh
from botrail_usd.geometry.transforms import angle_between, compose, relative


@pytest.fixture(params=["physx", "isaacsim"] if "isaacsim" in installed_engines() else ["physx"])
def engine(request):
    wanted = os.environ["CELL_ENGINES"].split(",") if os.environ.get("CELL_ENGINES") else installed_engines()
    if request.param not in wanted:
        pytest.skip("PhysX is not among the engines under test")
    return request.param


@pytest.mark.parametrize("speed", [0.005, 0.05, 0.3, 2.0])
def test_parts_cross_a_seam_without_a_stumble_whenever_they_reach_it(load, speed):
    layers = (("belt", 0.4952, 0.01), ("static", 0.45, 0.1))
    lines = [slab(kind, at(x, 0, z), (10.0, 3.0, height)) for x in (-5.0, 5.0) for kind, z, height in layers]
    sim = load(*lines, *(part(at(-0.05 - speed * (0.8 + 0.0013 * i), 0.3 * i - 1.0, 0.55)) for i in range(8)))
    for belt in (0, 2):
        sim.set_surface_velocity(belt, np.array([speed, 0.0, 0.0]), ZERO)
    run(sim, 0.6)
    before = sim.poses[4:].copy()
    run(sim, 1.5)
    assert sim.poses[4:, :3] == pytest.approx(before[:, :3] + (1.5 * speed, 0, 0), abs=1e-3)
    assert max(angle_between(pose, at()) for pose in sim.poses[4:]) < 0.01


def test_a_climbing_belt_keeps_its_surface(load):
    slope = at(z=1.0, axis=Y, angle=-0.2)
    sim = load(part(compose(slope, at(z=0.055))), slab("belt", slope, (4.0, 0.4, 0.01)))
    sim.set_surface_velocity(1, np.array([0.2, 0.0, 0.0]), ZERO)
    run(sim, 0.5)
    before = relative(slope, sim.poses[0])[0]
    run(sim, 2.0)
    along, _, height = relative(slope, sim.poses[0])[:3]
    assert height == pytest.approx(0.055, abs=1e-4)
    # On a moving surface PhysX has no friction anchor, so a steady pull makes a part creep by 2 mm/s.
    assert along - before == pytest.approx(0.4, abs=5e-3)


def test_a_landing_part_does_not_sink_in(load):
    sim = load(*(part(at(i, 0, 0.1 + 0.13 * i * i)) for i in range(6)))
    lowest = []
    run(sim, 1.5, lambda _: lowest.append(sim.poses[:, 2].min()))
    assert min(lowest) > 0.049


def test_loading_does_not_disturb_what_touches(load):
    sim = load(*(part(at(3.0 * i, 7.0, 0.05 + 0.1 * level)) for i in range(4) for level in range(3)))
    before = sim.poses.copy()
    run(sim, 1.0)
    assert sim.poses == pytest.approx(before, abs=1e-4)
    assert not sim.awake.any()


def test_an_open_mesh_bears_from_behind(load):
    hull = box_hull((1.0, 1.0, 0.2))
    underside = hull.faces[(hull.vertices[hull.faces][:, :, 2] < 0).all(axis=1)]
    sim = load(part(at(z=0.6)), Body("sheet", "static", at(z=0.5), (Collider(Mesh(hull.vertices, underside)),)))
    run(sim, 1.0)
    assert sim.poses[0, 2] == pytest.approx(0.45, abs=1e-3)


@pytest.mark.parametrize("substeps", [1, 3])
def test_every_contact_of_a_crowd_is_reported(load, substeps):
    sim = load(*(part(at(0.2 * (i % 20), 0.2 * (i // 20), 0.05)) for i in range(400)), substeps=substeps)
    sim.step()
    assert sim.contacts().bodies.tolist() == [[GROUND, i] for i in range(400)]
    assert sim.contacts().forces[:, 2] == pytest.approx(-G, rel=0.02)


def test_contacts_outlast_their_first_buffer(load):
    tiles = tuple(Collider(Box((0.02,) * 3), at(0.02 * (i % 30), 0.02 * (i // 30))) for i in range(900))
    sim = load(part(at(0.29, 0.29, 0.06), (0.7, 0.7, 0.1)), Body("floor", "static", at(), tiles), ground=None)
    for _ in range(5):
        sim.step()
        assert force_between(sim, 0, 1)[2] == pytest.approx(G, rel=0.05)


def crowded_floor(load):
    """Some 10,000 points in the first step."""
    tiles = tuple(Collider(Box((0.02,) * 3), at(0.02 * (i % 30), 0.02 * (i // 30))) for i in range(900))
    plate = part(at(0.29, 0.29, 0.06), (0.7, 0.7, 0.1))
    plate = Body("plate", "dynamic", plate.pose, plate.colliders * 3, plate.inertial)
    return load(plate, Body("floor", "static", at(), tiles), part(at(3.0, z=0.05)), ground=0.0)


def test_the_tick_that_overflows_the_contact_buffer_is_whole(load):
    sim = crowded_floor(load)
    for _ in range(2):
        sim.step()
        assert force_between(sim, 0, 1)[2] == pytest.approx(G, rel=0.05)
        assert force_between(sim, -1, 2)[2] == pytest.approx(-G, rel=0.05)


def test_more_contacts_than_the_reserve_holds_are_an_error(load, monkeypatch):
    monkeypatch.setattr("botrail_usd.engines.physx.bindings._RESERVE_POINTS", 100)
    # A child process would have the usual reserve.
    monkeypatch.setattr("botrail_usd.engines.physx.engine.is_old_ovphysx", lambda: False)
    sim = crowded_floor(load)
    with pytest.raises(BotrailError, match="contact points in one step"):
        sim.step()


def test_friction_goes_to_the_pair_that_bears_it(load):
    flat = (0.3, 0.3, 0.04)
    stopper = slab("static", at(0.2, 0, 0.6), (0.1, 0.4, 0.1), friction=0.0)
    sim = load(
        part(at(z=0.525), (0.3, 0.3, 0.04), 2.0),
        slab("belt", at(z=0.5), (2.0, 0.4, 0.01)),
        part(at(z=0.565), flat),
        stopper,
    )
    sim.set_surface_velocity(1, np.array([0.1, 0.0, 0.0]), ZERO)
    run(sim, 0.5)
    assert force_between(sim, 0, 1) == pytest.approx((0.5 * G, 0, 3 * G), abs=0.4)
    assert force_between(sim, 0, 2) == pytest.approx((-0.5 * G, 0, -G), abs=0.4)
    assert force_between(sim, 2, 3) == pytest.approx((-0.5 * G, 0, 0), abs=0.4)


@pytest.mark.parametrize("lead", ["revolute", "prismatic"])
@pytest.mark.parametrize("copy", ["revolute", "prismatic"])
def test_a_mimic_couples_any_two_kinds_of_joint(load, lead, copy):
    joints = [joint("lead", lead, 0, at(-1.0)), joint("copy", copy, 0, mimic=Mimic("lead", -0.5, 0.1))]
    bodies, made = robot([BARE, link(1.0), link(1.0, centre=(0.3, 0.0, 0.0))], joints, at(z=1.0), [0.2])
    sim = load(*bodies, robots=[made])
    follow(sim, lambda t: [0.2 + 0.6 * ramp(t, 0.5)], 0.6)
    assert sim.poses[2] == pytest.approx(link_poses(made.model, at(z=1.0), np.array([0.8]))[2], abs=1e-3)


def test_a_continuous_joint_runs_on_for_many_turns(load):
    bodies, made = lever(axis=Z, positions=[10.0])
    assert follow(load(*bodies, robots=[made]), lambda t: [10.0 + 15.0 * ramp(t, 5.0)], 5.0)[0] < 2e-3


def test_a_prepared_weld_does_not_switch_off_collisions(load):
    bodies, made = lever()
    sim = load(*bodies, part(at(0.3, 0, 1.05), (0.05,) * 3), robots=[made], grasps=((3, 1),))
    run(sim, 0.5)
    sim.grasp(3, 1, relative(bodies[1].pose, sim.poses[3]))
    run(sim, 0.1)
    sim.release(3)
    run(sim, 0.5)
    assert sim.poses[3, 2] == pytest.approx(1.05, abs=1e-3)


@pytest.mark.parametrize("mass", [0.01, 10.0])
def test_a_carried_arm_keeps_a_welded_part_in_place(load, mass):
    bodies, made = arm(at(z=0.1), base="carried")
    grip = at(0.45, 0, -0.1, X, 0.5)
    sim = load(*bodies, part(compose(bodies[3].pose, grip), mass=mass), robots=[made])
    sim.grasp(4, 3, grip)
    for tick in range(1, 151):
        base = at(tick * DT, 0, 0.1, angle=ramp(tick * DT, 1.5))
        move(sim, 0, base)
        sim.step()
        wanted = compose(link_poses(made.model, base, sim.joint_state(0)[0])[3], grip)
        assert sim.poses[4, :3] == pytest.approx(wanted[:3], abs=3e-3)


def test_an_arm_feels_its_vehicle_accelerate(load):
    bodies, made = lever(Drive(200.0, 5.0, 0.0), base="carried", powered=False, positions=[math.pi / 2])
    sim = load(*bodies, robots=[made])
    run(sim, 5.0, lambda t: move(sim, 0, at(t * t, 0, 1.0)))
    assert sim.joint_state(0)[0][0] == pytest.approx(math.pi / 2 + math.atan2(2.0, G), abs=0.01)


@pytest.mark.parametrize(("base", "height"), [("fixed", 0.5), ("carried", 0.5), ("floating", 0.05)])
def test_a_robot_of_one_link(load, base, height):
    bodies, made = robot([link(1.0, (0.3, 0.3, 0.1))], [], at(z=0.5), base=base)
    sim = load(*bodies, part(at(z=0.6)), robots=[made])
    run(sim, 1.0)
    assert sim.poses[:, 2] == pytest.approx((height, height + 0.1), abs=1e-3)


def test_links_bolted_to_a_bare_base_may_overlap_their_stand(load):
    joints = [joint("bolt", "fixed", 0), joint("hinge", "revolute", 1, at(z=0.3), Y)]
    bodies, made = robot([BARE, link(4.0), link(1.0, centre=(0.2, 0.0, 0.0))], joints)
    sim = load(*bodies, slab("static", at(), (0.5, 0.5, 0.05)), robots=[made])
    assert follow(sim, lambda _: [0.0], 0.3)[0] < 1e-3
    assert len(sim.contacts().bodies) == 0


def test_two_robots_and_bodies_may_share_any_name(load):
    (first, one), (second, other) = gripper(40.0), arm(at(2.0), first_body=4)
    name = '1 "odd"/[näme]*'
    bodies = [
        replace(body, name=name)
        for body in (*first, *second, part(at(1.0, 0, 0.2)), slab("static", at(1.0), (0.3,) * 3))
    ]
    sim = load(*bodies, robots=[replace(one, name=name), replace(other, name=name)])
    sim.drive(1, np.array([0.1, -0.2, 0.3]), np.zeros(3))
    run(sim, 0.35)
    assert sim.joint_state(0)[0] == pytest.approx((0.0, 0.04), abs=1e-3)
    assert sim.joint_state(1)[0] == pytest.approx((0.1, -0.2, 0.3), abs=1e-3)
    assert sim.contacts().bodies.tolist() == [[8, 9]]


def test_a_static_group_can_be_ignored(load):
    sim = load(part(at(z=0.6)), slab("static", at(z=0.5), (1.0, 1.0, 0.1), group="shelf"))
    run(sim, 1.0)
    sim.set_ignored(0, "shelf", True)
    run(sim, 1.0)
    assert sim.poses[0, 2] == pytest.approx(0.05, abs=1e-3)


LEFT_OPEN = """
from engines.worlds import DT, at, move, part, slab
from pxr import Usd, UsdPhysics
from botrail_usd.engines.registry import open_engine
from botrail_usd.folding.world import World

stage = Usd.Stage.CreateInMemory()
UsdPhysics.Scene.Define(stage, "/scene")
sim = open_engine("physx", World((part(at()), slab("kinematic", at(1.0), (0.1, 0.1, 0.1)))), DT)
move(sim, 1, at(1.01))
sim.step()
"""


@pytest.mark.usefixtures("many_worlds")
def test_a_process_that_leaves_an_engine_open_exits_in_silence(engine):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    result = subprocess.run(
        [sys.executable, "-c", LEFT_OPEN], capture_output=True, text=True, env=environment, check=False
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
