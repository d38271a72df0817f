"""Devices that take time to start and stop, sensors with delays, and suction cups."""

import math

import numpy as np
import pytest
from builders import bake, cube, where
from gantries import found, over_a_blank, ramp
from moves import peak

import botrail_usd as bt
from botrail_usd import seq


def track(timeline, name):
    return np.array([where(timeline, name, t) for t in timeline.to_arrays()["time"]])


def until_done(action):
    return [action], seq.device_done(action.device)


def slide(**options):
    scene = bt.Scene()
    cube(scene, "ram", (0, 0, 0.5))
    scene.add_linear_axis("x", ["ram"], (1, 0, 0), 0.5, (-2, 2), stops={"end": 2}, **options)
    return scene


def belt(running=False, **options):
    scene = bt.Scene()
    cube(scene, "case", (0, 0, 0.05), dynamic=True, mass=1)
    scene.add_conveyor("belt", (0, 0, 0.05), (12, 0.4, 0.1), (0.5, 0, 0), running=running, **options)
    return scene


def cart(path, **options):
    scene = bt.Scene()
    cube(scene, "cart", (0, 0, 0.06))
    scene.add_vehicle("agv", ["cart"], path, {"home": 0, "far": len(path) - 1}, 1.0, math.pi / 2, **options)
    return scene


@pytest.mark.parametrize(("to", "expected"), [(1.0, 2.5), (-0.09, 0.6)])
def test_an_axis_speeds_up_and_brakes(to, expected):
    timeline = bake(slide(acceleration=1.0), until_done(seq.move_to("x", to)))
    assert (timeline.cycle_time, where(timeline, "ram")[0]) == pytest.approx((expected, to))


def test_an_axis_that_is_sent_back_brakes_first():
    timeline = bake(slide(acceleration=1.0), ([seq.move_to("x", 2)], 1.0), until_done(seq.move_to("x", 0)))
    x = track(timeline, "ram")[:, 0]
    assert (x.max(), x[-1], peak(x, 2, 0.01), timeline.cycle_time) == pytest.approx((0.5, 0, 1, 3.0))


def test_a_table_and_a_lift_accelerate():
    scene = bt.Scene()
    cube(scene, "top", (0, 0, 0.5))
    cube(scene, "car", (2, 0, 0.5))
    scene.add_rotary_table("table", ["top"], (0, 0, 0), 1.0, acceleration=2.0)
    scene.add_lift("lift", ["car"], (2, 0, 1), (1, 1, 1), {"low": 0, "high": 1}, 0.5, acceleration=0.5)
    timeline = bake(scene, until_done(seq.move_to("table", 2)), until_done(seq.move_to("lift", "high")))
    assert [span.duration for span in timeline.step_spans] == pytest.approx([2.5, 3.0])


@pytest.mark.parametrize("dt", [0.01, 0.037])
@pytest.mark.parametrize(("distance", "expected"), [(1.0, 2.5), (0.04, 0.4), (0.333, 1.166)])
def test_an_advance_is_still_exact(dt, distance, expected):
    timeline = bake(belt(acceleration=1.0), until_done(seq.advance("belt", distance)), dt=dt)
    assert where(timeline, "case")[0] == pytest.approx(distance, abs=1e-9)
    assert expected - 1e-9 <= timeline.cycle_time < expected + dt


def test_a_belt_runs_on_after_a_stop_and_turns_round_smoothly():
    steps = [1.0, ([seq.set_speed("belt", -0.5)], 2.0), until_done(seq.stop("belt"))]
    timeline = bake(belt(running=True, acceleration=1.0), *steps)
    x = track(timeline, "case")[:, 0]
    assert (x[100], x.max(), x[-1], peak(x, 2, 0.01)) == pytest.approx((0.5, 0.625, -0.125, 1))
    assert timeline.signal("belt").high_spans() == [(0, pytest.approx(3.5))]


