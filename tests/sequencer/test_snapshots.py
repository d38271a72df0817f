"""A snapshot misses nothing: a restored rollout equals the one that ran, attribute for attribute."""

from functools import partial
from pathlib import Path
from types import FunctionType, MethodType

import numpy as np
import pytest
from builders import arm_scene, cube

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.live import parts_of
from botrail_usd.recording.history import History
from botrail_usd.sequencer.devices.axis import AxisRun

ROOT = Path(__file__).parents[2]
STAGES = [*sorted((ROOT / "stages").glob("*.usda")), *sorted((ROOT / "tests/format").glob("*.usda"))]
# What may change in a run although no state has it. A new entry needs a reason as good as these.
NOT_STATE = {
    # Counters by which a cache knows that it is stale. A new plant starts with every cache stale.
    *("Frames.version", "Frames.stamps", "Frames.tick_version", "WorldState.changes", "WorldState._logged_version"),
    *("Aisle._changes", "BeltMotion._seen_version", "Guards._changes", "Guards._version", "Sensors._version"),
    *("EngineBridge._sent_version", "Rollout._scanned_events", "Rollout._next_timer"),
    *("Sinks._changes", "Sinks._version", "Watchers._powered", "QueueLengths._version"),
    *("FeedRoom._looked_at", "FeedRoom.taken_by", "Frames.rides", "Paths._rides_seen"),
    # Caches, which are filled from the states when they are next needed.
    *("Aisle._checks", "Guards._robot_of", "Guards._members", "Guards._device_checks", "Guards._robot_checks"),
    *("RobotRun._trajectories", "Bodies._fingers", "Strikes._is_watched", "Paths._above"),
    *("Depths._exempt", "Depths._grounds", "Depths._memory", "Depths._rules", "Depths._unmoved"),
    *("Frames._riders", "Frames._riders_by_carrier", "CollisionWorld.placement", "Probes._arguments"),
    *("WorldState.is_queued", "BeltSupport.drops", "BeltSupport.stands_on"),
    *("CargoStrikes._carrier_of", "CargoStrikes._found_at"),
    # Room that is written before it is read.
    *("PoseLog._room", "PoseLog._next_rows", "RobotRun._link_poses", "EngineBridge._still_awake"),
    *("EngineBridge.last_contacts", "CollisionWorld.solids", "Paths.tables", "Paths.largest_margin"),
    *("Overlaps._found", "PairTests._poses", "Sensors._near", "Strikes._velocities"),
    *("BeltMotion._work", "BeltMotion._blockers", "BeltMotion._lifts", "BeltMotion._queued_version"),
    *("FeedRoom._poses", "QueueLengths._counted", "Guards._boxes"),
    # Machine code.
    "RepeatedCall.call",
    # A restore loads a new engine from the states.
    "EngineBridge._engine",
}


def differences(ran, restored, where="rollout", seen=None):
    """The attributes, as `Class.name`, under which two object graphs differ."""
    seen = {} if seen is None else seen
    if ran is restored or id(ran) in seen or isinstance(ran, FunctionType | MethodType | partial):
        return set()
    seen[id(ran)] = ran
    if where == "CollisionWorld.poses":
        # A restore composes these from the frames. An object that has never moved still had its pose from the stage.
        return set() if np.allclose(ran, restored, rtol=0, atol=1e-12) else {where}
    if isinstance(ran, np.ndarray):
        return set() if np.array_equal(ran, restored, equal_nan=ran.dtype.kind == "f") else {where}
    if isinstance(ran, dict) and isinstance(restored, dict):
        ran, restored = list(ran.items()), list(restored.items())
    if isinstance(ran, list | tuple | History) and type(ran) is type(restored):
        if len(ran) != len(restored):
            return {where}
        return set().union(*(differences(a, b, where, seen) for a, b in zip(ran, restored, strict=True)))
    if type(ran).__module__.startswith("botrail_usd.") and type(ran) is type(restored):
        found = set()
        for name in {*attributes(ran), *attributes(restored)}:
            attribute = f"{type(ran).__name__}.{name}"
            if attribute not in NOT_STATE:
                found |= differences(getattr(ran, name, None), getattr(restored, name, None), attribute, seen)
        return found
    del seen[id(ran)]
    return set() if ran == restored else {where}


