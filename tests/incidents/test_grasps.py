"""Gripping and setting down, done well and done badly."""

import pytest
from builders import bake, cube, tracked_pick, write
from gantries import fence, found, gantry, over_a_blank, ramp

from botrail_usd import seq

ATTACH = seq.attach("blank")
DETACH = seq.detach("blank")
ON_A_CUP = [ramp(z=0.14), ramp(1, ATTACH, z=0.3), ramp(x=0.3), ramp(z=0.14), ramp(1, DETACH, z=0.3)]
IN_FINGERS = [ramp(z=0.16), ramp(0.5, grip=0.018), ramp(1, ATTACH, z=0.3)]
SET_DOWN = [ramp(x=0.3), ramp(z=0.16), ramp(0.5, DETACH, grip=0.05), ramp(z=0.3)]


def test_a_sound_pick_has_no_incident(tmp_path, world):
    for fingers, steps in ((False, ON_A_CUP), (True, IN_FINGERS + SET_DOWN)):
        scene = over_a_blank(tmp_path, fingers=fingers)
        assert bake(scene, *steps).incidents == []
        assert scene.simulate_sequence("main", physics=world()).incidents == []


def test_a_tracked_pick_has_no_incident(world):
    for physics in (None, world()):
        assert tracked_pick().simulate_sequence("main", physics=physics).incidents == []


def test_a_cup_may_press_a_little_into_what_it_then_takes(tmp_path):
    assert bake(over_a_blank(tmp_path), ramp(z=0.135), ramp(1, ATTACH, z=0.3)).ok


@pytest.mark.parametrize(
    "steps", [[ramp(z=0.135), ramp(z=0.3)], [ramp(z=0.11), ramp(1, ATTACH, z=0.3)]], ids=["not taken", "too deep"]
)
def test_otherwise_that_is_a_collision(tmp_path, steps):
    assert found(bake(over_a_blank(tmp_path), *steps)) == [("collision", "bot/hand", "blank")]


def test_a_part_that_is_set_down_too_low_hits_the_table(tmp_path, world):
    scene = over_a_blank(tmp_path)
    write(scene, *ON_A_CUP[:3], ramp(z=0.13))
    for physics in (None, world()):
        assert ("collision", "blank", "table") in found(scene.simulate_sequence("main", physics=physics))


def test_a_grasp_from_afar_says_how_far(tmp_path, world):
    scene = over_a_blank(tmp_path)
    write(scene, ([ATTACH], 0.1))
    for physics in (None, world()):
        (incident,) = scene.simulate_sequence("main", physics=physics).incidents
        assert (incident.kind, incident.a, incident.t, incident.step) == ("distant_grasp", "blank", 0.0, "s0")
        assert "from 0.2 m away" in incident.message


def test_a_grasp_of_equipment_says_that_it_is_bolted_down(tmp_path):
    scene = gantry(tmp_path)
    fence(scene, "post", (0.1, 0.1, 0.5), (0, 0, 0.25))
    (incident,) = bake(scene, ([seq.attach("post")], 0.1)).incidents
    assert incident.kind == "distant_grasp" and "bolted down" in incident.message


def test_fingers_that_open_in_the_air_drop_the_part(tmp_path, world):
    scene = over_a_blank(tmp_path, fingers=True)
    write(scene, *IN_FINGERS, ramp(0.5, grip=0.05), 0.5)
    for physics in (None, world()):
        (incident,) = scene.simulate_sequence("main", physics=physics).incidents
        assert (incident.kind, incident.a, incident.step) == ("dropped", "blank", "s3")


def test_a_part_slips_out_of_weak_fingers(tmp_path, world):
    scene = over_a_blank(tmp_path, fingers=True)
    scene.set_gripper_drive(max_force=1.0)
    scene.set_physics("blank", mass=2.0)
    timeline = bake(scene, *IN_FINGERS, physics=world())
    assert [(each.kind, each.a, each.step) for each in timeline.incidents] == [("dropped", "blank", "s2")]


def test_clearance_counts_the_load_and_not_its_pick_or_its_table(tmp_path):
    scene = over_a_blank(tmp_path)
    fence(scene, "rail", (0.02, 1, 0.02), (0.15, 0, 0.22))
    clearance = bake(scene, *ON_A_CUP).min_clearance()
    assert (clearance, set(clearance.pair)) == (pytest.approx(0.03), {"blank", "rail"})


def test_clearance_counts_a_part_long_before_it_is_picked(tmp_path):
    scene = over_a_blank(tmp_path)
    graze = [ramp(x=-0.3), ramp(z=0.145), ramp(x=0.3), ramp(z=0.34), ramp(x=0.0)]
    clearance = bake(scene, *graze, *ON_A_CUP).min_clearance()
    assert (clearance, set(clearance.pair)) == (pytest.approx(0.005), {"bot/hand", "blank"})


@pytest.mark.parametrize("order", [1, -1])
def test_a_motion_is_planned_with_what_its_step_attaches(tmp_path, order):
    scene = gantry(tmp_path)
    cube(scene, "blank", (0, 0, 0.35), side=0.3)
    fence(scene, "fence", (0.01, 8, 0.3), (0.5, 0, 0.15))
    scene.add_segment("over", [1.0, 0, 0.5])
    assert bake(scene, ([seq.motion("over"), ATTACH][::order], None)).ok
