from pathlib import Path

import pytest

import botrail_usd as bt

FILE = Path(__file__).with_name("quoting.usda")


def test_all_that_a_stated_flange_carries_is_payload():
    rows = {row["key"]: row["required"] for row in bt.Scene.open(FILE).requirements()}
    assert rows["payload_kg"] == 2
    assert rows["flange_moment_nm"] == pytest.approx(2 * 9.81 * 0.5)


def test_a_program_raises_the_default_max_duration_and_no_other():
    scene = bt.Scene.open(FILE)
    assert scene.simulate_sequence("cure").cycle_time == pytest.approx(150)
    with pytest.raises(bt.SequenceTimeout):
        scene.simulate_sequence("cure", max_duration=100)
