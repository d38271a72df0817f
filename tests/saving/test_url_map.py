"""Assets that are named by URL are found in local folders, and the user's files keep the URLs."""

import json
import shutil
import sys
import zipfile

import pytest
from layered_cells import PROGRAM, add_crate, changed, contents, layer_file
from pxr import Sdf, Usd

import botrail_usd as bt
from botrail_usd.api.scene.base import document_of
from botrail_usd.cli.main import app, main
from botrail_usd.files import bundled
from botrail_usd.usd.stage.usdz import zip_files
from botrail_usd.usd.stage.watching import WatchedStage

WEB, NUCLEUS = "https://assets.invalid/Isaac/4.5/", "omniverse://nucleus.invalid/Projects/"
URLS = [f"{WEB}Props/table.usda", f"{WEB}Env/rack.usda", f"{NUCLEUS}site.usda"]
OBSTACLES = ["column", "rack/bolt/head", "rack/shelf", "table/leg/foot", "table/top"]
PAINTED = f"""def Cube "top" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
    rel material:binding = </World/wood>
}}
def Material "wood" {{
    def Shader "grain" {{
        asset inputs:file = @./grain.png@
        asset inputs:mask = @{NUCLEUS}mask.png@
    }}
}}"""


def referring(name, asset, arc="references"):
    return f'def "{name}" (prepend {arc} = @{asset}@) {{}}'


@pytest.fixture(autouse=True)
def no_map_from_outside(monkeypatch):
    monkeypatch.delenv("BOTRAIL_URL_MAP", raising=False)


@pytest.fixture
def url_map(tmp_path):
    web, nucleus = tmp_path / "isaac assets", tmp_path / "projects"
    layer_file(web / "Props/table.usda", PAINTED, referring("leg", "../Parts/leg.usda"))
    layer_file(web / "Parts/leg.usda", 'def Cube "foot" {}')
    layer_file(web / "Env/rack.usda", 'def Cube "shelf" {}', referring("bolt", f"{NUCLEUS}bolt.usda"))
    layer_file(nucleus / "bolt.usda", 'def Cube "head" {}')
    layer_file(nucleus / "site.usda", 'def Cube "column" {}')
    (web / "Props/grain.png").write_bytes(b"grain")
    (nucleus / "mask.png").write_bytes(b"mask")
    return {WEB: web, NUCLEUS: nucleus}


@pytest.fixture
def cell(tmp_path):
    prims = PROGRAM, referring("table", URLS[0]), referring("rack", URLS[1], "payload")
    return layer_file(tmp_path / "cell/cell.usda", *prims, metadata=f"subLayers = [@{URLS[2]}@]")


@pytest.fixture
def scene(cell, url_map):
    return bt.Scene.open(cell, url_map=url_map)


def obstacles(scene):
    assert scene.check().ok
    return sorted(scene.obstacle_names)


def text_of(file):
    text = Sdf.Layer.OpenAsAnonymous(str(file)).ExportToString()
    assert "botrail_usd_urls" not in text
    assert "SDF_FORMAT_ARGS" not in text
    return text


def test_references_payloads_sublayers_textures_and_nested_urls_are_found(scene):
    assert obstacles(scene) == OBSTACLES
    assert "missing-asset" not in scene.check().to_markdown()
    assert scene.simulate_sequence("main").duration == pytest.approx(0.2)


def test_the_findings_list_the_prefixes_to_map(cell):
    findings = bt.Scene.open(cell).check().findings
    assert sorted(finding.message.split()[0] for finding in findings) == sorted(URLS)
    assert all(finding.cure.startswith(f"map {WEB} and {NUCLEUS} to local copies") for finding in findings)


def test_a_url_inside_a_mapped_asset_is_listed_too(cell, url_map):
    findings = bt.Scene.open(cell, url_map={WEB: url_map[WEB]}).check().findings
    missing = [finding for finding in findings if finding.code.startswith("missing")]
    assert sorted(finding.prim for finding in missing) == ["/", "/World/rack/bolt", "/World/table/wood/grain"]
    assert all(finding.cure.startswith(f"map {NUCLEUS} to a local copy") for finding in missing)


