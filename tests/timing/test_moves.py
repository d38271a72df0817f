"""Speeds, blends, arcs and limits, against times that can be worked out by hand."""

import math

import numpy as np
import pytest
from builders import cube
from gantries import LEVEL, fence, found, gantry, ramp
from moves import BENT, peak, run, six_axis, tool_points, tool_rate, trajectory_of

import botrail_usd as bt
from botrail_usd import seq


def line(scene, position, motion="m", **options):
    scene.add_segment(motion, kind="cartesian_line", position=position, quaternion=LEVEL, **options)


def seconds(scene, **options):
    return trajectory_of(run(scene, **options)).duration


@pytest.mark.parametrize(
    ("settings", "limits", "expected"),
    [
        ({"speed": 0.25, "acceleration": 0.5}, {}, 1 / 0.25 + 0.25 / 0.5),
        ({"speed": 0.01}, {"accelerations": 100}, 100.0001),
        ({"speed_fraction": 0.25}, {}, 1 / 0.5 + 0.5 / 5),
        ({"acceleration_fraction": 0.2}, {}, 2.0),
        ({"speed": 1.0}, {"tool_speed": 0.5}, 1 / 0.5 + 0.5 / 5),
        ({}, {"velocities": 1, "accelerations": 4, "jerks": 40}, 1 + 1 / 4 + 4 / 40),
        ({}, {"accelerations": 100, "jerks": {"x": 4}}, 4 * (1 / 8) ** (1 / 3)),
        # The slide moves 4 kg, and its motor's 0.1.
        ({}, {"efforts": {"x": 4.1}}, 2.0),
    ],
)
@pytest.mark.parametrize("kind", ["joint", "cartesian_line"])
def test_a_metre_takes_what_its_limits_give(tmp_path, kind, settings, limits, expected):
    scene = gantry(tmp_path)
    scene.set_robot_limits(**limits)
    scene.add_segment("m", {"x": 1.0}, kind, **settings)
    assert seconds(scene) == pytest.approx(expected, rel=0.006 if "jerks" in limits else 0.0005)


def test_the_tool_turns_no_faster_than_its_cap(tmp_path):
    scene = gantry(tmp_path, wrist=True)
    scene.add_segment("m", {"turn": 2.0}, turn_speed=0.5)
    assert seconds(scene) == pytest.approx(2 / 0.5 + 0.5 / 5, abs=0.002)


def test_a_load_slows_a_move_that_an_effort_bounds(tmp_path):
    scene = gantry(tmp_path)
    cube(scene, "case", (0, 0, 0.45), dynamic=True, mass=12.3)
    scene.set_robot_limits(efforts={"x": 4.1})
    scene.add_segment("m", {"x": 1.0})
    scene.sequence("carry").step("go", [seq.attach("case"), seq.motion("m")])
    assert scene.simulate_sequence("carry").cycle_time == pytest.approx(4.0, abs=0.011)
    scene.set_robot_limits(efforts={"z": 100})
    with pytest.raises(bt.PlanningError, match=r"motion 'm'.*joint 'z' needs 140\.3 N just to hold still"):
        scene.simulate_sequence("carry")


def test_a_stated_limit_holds_for_a_finger_that_another_mimics(tmp_path):
    scene = gantry(tmp_path, fingers=True)
    scene.set_robot_limits(accelerations={"grip": 20})
    scene.add_segment("m", {"grip": 0.0})
    assert seconds(scene) == pytest.approx(0.1)


def test_limits_are_changed_one_at_a_time(tmp_path):
    scene = gantry(tmp_path)
    scene.set_robot_limits(accelerations={"x": 1})
    scene.set_robot_limits(accelerations={"y": 4})
    for axis, expected in (("x", 2.0), ("y", 1.0)):
        scene.add_segment(axis, {axis: 1.0})
        assert run(scene, axis).cycle_time == pytest.approx(expected)


def test_a_ramp_past_a_stated_speed_is_an_incident(tmp_path):
    scene = gantry(tmp_path)
    scene.sequence("main").step("s0", ramp(x=1.0)[0])
    assert scene.simulate_sequence("main").ok
    scene.set_robot_limits(tool_speed=1.0)
    assert found(scene.simulate_sequence("main")) == [("over_speed", "bot/tcp", None)]
    scene.set_robot_limits(tool_speed=math.inf, velocities=1.0)
    assert found(scene.simulate_sequence("main")) == [("over_speed", "bot/x", None)]


