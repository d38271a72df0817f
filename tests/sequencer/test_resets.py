"""`restore(exact=False)` keeps the plant and the engine, and goes on as an exact restore does."""

import numpy as np
import pytest
from authored_stages import body, joint
from authored_stages import opened as authored
from builders import arm_scene, cube, tracked_pick, write
from gantries import over_a_blank, ramp
from linkages import drive, four_bar, opened
from sequencer.test_snapshots import STAGES, differences, edit, edited_cell

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.live import parts_of

# What docs/live.md promises over the 1.5 s after a reset, in metres.
MOST_GAP = 1e-3
# And for a can that is dropped, as in `format_1`.
MOST_GAP_AFTER_A_FALL = 5e-3
TICKS = 150


def parts(live):
    plant = parts_of(live).rollout.plant
    return plant, plant.physics and plant.physics.engine


def reset(live, snapshot):
    """Also checks that nothing was built anew."""
    before = parts(live)
    live.restore(snapshot, exact=False)
    assert all(new is old for new, old in zip(parts(live), before, strict=True))


def trace(live):
    """The bodies' positions after each tick, and what else is so at the end."""
    rows = []
    for _ in range(TICKS):
        live.tick()
        rows.append(live.body_poses()[:, :3])
    lanes = {name: live.signal(name) for name in live.signal_names}
    return np.array(rows), (live.t, live.steps, lanes, [(each.kind, each.a, each.b) for each in live.incidents])


def worst_gap(scene, physics, act=lambda live, moment: None, moments=4, ticks=137):
    """Takes snapshots along a run, and then goes back and forth between them, exactly and in place."""
    names = scene.sequence_names
    with scene.open_rollout(names, physics=physics) as live:
        snapshots = [live.snapshot()]
        for moment in range(moments):
            act(live, moment)
            live.tick(ticks)
            snapshots.append(live.snapshot())
        order = [*snapshots, *snapshots[-2::-1]]
        found = []
        for snapshot in order:
            reset(live, snapshot)
            found.append(trace(live))
        expected = {}
        for snapshot in snapshots:
            live.restore(snapshot)
            expected[snapshot] = trace(live)
    assert [facts for _, facts in found] == [expected[snapshot][1] for snapshot in order]
    return max(np.abs(rows - expected[snapshot][0]).max() for snapshot, (rows, _) in zip(order, found, strict=True))


@pytest.fixture(params=[False, True], ids=["kinematic", "world"])
def physics(request, world):
    return world() if request.param else None


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.stem)
def test_a_kinematic_run_is_the_same_to_the_bit(stage):
    assert worst_gap(bt.Scene.open(stage), None, moments=6, ticks=311) == 0


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.stem)
@pytest.mark.slow
def test_under_physics_it_stays_close(stage, world):
    most = MOST_GAP_AFTER_A_FALL if stage.stem == "format_1" else MOST_GAP
    assert worst_gap(bt.Scene.open(stage), world(powered=True), moments=3, ticks=311) < most


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.stem)
def test_nothing_is_left_of_the_time_that_is_undone(stage, physics):
    scene = bt.Scene.open(stage)
    names = scene.sequence_names
    with scene.open_rollout(names, physics=physics) as live, scene.open_rollout(names, physics=physics) as other:
        for _ in range(3):
            snapshot = live.snapshot()
            live.tick(433)
            later = live.snapshot()
            reset(live, snapshot)
            other.restore(snapshot)
            assert differences(parts_of(live).rollout, parts_of(other).rollout) == set()
            reset(live, later)


@pytest.mark.parametrize("whole_world", [True, False])
@pytest.mark.slow
def test_tracking_grasps_and_releases(engine, whole_world):
    assert worst_gap(tracked_pick(), bt.Physics(engine, world=whole_world), moments=7, ticks=71) < MOST_GAP


def test_suction_with_its_delays(tmp_path, physics):
    scene = over_a_blank(tmp_path)
    scene.add_suction_gripper("cup", grip_time=0.2, release_time=0.3, holding_force=20.0)
    steps = [ramp(z=0.14), ([seq.start("cup")], 0.3), ramp(z=0.3, x=0.3), ramp(z=0.145), ([seq.stop("cup")], 0.5)]
    write(scene, *steps, ramp(z=0.3))
    assert worst_gap(scene, physics, moments=7, ticks=57) < MOST_GAP


def test_halts(physics):
    def halt_and_go_on(live, moment):
        if moment in (1, 3):
            live.fire(seq.halt() if moment == 1 else seq.resume())

    assert worst_gap(tracked_pick(), physics, halt_and_go_on, ticks=40) < MOST_GAP


