import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from builders import HOME, arm_scene, belt_scene, cube, tracked_pick, where, write
from pxr import Usd, UsdGeom

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.live import parts_of
from botrail_usd.files import bundled

G = 9.81


def row(live, name):
    return live.body_names.index(name)


def falling():
    scene = bt.Scene()
    cube(scene, "crate", (0, 0, 5), mass=2.0)
    cube(scene, "shelf", (3, 0, 1), dynamic=False)
    cube(scene, "on_shelf", (3, 0, 1.1))
    return scene


def test_rows_keep_their_order_as_bodies_come_and_go():
    scene = arm_scene()
    cube(scene, "b", (2, 0, 0))
    cube(scene, "a", (3, 0, 0))
    live = scene.open_rollout([])
    start = live.body_names
    assert start == ["a", "b", *(f"panda/{link}" for link in scene.robot.link_names)]
    live.add_boxes(["z", "c"], (0.1, 0.1, 0.1), [(4, 0, 0), (5, 0, 0)])
    assert live.body_names == [*start, "z", "c"]
    live.remove(["a", "z"])
    live.add_sphere("z", 0.1, (6, 0, 0))
    assert live.body_names == [*start[1:], "c", "z"]
    assert live.body_poses()[[0, -2, -1], 0].tolist() == [2, 5, 6]
    assert live.body_poses()[row(live, "panda/panda_hand"), :3] == pytest.approx(scene.link_pose("panda_hand")[0])
    assert scene.obstacle_names == ["b", "a"]


def test_an_added_box_rides_a_belt_trips_a_sensor_and_is_on_the_timeline(tmp_path):
    scene = belt_scene()
    scene.add_zone_sensor("there", (3.1, 0, 0.55), (0.1, 1, 0.05))
    write(scene, seq.signal("there"))
    live = scene.open_rollout(["main"])
    live.tick(50)
    live.add_box("late", (0.1, 0.1, 0.1), (2.5, 0, 0.55))
    timeline = live.run()
    assert timeline.duration == pytest.approx(1.5)
    assert [timeline.object_visible("late", t) for t in (0.4, 0.5)] == [False, True]
    assert (where(timeline, "box", 0.2)[0], where(timeline, "late", 1.0)[0]) == pytest.approx((0.1, 2.75))
    timeline.export_usd(tmp_path / "bake.usda", fps=10)
    stage = Usd.Stage.Open(str(tmp_path / "bake.usda"))
    [late] = stage.GetPrimAtPath("/AddedWhileRunning").GetChildren()
    assert UsdGeom.XformCache(10).GetLocalToWorldTransform(late).ExtractTranslation()[0] == pytest.approx(2.75)


def test_edits_leave_what_is_in_flight_alone(world):
    with falling().open_rollout([], physics=world()) as live, falling().open_rollout([], physics=world()) as alone:
        live.tick(30)
        live.add_cylinder("drum", 0.1, 0.2, (-3, 0, 0.1))
        live.tick(10)
        live.remove("shelf")
        live.tick(20)
        alone.tick(60)
        assert live.body_poses()[0] == pytest.approx(alone.body_poses()[0], abs=1e-4)
        assert live.body_velocities()[0, 2] == pytest.approx(-0.6 * G, abs=1e-3)
        assert live.object_pose("on_shelf")[0][2] == pytest.approx(1.1 - G * 0.2**2 / 2, abs=0.012)


def test_pose_velocity_force_and_gravity(world):
    with falling().open_rollout([], physics=world(gravity=(0, 0, 0))) as live:
        live.set_pose("crate", (1, 1, 9))
        live.set_velocity("crate", (0.5, 0, 0), (0, 0, 1.0))
        for _ in range(100):
            live.apply_force("crate", (0, 4.0, 0), torque=(0, 0, 2.0 * 0.1**2 / 6))
            live.tick()
        assert live.body_velocities()[0] == pytest.approx((0.5, 2.0, 0, 0, 0, 2.0), abs=0.01)
        assert live.object_pose("crate")[0] == pytest.approx((1.5, 2.0, 9), abs=0.012)
        live.set_gravity((0, 0, -1))
        live.set_pose("shelf", (9, 9, 9))
        live.tick(100)
        assert live.body_velocities()[[0, row(live, "on_shelf")], 2] == pytest.approx(-1.0, abs=0.01)


@pytest.mark.parametrize("physical", [False, True])
def test_joints_are_commanded_by_position_and_by_velocity(world, physical):
    with arm_scene().open_rollout([], physics=world() if physical else None) as live:
        live.command_velocities({"panda_joint1": 0.5, "panda_joint7": 99.0})
        live.command_positions({"panda_joint3": 0.4})
        live.tick(100)
        assert live.joint_positions() == pytest.approx([0.5, HOME[1], 0.4, *HOME[3:6], 2.9671, HOME[7]], abs=0.003)
        assert live.joint_velocities()[0] == pytest.approx(0.5, abs=0.005)
        assert live.body_velocities()[row(live, "panda/panda_link1"), 5] == pytest.approx(0.5, abs=0.005)
        live.command_velocities(np.zeros(8))
        live.tick(50)
        assert live.joint_positions()[0] == pytest.approx(0.5, abs=0.003)


def test_power_is_cut_and_comes_back_where_the_arm_has_sunk_to(world):
    with arm_scene().open_rollout([], physics=world(powered=True)) as live:
        live.set_powered(False)
        live.tick(25)
        sunk = live.joint_positions()
        live.set_powered(True)
        live.tick(100)
        assert np.abs(sunk - HOME).max() > 0.1
        assert live.joint_positions() == pytest.approx(sunk, abs=0.005)


