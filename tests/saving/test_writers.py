"""No writer replaces an input, and none loses anything when it fails."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from layered_cells import add_crate, changed, contents, file_size_limit, layer_file
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd.cli.main import app
from botrail_usd.viewer.page import write_page

USD = ("out.usda", "out.usdc", "out.usd", "out.usdz")


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)))
    if result.exception:
        raise result.exception


@pytest.fixture
def scene(cell):
    opened = bt.Scene.open(cell)
    opened.add_camera("top", (0, 0, 5), look_at=(0, 0, 0), resolution=(32, 24))
    opened.save()
    return opened


@pytest.mark.parametrize("name", ["layout.usda", "site/site.usda", "parts/rack.usda", "parts/small.usda"])
@pytest.mark.parametrize("linked", [False, True])
def test_no_usd_output_replaces_a_layer_even_one_that_is_not_composed_now(scene, cell, tmp_path, name, linked):
    timeline, path = scene.simulate_sequence("main"), cell.parent / name
    if linked:
        (tmp_path / "link.usda").symlink_to(path)
        path = tmp_path / "link.usda"
    scene.stage.Unload("/World/rack")
    scene.stage.MuteLayer(str(cell.parent / "site/site.usda"))
    before = contents(tmp_path)
    for write in (scene.save, scene.collect, scene.export_usd, timeline.export_usd):
        with pytest.raises(bt.BotrailError, match=f"would replace {Path(name).name}"):
            write(path)
    with pytest.raises(bt.BotrailError, match="would replace"):
        command("bake", cell, "--out", path)
    assert changed(before, tmp_path) == []


def test_no_other_output_replaces_a_layer_or_a_texture(scene, cell, tmp_path):
    timeline, label = scene.simulate_sequence("main"), cell.parent / "parts/label.png"
    for name in ("bom.csv", "film.gif", "page.html", "cell.usdc"):
        (tmp_path / name).symlink_to(cell.with_name("layout.usda"))
    sweep = ("sweep", cell, "--set", "fence.size=1,2")
    before = contents(tmp_path)
    for write in (
        lambda: timeline.plot(label),
        lambda: scene.export_bom(tmp_path / "bom.csv"),
        lambda: scene.handoff(tmp_path),
        lambda: bt.capture.record_camera(timeline, "top", tmp_path / "film.gif"),
        lambda: command("capture", cell, "--camera", "top", "--out", tmp_path / "film.gif"),
        lambda: command("bake", cell, "--chart", label),
        lambda: command("bake", cell, "--html", tmp_path / "page.html"),
        lambda: command("report", cell, "--out", tmp_path),
        lambda: command(*sweep, "--plot", label),
        lambda: command(*sweep, "--out", tmp_path / "bom.csv"),
        lambda: command(*sweep, "--store", cell),
    ):
        with pytest.raises(bt.BotrailError, match=r"would replace|must not be replaced|is not a store"):
            write()
    assert changed(before, tmp_path) == []


def fails_cleanly(write, folder, points=6):
    """Runs `write` under size limits up to its largest file, over old files that it would replace."""
    before = contents(folder)
    write()
    written = [folder / name for name in changed(before, folder) if (folder / name).is_file()]
    largest = max(file.stat().st_size for file in written)
    for file in written:
        file.write_bytes(b"the old file")
    before = contents(folder)
    for limit in [largest * step // points for step in range(points)] + [largest - 1]:
        with pytest.raises(bt.BotrailError, match="cannot be"), file_size_limit(limit):
            write()
        assert changed(before, folder) == []


@pytest.mark.parametrize("name", USD)
@pytest.mark.parametrize("writer", ["save", "collect", "export", "animation"])
def test_a_usd_writer_that_runs_out_of_room_loses_nothing(scene, tmp_path, writer, name):
    warnings.simplefilter("ignore", bt.BotrailWarning)
    timeline = scene.simulate_sequence("main")
    writers = {
        "save": scene.save,
        "collect": scene.collect,
        "export": scene.export_usd,
        "animation": timeline.export_usd,
    }
    fails_cleanly(lambda: writers[writer](tmp_path / "new" / name), tmp_path, points=12)


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.md", "a.svg", "a.png", "a.gif", "a.mp4", "a.webm", "a.html"])
def test_another_writer_that_runs_out_of_room_loses_nothing(scene, tmp_path, name):
    scene.set_part("fence", category="structure.fence")
    timeline = scene.simulate_sequence("main")

    def film(path):
        bt.capture.record_camera(timeline, "top", path)

    writers = dict.fromkeys(("a.svg", "a.png"), timeline.plot) | dict.fromkeys(("a.gif", "a.mp4", "a.webm"), film)
    writers["a.html"] = lambda path: write_page(timeline, path)
    fails_cleanly(lambda: writers.get(name, scene.export_bom)(tmp_path / name), tmp_path, points=2)


def test_a_folder_that_runs_out_of_room_loses_nothing(scene, cell, tmp_path):
    fails_cleanly(lambda: command("report", cell, "--out", tmp_path / "report"), tmp_path, points=2)
    fails_cleanly(lambda: scene.handoff(tmp_path / "lab", physics=bt.Physics("bullet")), tmp_path, points=3)


@pytest.mark.parametrize("name", USD)
def test_a_save_in_place_writes_all_layers_or_none(cell, tmp_path, name):
    warnings.simplefilter("ignore", bt.BotrailWarning)
    bt.Scene.open(cell).collect(tmp_path / "new" / name)
    scene = bt.Scene.open(tmp_path / "new" / name)
    add_crate(scene, "small")
    for number in range(20):
        add_crate(scene, f"large{number}", "site")
    before = contents(tmp_path)
    for limit in range(0, 100_000, 499):
        try:
            with file_size_limit(limit):
                scene.save()
            break
        except bt.BotrailError:
            assert changed(before, tmp_path) == []
    assert limit > 5000
    assert {"small", "large19"} <= set(bt.Scene.open(tmp_path / "new" / name).obstacle_names)


@pytest.mark.parametrize("failure", [PermissionError(13, "Permission denied"), KeyboardInterrupt()])
def test_a_save_that_fails_between_two_files_puts_the_first_back(cell, monkeypatch, failure):
    scene = bt.Scene.open(cell)
    add_crate(scene, "one")
    add_crate(scene, "two", "layout")
    before, replace = contents(cell.parent), Path.replace

    def failing(draft, target):
        if target.name == "layout.usda":
            raise failure
        return replace(draft, target)

    with monkeypatch.context() as patch, pytest.raises((bt.BotrailError, KeyboardInterrupt)):
        patch.setattr(Path, "replace", failing)
        scene.save()
    assert changed(before, cell.parent) == []
    assert len(scene.save().written) == 2


def test_an_output_keeps_the_mode_of_the_file_that_it_replaces(scene, tmp_path):
    old = layer_file(tmp_path / "bake.usd")
    old.chmod(0o600)
    scene.simulate_sequence("main").export_usd(old)
    assert old.stat().st_mode & 0o777 == 0o600
    assert old.read_text().startswith("#usda")


def test_threads_that_silence_the_streams_in_turn_give_them_back():
    script = """
import threading
from botrail_usd.quiet import silenced
inside, first_left = threading.Event(), threading.Event()
def second():
    with silenced():
        inside.set()
        first_left.wait()
thread = threading.Thread(target=second)
with silenced():
    thread.start()
    inside.wait()
first_left.set()
thread.join()
print("heard")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"heard{os.linesep}"
