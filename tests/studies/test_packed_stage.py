import shutil

import pytest
from builders import arm_scene
from pxr import Gf, Sdf, Usd, UsdGeom
from sweep_cells import VELOCITY, along, belt, cycle

import botrail_usd as bt
from botrail_usd.files import bundled
from botrail_usd.usd.stage.overrides import Overrides
from botrail_usd.usd.stage.packed_stage import pack

LINE = """#usda 1.0
(
    defaultPrim = "Line"
    metersPerUnit = 1
    upAxis = "Z"
    subLayers = [@./site.usda@]
)
"""
SITE = """#usda 1.0
def Xform "Line" (prepend apiSchemas = ["BotrailCellAPI"]) {
    def "station" (
        instanceable = true
        variants = { string layout = "near" }
        prepend variantSets = "layout"
    ) {
        variantSet "layout" = {
            "near" (prepend references = @./parts/near.usda@) {}
            "far" (prepend payload = @parts/far.usdz@) {}
            "lost" (prepend references = @./parts/lost.usda@) {}
        }
    }
}
"""


def flat(stage):
    return stage.Flatten(addSourceFileComment=False).ExportToString()


def test_sublayers_references_variants_and_unsaved_edits_travel(tmp_path):
    home = tmp_path / "home"
    belt(1.0).save(home / "parts" / "near.usda")
    belt(2.0).save(home / "parts" / "far.usdz")
    (home / "line.usda").write_text(LINE)
    (home / "site.usda").write_text(SITE)
    scene = bt.Scene.open(home / "line.usda")
    near = Sdf.Layer.Find(str(home / "parts" / "near.usda"))
    near.GetAttributeAtPath("/World/Programs/main/dwell.botrail:step:transition").default = "elapsed(1.5)"

    def burn_the_files(done, total):
        if not done:
            shutil.rmtree(home)

    grid = {"station{layout}": ["near", "far", "lost"], f"station/{VELOCITY}": along(0.25)}
    near, far, lost = bt.sweep(scene, grid, processes=1, progress=burn_the_files)
    assert not home.exists()
    assert (near["cycle_time"] - 1.0, far["cycle_time"]) == (cycle(0.25, 1.0), cycle(0.25, 2.0))
    assert str(home / "parts" / "lost.usda") in lost["error"] and str(home / "site.usda") in lost["error"]


@pytest.mark.parametrize("name", ["pick_cell", "warehouse"])
def test_a_packed_stage_composes_as_its_source_and_has_one_digest(name, tmp_path):
    stages = [bt.Scene.open(bundled("stages") / f"{name}.usda").stage for _ in range(2)]
    for stage in stages:
        # Flattening numbers the prototypes as it likes.
        with Usd.EditContext(stage, stage.GetSessionLayer()):
            for prim in [prim for prim in stage.Traverse() if prim.IsInstance()]:
                prim.SetInstanceable(False)
    assert flat(pack(stages[0]).opened(tmp_path)) == flat(stages[0])
    assert pack(stages[0]).digest == pack(stages[1]).digest


def test_what_is_muted_unloaded_masked_deleted_or_offset_stays_so(tmp_path):
    def layer(name, text, heading=""):
        (tmp_path / f"{name}.usda").write_text(f"#usda 1.0\n(\n{heading}\n)\n{text}\n")
        return str(tmp_path / f"{name}.usda")

    layer("part", 'def "P" {\n def "inside" {}\n}', 'defaultPrim = "P"')
    layer("weak", 'def "a" (prepend references = @./part.usda@) {\n double x.timeSamples = {1: 2}\n}')
    muted = layer("muted", 'over "a" {\n int muted = 1\n}')
    body = """over "a" (delete references = @./part.usda@) {}
        def "b" (payload = @./part.usda@) {}
        def "c" (references = @`"./${NAME}.usda"`@) {}
        def "masked" {}"""
    heading = 'subLayers = [@./muted.usda@, @./weak.usda@ (offset = 5)]\nexpressionVariables = {string NAME = "part"}'
    stage = Usd.Stage.OpenMasked(layer("root", body, heading), Usd.StagePopulationMask(["/a", "/b", "/c"]))
    stage.MuteLayer(muted)
    stage.Unload("/b")
    in_memory = Sdf.Layer.CreateAnonymous()
    Sdf.CreatePrimInLayer(in_memory, "/a/new").specifier = Sdf.SpecifierDef
    stage.GetSessionLayer().subLayerPaths.append(in_memory.identifier)
    stage.GetSessionLayer().pseudoRoot.SetInfo("metersPerUnit", 0.001)
    (tmp_path / "away").mkdir()
    copy = pack(stage).opened(tmp_path / "away")
    assert [str(prim.GetPath()) for prim in copy.TraverseAll()] == ["/a", "/a/new", "/b", "/c", "/c/inside"]
    assert all(each.anonymous or "away" in each.realPath for each in copy.GetUsedLayers())
    assert copy.GetAttributeAtPath("/a.x").GetTimeSamples() == [6] and not copy.GetAttributeAtPath("/a.muted")
    assert UsdGeom.GetStageMetersPerUnit(copy) == 0.001


def test_names_reach_obstacles_and_joints_and_quaternions_are_xyzw(tmp_path):
    scene = arm_scene()
    scene.add_box("rack/v1.2", (1, 1, 1), (2, 0, 0), (0, 0, 1, 0))
    stage = pack(scene.stage).opened(tmp_path)
    robot = scene.robot_names[0]
    Overrides(stage).apply({"rack/v1.2.xformOp:orient": (1, 0, 0, 0), f"{robot}/panda_joint1.physics:upperLimit": 10})
    assert bt.Scene.open(stage).prim("rack/v1.2").GetAttribute("xformOp:orient").Get().imaginary == Gf.Vec3d(1, 0, 0)
    joint = next(prim for prim in stage.Traverse() if prim.GetName() == "panda_joint1")
    assert joint.GetAttribute("physics:upperLimit").Get() == 10
