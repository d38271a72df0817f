import math
from contextlib import nullcontext

import numpy as np
import pytest
from builders import HOME, arm_scene, bake, belt_scene, cube, panda, where
from pxr import Usd, UsdGeom

import botrail_usd as bt
from botrail_usd import seq

QUARTER = (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5))


def masses(scene):
    return {row["name"]: row["mass_kg"] for row in scene.physics_plan().rows if row["kind"] != "ground"}


@pytest.fixture(params=["one by one", "in one edit", "millimetres, Y up"])
def authoring(request):
    scene = bt.Scene()
    if request.param.startswith("milli"):
        UsdGeom.SetStageMetersPerUnit(scene.stage, 0.001)
        UsdGeom.SetStageUpAxis(scene.stage, "Y")
    return scene, scene.edit() if request.param == "in one edit" else nullcontext()


def test_shapes_have_their_pose_and_size(authoring):
    scene, block = authoring
    with block:
        scene.add_box("box", (0.1, 0.2, 0.3), (1, 2, 3), QUARTER)
        scene.add_sphere("ball", 0.1, (0, 0, 1))
        scene.add_cylinder("drum", 0.1, 0.5, (0, 5, 1))
        scene.add_frame("datum", (4, 5, 6), QUARTER)
    assert (scene.obstacle_names, scene.frame_names) == (["box", "ball", "drum"], ["datum"])
    assert np.concatenate(scene.obstacle_pose("box")) == pytest.approx((1, 2, 3, *QUARTER))
    assert np.concatenate(scene.frame("datum")) == pytest.approx((4, 5, 6, *QUARTER))
    assert masses(scene) == pytest.approx({"box": 6.0, "ball": 4 / 3 * math.pi, "drum": 5 * math.pi})


@pytest.mark.parametrize("order", [1, -1], ids=["parent first", "child first"])
def test_an_obstacle_can_have_children(authoring, order):
    scene, block = authoring
    with block:
        for name, size, position in [("piece", (0.1, 0.2, 0.3), (1, 0, 0)), ("piece/lid", (0.1,) * 3, (1, 1, 1))][
            ::order
        ]:
            scene.add_box(name, size, position, QUARTER)
            scene.set_physics(name, friction=0.9)
    assert np.concatenate(scene.obstacle_pose("piece")) == pytest.approx((1, 0, 0, *QUARTER))
    assert np.concatenate(scene.obstacle_pose("piece/lid")) == pytest.approx((1, 1, 1, *QUARTER))
    assert masses(scene) == pytest.approx({"piece": 7.0})
    assert scene.prim("piece").GetTypeName() == "Xform"


def test_a_whole_cell_works_in_any_units(authoring, world):
    scene, block = authoring
    with block:
        scene.add_robot(panda(), base_position=(0, 2, 0), base_quaternion=QUARTER)
        scene.set_joint_positions(HOME)
        cube(scene, "box", (0, 0, 0.05), mass=2.0)
        scene.add_conveyor("belt", (1, 0, 0.1), (3, 0.4, 0.2), (0.5, 0, 0))
        scene.add_beam_sensor("eye", (0.555, -1, 0.05), (0.555, 1, 0.05), watch=["box"])
        scene.sequence("main").step("wait", transition=seq.signal("eye"))
    x, y, z = panda().fk(HOME)[0]
    assert scene.link_pose("panda_grasptarget")[0] == pytest.approx((-y, 2 + x, z), abs=1e-6)
    assert np.array(scene.robot.joint_limits) == pytest.approx(np.array(panda().joint_limits))
    assert masses(scene) == pytest.approx({"box": 2.0, "panda": 17.96})
    placed, original = scene.robot._model, panda()._model
    assert placed.links[3].stated.inertia == pytest.approx(original.links[3].stated.inertia)
    assert [j.max_effort for j in placed.actuated] == pytest.approx([j.max_effort for j in original.actuated])
    assert scene.simulate_sequence("main").duration == pytest.approx(1.0, abs=0.011)
    assert scene.simulate_sequence("main", physics=world()).duration == pytest.approx(1.05, abs=0.03)


def test_reading_inside_an_edit_sees_the_edit_so_far():
    scene = bt.Scene()
    with scene.edit():
        cube(scene, "a", (0, 0, 0))
        assert scene.obstacle_names == ["a"]
        cube(scene, "b", (1, 0, 0))
    assert scene.obstacle_names == ["a", "b"]


def test_a_shared_stage_is_edited_both_ways():
    stage = Usd.Stage.CreateInMemory()
    scene = bt.Scene.open(stage)
    cube(scene, "ours", (0, 0, 0))
    UsdGeom.Sphere.Define(stage, "/theirs")
    assert stage.GetPrimAtPath("/ours")
    assert scene.obstacle_names == ["ours", "theirs"]


def test_moving_a_group_moves_its_members_about_its_middle():
    scene = bt.Scene()
    cube(scene, "pair/a", (1, 0, 0))
    cube(scene, "pair/b", (3, 0, 0))
    assert scene.obstacle_pose("pair")[0] == pytest.approx((2, 0, 0))
    scene.set_obstacle_pose("pair", (0, 0, 1), QUARTER)
    assert scene.obstacle_pose("pair")[0] == pytest.approx((0, 0, 1))
    assert scene.obstacle_pose("pair/b")[0] == pytest.approx((0, 1, 1))