@pytest.mark.parametrize("jerks", [None, 1e4])
@pytest.mark.parametrize("blend", [2e-4, 0.05, 5.0])
def test_the_speed_changes_at_a_blended_goal(tmp_path, blend, jerks):
    scene = gantry(tmp_path)
    scene.set_robot_limits(jerks=jerks)
    line(scene, (0.5, 0, 0.5), speed=0.5, acceleration=1.0, blend=blend)
    line(scene, (1.0, 0, 0.5), speed=0.25, acceleration=1.0)
    assert seconds(scene) == pytest.approx((1 + 0.25 + 0.0625) + (2 + 0.125), abs=0.01)


def test_a_blend_shrinks_past_an_obstacle(tmp_path):
    def corner(post):
        scene = gantry(tmp_path)
        if post:
            fence(scene, "post", (0.2, 0.2, 1), (0.36, 0.14, 0.5))
        line(scene, (0.5, 0, 0.5), blend=0.3)
        line(scene, (0.5, 0.5, 0.5))
        timeline = run(scene, dt=0.002)
        assert timeline.ok and tool_rate(tool_points(timeline), 1, 0.002)[20:-20].min() > 0.1
        return np.linalg.norm(tool_points(timeline) - (0.5, 0, 0.5), axis=1).min()

    assert corner(post=False) == pytest.approx(0.3 * math.sqrt(2) / 4, abs=0.002)
    assert 0.005 < corner(post=True) < 0.03


@pytest.mark.parametrize("jerks", [None, 50])
def test_odd_corners_are_blended_within_the_limits(tmp_path, jerks):
    """There and back, a goal given twice, and a turn on the spot."""
    scene = gantry(tmp_path, wrist=True)
    scene.set_robot_limits(jerks=jerks)
    for goal in ({"x": 0.4}, {"x": 0.1}, {"x": 0.1}, {"x": 0.1, "turn": 1}, {"y": 0.2, "turn": 1}):
        scene.add_segment("m", goal, blend=0.05, acceleration=3.0)
    timeline = run(scene, dt=0.002)
    q = timeline.to_arrays()["actual/bot"]
    assert len(trajectory_of(timeline).runs) == 1 and q[-1].tolist() == [0, 0.2, 0.5, 1]
    assert peak(q, 2, 0.002).max() < 5.05 and peak(q, 3, 0.002).max() < (jerks or math.inf) * 1.01
    assert [finding.code for finding in scene.check().findings if "blend" in finding.code] == ["unused-blend"]


@pytest.mark.parametrize("off", [1e-9, 1e-6, 9e-5])
def test_a_blended_goal_that_is_repeated_with_a_rounding_costs_no_time(tmp_path, off):
    def corner(off):
        scene = gantry(tmp_path)
        scene.set_robot_limits(jerks=100)
        for position, blend in (((0.5, 0, 0.5), 0.05), ((0.5, 0, 0.5 + off), 0.05), ((0.5, 0.5, 0.5), 0)):
            line(scene, position, blend=blend)
        return seconds(scene)

    assert corner(off) == pytest.approx(corner(0), abs=1e-3)


def test_a_detour_keeps_to_the_jerk_limits(tmp_path):
    scene = gantry(tmp_path)
    fence(scene, "wall", (0.05, 0.6, 0.6), (0.5, 0, 0.5))
    scene.set_robot_limits(jerks=40)
    scene.add_segment("m", {"x": 1.0}, blend=0.1)
    scene.add_segment("m", {"x": 1.0, "y": 0.5})
    timeline = run(scene, dt=0.002)
    assert timeline.ok and peak(timeline.to_arrays()["actual/bot"], 3, 0.002).max() < 40.4


def test_an_arc_may_go_the_long_way_round_and_slows_for_its_curve(tmp_path):
    scene = gantry(tmp_path, (0.1, 0, 0.5))
    scene.add_segment("m", kind="arc", via=(-0.1, 0, 0.5), position=(0, -0.1, 0.5), quaternion=LEVEL, acceleration=0.4)
    points = tool_points(run(scene))
    assert np.linalg.norm(points - (0, 0, 0.5), axis=1) == pytest.approx(0.1, abs=1e-6)
    assert points[:, 1].max() == pytest.approx(0.1, abs=1e-4)
    assert tool_rate(points, 1, 0.01).max() == pytest.approx(math.sqrt(0.4 * 0.1), rel=0.01)


