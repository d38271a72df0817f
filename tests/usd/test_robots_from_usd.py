import math

import pytest
from pxr import Usd, UsdPhysics, UsdShade

import botrail_usd as bt

ROOT = '(prepend apiSchemas = ["PhysicsArticulationRootAPI"])'
METRES = 'metersPerUnit = 1\nupAxis = "Z"'
TURNED = (0, 0, math.sqrt(0.5), math.sqrt(0.5))


def body(name, at=(0, 0, 0), inside="", size=0.1, schemas="", mass="float physics:mass = 1"):
    return f"""def Xform "{name}" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"{schemas}]) {{
        {mass}
        double3 xformOp:translate = {at}
        uniform token[] xformOpOrder = ["xformOp:translate"]
        def Cube "shape" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{
            double size = {size}
        }}
        {inside}
    }}\n"""


def joint(kind, name, body0, body1, at=(0, 0, 0), text="", meta=""):
    ends = "\n".join(f"rel physics:body{i} = </World/{end}>" for i, end in enumerate((body0, body1)) if end)
    return f'def Physics{kind}Joint "{name}" {meta} {{\n{ends}\npoint3f physics:localPos0 = {at}\n{text}\n}}\n'


def arm(name="bot", kind="Revolute", text="", extra="", meta=ROOT, anchored=True, unit=1, **tip):
    reach = (0, 0, 0.5 * unit)
    return (
        f'def Xform "{name}" {meta} {{\n{body("base", size=0.1 * unit)}{body("tip", reach, size=0.1 * unit, **tip)}'
        + joint(kind, "j", f"{name}/base", f"{name}/tip", reach, text)
        + joint("Fixed", "anchor", "", f"{name}/base") * anchored
        + f"{extra}\n}}\n"
    )


@pytest.fixture
def write(tmp_path):
    def written(text, header=METRES, name="robot"):
        path = tmp_path / f"{name}.usda"
        path.write_text(f'#usda 1.0\n(\ndefaultPrim = "World"\n{header}\n)\ndef Xform "World" {{\n{text}\n}}')
        return path

    return written


def locked(*axes):
    return "".join(f"float limit:{a}:physics:low = 1\nfloat limit:{a}:physics:high = -1\n" for a in axes)


def mass_of(scene, physics):
    return sum(row["mass_kg"] for row in scene.physics_plan(physics=physics).rows if row["name"] in scene.robot_names)


def test_several_robots_need_a_choice(write):
    path = write(arm("a") + arm("b", "Prismatic"))
    with pytest.raises(bt.BotrailError, match="articulation_root='/World/a' or '/World/b'"):
        bt.Robot.from_usd(path)
    with pytest.raises(bt.BotrailError, match="/World/c"):
        bt.Robot.from_usd(path, "/World/c")
    for choice in ("b", "/World/b", "/World/b/tip", "/World/b/anchor"):
        assert bt.Robot.from_usd(path, choice).fk([0.2], "tip")[0] == pytest.approx((0.2, 0, 0.5))


def test_an_unmarked_robot_leaves_its_surroundings_behind(write):
    floor = 'def Cube "floor" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {}\n'
    scene = bt.Scene(bt.Robot.from_usd(write(arm(meta="", extra=floor + body("prop")))))
    assert (scene.robot.link_names, scene.obstacle_names) == (["base", "tip"], [])


def test_a_d6_joint_needs_one_free_axis(write):
    text = locked("transX", "transY", "transZ", "rotX") + "float limit:rotY:physics:low = 10\n"
    with pytest.raises(bt.BotrailError, match=r"bot/j: .*2 free axes \(rotY, rotZ\)"):
        bt.Robot.from_usd(write(arm(kind="", text=text)))
    robot = bt.Robot.from_usd(write(arm(kind="", text=text + locked("rotZ"))))
    assert robot.joint_limits == [(math.radians(10), math.inf)]
    assert robot.fk([1.0])[1] == pytest.approx((0, math.sin(0.5), 0, math.cos(0.5)))


def test_a_newton_mimic_follows_its_leader(write):
    text = "rel newton:mimicJoint = </World/bot/j>\nfloat newton:mimicCoef0 = 0.1\nfloat newton:mimicCoef1 = -2"
    extra = body("other") + joint("Prismatic", "k", "bot/base", "bot/other", text=text)
    robot = bt.Robot.from_usd(write(arm(kind="Prismatic", extra=extra)))
    assert robot.fk([0.3], "other")[0] == pytest.approx((-0.5, 0, 0))


def test_vendor_limits_stand_in_for_unlimited_standard_ones(write):
    text = """float drive:angular:physics:maxForce = inf
        float urdf:limit:effort = 12
        float physxJoint:maxJointVelocity = 1000000
        float urdf:limit:velocity = 1.5"""
    (read,) = bt.Robot.from_usd(write(arm(text=text)))._model.actuated
    assert (read.max_effort, read.max_velocity) == (12, 1.5)


def test_a_pendulum_on_the_world_goes_where_it_is_put(write, world):
    path = write(body("bob", (0, 0, 1)) + joint("Revolute", "j", "", "bob", (0, 0, 1)))
    scene = bt.Scene(bt.Robot.from_usd(path), base_position=(2, 0, 0))
    assert scene.link_pose("bob")[0] == pytest.approx((2, 0, 1))
    assert scene.simulate_physics(0.2, physics=world(powered=True)).sample(0.2)[0] == pytest.approx(0, abs=0.01)


def test_a_y_up_robot_stands_upright(write):
    text = body("base", size=10) + body("tip", (0, 50, 0), size=10) + joint("Revolute", "j", "base", "tip", (0, 50, 0))
    scene = bt.Scene(bt.Robot.from_usd(write(text, header="")))
    assert scene.link_pose("tip")[0] == pytest.approx((0, 0, 0.5))


