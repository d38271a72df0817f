"""An engine that is reset goes on as one that is loaded anew, and takes masses and frictions as it runs."""

from dataclasses import replace

import numpy as np
import pytest
from engines.worlds import DT, STRONG, ZERO, G, X, Y, arm, at, force_between, link_poses, move, part, run, slab, solid

from botrail_usd.cell.joints import Freedom, Spring
from botrail_usd.engines.prop_joints import joints_at
from botrail_usd.folding.world import GROUND, BodyJoint, World
from botrail_usd.geometry.mass import with_mass
from botrail_usd.geometry.shapes import Box, Collider, Inertial, Material
from botrail_usd.geometry.transforms import compose, relative


def trace(sim, ticks=40):
    """The poses after each tick."""
    rows = []
    for _ in range(ticks):
        sim.step()
        rows.append(sim.poses.copy())
    return np.array(rows)


def gap_to_a_new_load(load, world, poses, robots=(), before=lambda sim: run(sim, 0.3), rows=slice(None)):
    """How far apart a reset to `poses` and a new load there are at worst, in metres and in radians."""
    sim = load(*world.bodies, robots=world.articulations, joints=world.joints, apart=world.apart)
    before(sim)
    sim.reset(poses, robots)
    found = trace(sim)
    joints = [sim.joint_state(index)[0] for index in range(len(robots))]
    bodies = [replace(body, pose=pose) for body, pose in zip(world.bodies, poses, strict=True)]
    fresh = load(*bodies, robots=robots, joints=joints_at(world, poses), apart=world.apart)
    gaps = [np.abs(found - trace(fresh))[:, rows, :3].max()]
    gaps += [np.abs(each - fresh.joint_state(index)[0]).max() for index, each in enumerate(joints)]
    return max(gaps)


def test_sleepers_wake_and_the_absent_come_back(load):
    world = World(tuple(part(at(x, z=0.05)) for x in range(3)))

    def sleep(sim):
        sim.set_present(2, False)
        run(sim, 2.0)
        assert not sim.awake.any()

    assert gap_to_a_new_load(load, world, np.array([at(x, z=0.5) for x in range(3)]), before=sleep) < 1e-5


def test_a_belt_stops_and_a_deck_jumps_without_its_load(load):
    belt = slab("belt", at(z=0.5), (4.0, 0.4, 0.02))
    deck = slab("kinematic", at(y=2.0, z=0.5), (0.4, 0.4, 0.02))
    world = World((belt, deck, part(at(z=0.56)), part(at(y=2.0, z=0.56))))

    def carry(sim):
        sim.set_surface_velocity(0, 0.5 * np.array(X), ZERO)
        run(sim, 0.5, lambda t: move(sim, 1, at(t, 2.0, 0.5)))

    assert gap_to_a_new_load(load, world, np.array([body.pose for body in world.bodies]), before=carry) < 1e-4


@pytest.mark.parametrize("base", ["fixed", "carried", "floating"])
@pytest.mark.parametrize("powered", [True, False])
def test_an_arm_lets_go_and_stands_elsewhere(load, base, powered):
    # The drag of a joint without power is sized for the pose at load, which a reset leaves as it is.
    links, made = arm(at(z=0.1), base=base, drives=(replace(STRONG, drags=False),) * 3)
    world = World((*links, part(at(0.86, z=0.6))), (made,))

    def work(sim):
        sim.set_ignored(4, "robot", True)
        sim.grasp(4, 3, relative(links[3].pose, at(0.86, z=0.6)))
        run(sim, 0.3, lambda t: sim.drive(0, np.full(3, -0.5 * t), np.full(3, -0.5)))

    positions = np.array([0.4, -0.6, 0.3])
    stands_at = at(z=0.1) if base == "fixed" else at(1.0, 0.5, 2.0, angle=0.5)
    poses = np.array([*link_poses(made.model, stands_at, positions), at(-1.0, z=1.0)])
    robots = [replace(made, positions=positions, powered=powered)]
    rows = [0, 4] if base == "floating" else [4]
    assert gap_to_a_new_load(load, world, poses, robots, work, rows) < 1e-3


def test_a_part_that_ignored_the_arm_meets_it_again(load):
    links, made = arm()
    sim = load(*links, part(at(0.6, z=0.59)), robots=[made])
    poses = sim.poses.copy()
    sim.set_ignored(4, "robot", True)
    run(sim, 0.5)
    assert sim.poses[4, 2] < 0.1
    sim.reset(poses, [made])
    run(sim, 0.5)
    assert sim.poses[4, 2] == pytest.approx(0.58, abs=0.005)


