import math

import numpy as np
import pytest
from hand_built_robots import Builder, arm, planar
from numpy.testing import assert_allclose

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import about_axis, angle_between, compose, make_pose, transform_points
from botrail_usd.motion.ik import follow, solve_ik
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.reach import Reach

ARM, PLANAR = Kinematics(arm()), Kinematics(planar())
TOOL = ARM.model.tool_link
BENT = np.array([0.2, 0.4, 1.3, 0.1, 1.2, 0.3, 0.02])


def random_q(kinematics, rng):
    return rng.uniform(np.maximum(kinematics.lower, -3.0), np.minimum(kinematics.upper, 3.0))


def test_a_planar_arm_follows_its_closed_form():
    base = make_pose((1, 2, 3), (1, 2, 3, 4))
    tip = (0.5 * (math.cos(0.3) + math.cos(1.0)), 0.5 * (math.sin(0.3) + math.sin(1.0)), 0.0)
    expected = compose(base, make_pose(tip, about_axis((0, 0, 1), 1.0)[3:]))
    assert_allclose(PLANAR.link_pose([0.3, 0.7], 3, base), expected, atol=1e-12)


def test_a_mimic_follows_its_source_and_limits_its_rate():
    poses = ARM.link_poses([0, 0, 0, 0, 0, 0, 0.02])
    assert_allclose(poses[[7, 8], 1], [0.025, -0.025])
    assert ARM.max_velocity.tolist() == [2.0] * 6 + [0.2]


def test_a_robot_may_have_no_joints():
    still = Kinematics(Builder().model(0))
    assert still.link_poses([]).shape == (1, 7)
    assert not solve_ik(still, 0, (1, 0, 0), None, np.zeros(0)).converged


def test_levers_bound_how_far_points_move():
    rng, point = np.random.default_rng(0), np.array([[0.1, 0.2, 0.3]])
    reach = Reach(ARM, np.maximum(ARM.lower, -3.0), np.minimum(ARM.upper, 3.0))
    levers = reach.levers(8, transform_points(reach.link_poses[8], point)) @ np.abs(ARM.model.coupling[0])
    for _ in range(100):
        q = random_q(ARM, rng)
        before, *after = (transform_points(ARM.link_pose(at, 8), point) for at in [q, *(q + 1e-6 * np.eye(7))])
        assert (np.linalg.norm(np.array(after) - before, axis=2).ravel() <= 1.0001e-6 * levers).all()


@pytest.mark.parametrize("redundant", [False, True])
def test_ik_reaches_whatever_can_be_reached(redundant):
    kinematics, rng = Kinematics(arm(redundant)), np.random.default_rng(1)
    link = kinematics.model.tool_link
    for _ in range(100):
        target, seed = kinematics.link_pose(random_q(kinematics, rng), link), random_q(kinematics, rng)
        result = solve_ik(kinematics, link, target[:3], target[3:], seed)
        reached = kinematics.link_pose(result.q, link)
        assert result.converged
        assert max(math.dist(reached[:3], target[:3]), angle_between(reached, target)) < 1e-7
        assert (kinematics.lower <= result.q).all() and (result.q <= kinematics.upper).all()
        assert result.q[-1] == seed[-1]
    assert result == solve_ik(kinematics, link, target[:3], target[3:], seed)


def test_ik_stays_near_the_seed():
    target = ARM.link_pose(BENT, TOOL)
    assert_allclose(solve_ik(ARM, TOOL, target[:3], target[3:], BENT + 0.3).q[:6], BENT[:6], atol=1e-6)


def test_ik_leaves_a_singular_seed_and_reports_a_miss():
    assert solve_ik(PLANAR, 3, (0.4, 0, 0), None, np.zeros(2)).converged
    result = solve_ik(PLANAR, 3, (0, 1.5, 0), None, np.zeros(2))
    assert not result.converged
    assert result.pos_error == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize(
    ("position", "quaternion", "seed", "word"),
    [
        ((math.nan, 0, 0), None, [0, 0], "position"),
        ((1, 0, 0), (0, 0, 0, 0), [0, 0], "quaternion"),
        ((1, 0, 0), None, [0], "takes 2 values"),
        ((1, 0, 0), None, [0, math.inf], "seed"),
    ],
)
def test_ik_refuses_bad_input(position, quaternion, seed, word):
    with pytest.raises(BotrailError, match=word):
        solve_ik(PLANAR, 3, position, quaternion, seed)


@pytest.mark.parametrize(("kinematics", "q"), [(ARM, BENT), (PLANAR, np.array([-0.8, 1.6]))])
def test_follow_tracks_the_position_without_a_jump(kinematics, q):
    link = kinematics.model.tool_link
    target = kinematics.link_pose(q, link)
    for _ in range(200):
        target[1] += 0.001
        before, (q, distance, angle) = q, follow(kinematics, link, target, q)
        assert distance < 1e-8
        assert angle == pytest.approx(angle_between(kinematics.link_pose(q, link), target), abs=1e-9)
        assert np.abs(q - before).max() < 0.01
    assert (angle < 1e-8) == (kinematics is ARM)
