import math

import pytest
from builders import arm_scene, belt_scene, cube, write
from pxr import Sdf, Usd, UsdGeom, UsdPhysics

import botrail_usd as bt
from botrail_usd import seq


def station():
    scene = belt_scene()
    scene.add_beam_sensor("eye", (0.555, -0.3, 0.55), (0.555, 0.3, 0.55), watch=["box"])
    write(scene, ([], seq.signal("eye")), 0.5)
    return scene


def test_session_edits_are_saved_as_they_compose(tmp_path):
    scene = station()
    scene.prim("box").GetAttribute("xformOp:translate").Set((0, 0, 0.55), 0)
    scene.stage.SetEditTarget(scene.stage.GetSessionLayer())
    scene.set_obstacle_pose("box", (0.25, 0, 0.55))
    scene.sequence("main").step("last", transition=seq.elapsed(1))
    scene.remove_obstacle("bed")
    scene.save(tmp_path / "cell.usda")
    saved = bt.Scene.open(tmp_path / "cell.usda")
    assert saved.obstacle_names == ["box"]
    assert saved.simulate_sequence("main").step_spans == scene.simulate_sequence("main").step_spans


@pytest.mark.parametrize("muted", [False, True])
def test_a_sublayer_is_written_unless_it_is_muted(tmp_path, muted):
    extra = tmp_path / "extra.usda"
    extra.write_text('#usda 1.0\nover "World" {\n def Cube "extra" {\n}\n}\n')
    scene = station()
    scene.stage.GetRootLayer().subLayerPaths.append(str(extra))
    scene.stage.SetEditTarget(scene.stage.GetSessionLayer())
    cube(scene, "late", (9, 9, 9))
    if muted:
        scene.stage.MuteLayer(str(extra))
    scene.save(tmp_path / "cell.usda")
    scene.simulate_sequence("main").export_usd(tmp_path / "bake.usda")
    for name in ("cell.usda", "bake.usda"):
        assert bt.Scene.open(tmp_path / name).obstacle_names == ["extra"] * (not muted) + ["bed", "box", "late"]


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("step:transition", "step:transtion", "/World/Programs/main/s0.*did you mean 'botrail:step:transition'"),
        ("BotrailConveyorAPI", "BotrailConveyerAPI", "/World/Devices/belt.*did you mean 'BotrailConveyorAPI'"),
        ('"BotrailPartAPI"', "", "/World/bed.*add BotrailPartAPI"),
        ("rel botrail:sensor:watch = </World/box>", 'string botrail:sensor:watch = "box"', "must be a rel"),
    ],
)
def test_a_slip_of_the_hand_is_refused(tmp_path, right, wrong, words):
    (tmp_path / "cell.usda").write_text(station().stage.ExportToString().replace(right, wrong))
    with pytest.raises(bt.BotrailError, match=words):
        bt.Scene.open(tmp_path / "cell.usda").simulate_sequence("main")


@pytest.mark.parametrize(
    "call",
    [
        lambda scene: scene.save(None),
        lambda scene: scene.save("a\0.usda"),
        lambda scene: scene.simulate_sequence("main").export_usd(None),
        lambda scene: bt.Scene.open("x" * 5000),
        lambda scene: scene.remove_obstacle("/World"),
        lambda scene: scene.remove_obstacle("bed"),
        lambda scene: scene.add_box("speck", (1e-200,) * 3),
        lambda scene: cube(scene, "Devices/belt/roller", (0, 0, 0)),
        lambda scene: cube(scene, "Sensors/eye/housing", (0, 0, 0)),
        lambda scene: cube(scene, "Programs/main/box", (0, 0, 0)),
        lambda scene: scene.set_physics("/World/Devices/belt", friction=0.9),
        lambda scene: scene.set_part("box", model="\ud800"),
        lambda scene: scene.set_part("box", **{"": 1}),
    ],
)
def test_a_refusal_leaves_the_stage_as_it_was(call):
    scene = station()
    UsdPhysics.FixedJoint.Define(scene.stage, "/World/bolt").CreateBody0Rel().AddTarget("/World/bed")
    before = scene.stage.GetRootLayer().ExportToString()
    with pytest.raises(bt.BotrailError):
        call(scene)
    assert scene.stage.GetRootLayer().ExportToString() == before


def test_an_edit_target_across_a_reference_is_refused(tmp_path):
    station().save(tmp_path / "station.usda")
    scene = bt.Scene()
    prim = scene.stage.DefinePrim("/World/a")
    prim.GetReferences().AddReference(str(tmp_path / "station.usda"))
    node = prim.GetPrimIndex().rootNode.children[0]
    scene.stage.SetEditTarget(Usd.EditTarget(node.layerStack.layers[0], node))
    with pytest.raises(bt.BotrailError, match="across a reference"):
        cube(scene, "a/extra", (0, 0, 0))


