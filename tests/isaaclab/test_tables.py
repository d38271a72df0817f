"""What a hand-off writes for the closed loop and for a task, as far as that can be judged without Isaac Lab."""

import json
import subprocess
import sys

import handoff_cells as cells
import pytest
from builders import belt_scene, cube
from gantries import LEVEL, gantry
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.cli.main import app


def table_in(folder):
    return json.loads((folder / "programs.json").read_text())


def test_a_branch_that_the_bake_does_not_take_is_planned_too(tmp_path):
    cells.sorter(tmp_path).handoff(tmp_path / "out", closed_loop=True)
    to_bin, home = table_in(tmp_path / "out")["robots"][0]["motions"]
    assert [plan["place"] for plan in to_bin["plans"]] == [0, 1]
    assert [plan["start"] for plan in home["plans"]] == [pytest.approx((0.6, y, 0.5), abs=1e-4) for y in (0.5, -0.2)]


def goal_on_a_loose_part(folder):
    scene = gantry(folder)
    cube(scene, "tray", (0.5, 0, 0.05), dynamic=True)
    scene.add_segment("m", position=(0, 0, 0.3), quaternion=LEVEL, frame="tray")
    scene.sequence("p").step("go", [seq.motion("m")])
    return scene, {}, r"/World/Motions/m: a goal is stated in 'tray'"


def branch_out_of_reach(folder):
    scene = gantry(folder)
    scene.add_segment("far", position=(9, 0, 0), quaternion=LEVEL)
    choice = scene.sequence("p").select("choose")
    choice.when(seq.expr("false")).step("go", [seq.motion("far")])
    choice.otherwise()
    return scene, {}, "go: motion 'far' could not be planned ahead"


def part_that_is_not_simulated(folder):
    scene = belt_scene()
    scene.sequence("p").step("wait", [], seq.elapsed(0.1))
    return scene, {"physics": True}, "'box', which the engine does not move"


def selected_scenario(folder):
    scene = cells.short_belt()
    scene.add_scenario("blind", stuck_off="eye")
    scene.stage.GetDefaultPrim().GetVariantSet("scenario").SetVariantSelection("blind")
    return scene, {}, "the faults of a scenario do not run in clones"


@pytest.mark.parametrize(
    "case", [goal_on_a_loose_part, branch_out_of_reach, part_that_is_not_simulated, selected_scenario]
)
def test_what_cannot_run_in_clones_is_refused_by_name_and_can_still_be_replayed(case, tmp_path, caplog):
    scene, options, cause = case(tmp_path)
    with pytest.raises(bt.BotrailError, match=cause):
        scene.handoff(tmp_path / "out", closed_loop=True, **options)
    assert not (tmp_path / "out").exists()
    scene.handoff(tmp_path / "out", **options)
    assert cause in table_in(tmp_path / "out")["refused"] and cause in caplog.text
    assert (tmp_path / "out" / "cycle.npz").exists()


def test_the_command_leaves_a_robot_to_an_agent(tmp_path):
    scene, _ = cells.reach(tmp_path)
    scene.sequence("own").step("move", [seq.ramp({"x": 0.2}, 0.5)])
    scene.sequence("waits_for_the_agent").step("wait", [], seq.signal("at_crate"))
    scene.save(tmp_path / "cell.usda")
    options = ["--out", str(tmp_path / "out"), "--policy", "bot", "--success", 'signal("at_crate")']
    result = CliRunner().invoke(app, ["handoff", str(tmp_path / "cell.usda"), *options])
    assert result.exit_code == 0 and "run beside it: plc, waits_for_the_agent." in result.output
    scripts = [tmp_path / "out" / name for name in ("env_cfg.py", "train.py")]
    assert not any("botrail_usd" in script.read_text() for script in scripts)
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", *scripts], check=True
    )


def test_a_condition_stays_text_in_the_generated_code(tmp_path):
    scene, _ = cells.reach(tmp_path)
    scene.define_signal('"""\nraise SystemExit')
    scene.handoff(tmp_path / "out", task=bt.Task(success=seq.signal('"""\nraise SystemExit')))
    assert "\nraise" not in (tmp_path / "out" / "env_cfg.py").read_text()


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (lambda: bt.Task("bto"), "did you mean 'bot'"),
        (lambda: bt.Task(success=seq.signal("at_crat")), "did you mean 'at_crate'"),
        (lambda: bt.Task(success=seq.done()), "says nothing of an agent's work"),
        (lambda: bt.Task(success=seq.start("belt")), "condition"),
        (lambda: bt.Task(parts="bed"), "'bed' is no loose part"),
        (lambda: bt.Task(programs="own"), "drives 'bot'"),
        (lambda: bt.Task(mass_scale=(2, 1)), "mass_scale"),
        (lambda: "bot", "must be a bt.Task"),
    ],
)
def test_a_bad_task_is_refused(tmp_path, task, cause):
    scene, _ = cells.reach(tmp_path)
    scene.sequence("own").step("move", [seq.ramp({"x": 0.2}, 0.5)])
    with pytest.raises(bt.BotrailError, match=cause):
        scene.handoff(tmp_path / "out", task=task())


def test_an_agents_robot_must_be_simulated(tmp_path):
    scene, task = cells.reach(tmp_path)
    scene.set_robot_physics(dynamic=False)
    with pytest.raises(bt.BotrailError, match="must be simulated and powered"):
        scene.handoff(tmp_path / "out", task=task)