def test_a_path_that_leaves_the_prefix_is_a_url_to_map(cell, url_map):
    scene = bt.Scene.open(cell, url_map={f"{WEB}Props": url_map[WEB] / "Props"})
    [finding] = [finding for finding in scene.check().findings if finding.prim == "/World/table/leg"]
    assert finding.message.startswith(f"{WEB}Parts/leg.usda is a URL")


def test_a_file_that_the_folder_lacks_is_named(cell, url_map):
    (url_map[WEB] / "Env/rack.usda").unlink()
    with pytest.raises(bt.BotrailError, match=r"is mapped to .*isaac assets/Env/rack.usda, which is not there"):
        bt.Scene.open(cell, url_map=url_map).simulate_sequence("main")


def test_a_syntax_error_is_placed_in_the_local_file(cell, url_map):
    (url_map[WEB] / "Env/rack.usda").write_text("#usda 1.0\ndef Cube\n")
    assert f"{url_map[WEB]}/Env/rack.usda:" in bt.Scene.open(cell, url_map=url_map).check().findings[0].message


def test_the_longest_prefix_wins_and_ends_at_a_slash(cell, url_map, tmp_path):
    layer_file(tmp_path / "other/rack.usda", 'def Cube "bin" {}')
    more = {f"{WEB}Env": tmp_path / "other", f"{WEB}Pro": tmp_path / "other"}
    assert obstacles(bt.Scene.open(cell, url_map=url_map | more)) == ["column", "rack/bin", *OBSTACLES[3:]]


def test_one_scene_s_map_does_not_reach_another(scene, cell, url_map, tmp_path):
    shutil.copytree(url_map[NUCLEUS], tmp_path / "other")
    layer_file(tmp_path / "other/bolt.usda", 'def Cube "nut" {}')
    other = bt.Scene.open(cell, url_map=url_map | {NUCLEUS: tmp_path / "other"})
    assert "rack/bolt/nut" in obstacles(other)
    assert bt.Scene.open(cell).obstacle_names == []
    scene.stage.Reload()
    assert obstacles(scene) == OBSTACLES


def test_a_changed_asset_is_read_again(scene, cell, url_map):
    layer_file(url_map[NUCLEUS] / "bolt.usda", 'def Cube "nut" {}')
    assert "rack/bolt/nut" in obstacles(bt.Scene.open(cell, url_map=url_map))


def test_the_environment_gives_a_map_that_an_argument_adds_to(cell, url_map, monkeypatch, tmp_path):
    monkeypatch.setenv("BOTRAIL_URL_MAP", f"{WEB}={url_map[WEB]}; {NUCLEUS}={url_map[NUCLEUS]};")
    assert obstacles(bt.Scene.open(cell)) == OBSTACLES
    monkeypatch.setenv("BOTRAIL_URL_MAP", f"{WEB}={url_map[WEB]};{NUCLEUS}={tmp_path / 'gone'}")
    assert obstacles(bt.Scene.open(cell, url_map={NUCLEUS.rstrip("/"): url_map[NUCLEUS]})) == OBSTACLES


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"assets": "."}, "not the start of a URL"),
        ({"https://host/../..": "."}, "not the start of a URL"),
        ({WEB: "no/such/folder"}, "is no folder"),
        ({WEB: 3}, "expected the path"),
        (f"{WEB}=.", "must be a mapping"),
    ],
)
def test_a_bad_map_is_refused(cell, given, words):
    with pytest.raises(bt.BotrailError, match=words):
        bt.Scene.open(cell, url_map=given)


def test_a_bad_variable_is_named(cell, monkeypatch):
    monkeypatch.setenv("BOTRAIL_URL_MAP", WEB)
    with pytest.raises(bt.BotrailError, match=r"BOTRAIL_URL_MAP: .* is not PREFIX=FOLDER"):
        bt.Scene.open(cell)


