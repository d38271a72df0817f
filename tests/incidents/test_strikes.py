"""Collisions under physics, where the engine keeps solids from overlapping."""

import pytest
from builders import bake, belt_scene, cube, write
from gantries import fence, found, gantry, over_a_blank, ramp, through_a_fence

import botrail_usd as bt
from botrail_usd import seq


def test_a_hand_that_a_fence_stops_has_hit_it_and_falls_behind(tmp_path, world):
    hit, lag = through_a_fence(tmp_path).simulate_sequence("main", physics=world()).incidents
    assert (hit.kind, hit.a, hit.b, hit.t) == ("collision", "bot/hand", "fence", pytest.approx(0.97, abs=0.015))
    assert (lag.kind, lag.a) == ("following_error", "bot/x")


def test_a_hand_knocks_a_part_away(tmp_path, world):
    steps = [ramp(x=-0.3), ramp(z=0.11), ramp(x=0.3)]
    assert found(bake(over_a_blank(tmp_path), *steps, physics=world())) == [("collision", "bot/hand", "blank")]


def test_a_belt_drives_a_case_into_the_hand(tmp_path, world):
    scene = gantry(tmp_path, (0, 0, 0.1))
    cube(scene, "case", (-0.62, 0, 0.1), side=0.2, dynamic=True, mass=5)
    scene.add_conveyor("belt", (0, 0, 0.1), (4, 0.4, 0.2), (0.5, 0, 0))
    (hit,) = bake(scene, 2.0, physics=world(powered=True)).incidents
    assert ({hit.a, hit.b}, hit.t) == ({"case", "bot/hand"}, pytest.approx(1.05, abs=0.06))


def test_a_hand_is_driven_into_the_ground(tmp_path, world):
    timeline = bake(gantry(tmp_path), ramp(z=-0.05), physics=world())
    assert found(timeline)[0] == ("collision", "bot/hand", "ground")


def test_two_slides_meet(world):
    scene = bt.Scene()
    for name, x in (("a", -1), ("b", 1)):
        cube(scene, f"slide_{name}", (x, 0, 0.5), side=0.2)
        scene.add_linear_axis(name, [f"slide_{name}"], (-x, 0, 0), 0.5, (0, 2))
    (hit,) = bake(scene, ([seq.move_to("a", 2), seq.move_to("b", 2)], 4.0), physics=world()).incidents
    assert (hit.t, hit.end) == pytest.approx((1.8, 2.2), abs=0.005)


def pusher():
    scene = bt.Scene()
    cube(scene, "ram", (-0.3, 0, 0.06))
    scene.add_linear_axis("pusher", ["ram"], (1, 0, 0), 0.3, (0, 0.5))
    cube(scene, "case", (0, 0, 0.05), dynamic=True, mass=1)
    write(scene, ([seq.move_to("pusher", 0.5)], seq.device_done("pusher")))
    return scene


@pytest.mark.parametrize("speed", [0.05, 0.3, 0.7, 1.5])
@pytest.mark.parametrize("gap", [0.05, 0.051, 0.052, 0.0535])
def test_a_shove_is_a_strike_wherever_in_the_tick_it_falls(world, speed, gap):
    scene = bt.Scene()
    scene.add_box("ram", (0.05, 0.2, 0.1), (-0.125 - gap, 0, 0.05))
    scene.add_linear_axis("pusher", ["ram"], (1, 0, 0), speed, (0, 0.1))
    cube(scene, "case", (0, 0, 0.1), side=0.2, dynamic=True, mass=8)
    timeline = bake(scene, ([seq.move_to("pusher", 0.1)], seq.device_done("pusher")), physics=world())
    assert found(timeline) == [("collision", "ram", "case")]


def test_a_device_strikes_a_part_unless_it_is_meant_to_push_it(world):
    scene = pusher()
    assert found(scene.simulate_sequence("main", physics=world())) == [("collision", "ram", "case")]
    scene.allow_contact("pusher", "case")
    timeline = scene.simulate_sequence("main", physics=world())
    assert timeline.ok and timeline.object_pose("case", timeline.duration)[0][0] == pytest.approx(0.3, abs=0.005)


def test_cases_that_queue_against_a_stop_have_no_incident(world):
    scene = belt_scene()
    for index in range(3):
        cube(scene, f"case{index}", (-0.25 * (index + 1), 0, 0.55), dynamic=True, mass=1)
    fence(scene, "stop", (0.05, 0.4, 0.1), (0.5, 0, 0.56))
    timeline = bake(scene, 4.0, physics=world())
    assert timeline.incidents == []
    assert timeline.object_pose("case2", 4.0)[0][0] == pytest.approx(0.125, abs=0.02)


def test_a_stack_that_rides_a_lift_table_has_no_incident(world):
    scene = bt.Scene()
    scene.add_box("platform", (0.5, 0.5, 0.1), (0, 0, 0.15))
    scene.add_linear_axis("z", ["platform"], (0, 0, 1), 0.2, (0, 0.4))
    for index in range(2):
        cube(scene, f"case{index}", (0, 0, 0.25 + 0.1 * index), dynamic=True, mass=1)
    assert bake(scene, ([seq.move_to("z", 0.4)], seq.device_done("z")), physics=world()).incidents == []
