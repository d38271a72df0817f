import stat
import zipfile

import pytest
from layered_cells import add_crate, changed, contents, layer_file, layer_of
from pxr import Sdf, Usd

import botrail_usd as bt
from botrail_usd.usd.stage.save_batch import has_comments


def test_only_the_edited_layer_is_written(cell):
    before, scene = contents(cell.parent), bt.Scene.open(cell)
    add_crate(scene, layer="layout")
    report = scene.save()
    assert report.written == [cell.with_name("layout.usda")]
    assert str(report) == f"Wrote {cell.with_name('layout.usda')}"
    assert changed(before, cell.parent) == ["layout.usda"]
    assert "@./site/site.usda@ (offset = 3)" in cell.with_name("layout.usda").read_text()
    assert "crate" in bt.Scene.open(cell).obstacle_names
    assert scene.save().written == []


def test_an_unedited_layer_does_not_undo_what_someone_else_saved(cell):
    first, second = bt.Scene.open(cell), bt.Scene.open(cell)
    add_crate(first, "early")
    first.save()
    add_crate(second, "late", "layout")
    second.save(cell)
    add_crate(third := bt.Scene.open(cell), "last")
    third.save()
    assert first.save().written == []
    assert {"early", "late", "last"} <= set(bt.Scene.open(cell).obstacle_names)


def test_what_is_not_composed_survives(cell):
    scene = bt.Scene.open(cell)
    add_crate(scene, "muted", "layout")
    scene.stage.MuteLayer(str(cell.with_name("layout.usda")))
    scene.stage.Unload("/World/rack")
    add_crate(scene)
    assert "fence" not in scene.obstacle_names
    scene.save()
    again = bt.Scene.open(cell)
    again.prim("product").GetVariantSet("size").SetVariantSelection("small")
    again.stage.GetPrimAtPath("/World/spare").SetActive(True)
    expected = {"column", "fence", "muted", "crate", "spare", "product/small", "rack/shelf"}
    assert set(again.obstacle_names) == expected


def test_the_session_goes_into_the_root_layer_and_can_be_taken_out_again(cell):
    scene = bt.Scene.open(cell)
    add_crate(scene, layer="session")
    assert scene.save().written == [cell]
    assert all(text in cell.read_text() for text in ("crate", "@./layout.usda@", "@./parts/small.usda@"))
    scene.stage.GetSessionLayer().Clear()
    scene.save()
    assert "crate" not in cell.read_text()


def test_an_edit_to_a_referenced_layer_is_saved_there(cell):
    before, scene = contents(cell.parent), bt.Scene.open(cell)
    rack = layer_of(scene, "rack.usda")
    Sdf.CreatePrimInLayer(rack, "/World/shelf").active = False
    scene.save()
    assert changed(before, cell.parent) == ["parts/rack.usda"]
    assert not rack.dirty


def test_a_sublayer_in_memory_gets_a_file(cell):
    scene, draft = bt.Scene.open(cell), Sdf.Layer.CreateAnonymous("draft")
    scene.stage.GetRootLayer().subLayerPaths.append(draft.identifier)
    add_crate(scene, layer=draft)
    with pytest.warns(bt.BotrailWarning, match=r"had no file.*cell_layer1\.usda"):
        scene.save()
    add_crate(scene, "second", draft)
    assert scene.save().written == [cell.with_name("cell_layer1.usda")]
    assert {"crate", "second", "fence"} <= set(bt.Scene.open(cell).obstacle_names)


def test_flattening_in_place_is_asked_for(cell):
    scene = bt.Scene.open(cell)
    assert scene.save(flatten=True).flattened
    assert "fence" in cell.read_text()
    scene.save()
    assert "fence" not in cell.read_text()


@pytest.mark.parametrize(("form", "header"), [("usda", b"#usda"), ("usdc", b"PXR-USDC")])
def test_a_file_keeps_its_form_its_mode_and_its_link(cell, form, header):
    real, link = cell.parent / "store/v1.usd", cell.with_name("floor.usd")
    Sdf.Layer.FindOrOpen(str(layer_file(cell.parent / "store/v0.usda"))).Export(str(real), args={"format": form})
    real.chmod(0o640)
    link.symlink_to("store/v1.usd")
    scene = bt.Scene.open(layer_file(cell, metadata="subLayers = [@./floor.usd@]"))
    with scene.edit("floor"):
        scene.load_usd(cell.parent / "parts/small.usda")
    scene.save()
    assert link.is_symlink()
    assert real.read_bytes().startswith(header)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert bt.Scene.open(cell).obstacle_names == ["small/small"]


