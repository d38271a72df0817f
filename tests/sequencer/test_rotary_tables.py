import math

import numpy as np
import pytest
from builders import arm_scene, bake, cube, where, write
from handoff_cells import turntable
from pxr import UsdGeom

import botrail_usd as bt
from botrail_usd import seq

QUARTER = math.pi / 2
BY_HAND = """#usda 1.0
(
    defaultPrim = "Station"
    metersPerUnit = 0.001
    upAxis = "Y"
)
def Xform "Station"
{
    def Cube "paddle"
    {
        double size = 100
        double3 xformOp:translate = (500, 200, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    def Xform "table" (prepend apiSchemas = ["BotrailRotaryTableAPI"])
    {
        rel botrail:table:objects = </Station/paddle>
        vector3d botrail:table:direction = (0, 1, 0)
        double3 xformOp:translate = (100, 0, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}
"""


def paddle_scene(**options):
    scene = bt.Scene()
    cube(scene, "paddle", (2, 1, 0.5))
    scene.add_rotary_table("table", ["paddle"], center=(1, 1, 0.5), speed=2.0, **options)
    return scene


def turn(position, table="table"):
    return [seq.move_to(table, position)], seq.device_done(table)


@pytest.mark.parametrize("t", [0.1, 0.5, 1.7, 4.0])
def test_it_turns_at_its_speed_past_a_whole_turn(t):
    timeline = bake(paddle_scene(), turn(8.0))
    position, quaternion = timeline.object_pose("paddle", t)
    assert timeline.duration == pytest.approx(4.0)
    assert position == pytest.approx((1 + math.cos(2 * t), 1 + math.sin(2 * t), 0.5))
    assert abs(np.dot(quaternion, (0, 0, math.sin(t), math.cos(t)))) == pytest.approx(1)


def test_it_turns_about_any_line_from_the_angle_at_which_it_stands():
    timeline = bake(paddle_scene(axis=(0, 3, 0), position=1.0), turn(1.0 - QUARTER))
    assert where(timeline, "paddle") == pytest.approx((1, 1, 1.5))


def test_a_number_is_clamped_to_the_range():
    assert bake(paddle_scene(range=np.float32([-1, math.inf])), turn(-5)).duration == pytest.approx(0.5)


def test_a_stop_is_on_only_while_the_table_stands_at_that_very_angle():
    scene = paddle_scene(stops={"load": 0, "work": 1})
    timeline = bake(scene, turn("work"), 0.2, turn(2 * math.pi), 0.2)
    assert timeline.signal("table/load").high_spans() == [(0, 0.01)]
    assert timeline.signal("table/work").high_spans() == [pytest.approx((0.5, 0.71))]


def test_a_command_in_mid_turn_reverses_it():
    timeline = bake(paddle_scene(), ([seq.move_to("table", 3)], 0.5), turn(-QUARTER))
    assert timeline.duration == pytest.approx(0.5 + 1.29)
    assert where(timeline, "paddle") == pytest.approx((1, 0, 0.5))


def test_it_rides_a_slide_and_carries_its_tray():
    timeline = turntable().simulate_sequence("main")
    assert where(timeline, "blank") == pytest.approx((0.2, 0.3, 0.275))
    assert where(timeline, "carriage") == pytest.approx((0.2, 0, 0.1))
    assert timeline.object_pose("carriage", 9)[1] == pytest.approx((0, 0, 0, 1))


def test_friction_carries_a_part_under_physics(world):
    timeline = turntable().simulate_sequence("main", physics=world(settle=0.5))
    position, quaternion = timeline.object_pose("blank", timeline.duration)
    assert position == pytest.approx((0.2, 0.3, 0.275), abs=0.01)
    assert 2 * math.atan2(quaternion[2], quaternion[3]) == pytest.approx(QUARTER, abs=0.03)


def test_a_table_on_a_table_tilts_and_turns():
    scene = bt.Scene()
    cube(scene, "cradle", (1, 0, 1))
    cube(scene, "plate", (1.5, 0, 1.2))
    scene.add_rotary_table("tilt", ["cradle"], center=(1, 0, 1), speed=1, axis=(1, 0, 0))
    scene.add_rotary_table("turn", ["plate"], center=(0, 0, 0.2), speed=1, mount="tilt")
    both = [seq.move_to("tilt", QUARTER), seq.move_to("turn", QUARTER)]
    assert where(bake(scene, (both, seq.device_done("turn"))), "plate") == pytest.approx((1, -0.2, 1.5))


