import pytest
from builders import arm_scene
from layered_cells import add_crate, layer_file, layer_of
from pxr import Sdf

import botrail_usd as bt
from botrail_usd import seq


@pytest.mark.parametrize(
    "named", [lambda cell: "site", lambda cell: "site/site.usda", lambda cell: cell.parent / "site/site.usda"]
)
def test_a_layer_is_chosen_for_one_block(cell, named):
    scene = bt.Scene.open(cell)
    add_crate(scene, layer=named(cell))
    assert layer_of(scene, "site.usda").GetPrimAtPath("/World/crate")
    assert scene.stage.GetEditTarget().GetLayer() == scene.stage.GetRootLayer()


def test_an_unknown_layer_is_refused(cell):
    with pytest.raises(bt.BotrailError, match=r"no layer named 'layuot\.usda'; did you mean 'layout\.usda'"):
        add_crate(bt.Scene.open(cell), layer="layuot.usda")


def test_an_asset_path_is_relative_to_its_layer_at_once(cell):
    scene = bt.Scene.open(cell)
    with scene.edit("site"):
        scene.load_usd(cell.parent / "parts/small.usda")
    assert "@../parts/small.usda@" in layer_of(scene, "site.usda").ExportToString()


@pytest.mark.parametrize(
    ("strong", "weak"),
    [
        (lambda s: s.set_obstacle_pose("fence", (1, 0, 0)), lambda s: s.set_obstacle_pose("fence", (2, 0, 0))),
        (lambda s: s.set_physics("fence", mass=2), lambda s: s.set_physics("fence", mass=3)),
        (lambda s: s.set_physics("fence", friction=0.2), lambda s: s.set_physics("fence", friction=0.3)),
        (lambda s: s.set_physics("fence", dynamic=False), lambda s: s.set_physics("fence", dynamic=True)),
        (lambda s: s.set_part("fence", category="a"), lambda s: s.remove_part("fence")),
        (lambda s: s.prim("column").SetActive(True), lambda s: s.remove_obstacle("column")),
    ],
)
def test_a_hidden_edit_names_the_stronger_layer_every_time(cell, strong, weak):
    scene = bt.Scene.open(cell)
    strong(scene)
    scene.stage.SetEditTarget(layer_of(scene, "layout.usda"))
    with pytest.warns(bt.BotrailWarning, match=r"edit in layout\.usda has no effect, because cell\.usda"):
        weak(scene)
    with (
        pytest.warns(bt.BotrailWarning, match=r"cell\.usda has a stronger opinion on /World/(fence|column)"),
        scene.edit(),
    ):
        weak(scene)


def test_a_step_that_a_weaker_layer_would_put_first_is_reported(cell):
    scene = bt.Scene.open(cell)
    with (
        pytest.warns(bt.BotrailWarning, match=r"/World/main in layout\.usda comes before what cell\.usda"),
        scene.edit("layout"),
    ):
        scene.sequence("main").step("late")
    with scene.edit("layout"):
        scene.sequence("other").step("first").step("second")


def test_an_edit_that_shows_is_not_reported(cell):
    scene = bt.Scene.open(cell)
    scene.set_obstacle_pose("fence", (1, 0, 0))
    with scene.edit("layout"):
        scene.set_physics("fence", mass=3)
        scene.set_obstacle_pose("fence", (1, 0, 0))
    assert scene.prim("fence").GetAttribute("physics:mass").Get() == 3


@pytest.mark.parametrize(
    "refused",
    [
        lambda s: s.set_physics("fence", mass=2, contact_damping=5),
        lambda s: s.add_box("fence/post", (1, 1, 1)),
        lambda s: s.add_zone_sensor("eye", (0, 0, 0), (1, 1, 1), watch=["nothing"]),
        lambda s: s.sequence("main").step("wait", [seq.start("belt")]),
    ],
)
@pytest.mark.parametrize("in_block", [False, True])
def test_a_refused_call_leaves_nothing(cell, refused, in_block):
    scene = bt.Scene.open(cell)
    before = scene.stage.GetRootLayer().ExportToString()
    with pytest.raises(bt.BotrailError):
        if in_block:
            with scene.edit():
                refused(scene)
        else:
            refused(scene)
    assert scene.stage.GetRootLayer().ExportToString() == before
    assert (scene.sensor_names, scene.device_names) == ([], [])
    assert scene.save().written == []


def test_a_refused_call_keeps_the_earlier_edits_of_its_block(cell):
    scene = bt.Scene.open(cell)
    with scene.edit():
        scene.add_box("crate", (1, 1, 1))
        with pytest.raises(bt.BotrailError):
            scene.set_physics("crate", mass=2, contact_damping=5)
    assert not scene.prim("crate").HasAttribute("physics:mass")
    assert scene.save().written == [cell]


def test_a_removal_that_is_refused_half_way_puts_all_back_in_order(tmp_path):
    cubes = 'def Scope "Devices" {\ndef Cube "a" {}\ndef Cube "b" {}\ndef Cube "c" {}\n}'
    scene = bt.Scene.open(layer_file(tmp_path / "cell.usda", cubes))
    scene.add_linear_axis("slide", ["Devices/c"], (1, 0, 0), 1.0, (0, 1))
    before = scene.stage.GetRootLayer().ExportToString()
    with pytest.raises(bt.BotrailError, match="is used by"):
        scene.remove_obstacle("Devices")
    assert scene.stage.GetRootLayer().ExportToString() == before


def test_a_refused_call_in_a_variant_leaves_nothing(cell):
    scene = bt.Scene.open(cell)
    before = scene.stage.GetRootLayer().ExportToString()
    with scene.prim("product").GetVariantSet("size").GetVariantEditContext(), pytest.raises(bt.BotrailError):
        scene.set_physics("product", mass=2, contact_damping=5)
    assert scene.stage.GetRootLayer().ExportToString() == before


def test_a_snapshot_fits_the_same_file_and_no_other_cell(tmp_path):
    built = arm_scene()
    add_crate(built)
    built.sequence("main").repeat(2).step("turn", [seq.ramp({"panda_joint1": 1.0}, 0.5)], seq.elapsed(0.6))
    built.save(tmp_path / "cell.usda")
    first, second = (bt.Scene.open(tmp_path / "cell.usda") for _ in range(2))
    with first.open_rollout(["main"]) as one, second.open_rollout(["main"]) as other:
        one.tick(20)
        snapshot = one.snapshot()
        other.restore(snapshot)
        assert other.run().step_spans == one.run().step_spans
    Sdf.CreatePrimInLayer(second.stage.GetRootLayer(), "/World/crate").attributes["size"].default = 1.001
    with second.open_rollout(["main"]) as edited, pytest.raises(bt.BotrailError, match="same stage"):
        edited.restore(snapshot)
