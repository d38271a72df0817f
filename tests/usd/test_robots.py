import math

import numpy as np
import pytest
from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.cell.robot import GripperDrive, Joint, Link, Mimic, RobotModel, ServoSettings
from botrail_usd.errors import BotrailError
from botrail_usd.files import bundled
from botrail_usd.geometry.shapes import Box
from botrail_usd.geometry.transforms import IDENTITY
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.physics import MaterialReader
from botrail_usd.usd.robots.find import robot_root
from botrail_usd.usd.robots.pose import link_transforms
from botrail_usd.usd.robots.read import read_robot
from botrail_usd.usd.robots.tool import default_tool_link

Types = Sdf.ValueTypeNames
# Centimetres and Y up, with nested and scaled links, and a slide whose bodies are swapped.
NESTED = """#usda 1.0
(defaultPrim = "World")
def Xform "World" {
  def Xform "bot" {
    def Xform "base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
      def Xform "offset" {
        double3 xformOp:translate = (0, 50, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
        def Xform "arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
          double xformOp:rotateY = 200
          double3 xformOp:scale = (2, 2, 2)
          uniform token[] xformOpOrder = ["xformOp:rotateY", "xformOp:scale"]
          def Cube "tip" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
            double3 xformOp:translate = (20, 0, 0)
            double3 xformOp:scale = (1, 2, 3)
            uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
          }
        }
      }
    }
    def Scope "joints" {
      def PhysicsPrismaticJoint "slide" {
        rel physics:body0 = </World/bot/base/offset/arm/tip>
        rel physics:body1 = </World/bot/base/offset/arm>
        point3f physics:localPos1 = (15, 0, 0)
        float physics:lowerLimit = -25
        float physics:upperLimit = 0
        float drive:linear:physics:maxForce = 500
      }
      def PhysicsRevoluteJoint "turn" {
        rel physics:body0 = </World/bot/base/offset>
        rel physics:body1 = </World/bot/base/offset/arm>
        uniform token physics:axis = "Y"
        float physics:lowerLimit = 10
        float physics:upperLimit = 300
        float drive:angular:physics:maxForce = 30000
      }
      def PhysicsFixedJoint "anchor" {
        rel physics:body1 = </World/bot/base>
      }
    }
  }
}
"""


def nested(marked="/World/bot"):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(NESTED)
    specs.apply_schemas(layer.GetPrimAtPath(marked), "PhysicsArticulationRootAPI")
    return Usd.Stage.Open(layer)


def arm(edits="", metres=1.0, metadata=""):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(
        f'#usda 1.0\n(metersPerUnit = {metres}\nupAxis = "Z")\ndef Xform "World" {{\ndef "bot" (\n'
        f"references = @{bundled('stages') / 'arm.usda'}@\n{metadata}\n) {{\n{edits}\n}}\n}}"
    )
    return Usd.Stage.Open(layer)


def read(stage, path="/World/bot"):
    space = StageSpace(stage)
    return read_robot(robot_root(stage.GetPrimAtPath(path)), "bot", space, MaterialReader(space))


def link_poses(robot, q=None):
    return Kinematics(robot.model).link_poses(np.array(robot.positions if q is None else q), robot.base_pose)


def pose_links(stage, q):
    robot = read(stage)
    for path, matrix in link_transforms(stage, robot, link_poses(robot, q), StageSpace(stage)).items():
        specs.set_transform(Sdf.CreatePrimInLayer(stage.GetRootLayer(), path), matrix)


def joint_edit(name, text):
    return f'over "joints" {{\nover "{name}" {{\n{text}\n}}\n}}'


def new_joint(kind, body0, body1):
    ends = "\n".join(f"rel physics:body{i} = </World/bot/{body}>" for i, body in enumerate((body0, body1)) if body)
    return f'def Physics{kind}Joint "extra" {{\n{ends}\n}}'


