"""An export costs what moved, however long the bake is."""

import tracemalloc

import numpy as np
import pytest
from builders import bake, belt_scene
from pxr import Sdf

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.timeline import bake_of
from botrail_usd.files import bundled
from botrail_usd.usd.baked import shifts
from botrail_usd.viewer.page import _drawn_times
from botrail_usd.viewer.playback.moment import recorded_moment


def two_moves(pause):
    scene = belt_scene(running=False)
    scene.add_zone_sensor("eye", (0.3, 0.0, 0.6), (0.1, 0.1, 0.1), watch=["box"], off_delay=2.0)
    move = [([seq.start("belt")], 1.0), ([seq.stop("belt")], pause)]
    return bake(scene, *move, *move, max_duration=2 * pause + 10)


def traced_export(timeline, file):
    """The peak of memory in bytes, and the count of the box's samples."""
    tracemalloc.start()
    try:
        timeline.export_usd(file)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return peak, Sdf.Layer.OpenAsAnonymous(str(file)).GetNumTimeSamplesForPath("/World/box.xformOp:translate")


def test_a_pause_adds_no_sample_and_no_memory(tmp_path):
    two_moves(5).export_usd(tmp_path / "loads_the_libraries.usdc")
    short_peak, short_samples = traced_export(two_moves(5), tmp_path / "short.usdc")
    long_peak, long_samples = traced_export(two_moves(500), tmp_path / "long.usdc")
    assert long_samples == short_samples > 120
    assert long_peak < 1.5 * short_peak


@pytest.mark.parametrize("name", ["pick_cell", "lift", "warehouse"])
def test_the_keyframes_give_the_same_file_as_every_frame(name, tmp_path, monkeypatch):
    scene = bt.Scene.open(bundled("stages") / f"{name}.usda")
    timeline = scene.simulate_sequences(scene.sequence_names)
    choices = [{"fps": 7}, {"fps": 230, "start": 3.111, "end": 5.5}]
    for number, options in enumerate(choices):
        timeline.export_usd(tmp_path / f"keys{number}.usda", **options)
    monkeypatch.setattr(shifts, "keyframes", lambda _ticks, _rate, first, last: np.arange(first, last + 1))
    for number, options in enumerate(choices):
        timeline.export_usd(tmp_path / f"every{number}.usda", **options)
        assert (tmp_path / f"keys{number}.usda").read_bytes() == (tmp_path / f"every{number}.usda").read_bytes()


@pytest.mark.parametrize("fps", [1e-300, 10_001, 1e12])
def test_an_absurd_fps_is_refused(fps, tmp_path):
    with pytest.raises(bt.BotrailError, match=r"fps must be from 0\.001 to 10,000"):
        two_moves(5).export_usd(tmp_path / "bake.usdc", fps=fps)
    assert list(tmp_path.iterdir()) == []


def test_a_pause_adds_no_frame_to_the_offline_page():
    short, long = (_drawn_times(bake_of(two_moves(pause)).recording) for pause in (5, 5000))
    assert len(long) == pytest.approx(len(short), abs=4)


def test_nothing_changes_in_the_frames_that_the_page_leaves_out():
    recording = bake_of(two_moves(5)).recording
    drawn = np.array(_drawn_times(recording))
    for t in np.linspace(0, 12, 361):
        held = recorded_moment(recording, drawn[drawn <= t + 1e-9][-1])
        moment = recorded_moment(recording, t)
        assert held.high == moment.high
        assert held.poses == pytest.approx(moment.poses)
