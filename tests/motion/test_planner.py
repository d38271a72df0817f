import math

import numpy as np
import pytest
from hand_built_robots import Builder, arm, gantry
from numpy.testing import assert_allclose, assert_array_equal

from botrail_usd.errors import PlanningError
from botrail_usd.geometry.collision import CollisionWorld
from botrail_usd.geometry.shapes import Box, Collider, Sphere
from botrail_usd.geometry.transforms import IDENTITY, angle_between, compose, interpolate, make_pose
from botrail_usd.motion.ik import solve_ik
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.planner import Carried, Segment, Surroundings, plan_motion
from botrail_usd.motion.self_collision import checked_pairs

ARM = Kinematics(arm())
TOOL = ARM.model.tool_link
LEFT, RIGHT = (np.array([waist, 0.9, 1.3, 0.0, math.pi - 2.2, 0.0, 0.02]) for waist in (1.0, -1.0))
FLOOR = {"floor": ((4, 4, 0.1), (0, 0, -0.05))}
FENCE = FLOOR | {"fence": ((0.8, 0.001, 0.5), (0.7, 0, 0.25))}


class Bench:
    """A robot among boxes, given as name: (size, position), perhaps with a box on its tool link."""

    def __init__(self, kinematics=ARM, boxes=FLOOR, load=None, touch=(6, 7, 8), base=IDENTITY):
        self.kinematics, links = kinematics, kinematics.model.links
        objects = [[Collider(Box(size), make_pose(at))] for size, at in boxes.values()]
        objects += [*(link.colliders for link in links), [Collider(Box(load))] if load else []]
        self.world = CollisionWorld(objects, np.tile(IDENTITY, (len(objects), 1)))
        self.mask = np.arange(len(objects)) < len(boxes)
        carried = (Carried(len(objects) - 1, kinematics.model.tool_link, IDENTITY, frozenset(touch)),)
        names = [*boxes, *(link.name for link in links), "load"]
        self.surroundings = Surroundings(self.world, len(boxes), self.mask, carried, base, names)

    def plan(self, start, *goals, kind="joint", target=None):
        segments = [Segment(kind, np.array(goal), None, "move") for goal in goals]
        return plan_motion(self.kinematics, self.surroundings, start, segments or [Segment(kind, None, target, "move")])

    def clearance(self, trajectory):
        movers, least = np.flatnonzero(~self.mask), math.inf
        for q in samples(trajectory):
            poses = self.kinematics.link_poses(q)
            self.world.move(movers, np.vstack([poses, poses[self.kinematics.model.tool_link]]))
            least = min(least, self.world.nearest(movers[1:], self.mask)[0])
        return least


def samples(trajectory):
    return np.array([trajectory.sample(t) for t in np.linspace(0.0, trajectory.duration, 1001)])


def effort(kinematics, trajectory):
    """The busiest joint's share of its velocity limit and of its acceleration limit, over time."""
    q, dt = samples(trajectory), trajectory.duration / 1000
    velocity = np.abs(np.diff(q, axis=0) / dt / kinematics.max_velocity).max(axis=1)
    acceleration = np.abs(np.diff(q, 2, axis=0) / dt**2 / kinematics.max_acceleration).max(axis=1)
    assert max(velocity.max(), acceleration.max()) <= 1.0 + 1e-6
    return velocity, acceleration


@pytest.mark.parametrize(("turn", "seconds"), [(0.0, 0.0), (0.2, 0.4), (2.0, 1.4), (9.0, 4.9)])
def test_a_free_move_is_a_trapezoid(turn, seconds):
    goal = LEFT + np.eye(7)[0] * turn
    trajectory = Bench().plan(LEFT, goal)
    assert trajectory.duration == pytest.approx(seconds)
    assert_array_equal([trajectory.sample(-1.0), trajectory.sample(99.0)], [LEFT, goal])
    assert_allclose(trajectory.sample(seconds / 2), (LEFT + goal) / 2)


def test_the_robot_rests_between_segments():
    assert Bench().plan(LEFT, RIGHT, LEFT).duration == pytest.approx(2.8)


@pytest.mark.parametrize("load", [None, (0.2, 0.02, 0.1)])
def test_a_detour_clears_a_thin_fence_at_the_limits_without_stopping(load):
    bench = Bench(boxes=FENCE, load=load)
    poses = bench.world.poses.copy()
    trajectory = bench.plan(LEFT, RIGHT)
    assert_array_equal(bench.world.poses, poses)
    assert_array_equal(samples(trajectory), samples(bench.plan(LEFT, RIGHT)))
    assert bench.clearance(trajectory) > 0.002
    assert (samples(trajectory)[:, 6] == 0.02).all()
    velocity, acceleration = effort(ARM, trajectory)
    assert velocity[100:-100].min() > 0.1
    assert np.maximum(velocity[1:], acceleration).mean() > 0.95
    assert trajectory.duration < 2.2


def test_a_sheet_does_not_pass_flat_through_another():
    bench = Bench(Kinematics(gantry(Box((0.001, 0.2, 0.2)))), {"fence": ((0.001, 0.8, 1), (0.0123, 0, 0))})
    assert np.abs(samples(bench.plan([-0.9, 0.0], [0.9, 0.0]))[:, 1]).max() > 0.5


def test_a_gap_narrower_than_the_margin_is_still_found():
    walls = {f"wall{side}": ((0.02, 1.2, 1), (0, side * 0.708, 0)) for side in (-1, 1)}
    bench = Bench(Kinematics(gantry(Sphere(0.1))), walls)
    q = samples(bench.plan([-0.5, 0.6], [0.5, 0.6]))
    assert abs(q[np.abs(q[:, 0]).argmin(), 1]) < 0.01


