"""A station from when variables and scenarios came. If this fails, mend the reader, and leave the file as it is."""

from pathlib import Path

import pytest

import botrail_usd as bt

STATION = Path(__file__).with_name("production.usda")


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
    def Xform "st2" (prepend references = @{STATION.as_posix()}@) {{
        double3 xformOp:translate = (9, 0, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
        over "n" {{
            double botrail:variable:initial = 11
        }}
    }}
}}""")
    return bt.Scene.open(folder / "line.usda")


def steps_of(timeline, program):
    return [span for span in timeline.step_spans if span.name.startswith(f"{program}/")]


@pytest.mark.parametrize("transform", ["double xformOp:rotateZ = 70", "double3 xformOp:scale = (-1, 1, 1)"])
def test_referenced_stations_count_apart_through_a_save_and_an_export(tmp_path, transform):
    scene = line_of(tmp_path, transform)
    scene.collect(tmp_path / "saved" / "line.usda")
    scene.export_usd(tmp_path / "exported.usda")
    for each in (scene, *map(bt.Scene.open, (tmp_path / "saved" / "line.usda", tmp_path / "exported.usda"))):
        timeline = each.simulate_sequences(each.sequence_names)
        wait, *moves, _, end = steps_of(timeline, "st1/work")
        assert timeline.ok and end.name == "st1/work/end"
        # The case arrives within the breakdown, which lasts from 0.5 to 1.5 s.
        assert wait.end == pytest.approx(1.5)
        reached = [tuple(timeline.sample(move.end, "st1/bot")) for move in moves]
        assert reached == [pytest.approx(place, abs=1e-4) for place in ((0.25, 0.12), (0.55, 0.32))]
        assert [timeline.variable(f"{name}/n").changes[0][1] for name in ("st1", "st2")] == [10, 11]
        assert len(steps_of(timeline, "st2/work")) == 4


def test_the_scenario_of_one_station_leaves_the_other_alone(tmp_path):
    scene = line_of(tmp_path, "double xformOp:rotateZ = 70")
    assert scene.scenario_names == ["st1/blind", "st2/blind"]
    timeline = scene.simulate_for(9, scenario="st2/blind")
    assert [timeline.signal(f"{name}/arrived").value_at(9) for name in ("st1", "st2")] == [True, False]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("until = 'expr(\"n >= 12\")'", "until = 'n >= 12'", "/Station/work/parts.*expr"),
        ('timeout = "n / 2"', 'timeout = "m / 2"', "/Station/work/wait.*'m'"),
        ('string botrail:step:onTimeout = "alarm"', "", "/Station/work/wait.*onTimeout"),
        ('string botrail:failures:timeToRepair = "uniform(1, 1)"', "", "/Station/work.*mttr"),
        ("rel botrail:waypoint:frame = </Station/slots>", 'string botrail:waypoint:frame = "slots"', "must be a rel"),
        ("frame = </Station/slots>", "frame = </Station/slot>", "/Station/to_slot/beside.*/Station/slot"),
    ],
)
def test_a_slip_of_the_hand_is_refused_by_name(tmp_path, old, new, cause):
    assert old in STATION.read_text()
    (tmp_path / "bad.usda").write_text(STATION.read_text().replace(old, new))
    with pytest.raises(bt.BotrailError, match=cause):
        bt.Scene.open(tmp_path / "bad.usda").simulate_sequence("work")
