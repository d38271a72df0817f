import math

import numpy as np
import pytest
from builders import FINGER, HOME, above, arm_only, arm_scene, bake, cube, where

from botrail_usd import seq

SWING = "panda_joint1"


def sag(timeline, robot):
    return np.abs(np.array(timeline.sample(timeline.duration, robot)[:7]) - HOME[:7]).max()


@pytest.mark.parametrize(
    ("powered", "holding"),
    [
        (None, {"panda"}),
        (True, {"panda", "idle"}),
        (False, set()),
        ({"idle": True}, {"panda", "idle"}),
        ({"panda": False}, set()),
    ],
)
def test_who_is_powered(world, powered, holding):
    scene = arm_scene()
    scene.add_robot(scene.robot, "idle", base_position=(3, 0, 0))
    timeline = bake(scene, ([seq.ramp({FINGER: 0.0}, 1.0, robot="panda")], None), physics=world(powered=powered))
    assert {name for name in scene.robot_names if sag(timeline, name) < 0.003} == holding
    assert all(sag(timeline, name) > 0.3 for name in {"panda", "idle"} - holding)


def test_a_robot_declared_kinematic_follows_its_plan_in_the_world_scope(world):
    scene = arm_scene()
    scene.set_robot_physics(dynamic=False)
    assert scene.simulate_physics(0.5, physics=world()).sample(0.5) == HOME


def test_the_cap_the_armature_and_the_rated_speed_all_limit_a_joint(declared):
    def turned(seconds, **servo):
        scene = arm_scene()
        scene.set_robot_physics("panda", **servo)
        return bake(scene, ([seq.ramp({SWING: 2.5}, 0.01)], seconds), physics=declared()).sample(seconds)[0]

    light, heavy = (30.0 * 0.3**2 / 2 / turned(0.3, max_force=30.0, armature=armature) for armature in (5.0, 10.0))
    assert heavy - light == pytest.approx(5.0, rel=0.05)
    assert turned(0.8, max_force=870.0, armature=0.05, mass_floor=0.2) == pytest.approx(2.175 * 0.8, rel=0.02)


def test_a_floating_base_falls_and_a_bolted_one_stays(world):
    scene = arm_scene(base=(0, 0, 0.5))
    assert scene.simulate_physics(0.2, physics=world()).link_pose("panda_link0", 0.2)[0] == pytest.approx((0, 0, 0.5))
    scene.set_robot_physics(floating=True)
    height = scene.simulate_physics(0.2, physics=world(powered=True)).link_pose("panda_link0", 0.2)[0][2]
    assert height == pytest.approx(0.5 - 9.81 * 0.2**2 / 2, abs=0.012)


def grip_scene(**block):
    scene = arm_scene(base=(0, 0, 0))
    cube(scene, "table", (0.5, 0, 0.1), side=0.2, dynamic=False)
    cube(scene, "block", (0.5, 0, 0.22), side=0.04, **block)
    scene.set_joint_positions(above(0.5, 0, 0.225))
    return scene


def lift(close_to):
    close = ([seq.ramp({FINGER: close_to}, 0.4)], 0.6)
    return close, ([seq.attach("block"), seq.ramp(arm_only(above(0.5, 0, 0.425)), 1.0)], 1.5)


@pytest.mark.parametrize(("force", "friction", "holds"), [(20.0, 0.8, True), (1.0, 0.8, False), (20.0, 0.02, False)])
def test_friction_holds_a_part_or_drops_it(declared, force, friction, holds):
    scene = grip_scene(dynamic=True, mass=0.5, friction=friction)
    scene.set_gripper_drive(max_force=force)
    for finger in ("panda_leftfinger", "panda_rightfinger"):
        scene.set_link_material(finger, friction=friction)
    [grasp] = bake(scene, *lift(0.015), physics=declared()).grasp_report()
    assert (grasp["object"], grasp["held_by"], grasp["start"]) == ("block", "friction", 0.6)
    assert grasp["slip_m"] == pytest.approx(0.0 if holds else 0.2, abs=0.003)


@pytest.mark.parametrize("dynamic", [True, None], ids=["physical part", "mirrored part"])
def test_a_held_part_neither_jumps_nor_fights_the_fingers(declared, dynamic):
    scene = grip_scene(dynamic=dynamic, mass=0.5)
    scene.set_robot_physics()
    timeline = bake(scene, *lift(0.01), physics=declared())
    assert math.dist(where(timeline, "block", 0.6), where(timeline, "block", 0.63)) < 0.001
    assert where(timeline, "block") == pytest.approx((0.5, 0, 0.42), abs=0.002)
    assert timeline.sample(99)[7] == pytest.approx(0.01, abs=0.0005)
    assert timeline.grasp_report()[0]["slip_m"] < 0.001


def test_a_suction_cup_welds_a_part_that_no_program_names(world):
    scene = grip_scene(mass=0.5)
    scene.add_suction_gripper("cup")
    up = seq.ramp(arm_only(above(0.5, 0, 0.425)), 1.0)
    timeline = bake(scene, ([seq.start("cup"), up], None), ([seq.stop("cup")], 1.0), physics=world())
    assert [where(timeline, "block", t)[2] for t in (1.0, 2.0)] == pytest.approx([0.42, 0.22], abs=0.003)


def test_a_released_part_leaves_with_the_hands_velocity(world):
    scene = arm_scene()
    x, y, z = scene.link_pose("panda_grasptarget")[0]
    cube(scene, "ball", (x, y, z - 0.05), side=0.03)
    throw = ([seq.attach("ball"), seq.ramp({SWING: 2.0}, 2.0)], 1.0)
    timeline = bake(scene, throw, ([seq.detach("ball")], 0.2), physics=world())
    assert math.dist(where(timeline, "ball", 1.1)[:2], where(timeline, "ball", 1.2)[:2]) == pytest.approx(
        0.15 * x, rel=0.03
    )


def test_what_a_robot_holds_at_the_start_goes_with_it_whatever_its_category(world):
    scene = arm_scene()
    scene.add_box("bracket", (0.03, 0.03, 0.03), np.add(scene.link_pose("panda_hand")[0], (0.1, 0, 0)))
    scene.set_part("bracket", category="sensor.camera", mass_kg=0.3)
    scene.attach("bracket", link="panda_hand")
    scene.set_joint_positions({SWING: 0.5})
    row = next(row for row in scene.physics_plan(world()).rows if row["name"] == "bracket")
    assert (row["kind"], row["reason"]) == ("dynamic", "carried by panda/panda_hand")
    planned = bake(scene, ([seq.ramp({SWING: math.pi / 2}, 1.0)], 1.2))
    assert where(planned, "bracket")[0] == pytest.approx(0.0, abs=1e-6)
    assert where(scene.simulate_sequence("main", physics=world()), "bracket") == pytest.approx(
        where(planned, "bracket"), abs=0.002
    )
    scene.detach("bracket")
    assert next(row for row in scene.physics_plan(world()).rows if row["name"] == "bracket")["kind"] == "fixed"
