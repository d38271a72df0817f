"""A cell that was written when addresses and jobs came. If this fails, mend the reader, and leave the file as it is."""

from pathlib import Path

import pytest

import botrail_usd as bt


def test_the_addresses_and_the_job_are_as_pinned():
    scene = bt.Scene.open(Path(__file__).with_name("wiring.usda"))
    iec = {row["name"]: row["iec"] for row in scene.io_list()}
    assert [iec[name] for name in ("slide.done", "slide.job", "lamp")] == ["%IX1.3", "%QW8", "%QX2.3"]
    with scene.open_rollout([]) as live:
        live.write_ports({"slide.job": 12, "slide.start": True})
        live.tick(100)
        assert live.joint_positions() == pytest.approx([0.5])
