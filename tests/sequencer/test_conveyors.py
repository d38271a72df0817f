import math

import numpy as np
import pytest
from builders import bake, belt_scene, cube, where
from pxr import Usd, UsdGeom

import botrail_usd as bt
from botrail_usd import seq


@pytest.mark.parametrize("dt", [0.01, 0.007])
def test_advance_is_exact_whatever_the_scan_period(dt):
    index = ([seq.advance("belt", 1.2345)], seq.device_done("belt"))
    timeline = bake(belt_scene(running=False), index, index, ([seq.set_speed("belt", -1.0)], 0.1), index, 0.5, dt=dt)
    assert where(timeline, "box", timeline.step_span("s1").end)[0] == pytest.approx(2.469, abs=1e-9)
    assert where(timeline, "box")[0] == pytest.approx(1.2345, abs=1e-9)
    assert timeline.step_span("s0").duration == pytest.approx(math.ceil(2.469 / dt) * dt)
    assert not timeline.signal("belt").value_at(timeline.duration)


def test_advance_needs_a_stopped_belt():
    with pytest.raises(bt.BotrailError, match="'belt' is running"):
        bake(belt_scene(), ([seq.advance("belt", 1)], None))


def test_cleats_filed_under_the_conveyor_ride_it():
    scene = belt_scene()
    for name in ("bed/cleat", "bed/rail"):
        cube(scene, name, (1, 0, 0.55))
    scene.set_obstacle_enabled("bed/cleat", False)
    timeline = bake(scene, 1.0)
    assert (where(timeline, "bed/cleat")[0], where(timeline, "bed/rail")[0]) == pytest.approx((1.5, 1.0))


@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_belts_hand_over_with_no_double_step(order):
    scene = bt.Scene()
    cube(scene, "box", (0, 0, 0))
    for name, x, velocity in [("first", 0.0, (0.5, 0, 0)), ("second", 1.5, (1.0, 0, 0))][::order]:
        scene.add_conveyor(name, (x, 0, 0), (2, 1, 1), velocity)
    timeline = bake(scene, 3.0)
    steps = np.diff([where(timeline, "box", k / 100)[0] for k in range(301)])
    assert steps == pytest.approx([0.005] * 201 + [0.01] * 99)


@pytest.mark.parametrize("sense", [1, -1])
def test_a_quarter_curve_takes_pi_seconds_and_turns_its_load(sense):
    scene = bt.Scene()
    cube(scene, "box", (1, 0, 0.5))
    scene.add_curved_conveyor("curve", center=(0, 0, 0.5), radius=1.0, angle=sense * math.pi / 2, speed=0.5)
    timeline = bake(scene, 4.0)
    position, turn = timeline.object_pose("box", 4.0)
    assert timeline.settled_at("box") == pytest.approx(math.pi, abs=0.01)
    assert position == pytest.approx((0, sense, 0.5), abs=0.005)
    assert turn == pytest.approx((0, 0, sense * math.sqrt(0.5), math.sqrt(0.5)))
    assert math.hypot(*where(timeline, "box", 1.5)[:2]) == pytest.approx(1.0)


def test_a_load_leaves_a_curve_between_two_straights_square():
    scene = bt.Scene()
    cube(scene, "box", (-1.0013, -1, 0))
    scene.add_conveyor("in", (-1, -1, 0), (2, 0.4, 0.2), (0.5, 0, 0))
    scene.add_curved_conveyor("curve", (0, 0, 0), 1.0, math.pi / 2, 0.5, start_angle=-math.pi / 2)
    scene.add_conveyor("out", (1, 2, 0), (0.4, 4, 0.2), (0, 0.5, 0))
    position, turn = bake(scene, 8.0).object_pose("box", 8.0)
    assert position == pytest.approx((1, 4 - 1.0013 - math.pi / 2, 0), abs=1e-4)
    assert turn == pytest.approx((0, 0, math.sqrt(0.5), math.sqrt(0.5)))


