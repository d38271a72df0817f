import math

import pytest
from builders import HOME, arm_scene, bake, cube, where

import botrail_usd as bt
from botrail_usd import seq


def go(station, vehicle="agv"):
    return [seq.goto(vehicle, station)], seq.device_done(vehicle)


def move(device, position):
    return [seq.move_to(device, position)], seq.device_done(device)


def door_scene(scene=None, x=0.0, **options):
    scene = scene or bt.Scene()
    scene.add_box("door_panel", (0.02, 1.0, 0.4), (x, 0, 1.5))
    scene.add_linear_axis(
        "door", **{"objects": ["door_panel"], "axis": (0, 0, -1), "speed": 0.4, "range": (0.0, 0.8), **options}
    )
    return scene


def test_an_axis_is_clamped_to_its_range_and_starts_where_it_is_said_to_be():
    timeline = bake(door_scene(position=0.2), move("door", 5.0), move("door", -5.0))
    assert [span.duration for span in timeline.step_spans] == pytest.approx([1.5, 2.0])
    assert [where(timeline, "door_panel", t)[2] for t in (0, 1.5, 3.5)] == pytest.approx([1.5, 0.9, 1.7])


def test_a_stop_is_on_only_while_the_axis_stands_at_it():
    scene = door_scene(stops={"closed": 0.0, "half": 0.4, "open": 0.8})
    timeline = bake(scene, 0.5, move("door", "open"), ([seq.move_to("door", "closed")], seq.signal("door/closed")))
    assert timeline.signal("door/closed").edges == [(0, True), (0.51, False), (4.5, True)]
    assert timeline.signal("door/half").high_spans() == []
    assert timeline.signal("door").high_spans() == [(0.5, 4.5)]


def test_a_door_closing_on_an_arm_is_an_error_at_that_instant():
    scene = door_scene(arm_scene(), x=0.2)
    gap = bake(scene, 0.0).min_clearance().distance
    scene.sequence("main").step("close", *move("door", 0.8))
    with pytest.raises(bt.DeviceCollision, match=r"'door'.*'door_panel'.*'panda_link\d'.*'panda' at t = ") as raised:
        scene.simulate_sequence("main")
    error = raised.value
    assert (error.device, error.obstacle, error.robot) == ("door", "door_panel", "panda")
    assert error.t == pytest.approx(gap / 0.4, abs=0.05)


def test_an_axis_whose_objects_another_moves_rides_it():
    scene = bt.Scene()
    cube(scene, "bridge/beam", (0, 0, 1))
    cube(scene, "bridge/ram", (0, 0, 0.8))
    scene.add_linear_axis("z", ["bridge/ram"], (0, 0, -1), 0.5, (0, 0.5))
    scene.add_linear_axis("x", ["bridge"], (1, 0, 0), 1.0, (0, 2))
    timeline = bake(scene, ([seq.move_to("x", 2), seq.move_to("z", 0.5)], seq.device_done("x")))
    assert (*where(timeline, "bridge/beam"), *where(timeline, "bridge/ram")) == pytest.approx((2, 0, 1, 2, 0, 0.3))


def test_a_robot_rides_a_rail_and_plans_from_where_it_has_got_to():
    scene = arm_scene(base=(0, 0, 0.1))
    scene.add_box("carriage", (0.3, 0.3, 0.1), (0, 0, 0.05))
    scene.add_linear_axis("rail", ["carriage"], (0, 1, 0), 1.0, (0, 3))
    scene.mount_robot("rail")
    scene.add_segment("pick", position=(0.5, 3, 0.3), quaternion=(1, 0, 0, 0))
    timeline = bake(scene, move("rail", 3), ([seq.motion("pick")], None))
    assert timeline.link_pose("panda_grasptarget", 99)[0] == pytest.approx((0.5, 3, 0.3), abs=1e-5)


def agv_scene(path=((0, 0), (2, 0), (2, 1)), stations=None, scene=None, **options):
    scene = scene or bt.Scene()
    scene.add_box("AGV/chassis", (0.6, 0.4, 0.2), (0, 0, 0.1))
    cube(scene, "tote", (0.2, 0, 0.25))
    tray = {"tray_position": (0, 0, 0.3), "tray_size": (0.6, 0.4, 0.2)}
    scene.add_vehicle(
        "agv", body=["/World/AGV"], path=path, stations=stations or {"home": 0, "dock": 2}, **tray | options
    )
    return scene


