"""A cell that was written by hand. If this fails, mend the reader, and leave the file as it is."""

from pathlib import Path

import pytest

import botrail_usd as bt
from botrail_usd.api.scene.base import document_of

FILE = Path(__file__).with_name("gripping.usda")


def test_the_cup_takes_its_time_and_only_the_named_joint_moves():
    timeline = bt.Scene.open(FILE).simulate_sequence("work")
    assert timeline.step_span("grip").duration == pytest.approx(0.3, abs=0.011)
    assert timeline.step_span("release").duration == pytest.approx(0.2, abs=0.011)
    assert timeline.object_pose("part", timeline.duration)[0] == pytest.approx((0.5, 1, -0.055), abs=1e-4)
    assert "unmeasured" in [assumption.kind for assumption in timeline.assumptions]


def test_the_holding_force_and_the_posture_are_read():
    cell = document_of(bt.Scene.open(FILE)).reader.cell
    assert cell.devices["cup"].holding_force == 40
    assert cell.motions["reach"].waypoints[0].configuration == pytest.approx([0.4, 0.2])