def test_a_belt_that_still_brakes_cannot_advance_by_less_than_that():
    with pytest.raises(bt.BotrailError, match=r"needs 0\.125 m more to stop"):
        bake(belt(running=True, acceleration=1.0), ([seq.stop("belt"), seq.advance("belt", 0.1)], 1.0))


def test_a_gentle_belt_does_not_slip_under_its_load(world):
    timeline = bake(belt(acceleration=1.0), until_done(seq.advance("belt", 1.0)), physics=world())
    assert timeline.ok and where(timeline, "case", 1.25)[0] == pytest.approx(0.5, abs=0.003)


@pytest.mark.parametrize(("options", "pivot"), [({}, 2.0), ({"turn_acceleration": math.pi}, 1.5)])
def test_a_vehicle_drives_through_points_in_a_row_and_eases_its_pivots(options, pivot):
    timeline = bake(
        cart([(0, 0), (1, 0), (2, 0), (2, 2)], acceleration=1.0, **options), until_done(seq.goto("agv", "far"))
    )
    assert timeline.cycle_time == pytest.approx(3 + pivot + 3)
    assert [each.kind for each in timeline.assumptions] == ([] if options else ["pivot"])
    assert peak(track(timeline, "cart"), 2, 0.01).max() == pytest.approx(1.0)


@pytest.mark.parametrize(
    ("delays", "spans"), [((0.1, 0.3), [(1.0, 1.4)]), ((0.3, 0.0), []), ((0, 0.05), [(0.9, 1.15)])]
)
def test_a_sensor_switches_after_its_delays(delays, spans):
    scene = belt(running=True)
    scene.add_beam_sensor("eye", (0.499, -1, 0.05), (0.499, 1, 0.05), 0.0, on_delay=delays[0], off_delay=delays[1])
    assert np.ravel(bake(scene, 2.0).signal("eye").high_spans()) == pytest.approx(np.ravel(spans))


def with_a_cup(folder, **options):
    scene = over_a_blank(folder)
    scene.add_suction_gripper("cup", **options)
    return scene


def test_a_cup_takes_time_to_grip_and_to_release(tmp_path):
    scene = with_a_cup(tmp_path, grip_time=0.2, release_time=0.1)
    timeline = bake(scene, ramp(z=0.14), until_done(seq.start("cup")), until_done(seq.stop("cup")))
    assert timeline.ok and timeline.signal("cup/holding").high_spans() == [pytest.approx((1.2, 1.3))]
    assert timeline.cycle_time == pytest.approx(1.3)


def test_a_robot_that_does_not_wait_for_the_vacuum_has_an_incident(tmp_path):
    def cycle(grip_wait):
        scene = with_a_cup(tmp_path, grip_time=0.3, release_time=0.4)
        steps = [ramp(z=0.14), ([seq.start("cup")], grip_wait), ramp(z=0.5), ramp(1.0, seq.stop("cup"), x=0.5)]
        return found(bake(scene, *steps))

    assert cycle(0.0) == [("distant_grasp", "cup", None)]
    assert cycle(0.3) == [("dropped", "blank", "cup")]


@pytest.mark.parametrize(
    ("goal", "force", "holds"),
    [({"z": 0.6}, 3.0, True), ({"z": 0.6}, 2.9, False), ({"x": 1.0}, 2.25, True), ({"x": 1.0}, 2.15, False)],
)
def test_a_load_tears_off_past_the_holding_force(tmp_path, engine, goal, force, holds):
    """0.2 kg at 5 m/s² pull with 2.96 N upwards, and with 2.2 N sideways."""
    for physics in (None, bt.Physics(engine, world=True)):
        scene = with_a_cup(tmp_path, holding_force=force)
        scene.add_segment("m", goal, keep_unnamed=True)
        steps = [ramp(z=0.14), ramp(1.0, seq.start("cup"), z=0.2), ([seq.motion("m")], None)]
        timeline = bake(scene, *steps, physics=physics)
        assert [each for each in found(timeline) if each[0] == "dropped"] == [("dropped", "blank", "cup")] * (not holds)
        assert timeline.signal("cup/holding").value_at(99) == holds
