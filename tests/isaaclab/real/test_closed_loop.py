"""Handed-off cells, whose programs run in the clones of the Isaac Lab of `ISAACLAB_PYTHON`."""

import json
import os
import re
from pathlib import Path

import handoff_cells as cells
import numpy as np
import pytest
from isaac_lab import isaac_lab
from random_programs import random_stations

import botrail_usd as bt
from botrail_usd.files import bundled

PHYSICS = bt.Physics(world=True)
DRIVER = Path(__file__).with_name("drive_clones.py")
# More of them can be asked for, for a longer search.
FIRST_STATION, STATIONS = map(int, os.environ.get("RANDOM_STATIONS", "0,8").split(","))


def drive(folder, **wishes):
    done = isaac_lab(DRIVER, json.dumps(wishes), cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(re.search(r"^RESULT (.*)", done.stdout, re.MULTILINE)[1])


def ended_steps(timeline, programs, before=np.inf):
    """For each program, the names and the last ticks of its steps."""
    spans = timeline.step_spans
    prefix = "{}/" if len(programs) > 1 else ""
    return {
        name: [
            (span.name.removeprefix(prefix.format(name)), round(span.end / 0.01))
            for span in spans
            if span.name.startswith(prefix.format(name)) and round(span.end / 0.01) < before
        ]
        for name in programs
    }


def assert_each_clone_matches_its_own_bake(build, part, shifts, folder):
    scene = build()
    scene.handoff(folder, closed_loop=True)
    run = drive(folder, seeds=[0] * len(shifts), shifts={part: shifts}, ticks=3000)
    assert run["errors"] == {}
    bakes = []
    for clone, shift in enumerate(shifts):
        moved = build()
        position, quaternion = moved.obstacle_pose(part)
        moved.set_obstacle_pose(part, np.add(position, shift), quaternion)
        bakes.append(bake := moved.simulate_sequences(moved.sequence_names, physics=PHYSICS))
        for program, steps in ended_steps(bake, moved.sequence_names).items():
            names, _, ends = zip(*run["steps"][clone][program], strict=True)
            assert list(names) == [name for name, _ in steps]
            assert ends == pytest.approx([end for _, end in steps], rel=0.02, abs=2)
        assert run["places"][part][clone] == pytest.approx(bake.object_pose(part, bake.duration)[0], abs=0.02)
    return bakes


def test_each_clone_tracks_and_picks_its_own_carton(tmp_path):
    def pick_cell():
        return bt.Scene.open(bundled("stages") / "pick_cell.usda")

    late, early = assert_each_clone_matches_its_own_bake(pick_cell, "carton", [(0, 0, 0), (0, 0.3, 0)], tmp_path)
    assert late.cycle_time - early.cycle_time == pytest.approx(2, abs=0.1)


def test_a_camera_sends_each_clone_its_own_way(tmp_path):
    """The bake of the hand-off takes only one of the two branches."""
    shifts = [(0, 0, 0), (0.1, 0.12, 0)]
    bakes = assert_each_clone_matches_its_own_bake(lambda: cells.sorter(tmp_path), "blank", shifts, tmp_path / "out")
    assert [{"to_left", "to_right"} & {span.name for span in bake.step_spans} for bake in bakes] == [
        {"to_left"},
        {"to_right"},
    ]


def test_random_programs_take_the_same_steps_at_the_same_ticks(tmp_path):
    """The last clone is reset in mid-run, and the others go on."""
    scene = random_stations(range(FIRST_STATION, FIRST_STATION + STATIONS))
    scene.handoff(tmp_path, closed_loop=True, max_duration=0.1)
    run = drive(tmp_path, seeds=[3, 4, 5], reset_last_after=150, ticks=450)
    assert run["errors"] == {}
    for clone, (seed, ticks) in enumerate([(3, 600), (4, 600), (5, 450)]):
        baked = ended_steps(scene.simulate_for(ticks / 100, seed=seed), scene.sequence_names, ticks)
        assert sum(map(len, baked.values())) > 20 * STATIONS
        for program, steps in run["steps"][clone].items():
            assert [(name, end) for name, _, end in steps if end < ticks] == baked[program], (clone, program)


def test_run_compares_feeders_queues_cups_and_a_robot_that_follows_its_plan(tmp_path):
    cells.packer(tmp_path).handoff(tmp_path / "out", closed_loop=True)
    done = isaac_lab("run.py", "--closed-loop", "--num-envs", 2, cwd=tmp_path / "out")
    assert done.returncode == 0 and "The closed loop agrees" in done.stdout, done.stdout + done.stderr


def test_run_reports_a_step_that_is_late_and_an_error(tmp_path):
    scene = cells.short_belt()
    scene.define_variable("zero")
    scene.sequence("other").step("wait", [], bt.seq.elapsed(0.2)).step("fail", [bt.seq.assign("zero", "zero / 1")])
    scene.handoff(tmp_path)
    table = (tmp_path / "programs.json").read_text()
    changed = json.loads(table)
    changed["devices"][0]["speed"] /= 2
    changed["programs"][1]["rows"][1]["actions"][0]["amount"] = ["/", 1.0, "zero"]
    (tmp_path / "programs.json").write_text(json.dumps(changed))
    done = isaac_lab("run.py", "--closed-loop", cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "program 'main': PAST THE TOLERANCE" in done.stdout
    assert "other/fail: '/' has no finite value" in done.stdout


def test_train_runs_with_every_randomisation(tmp_path):
    scene, task = cells.reach(tmp_path, joint_noise=0.05, mass_scale=(0.5, 2), friction=(0.4, 0.9), seconds=1)
    scene.handoff(tmp_path / "out", task=task)
    done = isaac_lab("train.py", "--num-envs", 4, "--iterations", 2, cwd=tmp_path / "out")
    assert done.returncode == 0 and "Success rate:" in done.stdout, done.stdout + done.stderr
    assert list((tmp_path / "out" / "logs").glob("model_*.pt"))


def test_isaac_lab_2_is_refused(tmp_path):
    cells.short_belt().handoff(tmp_path)
    (tmp_path / "isaaclab-2.3.0.dist-info").mkdir()
    (tmp_path / "isaaclab-2.3.0.dist-info" / "METADATA").write_text("Name: isaaclab\nVersion: 2.3.0\n")
    done = isaac_lab("run.py", cwd=tmp_path)
    assert done.returncode == 1 and "needs Isaac Lab 3.0, and 2.3.0 is installed" in done.stderr