def attributes(thing):
    return [*getattr(thing, "__dict__", ()), *getattr(thing, "__slots__", ())]


def missed(scene, physics=None, act=lambda live, moment: None, moments=14):
    """What differs after a restore into another rollout, at any of several moments."""
    found = set()
    names = scene.sequence_names
    with scene.open_rollout(names, physics=physics) as live:
        for moment in range(moments):
            act(live, moment)
            live.tick(137)
            with scene.open_rollout(names, physics=physics) as other:
                other.restore(live.snapshot())
                found |= differences(parts_of(live).rollout, parts_of(other).rollout)
    return sorted(found)


def edited_cell():
    scene = arm_scene()
    cube(scene, "part", (0.5, 0, 0.05), dynamic=True, mass=0.2)
    cube(scene, "drone", (0, 2, 1))
    cube(scene, "crate", (0, -2, 0.05), dynamic=True, mass=1.0)
    scene.add_conveyor("belt", (0, -2, 0.1), (8, 0.4, 0.2), velocity=(0.1, 0, 0))
    scene.add_zone_sensor("eye", (0.2, -2, 0.1), (0.1, 0.4, 0.2))
    scene.define_signal("lamp")
    return scene


def edit(live, moment):
    """Between them, the moments use each kind of live edit and command."""
    match moment:
        case 0:
            live.fire(seq.start("belt"))
            live.fire(seq.ramp({"panda_joint1": 0.5}, 2.0))
            live.force_signal("eye", True)
            live.set_signal("lamp")
        case 1:
            live.add_box("new", (0.1, 0.1, 0.1), (2, 2, 0.3))
            live.add_mover("drone")
            live.set_pose("part", (0.6, 0, 0.05))
        case 2:
            live.fire(seq.attach("part"))
            live.command_velocities({"panda_joint1": -0.1})
            live.remove("new")
        case 3:
            live.fire(seq.detach("part"))
            live.fire(seq.stop("belt"))
            live.fire(seq.advance("belt", 0.5))


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.stem)
def test_a_snapshot_has_all_that_changes(stage):
    assert missed(bt.Scene.open(stage)) == []


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.stem)
@pytest.mark.slow
def test_a_snapshot_has_all_that_changes_under_physics(stage, world):
    assert missed(bt.Scene.open(stage), world(), moments=4) == []


def test_a_snapshot_has_all_that_the_caller_changes():
    assert missed(edited_cell(), act=edit, moments=4) == []


def test_a_snapshot_has_all_that_the_caller_changes_under_physics(world):
    def push_and_edit(live, moment):
        live.apply_force("crate", (0, 0, 1))
        live.set_gravity((0, 0, -9 - moment))
        live.drag("crate", live.object_pose("crate")[0], (0, -2, 0.3))
        edit(live, moment)

    assert missed(edited_cell(), world(), act=push_and_edit, moments=4) == []


def test_a_value_that_is_kept_outside_the_state_is_found(monkeypatch):
    depart = AxisRun.depart

    def depart_and_count(run):
        run.departures = getattr(run, "departures", 0) + 1
        depart(run)

    monkeypatch.setattr(AxisRun, "depart", depart_and_count)
    assert missed(bt.Scene.open(ROOT / "stages/lift.usda"), moments=4) == ["AxisRun.departures", "LiftRun.departures"]


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.stem)
@pytest.mark.slow
def test_a_run_that_is_restored_again_and_again_ends_as_one_that_is_not(stage):
    """This holds the entries of `NOT_STATE` to their reasons."""
    scene = bt.Scene.open(stage)
    with scene.open_rollout(scene.sequence_names) as plain, scene.open_rollout(scene.sequence_names) as restored:
        while not plain.finished and plain.t < 100:
            plain.tick(53)
            restored.tick(53)
            restored.restore(restored.snapshot())
            assert np.array_equal(restored.body_poses(), plain.body_poses())
        expected, timeline = plain.finish(), restored.finish()
    assert timeline.step_spans == expected.step_spans
    for name in expected.signal_names:
        assert timeline.signal(name).edges == expected.signal(name).edges
