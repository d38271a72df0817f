"""Loops that an excluded joint closes, as they are read and as they move in a kinematic bake."""

import math

import numpy as np
import pytest
from linkages import (
    EXCLUDED,
    PARALLELOGRAM,
    A,
    B,
    C,
    D,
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
from pxr import Usd, UsdGeom

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.files import bundled

MOTOR = [drive()]
CRANK_ROCKERS = {
    "pinned": four_bar(MOTOR),
    "undriven": four_bar(),
    "ball": four_bar(MOTOR, kind="Spherical"),
    "welded": welded_four_bar(MOTOR),
    "on the world": four_bar(MOTOR, ground=None),
    "rocker on the world": [*four_bar(MOTOR)[:-2], pin("d", None, "rocker", D), four_bar()[-1]],
}
PLACED = """double3 xformOp:translate = (2, 1, 0)
    double xformOp:rotateZ = 90
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ"]"""


def ramped(scene, robot=None, **targets):
    scene.sequence("p").step("go", [seq.ramp(targets, 1.0, robot=robot)])
    return scene.simulate_sequence("p")


@pytest.mark.parametrize("case", CRANK_ROCKERS)
def test_a_rocker_follows_its_crank_through_many_turns(tmp_path, case):
    scene = opened(tmp_path, *CRANK_ROCKERS[case])
    assert scene.check().ok
    for robot in (scene.robot, bt.Robot.from_usd(tmp_path / "linkage.usda")):
        assert robot.joint_names == ["a"]
        for angle in (*np.linspace(-7, 7, 29), 12345.6):
            assert point_on(robot.fk([angle], "rocker"), C)[::2] == pytest.approx(pin_c(angle), abs=1e-7)


def test_a_loop_keeps_the_side_on_which_it_is_built(tmp_path):
    below = (C[0], 2 - C[1])
    robot = opened(tmp_path, *four_bar(MOTOR, c=below)).robot
    assert point_on(robot.fk([2.0], "rocker"), below)[::2] == pytest.approx(pin_c(2.0, c=below), abs=1e-7)


def test_a_parallelogram_stays_one_through_its_flat_poses(tmp_path):
    scene = opened(tmp_path, *four_bar(**PARALLELOGRAM))
    for angle in np.linspace(-2 * math.pi, 2 * math.pi, 17):
        scene.set_joint_positions([angle])
        assert scene.robot.joint_names == ["a"]
        assert scene.link_pose("coupler")[1][1] == pytest.approx(0, abs=1e-6)
        assert scene.robot.fk([angle + 0.5], "coupler")[1][1] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("excluded", "ground"), [("slide", "base"), ("wrist", "base"), ("slide", None)])
def test_a_slider_follows_its_crank(tmp_path, excluded, ground):
    timeline = ramped(opened(tmp_path, *slider_crank(MOTOR, excluded=excluded, ground=ground)), a=8.0)
    for t in np.arange(0, 1.01, 0.05):
        (angle,) = timeline.sample(t)
        assert timeline.link_pose("slider", t)[0] == pytest.approx((slider_travel(angle), 0, 0), abs=1e-7)


@pytest.mark.parametrize("excluded", ["slide", "wrist"])
def test_a_cylinder_drives_its_crank_even_if_it_is_the_excluded_joint(tmp_path, excluded):
    robot = opened(tmp_path, *slider_crank(slide=[drive(instance="linear")], excluded=excluded)).robot
    assert robot.joint_names == ["slide"]
    assert robot.fk([slider_travel(0.9)], "crank")[1][1] == pytest.approx(math.sin(0.45), abs=1e-6)
    with pytest.raises(bt.BotrailError, match=rf"r/{excluded}: .* cannot close with slide at 0.2"):
        robot.fk([0.2])


def test_the_joint_with_the_strongest_drive_leads(tmp_path):
    assert opened(tmp_path, *four_bar(rocker=MOTOR)).robot.joint_names == ["d"]
    assert opened(tmp_path, *four_bar([drive(0, 0)], MOTOR)).robot.joint_names == ["d"]
    assert opened(tmp_path, *four_bar([drive(cap=100)], MOTOR)).robot.joint_names == ["d"]
    assert opened(tmp_path, *four_bar(MOTOR, MOTOR)).robot.joint_names == ["a"]
    assert opened(tmp_path, *five_bar()).robot.joint_names == ["left", "right"]