@pytest.mark.parametrize(("allow_reverse", "seconds"), [(False, 2 + 2 + 1 + 4), (True, 2 + 1 + 4)])
def test_the_way_back_turns_round_or_reverses(allow_reverse, seconds):
    scene = agv_scene(allow_reverse=allow_reverse)
    scene.add_camera("agv_front", mount="agv", position=(0.3, 0, 0.4))
    timeline = bake(scene, go("dock"), go("home"), go("home"))
    assert [span.duration for span in timeline.step_spans] == pytest.approx([7.0, seconds, 0.0])
    assert where(timeline, "tote", 4.5) == pytest.approx((2 + 0.2 * math.sqrt(0.5), 0.2 * math.sqrt(0.5), 0.25))
    assert timeline.camera_pose("agv_front", 7.0)[0] == pytest.approx((2, 1.3, 0.4))
    assert where(timeline, "tote") == pytest.approx((-0.2, 0, 0.25))


def test_a_ring_is_driven_the_shorter_way():
    scene = agv_scene([(0, 0), (2, 0), (2, 2), (0, 2), (0, 0)], {"home": 0, "last": 3})
    assert bake(scene, go("last")).duration == pytest.approx(1.0 + 4.0)


def test_the_load_is_checked_too_and_the_floor_is_not():
    scene = agv_scene()
    scene.add_box("floor", (9, 9, 0.1), (0, 0, -0.04))
    scene.set_obstacle_walkable("floor")
    scene.add_box("low_beam", (0.1, 2, 0.1), (1.5, 0, 0.3))
    with pytest.raises(bt.DeviceCollision, match=r"'agv': 'tote' hits 'low_beam' at t = 2.41 s"):
        bake(scene, go("dock"))


def test_two_vehicles_meet_head_on():
    scene = agv_scene()
    cube(scene, "other_body", (2, 0, 0.1))
    scene.add_vehicle("other", ["other_body"], [(2, 0), (0, 0)], {"a": 0, "b": 1})
    with pytest.raises(bt.DeviceCollision, match="other_body"):
        bake(scene, ([seq.goto("agv", "dock"), seq.goto("other", "b")], 9.0))


def test_a_lifting_deck_takes_a_pallet_off_its_stand():
    scene = agv_scene()
    scene.remove_obstacle("tote")
    scene.add_box("AGV/deck", (0.5, 0.4, 0.02), (0, 0, 0.21))
    scene.add_box("pallet", (0.5, 0.8, 0.04), (0, 0, 0.24))
    scene.add_linear_axis(
        "deck",
        ["AGV/deck"],
        (0, 0, 1),
        0.1,
        (0, 0.1),
        mount="agv",
        tray_position=(0, 0, 0.25),
        tray_size=(0.5, 0.4, 0.05),
    )
    timeline = bake(scene, move("deck", 0.1), go("dock"), move("deck", 0.0))
    assert where(timeline, "pallet", 8.0) == pytest.approx((2, 1, 0.34))
    assert (*where(timeline, "pallet"), *where(timeline, "AGV/deck")) == pytest.approx((2, 1, 0.24, 2, 1, 0.21))


def amr_scene():
    scene = agv_scene(scene=arm_scene(base=(9, 9, 0)))
    scene.mount_robot("agv", offset_position=(-0.1, 0, 0.2))
    scene.add_segment("turn", [1.0, *HOME[1:]])
    return scene


def test_an_amr_may_ramp_while_it_drives():
    timeline = bake(
        amr_scene(), ([seq.goto("agv", "dock"), seq.ramp({"panda_joint1": 0.5}, 1.0)], seq.device_done("agv"))
    )
    assert timeline.link_pose("panda_link0", 99)[0] == pytest.approx((2, 0.9, 0.2))
    assert timeline.sample(1.0)[0] == 0.5


