import math

import pytest
from builders import FINGER, arm_scene, bake, belt_scene, cube, tracked_pick, where

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.engines.registry import installed_engines


@pytest.mark.parametrize("scope", ["world", "declared"])
def test_the_pick_ends_as_planned_and_prints_nothing(engine, scope, capfd):
    scene = tracked_pick()
    planned = scene.simulate_sequence("main")
    before = scene.stage.GetRootLayer().ExportToString()
    timeline = scene.simulate_sequence("main", physics=bt.Physics(engine, world=scope == "world", settle=2.0))
    assert (timeline.physics, timeline.physics_scope) == (engine, scope)
    assert timeline.cycle_time == pytest.approx(planned.duration, rel=0.01)
    assert where(timeline, "carton") == pytest.approx((-0.12, 0.5, 0.12), abs=0.003)
    assert timeline.settled_at("carton") == pytest.approx(timeline.step_span("drop").start, abs=0.15)
    touched = [
        {contact["a"], contact["b"]} - {"carton"} for contact in timeline.contacts if "carton" in contact.values()
    ]
    assert {"belt"} in touched
    assert touched[-1] == {"table"}
    assert scene.stage.GetRootLayer().ExportToString() == before
    assert capfd.readouterr() == ("", "")


def test_a_belt_takes_its_load_up_to_speed_by_friction(world):
    timeline = bake(belt_scene(speed=1.0), 2.0, physics=world())
    assert where(timeline, "box")[0] == pytest.approx(2.0 - 1.0 / (2 * 0.5 * 9.81), abs=0.01)


def test_a_resting_contact_is_one_episode_with_the_weight(world):
    scene = bt.Scene()
    cube(scene, "box", (0, 0, 0.05), mass=3.0)
    [contact] = scene.simulate_physics(5.0, physics=world()).contacts
    assert (contact["a"], contact["b"], contact["end"]) == ("ground", "box", 5.0)
    assert contact["start"] < 0.03
    assert contact["peak_force"] == pytest.approx(3.0 * 9.81, rel=0.2)


def test_the_settle_tail_waits_for_a_part_let_go_in_the_last_step(declared):
    scene = arm_scene()
    x, y, z = scene.link_pose("panda_grasptarget")[0]
    cube(scene, "part", (x, y, z), side=0.04, dynamic=True)
    physics = declared(settle=3.0, ground=0.0)
    timeline = bake(scene, ([seq.attach("part")], 1.0), ([seq.detach("part")], None), physics=physics)
    landing = 1.0 + math.sqrt(2 * (z - 0.02) / 9.81)
    assert timeline.settled_at("part") == pytest.approx(landing, abs=0.1)
    assert landing + 0.25 <= timeline.duration < landing + 0.5


def test_a_welded_part_loads_the_arm(world):
    def hand_height(mass):
        scene = arm_scene()
        cube(scene, "part", scene.link_pose("panda_grasptarget")[0], side=0.04, mass=mass)
        timeline = bake(scene, ([seq.attach("part"), seq.ramp({FINGER: 0.01}, 0.3)], 1.0), physics=world())
        return where(timeline, "part")[2] - where(timeline, "part", 0)[2]

    assert hand_height(1.0) == pytest.approx(0.0, abs=0.003)
    assert hand_height(40.0) < -0.1


def test_a_missing_engine_gives_the_install_line(monkeypatch):
    monkeypatch.setattr("botrail_usd.engines.registry.metadata.version", lambda _: "0.5.1")
    with pytest.raises(bt.BotrailError, match=r"ovphysx 0\.5\.1 is not supported.*pip install"):
        bt.Scene().simulate_physics(0.1, physics=bt.Physics("physx"))
    assert bt.Scene().simulate_physics(0.1).physics == "bullet"


def test_physics_true_is_the_declared_scope_on_the_best_engine():
    scene = tracked_pick()
    scene.set_physics("carton", dynamic=True, mass=0.4)
    scene.set_robot_physics("panda")
    timeline = scene.simulate_sequence("main", physics=True)
    assert (timeline.physics, timeline.physics_scope) == (installed_engines()[0], "declared")
    assert timeline.link_pose("panda/panda_grasptarget", 99)[0] == pytest.approx((-0.12, 0.5, 0.127), abs=0.001)
