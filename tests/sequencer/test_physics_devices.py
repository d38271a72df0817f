import math

import pytest
from builders import arm_scene, bake, belt_scene, cube, where

import botrail_usd as bt
from botrail_usd import seq


@pytest.mark.parametrize("speed", [0.005, 0.3, 2.0, -0.3])
def test_a_belt_wakes_its_load_and_carries_it_at_its_speed(world, speed):
    run = ([seq.set_speed("belt", speed), seq.start("belt")], 2.0)
    timeline = bake(belt_scene(running=False), 2.0, run, physics=world())
    assert where(timeline, "box", 4.0)[0] - where(timeline, "box", 3.0)[0] == pytest.approx(speed, rel=0.01)


@pytest.mark.parametrize(("speed", "sense"), [(0.005, 1), (0.5, 1), (0.5, -1), (2.0, 1)])
def test_a_curved_belt_carries_and_turns_its_load(world, speed, sense):
    scene = bt.Scene()
    scene.add_box("bed", (6, 6, 0.1), (0, 0, 0.45))
    scene.set_physics("bed", dynamic=False, friction=0.9)
    scene.add_box("box", (0.2, 0.2, 0.05), (2 * math.cos(0.1), sense * 2 * math.sin(0.1), 0.525))
    scene.set_physics("box", friction=0.9)
    scene.add_curved_conveyor("curve", (0, 0, 0.6), 2.0, sense * math.pi, speed, width=0.8)
    timeline = bake(scene, 2.0, physics=world())
    (a, turn_a), (b, turn_b) = timeline.object_pose("box", 1.0), timeline.object_pose("box", 2.0)
    assert math.atan2(b[1], b[0]) - math.atan2(a[1], a[0]) == pytest.approx(sense * speed / 2, rel=0.01)
    assert 2 * (math.asin(turn_b[2]) - math.asin(turn_a[2])) == pytest.approx(sense * speed / 2, rel=0.02)


def test_parts_accumulate_against_a_gate_and_leave_when_it_opens(world):
    scene = belt_scene()
    cube(scene, "second", (-0.4, 0, 0.55))
    scene.add_box("leaf", (0.02, 0.4, 0.2), (1.0, 0, 0.605))
    scene.add_linear_axis("gate", ["leaf"], (0, 0, 1), 1.0, (0, 0.2))
    scene.add_zone_sensor("queue", (0.8, 0, 0.55), (0.05, 0.1, 0.05), watch=["second"])
    timeline = bake(scene, 4.0, ([seq.move_to("gate", 0.2)], 2.0), physics=world())
    assert [where(timeline, name, 4.0)[0] for name in ("box", "second")] == pytest.approx([0.94, 0.84], abs=0.003)
    assert timeline.signal("queue").value_at(4.0)
    assert where(timeline, "second")[0] > 1.6


def test_advance_moves_a_physical_part_by_the_pitch(world):
    timeline = bake(belt_scene(0.25, running=False), ([seq.advance("belt", 0.8013)], 4.0), physics=world())
    assert where(timeline, "box")[0] == pytest.approx(0.8013, abs=0.002)


@pytest.mark.parametrize("scope", ["world", "declared"])
def test_a_pool_goes_round_its_loop(engine, scope):
    scene = belt_scene()
    scene.remove_obstacle("box")
    for name in "ab":
        cube(scene, name, (0, 0, -1))
    scene.set_physics("a", dynamic=True)
    scene.add_source("feeder", ["a", "b"], park=(0, 0, -1), position=(0, 0, 0.55), interval=1.5, running=True)
    scene.add_sink("end", (1.1, 0, 0.55), (0.2, 0.4, 0.1), "feeder")
    physics = bt.Physics(engine, world=scope == "world")
    timeline = bake(scene, 5.5, physics=physics)
    assert scene.physics_plan(physics).warnings == []
    # A physical part loses v / (2 mu g) as the belt takes it up to speed; a mirrored one loses nothing.
    run_up = 0.5 / (2 * 0.5 * 9.81)
    arrivals = [2.01 + run_up, 3.51 + run_up * (scope == "world"), 5.01 + run_up]
    assert timeline.signal("end").rising_edges() == pytest.approx(arrivals, abs=0.011)
    assert where(timeline, "b", 1.0) == where(timeline, "a", 2.5) == (0, 0, -1)
    rides = [(c["start"], c["end"]) for c in timeline.contacts if {c["a"], c["b"]} == {"a", "belt"}]
    assert [end - start for start, end in rides] == pytest.approx([2.04, 2.04], abs=0.05)