def test_several_robots_keep_their_own_joints():
    scene = arm_scene()
    scene.add_robot(scene.robot, "second arm", base_position=(2, 0, 0))
    scene.set_joint_positions({"panda_joint1": 1.0}, robot="second arm")
    assert scene.joint_positions_of("panda") == HOME
    assert scene.joint_positions_of("second arm") == [1.0, *HOME[1:]]
    shown = UsdGeom.XformCache().GetLocalToWorldTransform(scene.prim("second arm/panda_hand")).ExtractTranslation()
    assert tuple(shown) == pytest.approx(scene.link_pose("second arm/panda_hand")[0], abs=1e-6)
    with pytest.raises(bt.BotrailError, match=r"which robot.*second arm"):
        scene.link_pose("panda_hand")


def test_everything_can_be_removed_and_its_name_used_again():
    scene = arm_scene()
    for _ in range(2):
        cube(scene, "box", (1, 0, 0))
        scene.add_frame("datum")
        scene.add_zone_sensor("zone", (0, 0, 0), (1, 1, 1), watch=["box"])
        scene.add_conveyor("belt", (0, 0, 0), (1, 1, 1), (1, 0, 0))
        scene.define_signal("flag")
        scene.add_segment("move", HOME)
        scene.sequence("main").step("only")
        scene.remove_obstacle("box")
        assert not scene.simulate_sequence("main").signal("zone").value_at(0)
        for kind, name in {
            "frame": "datum",
            "sensor": "zone",
            "device": "belt",
            "signal": "flag",
            "motion": "move",
            "sequence": "main",
        }.items():
            getattr(scene, f"remove_{kind}")(name)
            assert getattr(scene, f"{kind}_names") == []
    scene.remove_robot("panda")
    assert scene.robot_names == scene.obstacle_names == []


def test_prim_tells_like_names_apart():
    scene = belt_scene()
    cube(scene, "belt", (0, 5, 0))
    assert scene.prim("belt", kind="device").GetPath() == "/World/Devices/belt"
    assert scene.prim("belt", kind="obstacle").GetPath() == "/World/belt"
    with pytest.raises(bt.BotrailError, match="kind='obstacle' or 'device'"):
        scene.prim("belt")


def test_names_usd_cannot_spell_work_in_programs():
    scene = belt_scene()
    scene.add_zone_sensor('2nd "eye"/x', (0.6, 0, 0.55), (0.1, 1, 1), watch="box")
    scene.sequence("my cycle").step("1. wait", transition=seq.signal('2nd "eye"/x'))
    assert scene.simulate_sequence("my cycle").step_spans == [("1. wait", 0.0, 1.0)]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s: cube(s, "box", (0, 0, 0)), "'box' is taken"),
        (lambda s: s.add_box("new/a", (1, 0, 1)), "above zero"),
        (lambda s: s.add_box("new", (1, 1, 1), (0, math.nan, 0)), "finite"),
        (lambda s: s.add_box("new", (1, 1, 1), (0, 0, 0), (0, 0, 0, 0)), "quaternion"),
        (lambda s: s.add_box("new", (1, 1, 1), color=(255, 0, 0)), "from 0 to 1"),
        (lambda s: s.add_box("a//b", (1, 1, 1)), "empty part"),
        (lambda s: s.add_mesh("new", "gone.stl"), "gone.stl"),
        (lambda s: s.define_signal("belt"), "taken by /World/Devices/belt"),
        (lambda s: s.add_zone_sensor("z", (0, 0, 0), (1, 1, 1), watch=["bxo"]), "'bxo'.*'box'"),
        (lambda s: s.add_beam_sensor("z", (0, 0, 0), (0, 0, 0)), "must not be zero"),
        (lambda s: s.set_physics("box", dynamic=True, mass=-1), "mass"),
        (lambda s: s.set_part("nothing", category="bin"), "nothing"),
        (lambda s: s.set_joint_positions([0.0]), "8 finite numbers"),
        (lambda s: s.set_joint_positions({"panda_joint1": 9}), "limits of panda_joint1"),
        (lambda s: s.add_segment("m", HOME, kind="line"), "cartesian_line"),
        (lambda s: s.add_robot(panda()), "'panda' is taken"),
        (lambda s: s.remove_robot("panda"), "used by /World/Motions/home"),
        (lambda s: s.sequence("main").step("s0"), "already"),
        (lambda s: s.sequence("main").step("s1", [seq.signal("belt")]), "expected an action"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, cause):
    scene = belt_scene()
    scene.add_robot(panda(), base_position=(0, 3, 0))
    scene.add_segment("home", HOME)
    assert where(bake(scene, 0.1), "box")[0] == pytest.approx(0.05)
    before = [str(prim.GetPath()) + str(prim.GetAuthoredPropertyNames()) for prim in scene.stage.Traverse()]
    with pytest.raises(bt.BotrailError, match=cause):
        call(scene)
    assert [str(prim.GetPath()) + str(prim.GetAuthoredPropertyNames()) for prim in scene.stage.Traverse()] == before
