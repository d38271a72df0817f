"""A deadlock is reported, whatever else goes on, and a program that only waits is not."""

import pytest
from builders import belt_scene
from gantries import gantry

import botrail_usd as bt
from botrail_usd import seq


def stuck_station(waits_for="never"):
    """The box never gets to the eye, and nothing sets the signal."""
    scene = belt_scene(running=False)
    scene.define_signal("never")
    scene.add_beam_sensor("eye", (3, -1, 0.55), (3, 1, 0.55))
    loop = scene.sequence("station").loop().step("index", [seq.advance("belt", 0.1)], seq.device_done("belt"))
    loop.step("wait", [], seq.signal(waits_for), state="starved")
    return scene


def add_lamp(scene):
    scene.define_signal("lamp")
    scene.sequence("blink").loop().step("toggle", [seq.set_signal("lamp", seq.expr("not lamp"))], seq.elapsed(0.5))


@pytest.mark.parametrize("waits_for", ["never", "eye"])
@pytest.mark.parametrize("seed", range(8))
def test_a_breakdown_at_the_end_hides_no_deadlock(waits_for, seed):
    scene = stuck_station(waits_for)
    scene.set_failures("station", 20, 60)
    assert "'station' has been in step 'wait'" in scene.simulate_for(1000, seed=seed).standstill


@pytest.mark.parametrize("waits_for", ["never", "eye"])
def test_a_lamp_that_blinks_hides_no_deadlock(waits_for):
    scene = stuck_station(waits_for)
    add_lamp(scene)
    standstill = scene.simulate_for(10).standstill
    assert "'station'" in standstill and "'blink'" not in standstill


def test_it_is_found_under_physics(world):
    assert "'station'" in stuck_station("eye").simulate_for(3, physics=world()).standstill


def test_a_station_that_waits_for_a_slow_program_is_not_stuck():
    scene = stuck_station()
    scene.sequence("slow").step("think", [], seq.elapsed(500)).step("tell", [seq.set_signal("never")])
    assert scene.simulate_for(400).standstill is None


def test_a_guard_may_wait_for_ever():
    scene = bt.Scene()
    scene.define_signal("alarm")
    scene.sequence("guard").loop().step("watch", [], seq.signal("alarm")).step("halt", [], seq.elapsed(1))
    scene.sequence("station").loop().step("work", [], seq.elapsed(5), state="working")
    assert scene.simulate_for(200).standstill is None
    assert scene.verify(engines=[]).ok


def test_a_part_that_goes_round_hides_no_deadlock():
    scene = belt_scene()
    scene.add_source("feed", ["box"], (0, 0, -1), (0, 0, 0.55), interval=1, running=True)
    scene.add_sink("exit", (2, 0, 0.55), (0.2, 0.4, 0.2), "feed")
    scene.add_beam_sensor("eye", (3, -1, 0.55), (3, 1, 0.55))
    scene.sequence("p").loop().step("wait", [], seq.rising("eye"))
    assert scene.simulate_for(30).standstill is None
    assert "'p' has been in step 'wait'" in scene.verify(engines=[]).failures[0]


def test_a_robot_that_tracks_a_standing_part_stands(tmp_path):
    scene = gantry(tmp_path)
    scene.add_box("box", (0.1, 0.1, 0.1), (0, 0, 0.05))
    scene.define_signal("never")
    scene.sequence("p").loop().step("wait", [seq.track("box")], seq.signal("never"))
    scene.add_scenario("stop", emergency_stop=0)
    verdict = scene.verify(engines=[], max_duration=5)
    assert "standstill" in verdict.failures[0] and verdict.scenarios == {"stop": "stopped safely"}


def test_a_program_that_should_end_must_do_so_beside_an_endless_one():
    scene = bt.Scene()
    scene.define_signal("never")
    scene.sequence("main").step("wait", [], seq.signal("never"))
    add_lamp(scene)
    assert "'main' has not ended by 120 s" in scene.verify(engines=[]).failures[0]