def test_a_load_may_slide_on_what_it_rests_on():
    bench = Bench(Kinematics(gantry(None)), {"table": ((3, 3, 0.1), (0, 0, -0.0997))}, load=(0.1, 0.1, 0.1))
    assert bench.plan([-0.5, 0.0], [0.5, 0.0]).duration == pytest.approx(0.9)


def test_limits_have_a_tolerance():
    assert Bench().plan([*LEFT[:6], 0.052], [*RIGHT[:6], 0.05005]).sample(9.0)[6] == 0.05005


def test_a_pose_target_is_in_the_world():
    base = make_pose((0.3, 0.2, 0.1), (0, 0, 1, 2))
    trajectory = Bench(base=base).plan(LEFT, target=ARM.link_pose(RIGHT, TOOL, base))
    assert_allclose(ARM.link_pose(trajectory.sample(9.0), TOOL)[:3], ARM.link_pose(RIGHT, TOOL)[:3], atol=1e-7)


@pytest.mark.parametrize("redundant", [False, True])
@pytest.mark.parametrize("taught", [False, True])
def test_a_line_is_straight(redundant, taught):
    kinematics = Kinematics(arm(redundant))
    link, start = kinematics.model.tool_link, np.insert(LEFT, 2, 0.0) if redundant else LEFT
    origin = kinematics.link_pose(start, link)
    target = compose(origin, make_pose((0.1, -0.25, -0.1), (0, 0.1, 0.3, 1)))
    goal = solve_ik(kinematics, link, target[:3], target[3:], start + 0.02 + 0.3 * (np.arange(len(start)) == 2)).q
    trajectory = Bench(kinematics).plan(start, *[goal] * taught, kind="cartesian_line", target=target)
    for q in samples(trajectory)[::10]:
        pose = kinematics.link_pose(q, link)
        expected = interpolate(origin, target, math.dist(pose[:3], origin[:3]) / math.dist(target[:3], origin[:3]))
        assert math.dist(pose[:3], expected[:3]) < 1e-4
        assert angle_between(pose, expected) < 1e-3
    assert math.dist(pose[:3], target[:3]) < 1e-7
    assert not taught or q.tolist() == goal
    velocity, acceleration = effort(kinematics, trajectory)
    assert np.maximum(velocity[1:], acceleration).mean() > 0.95


def test_a_line_may_go_nowhere():
    assert Bench().plan(LEFT, LEFT, kind="cartesian_line").duration == 0.0


AHEAD = np.array([0.0, *LEFT[1:]])
FLIPPED = np.array([0.8, 0.9, 1.3, 2.9, -LEFT[4], 3.0, 0.02])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Bench(boxes=FENCE).plan(AHEAD, LEFT), "start is in collision: '.*' hits 'fence'"),
        (lambda: Bench(boxes=FENCE).plan(LEFT, AHEAD), "goal is in collision: '.*' hits 'fence'"),
        (lambda: Bench(boxes=FENCE).plan(LEFT, target=ARM.link_pose(AHEAD, TOOL)), "goal is in collision"),
        (lambda: Bench(boxes={}).plan(LEFT, [0, 0.6, 2.9, 0, 0, 0, 0]), "goal is in collision: '(base|waist)' hits"),
        (lambda: Bench(load=(0.05, 0.05, 0.05), touch=()).plan(LEFT, RIGHT), "'load' hits 'left'"),
        (lambda: Bench().plan(LEFT, [0, 2.5, 0, 0, 0, 0, 0]), r"'shoulder': 2.5 is not in \[-2.2, 2.2\]"),
        (lambda: Bench().plan(LEFT, [math.nan] * 7), "'waist': nan"),
        (lambda: Bench().plan(LEFT, target=make_pose((0, 0, 2.23))), "out of reach, by 1 m"),
        (lambda: Bench().plan(LEFT, kind="cartesian_line", target=make_pose((2, 2, 1))), "line is out of reach"),
        (lambda: Bench().plan(LEFT, FLIPPED, kind="cartesian_line"), "another branch"),
        (lambda: Bench(boxes=FENCE).plan(LEFT, RIGHT, kind="cartesian_line"), "line is in collision.*'fence'"),
        (
            lambda: Bench(Kinematics(gantry(Sphere(0.1))), {"wall": ((0.001, 3, 1), (0, 0, 0))}).plan([-1, 0], [1, 0]),
            "no path found.*'wall'",
        ),
    ],
)
def test_a_refusal_says_why(attempt, message):
    with pytest.raises(PlanningError, match=f"^move: .*{message}"):
        attempt()


def test_neighbours_and_fingers_are_not_checked_against_each_other():
    pairs = {(ARM.model.link_names[a], ARM.model.link_names[b]) for a, b in checked_pairs(ARM)}
    assert {("base", "elbow"), ("shoulder", "hand"), ("elbow", "left")} <= pairs
    assert not pairs & {("base", "waist"), ("elbow", "hand"), ("hand", "left"), ("left", "right")}


def test_links_modelled_inside_each_other_are_not_checked():
    robot = Builder(Collider(Sphere(0.2)))
    for name in ("first", "second"):
        robot.add(name, "revolute", (0, 0, 0.1), shape=Sphere(0.1))
    assert checked_pairs(Kinematics(robot.model(2))) == []
