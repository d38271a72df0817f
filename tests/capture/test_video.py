import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd.capture.encoding import write_video
from botrail_usd.cli.main import app

FORMATS = ["mp4", "webm", "gif"]


@pytest.fixture(scope="module")
def scene():
    """For 1 s a red box slides at 1 m/s, 2 m below the cameras; after 0.5 s a green one leaves its magazine."""
    scene = bt.Scene()
    scene.add_box("box", (0.4, 0.4, 0.02), (0, 0, 0), color=(0.6, 0, 0))
    scene.add_box("spare", (0.4, 0.4, 0.02), (-1, 0.8, 0), color=(0, 0.6, 0))
    scene.add_source("feeder", ["spare"], park=(-1, 0.8, 0), position=(-1, -0.8, 0))
    scene.add_linear_axis("slide", ["box"], (1, 0, 0), 1.0, (0, 2))
    optics = {"position": (0, 0, 2), "quaternion": (0, 0, 0, 1), "fov": 90, "resolution": (96, 64)}
    scene.add_camera("top", **optics)
    scene.add_camera("rider", mount="slide", **optics)
    cycle = scene.sequence("cycle")
    cycle.step("go", actions=[bt.seq.move_to("slide", 2.0)], transition=bt.seq.elapsed(0.5))
    cycle.step("feed", actions=[bt.seq.start("feeder")], transition=bt.seq.elapsed(0.5))
    return scene


@pytest.fixture(scope="module")
def timeline(scene):
    return scene.simulate_sequence("cycle")


def decode(path):
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            return np.array([np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)], dtype=int)
    with av.open(str(path)) as movie:
        return np.array([frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)], dtype=int)


def centre(frame, channel=0):
    rows, columns = np.nonzero(frame[..., channel] > frame[..., 2] + 80)
    return (columns.mean() + 0.5, rows.mean() + 0.5) if len(rows) else None


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("size", [None, (121, 75)])
def test_the_box_is_at_its_projected_pixel_and_two_runs_are_equal(timeline, tmp_path, suffix, size):
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path in paths:
        bt.capture.record_camera(timeline, "top", path, fps=10, resolution=size)
    width, height = size or (96, 64)
    frames = decode(paths[0])
    assert frames.shape == (11, height, width, 3)
    for index, frame in enumerate(frames):
        assert centre(frame) == pytest.approx((width / 2 + width / 4 * index / 10, height / 2), abs=1)
    assert paths[0].read_bytes() == paths[1].read_bytes()


@pytest.mark.parametrize("suffix", FORMATS)
def test_frames_that_repeat_are_kept_and_play_on_time(tmp_path, suffix):
    path = tmp_path / f"still.{suffix}"
    write_video(path, [np.full((16, 16, 3), 90, dtype=np.uint8)] * 30, 30, (16, 16))
    with av.open(str(path)) as movie:
        assert [frame.time for frame in movie.decode(video=0)] == pytest.approx(np.arange(30) / 30, abs=0.005)


def test_a_mounted_camera_rides(timeline, tmp_path):
    bt.capture.record_camera(timeline, "rider", tmp_path / "a.gif", fps=4)
    assert np.array([centre(frame) for frame in decode(tmp_path / "a.gif")]) == pytest.approx(
        np.tile((48, 32), (5, 1)), abs=0.5
    )


def test_a_stowed_part_is_hidden_in_a_window_of_the_bake(timeline, tmp_path):
    bt.capture.record_camera(timeline, "top", tmp_path / "a.gif", fps=2, start=0.25, end=0.9)
    before, after = decode(tmp_path / "a.gif")
    assert centre(before) == pytest.approx((54, 32), abs=0.5)
    assert centre(before, 1) is None
    assert centre(after, 1) == pytest.approx((24, 51.2), abs=0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"camera": "tpo"}, "top"),
        ({"path": "a.avi"}, "must end in"),
        ({"fps": 0}, "above zero"),
        ({"fps": 60}, "to 50 for .gif"),
        ({"resolution": (0, 4)}, "whole number"),
        ({"resolution": 720}, "2 finite numbers"),
        ({"resolution": (99999, 4)}, "at most"),
        ({"start": 5}, "after the end of the bake"),
        ({"start": 0.5, "end": 0.2}, "before its start"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(timeline, tmp_path, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bt.BotrailError, match=message):
        bt.capture.record_camera(timeline, **{"camera": "top", "path": "a.gif", **change})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_interruption_leaves_the_old_file(tmp_path, suffix):
    def pictures():
        yield np.zeros((16, 16, 3), dtype=np.uint8)
        raise KeyboardInterrupt

    path = tmp_path / f"a.{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_video(path, pictures(), 10, (16, 16))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_only_a_gif_is_written_without_the_extra(timeline, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(bt.BotrailError, match=r'pip install .*"av>=.*"\.\[studio\]"'):
        bt.capture.record_camera(timeline, "top", tmp_path / "a.mp4")
    bt.capture.record_camera(timeline, "top", tmp_path / "a.gif", fps=1)
    assert len(decode(tmp_path / "a.gif")) == 2


def test_importing_is_light():
    script = "import sys, botrail_usd.capture; print(*{'av', 'numba', 'numpy', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_the_command_bakes_and_records(scene, tmp_path):
    scene.save(tmp_path / "cell.usda")
    options = ["--camera", "top", "--out", str(tmp_path / "a.mp4"), "--fps", "5", "--resolution", "80x60"]
    result = CliRunner().invoke(app, ["capture", str(tmp_path / "cell.usda"), *options, "--engine", "bullet"])
    assert "Wrote 6 frames" in result.output
    assert centre(decode(tmp_path / "a.mp4")[-1]) == pytest.approx((60, 30), abs=1)
