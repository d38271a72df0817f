"""What a bake says about its cycle time: assumptions, the report of moves, arrays, and calibration."""

import csv
import json

import numpy as np
import pytest
from builders import above, arm_only, arm_scene, bake, cube, where, write
from gantries import LEVEL, gantry, over_a_blank, ramp
from moves import BENT, run, six_axis
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.cli.main import app


def assumed(timeline):
    return [(each.kind, *each.names) for each in timeline.assumptions]


def test_only_the_guesses_that_bound_a_move_are_listed(tmp_path):
    scene = gantry(tmp_path)
    scene.add_segment("m", {"x": 1.0, "y": 0.1})
    assert assumed(run(scene)) == [("acceleration", "bot/x"), ("jerk", "bot")]
    assert "x 5 m/s²" in str(run(scene).assumptions[0])
    scene.add_segment("capped", {"x": 1.0}, acceleration=1.0)
    assert assumed(run(scene, "capped")) == [("jerk", "bot")]
    scene.set_robot_limits(accelerations={"x": 4}, jerks=100)
    assert run(scene).assumptions == []


def test_a_guess_stays_one_in_an_exported_stage_and_with_a_tool(tmp_path):
    scene = gantry(tmp_path)
    scene.set_robot_limits(accelerations={"y": 3}, jerks=100, tool_speed=1.5)
    scene.add_segment("m", {"x": 1.0, "y": 0.1})
    timeline = run(scene)
    scene.export_usd(tmp_path / "out.usda")
    exported = bt.Scene.open(tmp_path / "out.usda").simulate_sequence("main")
    assert (assumed(exported), exported.cycle_time) == ([("acceleration", "bot/x")], timeline.cycle_time)


def test_equipment_that_is_used_and_states_no_times_is_listed(tmp_path):
    def cycle(axis, cup, sensor):
        scene = over_a_blank(tmp_path)
        cube(scene, "leaf", (0.5, 0, 0.5))
        cube(scene, "spare", (-0.5, 0, 0.5))
        scene.add_linear_axis("door", ["leaf"], (0, 0, 1), 0.5, (0, 1), **axis)
        scene.add_linear_axis("idle", ["spare"], (0, 0, 1), 0.5, (0, 1))
        scene.add_suction_gripper("cup", **cup)
        scene.add_zone_sensor("top", (0.5, 0, 1.2), (0.1, 0.1, 0.1), **sensor)
        return assumed(bake(scene, ramp(z=0.14), ([seq.start("cup"), seq.move_to("door", 1)], seq.signal("top")), 2.0))

    assert cycle({}, {}, {}) == [("instant_start", "door"), ("instant_grip", "cup"), ("instant_sensor", "top")]
    assert cycle({"acceleration": np.inf}, {"grip_time": 0, "release_time": 0.1}, {"on_delay": 0}) == []


def test_the_commands_print_assumptions_and_write_the_moves(tmp_path):
    scene = gantry(tmp_path)
    scene.add_segment("m", {"x": 1.0})
    run(scene)
    scene.save(stage := tmp_path / "cell.usda")

    def output(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).output

    assert "Cycle time: 0.90 s\n  assumed: the acceleration of robot 'bot' is a guess" in output("bake", stage)
    assert json.loads(output("bake", stage, "--json"))["assumptions"][0]["names"] == ["bot/x"]
    assert "Assumed: the acceleration" in output("report", stage, "--out", tmp_path / "report")
    assert "x acceleration" in (tmp_path / "report" / "moves.csv").read_text(encoding="utf-8-sig")


def test_each_move_has_its_time_its_peaks_and_what_bound_it(tmp_path):
    scene = gantry(tmp_path)
    scene.add_segment("m", kind="cartesian_line", position=(1, 0, 0.5), quaternion=LEVEL, speed=0.5, acceleration=2.0)
    scene.add_segment("m", {"x": 1.0})
    scene.add_segment("m", {"x": 1.0, "y": 0.2})
    slow, quick = bake(scene, 1.0, ([seq.motion("m")], None)).move_report()
    assert list(slow.values()) == pytest.approx(["bot", "m", 0, 1, 2.25, 0.5, 2, "tool speed", 0.78], abs=0.002)
    assert list(quick.values()) == pytest.approx(["bot", "m", 2, 3.25, 0.4, 1, 5, "y acceleration", 1], abs=0.003)