@pytest.mark.parametrize(("via", "goal"), [((0.1, 0, 0.5), 0.2), ((0.3, 0, 0.5), 0.2), ((0.1, 0.1, 0.5), 0.0)])
def test_three_points_in_a_row_are_no_arc(tmp_path, via, goal):
    scene = gantry(tmp_path)
    scene.add_segment("m", {"x": goal}, "arc", via=via)
    with pytest.raises(bt.PlanningError, match=r"motion 'm'.*in a row"):
        run(scene)


@pytest.mark.parametrize("value", [0, -1, math.nan, "fast"])
@pytest.mark.parametrize("name", ["speed", "acceleration", "turn_speed", "speed_fraction", "acceleration_fraction"])
def test_a_bad_setting_is_refused_by_name(tmp_path, name, value):
    scene = gantry(tmp_path)
    with pytest.raises(bt.BotrailError, match=f"motion 'm': {name} must be"):
        scene.add_segment("m", {"x": 1.0}, **{name: value})
    assert scene.motion_names == []


@pytest.mark.parametrize("value", [0, -1, [1, 2], [1, 0, 1], {"w": 1}, True])
@pytest.mark.parametrize("name", ["velocities", "accelerations", "jerks", "efforts"])
def test_a_bad_limit_is_refused_by_name(tmp_path, name, value):
    with pytest.raises(bt.BotrailError, match=f"set_robot_limits: {name}"):
        gantry(tmp_path).set_robot_limits(**{name: value})


def twist(scene, motion, start, end, **options):
    """A joint move to the pose of `start` for j6, and then a line that turns the tool on to `end`."""
    for name, kind, j6 in (("m", "joint", start), (motion, "cartesian_line", end)):
        position, quaternion = scene.robot.fk([*BENT[:5], j6])
        scene.add_segment(name, kind=kind, position=position, quaternion=quaternion, **(options if j6 == start else {}))


@pytest.mark.parametrize("motions", [["m"], ["m", "next"]])
def test_a_pose_is_reached_in_a_posture_from_which_the_next_line_can_be_run(tmp_path, motions):
    scene = six_axis(tmp_path, j6=3.5)
    twist(scene, motions[-1], 3.0, 4.0)
    timeline = run(scene, *motions)
    assert timeline.link_pose("flange", 99)[0] == pytest.approx(scene.robot.fk([*BENT[:5], 4.0])[0], abs=1e-4)


def test_a_pinned_configuration_is_kept_even_if_the_line_then_fails(tmp_path):
    scene = six_axis(tmp_path, j6=3.5)
    twist(scene, "m", 3.0, 4.0, configuration={"j6": 3.0})
    with pytest.raises(bt.PlanningError, match=r"at \d+% of the way: joint 'j6' reaches its limit of 3.5 rad"):
        run(scene)


def test_a_configuration_picks_the_posture_or_is_refused(tmp_path):
    scene = six_axis(tmp_path)
    position, quaternion = scene.robot.fk(BENT)
    scene.add_segment("m", position=position, quaternion=quaternion, configuration={"j4": 3, "j5": -1, "j6": 3})
    assert run(scene).sample(99)[3:] == pytest.approx([math.pi, -0.9, math.pi], abs=1e-4)
    scene.add_segment("odd", position=position, quaternion=quaternion, configuration={"j4": 3, "j6": 0})
    with pytest.raises(bt.PlanningError, match="pinned configuration"):
        run(scene, "odd")


@pytest.mark.parametrize(
    ("start", "shift", "cause"),
    [
        ([0, 0.4, 0.3, 0, 0, 0], (0, 0.1, 0), "wrist singularity, where the axes of 'j4' and 'j6' line up"),
        ([0, -0.4, -0.7382854, 0, 0.9, 0], (0, 0.1, 0), "shoulder singularity"),
        (BENT, (1.0, 0, 0), "is out of reach"),
    ],
)
def test_a_line_that_fails_says_why(tmp_path, start, shift, cause):
    scene = six_axis(tmp_path, start)
    position, quaternion = scene.robot.fk(start)
    scene.add_segment("m", kind="cartesian_line", position=np.add(position, shift), quaternion=quaternion)
    with pytest.raises(bt.PlanningError, match=cause):
        run(scene)