def test_comments_are_kept_beside_the_file(cell):
    site, scene = cell.parent / "site/site.usda", bt.Scene.open(cell)
    old = site.read_bytes()
    add_crate(scene, layer=site)
    with pytest.warns(bt.BotrailWarning, match=r"site\.usda had comments.*site\.backup1\.usda") as caught:
        report = scene.save()
    assert caught[0].filename == __file__
    assert report.kept[site].read_bytes() == old


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def 'a' {} # note", True),
        ("// note", True),
        ("/* note */", True),
        ('string s = "a \\" # b"', False),
        ('string s = """a\n# b"""', False),
        ("asset a = @https://host/a#b@", False),
        ('string s = "\\\\" # note', True),
    ],
)
def test_a_comment_is_told_from_text(text, expected):
    assert has_comments(f"#usda 1.0\n{text}\n".encode()) == expected


def test_a_file_that_someone_else_changed_is_kept(cell):
    scene = bt.Scene.open(cell)
    theirs = cell.read_text().replace("0.2", "0.3")
    cell.write_text(theirs)
    add_crate(scene)
    with pytest.warns(bt.BotrailWarning, match="changed by someone else"):
        assert scene.save().kept[cell].read_text() == theirs
    add_crate(scene, "second")
    assert scene.save().kept == {}


def test_paths_stay_as_their_author_wrote_them(cell):
    small = cell.parent / "parts/small.usda"
    paths = [f"@{small}@", "@https://host/a.png@", '@`"./${SITE}.png"`@', "@parts/label.png@", "@@"]
    scene = bt.Scene.open(layer_file(cell, f"asset[] files = [{', '.join(paths)}]"))
    scene.stage.DefinePrim("/World/new").GetReferences().AddReference(str(cell.parent / "parts/rack.usda"))
    scene.save()
    assert f"[{', '.join(paths)}]" in cell.read_text()
    assert "@./parts/rack.usda@" in cell.read_text()


def test_a_package_is_saved_with_its_layers(cell, tmp_path):
    package = tmp_path / "cell.usdz"
    bt.Scene.open(cell).collect(package)
    with zipfile.ZipFile(package) as old:
        before = {name: old.read(name) for name in old.namelist()}
    scene = bt.Scene.open(package)
    assert scene.save().written == []
    with scene.edit("layout"):
        scene.load_usd(layer_file(tmp_path / "stand.usda", 'def Cube "top" {}'))
    assert scene.save().written == [package]
    (tmp_path / "stand.usda").unlink()
    with zipfile.ZipFile(package) as new:
        assert [name for name in before if new.read(name) != before[name]] == ["layout.usda"]
    assert {"stand/top", "column", "rack/shelf"} <= set(bt.Scene.open(package).obstacle_names)


def test_sublayers_are_private_at_every_depth(cell):
    plain = Usd.Stage.Open(str(cell))
    first = bt.Scene.open(cell)
    add_crate(first, layer="site")
    second = bt.Scene.open(cell)
    assert "crate" not in second.obstacle_names
    assert not plain.GetPrimAtPath("/World/crate")
    assert second.save().written == []


def test_a_later_edit_to_a_sublayer_does_not_reach_a_timeline(cell, tmp_path):
    scene = bt.Scene.open(cell)
    add_crate(scene, "early", "site")
    timeline = scene.simulate_sequence("main")
    add_crate(scene, "late", "site")
    timeline.export_usd(tmp_path / "bake.usda")
    assert '"early"' in (tmp_path / "bake.usda").read_text()
    assert '"late"' not in (tmp_path / "bake.usda").read_text()


def test_saving_through_usd_itself_leaves_no_private_marks(cell):
    before, scene = contents(cell.parent), bt.Scene.open(cell)
    add_crate(scene, layer="layout")
    scene.stage.Save()
    assert changed(before, cell.parent) == ["layout.usda"]
    assert "@./site/site.usda@" in cell.with_name("layout.usda").read_text()
    assert scene.save().written == []