def test_a_forced_sensor_moves_a_program_on_until_it_is_released():
    scene = belt_scene(running=False)
    scene.add_zone_sensor("there", (3, 0, 0.55), (0.1, 1, 0.05))
    write(scene, seq.signal("there"), seq.signal("there", False))
    live = scene.open_rollout(["main"])
    for value in (True, None):
        live.tick(10)
        live.force_signal("there", value)
    assert [span.end for span in live.run().step_spans] == pytest.approx([0.11, 0.21])


@pytest.mark.parametrize("name", ["pick_cell", "indexing_line", "lift", "shared_zone", "warehouse"])
@pytest.mark.slow
def test_a_kinematic_cell_is_the_same_to_the_bit_however_often_it_is_restored_or_rebuilt(name):
    scene = bt.Scene.open(bundled("stages") / f"{name}.usda")
    straight, live = scene.simulate_sequences(scene.sequence_names), scene.open_rollout(scene.sequence_names)
    while not live.finished:
        snapshot = live.snapshot()
        live.tick(7)
        live.restore(snapshot)
        live.add_box(f"far away {live.t}", (0.1, 0.1, 0.1), (99, 99, 99))
        for _ in range(173):
            live.tick(0 if live.finished else 1)
    timeline = live.finish()
    assert timeline.step_spans == straight.step_spans
    assert all(timeline.signal(lane) == straight.signal(lane) for lane in straight.signal_names)
    for t in np.linspace(0, straight.duration, 9):
        assert all(timeline.object_pose(each, t) == straight.object_pose(each, t) for each in scene.obstacle_names)
        assert all(timeline.sample(t, robot) == straight.sample(t, robot) for robot in scene.robot_names)


@pytest.mark.parametrize("moment", [100, 230, 330, 450], ids=["on the belt", "tracking", "just grasped", "carrying"])
@pytest.mark.slow
def test_restores_repeat_each_other_and_stay_near_the_straight_run(world, moment):
    with tracked_pick().open_rollout(["main"], physics=world()) as live:
        live.tick(moment)
        snapshot, runs = live.snapshot(), []
        for _ in range(3):
            live.tick(150)
            runs.append(live.body_poses())
            live.restore(snapshot)
        assert np.array_equal(runs[1], runs[2])
        assert np.abs(runs[1] - runs[0])[:, :3].max() < 0.001


def test_a_reset_of_one_copy_leaves_the_others_equal_to_the_bit(world):
    scene = tracked_pick()
    with scene.open_batch(3, ["main"], physics=world()) as batch:
        batch.tick(120)
        earlier = batch.body_poses()[0]
        batch.tick(200)
        batch.reset([1])
        batch.tick(120)
        poses = batch.body_poses()
        assert batch.t == pytest.approx([4.4, 1.2, 4.4])
    with scene.open_rollout(["main"], physics=world()) as alone:
        alone.tick(440)
        assert np.array_equal(poses[[0, 2]], [alone.body_poses()] * 2)
    assert np.array_equal(poses[1], earlier)


def test_an_error_in_one_copy_stops_only_that_one_until_its_reset():
    scene = belt_scene()
    scene.define_signal("go")
    write(scene, seq.signal("go"))
    batch = scene.open_batch(2, ["main"], max_duration=0.5)
    batch[1].set_signal("go")
    with pytest.raises(bt.SequenceTimeout, match="copy 0"):
        batch.tick(100)
    batch.reset([0], batch.snapshot(1))
    batch.tick(10)
    assert batch.t == pytest.approx([1.1, 1.1])


def test_the_world_runs_on_unrecorded_after_max_duration():
    scene = belt_scene()
    scene.add_source("feeder", ["box"], park=(0, 0, -1), position=(0, 0, 0.55), interval=0.5, running=True)
    scene.add_sink("end", (0.2, 0, 0.55), (0.1, 1, 1), "feeder")
    live = scene.open_rollout([], max_duration=2.0)
    live.tick(20_010)
    recorder = parts_of(live).rollout.plant.world.recorder
    assert (live.t, live.finish().duration) == pytest.approx((200.1, 2.0))
    assert 0 < live.object_pose("box")[0][0] < 0.15
    ticks, _, _ = recorder.poses.tracks().samples(1)
    assert max(len(recorder.lane_changes), len(recorder.play_changes), len(ticks)) < 20


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda live: live.add_box("carton", (1, 1, 1), (0, 0, 0)), "'carton' is taken"),
        (lambda live: live.add_boxes(["x", "x"], (1, 1, 1), [(0, 0, 0)] * 2), "'x' is taken"),
        (lambda live: live.add_box("x", (1, 1, 1), (0, 0, math.nan)), "finite"),
        (lambda live: live.remove(["table", "tabel"]), "did you mean 'table'"),
        (lambda live: live.remove("panda/panda_hand"), "robot's link"),
        (lambda live: live.set_pose("carton", (0, 0, 1)), "a robot holds it"),
        (lambda live: live.set_velocity("table", (1, 0, 0)), "needs physics"),
        (lambda live: live.command_positions({"panda_joint1": 0.0}), "still drives panda_joint1"),
        (lambda live: live.force_signal("belt", False), "is a device"),
        (lambda live: live.restore(falling().open_rollout([]).snapshot()), "same stage"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(edit, cause):
    live = tracked_pick().open_rollout(["main"])
    live.tick(400)
    names, poses = live.body_names, live.body_poses()
    with pytest.raises(bt.BotrailError, match=cause):
        edit(live)
    assert live.body_names == names
    assert np.array_equal(live.body_poses(), poses)


@pytest.mark.slow
def test_a_rollout_left_open_at_exit_prints_nothing(engine):
    script = f"""
import botrail_usd as bt
from builders import arm_scene
live = arm_scene().open_rollout([], physics=bt.Physics({engine!r}, world=True))
live.tick(3)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
