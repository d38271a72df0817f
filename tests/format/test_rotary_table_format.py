"""A cell that was saved when rotary tables came. If this fails, mend the reader, and leave the file as it is."""

from pathlib import Path

import pytest

import botrail_usd as bt


def test_the_table_runs_as_it_did():
    timeline = bt.Scene.open(Path(__file__).with_name("rotary_table.usda")).simulate_sequence("main")
    # A quarter turn at 0.5 rad/s, and then 0.2 m at 0.1 m/s.
    assert timeline.duration == pytest.approx(3.15 + 2.0)
    assert timeline.object_pose("blank", timeline.duration)[0] == pytest.approx((0.2, 0.3, 0.275), abs=1e-6)