def test_a_scene_with_no_file_needs_a_path():
    with pytest.raises(bt.BotrailError, match="give a path"):
        bt.Scene().save()


def test_saving_through_usd_itself_leaves_what_someone_else_saved(cell):
    scene = bt.Scene.open(cell)
    add_crate(scene, layer="layout")
    scene.save()
    for file in (cell, cell.with_name("layout.usda")):
        file.write_text(file.read_text() + 'def "Theirs" {}\n')
    before = contents(cell.parent)
    scene.stage.Save()
    assert changed(before, cell.parent) == []


def test_a_reload_takes_what_is_on_disk_and_writes_nothing(cell):
    scene = bt.Scene.open(cell)
    stage = scene.stage
    add_crate(scene, "dropped", "site")
    cell.write_text(cell.read_text() + 'def Cube "theirs" {}\n')
    before = contents(cell.parent)
    stage.Reload()
    assert changed(before, cell.parent) == []
    add_crate(scene, layer="layout")
    assert scene.save().written == [cell.with_name("layout.usda")]
    assert {"theirs", "crate", "dropped"} & set(scene.obstacle_names) == {"theirs", "crate"}


def test_an_edit_to_a_payload_is_saved_after_it_is_unloaded(cell):
    scene = bt.Scene.open(cell)
    scene.load_usd(layer_file(cell.with_name("stand.usda"), 'def Cube "top" {}'))
    for name in ("rack.usda", "stand.usda"):
        Sdf.CreatePrimInLayer(layer_of(scene, name), "/World/added")
    scene.stage.Unload("/World/rack")
    assert {file.name for file in scene.save().written} == {"cell.usda", "rack.usda", "stand.usda"}


def test_an_edit_to_the_shared_layer_of_a_private_one_is_reported(cell):
    scene, shared = bt.Scene.open(cell), Sdf.Layer.FindOrOpen(str(cell.with_name("layout.usda")))
    Sdf.CreatePrimInLayer(shared, "/World/added")
    with pytest.warns(bt.BotrailWarning, match=r"layout\.usda has edits in a layer that is not this scene's"):
        assert scene.save().written == []


def test_the_session_leaves_the_expressions_and_relocates_of_the_root_layer(cell):
    layer_file(cell.with_name("pair.usda"), 'def Cube "a" {}', 'def Cube "b" {}')
    metadata = 'expressionVariables = { string PART = "pair" }\nrelocates = { </World/p/a>: </World/p/a2> }'
    scene = bt.Scene.open(layer_file(cell, 'def "p" (references = @`"./${PART}.usda"`@) {}', metadata=metadata))
    scene.stage.GetSessionLayer().relocates = [("/World/p/b", "/World/p/b2")]
    scene.save()
    assert '@`"./${PART}.usda"`@' in cell.read_text()
    assert bt.Scene.open(cell).obstacle_names == ["p/a2", "p/b2"]


def test_a_sublayer_that_is_referenced_too_shows_its_edits_in_both_places(cell):
    layer_file(cell.with_name("layout.usda"), 'def Xform "one" {}')
    twin = 'def "two" (references = @./layout.usda@</World/one>) {}'
    scene = bt.Scene.open(layer_file(cell, twin, metadata="subLayers = [@./layout.usda@]"))
    add_crate(scene, "one/crate", "layout")
    assert scene.save().written == [cell.with_name("layout.usda")]
    assert scene.obstacle_names == bt.Scene.open(cell).obstacle_names == ["one/crate", "two/crate"]


def test_a_stage_that_was_opened_through_a_linked_folder_finds_its_asset_by_either_name(cell, tmp_path):
    (tmp_path / "deep/er").mkdir(parents=True)
    (tmp_path / "deep/er/link").symlink_to(cell.parent)
    linked = tmp_path / "deep/er/link/cell.usda"
    scene = bt.Scene.open(Usd.Stage.Open(str(linked)))
    scene.load_usd(layer_file(tmp_path / "stand.usda", 'def Cube "top" {}'))
    scene.save(linked)
    assert "stand/top" in scene.obstacle_names
    assert "stand/top" in bt.Scene.open(linked).obstacle_names