def cart(scene, path=((0, 0), (1.5, 0), (1.5, 1)), **options):
    scene.add_box("chassis", (0.8, 0.6, 0.2), (0, 0, 0.11))
    scene.add_vehicle("agv", ["chassis"], path, {"home": 0, "turn": 1, "dock": len(path) - 1}, 0.3, 0.6, **options)
    return scene


def test_a_load_rides_by_friction_with_or_without_a_tray(world):
    scene = cart(bt.Scene())
    scene.add_box("tote", (0.3, 0.3, 0.1), (0.2, 0, 0.26))
    cube(scene, "on_top", (0.2, 0, 0.34), side=0.06)
    timeline = bake(scene, ([seq.goto("agv", "dock")], seq.device_done("agv")), physics=world(settle=1.0))
    assert where(timeline, "on_top") == pytest.approx((1.5, 1.2, 0.34), abs=0.02)


def test_a_loose_thing_in_the_aisle_is_named_not_pushed(world):
    scene = cart(bt.Scene())
    cube(scene, "bucket", (1, 0, 0.05))
    with pytest.raises(bt.DeviceCollision, match=r"'bucket' at t = 1\.84 s"):
        bake(scene, ([seq.goto("agv", "dock")], seq.device_done("agv")), physics=world())


def test_a_lift_carries_a_vehicle_with_its_arm_and_a_parcel_by_contact(world):
    scene = cart(arm_scene(), [(0, 0, 0), (1.5, 0, 0), (1.5, 0, 1), (3, 0, 1)])
    scene.mount_robot("agv", offset_position=(0, 0, 0.21))
    scene.add_box("car", (1.2, 1.2, 0.1), (1.5, 0, -0.05))
    cube(scene, "parcel", (1.5, 0.5, 0.05))
    scene.add_lift("lift", ["car"], (1.5, 0, 0.5), (1.2, 1.2, 1), {"down": 0, "up": 1}, speed=0.25)
    drive = [([seq.goto("agv", station)], seq.device_done("agv")) for station in ("turn", "dock")]
    ride = ([seq.move_to("lift", "up"), seq.ramp({"panda_joint1": 1.0}, 1.0)], seq.device_done("lift"))
    planned = bake(scene, drive[0], ride, drive[1], 0.5)
    timeline = scene.simulate_sequence("main", physics=world())
    assert where(timeline, "parcel") == pytest.approx((1.5, 0.5, 1.05), abs=0.002)
    assert timeline.link_pose("panda_hand", 99)[0] == pytest.approx(planned.link_pose("panda_hand", 99)[0], abs=0.003)


@pytest.mark.parametrize("speed", [0.05, 0.5])
def test_a_door_closing_on_a_servoed_arm_is_still_an_error(world, speed):
    scene = arm_scene()
    scene.add_box("leaf", (0.02, 1, 0.2), (0.2, 0, 1.0))
    scene.add_linear_axis("door", ["leaf"], (0, 0, -1), speed, (0, 0.5))
    with pytest.raises(bt.DeviceCollision, match="leaf"):
        bake(scene, ([seq.move_to("door", 0.5)], seq.device_done("door")), physics=world(powered=True))


def test_a_load_on_a_driving_tray_passes_through_a_sink(world):
    scene = bt.Scene()
    scene.add_box("cart", (0.6, 0.4, 0.2), (0, 0, 0.12))
    cube(scene, "tote", (0, 0, 0.27))
    tray = {"tray_position": (0, 0, 0.3), "tray_size": (0.6, 0.4, 0.15)}
    scene.add_vehicle("agv", ["cart"], [(0, 0), (1, 0)], {"home": 0, "dock": 1}, **tray)
    scene.add_source("totes", ["tote"], park=(0, 0, -1), position=(0, 2, 1))
    scene.add_sink("end", (0.5, 0, 0.3), (0.2, 0.2, 0.2), "totes")
    timeline = bake(scene, ([seq.goto("agv", "dock")], seq.device_done("agv")), physics=world())
    assert where(timeline, "tote") == pytest.approx((1, 0, 0.27), abs=0.04)


@pytest.mark.parametrize("length", [30, 200])
def test_a_long_belt_carries(world, length):
    scene = bt.Scene()
    cube(scene, "box", (1 - length / 2, 0, 0.05))
    scene.add_conveyor("belt", (0, 0, 0.05), (length, 0.4, 0.1), velocity=(0.5, 0, 0))
    slip = 0.5**2 / (2 * 0.5 * 9.81)
    assert where(bake(scene, 2.0, physics=world()), "box")[0] == pytest.approx(2 - length / 2 - slip, abs=0.01)