@pytest.mark.parametrize("spring", [None, Spring(3.0, 0.05, 0.3, 0.0, 100.0)])
@pytest.mark.parametrize("kind", ["revolute", "spherical", "prismatic"])
def test_a_chain_of_props(load, kind, spring):
    bodies = part(at(y=0.3, z=1.0)), part(at(y=0.5, z=0.8))
    elbow = at(y=0.3, z=1.0)
    joints = (
        BodyJoint("upper", GROUND, 0, Freedom("revolute", at(z=1.0), -2.5, 1.0, spring)),
        BodyJoint("lower", 0, 1, Freedom(kind, elbow, -np.inf, np.inf)),
    )
    world = World(bodies, joints=joints, apart=((frozenset({0}), frozenset({1})),))
    bend = {"revolute": at(axis=X, angle=0.7), "spherical": at(axis=(0.6, 0.0, 0.8), angle=0.7), "prismatic": at(0.2)}
    bent = compose(compose(elbow, bend[kind]), relative(elbow, bodies[1].pose))
    swing = at(z=1.0, axis=X, angle=0.5)
    poses = np.array([compose(swing, relative(at(z=1.0), pose)) for pose in (bodies[0].pose, bent)])
    assert gap_to_a_new_load(load, world, poses) < 1e-3


def test_a_hinge_between_two_loose_parts(load):
    bodies = part(at(z=1.0)), part(at(y=0.3, z=1.0))
    world = World(bodies, joints=(BodyJoint("hinge", 0, 1, Freedom("revolute", at(y=0.15, z=1.0), -2.0, 2.0)),))
    poses = np.array([compose(at(1.0, z=3.0, axis=Y, angle=0.4), body.pose) for body in bodies])
    assert gap_to_a_new_load(load, world, poses) < 1e-3


def test_a_sleeper_takes_another_mass_and_its_inertia_follows(load):
    sim = load(part(at(z=0.05)))
    run(sim, 2.0)
    sim.set_inertial(0, solid(4.0))
    run(sim, 0.05)
    assert abs(force_between(sim, GROUND, 0)[2]) == pytest.approx(4.0 * G, rel=0.02)
    sim.place(0, at(z=9.0))
    run(sim, 0.5, lambda _: sim.twist(0, np.array([0.0, 0.0, 0.01])))
    assert sim.velocities[0, 5] == pytest.approx(0.01 * 0.5 / solid(4.0).inertia[2, 2], rel=0.01)


@pytest.mark.parametrize("steps", [0, 1])
@pytest.mark.parametrize("away", ["absent", "held", "neither"])
def test_a_mass_that_is_set_while_a_body_is_away_holds_after_a_reset(load, away, steps):
    light = Inertial(1.0, np.array([0.02, 0.0, 0.0]), np.array([[5.0, 1, 0.5], [1, 8, 0], [0.5, 0, 7]]) / 1000)
    lopsided = replace(part(at(z=5.0)), inertial=light)
    sim = load(lopsided, slab("kinematic", at(3.0), (0.1, 0.1, 0.1)), gravity=(0.0, 0.0, 0.0), ground=None)
    poses = sim.poses.copy()
    sim.set_present(0, away != "absent")
    if away == "held":
        sim.grasp(0, 1, relative(poses[1], poses[0]))
    sim.step()
    heavy = with_mass(light, 4.0)
    sim.set_inertial(0, heavy)
    sim.set_friction(0, 0.2)
    run(sim, steps * DT)
    sim.reset(poses, [])
    for tick in (1, 2):
        sim.push(0, np.array([0.0, 0.0, 4.0]), np.array([0.02, 0.0, 5.0]))
        sim.twist(0, np.full(3, 0.01))
        sim.step()
        gained = np.array([0, 0, DT, *np.linalg.solve(heavy.inertia, np.full(3, 0.01 * DT))])
        assert sim.velocities[0] == pytest.approx(tick * gained, rel=0.01, abs=1e-6)


@pytest.mark.parametrize("kind", ["static", "kinematic"])
def test_a_sleeper_slides_when_the_slope_gets_smooth_and_a_like_one_stays(load, kind):
    slopes = [at(y=y, z=2.0, axis=Y, angle=0.3) for y in (0.0, 2.0)]
    parts = [part(compose(slope, at(z=0.06))) for slope in slopes]
    sim = load(*(slab(kind, slope, (4.0, 1.0, 0.02)) for slope in slopes), *parts)
    run(sim, 2.0)
    for friction in (0.3, 0.1):
        sim.set_friction(0, friction)
        sim.set_friction(2, friction)
    run(sim, 0.5)
    assert np.linalg.norm(sim.velocities[2, :3]) == pytest.approx(G * (np.sin(0.3) - 0.1 * np.cos(0.3)) / 2, rel=0.03)
    assert not sim.velocities[3].any()


def test_a_new_friction_keeps_its_combine_mode(load):
    box = Collider(Box((0.1, 0.1, 0.1)), material=Material(0.4, friction_mode="min"))
    sim = load(replace(part(at(z=0.05)), colliders=(box,)))
    run(sim, 0.1)
    sim.set_friction(0, 0.1)
    sim.set_velocity(0, np.array([1.0, 0, 0, 0, 0, 0]))
    run(sim, 150 * DT)
    assert sim.poses[0, 0] == pytest.approx(0.5 / (0.1 * G), abs=0.015)
