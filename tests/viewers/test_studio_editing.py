"""Edits in the studio, from the mouse to the file on disk, in a real Chromium."""

import math

import numpy as np
import pytest
from gantries import through_a_fence
from layered_cells import layer_file
from playwright.sync_api import expect
from studio_cells import belt_cell, copied_stage, saved
from viewers.studio_page import is_red, pixels_of

import botrail_usd as bt
from botrail_usd.api.scene.base import document_of
from botrail_usd.geometry.transforms import compose, rotation_matrix


def cell_in(file):
    return document_of(bt.Scene.open(file)).reader.cell


def middle_of(beam):
    return np.array([*compose(beam.pose, beam.volume.pose)[:3], *beam.pose[3:]])


def save(studio):
    studio.press("Save")
    expect(studio["notice"]).to_contain_text("Wrote")
    expect(studio["save"]).to_be_disabled()


def test_a_belt_s_speed_goes_to_the_chosen_layer_and_to_the_disk_only_on_save(open_studio, page, tmp_path):
    base = saved(belt_cell(), tmp_path)
    tuning = layer_file(tmp_path / "tuning.usda")
    root = layer_file(tmp_path / "root.usda", metadata="subLayers = [@./tuning.usda@, @./cell.usda@]")
    before = {file: file.read_bytes() for file in (base, tuning, root)}
    studio = open_studio(root)
    studio.seek(1.0)
    t = studio.t
    studio.find("belt")
    layer = page.locator(".setting[data-name='botrail:conveyor:velocity'] .layer")
    expect(layer).to_have_text("cell.usda")
    studio.field("Layer").select_option(label="tuning.usda")
    studio.type("botrail:conveyor:velocity 1", "0,25")
    expect(studio["notice"]).to_contain_text("a point for decimals")
    expect(studio.field("botrail:conveyor:velocity 1")).to_have_value("0.5")
    studio.type("botrail:conveyor:velocity 1", "0.25")
    expect(studio["headline"]).to_contain_text("Cycle time 4.00 s")
    expect(layer).to_have_text("tuning.usda")
    studio.press("Undo")
    expect(studio["headline"]).to_contain_text("Cycle time 2.00 s")
    expect(studio.field("botrail:conveyor:velocity 1")).to_have_value("0.5")
    studio.press("Redo")
    expect(studio["headline"]).to_contain_text("Cycle time 4.00 s")
    expect(studio["unsaved"]).to_have_text("1 unsaved edit")
    assert {file: file.read_bytes() for file in before} == before

    save(studio)
    assert [file for file in before if file.read_bytes() != before[file]] == [tuning]
    assert bt.Scene.open(root).simulate_sequence("feed").cycle_time == pytest.approx(4.0)
    assert studio.t == t


def test_the_gizmo_moves_and_turns_an_obstacle(open_studio, tmp_path):
    file = saved(belt_cell(), tmp_path)
    studio = open_studio(file)
    studio.find("post")
    studio.drag_arrow(np.array([2, 0.6, 0.3]), (0, 0, 0.2))
    expect(studio["unsaved"]).to_have_text("1 unsaved edit")
    studio.settle()
    at = studio.pose()[:3]
    assert at == pytest.approx((2, 0.6, 0.5), abs=0.02)
    radius = 0.65 * studio.gizmo_metres(at)
    start, end = (at + radius * np.array([math.cos(angle), math.sin(angle), 0]) for angle in np.radians([45, 75]))
    studio.drag(start, end)
    expect(studio["unsaved"]).to_have_text("2 unsaved edits")
    studio.eventually(lambda: studio.pose()[5])
    pose = studio.pose()
    # The arc is thick, so where the mouse takes it is known only to some degrees.
    assert pose[:5] == pytest.approx([*at, 0, 0]) and 15 < pose[5] < 45
    save(studio)
    position, quaternion = bt.Scene.open(file).obstacle_pose("post")
    assert position == pytest.approx(at, abs=1e-6)
    assert 2 * math.degrees(math.atan2(quaternion[2], quaternion[3])) == pytest.approx(pose[5], abs=0.01)


