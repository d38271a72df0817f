"""The stages that ship with the toolkit."""

import math
import runpy
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from pxr import Usd, UsdValidation

import botrail_usd as bt
from botrail_usd.files import bundled
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.physics import MaterialReader
from botrail_usd.usd.robots.read import read_robot

STAGES = bundled("stages")
EXAMPLES = Path(__file__).parents[1] / "examples"
ON_THE_PALLET = (-0.15, 0.62, 0.17)
BEND = 2 / math.pi
UNDER_THE_PRESS = {"st1": (0.5, 0, 0.66), "st2": (1.5, 0, 0.66), "st3": (2 + BEND, BEND + 0.5, 0.66)}
BAYS = {"bay0": 1.5, "bay1": 3.0}


def pick_cell():
    return bt.Scene.open(STAGES / "pick_cell.usda")


def opened(name):
    return bt.Scene.open(STAGES / f"{name}.usda")


def without(name, path):
    scene = opened(name)
    scene.stage.GetPrimAtPath(path).SetActive(False)
    return scene


def bake(scene, physics=None):
    return scene.simulate_sequences(scene.sequence_names, physics=physics)


@cache
def baked(name):
    return bake(opened(name))


def where(timeline, name, t=math.inf):
    return timeline.object_pose(name, t)[0]


@pytest.fixture(scope="module")
def planned():
    return pick_cell().simulate_sequence("cycle")


@pytest.mark.parametrize("path", sorted(STAGES.rglob("*.usda")), ids=lambda path: path.name)
def test_a_stage_passes_usds_validators(path):
    # Our own validator is for whole cells, which tests/checks covers; a part alone may reach out to a missing signal.
    everything = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    validators = UsdValidation.ValidationContext(
        [v for v in everything if "Botrail" not in v.GetMetadata().GetKeywords()]
    )
    assert [error.GetMessage() for error in validators.Validate(Usd.Stage.Open(str(path)))] == []


@pytest.mark.parametrize("name", ["pick_cell", "indexing_line", "lift", "shared_zone", "warehouse"])
def test_a_cell_has_no_incident(name, world):
    assert baked(name).incidents == []
    assert bake(opened(name), world()).incidents == []


def test_the_arms_links_are_drawn_where_its_joints_put_them():
    stage = Usd.Stage.Open(str(STAGES / "arm.usda"))
    space = StageSpace(stage)
    arm = read_robot(stage.GetDefaultPrim(), "arm", space, MaterialReader(space))
    assert arm.model.joint_names == ("j1", "j2", "j3", "j4", "j5", "j6", "finger")
    assert sum(link.stated.mass or 0 for link in arm.model.links) == pytest.approx(29, abs=0.5)
    for link, pose in zip(arm.model.links, Kinematics(arm.model).link_poses(arm.positions, arm.base_pose), strict=True):
        drawn = space.pose(stage.GetPrimAtPath(link.path))
        assert (*pose[:3], abs(pose[3:] @ drawn[3:])) == pytest.approx((*drawn[:3], 1), abs=1e-6)


def test_the_carton_is_picked_on_the_move_and_set_on_the_pallet(planned):
    latched, grasped = (planned.object_pose("carton", planned.step_span(step).start)[0] for step in ("descend", "lift"))
    assert np.subtract(grasped, latched) == pytest.approx((0, 0.15, 0), abs=0.002)
    assert planned.object_pose("carton", planned.duration)[0] == pytest.approx(ON_THE_PALLET, abs=0.003)


def test_the_fence_makes_the_carry_longer(planned):
    scene = pick_cell()
    scene.stage.GetPrimAtPath("/Cell/fence").SetActive(False)
    assert scene.simulate_sequence("cycle").step_span("carry").duration < planned.step_span("carry").duration


