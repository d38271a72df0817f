import shutil

import pytest
import trimesh
from builders import bake, belt_scene, tracked_pick, where, write
from pxr import Gf, Usd, UsdGeom, UsdValidation

import botrail_usd as bt
from botrail_usd import seq


def station(path):
    scene = belt_scene(running=False)
    scene.add_beam_sensor("eye", (0.555, -0.3, 0.55), (0.555, 0.3, 0.55), watch=["box"])
    write(scene, ([seq.start("/World/Devices/belt")], seq.signal("eye")), ([seq.stop("belt")], None))
    scene.save(path)
    return path


def line(asset, instanceable=False):
    """The station twice; the second stands at y = 10, turned to run along +Y."""
    scene = bt.Scene()
    for name, y, turn in (("a", 0, 0), ("b", 10, 90)):
        prim = scene.stage.DefinePrim(f"/World/{name}")
        prim.GetReferences().AddReference(str(asset))
        UsdGeom.XformCommonAPI(prim).SetTranslate(Gf.Vec3d(0, y, 0))
        UsdGeom.XformCommonAPI(prim).SetRotate(Gf.Vec3f(0, 0, turn))
        prim.SetInstanceable(instanceable)
    return scene


def last_position(path, prim):
    stage = Usd.Stage.Open(str(path))
    matrix = UsdGeom.XformCache(stage.GetEndTimeCode()).GetLocalToWorldTransform(stage.GetPrimAtPath(prim))
    return tuple(matrix.ExtractTranslation())


@pytest.mark.parametrize("instanceable", [False, True])
def test_a_station_referenced_twice_works_and_animates_twice(tmp_path, instanceable):
    scene = line(station(tmp_path / "station.usda"), instanceable)
    timeline = scene.simulate_sequences(["a/main", "b/main"])
    assert timeline.step_span("b/main/s0").end == pytest.approx(1.0)
    assert where(timeline, "a/box") == pytest.approx((0.5, 0.0, 0.55))
    assert where(timeline, "b/box") == pytest.approx((0.0, 10.5, 0.55))
    timeline.export_usd(tmp_path / "bake.usda")
    assert last_position(tmp_path / "bake.usda", "/World/b/box") == pytest.approx((0.0, 10.5, 0.55))


def test_a_program_in_a_nested_cell_reaches_outward(tmp_path):
    scene = line(station(tmp_path / "station.usda"))
    scene.define_signal("go")
    scene.sequence("b/extra").step("call", [seq.set_signal("/World/Signals/go"), seq.start("belt")], seq.signal("eye"))
    stored = scene.prim("b/extra").GetChild("call").GetAttribute("botrail:step:actions").Get()
    assert list(stored) == ['set_signal("../go")', 'start("belt")']
    assert scene.simulate_sequence("b/extra").signal("go").rising_edges() == [0.0]


def test_a_save_keeps_references_that_travel_with_it_and_flattens_the_rest(tmp_path):
    scene = line(station(tmp_path / "project" / "parts" / "station.usda"))
    scene.save(tmp_path / "project" / "line.usda")
    scene.save(tmp_path / "elsewhere" / "line.usdc")
    assert "@./parts/station.usda@" in (tmp_path / "project" / "line.usda").read_text()
    shutil.move(tmp_path / "project", tmp_path / "moved")
    for path in (tmp_path / "moved" / "line.usda", tmp_path / "elsewhere" / "line.usdc"):
        assert bt.Scene.open(path).simulate_sequence("b/main").duration == pytest.approx(1.0)


def test_a_save_has_the_session_layers_edits(tmp_path):
    scene = bt.Scene.open(station(tmp_path / "station.usda"))
    scene.stage.SetEditTarget(scene.stage.GetSessionLayer())
    scene.set_obstacle_pose("box", (0.25, 0.0, 0.55))
    scene.remove_obstacle("bed")
    scene.save(tmp_path / "edited.usda")
    reopened = bt.Scene.open(tmp_path / "edited.usda")
    assert reopened.obstacle_names == ["box"]
    assert reopened.simulate_sequence("main").duration == pytest.approx(0.5)


def test_open_reads_the_files_as_they_are_now(tmp_path):
    line(station(tmp_path / "station.usda")).save(tmp_path / "line.usda")
    first = bt.Scene.open(tmp_path / "line.usda")
    first.add_box("unsaved", (1, 1, 1))
    changed = bt.Scene.open(tmp_path / "station.usda")
    changed.add_box("new", (1, 1, 1))
    changed.save(tmp_path / "station.usda")
    names = bt.Scene.open(tmp_path / "line.usda").obstacle_names
    assert "a/new" in names
    assert "unsaved" not in names


