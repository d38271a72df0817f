"""Masses, frictions and joints that are set in mid-run, and what the sensors say after an edit."""

import numpy as np
import pytest
from builders import HOME, arm_scene, belt_scene, cube, tracked_pick, write
from gantries import fence, found, gantry, over_a_blank, ramp
from linkages import drive, four_bar, opened

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.live import parts_of

G = 9.81


@pytest.fixture(params=["kinematic", "declared", "world"])
def physics(request, engine):
    return None if request.param == "kinematic" else bt.Physics(engine, world=request.param == "world", powered=True)


def on_a_table():
    scene = bt.Scene()
    fence(scene, "table", (8, 1, 0.1), (0, 0, 0.05))
    cube(scene, "box", (0, 0, 0.15), mass=1.0)
    return scene


def measured(live):
    """The box's mass and its friction on the table, from how it takes a push and how far it slides."""
    live.set_pose("box", (0, 0, 5))
    live.apply_force("box", (100, 0, 0))
    live.tick()
    mass = 100 * live.dt / live.body_velocities()[live.body_names.index("box"), 0]
    live.set_pose("box", (0, 0, 0.15))
    live.tick(10)
    live.set_velocity("box", (2, 0, 0))
    live.tick(220)
    return pytest.approx((mass, 2.0 / (G * live.object_pose("box")[0][0])), rel=0.04)


@pytest.mark.parametrize("exact", [True, False])
def test_mass_and_friction_change_with_no_reload_and_go_with_snapshots(world, exact):
    with on_a_table().open_rollout([], physics=world()) as live:
        engine = parts_of(live).rollout.plant.physics.engine
        stated = live.snapshot()
        live.set_physics("box", mass=4.0)
        live.set_physics("box", friction=0.2)
        live.set_physics("table", friction=0.2)
        changed = live.snapshot()
        assert measured(live) == (4.0, 0.2)
        assert parts_of(live).rollout.plant.physics.engine is engine
        live.restore(stated, exact=exact)
        assert measured(live) == (1.0, 0.5)
        live.restore(changed, exact=exact)
        assert measured(live) == (4.0, 0.2)
        live.add_sphere("ball", 0.1, (0, 3, 0.1))
        assert measured(live) == (4.0, 0.2)


def test_a_body_that_is_added_again_has_its_own_values(world):
    with on_a_table().open_rollout([], physics=world()) as live:
        live.set_physics("box", mass=4.0, friction=0.1)
        live.remove("box")
        live.add_box("box", (0.1, 0.1, 0.1), (0, 0, 0.15), mass=2.0)
        assert measured(live) == (2.0, 0.5)


def test_a_part_in_a_magazine_is_fed_with_its_new_values(world):
    scene = bt.Scene()
    fence(scene, "table", (8, 1, 0.1), (0, 0, 0.05))
    cube(scene, "box", (0, 0, -1), mass=1.0)
    scene.add_source("feeder", ["box"], park=(0, 0, -1), position=(0, 0, 0.15))
    with scene.open_rollout([], physics=world()) as live:
        live.set_physics("box", mass=4.0, friction=0.2)
        live.set_physics("table", friction=0.2)
        live.fire(seq.start("feeder"))
        live.tick(2)
        assert measured(live) == (4.0, 0.2)


def test_a_belt_has_the_friction_of_its_bed(world):
    with belt_scene(speed=2.0).open_rollout([], physics=world()) as live:
        for name in ("bed", "box"):
            live.set_physics(name, friction=0.1)
        live.tick(50)
        assert live.body_velocities()[live.body_names.index("box"), 0] == pytest.approx(0.1 * G * 0.5, rel=0.05)


def test_a_link_keeps_its_friction_when_bodies_are_added(tmp_path, world):
    with gantry(tmp_path).open_rollout([], physics=world(powered=True)) as live:
        live.set_physics("bot/hand", friction=0.0)
        live.add_box("rider", (0.02, 0.02, 0.02), (0, 0, 0.55), friction=0.0)
        live.tick(20)
        live.fire(seq.ramp({"x": 0.008}, 0.5))
        live.tick(50)
        assert live.object_pose("rider")[0] == pytest.approx((0, 0, 0.55), abs=1e-3)


