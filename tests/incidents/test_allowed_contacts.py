"""`allow_contact`, the schema behind it, and the UsdPhysics filters that count as it."""

import pytest
from builders import bake, cube, write
from gantries import fence, found, gantry, over_a_blank, ramp, through_a_fence
from pxr import UsdPhysics

import botrail_usd as bt
from botrail_usd import seq


def is_ok(scene, **options):
    return scene.simulate_sequences(scene.sequence_names, **options).ok


@pytest.mark.parametrize("robot", ["bot", "bot/hand", "hand", ["bot/quill", "bot/hand"]])
def test_a_robot_or_its_links_may_be_named_on_either_side(tmp_path, robot):
    scene = through_a_fence(tmp_path)
    scene.allow_contact("fence", robot)
    assert is_ok(scene)
    scene.disallow_contact(robot, "fence")
    assert not is_ok(scene)


def test_a_group_stands_for_all_below_it_and_nothing_else(tmp_path):
    scene = gantry(tmp_path)
    for name, x in (("curtain/a", 0.2), ("curtain/b", 0.4), ("wall", 0.6)):
        fence(scene, name, (0.01, 1, 1), (x, 0, 0.5))
    scene.allow_contact("bot", "curtain")
    assert found(bake(scene, ramp(2.0, x=1.0))) == [("collision", "bot/hand", "wall")]


def test_a_plan_goes_through_what_it_may_touch(tmp_path):
    scene = gantry(tmp_path)
    fence(scene, "curtain", (0.01, 8, 8), (0.5, 0, 0.5))
    scene.add_segment("through", [1.0, 0, 0.5])
    write(scene, ([seq.motion("through")], None))
    with pytest.raises(bt.PlanningError):
        is_ok(scene)
    scene.allow_contact("bot", "curtain")
    assert is_ok(scene)


def test_a_vise_clamps_a_blank_that_the_robot_holds(tmp_path, world):
    scene = over_a_blank(tmp_path)
    scene.add_box("jaw", (0.02, 0.1, 0.03), (0.1, 0, 0.116))
    scene.add_linear_axis("vise", ["jaw"], (-1, 0, 0), 0.1, (0, 0.1))
    write(scene, ramp(z=0.14), ([seq.attach("blank"), seq.move_to("vise", 0.075)], seq.device_done("vise")))
    with pytest.raises(bt.DeviceCollision):
        is_ok(scene, physics=world())
    scene.allow_contact("vise", "blank")
    assert is_ok(scene) and is_ok(scene, physics=world())


def test_a_robot_may_be_allowed_on_the_ground(tmp_path, world):
    scene = gantry(tmp_path)
    write(scene, ramp(z=-0.006))
    assert not is_ok(scene, physics=world())
    scene.allow_contact("ground", "bot/hand")
    assert is_ok(scene, physics=world())


def test_a_usdphysics_filter_counts(tmp_path):
    scene = through_a_fence(tmp_path)
    prims = scene.stage.Traverse()
    (path,) = (prim.GetPath() for prim in prims if prim.GetName() == "hand" and prim.HasAPI(UsdPhysics.RigidBodyAPI))
    UsdPhysics.FilteredPairsAPI.Apply(scene.prim("fence")).CreateFilteredPairsRel().AddTarget(path)
    assert is_ok(scene)


def test_it_holds_in_each_copy_of_a_referenced_station(tmp_path):
    station = bt.Scene()
    cube(station, "punch", (0, 0, 0.5))
    fence(station, "die", (0.3, 0.3, 0.1), (0, 0, 0.2))
    station.add_linear_axis("press", ["punch"], (0, 0, -1), 0.5, (0, 0.25))
    write(station, ([seq.move_to("press", 0.25)], seq.device_done("press")))
    station.allow_contact("press", "die")
    station.save(tmp_path / "station.usda")
    line = bt.Scene()
    for index in range(2):
        line.load_usd(tmp_path / "station.usda", prefix=f"st{index}")
        line.set_obstacle_pose(f"st{index}", (index, 0, 0))
    assert is_ok(line)
    line.disallow_contact("st1/press", "st1/die")
    line.save(tmp_path / "line.usda")
    opened = bt.Scene.open(tmp_path / "line.usda")
    assert found(opened.simulate_sequences(opened.sequence_names)) == [("collision", "st1/punch", "st1/die")]


def test_removing_a_thing_removes_its_contacts(tmp_path):
    scene = through_a_fence(tmp_path)
    scene.allow_contact("bot", "fence")
    scene.remove_obstacle("fence")
    fence(scene, "fence", (0.01, 1, 1), (0.5, 0, 0.5))
    assert not is_ok(scene)


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [("bot", "fense", "'fence'"), ("bot", [], "at least one"), ("ground", "ground", "only one side")],
)
def test_bad_names_are_refused_and_change_nothing(tmp_path, a, b, words):
    scene = through_a_fence(tmp_path)
    before = scene.stage.GetRootLayer().ExportToString()
    with pytest.raises(bt.BotrailError, match=words):
        scene.allow_contact(a, b)
    assert scene.stage.GetRootLayer().ExportToString() == before


def test_check_finds_a_target_that_is_gone(tmp_path):
    scene = through_a_fence(tmp_path)
    scene.allow_contact("bot", "fence")
    (prim,) = (prim for prim in scene.stage.Traverse() if prim.GetName() == "allowed_0")
    prim.GetRelationship("botrail:contact:second").SetTargets(["/World/gone"])
    assert any("/World/gone" in each.message for each in scene.check().findings if each.severity == "error")
