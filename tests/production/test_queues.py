"""Parts that wait on accumulating belts, with no physics engine and with one."""

import math

import pytest
from builders import where
from gantries import fence

import botrail_usd as bt
from botrail_usd import seq


def belt(scene, name="belt", start=0.0, end=4.0, speed=0.5, **options):
    """Its surface is at z = 0.5."""
    middle = (start + end) / 2
    fence(scene, f"{name}_bed", (end - start, 0.5, 0.1), (middle, 0, 0.45))
    options = {"accumulate": True} | options
    scene.add_conveyor(name, (middle, 0, 0.75), (end - start, 0.5, 0.5), (speed, 0, 0), **options)


def case(scene, name, x, length=0.3, y=0.0, z=0.6):
    scene.add_box(name, (length, 0.3, 0.2), (x, y, z))
    scene.set_part(name, category="case", mass_kg=4)


def stop(scene, face, name="stop"):
    fence(scene, name, (0.04, 0.5, 0.15), (face + 0.02, 0, 0.58))


def places(timeline, names, t=None):
    assert timeline.incidents == []
    return [where(timeline, name, t)[0] for name in names]


def mixed_lengths():
    scene = bt.Scene()
    belt(scene)
    stop(scene, 3.5)
    for name, x, length in (("a", 2.4, 0.2), ("b", 1.4, 0.7), ("c", 0.4, 0.35)):
        case(scene, name, x, length)
    return scene


def gated():
    """A gate with its face at x = 2 opens sideways at 6 s."""
    scene = bt.Scene()
    belt(scene)
    stop(scene, 3.8)
    stop(scene, 2.0, "blade")
    scene.add_linear_axis("gate", ["blade"], axis=(1, 0, 1), speed=1.5, range=(0, 0.4))
    for name, x in (("a", 1.0), ("b", 0.4)):
        case(scene, name, x)
    scene.sequence("p").step("hold", [], seq.elapsed(6)).step("open", [seq.move_to("gate", 0.4)], seq.elapsed(6))
    return scene


def test_parts_of_any_length_close_up():
    assert places(mixed_lengths().simulate_for(10, record="all"), "abc") == pytest.approx([3.4, 2.95, 2.425], abs=1e-3)


def test_they_close_up_alike_under_physics(world):
    timeline = mixed_lengths().simulate_for(10, record="all", physics=world())
    assert places(timeline, "abc") == pytest.approx([3.4, 2.95, 2.425], abs=0.005)


def test_a_queue_moves_up_when_its_gate_opens():
    timeline = gated().simulate_sequence("p")
    assert places(timeline, "ab", 6) == pytest.approx([1.85, 1.55], abs=1e-3)
    assert places(timeline, "ab", 8) == pytest.approx([2.85, 2.55], abs=0.01)
    assert places(timeline, "ab") == pytest.approx([3.65, 3.35], abs=1e-3)


def test_one_program_passes_verify_with_a_queue(engine):
    assert gated().verify(engines=[engine]).failures == []


@pytest.mark.parametrize("next_accumulates", [True, False])
def test_a_part_on_the_next_belt_blocks(next_accumulates):
    scene = bt.Scene()
    belt(scene, end=2)
    belt(scene, "next", 2, 5, running=False, accumulate=next_accumulates)
    case(scene, "ahead", 2.1)
    case(scene, "behind", 0.5)
    scene.sequence("p").step("hold", [], seq.elapsed(5)).step("run", [seq.start("next")], seq.elapsed(2))
    timeline = scene.simulate_sequence("p")
    assert places(timeline, ["ahead", "behind"], 5) == pytest.approx([2.1, 1.8], abs=1e-3)
    assert places(timeline, ["ahead", "behind"]) == pytest.approx([3.1, 2.8], abs=0.011)


def test_a_fast_part_does_not_jump_a_thin_stop():
    scene = bt.Scene()
    belt(scene, speed=3)
    fence(scene, "sheet", (0.001, 0.5, 0.15), (3, 0, 0.58))
    scene.add_box("chip", (0.005, 0.1, 0.1), (0.5, 0, 0.55))
    assert places(scene.simulate_for(2, record="all", dt=0.05), ["chip"]) == pytest.approx([2.997], abs=1e-3)


def test_a_reversed_belt_queues_at_its_other_end():
    scene = mixed_lengths()
    stop(scene, 0.06, "back")
    scene.sequence("p").step("on", [], seq.elapsed(3)).step("back", [seq.set_speed("belt", -1)], seq.elapsed(5))
    assert places(scene.simulate_sequence("p"), "cba") == pytest.approx([0.275, 0.8, 1.25], abs=1e-3)


