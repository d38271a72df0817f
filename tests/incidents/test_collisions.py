"""Collisions in kinematic bakes. Each time is worked out from the sizes and speeds."""

import logging

import pytest
from builders import arm_scene, bake, belt_scene, cube, write
from gantries import fence, found, gantry, through_a_fence

import botrail_usd as bt
from botrail_usd import seq


def test_one_long_overlap_is_one_incident_with_its_times_step_and_cure(tmp_path):
    timeline = through_a_fence(tmp_path).simulate_sequence("main")
    (hit,) = timeline.incidents
    assert (hit.kind, hit.a, hit.b, hit.step) == ("collision", "bot/hand", "fence", "s0")
    # The hand and the fence overlap by more than 1 mm for 48 mm, at the ramp's peak of 0.75 m/s.
    assert (hit.t, hit.end) == pytest.approx((0.968, 1.032), abs=0.002)
    assert "allow_contact('bot/hand', 'fence')" in hit.message
    assert not timeline.ok and "1 incident" in repr(timeline)


def test_there_and_back_is_two_incidents_in_time_order(tmp_path):
    scene = gantry(tmp_path)
    fence(scene, "fence", (0.01, 1, 1), (0.5, 0, 0.5))
    timeline = bake(scene, ([seq.ramp({"x": 1.0}, 2.0)], None), ([seq.ramp({"x": 0.0}, 2.0)], None))
    assert [(each.step, round(each.t, 1)) for each in timeline.incidents] == [("s0", 1.0), ("s1", 3.0)]


@pytest.mark.parametrize("dt", [0.002, 0.01, 0.13, 0.7])
def test_the_time_of_a_hit_does_not_depend_on_dt(dt):
    scene = bt.Scene()
    scene.add_box("blade", (0.004, 0.2, 0.2), (0, 0, 0.5))
    scene.add_linear_axis("x", ["blade"], (1, 0, 0), 2.0, (0, 3))
    fence(scene, "sheet", (0.004, 1, 1), (1.111, 0, 0.5))
    (hit,) = bake(scene, ([seq.move_to("x", 3)], seq.device_done("x")), dt=dt).incidents
    assert (hit.t, hit.end) == pytest.approx(((1.111 - 0.003) / 2, (1.111 + 0.003) / 2), abs=0.001)


def test_a_bake_warns_once_and_a_strict_one_raises(tmp_path, caplog):
    scene = through_a_fence(tmp_path)
    with caplog.at_level(logging.WARNING, "botrail_usd"):
        incidents = scene.simulate_sequence("main").incidents
    (warning,) = caplog.messages
    assert incidents[0].message in warning
    with scene.open_rollout(["main"], strict=True) as live, pytest.raises(bt.IncidentError) as caught:
        live.run()
    assert (caught.value.incident.t, live.t) == pytest.approx((incidents[0].t, 0.97))


def test_a_load_hits_what_the_hand_passes_over(tmp_path):
    scene = gantry(tmp_path)
    scene.add_box("part", (0.1, 0.1, 0.3), (0, 0, 0.35))
    fence(scene, "fence", (0.01, 1, 0.3), (0.5, 0, 0.15))
    timeline = bake(scene, ([seq.attach("part"), seq.ramp({"x": 1.0}, 2.0)], None))
    assert found(timeline) == [("collision", "part", "fence")]
    assert "held by 'bot'" in timeline.incidents[0].message


def test_an_arm_folds_into_itself():
    timeline = bake(arm_scene(), ([seq.ramp({"panda_joint4": -3.1, "panda_joint6": 0.0}, 3.0)], None))
    assert {each.kind for each in timeline.incidents} == {"self_collision"}


def test_a_load_hits_its_own_robot():
    scene = arm_scene()
    (x, y, z), _ = scene.link_pose("panda_hand")
    scene.add_box("pole", (0.03, 0.03, 0.45), (x, y, z - 0.33))
    timeline = bake(scene, ([seq.attach("pole"), seq.ramp({"panda_joint6": 0.4}, 3.0)], None))
    assert timeline.incidents[0].kind == "self_collision" and timeline.incidents[0].a == "pole"


