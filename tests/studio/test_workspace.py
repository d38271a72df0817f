"""The studio's edits, without a browser."""

import math
import random

import numpy as np
import pytest
from layered_cells import contents, layer_file
from pxr import UsdGeom
from studio_cells import STAGES, belt_cell, copied_stage, saved

import botrail_usd as bt
from botrail_usd.api.scene.base import document_of
from botrail_usd.geometry.transforms import about_axis, angle_between, compose, make_pose
from botrail_usd.usd.stage.watching import WatchedStage
from botrail_usd.viewer.content import edits
from botrail_usd.viewer.content.workspace import Workspace

SPEED = "botrail:conveyor:velocity"
NUDGE = compose(make_pose((0.01, -0.02, 0.015)), about_axis((0.0, 0.0, 1.0), 0.05))


def opened(source):
    scene = source if isinstance(source, bt.Scene) else bt.Scene.open(source)
    return Workspace(WatchedStage(document_of(scene)))


def thing(workspace, name):
    return next(each for each in workspace.shown.things if each.name == name)


def poses(workspace):
    return {each.path: each.pose for each in workspace.shown.things if each.pose is not None}


def assert_same_poses(found, expected):
    assert found.keys() == expected.keys()
    for path, pose in expected.items():
        assert max(math.dist(found[path][:3], pose[:3]), angle_between(found[path], pose)) < 1e-5, path


def over(base, folder):
    return layer_file(folder / "root.usda", metadata=f"subLayers = [@./{base.name}@]")


@pytest.mark.parametrize("stage", ["pick_cell", "warehouse", "indexing_line", "lift"])
def test_moves_of_every_kind_are_saved_as_shown_and_undone_to_the_letter(tmp_path, stage):
    file = copied_stage(tmp_path, stage)
    workspace = opened(file)
    text = workspace.copy.as_one_layer()
    start = poses(workspace)
    movable = [each for each in workspace.shown.things if not edits.why_immovable(workspace, each)]
    random.Random(0).shuffle(movable)
    for name in {each.noun: each.name for each in movable}.values():
        chosen = thing(workspace, name)
        edits.move(workspace, chosen, compose(chosen.pose, NUDGE))
    assert len(workspace.copy.done) >= 4
    workspace.save()
    assert_same_poses(poses(opened(file)), poses(workspace))
    for body, meshes in opened(file).shown.meshes.items():
        for fresh, kept in zip(meshes, workspace.shown.meshes[body], strict=True):
            assert kept.vertices == pytest.approx(fresh.vertices, abs=1e-5)
    while workspace.copy.done:
        workspace.undo()
    assert_same_poses(poses(workspace), start)
    assert workspace.copy.as_one_layer() == text


def test_an_edit_reads_the_looks_of_the_other_bodies_no_more():
    workspace = opened(STAGES / "pick_cell.usda")
    before = workspace.shown.meshes
    pallet = thing(workspace, "pallet")
    edits.type_pose(workspace, pallet, "yaw", "10")
    assert [body for body, meshes in workspace.shown.meshes.items() if meshes and meshes is not before[body]] == [
        pallet.frame
    ]


def test_edits_that_are_all_undone_leave_the_files_alone(tmp_path):
    file = copied_stage(tmp_path, "pick_cell")
    before = contents(tmp_path)
    workspace = opened(file)
    edits.type_pose(workspace, thing(workspace, "pallet"), "x", "0")
    workspace.undo()
    assert workspace.save() == "Nothing had changed, so no file was written."
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "parts", "cause"),
    [
        (SPEED, ["fast", "0", "0"], "must be a number"),
        (SPEED, ["inf", "0", "0"], "velocity"),
        (SPEED, ["1", "0"], "takes 3 values"),
        ("botrail:conveyor:acceleration", ["-1"], "acceleration"),
        ("botrail:conveyor:sped", ["1"], "sped"),
    ],
)
def test_a_bad_setting_is_refused_and_changes_nothing(name, parts, cause):
    workspace = opened(belt_cell())
    text = workspace.copy.as_one_layer()
    with pytest.raises(bt.BotrailError, match=cause):
        edits.change_setting(workspace, thing(workspace, "belt"), name, parts)
    assert workspace.copy.as_one_layer() == text
    assert not workspace.copy.done and not workspace.copy.unsaved


