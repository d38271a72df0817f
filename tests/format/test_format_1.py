"""A cell that was saved in format 1. If this fails, mend the reader: the file stands for those that users have."""

import hashlib
import math
from pathlib import Path

import pytest

import botrail_usd as bt

FIXTURE = Path(__file__).with_name("format_1.usda")
SCHEMAS = (
    "Cell Part Body Mover Robot GripperDrive Mount Conveyor Sink Lift Source LinearAxis SuctionGripper Vehicle Sensor "
    "ZoneSensor BeamSensor VisionSensor Camera Signal Program Step Branch Repeat Motion Waypoint"
)


@pytest.fixture(params=["as it is", "saved again"])
def scene(request, tmp_path):
    scene = bt.Scene.open(FIXTURE)
    if request.param == "as it is":
        return scene
    scene.save(tmp_path / "again.usdc")
    return bt.Scene.open(tmp_path / "again.usdc")


def test_the_file_is_the_one_that_was_released():
    assert hashlib.sha256(FIXTURE.read_text(encoding="utf-8").encode()).hexdigest()[:16] == "38ca048ad73c1335"


def test_it_has_every_schema_of_format_1(scene):
    applied = {name for prim in scene.stage.Traverse() for name in prim.GetAppliedSchemas()}
    assert {name for name in applied if name.startswith("Botrail")} == {f"Botrail{s}API" for s in SCHEMAS.split()}
    assert scene.check().findings == []


def test_the_robot_cell_runs_as_it_did(scene):
    assert scene.joint_positions == pytest.approx([0.2, 0, 0, 0, math.pi / 2, 0, 0.05], abs=1e-6)
    timeline = scene.simulate_sequence("cycle")
    # The carton's front is 0.999 m from the beam's edge, at 0.25 m/s.
    assert timeline.step_span("feed").end == pytest.approx(4.0)
    assert timeline.object_pose("carton", timeline.duration)[0] == pytest.approx((0, 0.6, 0.153), abs=1e-6)
    assert timeline.signal("cup/holding").high_spans() == [tuple(timeline.step_span("carry"))[1:]]
    assert timeline.signal("placed").rising_edges() == [timeline.step_span("release").start]
    assert timeline.signal("seen").value_at(0) and not timeline.signal("seen").value_at(timeline.duration)
    assert len(timeline.signal("over_pallet").high_spans()) == 1
    assert timeline.signal("guard").high_spans() == []
    assert timeline.sample(timeline.duration)[-1] == pytest.approx(0.02)


def test_the_devices_run_as_they_did(scene):
    timeline = scene.simulate_sequence("yard")
    lasted = [(span.name, round(span.duration, 6)) for span in timeline.step_spans if span.name != "where"]
    # 2 m at 0.4 m/s and a quarter turn at 45 degrees a second; then strokes of 0.5 m at 0.25 m/s.
    assert lasted[:4] == [("send", 7.0), ("out", 2.0), ("in", 2.0), ("out", 2.0)]
    assert lasted[-1] == ("nudge", 0.5)
    for name, place in {"tote": (7, 1, 0.27), "crate": (3, 3, 1.35), "ball": (3.5, 0, 0.15)}.items():
        assert timeline.object_pose(name, timeline.duration)[0] == pytest.approx(place, abs=1e-6)
    assert timeline.signal("on_bend").rising_edges() == pytest.approx([0.68 + 1.5 * tin for tin in range(9)])
    assert timeline.signal("loaded").high_spans() == [(0, timeline.duration)]


def test_its_parts_and_physics_mean_what_they_did(scene):
    rows = {row["name"]: row for row in scene.physics_plan().rows}
    assert [rows[name]["mass_kg"] for name in ("carton", "pallet")] == pytest.approx([0.4, 3.0])
    reasons = [rows[name]["reason"] for name in ("bed", "floor", "ghost", "puck")]
    assert reasons == ["declared fixed", "walkable", "does not collide", "mover (velocity law)"]
    assert "friction gripper" in rows["arm"]["reason"]
    lines = {line["model"]: line for line in scene.bom()}
    assert lines["A6"]["specs"] == {"payload_kg": 10, "reach_m": 1.5}
    assert (lines["D435"]["catalog_id"], lines["D435"]["revision"]) == ("realsense/d400/d435", "1")
    with scene.open_rollout([]) as live:
        assert live.mover_names == ["puck"]