def feeder_scene(count=3, preloaded=0, **options):
    scene = belt_scene()
    scene.remove_obstacle("box")
    pool = [f"box_{i}" for i in range(count)]
    for i, name in enumerate(pool):
        cube(scene, name, (1.0, 0, 0.55) if i < preloaded else (-1.75, 0.62, -0.45 - 0.07 * i))
    scene.add_source(
        "cartons", pool=pool, park=(-1.75, 0.62, -0.45), pitch=(0.0, 0.0, -0.07), position=(0, 0, 0.55), **options
    )
    scene.add_sink("line_end", zone_position=(2.06, 0, 0.55), zone_size=(0.12, 0.4, 0.05), source="cartons")
    scene.add_zone_sensor("fed", (0, 0, 0.55), (0.01, 0.01, 0.01))
    return scene, pool


def test_an_indexing_feeder_gives_one_member_a_start_in_pool_order():
    scene, pool = feeder_scene()
    timeline = bake(scene, *[([seq.start("cartons")], 5.0)] * 4)
    in_play = [[name for name in pool if timeline.object_visible(name, t)] for t in (0, 1, 4.5, 6, 11, 16)]
    assert in_play == [[], ["box_0"], [], ["box_1"], ["box_2"], ["box_0"]]
    assert where(timeline, "box_1", 5.005) == where(timeline, "box_1", 9.5) == pytest.approx((-1.75, 0.62, -0.52))
    assert timeline.signal("line_end").rising_edges() == pytest.approx([4.01, 9.01, 14.01, 19.01])


def test_a_periodic_feeder_keeps_its_clock_and_waits_when_empty():
    scene, _ = feeder_scene(interval=1.0, running=True)
    assert bake(scene, 5.5).signal("fed").rising_edges() == pytest.approx([0.01, 1.01, 2.01, 4.02, 5.02])


def test_a_member_off_its_slot_starts_on_the_line(tmp_path):
    scene, _ = feeder_scene(count=2, preloaded=1)
    scene.add_zone_sensor("magazine", (-1.75, 0.62, -0.5), (1, 1, 1))
    timeline = bake(scene, 3.0)
    assert [timeline.object_visible("box_0", t) for t in (0, 1.99, 2.0)] == [True, True, False]
    assert timeline.signal("magazine").high_spans() == []
    timeline.export_usd(tmp_path / "bake.usda", fps=10)
    stage = Usd.Stage.Open(str(tmp_path / "bake.usda"))
    shown = UsdGeom.Imageable(stage.GetPrimAtPath("/World/box_0"))
    assert [shown.ComputeVisibility(frame) for frame in (19, 20)] == ["inherited", "invisible"]


def test_a_stop_in_the_same_scan_drops_only_the_feeds_that_wait_for_a_return():
    scene, pool = feeder_scene(count=2)
    timeline = bake(scene, ([seq.start("cartons")] * 3, None), ([seq.stop("cartons")], 5.0))
    assert [[timeline.object_visible(name, t) for name in pool] for t in (1, 5)] == [[True, True], [False, False]]


def test_a_group_is_parked_and_fed_by_the_obstacle_that_stands_on_its_slot():
    scene = bt.Scene()
    for tote, (x, z) in {"parked": (0, -1), "out": (5, 1)}.items():
        scene.add_box(f"{tote}/floor", (0.3, 0.3, 0.02), (x, 0, z))
        scene.add_box(f"{tote}/wall", (0.02, 0.3, 0.2), (x + 0.14, 0, z + 0.11))
    scene.add_source("totes", ["parked", "out"], park=(0, 0, -1), pitch=(0, 0, -0.3), position=(2, 0, 1))
    scene.add_sink("end", (5, 0, 1), (0.1, 0.1, 0.1), "totes")
    timeline = bake(scene, 0.1, ([seq.start("totes")], 0.1))
    assert [timeline.object_visible("parked", t) for t in (0, 0.2)] == [False, True]
    assert (*where(timeline, "parked/floor"), *where(timeline, "out/floor")) == pytest.approx((2, 0, 1, 0, 0, -1.3))