def test_physics_sets_the_carton_on_the_pallet(planned, engine):
    timeline = pick_cell().simulate_sequence("cycle", physics=bt.Physics(engine=engine, world=True))
    assert timeline.step_span("home").end == pytest.approx(planned.duration, rel=0.04)
    position = timeline.object_pose("carton", timeline.duration)[0]
    assert position[:2] == pytest.approx(ON_THE_PALLET[:2], abs=0.01)
    assert position[2] == pytest.approx(ON_THE_PALLET[2], abs=0.003)
    pairs = [{contact["a"], contact["b"]} for contact in timeline.contacts]
    assert {"carton", "pallet"} in pairs
    assert not any("fence" in pair for pair in pairs)


def assert_each_press_stamps_each_carton(timeline, tolerance):
    for station, position in UNDER_THE_PRESS.items():
        strokes = timeline.signal(f"{station}/press/down").rising_edges()
        assert len(strokes) == 6
        for index, t in enumerate(strokes):
            assert where(timeline, f"cartons/c{index % 5}", t) == pytest.approx(position, abs=tolerance)
    assert len(timeline.signal("exit").rising_edges()) == 6
    assert not any(timeline.object_visible(f"cartons/c{index}", math.inf) for index in range(5))


def test_the_line_indexes_every_carton_under_every_press():
    timeline = baked("indexing_line")
    assert_each_press_stamps_each_carton(timeline, 1e-4)
    in_the_turned_station = timeline.object_pose("cartons/c0", timeline.step_span("st3/cycle/dwell").start)
    assert in_the_turned_station[1] == pytest.approx((0, 0, math.sqrt(0.5), math.sqrt(0.5)))


def test_a_beat_is_the_index_and_the_stroke():
    timeline = baked("indexing_line")
    index, stroke, scan = 1 / 0.5, 2 * 0.2 / 0.5 + 0.5, 0.01
    assert [end - start for start, end in timeline.signal("bend").high_spans()] == pytest.approx([index] * 10)
    # Each of six feeds takes a scan, as does each of ten reports. The last beat has nothing to stamp.
    assert timeline.cycle_time == pytest.approx(10 * index + 9 * stroke + (6 + 10) * scan)


def test_the_line_runs_under_physics(world):
    timeline = bake(opened("indexing_line"), world())
    assert_each_press_stamps_each_carton(timeline, 0.02)
    assert timeline.cycle_time == pytest.approx(baked("indexing_line").cycle_time)


def test_the_lift_takes_the_tote_upstairs():
    timeline = baked("lift")
    metres = {"call": 2, "open": 1, "board": 2.5, "close": 1, "ride": 2, "reopen": 1, "alight": 1.5}
    assert {span.name: span.duration * 0.5 for span in timeline.step_spans} == pytest.approx(metres)
    assert timeline.signal("door/closed").high_spans() == [
        pytest.approx(span, abs=0.011) for span in ((0, 4), (13, 17))
    ]
    assert (*where(timeline, "tote", 15), *where(timeline, "panel", 15)) == pytest.approx((2.5, 0, 1.34, 1.94, 0, 1.51))
    assert where(timeline, "tote") == pytest.approx((1, 0, 2.34))


def test_boarding_through_the_closed_door_is_a_collision():
    with pytest.raises(bt.DeviceCollision) as caught:
        bake(without("lift", "/Cell/deliver/open"))
    assert caught.value.obstacle == "panel"
    assert caught.value.t == pytest.approx(4 + (1.92 - 0.36) / 0.5, abs=0.011)


def test_the_lift_runs_under_physics(world):
    timeline = bake(opened("lift"), world())
    # The cart starts and stops at once, so the tote slides v^2 / (2 mu g) each time; the last slide is yet to come.
    assert where(timeline, "tote") == pytest.approx((1 + 0.5**2 / 9.81, 0, 2.34), abs=0.005)


def test_the_lift_example_is_the_stage():
    built = runpy.run_path(str(EXAMPLES / "lift.py"))["timeline"]
    assert built.step_spans == baked("lift").step_spans
    assert where(built, "tote") == pytest.approx(where(baked("lift"), "tote"))