def test_an_edit_that_a_stronger_layer_hides_is_refused(tmp_path):
    base = saved(belt_cell(), tmp_path)
    workspace = opened(over(base, tmp_path))
    edits.change_setting(workspace, thing(workspace, "belt"), SPEED, ["0.2", "0", "0"])
    workspace.choose_layer(str(base))
    with pytest.raises(bt.BotrailError, match=r"root\.usda"):
        edits.change_setting(workspace, thing(workspace, "belt"), SPEED, ["0.3", "0", "0"])
    with pytest.raises(bt.BotrailError, match=r"root\.usda"):
        edits.change_setting(workspace, thing(workspace, "belt"), SPEED, ["0.5", "0", "0"])
    workspace.undo()
    assert workspace.shown.cell.devices["belt"].speed == pytest.approx(0.5)


def test_a_waypoint_of_joint_values_is_moved_by_ik_or_refused():
    scene = bt.Scene(bt.Robot.from_usd(STAGES / "arm.usda"))
    scene.add_segment("go", [0.2, 0.4, 0.6, 0.1, 0.9, 0.0, 0.02])
    workspace = opened(scene)
    (point,) = (each for each in workspace.shown.things if each.kind == "waypoint")
    with pytest.raises(bt.BotrailError, match="misses that pose"):
        edits.type_pose(workspace, point, "z", "9")
    edits.type_pose(workspace, point, "z", "0.5")
    (goal,) = workspace.shown.cell.motions["go"].waypoints
    assert thing(workspace, point.name).pose[:3] == pytest.approx([*point.pose[:2], 0.5], abs=1e-4)
    assert goal.joints[-1] == pytest.approx(0.02) and not np.allclose(goal.joints[:6], [0.2, 0.4, 0.6, 0.1, 0.9, 0.0])


def test_a_value_that_changed_on_disk_too_is_reported_and_undo_gives_the_file_s(tmp_path):
    file = saved(belt_cell(), tmp_path)
    workspace = opened(file)
    edits.change_setting(workspace, thing(workspace, "belt"), SPEED, ["0.2", "0", "0"])
    file.write_text(file.read_text().replace("(0.5, 0, 0)", "(0.75, 0, 0)"))
    workspace.follow_files()
    assert workspace.shown.cell.devices["belt"].speed == pytest.approx(0.2)
    assert "now has another value" in workspace.notes[0]
    workspace.undo()
    assert workspace.shown.cell.devices["belt"].speed == pytest.approx(0.75)


def test_a_save_takes_in_a_change_on_disk_that_was_not_seen_yet(tmp_path):
    file = saved(belt_cell(), tmp_path)
    workspace = opened(file)
    edits.type_pose(workspace, thing(workspace, "post"), "z", "1")
    file.write_text(file.read_text().replace('"case"', '"crate"'))
    workspace.save()
    both = bt.Scene.open(file)
    assert "crate" in both.obstacle_names and both.obstacle_pose("post")[0][2] == pytest.approx(1)


def test_edits_made_in_python_are_not_dropped_in_silence(tmp_path):
    file = saved(belt_cell(), tmp_path)
    scene = bt.Scene.open(file)
    scene.add_box("bench", (1, 1, 1), (5, 5, 0.5))
    workspace = opened(scene)
    assert thing(workspace, "bench")
    file.write_text(file.read_text() + "\n")
    workspace.follow_files()
    assert workspace.notes == ["cell.usda changed on disk, and replaced the edits made in Python."]


def test_the_scene_that_the_studio_was_given_is_not_edited(tmp_path):
    scene = bt.Scene.open(saved(belt_cell(), tmp_path))
    workspace = opened(scene)
    edits.type_pose(workspace, thing(workspace, "post"), "z", "1")
    workspace.save()
    assert scene.obstacle_pose("post")[0][2] == pytest.approx(0.3)


def cube(name, x, rest=""):
    place = f'double3 xformOp:translate = ({x}, 0, 0)\nuniform token[] xformOpOrder = ["xformOp:translate"]'
    return f'def Cube "{name}" {{\ndouble size = 1\n{place}\n{rest}\n}}'