def test_an_open_stage_takes_no_map(url_map):
    with pytest.raises(bt.BotrailError, match="give the file's path"):
        bt.Scene.open(Usd.Stage.CreateInMemory(), url_map=url_map)


def test_load_usd_follows_the_scene_s_map(cell, url_map, tmp_path):
    with pytest.raises(bt.BotrailError, match="is a URL, and nothing is fetched"):
        bt.Scene().load_usd(cell)
    scene = bt.Scene(url_map=url_map)
    assert sorted(scene.load_usd(cell)) == [f"cell/{name}" for name in OBSTACLES]
    assert sorted(scene.load_usd(URLS[1])) == ["rack/bolt/head", "rack/shelf"]
    scene.save(tmp_path / "line.usda")
    assert f"@{URLS[1]}@" in text_of(tmp_path / "line.usda")
    assert obstacles(bt.Scene.open(tmp_path / "line.usda", url_map=url_map)) == obstacles(scene)


def test_a_robot_takes_a_map_of_its_own(tmp_path):
    file = layer_file(tmp_path / "r.usda", referring("arm", f"{WEB}arm.usda"))
    assert bt.Robot.from_usd(file, url_map={WEB: bundled("stages")}).dof > 0
    with pytest.raises(bt.BotrailError, match="is a URL, and nothing is fetched"):
        bt.Robot.from_usd(file)


def test_a_robot_is_found_by_the_environment_s_map(tmp_path, monkeypatch):
    monkeypatch.setenv("BOTRAIL_URL_MAP", f"{WEB}={bundled('stages')}")
    joints = bt.Robot.from_usd(bundled("stages") / "arm.usda").joint_names
    assert bt.Robot.from_usd(layer_file(tmp_path / "r.usda", referring("arm", f"{WEB}arm.usda"))).joint_names == joints
    assert bt.Robot.from_usd(f"{WEB}arm.usda").joint_names == joints


@pytest.mark.parametrize("save", [bt.Scene.save, lambda scene: scene.stage.Save()])
def test_a_save_in_place_keeps_the_urls_and_touches_no_asset(scene, cell, tmp_path, save):
    before = contents(tmp_path)
    add_crate(scene)
    save(scene)
    assert changed(before, tmp_path) == ["cell/cell.usda"]
    assert all(f"@{url}@" in text_of(cell) for url in URLS)


def test_an_edit_of_a_mapped_sublayer_is_private_and_is_saved_in_its_local_file(scene, cell, url_map, tmp_path):
    part = layer_file(tmp_path / "cell/part.usda", 'def Cube "pin" {}')
    before = contents(tmp_path)
    with scene.edit("site"):
        scene.load_usd(part)
    assert obstacles(bt.Scene.open(cell, url_map=url_map)) == OBSTACLES
    assert [file.resolve() for file in scene.save().written] == [url_map[NUCLEUS] / "site.usda"]
    assert changed(before, tmp_path) == ["projects/site.usda"]
    assert "part/pin" in obstacles(bt.Scene.open(cell, url_map=url_map))
    assert "part/pin" in obstacles(bt.Scene.open(url_map[NUCLEUS] / "site.usda"))


def test_a_save_elsewhere_keeps_the_urls(scene, url_map, tmp_path):
    with scene.edit("session"):
        scene.add_box("crate", (1, 1, 1))
    scene.save(tmp_path / "away/copy.usda")
    assert all(f"@{url}@" in text_of(tmp_path / "away/copy.usda") for url in URLS)
    assert obstacles(bt.Scene.open(tmp_path / "away/copy.usda", url_map=url_map)) == sorted(["crate", *OBSTACLES])


def test_a_package_that_is_saved_in_place_keeps_the_urls(cell, url_map, tmp_path):
    zip_files({"cell.usda": cell}, tmp_path / "cell.usdz")
    scene = bt.Scene.open(tmp_path / "cell.usdz", url_map=url_map)
    add_crate(scene)
    scene.save()
    with zipfile.ZipFile(tmp_path / "cell.usdz") as package:
        assert package.namelist() == ["cell.usda"]
        assert all(f"@{url}@".encode() in package.read("cell.usda") for url in URLS)


