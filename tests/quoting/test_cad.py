"""`fixture.step` is a blue plate of 400 x 200 x 20 mm with two nests, each of two red pins 50 mm high."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import bake, where
from pxr import Usd, UsdGeom

import botrail_usd as bt

FIXTURE = Path(__file__).with_name("fixture.step")
PINS = [f"fixture/{nest}/Führungsstift{copy}" for nest in ("Nest left", "Nest") for copy in ("", "_2")]


def size_of(scene, name):
    box = UsdGeom.BBoxCache(Usd.TimeCode.Default(), ["default"]).ComputeWorldBound(scene.prim(name))
    return np.array(box.ComputeAlignedRange().GetSize()) * UsdGeom.GetStageMetersPerUnit(scene.stage)


def changed(tmp_path, old, new):
    text = FIXTURE.read_text(encoding="utf-8")
    assert old in text
    (tmp_path / "fixture.step").write_text(text.replace(old, new), encoding="utf-8")
    return tmp_path / "fixture.step"


@pytest.mark.parametrize("unit", [1.0, 0.01])
def test_a_step_assembly_keeps_its_tree_names_colours_and_size(unit, tmp_path):
    scene = bt.Scene()
    UsdGeom.SetStageMetersPerUnit(scene.stage, unit)
    assert scene.load_cad(FIXTURE, position=(1, 0, 0)) == ["fixture/Base plate", *PINS]
    scene.save(tmp_path / "cell.usda")
    opened = bt.Scene.open(tmp_path / "cell.usda")
    assert size_of(opened, "fixture") == pytest.approx((0.4, 0.2, 0.07), abs=1e-6)
    assert opened.obstacle_pose(PINS[3])[0] == pytest.approx((1.3, 0.11, 0.02), abs=1e-6)
    assert len({opened.prim(pin).GetPrototype() for pin in PINS}) == len(opened.stage.GetPrototypes()) == 1
    meshes = opened.prim("fixture/Base plate"), opened.prim(PINS[0]).GetChild("_geometry")
    assert [tuple(mesh.GetAttribute("primvars:displayColor").Get()[0]) for mesh in meshes] == [(0, 0, 1), (1, 0, 0)]


def test_the_files_unit_is_read(tmp_path):
    scene = bt.Scene()
    scene.load_cad(changed(tmp_path, ".MILLI.", ".CENTI."))
    assert size_of(scene, "fixture") == pytest.approx((4, 2, 0.7), abs=1e-5)


def test_an_assembly_is_one_body_in_a_referenced_station(world, tmp_path):
    station, line = bt.Scene(), bt.Scene()
    station.load_cad(FIXTURE, position=(0, 0, 0.05))
    station.set_part("fixture", category="workpiece", mass_kg=3)
    station.save(tmp_path / "station.usda")
    line.load_usd(tmp_path / "station.usda")
    assert where(bake(line, 1.0, physics=world()), f"station/{PINS[0]}") == pytest.approx((0.05, 0.05, 0.02), abs=0.002)


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
def test_gltf_is_stood_upright_and_its_copies_are_instanced(suffix, tmp_path):
    model = trimesh.Scene()
    model.add_geometry(trimesh.creation.box((1, 2, 3)), node_name="a/b", geom_name="box")
    model.graph.update("c", geometry="box", matrix=trimesh.transformations.translation_matrix((0, 5, 0)))
    model.export(tmp_path / f"model{suffix}")
    scene = bt.Scene()
    assert scene.load_cad(tmp_path / f"model{suffix}") == ["model/a-b", "model/c"]
    assert size_of(scene, "model") == pytest.approx((1, 3, 7))
    assert len(scene.stage.GetPrototypes()) == 1
    scene.load_cad(tmp_path / f"model{suffix}", "as_it_is", up="Z")
    assert size_of(scene, "as_it_is") == pytest.approx((1, 7, 3))


def test_gltf_in_millimetres_is_warned_of_and_can_be_scaled(tmp_path):
    trimesh.creation.box((1200, 800, 700)).export(tmp_path / "table.glb")
    scene = bt.Scene()
    with pytest.warns(bt.BotrailWarning, match="1,200 m long"):
        scene.load_cad(tmp_path / "table.glb", "large")
    scene.load_cad(tmp_path / "table.glb", scale=0.001)
    assert size_of(scene, "table") == pytest.approx((1.2, 0.7, 0.8))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.step", b"solid cube\nendsolid\n", "not a STEP file"),
        ("a.step", b"", "empty"),
        ("a.step", FIXTURE.read_bytes()[:9000], "cut short"),
        ("a.step", FIXTURE.read_bytes().replace(b"#40 =", b"#9940 ="), "#40 is missing"),
        ("a.stp", b"ISO-10303-21;\nHEADER;\nENDSEC;\nDATA;\nENDSEC;\nEND-ISO-10303-21;\n", "no solid"),
        ("a.iges", b"x", "not STEP"),
        ("a.glb", b"glTF\2\0\0\0\xff\xff\0\0\4\0\0\0JSON{}  ", "cut short"),
        ("a.gltf", json.dumps({"extensionsRequired": ["KHR_draco_mesh_compression"]}).encode(), "compression"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_quietly_and_leaves_nothing(name, content, message, tmp_path, capfd):
    (tmp_path / name).write_bytes(content)
    scene = bt.Scene()
    with pytest.raises(bt.BotrailError, match=message):
        scene.load_cad(tmp_path / name)
    assert scene.obstacle_names == []
    assert capfd.readouterr() == ("", "")
