import math
from importlib.metadata import distribution

import numpy as np
import pytest
from builders import cube
from scipy.spatial.transform import Rotation

import botrail_usd as bt
from botrail_usd.files import bundled

D435 = "realsense/d400/d435"
ENTRY = """#usda 1.0
(
    defaultPrim = "Eye"
    metersPerUnit = 0.001
    upAxis = "Z"
)
def Xform "Eye" (prepend apiSchemas = ["BotrailPartAPI"])
{
    string botrail:part:category = "sensor.camera"
    string botrail:part:model = "E1"
    string botrail:part:catalogRevision = "A"
    double botrail:spec:fov_deg = 40
    def Camera "lens"
    {
        double3 xformOp:translate = (30, 0, -10)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}
"""


@pytest.fixture
def entry(tmp_path, monkeypatch):
    file = tmp_path / "own" / "acme" / "e1.usda"
    file.parent.mkdir(parents=True)
    file.write_text(ENTRY)
    monkeypatch.setenv("BOTRAIL_CATALOG_PATH", str(tmp_path / "own"))
    return file


def asked(scene, name):
    return {row["key"]: row["required"] for row in scene.requirements() if row["name"] == name}


def optics(scene, name):
    return scene._document.reader.cameras[name]


def test_a_wrist_camera_takes_the_entrys_optics_offset_and_identity():
    (ur5,) = (file for file in distribution("example-robot-data").files if file.name == "ur5_robot.urdf")
    scene = bt.Scene(bt.Robot.from_urdf(ur5.locate()), name="ur")
    scene.add_camera("inspect", from_catalog=D435, robot="ur", link="tool0", position=(0, 0.06, 0.02))
    camera = optics(scene, "inspect")
    assert (math.degrees(camera.fov), camera.near, camera.far) == pytest.approx((87, 0.3, 3))
    assert camera.resolution == (1280, 720)
    hand, turn = scene.link_pose("tool0")
    lens = hand + Rotation.from_quat(turn).apply((-0.0175, 0.06, 0.02 - 0.02075))
    assert scene.camera_pose("inspect")[0] == pytest.approx(lens, abs=1e-6)
    (line,) = (line for line in scene.bom() if line["category"] == "sensor.camera")
    assert (line["model"], line["catalog_id"], line["revision"], line["qty"]) == ("D435", D435, "1", 1)
    assert {row["status"] for row in scene.check().requirements if row["name"] == "inspect"} == {"ok"}


@pytest.mark.parametrize("file", sorted(bundled("catalog").rglob("*.usda")), ids=lambda file: file.stem)
def test_each_bundled_entrys_specs_agree_with_its_camera_prim(file):
    scene = bt.Scene()
    scene.add_camera("c", from_catalog=file.relative_to(bundled("catalog")).with_suffix("").as_posix())
    ours, drawn = optics(scene, "c"), optics(bt.Scene.open(file), "depth")
    assert (ours.fov, ours.near, ours.far) == pytest.approx((drawn.fov, drawn.near, drawn.far), rel=1e-3)


def test_explicit_arguments_win_and_are_held_against_the_specs():
    scene = bt.Scene()
    scene.add_camera("wide", from_catalog=D435, fov=100, resolution=(640, 480))
    assert asked(scene, "wide") == {"fov_deg": 100, "width_px": 640, "height_px": 480}
    assert optics(scene, "wide").far == pytest.approx(3)
    report = scene.check()
    assert not report.ok
    assert [(f.code, "fov_deg >= 100" in f.message) for f in report.findings] == [("spec_short", True)]


def test_look_at_puts_the_target_on_the_optical_axis():
    scene = bt.Scene()
    scene.add_camera("c", position=(0.2, -0.3, 0.4), look_at=(0, 0, 0.1), from_catalog=D435)
    position, turn = scene.camera_pose("c")
    seen = Rotation.from_quat(turn).inv().apply(np.subtract((0, 0, 0.1), position))
    assert seen[:2] == pytest.approx((0, 0), abs=1e-6)
    assert seen[2] < 0
    assert math.dist(position, (0.2, -0.3, 0.4)) == pytest.approx(math.hypot(0.0175, 0.02075), abs=1e-6)


def test_a_companys_entry_in_millimetres_still_opens_without_its_catalog(entry, tmp_path):
    scene = bt.Scene()
    cube(scene, "box", (0, 0, -1))
    scene.add_camera("c", from_catalog="acme/e1")
    scene.save(tmp_path / "cell.usda")
    entry.unlink()
    opened = bt.Scene.open(tmp_path / "cell.usda")
    assert opened.camera_pose("c")[0] == pytest.approx((0.03, 0, -0.01))
    assert asked(opened, "c")["fov_deg"] == 40
    assert (opened.bom()[0]["catalog_id"], opened.bom()[0]["revision"]) == ("acme/e1", "A")
    assert {finding.code for finding in opened.check().findings} <= {"spec_unknown", "overlap"}


def test_a_newer_revision_is_a_warning_and_changes_nothing(entry):
    scene = bt.Scene()
    scene.add_camera("c", from_catalog="acme/e1@A")
    entry.write_text(ENTRY.replace('"A"', '"B"').replace("= 40", "= 20"))
    assert "catalog-revised" in {finding.code for finding in scene.check().findings}
    assert scene.bom()[0]["specs"] == {"fov_deg": 40}
    with pytest.raises(bt.BotrailError, match=r"no revision 'A'.*at revision 'B'"):
        scene.add_camera("d", from_catalog="acme/e1@A")


@pytest.mark.parametrize(
    ("wanted", "old", "new", "message"),
    [
        ("realsense/d400/d436", "", "", "realsense/d400/d435"),
        ("../own/acme/e1", "", "", "no catalog id"),
        ("acme/e1", '"sensor.camera"', '"conveyor"', "its category is 'conveyor'"),
        ("acme/e1", 'catalogRevision = "A"', 'description = "A"', "needs a botrail:part:catalogRevision"),
        ("acme/e1", "= 40", "= -1", "fov_deg"),
        ("acme/e1", "#usda 1.0", "no", "e1.usda"),
    ],
)
def test_a_bad_entry_is_named_and_adds_nothing(entry, wanted, old, new, message):
    entry.write_text(ENTRY.replace(old, new))
    scene = bt.Scene()
    with pytest.raises(bt.BotrailError, match=message):
        scene.add_camera("c", from_catalog=wanted)
    assert scene.camera_names == []


def test_a_d405_at_its_full_resolution_cannot_see_at_8_cm():
    scene = bt.Scene()
    scene.add_camera("c", from_catalog="realsense/d400/d405")
    scene.add_vision_sensor("near", camera="c", detect_range=(0.08, 0.3))
    assert math.degrees(optics(scene, "c").fov) == pytest.approx(84)
    assert [row["key"] for row in scene.requirements() if row["status"] == "spec_short"] == ["min_range_m"]
    assert scene.bom()[0]["revision"] == "2"