def test_masses_on_colliders_add_up(write, world):
    lump = """def Sphere "lump" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMassAPI"]) {
        float physics:mass = 3
    }"""
    robot = bt.Robot.from_usd(write(arm(inside=lump, mass="float physics:density = 500")))
    assert mass_of(bt.Scene(robot), world()) == pytest.approx(1 + 3 + 0.5)


@pytest.mark.parametrize("nested", [False, True])
def test_a_gripper_that_is_welded_on_joins_the_robot(write, nested):
    name = "bot/hand" if nested else "hand"
    hand = arm(name, "Prismatic", anchored=False).replace(f'"{name}"', '"hand"')
    path = write((arm(extra=hand) if nested else hand + arm()) + joint("Fixed", "weld", "bot/tip", f"{name}/base"))
    opened = bt.Scene.open(path)
    assert opened.robot_names == ["bot"]
    for scene in (opened, bt.Scene(opened.robot), bt.Scene(bt.Robot.from_usd(path))):
        assert scene.robot.joint_names == ["j", "hand_j"]
        scene.set_joint_positions([0, 0.1])
        scene.set_robot_base_pose((1, 0, 0))
        assert scene.link_pose("hand_tip")[0] == pytest.approx((1.1, 0, 1))


def test_a_tool_link_may_be_a_plain_frame(write):
    frame = """def Xform "tcp" {
        double3 xformOp:translate = (0, 0, 0.2)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }"""
    robot = bt.Robot.from_usd(write(arm(inside=frame, extra="rel botrail:robot:toolLink = </World/bot/tip/tcp>")))
    assert (robot.tcp_link, robot.fk([math.pi / 2])[0]) == ("tcp", pytest.approx((0, -0.2, 0.5)))


def test_a_base_that_nothing_holds_floats_only_on_its_own_stage(write):
    path = write(arm(anchored=False))
    scene = bt.Scene.open(path)
    scene.set_joint_positions([0.1])
    assert scene.robot._asset.robot.floating
    assert bt.Scene(scene.robot).robot._asset.robot.floating
    assert not bt.Scene(bt.Robot.from_usd(path)).robot._asset.robot.floating


def test_a_robot_with_a_missing_part_is_refused(write):
    with pytest.raises(bt.BotrailError, match=r"gone\.usd"):
        bt.Robot.from_usd(write(arm(extra='def "hand" (references = @gone.usd@) {}')))


@pytest.mark.parametrize("inherited", [False, True])
def test_materials_from_outside_the_root_come_along(write, tmp_path, inherited):
    looks = """def Material "red" {
        token outputs:surface.connect = </World/shader.outputs:surface>
    }
    def Shader "shader" {
        token outputs:surface
    }\n"""
    bind = "rel material:binding = </World/red>\n"
    path = write(looks + (bind + arm() if inherited else arm(inside=bind, schemas=', "MaterialBindingAPI"')))
    bt.Scene(bt.Robot.from_usd(path)).save(tmp_path / "cell.usda")
    path.unlink()
    stage = Usd.Stage.Open(str(tmp_path / "cell.usda"))
    material = UsdShade.MaterialBindingAPI(stage.GetPrimAtPath("/World/Robots/bot/tip/shape")).ComputeBoundMaterial()[0]
    assert material.ComputeSurfaceSource()[0].GetPrim().GetName() == "shader"
    assert bt.Scene.open(tmp_path / "cell.usda").robot.dof == 1


def test_a_tool_in_other_units_makes_one_articulation(write, world, tmp_path):
    header = 'metersPerUnit = 0.001\nkilogramsPerUnit = 0.5\nupAxis = "Z"'
    limits = "float physics:lowerLimit = 10\nfloat physics:upperLimit = 40"
    tool = bt.Robot.from_usd(write(arm("hand", "Prismatic", limits, unit=1000), header, "tool"))
    robot = bt.Robot.from_usd(write(arm())).attach_tool(tool, offset_position=(0, 0, 0.2), offset_quaternion=TURNED)
    bt.Scene(robot, base_position=(0, 0, 0.1)).save(tmp_path / "cell.usda")
    scene = bt.Scene.open(tmp_path / "cell.usda")
    assert (scene.robot.joint_names, scene.robot.tcp_link) == (["j", "hand_j"], "hand_tip")
    assert scene.robot.joint_limits[1] == pytest.approx((0.01, 0.04))
    assert scene.robot.fk([0, 0.03])[0] == pytest.approx((0, 0.03, 1.2), abs=1e-6)
    assert sum(prim.HasAPI(UsdPhysics.ArticulationRootAPI) for prim in scene.stage.Traverse()) == 1
    assert mass_of(scene, world()) == pytest.approx(3)
    timeline = scene.simulate_physics(0.3, physics=world(powered=True))
    assert list(timeline.sample(0.3)) == pytest.approx([0, 0.01], abs=0.002)


def test_a_tool_is_prefixed_and_mounted_as_asked(write):
    bot = bt.Robot.from_usd(write(arm()))
    robot = bot.attach_tool(bot, flange="base", mount="tip", tcp="base", prefix="t-")
    assert (robot.joint_names, robot.tcp_link, bot.dof) == (["j", "t-j"], "t-base", 1)
    assert robot.fk([0, 0])[0] == pytest.approx((0, 0, -0.5))
    with pytest.raises(bt.BotrailError, match="another prefix"):
        robot.attach_tool(bot, prefix="t-")
    with pytest.raises(bt.BotrailError, match="tpi"):
        bot.attach_tool(bot, flange="tpi")
