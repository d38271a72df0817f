import json
import sys

import pytest
from builders import TOOL_DOWN, arm_scene, belt_scene, cube, write
from pxr import Usd

from botrail_usd import seq
from botrail_usd.cli.main import main


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    scene = belt_scene()
    cube(scene, "[red]odd", (0, 3, 0.05))
    scene.add_beam_sensor("eye", (0.555, -1, 0.55), (0.555, 1, 0.55))
    write(scene, seq.signal("eye"))
    scene.save("cell.usda")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["botrail-usd", *arguments])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capfd.readouterr()

    return run


def test_demo_shows_both_cycles_and_writes_the_animation(run, engine):
    code, out, _ = run("demo", "--engine", engine)
    assert code == 0
    assert all(word in out for word in ("Physics plan", "kinematic", engine, "cycle time"))
    assert out.splitlines()[-1] == "Verdict: ok"
    assert Usd.Stage.Open("pick_cell_bake.usdc").GetEndTimeCode() > 60


def test_plan_prints_names_as_text(run):
    assert "[red]odd" in run("plan", "cell.usda")[1]
    assert json.loads(run("plan", "cell.usda", "--declared", "--json")[1])["scope"] == "declared"


def test_bake_as_a_table_and_as_json(run, engine):
    assert "Cycle time: 1.00 s" in run("bake", "cell.usda", "--program", "main")[1]
    summary = json.loads(run("bake", "cell.usda", "--engine", engine, "--world", "--json", "--out", "out/bake.usda")[1])
    assert (summary["physics"], summary["physics_scope"]) == (engine, "world")
    assert summary["steps"] == [{"name": "s0", "start": 0.0, "end": pytest.approx(1.05, abs=0.03)}]
    assert Usd.Stage.Open("out/bake.usda")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.usda"], "gone.usda: no such file"),
        (["text.usda"], "cannot be read as USD"),
        (["cell.usda", "--program", "mian"], "did you mean 'main'"),
        (["cell.usda", "--engine", "bulet"], "did you mean 'bullet'"),
        (["far.usdc"], "reach"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_the_old_output(run, tmp_path, arguments, cause):
    (tmp_path / "text.usda").write_text("not a stage")
    (tmp_path / "old.usda").write_text("old")
    scene = arm_scene()
    scene.add_segment("far", position=(3, 0, 0), quaternion=TOOL_DOWN)
    write(scene, ([seq.motion("far")], None))
    scene.save("far.usdc")
    files = sorted(tmp_path.iterdir())
    code, out, err = run("bake", *arguments, "--out", "old.usda")
    [line] = [line for line in err.splitlines() if not line.startswith("Compiling")]
    assert (code, out) == (1, "")
    assert line.startswith("error: ")
    assert cause in line
    assert (sorted(tmp_path.iterdir()), (tmp_path / "old.usda").read_text()) == (files, "old")


def test_wrong_usage_exits_with_two(run):
    assert run("bake")[0] == 2


def test_compare_exits_with_one_past_a_tolerance(run, engine):
    code, out, _ = run("compare", "cell.usda", "--engine", engine)
    assert (code, out.splitlines()[-1]) == (0, "Physics agrees with the plan.")
    code, out, _ = run("compare", "cell.usda", "--engine", engine, "--time-tolerance", "0.01", "--json")
    assert (code, json.loads(out)["differences"][0]["name"]) == (1, "s0")


def test_bake_and_serve_take_registered_plugins(run):
    assert run("bake", "cell.usda", "--plugins", "signals,manual_move")[0] == 0
    for command in ("bake", "serve"):
        code, _, err = run(command, "cell.usda", "--plugins", "signals", "--plugins", "manual")
        assert code == 1
        assert "did you mean 'manual_move'" in err


def test_report_writes_every_document_and_keeps_other_files(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "mine.txt").write_text("kept")
    code, out, _ = run("report", "cell.usda", "--out", "out")
    assert (code, out.splitlines()[0]) == (0, "Cycle time: 1.00 s, kinematic.")
    sheets = {f"{name}.csv" for name in ("bom", "requirements", "io_list", "plan", "cycle_times", "moves", "incidents")}
    assert {file.name for file in (tmp_path / "out").iterdir()} == sheets | {
        "report.md",
        "report.html",
        "timing_chart.svg",
        "sfc_1.svg",
        "mine.txt",
    }
    assert (tmp_path / "out" / "cycle_times.csv").read_text().splitlines()[-1] == '"cycle","","",0.0,1.0,1.0'


def test_report_of_a_failed_bake_writes_nothing(run, tmp_path):
    assert run("report", "cell.usda", "--out", "out", "--max-duration", "0.5")[0] == 1
    assert [file.name for file in tmp_path.iterdir()] == ["cell.usda"]


def test_report_of_a_cell_without_programs(run):
    belt_scene().save("bare.usda")
    code, out, _ = run("report", "bare.usda", "--out", "out")
    assert (code, out.splitlines()[0]) == (0, "The cell has no program.")