def test_a_part_passes_what_is_beside_it_or_above_it():
    scene = bt.Scene()
    belt(scene, end=5)
    fence(scene, "guide", (2, 0.02, 0.2), (2, 0.16, 0.6))
    fence(scene, "roof", (0.1, 0.5, 0.1), (2, 0, 0.751))
    case(scene, "a", 0.5)
    assert places(scene.simulate_for(8, record="all"), "a") == pytest.approx([4.5])


def test_what_stands_on_a_blocked_part_stops_with_it():
    scene = bt.Scene()
    belt(scene)
    stop(scene, 3)
    case(scene, "below", 1)
    case(scene, "above", 1.05, 0.1, z=0.8)
    assert places(scene.simulate_for(8, record="all"), ["below", "above"]) == pytest.approx([2.85, 2.9], abs=1e-3)


def test_a_curved_belt_queues():
    scene = bt.Scene()
    scene.add_curved_conveyor("bend", (0, 0, 0.6), 1.0, math.pi, 0.5, width=0.5, height=0.3, accumulate=True)
    fence(scene, "stop", (0.04, 0.5, 0.2), (-0.02, 1, 0.6))
    for name, angle in (("a", 0.6), ("b", 0.1)):
        scene.add_cylinder(name, 0.1, 0.2, (math.cos(angle), math.sin(angle), 0.6))
    timeline = scene.simulate_for(6, record="all")
    a, b = (where(timeline, name) for name in "ab")
    assert timeline.ok
    assert (a[0], math.dist(a, b), math.hypot(*b[:2])) == pytest.approx((0.1, 0.2, 1), abs=0.002)


def test_a_belt_that_does_not_accumulate_still_drives_its_part_into_the_stop():
    scene = bt.Scene()
    belt(scene, accumulate=False)
    stop(scene, 2)
    case(scene, "a", 1)
    assert [incident.kind for incident in scene.simulate_for(4).incidents] == ["collision"]


def fed_queue():
    """Three cases fill the belt. The fourth has room once the gate has opened, at 20 s."""
    scene = bt.Scene()
    belt(scene)
    stop(scene, 1.1, "blade")
    scene.add_linear_axis("gate", ["blade"], axis=(1, 0, 1), speed=1.5, range=(0, 0.4))
    for index in range(5):
        case(scene, f"c{index}", 0, z=-1 - index)
    pool = [f"c{index}" for index in range(5)]
    scene.add_source("feed", pool, (0, 0, -1), (0.3, 0, 0.601), (0, 0, -1), 2.0, True, wait_for_room=True)
    scene.add_sink("exit", (3.8, 0, 0.6), (0.2, 0.5, 0.3), "feed")
    scene.sequence("p").step("hold", [], seq.elapsed(20)).step("open", [seq.move_to("gate", 0.4)], seq.elapsed(2))
    return scene


def test_a_feeder_goes_on_when_there_is_room():
    timeline = fed_queue().simulate_sequence("p")
    assert timeline.ok
    assert [t for t, _ in timeline.queue("belt").changes[1:]] == pytest.approx([0, 2, 4, 20.5], abs=0.03)
    assert (timeline.queue("belt").value_at(19), timeline.queue("belt").peak()) == (3, 4)


def test_a_feeder_waits_under_physics_too(world):
    timeline = fed_queue().simulate_sequence("p", physics=world())
    assert timeline.ok
    assert [timeline.object_visible("c3", t) for t in (20.3, 21)] == [False, True]


def test_sheets_queue_edge_to_edge():
    scene = bt.Scene()
    belt(scene)
    fence(scene, "stop", (0.04, 0.5, 0.2), (3.52, 0, 0.6))
    for index in range(3):
        scene.add_box(f"s{index}", (0.3, 0.3, 0.0005), (2 - 0.5 * index, 0, 0.50025))
    timeline = scene.simulate_for(8, record="all")
    assert places(timeline, ["s0", "s1", "s2"]) == pytest.approx([3.35, 3.05, 2.75], abs=1e-3)


@pytest.mark.parametrize("start", [0.8, 0.9, 1.0, 1.1, 1.2])
def test_two_queues_merge_with_no_collision(start):
    scene = bt.Scene()
    belt(scene)
    stop(scene, 3.5)
    scene.add_conveyor("side", (2, 1, 0.75), (0.5, 2, 0.5), (0, -0.5, 0), accumulate=True)
    case(scene, "a", start)
    case(scene, "b", 2, y=1)
    assert max(places(scene.simulate_for(12, record="all"), "ab")) == pytest.approx(3.35, abs=1e-3)


def test_a_flat_tray_takes_a_feeders_room():
    scene = bt.Scene()
    scene.add_box("tray", (0.3, 0.3, 0.005), (0, 0, 0.5025))
    case(scene, "c", 0, z=-1)
    scene.add_source("feed", ["c"], (0, 0, -1), (0, 0, 0.6), running=True, wait_for_room=True)
    assert not scene.simulate_for(1).object_visible("c", 1)
