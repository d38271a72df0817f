import numpy as np
import pytest
from builders import tracked_pick, write
from pxr import Gf, Usd, UsdGeom

import botrail_usd as bt
from botrail_usd.usd.baked.render_meshes import read_render_meshes


@pytest.fixture(scope="module")
def timeline():
    scene = tracked_pick()
    write(scene, 1.0, name="<b>side</b>")
    return scene.simulate_sequences(scene.sequence_names, physics=bt.Physics("bullet", world=True))


def baked(timeline, folder, **options):
    timeline.export_usd(folder / "bake.usdc", fps=20, **options)
    return Usd.Stage.Open(str(folder / "bake.usdc"))


def named(stage, group):
    return {prim.GetAttribute("bake:name").Get(): prim for prim in stage.GetPrimAtPath(f"/Bake/{group}").GetChildren()}


def test_the_layer_tells_what_the_timeline_does(timeline, tmp_path):
    stage = baked(timeline, tmp_path)
    eye, programs = named(stage, "Lanes")["eye"], named(stage, "Programs")
    color = stage.GetPrimAtPath("/World/Sensors/eye").GetAttribute("primvars:displayColor")
    for frame in range(int(stage.GetEndTimeCode()) - 1):
        on = timeline.signal("eye").value_at(frame / 20)
        assert eye.GetAttribute("bake:value").Get(frame) == on
        assert color.Get(frame)[0][1] == pytest.approx(0.9 if on else 0.15)
    assert [programs["main"].GetAttribute("bake:activeStep").Get(frame) for frame in (1, 25, 999)] == [
        "ready",
        "wait",
        "",
    ]
    assert list(programs["<b>side</b>"].GetAttribute("bake:steps").Get()) == ["s0"]
    assert named(stage, "Plan")["carton"].GetRelationship("bake:prims").GetTargets() == ["/World/carton"]
    assert list(stage.GetPrimAtPath("/Bake/Contacts").GetAttribute("bake:b").Get()) == [
        c["b"] for c in timeline.contacts
    ]


def test_its_camera_sees_the_whole_cell(timeline, tmp_path):
    stage = baked(timeline, tmp_path)
    view = UsdGeom.Camera(stage.GetPrimAtPath("/Bake/Camera")).GetCamera().frustum
    assert all(
        view.Intersects(Gf.Vec3d(*corner))
        for corner in [(0.64, -0.8, 0), (0.64, 0.8, 0.12), (-0.27, 0.65, 0), (0, 0, 0.8)]
    )


def test_a_clip_keeps_the_time_codes(timeline, tmp_path):
    stage = baked(timeline, tmp_path, start=1.0, end=2.0)
    moves = stage.GetPrimAtPath("/World/carton").GetAttribute("xformOp:translate")
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (20, 40)
    assert moves.GetTimeSamples() == list(range(20, 41))
    assert tuple(moves.Get(30)) == pytest.approx(timeline.object_pose("carton", 1.5)[0])
    with pytest.raises(bt.BotrailError, match="no part of this bake"):
        baked(timeline, tmp_path, start=99)


def test_a_bake_of_a_bake_has_one_story(timeline, tmp_path):
    baked(timeline, tmp_path)
    again = baked(bt.Scene.open(tmp_path / "bake.usdc").simulate_sequence("<b>side</b>"), tmp_path / "again")
    assert list(named(again, "Programs")) == ["<b>side</b>"]


def test_looks_are_in_their_bodys_frame_with_their_colour():
    scene = bt.Scene()
    scene.add_box("box", (0.2, 0.4, 0.6), (5, 0, 0), color=(1.0, 0.5, 0.0, 0.25))
    scene.add_zone_sensor("aid", (0, 0, 0), (1, 1, 1))
    timeline = scene.simulate_sequences([])
    [look] = read_render_meshes(timeline._source, timeline._recording.fold)
    assert (look.name, look.color, look.opacity) == ("box", (1.0, 0.5, 0.0), 0.25)
    assert np.abs(look.vertices) == pytest.approx(np.tile((0.1, 0.2, 0.3), (8, 1)))