@pytest.mark.parametrize("order", [1, -1])
def test_an_amr_may_not_drive_and_run_a_planned_motion(order):
    with pytest.raises(bt.BotrailError, match=r"cannot be planned while 'agv' drives|'agv' cannot drive while 'panda'"):
        bake(amr_scene(), ([seq.goto("agv", "dock"), seq.motion("turn")][::order], None))


def lift_scene(stops=None, scene=None):
    path = [(0, 0, 0), (2.5, 0, 0), (3.25, 0, 0), (3.25, 0, 2.2), (5, 0, 2.2)]
    scene = agv_scene(path, {"lobby": 0, "sill": 1, "car": 2, "office": 4}, scene)
    scene.add_box("lift/floor", (1.3, 1.3, 0.04), (3.25, 0, -0.02))
    scene.add_lift(
        "lift",
        car=["lift"],
        zone_position=(3.25, 0.0, 1.0),
        zone_size=(1.3, 1.3, 2.0),
        stops=stops or {"1F": 0.0, "2F": 2.2},
        speed=0.55,
    )
    return scene


def test_a_lift_carries_vehicle_load_robot_and_loose_parts_in_one_motion():
    scene = lift_scene(scene=arm_scene())
    scene.mount_robot("agv", offset_position=(-0.1, 0, 0.2))
    cube(scene, "parcel", (3.25, 0.5, 0.05))
    cube(scene, "on_the_landing", (3.25, 0.5, 2.6))
    timeline = bake(scene, go("car"), move("lift", "2F"), go("office"))
    halfway = timeline.step_span("s1").start + 2.0
    heights = [where(timeline, name, halfway)[2] for name in ("lift/floor", "tote", "parcel")]
    assert [*heights, timeline.link_pose("panda_link0", halfway)[0][2]] == pytest.approx([1.08, 1.35, 1.15, 1.3])
    assert where(timeline, "on_the_landing")[2] == 2.6
    assert where(timeline, "tote") == pytest.approx((5.2, 0, 2.45))
    assert timeline.signal("lift/2F").rising_edges() == [timeline.step_span("s1").end]
    assert scene.prim("lift", kind="device") != scene.prim("lift", kind="obstacle")


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([([seq.goto("agv", "car")], 6.0), move("lift", "2F")], "'agv' is still driving"),
        ([([seq.goto("agv", "car")], 1.0), move("lift", "2F")], "'agv' is still driving"),
        ([go("sill"), move("lift", "2F")], "'agv' cannot board lift 'lift'"),
        ([go("office")], "lift edge"),
        ([go("car"), move("lift", 1.0), go("office")], "off its path, at z = 1.000"),
        ([go("car"), ([seq.move_to("lift", "2F")], 1.0), go("office")], "riding lift 'lift'"),
        ([([seq.goto("agv", "car")], 1.0), go("lobby")], "still driving"),
        ([move("lift", "3F")], "/World/Devices/lift: no stop named '3F'"),
        ([go("ofice")], "/World/Devices/agv: no station named 'ofice'; did you mean 'office'"),
        ([move("agv", 1.0)], "a vehicle takes goto"),
    ],
)
def test_what_a_lift_and_a_vehicle_refuse(steps, cause):
    with pytest.raises(bt.BotrailError, match=cause):
        bake(lift_scene(), *steps)


def test_a_lift_edge_needs_a_lift_at_both_ends():
    with pytest.raises(bt.BotrailError, match=r"/World/Devices/agv: points 2 and 3 .* no lift"):
        bake(lift_scene(stops={"1F": 0.0, "2F": 2.0}), 0.1)


def test_a_closed_door_fails_the_aisle_check():
    scene = lift_scene()
    scene.add_box("panel", (0.02, 1.0, 2.0), (2.55, 0, 1.0))
    scene.add_linear_axis("door", ["panel"], (0, 1, 0), 1.0, (0, 1.0))
    with pytest.raises(bt.DeviceCollision, match="panel"):
        bake(scene, go("car"))


def test_a_car_hits_a_robot_that_is_not_riding_it():
    scene = lift_scene(scene=arm_scene(base=(2.4, 0, 0.9)))
    with pytest.raises(bt.DeviceCollision, match=r"'lift': 'lift/floor' hits link .* 'panda'"):
        bake(scene, move("lift", "2F"))


