import math

import numpy as np
import pytest
from builders import FINGER, HOME, TOOL_DOWN, above, arm_scene, bake, cube, tracked_pick, where, write

import botrail_usd as bt
from botrail_usd import seq

SWING = "panda_joint1"


def largest_step(timeline):
    samples = np.array([timeline.sample(t) for t in np.arange(0, timeline.duration, 0.01)])
    return np.abs(np.diff(samples, axis=0)).max()


def test_a_ramp_is_cubic_and_outlives_its_step():
    timeline = bake(
        arm_scene(), ([seq.ramp({SWING: 1.0}, 1.0)], 0.25), ([seq.ramp({FINGER: 0.0}, 0.1)], None), seq.done()
    )
    assert [timeline.sample(t)[0] for t in (0.25, 0.5, 1.0)] == pytest.approx([0.15625, 0.5, 1.0])
    assert [span.end for span in timeline.step_spans] == pytest.approx([0.25, 0.35, 1.0])


def test_a_motion_is_planned_around_the_world_as_it_then_stands():
    def swing_after(seconds):
        scene = arm_scene()
        scene.set_joint_positions({SWING: -1.0})
        scene.add_segment("across", {SWING: 1.0})
        cube(scene, "crate", (1.45, 0, 0.55), side=0.2)
        scene.add_conveyor("belt", (1.0, 0, 0.55), (1.1, 0.1, 0.1), (-1, 0, 0))
        return bake(scene, seconds, ([seq.stop("belt"), seq.motion("across")], None))

    clear, blocked = swing_after(0.0), swing_after(1.0)
    assert clear.sample(clear.duration / 2)[1:] == HOME[1:]
    assert blocked.sample((1.0 + blocked.duration) / 2)[1:] != pytest.approx(HOME[1:], abs=0.05)
    assert blocked.min_clearance() > 0
    assert blocked.sample(99) == clear.sample(99) == [1.0, *HOME[1:]]


def test_a_cartesian_line_to_a_pose_is_straight():
    scene = arm_scene(base=(1, 0, 0))
    scene.set_joint_positions(above(0.4, -0.3, 0.3))
    scene.add_segment("across", kind="cartesian_line", position=(1.4, 0.3, 0.3), quaternion=TOOL_DOWN)
    timeline = bake(scene, ([seq.motion("across")], None))
    path = np.array([timeline.link_pose("panda_grasptarget", t)[0] for t in np.linspace(0, timeline.duration, 20)])
    assert np.abs(path[:, [0, 2]] - (1.4, 0.3)).max() < 0.001
    assert path[-1, 1] == pytest.approx(0.3, abs=1e-5)


def test_tracking_follows_freezes_at_the_grasp_and_ends_without_a_jump():
    timeline = tracked_pick().simulate_sequence("main")
    close, lift = timeline.step_span("close"), timeline.step_span("lift")
    for t in (close.start, close.end):
        hand = timeline.link_pose("panda_grasptarget", t)[0]
        assert math.dist(hand[:2], where(timeline, "carton", t)[:2]) < 0.002
    assert where(timeline, "carton", lift.end)[1] == pytest.approx(where(timeline, "carton", lift.start)[1], abs=1e-5)
    assert largest_step(timeline) < 0.03
    assert where(timeline, "carton") == pytest.approx((-0.12, 0.5, 0.122), abs=0.002)
    clearance = timeline.min_clearance()
    assert 0 < clearance < 0.03
    assert clearance.pair[0].startswith("panda/")


def test_untrack_in_the_middle_of_a_ramp_does_not_jump():
    scene = arm_scene()
    cube(scene, "box", (2, 0, 0))
    scene.add_conveyor("belt", (2, 0, 0), (1, 1, 1), (0, 0.2, 0))
    timeline = bake(scene, ([seq.track("box"), seq.ramp({SWING: 0.3}, 2.0)], 1.0), ([seq.untrack()], seq.done()))
    assert largest_step(timeline) < 0.01
    assert timeline.sample(2.0)[0] == pytest.approx(0.3)


def test_min_clearance_is_the_true_distance():
    scene = arm_scene()
    cube(scene, "roof", (0, 0, 3.0), side=2.0)
    near = bake(scene, 0.1).min_clearance()
    scene.set_obstacle_pose("roof", (0, 0, 3.25))
    assert scene.simulate_sequence("main").min_clearance(to="roof") - near == pytest.approx(0.25, abs=1e-6)
    assert (near.t, near.pair[1]) == (0.0, "roof")


@pytest.mark.parametrize(
    ("steps", "error", "cause"),
    [
        ([([seq.motion("far")], None)], bt.PlanningError, "s0 at t = 0 s.*'far'.*reach"),
        ([([seq.motion("into_box")], None)], bt.PlanningError, "box"),
        ([([seq.ramp({SWING: 9}, 1)], None)], bt.BotrailError, "limits of panda_joint1"),
        ([([seq.ramp({"panda_joint9": 0}, 1)], None)], bt.BotrailError, "did you mean"),
        ([([seq.track("box"), seq.motion("turn")], None)], bt.BotrailError, "untrack"),
        ([([seq.motion("turn")], 0.1), ([seq.motion("turn")], None)], bt.BotrailError, "t = 0.1 s.*still drives"),
        ([([seq.detach("box")], None)], bt.BotrailError, "no robot holds"),
        ([([seq.start("belt"), seq.track("box")], 9.0)], bt.PlanningError, "lost 'box' at t = .*out of reach"),
    ],
)
def test_what_a_robot_cannot_do_is_refused(steps, error, cause):
    scene = arm_scene()
    cube(scene, "box", (0.5, 0, 0.1), side=0.2)
    scene.add_conveyor("belt", (2, 0, 0.1), (4, 0.2, 0.2), (0.5, 0, 0), running=False)
    scene.add_segment("far", position=(3, 0, 0), quaternion=TOOL_DOWN)
    scene.add_segment("into_box", above(0.5, 0, 0.1))
    scene.add_segment("turn", {SWING: 1.0})
    with pytest.raises(error, match=cause):
        bake(scene, *steps)


def test_a_goal_can_leave_the_joints_that_it_does_not_name(tmp_path):
    scene = arm_scene()
    scene.add_segment("kept", {"panda_joint1": 1.0}, keep_unnamed=True)
    scene.add_segment("reset", {"panda_joint1": 0.5})
    bend = seq.ramp({"panda_joint2": 0.0, FINGER: 0.01}, 1.0)
    write(scene, ([bend], None), ([seq.motion("kept")], None), ([seq.motion("reset")], None))
    scene.save(tmp_path / "cell.usda")
    timeline = bt.Scene.open(tmp_path / "cell.usda").simulate_sequence("main")
    assert timeline.sample(timeline.step_span("s1").end) == pytest.approx([1.0, 0.0, *HOME[2:7], 0.01])
    assert timeline.sample(timeline.duration) == pytest.approx([0.5, *HOME[1:]])
    with pytest.raises(bt.BotrailError, match="names some joints"):
        scene.add_segment("all", HOME, keep_unnamed=True)