def test_a_unit_of_two_materials_gets_one_friction_and_both_back(world):
    scene = bt.Scene()
    fence(scene, "table", (8, 1, 0.1), (0, 0, 0.05))
    scene.add_box("box/low", (0.1, 0.1, 0.05), (0, 0, 0.125))
    scene.add_box("box/high", (0.1, 0.1, 0.05), (0, 0, 0.175))
    scene.set_physics("box", dynamic=True, mass=1.0)
    scene.set_physics("box/high", friction=0.9)
    with scene.open_rollout([], physics=world()) as live:

        def slide():
            live.set_velocity("box", (1, 0, 0))
            live.tick(150)
            return live.object_pose("box/low")[0][0]

        start = live.snapshot()
        stated = slide()
        live.restore(start, exact=False)
        live.set_physics("box", friction=0.1)
        live.set_physics("table", friction=0.1)
        assert slide() == pytest.approx(0.5 / (0.1 * G), abs=0.015)
        live.restore(start, exact=False)
        assert slide() == pytest.approx(stated, abs=1e-3)
        with pytest.raises(bt.BotrailError, match="'box/low' is a piece of the rigid unit 'box'"):
            live.set_physics("box/low", friction=0.1)


def test_a_part_that_gets_heavy_tears_off_its_cup(tmp_path, world):
    scene = over_a_blank(tmp_path)
    scene.add_suction_gripper("cup", holding_force=5.0)
    write(scene, ramp(z=0.14), ramp(1.0, seq.start("cup"), z=0.3))
    with scene.open_rollout(["main"], physics=world()) as live:
        live.tick(250)
        assert live.signal("cup/holding")
        live.set_physics("blank", mass=1.0)
        live.tick(5)
        assert not live.signal("cup/holding")


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("box", {"mass": 0}, "mass"),
        ("box", {"friction": -1}, "friction"),
        ("box", {"mass": float("nan")}, "mass"),
        ("bax", {"mass": 1}, "bax"),
        ("wall", {"mass": 1}, "no engine moves 'wall'"),
        ("panda/panda_hand", {"mass": 1}, "is a robot's link"),
        ("panda/panda_link8", {"friction": 1}, "does not collide"),
    ],
)
def test_set_physics_refuses(world, name, values, message):
    scene = arm_scene()
    cube(scene, "box", (2, 0, 0.05))
    fence(scene, "wall", (0.1, 1, 1), (3, 0, 0.5))
    with scene.open_rollout([], physics=world()) as live, pytest.raises(bt.BotrailError, match=message):
        live.set_physics(name, **values)


def test_set_physics_needs_physics():
    with on_a_table().open_rollout([]) as live, pytest.raises(bt.BotrailError, match="set_physics needs physics"):
        live.set_physics("box", mass=2.0)


def test_joints_jump_through_a_fence_and_a_part_with_no_incident(tmp_path, physics):
    scene = gantry(tmp_path)
    fence(scene, "fence", (0.01, 1, 1), (0.5, 0, 0.5))
    fence(scene, "stand", (0.3, 0.3, 0.4), (0.8, 0, 0.2))
    cube(scene, "post", (0.8, 0, 0.5), side=0.2, dynamic=True)
    scene.add_zone_sensor("there", (1.5, 0, 0.5), (0.2, 0.2, 0.2), watch=[], watch_robot=True)
    scene.add_zone_sensor("between", (0.25, 0, 0.5), (0.1, 0.2, 0.2), watch=[], watch_robot=True)
    with scene.open_rollout([], physics=physics) as live:
        live.fire(seq.ramp({"x": -1.0, "y": 0.05}, 2.0))
        live.tick(50)
        post = live.object_pose("post")[0]
        before = live.joint_positions()
        live.set_joint_state({"x": 1.5})
        assert live.joint_positions() == pytest.approx([1.5, *before[1:]])
        assert live.signal("there")
        assert live.joint_velocities()[0] == 0
        live.tick(170)
        assert live.joint_positions() == pytest.approx((1.5, 0.05, 0.5), abs=2e-3)
        assert live.object_pose("post")[0] == pytest.approx(post, abs=2e-3)
        timeline = live.finish()
    assert found(timeline) == []
    assert timeline.signal("between").high_spans() == []
    assert timeline.sample(0.495)[0] < 0 < timeline.sample(0.5)[0]


@pytest.mark.parametrize("is_loose", [False, True])
def test_a_jump_into_something_is_an_incident(tmp_path, physics, is_loose):
    scene = gantry(tmp_path)
    fence(scene, "stand", (0.3, 0.3, 0.4), (0.5, 0, 0.2))
    cube(scene, "block", (0.5, 0, 0.5), side=0.2, dynamic=is_loose)
    with scene.open_rollout([], physics=physics) as live:
        live.tick(3)
        live.set_joint_state([0.5, 0.0, 0.5])
        live.tick(2)
        assert ("collision", "bot/hand", "block") in found(live.finish())