def test_the_gizmo_moves_a_zone_a_beam_a_camera_a_base_and_a_waypoint(open_studio, tmp_path):
    file = copied_stage(tmp_path, "pick_cell")
    places = {
        "belt": lambda cell: cell.devices["belt"].zone.pose,
        "eye": lambda cell: middle_of(cell.sensors["eye"]),
        "overview": lambda cell: cell.cameras["overview"].pose,
        "arm": lambda cell: cell.robots["arm"].base_pose,
        "to_pallet/over_pallet": lambda cell: cell.motions["to_pallet"].waypoints[0].target,
    }
    before = cell_in(file)
    studio = open_studio(file)
    studio.field("Programs").select_option(label="none")
    shifts = {}
    for number, (name, place) in enumerate(places.items(), start=1):
        studio.find(name)
        studio.page.add_style_tag(content="#camera { display: none }")
        pose = place(before)
        # The arrows lie along the thing's own axes, and the most upright one is never seen end on.
        axes = rotation_matrix(pose).T
        shifts[name] = 0.1 * axes[np.abs(axes[:, 2]).argmax()]
        studio.drag_arrow(pose[:3], shifts[name])
        expect(studio["unsaved"]).to_contain_text(f"{number} unsaved")
    save(studio)
    after = cell_in(file)
    for name, place in places.items():
        assert place(after) - place(before) == pytest.approx([*shifts[name], 0, 0, 0, 0], abs=0.02), name


def test_the_tool_is_dragged_shows_a_collision_and_is_kept_as_a_waypoint(open_studio, page, tmp_path):
    scene = through_a_fence(tmp_path)
    # With this the cell is widest along x, so that arrow is not seen end on.
    scene.add_box("bench", (3, 0.1, 0.1), (0.5, 0.6, 0.05))
    file = saved(scene, tmp_path)
    studio = open_studio(file)
    studio.field("Tool path").uncheck()
    studio.find(bt.Scene.open(file).robot_names[0])
    studio.press("Frame all")
    studio.press("Drag the tool")
    expect(studio["tool-state"]).to_have_text("No collision")

    def tool():
        return np.array(studio["tool-place"].inner_text().partition(" at ")[2][:-2].split(", "), dtype=float)

    start = tool()
    studio.drag_arrow(start, (0.5 - start[0], 0, 0), let_go=False)
    expect(studio["tool-state"]).to_contain_text("hits fence")
    studio.eventually(lambda: len(pixels_of(studio.view, is_red)) > 500)
    page.mouse.move(*studio.on_screen(start + np.array([0.2 + 0.85 * studio.gizmo_metres(start), 0, 0])), steps=3)
    page.mouse.up()
    expect(studio["tool-state"]).to_have_text("No collision")
    studio.settle()
    kept = tool()
    assert kept == pytest.approx(start + np.array([0.2, 0, 0]), abs=0.03)
    studio.type("Motion", "park")
    expect(studio["notice"]).to_contain_text("No step runs it yet")
    save(studio)
    (waypoint,) = cell_in(file).motions["park"].waypoints
    assert waypoint.target[:3] == pytest.approx(kept, abs=0.001)


def test_a_change_on_disk_keeps_the_edits_and_the_playhead(open_studio, page, tmp_path):
    scene = belt_cell()
    file = saved(scene, tmp_path)
    studio = open_studio(file)
    studio.seek(1.5)
    t = studio.t
    studio.find("post")
    studio.type("y", "0.9")
    expect(studio["unsaved"]).to_have_text("1 unsaved edit")

    good = file.read_text()
    file.write_text("#usda 1.0\ndef Xform {")
    expect(studio["problem"]).to_contain_text("cannot be read as USD")
    studio.press("Save")
    expect(studio["notice"]).to_contain_text("nothing was saved")
    file.write_text(good.replace('"post"', '"pole"'))
    expect(studio["problem"]).to_contain_text("'move post' does not fit")
    expect(studio.field("y")).to_have_value("0.9")

    file.write_text(good.replace('"case"', '"crate"'))
    expect(studio["scene-tree"]).to_contain_text("crate")
    expect(studio["problem"]).to_be_hidden()
    expect(studio.field("y")).to_have_value("0.9")
    assert studio.t == t
    save(studio)
    both = bt.Scene.open(file)
    assert "crate" in both.obstacle_names and both.obstacle_pose("post")[0] == pytest.approx((2, 0.9, 0.3))


def test_a_cell_in_memory_is_downloaded_and_edits_can_be_discarded(open_studio, page, tmp_path):
    studio = open_studio(belt_cell())
    studio.find("post")
    studio.type("z", "1")
    expect(studio["unsaved"]).to_have_text("1 unsaved edit")
    with page.expect_download() as download:
        studio.press("Download")
    download.value.save_as(tmp_path / "cell.usda")
    assert bt.Scene.open(tmp_path / "cell.usda").obstacle_pose("post")[0] == pytest.approx((2, 0.6, 1))
    page.on("dialog", lambda dialog: dialog.accept())
    studio.press("Discard")
    expect(studio.field("z")).to_have_value("0.3")
