import pytest
from builders import belt_scene, cube, tracked_pick, write

from botrail_usd import seq


def found(comparison):
    return {(difference.kind, difference.name) for difference in comparison.differences if difference.fails}


def test_a_sound_cell_agrees_on_every_engine(engine):
    comparison = tracked_pick().compare(engines=[engine])
    assert (comparison.ok, list(comparison.timelines)) == (True, ["kinematic", engine])
    assert comparison.differences == []
    assert "No difference" in comparison.to_markdown()


def test_what_fell_what_ended_elsewhere_and_what_took_longer(engine):
    scene = belt_scene(speed=2.0)
    cube(scene, "in|the air", (0, 2, 1))
    scene.add_zone_sensor("there", (2.1, 0, 0.55), (0.1, 1, 0.05), watch=["box"])
    write(scene, seq.signal("there"), ([seq.stop("belt")], 1.0))
    comparison = scene.compare(engines=[engine])
    assert found(comparison) == {("time", "s0"), ("time", "the cycle"), ("moved", "box"), ("fell", "in|the air")}
    assert comparison.differences[0].amount == pytest.approx(2.0 / (2 * 0.5 * 9.81), abs=0.02)
    assert "in\\|the air" in comparison.to_markdown()
    assert scene.compare(engines=[engine], time_tolerance=0.3, position_tolerance=1.0).ok


def test_a_weak_grip_slips(engine):
    scene = tracked_pick()
    scene.set_gripper_drive(max_force=0.5)
    assert ("slipped", "carton") in found(scene.compare(engines=[engine]))


def test_a_weak_arm_lags_at_its_cap(engine):
    scene = tracked_pick()
    scene.set_robot_physics(max_force=10.0)
    scene.remove_sequence("main")
    write(scene, ([seq.ramp({"panda_joint1": 0.2}, 1.0)], None))
    differences = {(d.kind, d.name) for d in scene.compare(engines=[engine]).differences}
    assert {("lagged", "panda/panda_joint4"), ("capped", "panda/panda_joint4")} <= differences
    assert ("capped", "panda/panda_joint7") not in differences


def test_an_error_under_physics_is_a_difference(engine):
    scene = belt_scene()
    cube(scene, "stopper", (0.5, 0, 0.55), dynamic=False)
    scene.add_zone_sensor("there", (1.1, 0, 0.55), (0.1, 1, 0.05), watch=["box"])
    scene.allow_contact("box", "stopper")
    write(scene, seq.signal("there"))
    [difference] = scene.compare(engines=[engine], max_duration=3.0).differences
    assert (difference.kind, difference.name) == ("error", "SequenceTimeout")
    assert 'signal("there")' in difference.message
