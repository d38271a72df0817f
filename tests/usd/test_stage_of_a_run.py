"""A timeline keeps the stage as it was baked, although the copy of it waits for the next edit."""

import os

import pytest
from pxr import Sdf, Usd

import botrail_usd as bt
from botrail_usd.usd.stage import stage_copy

SIZE = "/World/crate.size"


def cell():
    scene = bt.Scene()
    scene.add_box("crate", (0.1, 0.1, 0.1), (0, 0, 0.05))
    scene.sequence("wait").step("rest", [], bt.seq.elapsed(0.1))
    return scene


def exported(timeline, folder):
    timeline.export_usd(folder / "bake.usda")
    return Usd.Stage.Open(str(folder / "bake.usda"))


def in_a_block(scene, _):
    with scene.edit():
        scene.remove_obstacle("crate")


def after_a_save(scene, folder):
    scene.save(folder / "cell.usda")
    scene.remove_obstacle("crate")


EDITS = {
    "a method": lambda scene, _: scene.remove_obstacle("crate"),
    "a block": in_a_block,
    "after a save": after_a_save,
    "the stage": lambda scene, _: scene.stage.RemovePrim("/World/crate"),
    "a prim": lambda scene, _: scene.prim("crate").GetAttribute("size").Set(7.0),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
@pytest.mark.parametrize("is_opened", [False, True])
def test_a_later_edit_does_not_reach_the_timeline(edit, is_opened, tmp_path):
    scene = cell()
    if is_opened:
        scene.save(tmp_path / "first.usda")
        scene = bt.Scene.open(tmp_path / "first.usda")
    timeline = scene.simulate_sequence("wait")
    edit(scene, tmp_path)
    assert exported(timeline, tmp_path).GetAttributeAtPath(SIZE).Get() == 1.0


@pytest.mark.parametrize("reach", [lambda scene: scene.stage, lambda scene: scene.prim("crate").GetStage()])
def test_nor_does_one_through_a_stage_that_was_asked_for_before(reach, tmp_path):
    scene = cell()
    stage = reach(scene)
    timelines = [each.simulate_sequence("wait") for each in (scene, bt.Scene.open(stage))]
    stage.GetAttributeAtPath(SIZE).Set(7.0)
    for timeline in timelines:
        assert exported(timeline, tmp_path).GetAttributeAtPath(SIZE).Get() == 1.0


def test_a_bake_that_is_only_asked_for_its_figures_copies_nothing(monkeypatch):
    scene = cell()
    copies = []
    monkeypatch.setattr(stage_copy, "copied", lambda *arguments: copies.append(arguments))
    assert scene.simulate_sequence("wait").duration == pytest.approx(0.1)
    assert copies == []


def test_a_referenced_file_may_be_loaded_again_by_another_scene(tmp_path):
    part = tmp_path / "part.usda"
    cell().save(part)
    scene = cell()
    scene.load_usd(part, prefix="part")
    timeline = scene.simulate_sequence("wait")
    part.write_text(part.read_text() + "\n")
    os.utime(part, (0, 0))
    bt.Scene().load_usd(part)
    assert exported(timeline, tmp_path).GetAttributeAtPath(SIZE).Get() == 1.0


def test_an_edit_that_the_scene_cannot_foresee_is_an_error_and_no_wrong_export(tmp_path):
    scene = cell()
    timeline = scene.simulate_sequence("wait")
    Sdf.Layer.Find(scene._document.stage.GetRootLayer().identifier).GetAttributeAtPath(SIZE).default = 7.0
    with pytest.raises(bt.BotrailError, match=r"make such edits through scene\.stage"):
        exported(timeline, tmp_path)
