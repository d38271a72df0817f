"""A station from when speeds and blends came. If this fails, mend the reader, and leave the file as it is."""

import math
from pathlib import Path

import pytest

import botrail_usd as bt

STATION = Path(__file__).with_name("cycle_times.usda")


def line_of(folder, transform):
    (folder / "line.usda").write_text(f"""#usda 1.0
(
    defaultPrim = "Line"
    metersPerUnit = 1
    upAxis = "Z"
)
def Xform "Line" (prepend apiSchemas = ["BotrailCellAPI"]) {{
    def Xform "st1" (prepend references = @{STATION.as_posix()}@) {{
        {transform}
        uniform token[] xformOpOrder = ["{transform.split()[1]}"]
    }}
}}""")
    return bt.Scene.open(folder / "line.usda")


@pytest.mark.parametrize("transform", ["double xformOp:rotateZ = 70", "double3 xformOp:scale = (-1, 1, 1)"])
def test_a_referenced_station_keeps_its_times_through_a_save_and_an_export(tmp_path, transform):
    scene = line_of(tmp_path, transform)
    scene.collect(tmp_path / "saved" / "line.usda")
    scene.export_usd(tmp_path / "exported.usda")
    for each in (scene, *map(bt.Scene.open, (tmp_path / "saved" / "line.usda", tmp_path / "exported.usda"))):
        timeline = each.simulate_sequences(each.sequence_names)
        (assumption,) = timeline.assumptions
        assert timeline.ok and "no jerk limit for y," in assumption.message
        assert timeline.signal("st1/ajar").rising_edges() == pytest.approx([1.2])
        assert timeline.step_span("reset").end == pytest.approx(4.5)
        # Half a metre and a half circle at 0.5 m/s, a start and a stop, and the halt.
        assert timeline.cycle_time == pytest.approx(1 + math.pi + 0.5 + 2, abs=0.05)


def test_a_speed_of_zero_is_refused_by_name(tmp_path):
    (tmp_path / "bad.usda").write_text(STATION.read_text().replace("waypoint:speed = 0.5", "waypoint:speed = 0"))
    with pytest.raises(bt.BotrailError, match="/Station/bead/round: botrail:waypoint:speed must be above zero"):
        bt.Scene.open(tmp_path / "bad.usda").simulate_sequence("work")