def test_a_mimic_may_follow_a_passive_joint_or_repeat_what_the_loop_does(tmp_path):
    pointer = bar("pointer", (1, 1), (1, 1.2)), pin("gear", "base", "pointer", (1, 1), mimic("d", 2))
    robot = opened(tmp_path, *four_bar(MOTOR), *pointer).robot
    swing = 2 * math.asin(robot.fk([2.0], "rocker")[1][1])
    assert abs(swing) > 0.1
    assert robot.fk([2.0], "pointer")[1][1] == pytest.approx(math.sin(swing))
    robot = opened(tmp_path, *four_bar(MOTOR, [mimic("a", 1)], **PARALLELOGRAM)).robot
    assert robot.fk([1.0], "coupler")[1][1] == pytest.approx(0, abs=1e-7)
    with pytest.raises(bt.BotrailError, match=r"r/closer: .* is rigid, so the drive of a cannot"):
        opened(tmp_path, *four_bar(MOTOR, [mimic("a", 1)])).robot  # noqa: B018


@pytest.mark.parametrize("excluded", ["inner", "heel"])
def test_springs_keep_an_adaptive_gripper_s_pads_parallel(tmp_path, excluded):
    robot = opened(tmp_path, *adaptive_gripper(excluded)).robot
    assert robot.joint_names == ["motor"]
    for angle in (0.0, 0.3, 0.78):
        x, z = turned((0.07, -0.05), (0.03, -0.01), angle) - (0.07, -0.05)
        assert np.concatenate(robot.fk([angle], "left_finger")) == pytest.approx((x, 0, z, 0, 0, 0, 1), abs=1e-7)
        assert np.concatenate(robot.fk([angle], "right_finger")) == pytest.approx((-x, 0, z, 0, 0, 0, 1), abs=1e-7)


@pytest.mark.parametrize("cap", [5, 0.2])
def test_opposed_springs_settle_where_physx_has_them(tmp_path, cap):
    parts = [part for part in five_bar() if '"right"' not in part and '"left_knee"' not in part]
    parts.append(pin("right", "base", "right_arm", D, drive(0.02, 0.02, cap, 30)))
    parts.append(pin("left_knee", "left_arm", "left_rod", (-0.1, 0.8), drive(0.03, 0.02, 5, -5)))
    weightless = 'def PhysicsScene "scene" {\nfloat physics:gravityMagnitude = 1e-9\n}'
    text = layer(*parts, beside=weightless).replace("targetPosition = 0.0", "targetPosition = 10")
    text = text.replace("bool physx", "float physxArticulation:sleepThreshold = 0\nbool physx")
    (expected,) = on_physx(text, ["/World/r/tool0"], 20.0, dt=0.005)
    robot = opened(tmp_path, *parts).robot
    assert robot.joint_names == ["left"]
    assert robot.fk([math.radians(10)], "tool0")[0] == pytest.approx(expected[0], abs=5e-4)


def test_a_pose_that_cannot_close_is_refused_wherever_it_is_asked_for(tmp_path):
    scene = opened(tmp_path, *four_bar(rocker=MOTOR, b=(0.0, 1.1)))
    message = "/World/r/closer: the loop that this joint closes cannot close with d at"
    with pytest.raises(bt.BotrailError, match=message):
        scene.set_joint_positions([1.0])
    assert scene.joint_positions == [0]
    with pytest.raises(bt.BotrailError, match=f"{message} .* at t = 0"):
        ramped(scene, d=1.0)
    with pytest.raises(bt.BotrailError, match=message):
        scene.add_segment("m", [1.0])