@pytest.mark.parametrize(
    "member",
    [
        'def Camera "member" {}',
        f'def Xform "member" (references = @{STAGES / "arm.usda"}@) {{}}',
        'def Xform "member" (instanceable = true; references = @./part.usda@) {}',
    ],
)
def test_a_group_with_no_transform_takes_every_member_along(tmp_path, member):
    layer_file(tmp_path / "part.usda", cube("piece", 8))
    workspace = opened(layer_file(tmp_path / "cell.usda", f'def Xform "group" {{\n{cube("a", 4)}\n{member}\n}}'))
    before = poses(workspace)
    edits.type_pose(workspace, thing(workspace, "group"), "y", "0.1")
    assert_same_poses(poses(workspace), {path: compose(make_pose((0, 0.1, 0)), pose) for path, pose in before.items()})


def test_a_group_with_no_transform_takes_a_frame_and_a_joint_s_anchor_along(tmp_path):
    door = f'def Xform "door" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{\n{cube("leaf", 6)}\n}}'
    hinge = 'def PhysicsRevoluteJoint "hinge" {\nrel physics:body1 = </World/group/door>\n}'
    members = "\n".join([cube("a", 4), door, hinge, 'def Xform "mark" {}'])
    scene = bt.Scene.open(layer_file(tmp_path / "cell.usda", f'def Xform "group" {{\n{members}\n}}'))
    x, y, z = scene.obstacle_pose("group")[0]
    scene.set_obstacle_pose("group", (x, y + 0.1, z))
    for name in ("door", "mark"):
        prim = UsdGeom.Xformable(scene.stage.GetPrimAtPath(f"/World/group/{name}"))
        assert tuple(prim.ComputeLocalToWorldTransform(0).ExtractTranslation()) == pytest.approx((0, 0.1, 0))


def test_a_group_that_states_a_centre_of_mass_keeps_its_frame(tmp_path):
    body = 'def Xform "body" (prepend apiSchemas = ["PhysicsMassAPI"]) {\npoint3f physics:centerOfMass = (4, 0, 0)'
    scene = bt.Scene.open(layer_file(tmp_path / "cell.usda", f"{body}\n{cube('a', 4)}\n}}"))
    workspace = opened(scene)
    with pytest.raises(bt.BotrailError, match="edit it in the file"):
        edits.type_pose(workspace, thing(workspace, "body"), "y", "0.1")
    scene.set_obstacle_pose("body", (4, 0.1, 0))
    assert scene.obstacle_pose("body/a")[0] == pytest.approx((4, 0.1, 0))
    assert tuple(scene.prim("body").GetAttribute("xformOp:translate").Get()) == pytest.approx((0, 0.1, 0))


def test_edits_from_python_in_a_muted_layer_and_the_session_layer_are_saved(tmp_path):
    base = saved(belt_cell(), tmp_path)
    extra = layer_file(tmp_path / "extra.usda")
    scene = bt.Scene.open(layer_file(tmp_path / "root.usda", metadata=f"subLayers = [@./extra.usda@, @./{base.name}@]"))
    with scene.edit(layer="extra"):
        scene.add_box("bench", (1, 1, 1), (5, 5, 0.5))
    with scene.edit(layer="session"):
        scene.set_obstacle_pose("post", (3, 0, 0.3))
    scene.stage.MuteLayer(str(extra))
    workspace = opened(scene)
    with pytest.raises(bt.BotrailError, match="save first"):
        edits.type_pose(workspace, thing(workspace, "post"), "y", "1")
    workspace.save()
    assert "bench" in extra.read_text()
    edits.type_pose(workspace, thing(workspace, "post"), "y", "1")
    assert thing(workspace, "post").pose[:3] == pytest.approx((3, 1, 0.3))


def test_a_move_that_would_drop_a_member_s_animation_is_refused(tmp_path):
    member = cube("a", 4, "double3 xformOp:translate.timeSamples = { 0: (4, 0, 0), 9: (5, 0, 0) }")
    workspace = opened(layer_file(tmp_path / "cell.usda", f'def Xform "group" {{\n{member}\n}}'))
    with pytest.raises(bt.BotrailError, match="group/a: its transform is animated"):
        edits.type_pose(workspace, thing(workspace, "group"), "y", "0.1")