@pytest.mark.parametrize("marked", ["/World/bot", "/World/bot/base", "/World/bot/joints/anchor"])
def test_a_nested_robot_in_centimetres_reads_the_same_wherever_it_is_marked(marked):
    robot = read(nested(marked), marked)
    turn, slide = robot.model.actuated
    assert (robot.path, robot.model.link_names) == ("/World/bot", ("base", "arm", "tip"))
    assert (turn.lower, turn.upper) == (math.radians(10), math.radians(300))
    assert (turn.max_effort, slide.max_effort, slide.lower) == pytest.approx((3, 5, -0.25))
    assert robot.positions == pytest.approx((math.radians(200), -0.1), abs=1e-6)
    assert link_poses(robot, [math.pi / 2, -0.2])[2, :3] == pytest.approx((0, 0.5, 0.5))
    assert [len(link.colliders) for link in robot.model.links] == [0, 0, 1]
    assert robot.model.links[2].colliders[0].shape.size == pytest.approx((0.04, 0.08, 0.12))


def test_two_robots_under_one_prim_are_named_by_their_bases():
    stage = nested("/World/bot/joints/anchor")
    layer = stage.GetRootLayer()
    specs.define(layer, Sdf.Path("/World/bot/other"), "Cube", "PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI")
    first, second = read(stage, "/World/bot/joints/anchor"), read(stage, "/World/bot/other")
    assert (first.path, first.model.dof, second.path, second.model.dof) == ("/World/bot/base", 2, "/World/bot/other", 0)


def test_posing_nested_links_keeps_their_scale_and_reads_back():
    stage = nested()
    pose_links(stage, [1.0, -0.22])
    assert read(stage).positions.tolist() == [1.0, -0.22]
    assert StageSpace(stage).placement(stage.GetPrimAtPath("/World/bot/base/offset/arm/tip")).scale == pytest.approx(
        (0.02, 0.04, 0.06)
    )


@pytest.mark.parametrize(("metres", "scale"), [(0.001, (1000, 1000, 1000)), (1, (1, -1, 1))], ids=["mm", "mirrored"])
def test_a_scaled_root_keeps_the_robot(metres, scale):
    q = [0.3, 0.4, -0.5, 0.6, 0.7, -0.8, 0.02]
    stage, plain = arm(metres=metres), read(arm())
    UsdGeom.Xformable(stage.GetPrimAtPath("/World/bot")).AddScaleOp().Set(Gf.Vec3f(*scale))
    robot = read(stage)
    assert robot.positions == pytest.approx(plain.positions)
    assert [joint.max_effort for joint in robot.model.joints] == [joint.max_effort for joint in plain.model.joints]
    assert link_poses(robot, q)[:, :3] == pytest.approx(link_poses(plain, q)[:, :3] * np.sign(scale))
    pose_links(stage, q)
    assert read(stage).positions.tolist() == q


def test_joint_state_comes_before_the_pose_and_is_clamped():
    assert read(arm(joint_edit("j1", "float state:angular:physics:position = 200"))).positions[0] == math.radians(170)


def test_an_instanced_robot_is_read_through_its_proxies():
    stage = arm()
    stage.GetPrimAtPath("/World/bot").SetInstanceable(True)
    assert [len(link.colliders) for link in read(stage).model.links] == [
        len(link.colliders) for link in read(arm()).model.links
    ]


def test_trim_zones_and_disabled_shapes_are_not_colliders():
    edits = """over "base" {
      over "housing" {
        bool physics:collisionEnabled = false
      }
      def Cube "guard" (apiSchemas = ["BotrailZoneSensorAPI", "PhysicsCollisionAPI"]) {}
    }
    over "turret" {
      bool botrail:body:enabled = false
    }"""
    model = read(arm(edits)).model
    assert [collider.shape for collider in model.links[0].colliders] == [Box((0.26, 0.26, 0.025))]
    assert model.links[1].colliders == ()
    assert [collider.material.friction for collider in model.links[model.link_index("left_finger")].colliders] == [
        0.5,
        1,
    ]


def test_a_chain_of_mimics_leads_to_one_joint():
    stage = arm()
    for name, source, gearing, offset in (("j6", "j4", 2.0, 90.0), ("j4", "j1", -3.0, -45.0)):
        spec = Sdf.CreatePrimInLayer(stage.GetRootLayer(), f"/World/bot/joints/{name}")
        specs.apply_schemas(spec, "PhysxMimicJointAPI:rotY")
        specs.set_targets(spec, "physxMimicJoint:rotY:referenceJoint", [Sdf.Path(f"/World/bot/joints/{source}")])
        specs.set_attribute(spec, "physxMimicJoint:rotY:gearing", Types.Float, gearing)
        specs.set_attribute(spec, "physxMimicJoint:rotY:offset", Types.Float, offset)
    assert read(stage).model.joints[5].mimic == Mimic("j1", -6.0, -math.pi)


