import json

import pytest
from quoted_cells import ROOT
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd import parts, tools
from botrail_usd.cli.main import app


def cell():
    arm = bt.Robot.from_usd(ROOT / "stages" / "parts" / "medium_arm.usda").attach_tool(tools.vacuum(mass=1))
    scene = bt.Scene(arm, (0, 0, 0.3), name="arm")
    parts.pedestal(scene, "pedestal", 0.3, width=0.4)
    parts.table(scene, "from", (0.4, 0.4, 0.5), (0.9, 0, 0))
    parts.table(scene, "to", (0.4, 0.4, 0.5), (0, 0.9, 0))
    parts.case(scene, "case", (0.1, 0.1, 0.1), 1, (0.9, 0, 0.5))
    scene.sequence("main").pick("take", "case", (0, 0, 0.051)).place("put", "to/top", (0, 0, 0.101))
    return scene


def test_each_candidate_gets_the_time_of_its_own_bake_or_its_reason(tmp_path):
    scene = cell()
    before = scene.stage.GetRootLayer().ExportToString()
    places = [(-0.1, -0.1, 0.3), (0, 0, 0.3), (0, -1, 0.3), (-0.8, 0.5, 0.3), (0.55, 0.3, 0.3)]
    study = scene.placement_study(places, along="pedestal", progress=False)
    assert scene.stage.GetRootLayer().ExportToString() == before
    assert [(row["reachable"], row["works"]) for row in study] == [(True, True)] * 2 + [(False, False)] * 2 + [
        (True, False)
    ]
    assert study[1]["cycle_time"] == scene.simulate_sequence("main").cycle_time != study[0]["cycle_time"]
    assert "'to_put' is out of reach" in study[2]["reason"]
    assert "with everything where it starts" in study[3]["reason"]
    assert "stands in 'from/" in study[4]["reason"]
    assert study.best["cycle_time"] == min(study[0]["cycle_time"], study[1]["cycle_time"])
    study.plot(tmp_path / "map.svg")
    assert "out of reach" in (tmp_path / "map.svg").read_text(encoding="utf-8")


def test_the_joint_margin_is_the_least_over_the_bake():
    scene = cell()
    (row,) = scene.placement_study([(0, 0, 0.3)], progress=False)
    robot = scene.robot
    column = robot.joint_names.index(row["joint"])
    values = scene.simulate_sequence("main").to_arrays()["actual/arm"][:, column]
    lower, upper = robot.joint_limits[column]
    assert row["joint_margin"] == pytest.approx(min(values.min() - lower, upper - values.max()))


def test_a_bake_with_an_incident_gives_no_cycle_time():
    scene = cell()
    scene.sequence("main").step("again", [bt.seq.attach("case")])
    (row,) = scene.placement_study([(0, 0, 0.3)], progress=False)
    assert (row["reachable"], row["works"], row["cycle_time"]) == (True, False, None)
    assert row["reason"].startswith("distant_grasp")


def test_a_pedestal_must_stay_on_the_floor_and_other_programs_motions_do_not_count():
    scene = cell()
    scene.add_segment("far", position=(5, 0, 1), quaternion=(1, 0, 0, 0))
    rows = scene.placement_study([(0, 0, 0.3), (0, 0, 0.1)], along="pedestal", progress=False)
    assert [row["works"] for row in rows] == [True, False]
    assert "0.2 m below the floor" in rows[1]["reason"]


def test_a_robot_with_only_joint_goals_is_refused():
    scene = bt.Scene(bt.Robot.from_usd(ROOT / "stages" / "arm.usda"))
    scene.add_segment("home")
    with pytest.raises(bt.BotrailError, match="every place would do"):
        scene.placement_study([(0, 0, 0)])


def test_the_command_writes_the_table_and_the_map(tmp_path):
    cell().save(tmp_path / "cell.usda")
    command = ["place", str(tmp_path / "cell.usda"), "--reach-only", "--along", "pedestal"]
    files = ["--out", str(tmp_path / "rows.json"), "--map", str(tmp_path / "map.png")]
    result = CliRunner().invoke(app, [*command, "--y", "-1:0:0.5", *files])
    assert result.exit_code == 0, result.output
    rows = json.loads((tmp_path / "rows.json").read_text())
    assert [(row["y"], row["z"], row["works"]) for row in rows] == [
        (y, pytest.approx(0.3), None) for y in (-1, -0.5, 0)
    ]
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert CliRunner().invoke(app, [*command, "--x", "9"]).exit_code == 1
