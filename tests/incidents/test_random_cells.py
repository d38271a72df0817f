"""Random cells against a brute-force search. Poses come from closed forms, and depths from coal."""

import itertools
from collections import Counter
from typing import NamedTuple

import coal
import numpy as np
import pytest
from gantries import gantry
from scipy.spatial.transform import Rotation

import botrail_usd as bt
from botrail_usd import seq

SECONDS = 1.2
RESTING = 0.001
# Between two ticks the toolkit takes each joint to move evenly, and the search is at only ten times a tick.
DOUBT = 0.002


class Solid(NamedTuple):
    name: str
    shape: object
    pose_at: object
    body: str


def fixed(position, rotation):
    return lambda t: (np.array(position), rotation)


def add_shape(scene, rng, name, position, rotation):
    """A plate, a post, a ball or a block."""
    match rng.integers(4):
        case 0:
            size = (0.004, *rng.uniform(0.2, 0.6, 2))
        case 1:
            radius, length = rng.uniform(0.005, 0.05), rng.uniform(0.3, 0.8)
            scene.add_cylinder(name, radius, length, position, rotation.as_quat())
            return coal.Cylinder(radius, length)
        case 2:
            radius = rng.uniform(0.03, 0.12)
            scene.add_sphere(name, radius, position)
            return coal.Sphere(radius)
        case _:
            size = rng.uniform(0.03, 0.25, 3)
    scene.add_box(name, size, position, rotation.as_quat())
    return coal.Box(*size)


def somewhere(rng):
    return rng.uniform(-0.45, 0.45, 3)


def add_robot(folder, rng):
    start, goal = (np.append(somewhere(rng), turn) for turn in (0.0, rng.uniform(-1.0, 1.0)))
    duration = rng.uniform(0.8, 1.1)
    scene = gantry(folder, start[:3], wrist=True)

    def below_the_hand(drop):
        def pose_at(t):
            share = min(t / duration, 1.0)
            joints = start + (goal - start) * share**2 * (3 - 2 * share)
            return joints[:3] - (0, 0, drop), Rotation.from_rotvec((0, 0, joints[3]))

        return pose_at

    size = rng.uniform(0.04, 0.3, 3)
    scene.add_box("load", size, start[:3] - (0, 0, size[2] / 2))
    solids = [
        Solid("bot/hand", coal.Box(0.04, 0.04, 0.04), below_the_hand(-0.02), "robot"),
        Solid("load", coal.Box(*size), below_the_hand(size[2] / 2), "robot"),
    ]
    targets = dict(zip(("x", "y", "z", "turn"), goal, strict=True))
    return scene, solids, [seq.attach("load"), seq.ramp(targets, duration)]


def add_axis(scene, rng, name):
    start, rotation = somewhere(rng), Rotation.random(random_state=rng)
    direction = Rotation.random(random_state=rng).apply((1, 0, 0))
    speed, stroke = rng.uniform(0.8, 3.0), rng.uniform(0.3, 0.9)
    shape = add_shape(scene, rng, f"{name}_slide", start, rotation)
    scene.add_linear_axis(name, [f"{name}_slide"], direction, speed, (0, 1))
    solid = Solid(f"{name}_slide", shape, lambda t: (start + direction * min(speed * t, stroke), rotation), name)
    return solid, seq.move_to(name, stroke)


def add_table(scene, rng):
    centre, start, rotation = somewhere(rng), somewhere(rng), Rotation.random(random_state=rng)
    speed = rng.uniform(1.0, 4.0)
    shape = add_shape(scene, rng, "paddle", start, rotation)
    scene.add_rotary_table("table", ["paddle"], center=centre, speed=speed)

    def pose_at(t):
        turn = Rotation.from_rotvec((0, 0, speed * min(t, 1.0)))
        return centre + turn.apply(start - centre), turn * rotation

    return Solid("paddle", shape, pose_at, "table"), seq.move_to("table", speed)


def add_belt(scene, rng):
    start, rotation = somewhere(rng) - (0.8, 0, 0), Rotation.random(random_state=rng)
    velocity = np.array([rng.uniform(1.0, 4.0), 0, 0])
    shape = add_shape(scene, rng, "case", start, rotation)
    scene.add_conveyor("belt", start, (20, 0.01, 0.01), velocity)
    return Solid("case", shape, lambda t: (start + velocity * t, rotation), "belt")


def random_cell(folder, rng):
    scene, solids, actions = add_robot(folder, rng)
    for solid, action in (add_axis(scene, rng, "a"), add_axis(scene, rng, "b"), add_table(scene, rng)):
        solids.append(solid)
        actions.append(action)
    solids.append(add_belt(scene, rng))
    for name in ("f0", "f1", "f2"):
        position, rotation = somewhere(rng), Rotation.random(random_state=rng)
        solids.append(Solid(name, add_shape(scene, rng, name, position, rotation), fixed(position, rotation), "world"))
        scene.set_part(name, category="structure.fence")
    scene.sequence("main").step("all", actions, seq.elapsed(SECONDS))
    return scene, solids


def distances(solids, times):
    """For each pair that can move against each other, its signed distance at each of the times."""
    frames = {}
    for solid in solids:
        poses = map(solid.pose_at, times)
        frames[solid.name] = [coal.Transform3s(rotation.as_matrix(), position) for position, rotation in poses]
    request = coal.DistanceRequest()
    result = {}
    for a, b in itertools.combinations(solids, 2):
        if a.body != b.body:
            poses = zip(frames[a.name], frames[b.name], strict=True)
            gaps = [coal.distance(a.shape, p, b.shape, q, request, coal.DistanceResult()) for p, q in poses]
            result[frozenset((a.name, b.name))] = np.array(gaps)
    return result


def baked(scene, dt):
    """A device that hits the robot ends the run. What came before is checked all the same."""
    with scene.open_rollout(["main"], dt) as live:
        try:
            return live.run(), SECONDS
        except bt.DeviceCollision as error:
            return live.finish(), error.t - dt


def check_one(folder, seed):
    """Returns how many overlaps there were, and how many of them fell between two ticks."""
    rng = np.random.default_rng(seed)
    dt = (0.01, 0.02, 0.04)[seed % 3]
    scene, solids = random_cell(folder, rng)
    at_start = {pair: gaps[0] for pair, gaps in distances(solids, [0.0]).items()}
    timeline, end = baked(scene, dt)
    times = np.arange(round(end / dt) * 10 + 1) * dt / 10
    tally = Counter()
    for pair, gaps in distances(solids, times).items():
        # An overlap that the stage starts with has rules of its own.
        if at_start[pair] < 0.0:
            continue
        own = [each for each in timeline.incidents if each.kind == "collision" and {each.a, each.b} == pair]
        deep = gaps < -RESTING - DOUBT
        for t in times[deep]:
            assert any(each.t - dt / 2 <= t <= each.end + dt / 2 for each in own), f"{set(pair)} is missed at {t}"
        for each in own:
            for t in (each.t, each.end):
                near = abs(times - min(t, end)) <= dt / 2
                assert gaps[near].min() < DOUBT, f"made up: {each}"
        tally["overlaps"] += len(own)
        tally["between ticks"] += bool(deep.any() and gaps[::10].min() > 0.0)
    assert {each.kind for each in timeline.incidents} <= {"collision", "over_speed", "unfinished"}
    return tally


@pytest.mark.slow
def test_no_collision_is_missed_and_none_is_made_up(tmp_path):
    tally = sum((check_one(tmp_path, seed) for seed in range(90)), Counter())
    # The cells must give the search something to find.
    assert tally["overlaps"] > 60
    assert tally["between ticks"] > 0
