"""Halts, overrides and abandoned moves."""

import numpy as np
import pytest
from builders import bake, cube, where, write
from gantries import LEVEL, found, gantry, over_a_blank, ramp
from moves import peak

import botrail_usd as bt
from botrail_usd import seq


def guarded(scene, *events, name="guard"):
    """A program that fires each action at its time."""
    times = [t for t, _ in events]
    waits = np.diff([*times, times[-1]]).tolist()
    write(scene, times[0], *(([action], wait) for (_, action), wait in zip(events, waits, strict=True)), name=name)


def baked(scene, **options):
    return scene.simulate_sequences(scene.sequence_names, **options)


def two_metres(folder, **limits):
    """At 0.5 m/s and 1 m/s², they take 4.5 s."""
    scene = gantry(folder)
    scene.set_robot_limits(**limits)
    scene.add_segment("m", kind="cartesian_line", position=(2, 0, 0.5), quaternion=LEVEL, speed=0.5, acceleration=1.0)
    write(scene, ([seq.motion("m")], None))
    return scene


def test_a_robot_brakes_on_its_path_and_goes_on(tmp_path, engine):
    scene = two_metres(tmp_path)
    guarded(scene, (1, seq.halt()), (3, seq.resume()))
    for physics in (None, bt.Physics(engine, world=True)):
        timeline = baked(scene, physics=physics)
        assert timeline.ok and timeline.sample(2.5)[0] == pytest.approx(0.5, abs=0.001)
        assert timeline.cycle_time == pytest.approx(6.5, abs=0.011)
        assert np.ravel(timeline.robot_busy()) == pytest.approx([0, 1.5, 3, 6.5], abs=0.011)


def test_a_jerk_limited_stop_is_an_s_curve(tmp_path):
    scene = two_metres(tmp_path, jerks=5)
    guarded(scene, (2, seq.halt()), (4, seq.resume()))
    timeline = baked(scene)
    assert timeline.sample(3)[0] - timeline.sample(2)[0] == pytest.approx(0.5 * (0.5 + 0.2) / 2, abs=0.001)
    assert timeline.cycle_time == pytest.approx(4.7 + 2, abs=0.015)


def test_a_halted_motion_is_not_done_even_at_its_goal(tmp_path):
    scene = two_metres(tmp_path)
    guarded(scene, (4.4, seq.halt()), (7, seq.resume()))
    timeline = baked(scene)
    assert (timeline.sample(5)[0], timeline.step_span("main/s0").end) == pytest.approx((2, 7.01), abs=1e-4)


def test_a_move_that_starts_under_a_halt_waits_and_a_timeout_says_so(tmp_path):
    scene = two_metres(tmp_path)
    write(scene, ([seq.halt()], 0.0), name="guard")
    with pytest.raises(bt.SequenceTimeout, match="'bot' is halted by 'guard'"):
        scene.simulate_sequences(["guard", "main"], max_duration=6)


def test_two_guards_do_not_undo_each_other_and_a_reset_undoes_both(tmp_path):
    scene = two_metres(tmp_path)
    guarded(scene, (1, seq.halt()), (2, seq.resume()), name="door")
    guarded(scene, (1.5, seq.halt()), name="curtain")
    guarded(scene, (4, seq.resume()), name="reset")
    assert baked(scene).cycle_time == pytest.approx(7.5, abs=0.011)


def test_an_override_stretches_motions_and_ramps(tmp_path):
    scene = two_metres(tmp_path)
    scene.remove_sequence("main")
    timeline = bake(scene, ([seq.set_override(0.5), seq.motion("m")], None), ramp(1.0, x=0.0))
    assert timeline.ok and [span.duration for span in timeline.step_spans] == pytest.approx([9, 2], abs=0.011)
    assert timeline.move_report()[0]["bound_by"] == "a halt or an override"


def test_a_halted_ramp_brakes_too(tmp_path):
    scene = gantry(tmp_path)
    write(scene, ramp(2.0, x=1.0))
    guarded(scene, (1, seq.halt()), (2, seq.resume()))
    x = baked(scene).to_arrays()["actual/bot"][:, 0]
    assert (x[190], x[-1], peak(x, 2, 0.01)) == pytest.approx((0.5 + 0.75**2 / 10, 1, 5), rel=0.01)


def test_an_abandoned_move_ends_where_it_stops_and_the_next_starts_there(tmp_path):
    scene = two_metres(tmp_path)
    scene.remove_sequence("main")
    scene.add_segment("home", {"x": 0})
    timeline = bake(scene, ([seq.motion("m")], 1.0), ([seq.abandon()], seq.done()), ([seq.motion("home")], None))
    assert timeline.ok and timeline.step_span("s1").end == pytest.approx(1.5, abs=0.011)
    assert (timeline.sample(1.5)[0], timeline.sample(9)[0]) == pytest.approx((0.5, 0), abs=0.001)


def test_no_ramp_takes_over_from_one_that_brakes(tmp_path):
    with pytest.raises(bt.BotrailError, match="a ramp still drives x"):
        bake(gantry(tmp_path), (ramp(2.0, x=1.0)[0], 1.0), ramp(1.0, seq.abandon(), x=0.0))


@pytest.mark.parametrize("at", [0.0, 0.3, 2.0])
def test_the_report_has_the_true_peaks_of_a_halted_move(tmp_path, at):
    scene = two_metres(tmp_path)
    guarded(scene, (at, seq.halt()), (3, seq.resume()))
    (move,) = baked(scene).move_report()
    assert (move["peak_speed_mps"], move["peak_acceleration_mps2"]) == pytest.approx((0.5, 1), rel=0.003)


