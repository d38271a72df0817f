"""What a handoff writes, as far as that can be judged without Isaac Lab."""

import ast
import json
import subprocess
import sys

import handoff_cells as cells
import numpy as np
import pytest
from builders import belt_scene, write
from pxr import Usd, UsdPhysics
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.cli.main import app

FILES = ["cell.usdc", "cell_cfg.py", "cell_runtime", "cycle.npz", "motions.npz", "programs.json", "run.py"]


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def constant(folder, name):
    statements = ast.parse((folder / "cell_cfg.py").read_text()).body
    return next(ast.literal_eval(s.value) for s in statements if isinstance(s, ast.Assign) and s.targets[0].id == name)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd") / "new folder"
    cells.two_robots().handoff(folder)
    return folder


def test_the_code_is_whole_and_needs_no_toolkit(odd):
    assert listing(odd) == FILES
    scripts = sorted(odd.rglob("*.py"))
    assert not any("botrail_usd" in script.read_text() for script in scripts)
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", *scripts], check=True
    )


def test_odd_names_are_kept_beside_their_keys(odd):
    names = constant(odd, "NAMES")
    assert {cells.LEFT, cells.RIGHT, cells.HELD, cells.GRIPPED, cells.PARCEL, cells.HAND_BEAM} <= set(names.values())
    assert all(key.isidentifier() for key in names)
    assert not {"class", "num_envs"} & set(names)


def test_the_config_points_at_prims_of_the_stage(odd):
    stage, tree = Usd.Stage.Open(str(odd / "cell.usdc")), ast.parse((odd / "cell_cfg.py").read_text())
    values = [node.value for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg == "prim_path"]
    paths = [value.right.value for value in values if isinstance(value, ast.BinOp)]
    # Two robots, three parts, the carriage and the carried robot's anchor.
    assert len(paths) == 7
    assert all(stage.GetPrimAtPath(f"/World{path}") for path in paths)
    assert not any(prim.IsA(UsdPhysics.Scene) for prim in Usd.PrimRange(stage.GetDefaultPrim()))


def test_only_a_rigid_grasp_is_an_event(odd):
    events = json.loads(str(np.load(odd / "cycle.npz")["events"]))
    assert [(event["tick"], event["kind"], event["part"]) for event in events] == [
        (0, "grasp", "n2_big_boxes"),
        (100, "release", "n2_big_boxes"),
    ]


def test_a_belt_has_speeds_that_sum_to_its_advance_and_no_surface_velocity(tmp_path, world):
    cells.short_belt().handoff(tmp_path, physics=world())
    assert np.load(tmp_path / "cycle.npz")["speed/belt"].sum() * 0.01 == pytest.approx(0.105)
    stage = Usd.Stage.Open(str(tmp_path / "cell.usdc"))
    assert (
        "PhysxSurfaceVelocityAPI"
        not in stage.GetPrimAtPath("/World/Belts/belt").GetPrimTypeInfo().GetAppliedAPISchemas()
    )


def test_it_repeats_to_the_byte_and_keeps_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    written = []
    for _ in range(2):
        cells.short_belt().handoff(tmp_path)
        written.append([(tmp_path / name).read_bytes() for name in FILES if name != "cell_runtime"])
    assert written[0] == written[1]
    assert listing(tmp_path) == sorted([*FILES, "notes.txt"])


def test_a_failure_writes_nothing(tmp_path):
    stuck = belt_scene()
    stuck.define_signal("never")
    write(stuck, ([], seq.signal("never")))
    with pytest.raises(bt.SequenceTimeout):
        stuck.handoff(tmp_path / "out", max_duration=0.1)
    (tmp_path / "run.py").mkdir()
    with pytest.raises(bt.BotrailError, match=r"run\.py: is a folder"):
        cells.short_belt().handoff(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(bt.BotrailError, match="cannot be written as a folder"):
        cells.short_belt().handoff(tmp_path / "file")
    assert listing(tmp_path) == ["file", "run.py"]


def test_a_sensor_on_a_device_with_no_body_is_refused(tmp_path):
    scene = bt.Scene()
    scene.add_linear_axis("rail", [], (1, 0, 0), 0.5, (0, 1))
    scene.add_zone_sensor("feeler", (0, 0, 1), (0.1, 0.1, 0.1), mount="rail")
    with pytest.raises(bt.BotrailError, match=r"feeler.*'rail'"):
        scene.handoff(tmp_path)


def test_the_command_hands_off_a_cell_without_programs(tmp_path):
    belt_scene().save(tmp_path / "cell.usda")
    result = CliRunner().invoke(app, ["handoff", str(tmp_path / "cell.usda"), "--out", str(tmp_path / "out")])
    assert result.exit_code == 0
    assert listing(tmp_path / "out") == FILES
