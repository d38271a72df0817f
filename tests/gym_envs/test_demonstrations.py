"""Demonstrations, which must repeat the scripted cycle when they are replayed."""

import h5py
import numpy as np
import pytest
from builders import cube, write
from gantries import gantry, over_a_blank, ramp
from learning_cells import pick_and_place

import botrail_usd as bt
from botrail_usd import seq

TERMS = ["joint_positions", "joint_velocities", "tool_position", "parts", "lanes", "holding"]


@pytest.mark.parametrize("cup", [False, True])
def test_the_actions_repeat_the_cycle(tmp_path, any_physics, cup):
    scene = pick_and_place(tmp_path, cup)
    task = bt.Task(position_noise=0.01, joint_noise=0.002, mass_scale=(0.5, 2))
    rows = bt.gym.record_demonstrations(scene, task, tmp_path / "demos.hdf5", 2, seed=7, physics=any_physics)
    assert [(row.name, row.seed, row.success, row.incidents) for row in rows] == [
        ("demo_0", 7, True, []),
        ("demo_1", 8, True, []),
    ]
    assert max(row.deviation for row in rows) < 0.002
    with h5py.File(tmp_path / "demos.hdf5") as file, bt.gym.CellEnv(scene, task, physics=any_physics) as env:
        assert file["data"].attrs["total"] == 2 * 47
        for demo in file["data"].values():
            observation, _ = env.reset(seed=demo.attrs["seed"])
            start = env.live.object_pose("blank")[0]
            stored = np.hstack([demo["obs"][name] for name in TERMS])
            assert np.abs(demo["actions"]).max() <= 1
            for action, expected in zip(demo["actions"], stored, strict=True):
                assert (observation == expected).all()
                observation = env.step(action)[0]
            assert np.subtract(env.live.object_pose("blank")[0], start)[:2] == pytest.approx([0.3, 0], abs=0.003)
            assert observation[:3] == pytest.approx([0.3, stored[0, 1], 0.3], abs=0.002)
            assert (stored[:, -1].max(), observation[-1]) == (1, 0)


def test_a_planned_motion_starts_from_the_random_joints(tmp_path):
    scene = gantry(tmp_path)
    scene.add_segment("go", [1, 0.5, 0.5])
    scene.add_zone_sensor("there", (1, 0.5, 0.5), (0.02, 0.02, 0.02), watch=[], watch_robot=True)
    write(scene, ([seq.motion("go")], None))
    task = bt.Task(success=seq.signal("there"), joint_noise=0.2, speed_fraction=1.0)
    rows = bt.gym.record_demonstrations(scene, task, tmp_path / "demos.hdf5", 3)
    assert [row.success for row in rows] == [True] * 3
    assert max(row.deviation for row in rows) < 1e-6


def test_a_failed_episode_is_marked(tmp_path):
    task = bt.Task(success=seq.signal("placed"), seconds=2.5, position_noise=0.08)
    with pytest.warns(bt.BotrailWarning, match=r"\d of 8 demonstrations failed; with seed \d, the actions do not"):
        rows = bt.gym.record_demonstrations(pick_and_place(tmp_path), task, tmp_path / "demos.hdf5", 8)
    with h5py.File(tmp_path / "demos.hdf5") as file:
        for row in rows:
            demo = file["data"][row.name]
            was_in_reach = demo["obs/holding"][:].any()
            assert demo.attrs["success"] == row.success == was_in_reach == (demo["rewards"][-1] > 9)
    assert {row.success for row in rows} == {True, False}


def test_a_handshake_that_an_agent_cannot_make_is_no_success(tmp_path):
    scene = gantry(tmp_path)
    scene.define_signal("ready")
    write(scene, ramp(0.2, x=0.1), ([seq.set_signal("ready")], None))
    with pytest.warns(bt.BotrailWarning, match="An agent writes no signal"):
        rows = bt.gym.record_demonstrations(scene, bt.Task(success=seq.signal("ready"), seconds=1), tmp_path / "d", 1)
    assert not rows[0].success


def test_an_action_past_one_is_refused_and_the_old_file_is_kept(tmp_path):
    scene = pick_and_place(tmp_path)
    path = tmp_path / "out" / "demos.hdf5"
    path.parent.mkdir()
    path.write_text("old")
    with pytest.raises(bt.BotrailError, match=r"seed 0: joint 'z' of 'bot' needs an action of 1\..*speed_fraction"):
        bt.gym.record_demonstrations(scene, bt.Task(speed_fraction=0.25), path, 1)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_what_cannot_be_recorded_is_refused(tmp_path):
    scene = over_a_blank(tmp_path)
    with pytest.raises(bt.BotrailError, match="no program drives 'bot'"):
        bt.gym.record_demonstrations(scene, bt.Task(), tmp_path / "demos.hdf5", 1)
    scene.add_conveyor("belt", (0, 1, 0.2), (1, 0.2, 0.2), velocity=(0.1, 0, 0))
    write(scene, ramp(1.0, seq.start("belt"), x=0.1))
    with pytest.raises(bt.BotrailError, match="give 'belt' a program of its own"):
        bt.gym.record_demonstrations(scene, bt.Task(), tmp_path / "demos.hdf5", 1)
    assert not (tmp_path / "demos.hdf5").exists()


def test_the_stage_is_never_replaced(tmp_path):
    pick_and_place(tmp_path).save(tmp_path / "cell.usda")
    with pytest.raises(bt.BotrailError, match="which the cell is made from"):
        bt.gym.record_demonstrations(tmp_path / "cell.usda", bt.Task(), tmp_path / "cell.usda", 1)


def test_a_friction_grasp_is_repeated_by_the_fingers(tmp_path, world):
    scene = over_a_blank(tmp_path, fingers=True)
    scene.set_gripper_drive(max_force=20)
    scene.add_zone_sensor("lifted", (0, 0, 0.3), (0.2, 0.2, 0.1), watch=["blank"])
    write(scene, ramp(0.5, z=0.155), ramp(0.4, grip=0.015), ramp(0.8, seq.attach("blank"), z=0.35))
    task = bt.Task(success=seq.signal("lifted"), position_noise=0.005)
    (row,) = bt.gym.record_demonstrations(scene, task, tmp_path / "demos.hdf5", 1, physics=world())
    assert (row.success, row.incidents) == (True, [])
    assert row.deviation < 0.002


def test_an_episode_that_cannot_begin_is_reported(tmp_path):
    scene = gantry(tmp_path)
    cube(scene, "block", (1.1, 0, 0.52))
    scene.add_segment("go", [1, 0, 0.5])
    write(scene, ([seq.motion("go")], None))
    task = bt.Task(position_noise=0.1, speed_fraction=1.0)
    with pytest.warns(bt.BotrailWarning, match="demonstrations failed"):
        rows = bt.gym.record_demonstrations(scene, task, tmp_path / "demos.hdf5", 8)
    assert {(row.name is None, row.success) for row in rows} == {(True, False), (False, True)}
    with h5py.File(tmp_path / "demos.hdf5") as file:
        assert list(file["data"]) == [row.name for row in rows if row.name]
