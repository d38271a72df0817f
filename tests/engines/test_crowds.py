"""A world with so many alike bodies that PhysX copies them. A copy has to behave as a body that was loaded does."""

from dataclasses import replace

import numpy as np
import pytest
from engines.worlds import (
    BARE,
    DT,
    ZERO,
    G,
    X,
    at,
    follow,
    force_between,
    joint,
    link,
    move,
    part,
    ramp,
    robot,
    run,
    slab,
    solid,
)

from botrail_usd.folding.world import GROUND, World
from botrail_usd.geometry.transforms import IDENTITY, angle_between, relative
from botrail_usd.usd.simulation.stage import write_simulation_stage

ROW = 80
LAST_PART, LAST_DECK, LAST_SHELF = ROW - 1, 2 * ROW - 1, 3 * ROW - 1


def crowd():
    """A row of parts on the ground, each turned in its own way, a row of decks and a row of shelves."""
    parts = [part(at(i, 0, 0.05, angle=0.1 * i), size=(0.2, 0.1, 0.1)) for i in range(ROW)]
    decks = [slab("kinematic", at(i, 2, 0.25), (0.6, 0.6, 0.1)) for i in range(ROW)]
    shelves = [slab("static", at(i, 4, 0.45), (0.6, 0.6, 0.1)) for i in range(ROW)]
    return [replace(body, name=f"körper {index}") for index, body in enumerate(parts + decks + shelves)]


def copies_in(world):
    stage = write_simulation_stage(world, leave_repeats=True)
    assert stage.bodies == write_simulation_stage(world).bodies
    copies = {stage.bodies.index(path) for repeats in stage.repeats for path in repeats.paths}
    assert copies == {body for body, path in enumerate(stage.bodies) if not stage.layer.GetPrimAtPath(path)}
    return copies


def test_all_but_the_first_of_a_kind_are_copied():
    assert copies_in(World(tuple(crowd()))) == set(range(3 * ROW)) - {0, ROW, 2 * ROW}


def test_a_body_that_a_relationship_names_is_written():
    world = World(tuple(crowd()), grasps=((5, 6),), apart=((frozenset({7}), frozenset({LAST_SHELF})),))
    assert set(range(3 * ROW)) - copies_in(world) == {0, ROW, 2 * ROW, 5, 6, 7, LAST_SHELF}


def test_a_small_world_or_one_with_a_name_twice_has_no_copies():
    bodies = crowd()
    assert not copies_in(World(tuple(bodies[: 2 * ROW])))
    assert not copies_in(World((*bodies, bodies[3])))


def test_each_stands_where_it_was_put_and_bears_its_weight(load):
    bodies = crowd()
    sim = load(*bodies)
    run(sim, 0.08)
    assert force_between(sim, GROUND, LAST_PART)[2] == pytest.approx(-G, rel=0.02)
    for body, pose in zip(bodies, sim.poses, strict=True):
        assert pose[:3] == pytest.approx(body.pose[:3], abs=2e-4)
        assert angle_between(pose, body.pose) < 1e-3


def test_a_part_lands_on_a_shelf_and_rides_a_deck(load):
    sim = load(*crowd())
    sim.place(LAST_PART, at(ROW - 1, 4, 0.6))
    sim.place(LAST_PART - 1, at(ROW - 1, 2, 0.35))
    run(sim, 1.0, lambda t: move(sim, LAST_DECK, at(ROW - 1 + 0.2 * t * t, 2, 0.25)))
    assert sim.poses[LAST_PART, 2] == pytest.approx(0.55, abs=1e-3)
    assert sim.poses[LAST_PART - 1, 0] == pytest.approx(ROW - 1 + 0.2, abs=5e-3)


def test_a_change_to_one_leaves_the_others_as_they_are(load):
    sim = load(*crowd())
    sim.set_friction(LAST_PART, 0.0)
    sim.set_inertial(LAST_PART - 1, solid(3.0, (0.2, 0.1, 0.1)))
    run(sim, 0.08)
    assert force_between(sim, GROUND, LAST_PART - 1)[2] == pytest.approx(-3 * G, rel=0.02)
    assert force_between(sim, GROUND, 1)[2] == pytest.approx(-G, rel=0.02)
    for body in (1, LAST_PART):
        sim.set_velocity(body, np.concatenate([X, ZERO]))
    run(sim, 0.3)
    assert sim.poses[1, 0] - 1 == pytest.approx(1 / (2 * 0.5 * G), abs=0.02)
    assert sim.poses[LAST_PART, 0] - LAST_PART > 0.15


def test_a_deck_holds_one_and_lets_it_go(load):
    sim = load(*crowd())
    sim.grasp(LAST_PART, LAST_DECK, IDENTITY)
    run(sim, 0.1, lambda _: move(sim, LAST_PART, at(LAST_PART, 0, 1.0)))
    run(sim, 0.1)
    assert sim.poses[LAST_PART, 2] == pytest.approx(1.0)
    sim.release(LAST_PART)
    run(sim, 1.0)
    assert sim.poses[LAST_PART, 2] == pytest.approx(0.05, abs=1e-3)


def test_a_reset_puts_all_back(load):
    sim = load(*crowd())
    start = sim.poses.copy()
    sim.set_present(LAST_PART, False)
    sim.place(2, at(2, 0, 1.0))
    run(sim, 10 * DT)
    sim.reset(start, ())
    run(sim, 0.08)
    assert sim.poses[:, :3] == pytest.approx(start[:, :3], abs=2e-4)
    assert force_between(sim, GROUND, LAST_PART)[2] == pytest.approx(-G, rel=0.02)


def test_a_robot_takes_one_that_no_program_names(load):
    bodies = crowd()
    links, lift = robot(
        [BARE, link(2.0)], [joint("rise", "prismatic", 0)], at(LAST_PART, 0.3, 0.2), first_body=len(bodies)
    )
    sim = load(*bodies, *links, robots=[lift])
    hand = len(bodies) + 1
    sim.grasp(LAST_PART, hand, relative(sim.poses[hand], sim.poses[LAST_PART]))
    follow(sim, lambda t: [0.3 * ramp(t, 0.5)], 0.7)
    assert sim.poses[LAST_PART, 2] == pytest.approx(0.35, abs=3e-3)
    assert sim.poses[1, :3] == pytest.approx((1, 0, 0.05), abs=2e-4)
    sim.release(LAST_PART)
    run(sim, 0.6)
    assert sim.poses[LAST_PART, 2] == pytest.approx(0.05, abs=1e-3)


def test_boxes_that_differ_by_the_rounding_of_their_turns_are_alike():
    parts = [part(at(i), size=(0.3 + i % 3 * 1e-16, 0.2, 0.1), mass=6.0 + i % 5 * 1e-15) for i in range(3 * ROW)]
    parts[-1] = part(at(-1.0), size=(0.3001, 0.2, 0.1), mass=6.0)
    world = World(tuple(replace(body, name=f"part{index}") for index, body in enumerate(parts)))
    assert copies_in(world) == set(range(1, 3 * ROW - 1))
