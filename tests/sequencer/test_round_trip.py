"""Any authored cell bakes the same after a save, and the same inside a referenced, turned station."""

import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pxr import Gf, UsdGeom

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.files import bundled

names = st.text("ab _-.'\"é棚7", min_size=1, max_size=4)
speeds = st.floats(0.4, 1.5)
lengths = st.floats(0.2, 0.6)


def belts(scene, program, n, y, speed, length):
    pool = [f"{n}pool/{i}" for i in range(2)]
    for i, name in enumerate(pool):
        scene.add_cylinder(name, 0.03, length / 4, (-1, y, -1 - i))
    scene.add_conveyor(f"{n}belt", (0, y, 0), (2 * length, 0.3, 0.2), (speed, 0, 0), running=False)
    scene.add_curved_conveyor(f"{n}curve", (length, y + 0.5, 0), 0.5, math.pi / 2, speed, start_angle=-math.pi / 2)
    scene.add_source(f"{n}feed", pool, park=(-1, y, -1), pitch=(0, 0, -1), position=(0.0013, y, 0), interval=length)
    scene.add_sink(f"{n}end", (length + 0.5, y + 0.5, 0), (0.3, 0.2, 0.2), f"{n}feed")
    scene.add_beam_sensor(f"{n}eye", (0.1, y - 1, 0), (0.1, y + 1, 0))
    program.step("index", [seq.start(f"{n}feed"), seq.advance(f"{n}belt", length)], seq.device_done(f"{n}belt"))
    program.step("run", [seq.start(f"{n}belt")], seq.rising(f"{n}end"))


def vehicle(scene, program, n, y, speed, length):
    scene.add_box(f"{n}cart/chassis", (0.4, 0.3, 0.1), (0, y, 0.05))
    scene.add_box(f"{n}cart/deck", (0.3, 0.3, 0.02), (0, y, 0.11))
    scene.add_sphere(f"{n}load", 0.05, (0.1, y, 0.17))
    scene.add_box(f"{n}car", (1, 1, 0.02), (length + 1, y, -0.01))
    path = [(0, y, 0), (length + 1, y, 0), (length + 1, y, 0.5), (length + 1, y + length, 0.5)]
    tray = {"tray_position": (0, 0, 0.2), "tray_size": (0.4, 0.3, 0.15)}
    scene.add_vehicle(f"{n}agv", [f"{n}cart"], path, {n: 0, "in car": 1, "top": 3}, speed, turn_speed=5.0, **tray)
    scene.add_linear_axis(
        f"{n}deck", [f"{n}cart/deck"], (0, 0, 1), speed, (0, 0.1), stops={n: 0.1}, mount=f"{n}agv", **tray
    )
    scene.add_lift(f"{n}lift", [f"{n}car"], (length + 1, y, 0.5), (1, 1, 1), {"low": 0.0, n: 0.5}, speed)
    scene.add_camera(f"{n}cam", (0.3, 0, 0.2), look_at=(1, 0, 0), far=0.7, mount=f"{n}agv")
    scene.add_vision_sensor(f"{n}sees", f"{n}cam", watch=[f"{n}car"], occlusion=False)
    scene.add_zone_sensor(f"{n}loaded", (0, 0, 0.17), (0.4, 0.3, 0.05), watch=[f"{n}load"], mount=f"{n}agv")
    program.step("raise", [seq.move_to(f"{n}deck", n)], seq.signal(f"{n}deck/{n}"))
    program.step("board", [seq.goto(f"{n}agv", "in car")], seq.device_done(f"{n}agv"))
    program.step("ride", [seq.move_to(f"{n}lift", n)], seq.device_done(f"{n}lift"))
    program.step("alight", [seq.goto(f"{n}agv", "top")], seq.device_done(f"{n}agv"))


def arm(scene, program, n, y, speed, length):
    robot = scene.add_robot(bt.Scene.open(bundled("stages") / "arm.usda").robot, f"{n}arm", (0, y, 0))
    model = scene.robot_of(robot)
    scene.add_linear_axis(f"{n}rail", [], (1, 0, 0), speed, (0, length))
    scene.mount_robot(f"{n}rail", robot=robot)
    scene.add_sphere(f"{n}ball", 0.01, scene.link_pose(model.tcp_link, robot)[0])
    scene.add_suction_gripper(f"{n}cup", robot=robot)
    scene.add_segment(f"{n}swing", {model.joint_names[0]: length}, robot=robot)
    choice = program.step("take", [seq.start(f"{n}cup")]).repeat(2).select("got it?")
    moves = [seq.motion(f"{n}swing"), seq.move_to(f"{n}rail", length)]
    choice.when(seq.signal(f"{n}cup/holding")).step("carry", moves).step("drop", [seq.stop(f"{n}cup")])
    choice.otherwise().step("back", [seq.ramp({model.joint_names[0]: 0.0}, length, robot)])


def build(stations):
    scene = bt.Scene()
    for index, (station, name, speed, length) in enumerate(stations):
        n = f"{index}{name}"
        station(scene, scene.sequence(n), n, 5.0 * index, speed, length)
    return scene


def results(scene, prefix=""):
    timeline = scene.simulate_sequences(scene.sequence_names)
    times = np.linspace(0, timeline.duration, 7)
    return (
        [(name.removeprefix(prefix), start, end) for name, start, end in timeline.step_spans],
        {name.removeprefix(prefix): timeline.signal(name).edges for name in timeline.signal_names},
        [timeline.sample(t, robot) for robot in scene.robot_names for t in times],
        [timeline.object_pose(name, t) for name in scene.obstacle_names for t in times],
    )


@settings(derandomize=True, deadline=None, max_examples=20, database=None)
@given(
    st.lists(st.tuples(st.sampled_from([belts, vehicle, arm]), names, speeds, lengths), min_size=1, max_size=3),
    st.sampled_from(["usda", "usdc"]),
)
def test_a_saved_cell_bakes_the_same_to_the_bit(stations, suffix):
    scene = build(stations)
    with tempfile.TemporaryDirectory() as folder:
        scene.save(Path(folder) / f"cell.{suffix}")
        assert results(bt.Scene.open(Path(folder) / f"cell.{suffix}")) == results(scene)


def test_every_device_works_in_a_referenced_turned_station(tmp_path):
    station = build([(kind, "x", 0.73, 0.41) for kind in (belts, vehicle, arm)])
    station.save(tmp_path / "station.usda")
    line = bt.Scene()
    prim = line.stage.DefinePrim("/World/st")
    prim.GetReferences().AddReference(str(tmp_path / "station.usda"))
    placing = Gf.Matrix4d(Gf.Rotation(Gf.Vec3d(0, 0, 1), 117), Gf.Vec3d(7, -3, 2))
    UsdGeom.Xformable(prim).AddTransformOp().Set(placing)
    (spans, lanes, _, poses), (turned_spans, turned_lanes, _, turned_poses) = results(station), results(line, "st/")
    assert (turned_spans, turned_lanes) == (spans, lanes)
    expected = [placing.Transform(Gf.Vec3d(position)) for position, _ in poses]
    assert np.array([position for position, _ in turned_poses]) == pytest.approx(np.array(expected), abs=1e-6)