def test_arrays_and_the_csv_have_a_row_for_each_tick(tmp_path, world):
    scene = gantry(tmp_path)
    scene.define_signal("go")
    scene.set_robot_physics(max_force=15)
    scene.add_segment("m", {"x": 1.0})
    timeline = bake(scene, 0.5, ([seq.set_signal("go"), seq.motion("m")], None), physics=world())
    arrays = timeline.to_arrays()
    assert arrays["time"].shape == (141,) and arrays["lanes/go"].tolist() == [False] * 50 + [True] * 91
    assert arrays["commanded/bot"][70] == pytest.approx([0.1, 0, 0.5], abs=1e-9)
    assert arrays["actual/bot"][70].tolist() == timeline.sample(0.7) and timeline.sample(0.7)[0] < 0.09
    assert arrays["tool_pose/bot"][70] == pytest.approx(np.concatenate(timeline.link_pose("tcp", 0.7)))
    with timeline.save_trajectory(tmp_path / "bot.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[70]
    assert [float(row[key]) for key in ("time", "commanded/x", "tool/qw")] == pytest.approx([0.7, 0.1, 1])
    with pytest.raises(bt.BotrailError, match=r"\.csv"):
        timeline.save_trajectory(tmp_path / "bot.usda")


def test_several_times_fit_each_joint(tmp_path):
    scene = gantry(tmp_path)
    for axis in "xy":
        scene.add_segment(axis, {axis: 0.5})
    fit = scene.calibrate_robot({"x": 1.0, "y": 0.5**0.5})
    assert [fit.accelerations[axis] for axis in "xyz"] == pytest.approx([2, 4, 8**0.5], rel=0.002)
    assert max(map(abs, fit.residuals.values())) < 1e-3 and fit.unmeasured == ["z"] and "scaled along" in str(fit)
    scene.save(tmp_path / "cell.usda")
    assert run(bt.Scene.open(tmp_path / "cell.usda"), "x").cycle_time == pytest.approx(1.0, abs=0.011)


def test_a_joint_that_binds_no_motion_at_first_is_fitted_too(tmp_path):
    scene = gantry(tmp_path)
    scene.add_segment("x", {"x": 1.0})
    scene.add_segment("both", {"x": 1.0, "y": 0.3})
    fit = scene.calibrate_robot({"x": 1.0, "both": 2.0})
    assert [fit.accelerations[axis] for axis in "xy"] == pytest.approx([4, 0.3], rel=0.002)


def test_a_limit_that_was_only_scaled_stays_a_guess_and_a_stated_one_stays(tmp_path):
    scene = gantry(tmp_path)
    scene.set_robot_limits(accelerations={"z": 7}, jerks={"x": 1e4})
    for axis in "xy":
        scene.add_segment(axis, {axis: 0.5})
    assert list(scene.calibrate_robot({"x": 1.0}).accelerations) == ["x", "y"]
    assert (assumed(run(scene, "x")), assumed(run(scene, "y"))) == ([], [("unmeasured", "bot/y"), ("jerk", "bot")])
    scene.set_robot_limits(accelerations={"y": 3}, jerks=100)
    assert assumed(run(scene, "y")) == []


def test_times_that_disagree_leave_residuals_and_a_warning(tmp_path):
    scene = gantry(tmp_path)
    scene.add_segment("there", {"x": 0.5})
    scene.add_segment("back", {"x": -0.5})
    with pytest.warns(bt.BotrailWarning, match="no accelerations were found that meet all the times"):
        fit = scene.calibrate_robot({"there": 1.0, "back": 1.44})
    assert fit.residuals == pytest.approx({"there": 0.2, "back": -0.24}, abs=1e-3)


@pytest.mark.parametrize("jerks", [None, 3000])
@pytest.mark.slow
def test_a_data_sheets_loop_calibrates_an_arm(tmp_path, jerks):
    scene = six_axis(tmp_path)
    scene.set_robot_limits(jerks=jerks)
    assert abs(scene.calibrate_robot(loop_time=0.8).residuals["the pick loop"]) < 1e-3
    position, quaternion = scene.robot.fk(BENT)
    for y, z in ((0, 0.025), (0.3, 0.025), (0.3, 0), (0.3, 0.025), (0, 0.025), (0, 0)):
        goal = np.add(position, (0, y, z))
        scene.add_segment("m", kind="cartesian_line", position=goal, quaternion=quaternion, blend=z)
    assert run(scene).cycle_time == pytest.approx(0.8, abs=0.011)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ({"m": 0.2}, r"no acceleration makes motion 'm' take 0.2 s. It takes at least 0.25 s, bound by x velocity"),
        ({"m": 1000}, "give it in seconds"),
        ({"m": 0}, "the time of 'm' must be above zero"),
        ({"still": 1}, "motion 'still' goes nowhere"),
        ({"mm": 1}, "'mm'"),
        ({}, "at least one motion"),
    ],
)
def test_a_calibration_that_cannot_be_met_is_refused_and_stores_nothing(tmp_path, times, cause):
    scene = gantry(tmp_path)
    scene.add_segment("m", {"x": 0.5})
    scene.add_segment("still")
    with pytest.raises(bt.BotrailError, match=cause):
        scene.calibrate_robot(times)
    assert assumed(run(scene))[0] == ("acceleration", "bot/x")


def test_an_engine_follows_a_blended_jerk_limited_pick_cycle(engine):
    scene = arm_scene()
    scene.set_joint_positions(above(0.45, -0.2, 0.3))
    scene.set_robot_limits(accelerations=8, jerks=120)
    cube(scene, "blank", (0.45, -0.2, 0.02), side=0.04, dynamic=True, mass=0.2)
    scene.add_suction_gripper("cup", reach=0.02, grip_time=0.1, release_time=0.05)
    ways = {"down": [(-0.2, 0.035)], "over": [(-0.2, 0.2), (0.2, 0.2), (0.2, 0.036)], "back": [(0.2, 0.3), (-0.2, 0.3)]}
    for motion, corners in ways.items():
        for y, z in corners:
            blend = 0.0 if (y, z) == corners[-1] else 0.08
            scene.add_segment(motion, arm_only(above(0.45, y, z)), "cartesian_line", speed=0.8, blend=blend)
    down, over, back = (([seq.motion(motion)], None) for motion in ways)
    write(
        scene,
        down,
        ([seq.start("cup")], seq.device_done("cup")),
        over,
        ([seq.stop("cup")], seq.device_done("cup")),
        back,
    )
    planned = scene.simulate_sequence("main")
    physical = scene.simulate_sequence("main", physics=bt.Physics(engine, world=True))
    assert planned.ok and physical.ok
    assert physical.cycle_time == pytest.approx(planned.cycle_time, rel=0.005)
    assert where(physical, "blank") == pytest.approx((0.45, 0.2, 0.02), abs=0.002)