def test_what_is_held_jumps_along_and_stays_on_its_cup(tmp_path, physics):
    scene = over_a_blank(tmp_path)
    scene.add_suction_gripper("cup", holding_force=5.0)
    write(scene, ramp(z=0.14), ramp(1.0, seq.start("cup"), z=0.3))
    with scene.open_rollout(["main"], physics=physics) as live:
        live.tick(220)
        live.set_joint_state([0.7, 0.2, 0.6])
        for _ in range(2):
            assert live.object_pose("blank")[0] == pytest.approx((0.7, 0.2, 0.58), abs=2e-3)
            live.tick(30)
        assert live.signal("cup/holding")
        assert found(live.finish()) == []


def test_a_joint_without_power_goes_on_at_its_velocity(tmp_path, world):
    with gantry(tmp_path).open_rollout([], physics=world(gravity=(0, 0, 0))) as live:
        live.set_joint_state({"x": 1.0}, {"y": 0.5})
        assert live.joint_velocities() == pytest.approx((0, 0.5, 0))
        live.tick(2)
        assert live.joint_velocities() == pytest.approx((0, 0.5, 0), abs=0.03)
        assert live.joint_positions() == pytest.approx((1.0, 0.01, 0.5), abs=1e-3)


def test_a_loop_stays_closed(tmp_path, physics):
    scene = opened(tmp_path, *four_bar([drive()]))
    with scene.open_rollout([], physics=physics) as live:
        live.set_joint_state([1.5], [0.1])
        placed = live.body_poses()
        live.tick(100)
        assert live.body_poses()[:, :3] == pytest.approx(placed[:, :3], abs=0.01)


def test_set_joint_state_refuses_and_changes_nothing():
    with tracked_pick().open_rollout(["main"]) as live:
        for positions, velocities, message in [
            ({"panda_joint1": 9.0}, None, "panda_joint1"),
            ({"elbow": 0.0}, None, "elbow"),
            (HOME, [0.0], "velocities"),
            ([np.nan] * 8, None, "positions"),
            (HOME, None, "motion 'to_belt' still drives"),
        ]:
            with pytest.raises(bt.BotrailError, match=message):
                live.set_joint_state(positions, velocities)
        assert live.joint_positions() == pytest.approx(HOME)
        while live.steps["main"] != "dive":
            live.tick()
        with pytest.raises(bt.BotrailError, match="while it tracks 'carton'"):
            live.set_joint_state(HOME)


def watched_box(**options):
    scene = bt.Scene()
    cube(scene, "box", (0, 0, 0.05), dynamic=True)
    scene.add_zone_sensor("eye", (1, 0, 0.05), (0.2, 0.2, 0.05), **options)
    return scene


@pytest.mark.parametrize("watch", [None, ["box"]])
@pytest.mark.parametrize("exact", [True, False])
def test_a_sensor_is_true_at_once_after_each_edit(physics, watch, exact):
    with watched_box(watch=watch).open_rollout([], physics=physics) as live:
        empty = live.snapshot()
        live.set_pose("box", (1, 0, 0.05))
        assert live.signal("eye")
        full = live.snapshot()
        live.restore(empty, exact=exact)
        assert not live.signal("eye")
        live.restore(full, exact=exact)
        assert live.holds(seq.signal("eye"))
        for _ in range(2):
            live.remove("box")
            assert not live.signal("eye")
            live.add_box("box", (0.1, 0.1, 0.1), (1, 0, 0.05))
            assert live.signal("eye")
            live.tick(2)
            assert live.signal("eye")
        live.remove("box")
        live.add_box("other", (0.1, 0.1, 0.1), (1, 0, 0.05))
        assert live.signal("eye") == (watch is None)


def test_the_edge_of_an_edit_is_seen_once_with_the_next_tick():
    scene = watched_box()
    write(scene, seq.rising("eye"))
    with scene.open_rollout(["main"]) as live:
        live.tick(5)
        live.set_pose("box", (1, 0, 0.05))
        seen = []
        for _ in range(3):
            seen.append(live.holds(seq.rising("eye")))
            live.tick()
        assert seen == [False, True, False]
        assert live.finished