def test_a_zone_can_be_laid_on_its_side_and_moved_there():
    scene = bt.Scene()
    scene.add_zone_sensor("zone", (0, 0, 1), (0.1, 0.2, 0.4))
    workspace = opened(scene)
    edits.type_pose(workspace, thing(workspace, "zone"), "roll", "90")
    edits.type_pose(workspace, thing(workspace, "zone"), "y", "2")
    (mesh,) = workspace.shown.aids.values()
    assert mesh.vertices.max(axis=0) == pytest.approx((0.05, 2.2, 1.1))


def test_a_waypoint_neither_merges_with_one_on_disk_nor_goes_into_the_middle(tmp_path):
    base = copied_stage(tmp_path, "pick_cell")
    root = tmp_path / "root.usda"
    root.write_text(layer_file(root, metadata="subLayers = [@./pick_cell.usda@]").read_text().replace("World", "Cell"))
    workspace = opened(root)
    goal = ("to_belt", "arm", make_pose((0.4, 0.1, 0.9), (1, 0, 0, 0)), np.zeros(7))
    edits.add_waypoint(workspace, *goal)
    workspace.choose_layer(str(base))
    with pytest.raises(bt.BotrailError, match="not at the end"):
        edits.add_waypoint(workspace, *goal)
    other = bt.Scene.open(base)
    other.add_segment("to_belt", speed=0.01)
    other.save()
    workspace.follow_files()
    assert "it now has its own" in workspace.problem


def test_a_new_value_in_a_weaker_layer_is_reported(tmp_path):
    base = saved(belt_cell(), tmp_path)
    workspace = opened(over(base, tmp_path))
    edits.change_setting(workspace, thing(workspace, "belt"), SPEED, ["0.2", "0", "0"])
    base.write_text(base.read_text().replace('"case"', '"crate"'))
    workspace.follow_files()
    assert workspace.notes == []
    base.write_text(base.read_text().replace("(0.5, 0, 0)", "(0.75, 0, 0)"))
    workspace.follow_files()
    assert "now has another value" in workspace.notes[0]


def test_a_referenced_file_is_followed_as_it_comes_and_goes(tmp_path):
    file = layer_file(tmp_path / "cell.usda", cube("a", 0))
    workspace = opened(file)
    layer_file(file, 'def Xform "station" (references = @./part.usda@) {}')
    workspace.follow_files()
    assert "part.usda" in workspace.problem
    part = layer_file(tmp_path / "part.usda", cube("piece", 8))
    workspace.follow_files()
    assert workspace.problem is None and thing(workspace, "station/piece")
    part.unlink()
    workspace.follow_files()
    assert "part.usda" in workspace.problem


def test_a_referenced_file_that_changed_under_an_edit_from_python_is_kept(tmp_path):
    part = layer_file(tmp_path / "part.usda", cube("piece", 8))
    scene = bt.Scene.open(layer_file(tmp_path / "cell.usda", 'def Xform "station" (references = @./part.usda@) {}'))
    scene.prim("station/piece").GetPrimStack()[0].attributes["size"].default = 3.0
    workspace = opened(scene)
    layer_file(part, cube("piece", 8), cube("newer", 2))
    workspace.follow_files()
    assert "changed on disk" in workspace.notes[0]
    with pytest.warns(bt.BotrailWarning, match="someone else"):
        workspace.save()
    assert "newer" in (tmp_path / "part.backup1.usda").read_text()


@pytest.mark.parametrize(("kind", "text"), [("uint", "-1"), ("float", "1e99"), ("int", "1.5")])
def test_a_number_that_its_type_cannot_hold_is_refused(tmp_path, kind, text):
    workspace = opened(layer_file(tmp_path / "cell.usda", cube("a", 0, f"custom {kind} lot = 1")))
    with pytest.raises(bt.BotrailError, match="lot"):
        edits.change_setting(workspace, thing(workspace, "a"), "lot", [text])


def test_closing_with_unsaved_edits_names_them():
    studio = bt.studio(belt_cell(), port=0, block=False)
    edits.type_pose(studio._workspace, thing(studio._workspace, "post"), "z", "1")
    with pytest.warns(bt.BotrailWarning, match="not saved: move post"):
        studio.close()