@pytest.mark.parametrize(
    ("name", "attribute", "value", "cause"),
    [
        ("door", "axis:speed", 0.0, "above zero"),
        ("door", "axis:speed", math.nan, "finite"),
        ("door", "axis:range", (0.0, 0.0), "empty"),
        ("door", "axis:direction", (0, 0, 0), "not be zero"),
        ("door", "axis:stopPositions", [2.0], "outside the range"),
        ("door", "axis:stopPositions", [0.0, 0.1], "a different name for each"),
        ("agv", "vehicle:speed", 0.0, "above zero"),
        ("agv", "vehicle:stationIndices", [0, 1, 2, 9], "off the path"),
        ("agv", "vehicle:start", "nowhere", "no station"),
        ("lift", "lift:stopPositions", [0.0, math.nan], "finite"),
        ("belt", "conveyor:velocity", (0, 0, 0), "not be zero"),
    ],
)
def test_a_bad_value_on_the_stage_is_refused_with_its_prim(name, attribute, value, cause):
    scene = door_scene(lift_scene(), stops={"open": 0.8})
    scene.add_conveyor("belt", (0, 9, 0), (1, 1, 1), (1, 0, 0))
    scene.prim(name, kind="device").GetAttribute(f"botrail:{attribute}").Set(value)
    with pytest.raises(bt.BotrailError, match=f"/World/Devices/{name}.*{cause}"):
        bake(scene, 0.1)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: door_scene(speed=0), "'door': speed must be above zero"),
        (lambda: door_scene(range=(0.5, 0.5)), "'door': the range 0.5 to 0.5 is empty"),
        (lambda: door_scene(axis=(0, math.nan, 0)), "'door': axis"),
        (lambda: agv_scene(stations={"far": 3}), "'agv': station 'far' is at point 3, off the path"),
        (lambda: agv_scene(turn_speed=0), "'agv': turn_speed"),
        (lambda: agv_scene(path=[(0, 0), (0, 0), (1, 0)]), "'agv': points 0 and 1"),
        (lambda: lift_scene(stops={"only": 0.0}), "'lift': it needs at least two stops"),
        (lambda: bt.Scene().add_curved_conveyor("c", (0, 0, 0), 1.0, 90, 0.5), "'c': the angle is 90; .* radians"),
    ],
)
def test_a_bad_argument_is_refused_with_its_device(build, cause):
    with pytest.raises(bt.BotrailError, match=cause):
        build()


def test_a_tray_takes_nothing_that_it_passes_when_another_device_starts():
    scene = door_scene(agv_scene(tray_size=(0.6, 0.4, 1.0)), x=-5.0)
    cube(scene, "lamp", (1.0, 0, 0.7))
    timeline = bake(scene, ([seq.goto("agv", "dock")], 2.0), ([seq.move_to("door", 0.1)], seq.device_done("agv")))
    assert where(timeline, "lamp") == (1.0, 0, 0.7)
    assert where(timeline, "tote") == pytest.approx((2, 1.2, 0.25))


def test_a_driving_tray_takes_what_is_set_down_in_it():
    drive = [seq.attach("tote"), seq.goto("agv", "dock")]
    timeline = bake(amr_scene(), (drive, 1.0), ([seq.detach("tote")], seq.device_done("agv")))
    assert where(timeline, "tote") == pytest.approx((2, 1.2, 0.25))


@pytest.mark.parametrize(("aboard", "height"), [(True, 3.7), (False, 1.5)])
def test_a_part_let_go_mid_ride_rides_on_only_if_its_robot_is_aboard(aboard, height):
    scene = lift_scene(scene=arm_scene(base=(0, 5, 0)))
    if aboard:
        scene.mount_robot("agv", offset_position=(-0.1, 0, 0.2))
    cube(scene, "parcel", (3.25, 0.5, 1.5))
    ride = [seq.attach("parcel"), seq.move_to("lift", "2F")]
    timeline = bake(scene, go("car"), (ride, 1.0), ([seq.detach("parcel")], seq.device_done("lift")))
    assert where(timeline, "parcel")[2] == pytest.approx(height)