def test_only_the_owner_may_abandon(tmp_path):
    scene = two_metres(tmp_path)
    guarded(scene, (1, seq.abandon()))
    with pytest.raises(bt.BotrailError, match="written by two programs"):
        baked(scene)


def test_the_caller_halts_a_program_and_a_snapshot_keeps_the_braking(tmp_path):
    with two_metres(tmp_path, jerks=5).open_rollout(["main"]) as live:
        live.tick(100)
        live.fire(seq.halt())
        live.tick(20)
        snapshot = live.snapshot()
        live.tick(100)
        stood = live.joint_positions().tolist()
        live.restore(snapshot)
        live.tick(100)
        assert live.joint_positions().tolist() == stood
        live.fire(seq.resume())
        assert live.run().sample(99)[0] == pytest.approx(2)


def moving_box(kind, acceleration):
    """A device `d` that takes a box 2 m at 0.5 m/s, and the action that sends it off."""
    scene = bt.Scene()
    cube(scene, "box", (0, 0, 0.06))
    if kind == "axis":
        scene.add_linear_axis("d", ["box"], (1, 0, 0), 0.5, (0, 2), acceleration=acceleration)
        return scene, seq.move_to("d", 2)
    if kind == "vehicle":
        scene.add_vehicle("d", ["box"], [(0, 0), (2, 0)], {"a": 0, "b": 1}, 0.5, acceleration=acceleration)
        return scene, seq.goto("d", "b")
    scene.add_conveyor("d", (0, 0, 0.06), (6, 1, 0.2), (0.5, 0, 0), running=False, acceleration=acceleration)
    return scene, seq.advance("d", 2)


@pytest.mark.parametrize(("acceleration", "easing"), [(None, 0.0), (1.0, 0.5)])
@pytest.mark.parametrize("kind", ["axis", "vehicle", "belt"])
class TestADevice:
    def test_halts_and_goes_on(self, kind, acceleration, easing):
        scene, go = moving_box(kind, acceleration)
        write(scene, ([go], seq.device_done("d")))
        guarded(scene, (1, seq.halt(device="d")), (3, seq.resume(device="d")))
        timeline = baked(scene)
        assert (where(timeline, "box", 2.5)[0], where(timeline, "box")[0]) == pytest.approx((0.5, 2))
        assert np.ravel(timeline.signal("d").high_spans()) == pytest.approx([0, 1 + easing, 3, 6 + easing])
        assert timeline.ok and timeline.cycle_time == pytest.approx(6 + easing)

    def test_waits_if_it_is_sent_off_while_halted(self, kind, acceleration, easing):
        scene, go = moving_box(kind, acceleration)
        write(scene, 0.5, ([go], seq.device_done("d")))
        guarded(scene, (0, seq.halt(device="d")), (2, seq.resume(device="d")))
        timeline = baked(scene)
        assert (where(timeline, "box", 2)[0], timeline.cycle_time) == pytest.approx((0, 6 + easing))

    def test_runs_at_its_override(self, kind, acceleration, easing):
        scene, go = moving_box(kind, acceleration)
        timeline = bake(scene, ([seq.set_override(0.5, device="d"), go], seq.device_done("d")))
        assert timeline.cycle_time == pytest.approx(8 + easing / 2)

    def test_is_unfinished_if_it_is_left_halted(self, kind, acceleration, easing):
        scene, go = moving_box(kind, acceleration)
        assert found(bake(scene, ([go], 1.0), ([seq.halt(device="d")], 1.0))) == [("unfinished", "d", None)]

    def test_abandons_unless_it_is_a_vehicle(self, kind, acceleration, easing):
        scene, go = moving_box(kind, acceleration)
        steps = [([go], 1.0), ([seq.abandon(device="d")], seq.device_done("d"))]
        if kind == "vehicle":
            with pytest.raises(bt.BotrailError, match=r"abandon\(\) is not for 'd'"):
                bake(scene, *steps)
        else:
            timeline = bake(scene, *steps)
            assert timeline.ok and (where(timeline, "box")[0], timeline.cycle_time) == pytest.approx((0.5, 1 + easing))


def test_a_halted_source_keeps_what_is_left_of_its_interval():
    scene = bt.Scene()
    for name in "ab":
        cube(scene, name, (0, 0, -1))
    scene.add_source("feeder", ["a", "b"], (0, 0, -1), (0, 0, 0.05), interval=1.0, running=True)
    scene.add_conveyor("belt", (0, 0, 0.05), (9, 1, 0.1), (0.5, 0, 0))
    timeline = bake(scene, 0.5, ([seq.halt(device="feeder")], 2.0), ([seq.resume(device="feeder")], 1.0))
    assert [timeline.object_visible("b", t) for t in (2.99, 3.02)] == [False, True]


@pytest.mark.parametrize("halts_the_belt", [True, False])
def test_a_halted_robot_follows_only_a_part_that_stops_too(tmp_path, halts_the_belt):
    scene = over_a_blank(tmp_path)
    scene.add_conveyor("belt", (0, 0, 0.12), (2, 0.4, 0.04), (0.2, 0, 0), acceleration=0.4)
    halts = [seq.halt(), *[seq.halt(device="belt")] * halts_the_belt]
    steps = [([seq.track("blank")], 1.0), (halts, 1.0)]
    if halts_the_belt:
        assert bake(scene, *steps).sample(2)[0] == pytest.approx(0.25)
    else:
        with pytest.raises(bt.PlanningError, match="it is halted, and the part runs on"):
            bake(scene, *steps)