def test_a_material_bound_in_the_same_block_is_inherited():
    scene = bt.Scene()
    cube(scene, "group/member", (0, 0, 0))
    with scene.edit():
        scene.set_physics("group", friction=0.1)
        scene.set_physics("group/member", restitution=0.3)
    [material] = scene.prim("group/member").GetRelationship("material:binding:physics").GetTargets()
    assert scene.stage.GetPrimAtPath(material).GetAttribute("physics:dynamicFriction").Get() == pytest.approx(0.1)


def test_an_obstacle_may_have_the_name_of_a_scope():
    scene = arm_scene()
    cube(scene, "Signals", (2, 0, 0))
    cube(scene, "Robots/stand", (3, 0, 0))
    scene.define_signal("flag")
    scene.remove_obstacle("Signals")
    scene.remove_obstacle("Robots")
    assert (scene.obstacle_names, scene.signal_names, scene.robot_names) == ([], ["flag"], ["panda"])
    assert scene.prim("panda_hand") == scene.prim("panda/panda_hand")


@pytest.mark.parametrize("order", [1, -1])
def test_a_frame_can_hold_obstacles(order):
    scene = bt.Scene()
    for add in [lambda: scene.add_frame("jig", (1, 2, 3)), lambda: cube(scene, "jig/pin", (4, 5, 6))][::order]:
        add()
    assert scene.frame("jig")[0] + scene.obstacle_pose("jig/pin")[0] == pytest.approx((1, 2, 3, 4, 5, 6))


def test_a_sensor_may_watch_a_group_that_was_emptied():
    scene = station()
    cube(scene, "parts/a", (0, 0, 5))
    scene.add_zone_sensor("zone", (0, 0, 5), (1, 1, 1), watch=["parts"])
    scene.remove_obstacle("parts/a")
    assert scene.simulate_sequence("main").signal("zone").high_spans() == []


def test_a_robot_outlives_edits_to_its_cell():
    scene = arm_scene()
    robot = scene.robot
    scene.set_robot_base_pose((1, 0, 0))
    assert bt.Scene(robot).link_pose("panda_link0")[0] == pytest.approx((0, 0, 0), abs=1e-9)
    scene.remove_robot("panda")
    with pytest.raises(bt.BotrailError, match="removed"):
        bt.Scene(robot)


def test_an_export_does_not_replay_the_animation_of_its_stage(tmp_path):
    scene = station()
    slide = scene.prim("bed").GetAttribute("xformOp:translate")
    slide.Set((2, 0, 0.45), 0)
    slide.Set((2, 5, 0.45), 10)
    scene.simulate_sequence("main").export_usd(tmp_path / "bake.usda")
    stage = Usd.Stage.Open(str(tmp_path / "bake.usda"))
    assert tuple(stage.GetAttributeAtPath(slide.GetPath()).Get(10)) == (2, 0, 0.45)


def test_a_setter_replaces_time_samples():
    scene = station()
    scene.set_physics("box", mass=2)
    mass = scene.prim("box").GetAttribute("physics:mass")
    mass.Set(3, 0)
    scene.set_physics("box", mass=4)
    assert mass.Get(0) == 4


def test_a_point_instancer_without_positions_is_refused_until_it_is_switched_off():
    scene = station()
    bolts = UsdGeom.PointInstancer.Define(scene.stage, "/World/bolts")
    bolts.CreatePrototypesRel().AddTarget(UsdGeom.Cube.Define(scene.stage, "/World/bolts/prototype").GetPath())
    bolts.CreateProtoIndicesAttr([0, 0])
    with pytest.raises(bt.BotrailError, match="/World/bolts: it has 2 protoIndices and 0 positions"):
        scene.simulate_sequence("main")
    scene.set_obstacle_enabled("bolts", False)
    assert scene.obstacle_names == ["bed", "box"]


def test_a_robot_can_be_taken_from_an_instance(tmp_path):
    arm_scene().save(tmp_path / "station.usdc")
    line = bt.Scene()
    prim = line.stage.DefinePrim("/World/a")
    prim.GetReferences().AddReference(str(tmp_path / "station.usdc"))
    prim.SetInstanceable(True)
    assert bt.Scene(line.robot, name="arm").joint_positions == pytest.approx(line.joint_positions)


def test_teaching_keeps_the_robot_that_was_read_and_any_other_edit_does_not():
    scene = arm_scene()
    model = scene.robot._model
    scene.add_segment("home")
    scene.sequence("main").step("go", [seq.motion("home")]).repeat(2).select("which").otherwise()
    assert scene.robot._model is model
    joint = next(prim for prim in scene.stage.Traverse() if prim.IsA(UsdPhysics.RevoluteJoint))
    for degrees in (20, 30):
        with scene.edit() if degrees == 20 else Sdf.ChangeBlock():
            joint.GetAttribute("physics:upperLimit").Set(degrees)
            scene.sequence("main").step(f"wait_{degrees}")
        assert scene.robot.joint_limits[0][1] == pytest.approx(math.radians(degrees))
