import subprocess
import sys

import numpy as np
import pytest
import trimesh

from botrail_usd.errors import BotrailError
from botrail_usd.usd.reading.mesh_files import load_mesh

BOX = trimesh.creation.box((0.1, 0.2, 0.3))
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
DAE = """<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit name="millimeter" meter="0.001"/><up_axis>Y_UP</up_axis></asset>
<library_effects><effect id="e"><profile_COMMON><technique sid="t"><phong>
  <diffuse><color>1 0 0 1</color></diffuse></phong></technique></profile_COMMON></effect></library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
  <source id="p"><float_array id="a" count="9">0 0 0 100 0 0 0 200 0</float_array>
    <technique_common><accessor source="#a" count="3" stride="3">
      <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
    </accessor></technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
  <triangles count="1" material="s"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w">
  <node id="outer"><translate>0 0 500</translate><node id="inner"><scale>2 1 1</scale>
    <instance_geometry url="#g"><bind_material><technique_common>
      <instance_material symbol="s" target="#m"/></technique_common></bind_material></instance_geometry>
  </node></node>
  <node id="mirrored"><scale>-1 1 1</scale><instance_geometry url="#g"/></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#w"/></scene>
</COLLADA>"""


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def two_colours(folder):
    saved(folder / "a.mtl", "newmtl red\nKd 1 0 0\nnewmtl blue\nKd 0 0 1\n")
    faces = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nusemtl red\nf 1 2 3\nusemtl blue\nf 1 2 4\n"
    return saved(folder / "a.obj", f"mtllib a.mtl\n{faces}")


@pytest.mark.parametrize(("name", "kind"), [("a.stl", "stl"), ("a.STL", "stl_ascii"), ("a.Obj", "obj")])
def test_a_box_keeps_its_size_and_winding(tmp_path, name, kind):
    (part,) = load_mesh(saved(tmp_path / name, BOX.export(file_type=kind)))
    assert np.ptp(part.vertices, axis=0) == pytest.approx((0.1, 0.2, 0.3))
    assert trimesh.Trimesh(part.vertices, part.faces).volume == pytest.approx(0.006)
    assert part.color is None


def test_a_dae_takes_its_unit_and_nodes_but_not_its_up_axis(tmp_path):
    placed, mirrored = load_mesh(saved(tmp_path / "a.DAE", DAE))
    assert placed.vertices[placed.faces[0]] == pytest.approx(np.array([(0, 0, 0.5), (0.2, 0, 0.5), (0, 0.2, 0.5)]))
    assert (placed.color, mirrored.color) == ((1, 0, 0), None)
    a, b, c = mirrored.vertices[mirrored.faces[0]]
    assert np.cross(b - a, c - a) == pytest.approx((0, 0, 0.02))


@pytest.mark.parametrize(
    ("old", "new"), [("<color>1 0 0 1</color>", '<texture texture="gone"/>'), ('target="#m"', 'target="#gone"')]
)
def test_a_broken_dae_material_costs_no_geometry(tmp_path, old, new):
    assert [part.color for part in load_mesh(saved(tmp_path / "a.dae", DAE.replace(old, new)))] == [None, None]


def test_an_obj_has_a_part_for_each_material(tmp_path):
    assert sorted(part.color for part in load_mesh(two_colours(tmp_path))) == [(0, 0, 1), (1, 0, 0)]


def test_colours_need_no_imaging_library(tmp_path):
    code = (
        "import sys; sys.modules['PIL'] = None; from botrail_usd.usd.reading.mesh_files import load_mesh;"
        "print([sorted(part.color for part in load_mesh(path) if part.color) for path in sys.argv[1:]])"
    )
    files = [two_colours(tmp_path), saved(tmp_path / "a.dae", DAE)]
    run = subprocess.run([sys.executable, "-c", code, *files], capture_output=True, text=True, check=False)
    assert (run.stderr, run.stdout) == ("", "[[(0.0, 0.0, 1.0), (1.0, 0.0, 0.0)], [(1.0, 0.0, 0.0)]]\n")


def test_a_missing_mtl_gives_no_colour_and_no_noise(tmp_path, capfd):
    text = "mtllib gone.mtl\nusemtl x\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"
    assert [part.color for part in load_mesh(saved(tmp_path / "a.obj", text))] == [None]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_obj_in_any_encoding(tmp_path, encoding):
    (part,) = load_mesh(saved(tmp_path / "a.obj", f"{TRIANGLE}# Größe\n".replace("\n", "\r\n").encode(encoding)))
    assert part.vertices[part.faces[0]].tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


def test_an_edited_file_is_read_again(tmp_path):
    assert load_mesh(saved(tmp_path / "a.obj", TRIANGLE))[0].vertices.max() == 1
    assert load_mesh(saved(tmp_path / "a.obj", TRIANGLE.replace("v 1", "v 2")))[0].vertices.max() == 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.stl", None, "no such file"),
        ("a.stl", b"", "empty"),
        ("a.stl", BOX.export(file_type="stl")[:-70], "damaged"),
        ("a.stl", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.obj", "v 0 0 0\n", "no triangles"),
        ("a.obj", TRIANGLE.replace("v 1", "v nan"), "not a readable OBJ"),
        ("a.obj", TRIANGLE.replace("2 3", "2 9"), "not a readable OBJ"),
        ("a.dae", DAE[:400], "not a readable DAE"),
        ("a.dae", DAE.replace('url="#g"/>', 'url="#gone"/>'), "not a readable DAE"),
        ("a.step", "ISO-10303-21;", "STL, OBJ or DAE"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        saved(tmp_path / name, content)
    with pytest.raises(BotrailError, match=f"{name}: .*{cause}"):
        load_mesh(tmp_path / name)


def test_a_dae_file_may_be_in_a_windows_encoding_but_may_not_declare_entities(tmp_path):
    (tmp_path / "a.dae").write_bytes(DAE.replace("outer", "Träger").encode("cp1252"))
    assert len(load_mesh(tmp_path / "a.dae")[0].faces) == 1
    (tmp_path / "a.dae").write_text(DAE.replace("<COLLADA", '<!DOCTYPE r [<!ENTITY a "b">]><COLLADA'))
    with pytest.raises(BotrailError, match=r"line 2: .*entities are not expanded"):
        load_mesh(tmp_path / "a.dae")


def test_too_many_triangles_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("botrail_usd.usd.reading.mesh_files.MAX_TRIANGLES", 11)
    BOX.export(tmp_path / "a.obj")
    with pytest.raises(BotrailError, match="12 triangles is past the limit of 11"):
        load_mesh(tmp_path / "a.obj")
