"""Closed loops under physics, against closed forms and against PhysX on the untouched stage."""

import math

import numpy as np
import pytest
from linkages import (
    PARALLELOGRAM,
    A,
    C,
    adaptive_gripper,
    bar,
    bolted,
    drive,
    five_bar,
    four_bar,
    layer,
    limits,
    mimic,
    on_physx,
    opened,
    pin,
    pin_c,
    point_on,
    slider_crank,
    slider_travel,
    turned,
    welded_four_bar,
)

import botrail_usd as bt
from botrail_usd import seq

MOTOR = [drive()]
TILTED = 'double3 xformOp:rotateXYZ = (20, 30, 40)\nuniform token[] xformOpOrder = ["xformOp:rotateXYZ"]'
POINTER = bar("pointer", (1, 1), (1, 1.2)), pin("gear", "base", "pointer", (1, 1), mimic("d", 2))


def ramp(scene, seconds, **targets):
    scene.sequence("p").step("go", [seq.ramp(targets, seconds)]).step("rest", [], seq.elapsed(0.5))


@pytest.mark.parametrize(
    "parts",
    [four_bar(MOTOR), four_bar(MOTOR, kind="Spherical"), four_bar(MOTOR, ground=None), welded_four_bar(MOTOR)],
    ids=["pinned", "ball", "on the world", "welded"],
)
def test_a_driven_crank_rocks_its_rocker(tmp_path, world, parts):
    scene = opened(tmp_path, *parts)
    ramp(scene, 6.0, a=7.0)
    timeline = scene.simulate_sequence("p", physics=world())
    assert timeline.sample(9) == pytest.approx([7.0], abs=1e-3)
    for t in np.arange(0, 6.5, 0.25):
        assert point_on(timeline.link_pose("rocker", t), C)[::2] == pytest.approx(pin_c(*timeline.sample(t)), abs=2e-4)


@pytest.mark.parametrize(
    ("parts", "targets", "link"),
    [
        (slider_crank(MOTOR), {"a": 2.5}, "slider"),
        (slider_crank(slide=[drive(instance="linear")]), {"slide": 0.08}, "crank"),
        (five_bar(), {"left": 0.4, "right": -0.2}, "tool0"),
        ((*four_bar(MOTOR), *POINTER), {"a": 2.0}, "pointer"),
        (four_bar(MOTOR, [mimic("a", 1)], **PARALLELOGRAM), {"a": 1.0}, "coupler"),
    ],
    ids=["slider", "cylinder", "five-bar", "mimic of a passive joint", "mimic in the loop"],
)
def test_a_tilted_linkage_ends_where_the_plan_has_it(tmp_path, world, parts, targets, link):
    scene = opened(tmp_path, *parts, root=TILTED)
    ramp(scene, 2.0, **targets)
    planned = scene.simulate_sequence("p").link_pose(link, 9)
    simulated = scene.simulate_sequence("p", physics=world(ground=False)).link_pose(link, 9)
    assert np.concatenate(simulated) == pytest.approx(np.concatenate(planned), abs=5e-4)


def test_the_servo_bears_the_whole_loop(tmp_path, world):
    scene = opened(tmp_path, *four_bar(MOTOR, **PARALLELOGRAM))
    scene.set_joint_positions([1.0])
    (load,) = scene.simulate_physics(1.0, physics=world(powered=True, record_loads=True)).joint_loads()
    # Two cranks of 1 kg at half their 0.3 m, and the coupler's 1 kg at their ends.
    assert load["peak"] == pytest.approx(9.81 * 0.6 * math.sin(1.0), rel=0.05)
    assert math.isnan(load["peak_force"])