@pytest.mark.parametrize("limited", ["rocker", "closer"])
def test_the_limits_of_a_passive_joint_count(tmp_path, limited):
    robot = opened(tmp_path, *four_bar(MOTOR, **{limited: [limits(-30, 30)]}, **PARALLELOGRAM)).robot
    robot.fk([math.radians(30)])
    with pytest.raises(bt.BotrailError, match=r"r/closer: .* with a at 0.6 puts (d|closer) at 0.6, outside its limits"):
        robot.fk([0.6])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([part.replace(EXCLUDED, "") for part in four_bar()], "closed loop.*set physics:excludeFromArticulation"),
        (
            four_bar(MOTOR, [drive(0.01, 0, 1), 'uniform token drive:angular:physics:type = "acceleration"']),
            "closer: .*weak drive of d .*acceleration",
        ),
        (four_bar(kind="Distance"), "closer: a PhysicsDistanceJoint"),
        (four_bar(closer=["float physics:coneAngle0Limit = 20"], kind="Spherical"), "closer: a ball joint"),
        (
            [*four_bar()[:-1], four_bar()[-1].replace("localPos1 = (0.35, 0,", "localPos1 = (0.35, 0.01,")],
            "closer: .*cannot close.* 10 mm",
        ),
        (four_bar(rocker=MOTOR, b=(0.07, 1.06)), "closer: .*dead point"),
        (
            [*bolted(), bar("ball", A, B), pin("socket", "base", "ball", A, EXCLUDED, kind="Spherical")],
            "socket: a PhysicsSphericalJoint cannot be driven",
        ),
    ],
    ids=range(7),
)
def test_a_loop_that_cannot_be_made_right_is_refused_by_name(tmp_path, parts, message):
    with pytest.raises(bt.BotrailError, match=message):
        opened(tmp_path, *parts).robot  # noqa: B018


def test_an_excluded_joint_that_closes_no_loop_is_an_ordinary_one(tmp_path):
    robot = opened(tmp_path, *bolted(), bar("arm", A, B), pin("a", "base", "arm", A, EXCLUDED)).robot
    assert point_on(robot.fk([1.0], "arm"), B)[::2] == pytest.approx(turned(B, A, 1.0))


def test_ik_and_a_straight_line_go_through_passive_joints(tmp_path):
    scene = opened(tmp_path, *five_bar(), root="rel botrail:robot:toolLink = </World/r/tool0>")
    result = scene.robot.ik((0.27, 0, 0.55))
    assert result.converged
    assert result.iters < 20
    for pivot, knee, angle in zip((A, D), ((-0.1, 0.8), (0.5, 0.8)), result.q, strict=True):
        assert math.dist(turned(knee, pivot, angle), (0.27, 0.55)) == pytest.approx(math.hypot(0.3, 0.3), abs=1e-6)
    assert not scene.robot.ik((0.2, 0, 0.0)).converged


def test_a_plan_sees_what_a_passive_link_sweeps_through(tmp_path):
    scene = opened(tmp_path, *slider_crank(MOTOR, excluded="wrist"))
    # Half a turn takes the slider out and back, and only the slider reaches the wire.
    scene.add_box("wire", (0.002, 0.1, 0.1), (0.415, 0, 1.0))
    scene.add_segment("m", [math.pi])
    scene.sequence("p").step("go", [seq.motion("m")])
    with pytest.raises(bt.BotrailError, match=r"no path found.*hits 'wire'"):
        scene.simulate_sequence("p")


def test_only_a_stated_velocity_limit_of_a_passive_joint_slows_the_crank(tmp_path):
    def seconds(*rocker):
        fast = "float physxJoint:maxJointVelocity = 573"
        scene = opened(tmp_path, *four_bar([*MOTOR, fast], rocker, **PARALLELOGRAM))
        scene.add_segment("m", [1.0])
        scene.sequence("p").step("go", [seq.motion("m")])
        return scene.simulate_sequence("p").duration

    assert seconds() == pytest.approx(2 * math.sqrt(1 / 25), abs=0.011)
    assert seconds("float physxJoint:maxJointVelocity = 57.3") == pytest.approx(1 + 1 / 25, abs=0.011)


@pytest.mark.parametrize("case", ["pinned", "on the world"])
def test_a_loop_goes_with_its_station_and_is_saved(tmp_path, case):
    (tmp_path / "station.usda").write_text(layer(*CRANK_ROCKERS[case]))
    (tmp_path / "line.usda").write_text(
        '#usda 1.0\n(\ndefaultPrim = "Line"\nmetersPerUnit = 1\nupAxis = "Z"\n)\n'
        f'def Xform "Line" {{\ndef "st" (references = @station.usda@) {{\n{PLACED}\n}}\n}}'
    )
    scene = bt.Scene.open(tmp_path / "line.usda")
    scene.set_joint_positions([2.0])
    scene.save()
    timeline = ramped(bt.Scene.open(tmp_path / "line.usda"), a=4.0)
    for t, angle in ((0, 2.0), (1, 4.0)):
        x, z = pin_c(angle)
        assert point_on(timeline.link_pose("rocker", t), C) == pytest.approx((2, 1 + x, z), abs=1e-6)