def test_a_flat_file_needs_no_map(scene, tmp_path):
    scene.save(tmp_path / "flat.usda", flatten=True)
    assert "@./isaac assets/Props/grain.png@" in text_of(tmp_path / "flat.usda")
    assert f"@{NUCLEUS}mask.png@" in text_of(tmp_path / "flat.usda")
    assert obstacles(bt.Scene.open(tmp_path / "flat.usda")) == OBSTACLES


@pytest.mark.parametrize("name", ["cell.usda", "cell.usdz"])
def test_a_collected_cell_needs_neither_the_map_nor_its_folders(scene, url_map, tmp_path, name):
    scene.collect(tmp_path / "sent" / name)
    for folder in url_map.values():
        shutil.rmtree(folder)
    sent = bt.Scene.open(tmp_path / "sent" / name)
    assert obstacles(sent) == OBSTACLES
    assert "missing-asset" not in sent.check().to_markdown()
    assert not any(":" in file for file in contents(tmp_path / "sent"))


def test_no_output_replaces_a_mapped_file(scene, url_map):
    for write in (scene.save, scene.export_usd, scene.simulate_sequence("main").export_usd):
        with pytest.raises(bt.BotrailError, match="which the cell is made from"):
            write(url_map[NUCLEUS] / "bolt.usda")


def test_exports_hold_the_assets_as_they_were_baked(scene, tmp_path):
    timeline = scene.simulate_sequence("main")
    add_crate(scene, layer="site")
    timeline.export_usd(tmp_path / "bake.usda")
    scene.export_usd(tmp_path / "sim.usda", physics=bt.Physics(world=True))
    assert all(f'"{name}"' in text_of(tmp_path / "bake.usda") for name in ("column", "head", "foot"))
    assert "crate" not in text_of(tmp_path / "bake.usda")
    assert "head" in text_of(tmp_path / "sim.usda")
    assert sorted(contents(tmp_path / "sim_textures").values()) == [b"grain", b"mask"]


def test_the_studio_reads_the_files_again_by_the_same_map(scene, cell):
    watched = WatchedStage(document_of(scene))
    assert obstacles(bt.Scene.open(watched.read().stage)) == OBSTACLES
    cell.write_text(cell.read_text().replace('"table"', '"desk"'))
    assert watched.changed()
    assert "desk/leg/foot" in obstacles(bt.Scene.open(watched.read().stage))


def test_a_sweep_s_processes_have_the_assets(scene):
    study = bt.sweep(scene, {"rack/bolt/head.size": [1.0]}, processes=1, store=False, progress=False)
    assert [(row["error"], row["cycle_time"]) for row in study] == [(None, pytest.approx(0.2))]


def test_the_option_gives_the_map(cell, url_map, monkeypatch, capfd):
    options = [f"--url-map={prefix}={folder}" for prefix, folder in url_map.items()]
    monkeypatch.setattr(sys, "argv", ["botrail-usd", "bake", str(cell), "--json", *options])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert json.loads(capfd.readouterr().out)["cycle_time"] == pytest.approx(0.2)


def test_every_command_that_takes_a_stage_takes_the_option():
    for command in app.registered_commands:
        parameters = command.callback.__annotations__
        assert ("stage" in parameters) == ("urls" in parameters), command.callback.__name__


def test_no_output_goes_to_a_url(tmp_path, url_map, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = bt.Scene.open(URLS[2], url_map=url_map)
    scene.add_box("new", (1, 1, 1), (5, 0, 0))
    scene.sequence("wait").step("a", [], bt.seq.elapsed(0.1))
    before = sorted(tmp_path.iterdir())
    for write in (scene.save, scene.collect, scene.export_usd, scene.handoff):
        with pytest.raises(bt.BotrailError, match="is a URL"):
            write(URLS[2])
    assert sorted(tmp_path.iterdir()) == before
    scene.save()
    assert "new" in bt.Scene.open(tmp_path / "projects/site.usda").obstacle_names
