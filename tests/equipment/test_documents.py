import csv
import json
import math

import pytest
from builders import arm_scene, belt_scene, cube, tracked_pick, write

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.files import bundled

# The hand and its two fingers, in kg, as the URDF states them.
PANDA_HAND = 0.81 + 2 * 0.1


def rows(scene, name):
    return {row["key"]: row for row in scene.requirements() if row["name"] == name}


def test_like_parts_are_merged_and_nested_quantities_multiply():
    scene = bt.Scene()
    for name, model in (("a", "C1"), ("b", "C1"), ("c", "C2")):
        cube(scene, name, (ord(name), 0, 0.05))
        scene.set_part(name, category="carton", model=model)
    cube(scene, "fence/post", (0, 0, 0.05))
    scene.set_part("fence", category="structure.fence", qty=3)
    scene.set_part("fence/post", category="structure.post", qty=2)
    assert [(line["category"], line["model"], line["qty"], line["names"]) for line in scene.bom()] == [
        ("carton", "C1", 2, ["a", "b"]),
        ("carton", "C2", 1, ["c"]),
        ("structure.fence", "", 3, ["fence"]),
        ("structure.post", "", 6, ["fence/post"]),
    ]


def test_a_belt_and_its_bed_are_one_line():
    scene = belt_scene()
    scene.set_part("bed", model="B6", speed_mps=0.6)
    (line,) = scene.bom()
    assert (line["model"], line["qty"], line["requirements"]["speed_mps"]) == ("B6", 1, 0.5)


def test_vision_sensors_add_a_working_distance_to_their_cameras_line():
    scene = bt.Scene()
    scene.add_camera("cam", from_catalog="realsense/d400/d435")
    assert "max_range_m" not in rows(scene, "cam")
    scene.add_vision_sensor("close", camera="cam", detect_range=(0.1, 1.0))
    scene.add_vision_sensor("distant", camera="cam", detect_range=(0.5, 2.0))
    (line,) = scene.bom()
    assert (line["requirements"]["min_range_m"], line["requirements"]["max_range_m"]) == (0.1, 2.0)
    assert [rows(scene, "cam")[key]["status"] for key in ("min_range_m", "max_range_m")] == ["spec_short", "ok"]


@pytest.mark.parametrize(
    ("specs", "status", "codes"),
    [
        ({}, "spec_unknown", []),
        ({"model": "E3"}, "spec_unknown", ["spec_unknown"]),
        ({"model": "E3", "max_range_m": "far"}, "spec_unknown", ["spec_unknown"]),
        ({"max_range_m": 0.5}, "ok", []),
        ({"max_range_m": 0.49}, "spec_short", ["spec_short"]),
    ],
)
def test_a_beams_span_is_judged_and_never_stops_a_bake(specs, status, codes):
    scene = bt.Scene()
    scene.add_beam_sensor("eye", (0, 0, 0), (0.3, 0.4, 0))
    if specs:
        scene.set_part("eye", **specs)
    write(scene, 0.1)
    report = scene.check()
    assert [(row["required"], row["status"]) for row in report.requirements] == [(0.5, status)]
    assert [finding.code for finding in report.findings] == codes
    assert scene.simulate_sequence("main").duration == pytest.approx(0.1)


def test_a_belt_is_asked_for_its_fastest_speed_and_all_that_can_get_onto_it():
    scene = belt_scene()
    scene.set_physics("box", mass=2.0)
    cube(scene, "spare", (0, 2, 0.05), mass=3.0)
    cube(scene, "aside", (0, 4, 0.05), mass=50.0)
    scene.add_source("feed", pool=["spare"], park=(0, 2, 0.05), pitch=(0, 0, 0.1), position=(-0.5, 0, 0.55))
    scene.add_conveyor("next", (6.0, 0.0, 0.6), (2.0, 0.4, 0.2), velocity=(0.2, 0.0, 0.0))
    scene.add_conveyor("before", (-2.0, 0.0, 0.6), (2.0, 0.4, 0.2), velocity=(0.2, 0.0, 0.0))
    write(scene, ([seq.set_speed("belt", 0.8)], 0.1))
    assert {key: row["required"] for key, row in rows(scene, "belt").items()} == {"speed_mps": 0.8, "load_kg": 5.0}
    assert rows(scene, "belt")["speed_mps"]["basis"] == "step main/s0"
    assert rows(scene, "next")["load_kg"]["required"] == 5.0
    assert "load_kg" not in rows(scene, "before")