@pytest.mark.parametrize("parts", [four_bar(), four_bar(ground=None)], ids=["on a base", "on the world"])
def test_a_four_bar_falls_as_on_the_untouched_stage(tmp_path, world, parts):
    (expected,) = on_physx(layer(*four_bar()), ["/World/r/crank"], 0.15)
    scene = opened(tmp_path, *parts)
    scene.set_robot_physics(armature=0)
    timeline = scene.simulate_physics(0.15, dt=0.001, physics=world())
    # A joint without power has a drag of 1.5 to 2 per second, which in this time takes up to a tenth of the fall.
    assert 0.9 < timeline.sample(0.15)[0] / (2 * math.asin(expected[1][1])) < 0.96


@pytest.mark.parametrize("limited", ["rocker", "closer"])
def test_a_loop_stops_at_the_limit_of_a_passive_joint(tmp_path, world, limited):
    scene = opened(tmp_path, *four_bar(**{limited: [limits(-20, 20)]}, **PARALLELOGRAM))
    timeline = scene.simulate_physics(2.0, physics=world(gravity=(-5, 0, -5)))
    assert timeline.sample(2.0) == pytest.approx([math.radians(20)], abs=0.01)


def test_a_command_that_the_loop_cannot_follow_is_refused(tmp_path, world):
    scene = opened(tmp_path, *four_bar(rocker=MOTOR, b=(0.0, 1.1)))
    ramp(scene, 1.0, d=1.0)
    with pytest.raises(bt.BotrailError, match=r"r/closer: .* cannot close"):
        scene.simulate_sequence("p", physics=world())


POST = """def Cylinder "post" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {
    uniform token axis = "Y"
    double radius = 0.02
    double height = 0.1
    double3 xformOp:translate = (0, 0, 0.945)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}"""


@pytest.mark.parametrize("excluded", ["inner", "heel"])
@pytest.mark.parametrize(("beside", "curls"), [("", False), (POST, True)], ids=["free", "round a post"])
def test_an_adaptive_finger_moves_as_on_the_untouched_stage(tmp_path, world, excluded, beside, curls):
    parts = adaptive_gripper(excluded, top=1.0)
    closed = layer(*parts, beside=beside).replace("targetPosition = 0.0", "targetPosition = 34.38")
    (expected,) = on_physx(closed.replace("stiffness = 0.2", "stiffness = 5"), ["/World/r/left_finger"], 2.0)
    assert (abs(expected[1][1]) > 0.05) == curls
    scene = opened(tmp_path, *parts, beside=beside)
    ramp(scene, 1.0, motor=0.6)
    pose = scene.simulate_sequence("p", physics=world()).link_pose("left_finger", 9)
    assert point_on(pose, (0.048, 0.89)) == pytest.approx(point_on(expected, (0.048, 0.89)), abs=1e-3)


def geared_gripper():
    """Two fingers of light links, whose pads are kept parallel by mimic joints."""
    parts = [*bolted((-0.03, 0), (0.03, 0), mass=0.5)]
    for side, sign in (("left", 1), ("right", -1)):
        hip, toe, tip = (sign * 0.02, -0.01), (sign * 0.048, -0.06), (sign * 0.048, -0.11)
        lead = (drive(0.2, 0.002, 2.0), limits(0, 45)) if sign > 0 else (mimic("motor", -1),)
        parts += [
            bar(f"{side}_knuckle", hip, toe, 0.01, 0.006),
            bar(f"{side}_finger", toe, tip, 0.015, 0.012),
            pin("motor" if sign > 0 else "follower", "base", f"{side}_knuckle", hip, *lead),
            pin(f"{side}_toe", f"{side}_knuckle", f"{side}_finger", toe, mimic("motor", -sign)),
        ]
    return parts