def test_a_loop_on_the_world_rides_an_axis(tmp_path):
    scene = opened(tmp_path, *four_bar(MOTOR, ground=None))
    scene.add_linear_axis("rail", [], axis=(1, 0, 0), speed=0.5, range=(0, 1))
    scene.mount_robot("rail")
    scene.sequence("p").step("go", [seq.move_to("rail", 0.5), seq.ramp({"a": 2.0}, 1.0)])
    x, z = pin_c(2.0)
    assert point_on(scene.simulate_sequence("p").link_pose("rocker", 9), C) == pytest.approx((x + 0.5, 0, z), abs=1e-6)


def test_a_loop_is_loaded_into_a_cell(tmp_path):
    (tmp_path / "asset.usda").write_text(layer(*four_bar(MOTOR, ground=None)))
    scene = bt.Scene()
    scene.load_usd(tmp_path / "asset.usda")
    assert point_on(ramped(scene, a=2.0).link_pose("rocker", 1), C)[::2] == pytest.approx(pin_c(2.0), abs=1e-6)


def test_a_rigid_loop_has_no_joint_to_drive(tmp_path):
    struts = bar("left", A, C), bar("right", D, C), pin("a", "base", "left", A), pin("d", "base", "right", D)
    scene = opened(tmp_path, *bolted(), *struts, pin("closer", "left", "right", C, EXCLUDED))
    assert scene.robot.joint_names == []
    assert point_on(scene.link_pose("right"), C)[::2] == pytest.approx(C)


def test_a_loop_in_centimetres_with_y_up_is_the_same_loop(tmp_path):
    scaled = """double xformOp:rotateX = -90
        double3 xformOp:scale = (100, 100, 100)
        uniform token[] xformOpOrder = ["xformOp:rotateX", "xformOp:scale"]"""
    text = layer(*slider_crank(MOTOR, ground=None), root=scaled)
    (tmp_path / "cm.usda").write_text(text.replace("Unit = 1", "Unit = 0.01").replace('upAxis = "Z"', 'upAxis = "Y"'))
    for scene in (bt.Scene.open(tmp_path / "cm.usda"), bt.Scene(bt.Robot.from_usd(tmp_path / "cm.usda"))):
        assert ramped(scene, a=2.0).link_pose("slider", 1)[0] == pytest.approx((slider_travel(2.0), 0, 0), abs=1e-6)


def test_a_gripper_with_loops_is_bolted_on(tmp_path):
    gripper = opened(tmp_path, *adaptive_gripper()).robot
    arm = bt.Robot.from_usd(bundled("stages") / "arm.usda")
    robot = arm.attach_tool(gripper, prefix="g_")
    assert set(robot.joint_names) == {*arm.joint_names, "g_motor"}
    scene = bt.Scene(robot)
    scene.set_joint_positions({"j2": 0.4, "g_motor": 0.5})
    x, z = turned((0.07, -0.05), (0.03, -0.01), 0.5) - (0.07, -0.05)
    expected = point_on(scene.link_pose("g_base"), (x, z))
    assert scene.link_pose("g_left_finger")[0] == pytest.approx(expected, abs=1e-6)
    with pytest.raises(bt.BotrailError, match="r/a joins the tool to the world"):
        arm.attach_tool(opened(tmp_path, *four_bar(ground=None)).robot)


PENDULUM = bar("bob", A, (0.0, 0.6)), pin("hinge", None, "bob", A, drive())


def test_a_joint_to_the_world_opens_as_it_loads(tmp_path):
    scene = opened(tmp_path, *PENDULUM)
    loaded = bt.Robot.from_usd(tmp_path / "linkage.usda")
    assert scene.check().ok
    assert scene.robot.link_names == loaded.link_names == ["world", "bob"]
    assert np.concatenate(scene.robot.fk([0.7])) == pytest.approx(np.concatenate(loaded.fk([0.7])))
    scene.set_joint_positions([0.3])
    ramped(scene, hinge=0.7).export_usd(tmp_path / "bake.usda")
    baked = Usd.Stage.Open(str(tmp_path / "bake.usda"))
    matrix = UsdGeom.XformCache(baked.GetEndTimeCode()).GetLocalToWorldTransform(baked.GetPrimAtPath("/World/r/bob"))
    assert tuple(matrix.Transform((0, 0, 0.6)))[::2] == pytest.approx(turned((0, 0.6), A, 0.7), abs=1e-5)
    for stage in (baked, scene.stage):
        assert not stage.GetPrimAtPath("/World/r/hinge").HasAttribute("xformOpOrder")