def test_settings_are_read():
    edits = """rel botrail:robot:toolLink = </World/bot/flange>
    double[] botrail:robot:jointPositions = [1, 0, 0, 0, 0, 0, 0.06005]
    double[] botrail:robot:maxAccelerations = [1, 2, 3, 4, 5, 6, 7]
    bool botrail:robot:dynamic = true
    bool botrail:robot:floatingBase = true
    double botrail:robot:armature = 0
    rel botrail:gripper:joints = </World/bot/joints/finger>
    double botrail:gripper:maxForce = 12"""
    robot = read(arm(edits, metadata='prepend apiSchemas = ["BotrailGripperDriveAPI"]'))
    assert (robot.model.link_names[robot.model.tool_link], robot.positions[0], robot.floating) == ("flange", 1, True)
    assert [joint.max_acceleration for joint in robot.model.actuated] == [1, 2, 3, 4, 5, 6, 7]
    assert (robot.servo, robot.gripper) == (ServoSettings(armature=0), GripperDrive(("finger",), 12))
    assert (read(arm()).servo, read(arm()).gripper) == (None, None)


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        (new_joint("Revolute", "left_finger", "right_finger"), "closed loop"),
        (new_joint("Fixed", "", "tcp"), "closed loop"),
        (new_joint("Revolute", "", "base"), "extra: a PhysicsRevoluteJoint to the world"),
        (new_joint("Fixed", "tcp", "gone"), "extra: physics:body1 is /World/bot/gone"),
        (
            new_joint("Spherical", "tcp", "ball") + '\ndef Sphere "ball" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}',
            "extra: a PhysicsSphericalJoint cannot be driven",
        ),
        (joint_edit("j3", "bool physics:jointEnabled = false"), "elbow: no joint connects"),
        (joint_edit("j3", "float physics:lowerLimit = 90"), "j3: physics:lowerLimit is above"),
        (joint_edit("j3", 'uniform token physics:axis = "W"'), "j3: physics:axis is 'W'"),
        (joint_edit("finger_mirror", "rel physxMimicJoint:rotX:referenceJoint = None"), "referenceJoint is empty"),
        ("rel botrail:robot:toolLink = </World/bot/tpc>", "toolLink .*did you mean '/World/bot/tcp'"),
        ("double[] botrail:robot:jointPositions = [0]", "jointPositions .*7 finite numbers"),
        ("double[] botrail:robot:jointPositions = [4, 0, 0, 0, 0, 0, 0]", "'j1' at 4, outside its limits"),
        ("double[] botrail:robot:maxAccelerations = [1, 0, 1, 1, 1, 1, 1]", "for 'j2'; it must be above zero"),
        ("double botrail:robot:maxForce = 0", "maxForce is 0"),
    ],
    ids=range(14),
)
def test_what_cannot_be_driven_is_refused_by_name(edits, message):
    with pytest.raises(BotrailError, match=message):
        read(arm(edits))


@pytest.mark.parametrize(
    ("tree", "tool"),
    [
        ("base>a a>b b-flange flange-camera_mount camera_mount-lens b-tool0", "tool0"),
        ("base>a a>hand hand>left left>left_tip hand>right right>right_tip hand-grasp_frame", "grasp_frame"),
        ("base>a a>strut a>b b>c c>d d>e e-plate plate-nozzle", "nozzle"),
        ("base>left base>right", "base"),
    ],
)
def test_the_default_tool_link(tree, tool):
    """`a>b` is a moving joint, and `a-b` a fixed one."""
    names, joints = ["base"], []
    for word in tree.split():
        parent, child = word.replace(">", "-").split("-")
        joints.append(
            Joint(word, word, "revolute" if ">" in word else "fixed", names.index(parent), IDENTITY, IDENTITY)
        )
        names.append(child)
    assert (
        names[default_tool_link(RobotModel("r", tuple(Link(name, name, ()) for name in names), tuple(joints), 0))]
        == tool
    )
