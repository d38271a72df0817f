import shutil

import numpy as np
import pytest
from builders import belt_scene, cube, tracked_pick, where
from pxr import Sdf, Usd, UsdGeom, UsdShade, UsdUtils, UsdValidation

import botrail_usd as bt
from botrail_usd.files import bundled

CELLS = ["pick_cell", "indexing_line", "lift", "shared_zone", "warehouse"]


def exported(scene, folder, **options):
    scene.export_usd(folder / "cell.usdc", **options)
    return Usd.Stage.Open(str(folder / "cell.usdc"))


def visible_bounds(stage):
    cache = UsdGeom.BBoxCache(Usd.TimeCode.Default(), ["default"])
    corners = [
        cache.ComputeWorldBound(prim).ComputeAlignedRange()
        for prim in stage.Traverse(Usd.TraverseInstanceProxies())
        if prim.IsA(UsdGeom.Gprim)
    ]
    return np.array(sorted(np.round([*box.min, *box.max], 2).tolist() for box in corners if not box.IsEmpty()))


@pytest.mark.parametrize("name", CELLS)
def test_an_exported_cell_is_valid_self_contained_and_still_runs(name, tmp_path):
    scene = bt.Scene.open(bundled("stages") / f"{name}.usda")
    stage = exported(scene, tmp_path)
    context = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    assert [
        e.GetMessage() for e in context.Validate(stage) if e.GetType() == UsdValidation.ValidationErrorType.Error
    ] == []
    layers, assets, missing = UsdUtils.ComputeAllDependencies(str(tmp_path / "cell.usdc"))
    assert (len(layers), assets, missing) == (1, [], [])
    again = bt.Scene.open(tmp_path / "cell.usdc")
    for kind in ("sensor", "device", "camera", "robot", "sequence"):
        assert sorted(getattr(again, f"{kind}_names")) == sorted(getattr(scene, f"{kind}_names"))
    cycles = [each.simulate_sequences(scene.sequence_names).duration for each in (scene, again)]
    assert cycles[1] == pytest.approx(cycles[0], rel=0.02)


def test_the_export_looks_like_the_cell(tmp_path):
    scene = tracked_pick()
    assert visible_bounds(exported(scene, tmp_path)) == pytest.approx(visible_bounds(scene.stage), abs=0.011)


def test_a_millimetre_y_up_cell_leaves_in_metres_with_z_up(tmp_path):
    scene = bt.Scene()
    UsdGeom.SetStageMetersPerUnit(scene.stage, 0.001)
    UsdGeom.SetStageUpAxis(scene.stage, "Y")
    scene.add_box("box", (0.1, 0.2, 0.3), (1, 2, 3))
    scene.add_camera("cam", (0, 0, 2), far=7.0)
    stage = exported(scene, tmp_path)
    assert visible_bounds(stage) == pytest.approx(np.array([[0.95, 1.9, 2.85, 1.05, 2.1, 3.15]]))
    assert bt.Scene.open(stage)._document.reader.cameras["cam"].far == pytest.approx(7.0)


def test_the_state_at_the_start(tmp_path):
    scene = tracked_pick()
    cube(scene, "bracket", scene.link_pose("panda_hand")[0], side=0.02)
    scene.attach("bracket", link="panda_hand")
    scene.add_camera("wrist", link="panda_hand")
    stage = exported(scene, tmp_path)
    belt = stage.GetPrimAtPath("/World/Belts/belt")
    assert tuple(belt.GetAttribute("physxSurfaceVelocity:surfaceVelocity").Get()) == pytest.approx((0, 0.15, 0))
    welds = {
        str(w.GetRelationship("physics:body1").GetTargets()[0]): w
        for w in stage.GetPrimAtPath("/World/Grasps").GetChildren()
    }
    enabled = {body: weld.GetAttribute("physics:jointEnabled").Get() for body, weld in welds.items()}
    assert enabled == {"/World/Dynamic/bracket": True, "/World/Dynamic/carton": False}
    assert stage.GetPrimAtPath("/World/Robots/panda/Links/panda_hand/wrist").IsA(UsdGeom.Camera)
    assert stage.GetPrimAtPath("/World/Static/wall").GetAttribute("botrail:part:category").Get() == "structure.wall"
    assert where(bt.Scene.open(stage).simulate_sequence("main"), "Dynamic/carton") == pytest.approx(
        (-0.12, 0.5, 0.122), abs=0.002
    )


def test_materials_and_their_textures_come_along(tmp_path):
    (tmp_path / "wood.png").write_bytes(b"picture")
    scene = belt_scene()
    material = UsdShade.Material.Define(scene.stage, "/World/wood")
    shader = UsdShade.Shader.Define(scene.stage, "/World/wood/texture")
    shader.CreateInput("file", Sdf.ValueTypeNames.Asset).Set(str(tmp_path / "wood.png"))
    material.CreateSurfaceOutput().ConnectToSource(shader.ConnectableAPI(), "rgb")
    UsdShade.MaterialBindingAPI.Apply(scene.prim("box")).Bind(material)
    scene.export_usd(tmp_path / "here" / "cell.usda")
    shutil.move(tmp_path / "here", tmp_path / "there")
    stage = Usd.Stage.Open(str(tmp_path / "there" / "cell.usda"))
    bound = UsdShade.MaterialBindingAPI(stage.GetPrimAtPath("/World/Dynamic/box/Visuals/box")).ComputeBoundMaterial()[0]
    assert bound.ComputeSurfaceSource()[0].GetInput("file").Get().resolvedPath == str(
        tmp_path / "there/cell_textures/0_wood.png"
    )
