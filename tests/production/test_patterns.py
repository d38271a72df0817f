"""Goals that are stated in a frame, an obstacle or a pattern, and grasps of whatever is between the fingers."""

import math

import pytest
from builders import cube, where
from gantries import LEVEL, gantry, over_a_blank

import botrail_usd as bt
from botrail_usd import seq

QUARTER_TURN = (0, 0, math.sqrt(0.5), math.sqrt(0.5))


def reached(timeline, step="go"):
    return [tuple(timeline.sample(span.end)) for span in timeline.step_spans if span.name == step]


def near(*poses):
    return [pytest.approx(pose, abs=1e-4) for pose in poses]


def tray_on_a_belt(folder):
    scene = gantry(folder)
    scene.add_box("tray", (0.3, 0.3, 0.02), (0, 1, 0.01))
    scene.add_conveyor("belt", (0, 1, 0), (6, 0.5, 0.2), (0.5, 0, 0), running=False)
    return scene


def test_a_goal_in_a_turned_frame(tmp_path):
    scene = gantry(tmp_path, wrist=True)
    scene.add_frame("fixture", (1, 1, 0.2), QUARTER_TURN)
    scene.add_segment("m", position=(0.3, 0, 0.1), quaternion=LEVEL, frame="fixture")
    scene.sequence("p").step("go", [seq.motion("m")])
    assert reached(scene.simulate_sequence("p")) == near((1, 1.3, 0.3, math.pi / 2))


def test_an_arc_has_its_via_in_the_frame_too(tmp_path):
    scene = gantry(tmp_path, (1.2, 1, 0.5))
    scene.add_frame("fixture", (1, 1, 0.5))
    scene.add_segment("m", kind="arc", position=(-0.2, 0, 0), quaternion=LEVEL, via=(0, 0.2, 0), frame="fixture")
    scene.sequence("p").step("go", [seq.motion("m")])
    timeline = scene.simulate_sequence("p")
    assert max(timeline.sample(tick / 100)[1] for tick in range(200)) == pytest.approx(1.2, abs=0.002)


def test_an_obstacle_counts_where_it_is_when_the_step_starts(tmp_path):
    scene = tray_on_a_belt(tmp_path)
    scene.add_segment("m", position=(0, 0, 0.2), quaternion=LEVEL, frame="tray")
    scene.sequence("p").step("run", [seq.start("belt")], seq.elapsed(2)).step("go", [seq.motion("m")])
    assert reached(scene.simulate_sequence("p")) == near((1, 1, 0.21))


def test_a_pattern_rides_its_tray_also_after_a_save_and_an_export(tmp_path):
    scene = tray_on_a_belt(tmp_path)
    scene.add_pattern("pockets", [((x, 1, 0.1), LEVEL) for x in (-0.1, 0.1)], rides="tray")
    scene.add_segment("m", position=(0, 0, 0.05), quaternion=LEVEL, frame="pockets")
    program = scene.sequence("p").step("bring", [seq.advance("belt", 0.8)], seq.device_done("belt"))
    program.step("go", [seq.motion("m", index=1)])
    scene.save(tmp_path / "saved.usda")
    scene.export_usd(tmp_path / "exported.usda")
    saved, exported = (bt.Scene.open(tmp_path / name) for name in ("saved.usda", "exported.usda"))
    for each, tray in ((scene, "tray"), (saved, "tray"), (exported, "Dynamic/tray")):
        timeline = each.simulate_sequence("p")
        assert reached(timeline) == near((0.9, 1, timeline.object_pose(tray, 0)[0][2] + 0.14))


def test_a_place_that_is_moved_on_the_stage_moves_the_goal(tmp_path):
    scene = gantry(tmp_path)
    scene.add_pattern("slots", [((0.5, 0, 0.1), LEVEL)])
    scene.add_segment("m", position=(0, 0, 0), quaternion=LEVEL, frame="slots")
    scene.sequence("p").step("go", [seq.motion("m", index=0)])
    assert reached(scene.simulate_sequence("p")) == near((0.5, 0, 0.1))
    (pattern,) = (prim for prim in scene.stage.Traverse() if prim.GetName() == "slots")
    pattern.GetChildren()[0].GetAttribute("xformOp:translate").Set((0, 0.4, 0))
    assert scene.pattern("slots")[0][0] == pytest.approx((0.5, 0.4, 0.1))
    assert reached(scene.simulate_sequence("p")) == near((0.5, 0.4, 0.1))


@pytest.mark.parametrize(
    ("motion", "index", "cause"),
    [
        ("m", None, "index"),
        ("m", 2, "places 0 to 1"),
        ("m", seq.expr("1 + 1"), "places 0 to 1"),
        ("m", seq.expr("1 / 2"), "whole number"),
        ("m", seq.expr("-1"), "index"),
        ("plain", 0, "pattern"),
    ],
)
def test_an_index_that_picks_no_place_is_an_error(tmp_path, motion, index, cause):
    scene = gantry(tmp_path)
    scene.add_pattern("slots", [((x, 0, 0.1), LEVEL) for x in (0.2, 0.4)])
    scene.add_segment("m", position=(0, 0, 0), quaternion=LEVEL, frame="slots")
    scene.add_segment("plain", [1, 0, 0])
    scene.sequence("p").step("go", [seq.motion(motion, index=index)])
    with pytest.raises(bt.BotrailError, match=cause):
        scene.simulate_sequence("p")