@pytest.mark.parametrize("fingers", [geared_gripper(), adaptive_gripper()], ids=["mimics", "loops"])
def test_a_gripper_of_light_links_carries_a_part(tmp_path, engine, world, fingers):
    (tmp_path / "gripper.usda").write_text(layer(*fingers))
    slide = pin("lift", "base", "head", (0, 0), drive(instance="linear"), limits(0, 1), kind="Prismatic", axis="Z")
    lift = opened(tmp_path, *bolted((0.3, 0), (0.4, 0)), bar("head", (0, 0.01), (0, 0.1)), slide).robot
    scene = bt.Scene(lift.attach_tool(bt.Robot.from_usd(tmp_path / "gripper.usda")), base_position=(0, 0, 0.135))
    scene.add_box("part", (0.05, 0.03, 0.04), (0, 0, 0.02))
    scene.set_physics("part", dynamic=True, mass=0.2, friction=0.8)
    scene.set_gripper_drive(["motor"])
    program = scene.sequence("p").step("close", [seq.ramp({"motor": 0.5}, 1.0)])
    program.step("lift", [seq.attach("part"), seq.ramp({"lift": 0.2}, 1.0)]).step("hold", [], seq.elapsed(1))
    # In one step a tick, PhysX lets such a grip sink into the part. PyBullet has to find its own substeps.
    timeline = scene.simulate_sequence("p", physics=world(substeps=4 if engine == "physx" else None))
    assert timeline.grasp_report()[0]["slip_m"] < 0.002
    assert timeline.object_pose("part", 9)[0][2] > 0.21


def test_a_restored_loop_goes_on_as_it_would_have(tmp_path, world):
    scene = opened(tmp_path, *four_bar())
    with scene.open_rollout([], physics=world()) as live:
        live.tick(30)
        snapshot, then = live.snapshot(), live.body_poses()
        live.tick(30)
        later = live.body_poses()
        live.restore(snapshot)
        assert live.body_poses() == pytest.approx(then, abs=1e-12)
        assert live.joint_positions().shape == live.joint_velocities().shape == (1,)
        live.tick(30)
        assert live.body_poses() == pytest.approx(later, abs=2e-3)


@pytest.mark.parametrize("powered", [True, False])
def test_an_exported_gripper_is_the_same_gripper(tmp_path, powered):
    scene = opened(tmp_path, *adaptive_gripper("heel", top=1.0))
    scene.set_joint_positions([0.3])
    scene.export_usd(tmp_path / "export.usda", physics=bt.Physics(world=True, powered=powered))
    exported = bt.Scene.open(tmp_path / "export.usda")
    assert exported.robot.joint_names == ["motor"]
    for link in ("left_finger", "right_strut"):
        poses = (np.concatenate(each.robot.fk([0.6], link)) for each in (scene, exported))
        assert next(poses) == pytest.approx(next(poses), abs=1e-6)


def test_an_exported_loop_holds_in_physx(tmp_path):
    scene = opened(tmp_path, *slider_crank(MOTOR, ground=None))
    scene.set_joint_positions([2.0])
    scene.export_usd(tmp_path / "export.usda", physics=bt.Physics(world=True))
    text, root = (tmp_path / "export.usda").read_text(), "/World/Robots/r"
    ((position, _),) = on_physx(text, [f"{root}/Links/slider"], 0.5, dt=0.01, root=root)
    assert position == pytest.approx((slider_travel(2.0), 0, 0), abs=1e-4)


def test_a_pendulum_on_the_world_swings_as_a_loaded_one(tmp_path, world):
    scene = opened(tmp_path, bar("bob", A, (0.4, 1.0)), pin("hinge", None, "bob", A))
    loaded = bt.Scene(bt.Robot.from_usd(tmp_path / "linkage.usda"))
    opened_swing, loaded_swing = (each.simulate_physics(0.3, physics=world()) for each in (scene, loaded))
    (angle,) = opened_swing.sample(0.3)
    assert angle > 0.5
    assert loaded_swing.sample(0.3) == pytest.approx([angle], abs=1e-5)
    assert point_on(opened_swing.link_pose("bob", 0.3), (0.4, 1))[::2] == pytest.approx(turned((0.4, 1), A, angle))