def test_robots_slides_and_cameras_ride_it():
    scene = arm_scene(base=(1, 0, 0))
    cube(scene, "ram", (2, 0, 0.05))
    scene.add_rotary_table("table", [], center=(0, 0, 0), speed=1)
    scene.mount_robot("table")
    scene.add_linear_axis("push", ["ram"], (1, 0, 0), 1, (0, 1), mount="table")
    scene.add_camera("eye", (0.5, 0, 1), look_at=(1, 0, 0), mount="table")
    timeline = bake(scene, turn(QUARTER), turn(1, "push"))
    assert timeline.link_pose("panda_link0", 9)[0] == pytest.approx((0, 1, 0), abs=1e-6)
    assert where(timeline, "ram") == pytest.approx((0, 3, 0.05))
    assert timeline.camera_pose("eye", 9)[0] == pytest.approx((0, 0.5, 1))


@pytest.mark.parametrize("carried", ["paddle", "load"])
def test_what_it_turns_or_carries_hits_a_robot(carried):
    scene = arm_scene()
    cube(scene, carried, (2, 0, 0.1))
    tray = {"tray_position": (2, 0, 0.1), "tray_size": (0.2, 0.2, 0.2)}
    scene.add_rotary_table("table", ["paddle"] if carried == "paddle" else [], (1, 0, 0), speed=1, **tray)
    with pytest.raises(bt.DeviceCollision) as raised:
        bake(scene, turn(2 * math.pi))
    assert (raised.value.device, raised.value.obstacle, raised.value.robot) == ("table", carried, "panda")
    assert raised.value.t == pytest.approx(3.0, abs=0.1)


def test_it_hits_a_simulated_robot(world):
    scene = arm_scene()
    cube(scene, "paddle", (2, 0, 0.1))
    scene.add_rotary_table("table", ["paddle"], (1, 0, 0), speed=1)
    with pytest.raises(bt.DeviceCollision):
        bake(scene, turn(4), physics=world())


def test_a_table_written_by_hand_in_other_units_works_in_a_turned_station(tmp_path):
    (tmp_path / "station.usda").write_text(BY_HAND)
    scene = bt.Scene()
    scene.load_usd(tmp_path / "station.usda", "cell")
    timeline = bake(scene, turn(QUARTER, "cell/table"))
    assert where(timeline, "cell/paddle") == pytest.approx((0.1, 0.4, 0.2), abs=1e-6)

    line = bt.Scene()
    scene.save(tmp_path / "cell.usda")
    line.load_usd(tmp_path / "cell.usda", "far")
    station = next(prim for prim in line.stage.Traverse() if prim.GetName() == "far")
    UsdGeom.Xformable(station).AddRotateXOp(opSuffix="over").Set(90)
    assert where(line.simulate_sequence("far/main"), "far/cell/paddle") == pytest.approx((0.1, -0.2, 0.4), abs=1e-6)


def test_a_table_that_would_jump_past_things_is_refused():
    scene = bt.Scene()
    scene.add_rotary_table("table", [], (0, 0, 0), speed=90)
    with pytest.raises(bt.BotrailError, match=r"0\.9 rad in each tick.*rad/s, not degrees"):
        bake(scene, turn(9))
    assert scene.simulate_sequence("main", dt=0.001).duration == pytest.approx(0.1)


def test_it_is_in_the_documents():
    scene = paddle_scene(stops={"load": 0})
    scene.set_part("table", model="RT-1", speed_radps=1.5)
    write(scene, turn(1.0))
    assert [(row["key"], row["required"], row["status"]) for row in scene.requirements()] == [
        ("speed_radps", 2.0, "spec_short")
    ]
    points = {row["name"]: row["description"] for row in scene.io_list()}
    assert list(points) == ["table/load", "table.done", "table.move_to"]
    assert points["table.move_to"].endswith("in rad")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"range": (1, 0)}, "the range 1 to 0 is empty"),
        ({"range": (0, math.nan)}, "range must be"),
        ({"range": np.array(3.0)}, "range must be 2 numbers"),
        ({"range": (0, 1), "stops": {"far": 90}}, "stop 'far' is at 90, outside the range"),
        ({"axis": (0, 0, 0)}, "axis must not be zero"),
        ({"tray_size": (1, 1, 1)}, "tray_position"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(bt.BotrailError, match=f"rotary table 'table': .*{message}"):
        paddle_scene(**options)
