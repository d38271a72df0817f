"""A world that is loaded in mid-run goes on as if it had not been."""

from dataclasses import replace

import numpy as np
import pytest
from engines.worlds import DT, ZERO, X, Z, arm, at, link_poses, part, run, slab

from botrail_usd.cell.joints import Freedom, Spring
from botrail_usd.engines.prop_joints import joints_at
from botrail_usd.folding.world import GROUND, BodyJoint, World
from botrail_usd.geometry.transforms import compose, relative

pytestmark = pytest.mark.usefixtures("many_worlds")


def reloaded(load, sim, world):
    """The world's one robot, if it has any, comes first among the bodies."""
    poses, robots = sim.poses.copy(), world.articulations
    for robot in robots:
        positions = sim.joint_state(0)[0]
        poses[: len(robot.model.links)] = link_poses(robot.model, poses[0], positions)
        robots = [replace(robot, positions=positions)]
    bodies = [replace(body, pose=pose) for body, pose in zip(world.bodies, poses, strict=True)]
    fresh = load(*bodies, robots=robots, joints=joints_at(world, poses), apart=world.apart)
    for index, body in enumerate(bodies):
        if body.kind == "dynamic":
            fresh.set_velocity(index, sim.velocities[index])
    if robots:
        fresh.set_joint_rates(0, sim.joint_state(0)[1])
    return fresh


def worst_gap(load, world, before, prepare=lambda _: None, each_tick=lambda *_: None):
    """How far a load after `before` seconds strays from the unbroken run. Two such loads must be equal."""
    sim = load(*world.bodies, robots=world.articulations, joints=world.joints, apart=world.apart)
    prepare(sim)
    run(sim, before, lambda t: each_tick(sim, t))
    first, second = (reloaded(load, sim, world) for _ in range(2))
    prepare(first)
    prepare(second)
    rows, worst = [i for i, body in enumerate(world.bodies) if body.kind == "dynamic"], 0.0
    for tick in range(1, 61):
        for each in (first, sim, second):
            each_tick(each, before + tick * DT)
            each.step()
        assert first.poses.tobytes() == second.poses.tobytes()
        worst = max(worst, np.linalg.norm(first.poses[rows, :3] - sim.poses[rows, :3], axis=1).max())
    return worst


def test_a_resting_stack(load):
    assert worst_gap(load, World(tuple(part(at(0.004 * i, z=0.05 + 0.1 * i)) for i in range(6))), 1.0) < 1e-3


def test_a_rider_on_a_running_belt(load):
    world = World((slab("belt", at(z=0.5), (4.0, 0.4, 0.02)), part(at(-1.0, z=0.56))))
    assert worst_gap(load, world, 0.5, lambda sim: sim.set_surface_velocity(0, 0.5 * np.array(X), ZERO)) < 1e-3


@pytest.mark.parametrize("spring", [None, Spring(3.0, 0.05, 0.3, 0.0, 100.0), Spring(200.0, 40.0, 0.6, 0.0, 100.0)])
@pytest.mark.parametrize("kind", ["revolute", "spherical"])
def test_a_swinging_chain(load, kind, spring):
    bodies = part(at(y=0.3, z=1.0)), part(at(y=0.5, z=0.8))
    joints = (
        BodyJoint("upper", GROUND, 0, Freedom("revolute", at(z=1.0), -2.5, 1.0, spring)),
        BodyJoint("lower", 0, 1, Freedom(kind, at(y=0.3, z=1.0), -np.inf, np.inf)),
    )
    apart = ((frozenset({0}), frozenset({1})),)
    assert worst_gap(load, World(bodies, joints=joints, apart=apart), 0.2) < 1e-3


def test_a_slide_keeps_its_end_stop(load):
    slope = compose(at(z=1.0), at(axis=(0.0, 1.0, 0.0), angle=0.1))
    world = World((part(at(z=1.0)),), joints=(BodyJoint("slide", GROUND, 0, Freedom("prismatic", slope, 0.0, 0.2)),))
    assert worst_gap(load, world, 0.3) < 1e-3


@pytest.mark.parametrize("speed", [0.0, 0.8])
def test_a_loaded_arm(load, speed):
    links, made = arm()
    grip, rates = relative(links[3].pose, at(0.86, z=0.5, axis=Z)), speed * np.array([1.0, -0.5, 0.4])
    world = World((*links, part(at(0.86, z=0.5), mass=5.0)), (made,))

    def hold(sim):
        sim.set_ignored(4, "robot", True)
        sim.grasp(4, 3, grip)

    assert worst_gap(load, world, 0.6, hold, lambda sim, t: sim.drive(0, rates * t, rates)) < 1e-3
