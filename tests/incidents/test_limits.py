"""Commands past a limit, servos that fall behind, and programs that end too early."""

import pytest
from builders import bake, belt_scene, cube, write
from gantries import found, gantry, ramp

import botrail_usd as bt
from botrail_usd import seq


def slide():
    scene = bt.Scene()
    cube(scene, "carriage", (0, 0, 0.5))
    scene.add_linear_axis("x", ["carriage"], (1, 0, 0), 1.0, (0, 2))
    return scene


@pytest.mark.parametrize("dt", [0.01, 0.5])
def test_a_ramp_that_is_too_fast_says_how_long_it_needs(tmp_path, dt):
    # A ramp peaks at 1.5 times its mean speed, and the limit is 2 m/s.
    (incident,) = bake(gantry(tmp_path), ramp(0.7, x=1.0), dt=dt).incidents
    assert (incident.kind, incident.a, incident.step) == ("over_speed", "bot/x", "s0")
    assert "2.14 m/s" in incident.message and "at least 0.75 s" in incident.message
    assert bake(gantry(tmp_path), ramp(0.75, x=1.0), dt=dt).ok


@pytest.mark.parametrize(("speed", "kinds"), [(1.9, []), (2.2, ["over_speed"])])
def test_tracking_is_held_to_the_limit(tmp_path, speed, kinds):
    scene = gantry(tmp_path)
    cube(scene, "box", (0, 0, 0.05))
    scene.add_conveyor("belt", (1, 0, 0.05), (4, 0.2, 0.1), (speed, 0, 0))
    assert [each.kind for each in bake(scene, ([seq.track("box")], 0.5)).incidents] == kinds


def test_a_velocity_command_passes_the_limit_and_runs_into_the_stop(tmp_path):
    with gantry(tmp_path).open_rollout([]) as live:
        live.command_velocities({"x": 2.5})
        live.tick(200)
        assert found(live) == [("over_speed", "bot/x", None), ("over_limit", "bot/x", None)]


def test_a_clamped_target_is_over_the_limit():
    (incident,) = bake(slide(), ([seq.move_to("x", 2.5)], seq.device_done("x"))).incidents
    assert (incident.kind, incident.a, incident.t) == ("over_limit", "x", 0.0)
    assert "2.5 m" in incident.message and "goes to 2 instead" in incident.message


def test_a_move_that_nobody_waits_for_is_unfinished():
    assert found(bake(slide(), ([seq.move_to("x", 2)], 1.0))) == [("unfinished", "x", None)]
    assert bake(slide(), ([seq.move_to("x", 2)], 2.0)).ok


def test_an_advance_is_unfinished_and_a_running_belt_is_not():
    assert found(bake(belt_scene(running=False), ([seq.advance("belt", 1.0)], 1.0))) == [("unfinished", "belt", None)]
    assert bake(belt_scene(running=False), ([seq.start("belt")], 1.0)).ok


def test_a_robot_that_still_moves_is_unfinished(tmp_path):
    assert found(bake(gantry(tmp_path), ([seq.ramp({"x": 1.0}, 2.0)], 1.0))) == [("unfinished", "bot", None)]


def test_a_robot_that_loses_power_falls_behind(tmp_path, world):
    scene = gantry(tmp_path)
    write(scene, ramp(2.0, x=1.0))
    with scene.open_rollout(["main"], physics=world(gravity=(0, 0, 0))) as live:
        live.tick(50)
        live.set_powered(False)
        (incident,) = live.run().incidents
    assert (incident.kind, incident.a) == ("following_error", "bot/x")
    assert 0.5 < incident.t < 0.8 and "no power" in incident.message


@pytest.mark.parametrize(("mass", "kinds"), [(20, set()), (80, {"following_error"})])
def test_a_load_past_the_servos_force_makes_it_fall_behind(tmp_path, world, mass, kinds):
    scene = gantry(tmp_path, (0, 0, 0.2))
    cube(scene, "ingot", (0, 0, 0.1), side=0.2, dynamic=True, mass=mass)
    timeline = bake(scene, ramp(1.5, seq.attach("ingot"), z=0.6), physics=world())
    assert {each.kind for each in timeline.incidents} == kinds
