import shutil

import pytest
from layered_cells import add_crate, changed, contents, layer_file
from pxr import Sdf

import botrail_usd as bt


def test_a_save_that_flattens_says_why_and_what_is_left_out(cell, tmp_path):
    with pytest.warns(bt.BotrailWarning, match=r"is outside.*inactive prims, the unselected variants"):
        assert bt.Scene.open(cell).save(tmp_path / "other/cell.usda").flattened


def test_a_save_beside_the_source_keeps_its_layers(cell):
    assert not bt.Scene.open(cell).save(cell.with_name("copy.usda")).flattened
    assert "@./layout.usda@" in cell.with_name("copy.usda").read_text()


def test_no_edit_is_left_behind(cell):
    scene, copy = bt.Scene.open(cell), cell.with_name("copy.usda")
    add_crate(scene, layer="layout")
    with pytest.raises(bt.BotrailError, match=r"leave behind the edits in layout\.usda"):
        scene.save(copy, flatten=False)
    assert not copy.exists()
    with pytest.warns(bt.BotrailWarning, match=r"layout\.usda has edits"):
        scene.save(copy)
    assert "crate" in bt.Scene.open(copy).obstacle_names
    scene.stage.MuteLayer(str(cell.with_name("layout.usda")))
    with pytest.warns(bt.BotrailWarning, match=r"without.*the edits in layout\.usda"):
        scene.save(copy, flatten=True)


@pytest.mark.parametrize("name", ["cell.usda", "renamed.usdc", "cell.usdz"])
def test_a_collected_cell_needs_nothing_else(cell, tmp_path, name):
    library = tmp_path / "library"
    for tile in (1001, 1002):
        layer_file(library / f"maps/top.{tile}.png")
    layer_file(library / "stands/stand.usda", 'def Cube "top" {}', "asset paint = @../maps/top.<UDIM>.png@")
    scene = bt.Scene.open(cell)
    with scene.edit("layout"):
        scene.load_usd(library / "stands/stand.usda")
    scene.load_usd(library / "stands/stand.usda", "second")
    add_crate(scene, layer="session")
    scene.stage.Unload("/World/rack")
    before = contents(cell.parent)
    scene.collect(tmp_path / "out" / name)
    assert changed(before, cell.parent) == []
    shutil.rmtree(cell.parent)
    shutil.rmtree(library)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    again = bt.Scene.open(moved / name)
    again.prim("product").GetVariantSet("size").SetVariantSelection("small")
    expected = {"column", "fence", "stand/top", "second/top", "crate", "product/small", "rack/shelf"}
    assert set(again.obstacle_names) == expected
    assert again.prim("rack").GetAttribute("label").Get().resolvedPath.startswith(str(moved))
    if name != "cell.usdz":
        assert (moved / "site/site.usda").read_bytes() == before["site/site.usda"]
        assert len(list(moved.glob("external/maps/top.100?.png"))) == 2


def test_a_package_can_be_collected_into_a_folder_and_referenced_whole(cell, tmp_path):
    bt.Scene.open(cell).collect(tmp_path / "cell.usdz")
    bt.Scene.open(tmp_path / "cell.usdz").collect(tmp_path / "unpacked/cell.usda")
    assert contents(tmp_path / "unpacked") == contents(cell.parent)
    line = bt.Scene()
    line.load_usd(tmp_path / "cell.usdz", "station")
    line.collect(tmp_path / "line/line.usda")
    assert sorted(contents(tmp_path / "line")) == ["external", "external/cell.usdz", "line.usda"]
    (tmp_path / "cell.usdz").unlink()
    assert "station/column" in bt.Scene.open(tmp_path / "line/line.usda").obstacle_names


def test_collecting_says_what_is_missing_and_keeps_what_it_displaces(cell, tmp_path):
    (cell.parent / "parts/label.png").unlink()
    theirs = layer_file(tmp_path / "out/layout.usda").read_bytes()
    with pytest.warns(bt.BotrailWarning) as caught:
        report = bt.Scene.open(cell).collect(tmp_path / "out/cell.usda")
    assert report.kept[tmp_path / "out/layout.usda"].read_bytes() == theirs
    assert "./label.png in rack.usda" in str(caught[-1].message)


def test_a_sublayer_named_by_an_expression_is_private_and_stays_an_expression(cell, tmp_path):
    metadata = 'expressionVariables = { string PLAN = "layout" }\nsubLayers = [@`"./${PLAN}.usda"`@]'
    scene = bt.Scene.open(layer_file(cell, metadata=metadata))
    add_crate(scene, layer="layout")
    assert "crate" not in bt.Scene.open(cell).obstacle_names
    scene.collect(tmp_path / "out/cell.usda")
    assert (tmp_path / "out/cell.usda").read_bytes() == cell.read_bytes()
    scene.save()
    scene.save(tmp_path / "up.usda")
    assert Sdf.Layer.FindOrOpen(str(tmp_path / "up.usda")).subLayerPaths == ['`"./line [old]/${PLAN}.usda"`']
    assert "crate" in bt.Scene.open(tmp_path / "up.usda").obstacle_names


def test_a_copy_does_not_take_in_what_someone_else_changed(cell):
    scene = bt.Scene.open(cell)
    layer_file(cell.with_name("layout.usda"))
    with pytest.warns(bt.BotrailWarning, match=r"layout\.usda was changed by someone else"):
        scene.save(cell.with_name("copy.usda"))
    assert "fence" in bt.Scene.open(cell.with_name("copy.usda")).obstacle_names


def test_the_clips_of_a_template_are_part_of_the_cell(cell, tmp_path):
    for number in (1, 2):
        layer_file(cell.parent / f"clips/c.{number}.usda", f"double wear.timeSamples = {{ {number}: {10 * number} }}")
    entries = ['string templateAssetPath = "./clips/c.#.usda"', 'string primPath = "/World"']
    entries += ["double templateStartTime = 1", "double templateEndTime = 2", "double templateStride = 1"]
    clips = "\n".join(["clips = { dictionary default = {", *entries, "} }"])
    scene = bt.Scene.open(layer_file(cell, f'def "tool" ({clips}) {{\ndouble wear\n}}'))
    with pytest.raises(bt.BotrailError, match=r"would replace c\.2\.usda"):
        scene.save(cell.parent / "clips/c.2.usda")
    scene.save(tmp_path / "root/cell.usda", flatten=False)
    scene.collect(tmp_path / "whole/cell.usda")
    for folder in ("root", "whole"):
        again = bt.Scene.open(tmp_path / folder / "cell.usda")
        assert again.stage.GetAttributeAtPath("/World/tool.wear").Get(2) == 20