def test_power_gravity_forces_and_removals(world):
    def meddle(live, moment):
        match moment:
            case 0:
                live.fire(seq.start("belt"))
                live.set_gravity((0, 0, -5))
                live.set_physics("crate", mass=3.0, friction=0.1)
            case 1:
                live.remove("part")
                live.drag("crate", (0, 0, 0), (0.2, -2, 0.3))
                live.force_signal("eye", True)
            case 2:
                live.release()
                live.fire(seq.stop("belt"))
                live.set_joint_state({"panda_joint1": 1.0})

    assert worst_gap(edited_cell(), world(powered=True), meddle, moments=3) < MOST_GAP


def test_power_that_was_cut_comes_back_and_goes_again(world):
    with arm_scene().open_rollout([], physics=world(powered=True)) as live:
        powered = live.snapshot()
        start = live.joint_positions()
        live.set_powered(False)
        cut = live.snapshot()
        live.tick(30)
        sunk = live.joint_positions()
        reset(live, powered)
        live.tick(30)
        assert live.joint_positions() == pytest.approx(start, abs=2e-3)
        reset(live, cut)
        live.tick(30)
        assert live.joint_positions() == pytest.approx(sunk, abs=1e-3)
        assert np.abs(sunk - start).max() > 0.1


def test_a_sleeping_stack_and_a_sleeping_robot_wake(world):
    scene = arm_scene()
    for level in range(3):
        cube(scene, f"box{level}", (2, 0, 0.05 + 0.102 * level))
    write(scene, 0.5, ramp(panda_joint1=1.0), 9.0)
    assert worst_gap(scene, world(), moments=2, ticks=400) < MOST_GAP


def test_a_closed_loop(tmp_path, world):
    scene = opened(tmp_path, *four_bar([drive()]))
    write(scene, ramp(2.0, a=2.0))
    assert worst_gap(scene, world(), moments=2, ticks=70) < MOST_GAP


def test_a_joint_that_has_broken_holds_again(tmp_path, world):
    weld = joint("weld", "Fixed", None, "b", (0, 0, 2), more="float physics:breakForce = 15")
    with authored(tmp_path, body("b", (0, 0, 2)), weld).open_rollout([], physics=world()) as live:
        whole = live.snapshot()
        live.set_physics("b", mass=2.0)
        live.tick(100)
        assert live.object_pose("b")[0][2] < 0.1
        live.restore(whole, exact=False)
        live.tick(100)
        assert live.object_pose("b")[0][2] == pytest.approx(2.0, abs=1e-3)


def test_a_swinging_prop_and_its_mass(tmp_path, world):
    hinge = joint("hinge", "Revolute", None, "b", (0, 0, 2), (0, -0.5, 0))
    scene = authored(tmp_path, body("b", (0, 0.5, 2)), hinge)
    assert worst_gap(scene, world(), moments=2, ticks=30) < MOST_GAP
    with scene.open_rollout([], physics=world(gravity=(0, 0, 0))) as live:
        start = live.snapshot()
        live.set_physics("b", mass=4.0)
        for mass in (4.0, 1.0):
            live.apply_force("b", (0, 0, 10))
            live.tick()
            assert live.body_velocities()[0, 2] == pytest.approx(0.1 / mass, rel=0.02)
            live.restore(start, exact=False)


def test_a_snapshot_of_another_rollout_is_taken_in_place(physics):
    with tracked_pick().open_rollout(["main"], physics=physics) as first:
        first.tick(300)
        snapshot = first.snapshot()
        expected, _ = trace(first)
    with tracked_pick().open_rollout(["main"], physics=physics) as second:
        reset(second, snapshot)
        assert np.abs(trace(second)[0] - expected).max() < MOST_GAP


def test_across_structural_edits_and_after_the_end_it_is_exact(physics):
    with edited_cell().open_rollout([], physics=physics) as live:
        snapshots = [live.snapshot()]
        for moment in range(2):
            edit(live, moment)
            live.tick(20)
        snapshots.append(live.snapshot())
        for snapshot in snapshots:
            live.restore(snapshot, exact=False)
            found, _ = trace(live)
            live.restore(snapshot)
            assert np.array_equal(found, trace(live)[0])
        live.close()
        live.restore(snapshots[-1], exact=False)
        assert np.array_equal(found, trace(live)[0])


def test_edits_that_are_waiting_are_dropped(physics):
    with edited_cell().open_rollout([], physics=physics) as live:
        snapshot = live.snapshot()
        names = live.body_names
        live.add_box("late", (0.1, 0.1, 0.1), (2, 2, 2))
        reset(live, snapshot)
        assert live.body_names == names


def test_exact_must_be_a_flag():
    with edited_cell().open_rollout([]) as live, pytest.raises(bt.BotrailError, match="restore: exact"):
        live.restore(live.snapshot(), exact="no")
