"""In a station that is mirrored, every part goes the mirror image of its way."""

import math

import numpy as np
import pytest
from builders import cube, where, write
from pxr import UsdGeom

import botrail_usd as bt
from botrail_usd import seq

PARTS = ["on_belt", "on_curve", "fed", "on_slide", "on_table", "on_cart"]


def station():
    scene = bt.Scene()
    small = (0.2, 0.2, 0.2)
    cube(scene, "on_belt", (1, 1, 0.5))
    scene.add_conveyor("belt", (1, 1, 0.5), (3, 1, 0.2), (0.3, 0.1, 0))
    cube(scene, "on_curve", (5 + math.cos(0.4), math.sin(0.4), 0.5))
    scene.add_curved_conveyor("curve", (5, 0, 0.5), 1, math.pi / 2, 0.3, start_angle=0.3)
    cube(scene, "fed", (2, 9, 0.5))
    scene.add_source("feeder", ["fed"], park=(2, 9, 0.5), position=(3, 8, 0.5))
    cube(scene, "deck", (1, 3, 0.1))
    cube(scene, "on_slide", (1.5, 3.5, 0.5))
    scene.add_linear_axis("slide", ["deck"], (1, 1, 0), 1, (0, 1), tray_position=(1.5, 3.5, 0.5), tray_size=small)
    cube(scene, "on_table", (1.5, 6.2, 0.5))
    scene.add_rotary_table("table", [], (1, 6, 0), 1, axis=(0.2, 0, 1), tray_position=(1.5, 6.2, 0.5), tray_size=small)
    cube(scene, "chassis", (1, -3, 0.1))
    cube(scene, "on_cart", (1.6, -2.4, 0.5))
    tray = {"tray_position": (0.3, 0.3, 0.5), "tray_size": (1, 0.1, 0.2), "tray_quaternion": (0, 0, 0.3827, 0.9239)}
    scene.add_vehicle("cart", ["chassis"], [(1, -3), (1.5, -3)], {"home": 0, "dock": 1}, **tray)
    go = [seq.start("feeder"), seq.move_to("slide", 1), seq.move_to("table", 1), seq.goto("cart", "dock")]
    write(scene, (go, 1.5))
    return scene


@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, -1, 1), (-1, -1, 1)])
def test_a_mirrored_station_runs_as_its_mirror_image(tmp_path, scale):
    plain = station()
    plain.save(tmp_path / "station.usda")
    scene = bt.Scene()
    scene.load_usd(tmp_path / "station.usda", "left")
    UsdGeom.Xformable(scene.stage.GetPrimAtPath("/World/left")).AddScaleOp(opSuffix="mirror").Set(scale)
    expected = plain.simulate_sequence("main")
    timeline = scene.simulate_sequence("left/main")
    for name in PARTS:
        assert math.dist(where(expected, name), where(expected, name, 0)) > 0.3, name
        assert where(timeline, f"left/{name}") == pytest.approx(np.multiply(where(expected, name), scale), abs=1e-5), (
            name
        )


def test_a_device_that_is_added_to_a_mirrored_group_is_given_in_world_axes():
    scene = bt.Scene()
    cube(scene, "left/post", (5, 5, 0.5))
    UsdGeom.Xformable(scene.stage.GetPrimAtPath("/World/left")).AddScaleOp(opSuffix="mirror").Set((-1, 1, 1))
    cube(scene, "left/box", (0, 0, 0.5))
    cube(scene, "left/paddle", (1, 3, 0.5))
    scene.add_conveyor("left/belt", (0, 0, 0.5), (4, 1, 0.2), (0.5, 0, 0))
    scene.add_rotary_table("left/table", ["left/paddle"], (0, 3, 0), speed=math.pi / 2)
    write(scene, ([seq.move_to("left/table", math.pi / 2)], 1.0))
    timeline = scene.simulate_sequence("main")
    assert where(timeline, "left/box") == pytest.approx((0.5, 0, 0.5))
    assert where(timeline, "left/paddle") == pytest.approx((0, 4, 0.5))
