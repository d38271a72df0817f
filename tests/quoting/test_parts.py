import math

import pytest
from builders import bake, where

import botrail_usd as bt
from botrail_usd import parts, seq

MAKERS = {
    "conveyor": lambda scene, *pose: parts.conveyor(scene, "it", (2, 0.4, 0.7), *pose, kind="roller", end_stop=True),
    "fence": lambda scene, *pose: parts.fence(scene, "it", [(0, 0), (4, 0), (4, 2)], *pose, door=(1, 0)),
    "light_curtain": lambda scene, *pose: parts.light_curtain(scene, "it", 1.2, *pose),
    "table": lambda scene, *pose: parts.table(scene, "it", (1, 0.6, 0.8), *pose),
    "pedestal": lambda scene, *pose: parts.pedestal(scene, "it", 0.4, *pose),
    "rack": lambda scene, *pose: parts.rack(scene, "it", (1.8, 0.6, 2), *pose),
    "EUR": lambda scene, *pose: parts.pallet(scene, "it", "EUR", *pose),
    "GMA": lambda scene, *pose: parts.pallet(scene, "it", "GMA", *pose),
    "case": lambda scene, *pose: parts.case(scene, "it", (0.4, 0.3, 0.2), 5, *pose),
    "tray": lambda scene, *pose: parts.tray(scene, "it", (2, 3), (0.05, 0.04, 0.06), *pose, filled=True),
    "machine": lambda scene, *pose: parts.machine(scene, "it", (2, 1.5, 2), *pose),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_part_is_placed_by_one_pose_and_is_whole_in_a_referenced_station(kind, tmp_path):
    plain, placed, line = bt.Scene(), bt.Scene(), bt.Scene()
    MAKERS[kind](plain)
    MAKERS[kind](placed, (1, 2, 0), math.pi / 2)
    placed.save(tmp_path / "station.usda")
    line.load_usd(tmp_path / "station.usda")
    for name in plain.obstacle_names:
        x, y, z = plain.obstacle_pose(name)[0]
        assert line.obstacle_pose(f"station/{name}")[0] == pytest.approx((1 - y, 2 + x, z), abs=1e-9)
    assert line.check().findings == []
    loose = [row for row in line.physics_plan(bt.Physics(world=True)).rows if row["kind"] == "dynamic"]
    assert len(loose) == {"EUR": 1, "GMA": 1, "case": 1, "tray": 7}.get(kind, 0)
    assert [each["description"] for each in line.bom()] == [each["description"] for each in plain.bom()] != []
    assert len(line.io_list()) == len(plain.io_list())


@pytest.mark.parametrize("kind", ["belt", "roller"])
def test_cases_queue_at_the_end_stop_and_break_the_beam(kind, any_physics):
    scene = bt.Scene()
    parts.conveyor(scene, "in", (2, 0.32, 0.7), (0, 0, 0), math.pi / 2, kind=kind, speed=0.5, end_stop=True)
    parts.case_feeder(scene, "cases", (0.4, 0.3, 0.25), 8, 3, "in/start", interval=1.5)
    timeline = bake(scene, seq.signal("in/eye"), 3.5, physics=any_physics)
    assert timeline.incidents == []
    for number in range(3):
        assert where(timeline, f"cases/case_{number}") == pytest.approx((0, 1.8 - 0.4 * number, 0.825), abs=0.005)


def test_the_doors_and_the_chuck_move_between_their_stops(any_physics):
    scene = bt.Scene()
    parts.machine(scene, "cnc")
    parts.fence(scene, "fence", [(-2, -2), (2, -2)], door=(-1, -2))
    moves = [seq.move_to("cnc/door", "shut"), seq.move_to("cnc/chuck", "shut"), seq.move_to("fence/door", "open")]
    ends = seq.all_of(*map(seq.signal, ("cnc/door/shut", "cnc/chuck/shut", "fence/door/open")))
    timeline = bake(scene, (moves, ends), physics=any_physics)
    assert timeline.incidents == []
    assert timeline.cycle_time == pytest.approx(1.06 / 0.5, abs=0.02)
    assert where(timeline, "cnc/leaf/window")[0] == pytest.approx(0, abs=1e-6)


def test_a_light_curtain_is_broken_while_a_case_passes():
    scene = bt.Scene()
    parts.conveyor(scene, "belt", (2, 0.4, 0.7), speed=0.5)
    parts.light_curtain(scene, "curtain", 1.0, (1, 0, 0), math.pi / 2)
    parts.case(scene, "case", (0.4, 0.3, 0.25), 8, (0.3, 0, 0.7))
    assert bake(scene, 3.0).signal("curtain/broken").high_total() == pytest.approx(0.41 / 0.5, abs=0.02)


def test_a_conveyor_carries_a_stack_as_high_as_its_load_height():
    scene = bt.Scene()
    parts.conveyor(scene, "belt", (3, 0.5, 0.5), load_height=1.0)
    for level in range(4):
        parts.case(scene, f"case{level}", (0.4, 0.3, 0.25), 5, (0.5, 0, 0.5 + 0.25 * level))
    assert where(bake(scene, 1.0), "case3")[0] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda scene: parts.table(scene, "t", (1200, 800, 750)), "in metres"),
        (lambda scene: parts.table(scene, "t", yaw=90), "in radians"),
        (lambda scene: parts.pallet(scene, "p", "CHEP"), "kind of pallet"),
        (lambda scene: parts.fence(scene, "f", [(0, 0), (3, 0)], door=(1, 1)), "not on the fence"),
        (lambda scene: parts.tray(scene, "t", (2, 2), (0.1, 0.1, 0.1), pitch=(0.1, 0.1)), "larger pitch"),
        (lambda scene: parts.conveyor(scene, "c", speed=-1), "speed"),
    ],
)
def test_a_refused_part_leaves_nothing(make, message):
    scene = bt.Scene()
    before = scene.stage.GetRootLayer().ExportToString()
    with pytest.raises(bt.BotrailError, match=message):
        make(scene)
    assert scene.stage.GetRootLayer().ExportToString() == before