def test_a_pattern_that_is_used_cannot_be_removed(tmp_path):
    scene = gantry(tmp_path)
    scene.add_pattern("slots", [((0.2, 0, 0.1), LEVEL)])
    scene.add_segment("m", position=(0, 0, 0), quaternion=LEVEL, frame="slots")
    with pytest.raises(bt.BotrailError, match="slots"):
        scene.remove_pattern("slots")
    scene.remove_motion("m")
    scene.remove_pattern("slots")
    assert scene.pattern_names == []


def test_check_finds_the_one_place_that_is_out_of_reach(tmp_path):
    scene = gantry(tmp_path)
    scene.add_pattern("slots", [((x, 0, 0.1), LEVEL) for x in (0.2, 9, 0.4)])
    scene.add_segment("m", position=(0, 0, 0), quaternion=LEVEL, frame="slots")
    scene.define_variable("n")
    scene.sequence("p").repeat(3).step("go", [seq.motion("m", index=seq.expr("n")), seq.assign("n", "n + 1")])
    assert any("place 1" in finding.message for finding in scene.check().findings)
    with pytest.raises(bt.PlanningError, match="place 1"):
        scene.simulate_sequence("p")


def row_of_blanks(folder):
    """One loop takes each of three blanks from a pattern to another."""
    scene = over_a_blank(folder, fingers=True)
    for index in (1, 2):
        cube(scene, f"blank{index}", (0.2 * index, 0, 0.12), side=0.04, dynamic=True, mass=0.2)
    scene.define_variable("n")
    loop = scene.sequence("p").repeat(3)
    for name, y, grip, grasp in (("source", 0, 0.019, seq.attach()), ("target", 0.5, 0.05, seq.detach())):
        scene.add_pattern(name, [((0.2 * index, y, 0.156), LEVEL) for index in range(3)])
        for motion, height in (("to", 0.1), ("to", 0), ("from", 0.1)):
            goal = {"position": (0, 0, height), "quaternion": LEVEL, "kind": "cartesian_line", "speed": 0.5}
            scene.add_segment(f"{motion}_{name}", frame=name, **goal)
        loop.step(f"to_{name}", [seq.motion(f"to_{name}", index=seq.expr("n"))])
        loop.step(f"grip_{name}", [*([grasp] if y else []), seq.ramp({"grip": grip}, 0.3)])
        loop.step(f"from_{name}", [*([] if y else [grasp]), seq.motion(f"from_{name}", index=seq.expr("n"))])
    loop.step("count", [seq.assign("n", "n + 1")])
    return scene


def assert_all_were_moved(timeline, tolerance):
    assert timeline.incidents == []
    for index, name in enumerate(("blank", "blank1", "blank2")):
        assert where(timeline, name) == pytest.approx((0.2 * index, 0.5, 0.12), abs=tolerance)


def test_fingers_take_whichever_part_is_between_them(tmp_path):
    assert_all_were_moved(row_of_blanks(tmp_path).simulate_sequence("p"), 1e-4)


def test_fingers_take_whichever_part_under_physics(tmp_path, world):
    assert_all_were_moved(row_of_blanks(tmp_path).simulate_sequence("p", physics=world()), 0.003)


def test_fingers_that_close_on_nothing_are_an_incident(tmp_path):
    scene = over_a_blank(tmp_path, fingers=True)
    scene.sequence("p").step("take", [seq.attach()], seq.elapsed(0.1)).step("drop", [seq.detach()])
    assert [incident.kind for incident in scene.simulate_sequence("p").incidents] == ["distant_grasp"]


def test_a_hand_with_no_fingers_must_name_its_part(tmp_path):
    scene = over_a_blank(tmp_path)
    scene.sequence("p").step("take", [seq.attach()])
    with pytest.raises(bt.BotrailError, match="fingers"):
        scene.simulate_sequence("p")


def test_a_pattern_cannot_ride_a_group_whose_pieces_move_apart(tmp_path):
    scene = tray_on_a_belt(tmp_path)
    for name, x in (("pallet/a", 0.9), ("pallet/b", 1.1)):
        scene.add_box(name, (0.1, 0.1, 0.02), (x, 1, 0.01))
    scene.add_pattern("slots", [((1, 1, 0.2), LEVEL)], rides="pallet")
    scene.add_segment("m", position=(0, 0, 0), quaternion=LEVEL, frame="slots")
    scene.sequence("p").step("run", [seq.advance("belt", 0.5)], seq.device_done("belt")).step("go", [seq.motion("m")])
    with pytest.raises(bt.BotrailError, match="group of 2 bodies"):
        scene.simulate_sequence("p")
    scene.set_part("pallet", category="pallet")
    assert reached(scene.simulate_sequence("p")) == near((1.5, 1, 0.2))