def assert_the_arms_take_turns(timeline):
    visits = sorted((*span, arm) for arm in ("left", "right") for span in timeline.signal(f"{arm}_inside").high_spans())
    assert [arm for *_, arm in visits] == ["left", "right"] * 2
    assert all(first[1] < second[0] for first, second in pairwise(visits))


def test_two_arms_share_a_zone():
    timeline = baked("shared_zone")
    assert_the_arms_take_turns(timeline)
    clear = timeline.signal("left_inside").falling_edges()[0]
    assert timeline.step_span("right_cycle/enter").start == clear
    moving = 2 * (1.2 + 0.8)
    assert timeline.cycle_time == pytest.approx(3 * clear + moving + 1.0)
    assert [timeline.busy_seconds(arm) for arm in ("left", "right")] == pytest.approx([2 * moving] * 2)


def test_without_the_interlock_the_arms_collide():
    with pytest.raises(bt.RobotCollision) as caught:
        bake(without("shared_zone", "/Cell/right_cycle/turns/wait"))
    assert [link.split("/")[0] for link in caught.value.pair] == ["left", "right"]
    assert 1.2 < caught.value.t < 1.2 + 0.8


def test_the_arms_take_turns_under_physics(world):
    assert_the_arms_take_turns(bake(opened("shared_zone"), world()))


def assert_the_pallets_are_back_and_loaded(timeline, tolerance):
    for index, (bay, x) in enumerate(BAYS.items()):
        assert where(timeline, f"{bay}/cart")[:2] == pytest.approx((x, 2.5))
        assert where(timeline, f"{bay}/pallet") == pytest.approx((x, 1.4, 0.34), abs=tolerance)
        for carton, side in ((2 * index, 0.12), (2 * index + 1, -0.12)):
            position = where(timeline, f"cartons/c{carton}")
            assert position[:2] == pytest.approx((x + side, 1.6), abs=tolerance)
            assert position[2] == pytest.approx(0.44, abs=0.004)


def test_the_warehouse_loads_both_pallets():
    timeline = baked("warehouse")
    assert_the_pallets_are_back_and_loaded(timeline, 1e-4)
    for bay, x in BAYS.items():
        deliver = timeline.step_span(f"{bay}/haul/deliver")
        assert deliver.duration == pytest.approx((1.4 + x) / 0.5 + 1.0)
        assert where(timeline, f"{bay}/pallet", deliver.end) == pytest.approx((0, 0, 0.34 + 0.06), abs=1e-6)
    assert timeline.step_span("bay1/haul/deliver").start == timeline.step_span("bay0/haul/store").end
    assert len(timeline.signal("cup/holding").rising_edges()) == 4


def test_without_the_traffic_interlock_the_robots_collide():
    with pytest.raises(bt.DeviceCollision, match=r"bay1/.* hits 'bay0/"):
        bake(without("warehouse", "/Cell/bay1/haul/wait"))


def test_the_decks_lift_the_pallets_by_contact(world):
    timeline = bake(opened("warehouse"), world())
    assert_the_pallets_are_back_and_loaded(timeline, 0.03)
    pairs = [{contact["a"], contact["b"]} for contact in timeline.contacts]
    for bay in BAYS:
        assert {f"{bay}/platform", f"{bay}/pallet"} in pairs
        # The deck rises 10 mm before it touches.
        height = where(timeline, f"{bay}/pallet", timeline.step_span(f"{bay}/haul/deliver").end)[2]
        assert height == pytest.approx(0.34 + 0.06 - 0.01, abs=0.002)


def test_the_warehouse_example_is_the_stage_with_more_bays():
    built = bake(runpy.run_path(str(EXAMPLES / "warehouse.py"))["build"](bays=3))
    assert_the_pallets_are_back_and_loaded(built, 1e-4)
    assert built.cycle_time == pytest.approx(baked("warehouse").cycle_time)
    assert where(built, "bay2/pallet") == pytest.approx((4.5, 1.4, 0.34))