def test_a_mesh_is_saved_inside_the_stage(tmp_path):
    trimesh.creation.box((100, 200, 300)).export(tmp_path / "block.stl")
    scene = bt.Scene()
    scene.add_mesh("block", tmp_path / "block.stl", (0, 0, 1), scale=0.001)
    scene.save(tmp_path / "cell.usdc")
    (tmp_path / "block.stl").unlink()
    assert bt.Scene.open(tmp_path / "cell.usdc").physics_plan().rows[1]["mass_kg"] == pytest.approx(6.0)


def test_saved_and_animated_stages_pass_usds_validators(tmp_path):
    scene = tracked_pick()
    scene.save(tmp_path / "cell.usdc")
    scene.simulate_sequence("main").export_usd(tmp_path / "bake.usdc", fps=10)
    context = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    for name in ("cell.usdc", "bake.usdc"):
        assert [error.GetMessage() for error in context.Validate(Usd.Stage.Open(str(tmp_path / name)))] == []


def test_the_animation_shows_links_and_parts_where_the_timeline_has_them(tmp_path):
    scene = tracked_pick()
    timeline = scene.simulate_sequence("main")
    carton, hand = (scene.prim(name).GetPath() for name in ("carton", "panda/panda_hand"))
    scene.remove_obstacle("carton")
    timeline.export_usd(tmp_path / "bake.usdc", fps=25)
    stage = Usd.Stage.Open(str(tmp_path / "bake.usdc"))
    for frame in range(0, int(stage.GetEndTimeCode()), 7):
        cache = UsdGeom.XformCache(frame)
        for path, pose in (
            (carton, timeline.object_pose("carton", frame / 25)),
            (hand, timeline.link_pose("panda_hand", frame / 25)),
        ):
            matrix = cache.GetLocalToWorldTransform(stage.GetPrimAtPath(path))
            assert tuple(matrix.ExtractTranslation()) == pytest.approx(pose[0], abs=1e-6)


def test_a_part_left_behind_by_its_group_stays_behind_in_the_animation(tmp_path):
    scene = belt_scene()
    scene.add_box("box/note", (0.1, 0.1, 0.1), (0, 3, 0))
    scene.set_part("box/note", category="workpiece")
    bake(scene, 1.0).export_usd(tmp_path / "bake.usda")
    assert last_position(tmp_path / "bake.usda", "/World/box") == pytest.approx((0.5, 0, 0.55))
    assert last_position(tmp_path / "bake.usda", "/World/box/note") == pytest.approx((0, 3, 0))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.usda", None, "no such file"),
        ("notes.txt", b"hello", "not a USD file"),
        ("cell.usda", b"hello", "cannot be read as USD"),
        ("cell.usda", b"#usda 1.0\ndef Xform {", "cannot be read as USD"),
        ("cell.usdc", b"PXR-USDC" + bytes(20), "cannot be read as USD"),
        ("cell.usd", b"", "cannot be read as USD"),
    ],
)
def test_a_bad_file_is_one_clear_error(tmp_path, capfd, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(bt.BotrailError, match=f"{name}: {cause}") as error:
        bt.Scene.open(tmp_path / name)
    assert "SDF_FORMAT_ARGS" not in str(error.value)
    assert capfd.readouterr() == ("", "")


def test_a_missing_reference_stops_the_bake(tmp_path):
    line(station(tmp_path / "station.usda")).save(tmp_path / "line.usda")
    (tmp_path / "line.usda").write_text((tmp_path / "line.usda").read_text().replace("station.usda", "gone.usda"))
    with pytest.raises(bt.BotrailError, match=r"gone\.usda") as error:
        bt.Scene.open(tmp_path / "line.usda").simulate_sequences([])
    assert "SDF_FORMAT_ARGS" not in str(error.value)


def test_a_failed_save_leaves_nothing(tmp_path):
    (tmp_path / "folder.usda").mkdir()
    for name in ("cell.json", "folder.usda"):
        with pytest.raises(bt.BotrailError, match=name):
            bt.Scene().save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["folder.usda"]


def test_a_newer_format_is_refused():
    scene = bt.Scene()
    scene.stage.GetDefaultPrim().GetAttribute("botrail:cell:formatVersion").Set(2)
    with pytest.raises(bt.BotrailError, match=r"format 2.*upgrade"):
        scene.physics_plan()