def test_a_robot_is_asked_for_its_farthest_point_and_heaviest_load():
    scene = tracked_pick()
    scene.add_camera("wrist", from_catalog="realsense/d400/d435", robot="panda", link="panda_hand")
    scene.set_part("panda", reach_m=0.855, payload_kg=0.35)
    reach, payload = rows(scene, "panda")["reach_m"], rows(scene, "panda")["payload_kg"]
    assert (reach["required"], reach["status"]) == (pytest.approx(math.hypot(0.52, 0.25), abs=1e-3), "ok")
    assert (payload["required"], payload["status"]) == (pytest.approx(0.372 + PANDA_HAND), "spec_short")


def test_a_suction_cup_counts_the_heaviest_part_that_it_watches():
    scene = arm_scene()
    for name, mass in (("light", 1.0), ("heavy", 2.0), ("other", 9.0)):
        cube(scene, name, (1, mass, 0.05), mass=mass)
    scene.add_suction_gripper("cup", watch=["light", "heavy"])
    write(scene, ([seq.start("cup")], 0.1))
    assert rows(scene, "panda")["payload_kg"]["required"] == pytest.approx(2.0 + PANDA_HAND)


def test_the_io_list_has_each_input_and_command_with_its_steps():
    scene = belt_scene()
    cube(scene, "panel", (0, 2, 0.05))
    scene.add_linear_axis("door", ["panel"], (0, 0, 1), speed=0.4, range=(0, 0.6), stops={"shut": 0, "open": 0.6})
    scene.add_beam_sensor("eye", (1, -1, 0.55), (1, 1, 0.55))
    scene.add_zone_sensor("unused", (0, 0, 0), (1, 1, 1))
    scene.define_signal("lamp")
    write(
        scene,
        ([seq.start("belt")], seq.all_of(seq.signal("eye"), seq.signal("door/shut"))),
        ([seq.stop("belt"), seq.move_to("door", "open"), seq.set_signal("lamp")], seq.device_done("door")),
    )
    assert {row["name"]: (row["type"], row["steps"]) for row in scene.io_list()} == {
        "eye": ("DI", ["main/s0"]),
        "unused": ("DI", []),
        "door/shut": ("DI", ["main/s0"]),
        "door/open": ("DI", []),
        "door.done": ("DI", ["main/s1"]),
        "belt.run": ("DO", ["main/s0", "main/s1"]),
        "door.move_to.open": ("DO", ["main/s1"]),
        "lamp": ("DO", ["main/s1"]),
    }


def test_a_robots_moves_and_grasp_are_points():
    points = {row["name"]: row["steps"] for row in tracked_pick().io_list()}
    assert points["panda.motion.to_belt"] == ["main/ready"]
    assert points["panda.grasp"] == ["main/lift", "main/drop"]
    assert "main/carry" in points["panda.done"]


@pytest.mark.parametrize("file", sorted(bundled("stages").glob("*.usda")), ids=lambda file: file.stem)
def test_every_bundled_cell_has_its_documents(file):
    scene = bt.Scene.open(file)
    listed = {name for line in scene.bom() for name in line["names"]}
    assert listed
    assert {row["name"] for row in scene.io_list()} >= set(scene.sensor_names)
    assert all(row["required"] >= 0 for row in scene.requirements())


def test_exports_keep_text_as_text(tmp_path):
    scene = bt.Scene()
    cube(scene, "箱", (0, 0, 0.05))
    scene.set_part("箱", category="carton", manufacturer="Müller, Söhne", model="=1+1", description="@x\n|y")
    scene.add_zone_sensor("-在荷", (0, 0, 0), (1, 1, 1))
    scene.export_bom(tmp_path / "bom.csv")
    scene.export_io_list(tmp_path / "io.csv")
    scene.export_bom(tmp_path / "bom.json")
    assert (tmp_path / "bom.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    for name in ("bom.csv", "io.csv"):
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
        assert "'-在荷" in cells
    assert json.loads((tmp_path / "bom.json").read_text(encoding="utf-8"))[0]["model"] == "=1+1"
    with pytest.raises(bt.BotrailError, match=r"\.csv, \.json or \.md"):
        scene.export_bom(tmp_path / "bom.xlsx")