def test_a_belt_runs_a_case_into_a_post():
    scene = belt_scene()
    fence(scene, "post", (0.1, 0.1, 1), (1.1, 0, 1.02))
    (hit,) = bake(scene, 4.0).incidents
    assert (hit.a, hit.b, hit.t) == ("box", "post", pytest.approx(2.0, abs=0.005))


def test_a_robot_on_a_rail_is_carried_into_a_post(tmp_path):
    scene = gantry(tmp_path)
    cube(scene, "carriage", (0, 0, -0.05))
    scene.add_linear_axis("rail", ["carriage"], (1, 0, 0), 0.5, (0, 2))
    scene.mount_robot("rail")
    (x, y, z), _ = scene.link_pose("hand")
    fence(scene, "post", (0.1, 0.1, 0.1), (x + 1.07, y, z))
    (hit,) = bake(scene, ([seq.move_to("rail", 2)], seq.device_done("rail"))).incidents
    assert (hit.a, hit.b, hit.t) == ("bot/hand", "post", pytest.approx(2.0, abs=0.005))


def test_a_source_feeds_a_part_into_the_last_one():
    scene = bt.Scene()
    for name in ("p0", "p1"):
        cube(scene, name, (0, 0, -5))
    scene.add_source("feeder", ["p0", "p1"], (0, 0, -5), (0, 0, 0.05), pitch=(0, 0, 0), interval=1.0, running=True)
    (hit,) = bake(scene, 3.0).incidents
    assert (hit.a, hit.b) == ("p1", "p0") and "is put inside" in hit.message


def test_the_responsible_program_names_the_step(tmp_path):
    scene = through_a_fence(tmp_path)
    write(scene, 5.0, name="a_bystander")
    assert scene.simulate_sequences(["a_bystander", "main"]).incidents[0].step == "main/s0"


def test_a_restored_run_finds_the_same(tmp_path):
    scene = through_a_fence(tmp_path)
    with scene.open_rollout(["main"]) as live:
        live.tick(100)
        inside = live.snapshot()
        assert found(live) == [("collision", "bot/hand", "fence")]
        live.tick(50)
        live.restore(inside)
        assert live.run().incidents == scene.simulate_sequence("main").incidents


def test_a_restore_forgets_what_came_after(tmp_path):
    with through_a_fence(tmp_path).open_rollout(["main"]) as live:
        before = live.snapshot()
        live.tick(150)
        live.restore(before)
        assert live.incidents == []


def test_riding_in_a_row_that_touches_is_no_collision():
    scene = belt_scene()
    cube(scene, "next", (-0.1, 0, 0.55))
    assert bake(scene, 4.0).ok


def test_sliding_along_a_face_is_no_collision(tmp_path):
    scene = gantry(tmp_path)
    fence(scene, "wall", (3, 0.1, 1), (0.5, 0.07, 0.5))
    assert bake(scene, ([seq.ramp({"x": 1.0}, 2.0)], None)).ok


def test_a_carriage_that_starts_inside_its_rail_may_run_along_it():
    scene = bt.Scene()
    fence(scene, "rail", (3, 0.05, 0.05), (1, 0, 0.5))
    cube(scene, "carriage", (0, 0, 0.5))
    fence(scene, "buffer", (0.1, 0.1, 0.1), (2, 0, 0.58))
    scene.add_linear_axis("x", ["carriage"], (1, 0, 0), 1.0, (0, 2))
    assert found(bake(scene, ([seq.move_to("x", 2)], seq.device_done("x")))) == [("collision", "carriage", "buffer")]


def test_a_slight_overlap_at_the_start_is_no_licence_to_go_deeper(tmp_path):
    scene = gantry(tmp_path)
    fence(scene, "wall", (0.5, 1, 1), (0.265, 0, 0.5))
    write(scene, ([seq.ramp({"y": 0.2}, 1.0)], None), ([seq.ramp({"x": 0.1}, 1.0)], None))
    assert [each.step for each in scene.simulate_sequence("main").incidents] == ["s1"]


def test_a_run_that_raised_is_not_ok():
    scene = belt_scene()
    write(scene, 10.0)
    with scene.open_rollout(["main"], max_duration=1.0) as live:
        with pytest.raises(bt.SequenceTimeout):
            live.run()
        assert found(live.finish()) == [("unfinished", "main", None)]