def test_a_joint_to_the_world_goes_where_its_robot_is_put(tmp_path):
    scene = opened(tmp_path, bar("cart", A, B), pin("rail", None, "cart", A, kind="Prismatic", axis="X"))
    copy = bt.Scene(scene.robot, base_position=(1, 0, 0))
    scene.set_robot_base_pose((1, 0, 0))
    for each in (scene, copy):
        assert each.joint_positions == [0]
        assert ramped(each, rail=0.5).link_pose("cart", 1)[0] == pytest.approx((1.5, 0, 0))


def test_a_loop_in_an_arm_is_no_hand_and_its_load_is_the_motors(tmp_path):
    """The 1 kg wrist rides the coupler of a level parallelogram, whose cranks are 0.3 m long."""
    weak = drive(cap=8)
    wrist = bar("wrist", (0.3, 0.8), (0.5, 0.8)), pin("w", "coupler", "wrist", (0.3, 0.8), drive())
    parts = (
        *bolted(),
        bar("crank", (0, 1), (0.3, 1)),
        bar("rocker", (0, 0.6), (0.3, 0.6)),
        bar("coupler", (0.3, 1), (0.3, 0.6)),
        pin("a", "base", "crank", (0, 1), weak),
        pin("b", "crank", "coupler", (0.3, 1)),
        pin("d", "base", "rocker", (0, 0.6)),
        pin("closer", "coupler", "rocker", (0.3, 0.6), "uniform bool physics:excludeFromArticulation = 1"),
    )
    scene = opened(tmp_path, *parts, *wrist)
    assert scene.robot.tcp_link == "wrist"
    need = 9.81 * (0.15 + 0.15 + 0.3 + 0.3)
    assert any(f"a needs {need:.3g} N·m" in finding.message for finding in scene.check().findings)


@pytest.mark.parametrize("shift", [5.0, 0.25])
@pytest.mark.parametrize("posed", [False, True])
def test_a_slide_goes_with_a_station_that_is_moved_along_it(tmp_path, shift, posed):
    slide = pin("x", None, "car", (0, 1), drive(instance="linear"), limits(0, 1), kind="Prismatic", axis="X")
    (tmp_path / "station.usda").write_text(layer(bar("car", (0, 1), (0.1, 1)), slide, beside='def Cube "post" {}'))
    scene = bt.Scene()
    scene.load_usd(tmp_path / "station.usda", prefix="st")
    start = scene.link_pose("car")[0][0]
    scene.set_obstacle_pose("st", (shift, 0, 0))
    assert scene.joint_positions == pytest.approx([0])
    if posed:
        scene.set_joint_positions([0.2])
    assert ramped(scene, x=0.5).link_pose("car", 1)[0][0] == pytest.approx(start + shift + 0.5)


@pytest.mark.parametrize("stops", [[limits(-45, 45)], []])
def test_a_turntable_goes_with_a_station_that_is_turned_about_it(tmp_path, stops):
    table = pin("x", None, "car", (0, 1), drive(), *stops, axis="Z")
    (tmp_path / "station.usda").write_text(layer(bar("car", (0, 1), (0.5, 1)), table, beside='def Cube "post" {}'))
    scene = bt.Scene()
    scene.load_usd(tmp_path / "station.usda", prefix="st")
    scene.set_obstacle_pose("st", (0, 0, 0), (0, 0, math.sqrt(0.5), math.sqrt(0.5)))
    assert scene.joint_positions == pytest.approx([0], abs=1e-5)
    assert point_on(scene.link_pose("car"), (0.5, 1)) == pytest.approx((0, 0.5, 1), abs=1e-5)


def test_the_arms_of_a_five_bar_may_not_cross(tmp_path):
    wide = (part.replace("-40", "-120").replace("upperLimit = 40", "upperLimit = 120") for part in five_bar())
    scene = opened(tmp_path, *wide)
    scene.add_segment("cross", [-1.7, 1.7])
    scene.sequence("p").step("go", [seq.motion("cross")])
    with pytest.raises(bt.PlanningError, match="'r/left_arm' hits 'r/right_arm'"):
        scene.simulate_sequence("p")
