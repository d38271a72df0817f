"""A cell that the toolkit saved. If this fails, mend the reader, and leave the file as it is."""

import math
from pathlib import Path

import pytest

import botrail_usd as bt
from botrail_usd.api.scene.base import document_of


@pytest.fixture(scope="module")
def scene():
    return bt.Scene.open(Path(__file__).with_name("ramps_and_faults.usda"))


@pytest.fixture(scope="module")
def timeline(scene):
    return scene.simulate_sequence("main")


def test_each_device_speeds_up_and_brakes(timeline):
    # A ramped move takes distance / speed + speed / acceleration.
    assert timeline.step_span("raise").duration == pytest.approx(1 / 0.5 + 0.5 / 1)
    assert timeline.step_span("turn").duration == pytest.approx(1 / 1 + 1 / 2)
    assert timeline.step_span("drive").duration == pytest.approx(2 * 2.5 + math.pi / 2 + 1 / 4, abs=0.02)
    assert timeline.object_pose("box", 1.5)[0][0] == pytest.approx(0.125, abs=0.003)


def test_a_sensor_of_what_can_move_ignores_the_post(timeline):
    assert timeline.signal("any").high_spans() == [(0, timeline.duration)]
    # The two boxes pass in 0.6 s, and the lane stays on for 0.5 s more.
    assert timeline.signal("eye").high_spans() == [pytest.approx((2.05, 3.16))]


def test_the_source_waits_for_room(timeline):
    gap = timeline.object_pose("box", 4)[0][0] - timeline.object_pose("spare", 4)[0][0]
    assert gap == pytest.approx(0.1, abs=0.005)


def test_the_belts_body_the_pattern_and_the_breakdowns_are_read(scene):
    cell = document_of(scene).reader.cell
    assert cell.tree.nodes[cell.devices["belt"].body.node].name == "bed"
    assert cell.patterns["nests"].carrier == "/World/dial"
    failures = cell.programs["station"].failures
    assert (failures.time_to_failure.text, failures.time_to_repair.text) == ("exponential(10.0)", "exponential(2.0)")


def test_the_faults_do_what_they_did(scene, timeline):
    runs = {name: scene.simulate_sequence("main", scenario=name) for name in scene.scenario_names}
    assert runs["stuck"].signal("eye").value_at(0.5)
    assert runs["stuck"].signal("lift/up").value_at(0.5)
    assert runs["jam"].object_pose("box", 4)[0][0] == 0
    # With the box gone, the source has room at once.
    assert runs["gone"].object_pose("spare", 4)[0] == pytest.approx(timeline.object_pose("box", 4)[0])
    assert runs["stop"].duration == pytest.approx(timeline.duration + 1, abs=0.011)
