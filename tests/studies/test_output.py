import csv
import json
import math
from xml.etree import ElementTree

import pytest
from sweep_cells import VELOCITY, belt, cycle, with_layouts
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd.cli.main import app
from botrail_usd.cli.sweep import parse_grid
from botrail_usd.studies.outcome import Outcome
from botrail_usd.studies.table import Study


@pytest.fixture
def study():
    points = [{"layout": name, "v": (0, speed, 0)} for name in ("$x^$", "_b", "=1+1") for speed in (0.4, 0.1, 0.2)]
    outcomes = [Outcome({"$t$": 1 / point["v"][1], "gap": math.inf, "note": "text"}) for point in points]
    return Study(points, [Outcome({}, "timed out"), *outcomes[1:]], ["$t$"], 0)


def test_the_plot_has_a_sorted_line_for_each_layout_and_names_stay_text(study, tmp_path):
    figure = study.plot(tmp_path / "plot.svg", y="$t$")
    first, cross, second, _ = figure.axes[0].lines
    assert second.get_xydata().tolist() == [[0.1, 10], [0.2, 5], [0.4, 2.5]]
    assert math.isnan(first.get_ydata()[2]) and list(cross.get_xdata()) == [0.4]
    texts = set(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert {"$x^$", "_b", "=1+1", "$t$", "v, y", "failed"} <= texts
    by_layout = study.plot(x="layout")
    assert [axes.get_ylabel() for axes in by_layout.axes] == ["$t$", "gap"]
    assert [label.get_text() for label in by_layout.axes[1].get_xticklabels()] == ["$x^$", "_b", "=1+1"]
    with pytest.raises(bt.BotrailError, match="no numeric metric named 'note'"):
        study.plot(y="note")


def test_files_hold_no_formula_and_no_infinity(study, tmp_path):
    with study.save(tmp_path / "rows.csv").open(encoding="utf-8-sig") as stream:
        assert list(csv.reader(stream))[-1] == ["'=1+1", "(0, 0.2, 0)", "5.0", "inf", "text", ""]
    assert json.loads(study.save(tmp_path / "rows.json").read_text())[-1]["gap"] is None


def test_values_are_split_outside_brackets_and_quotes():
    settings = ["a.b=(1, 0,0), [2,3],true", "s{set}=01,true", "p.t=elapsed(0.5),all_of(signal('a,)'), x=1),'7'"]
    assert parse_grid(settings) == {
        "a.b": [(1, 0, 0), [2, 3], True],
        "s{set}": ["01", "true"],
        "p.t": ["elapsed(0.5)", "all_of(signal('a,)'), x=1)", "7"],
    }


def test_the_command_writes_the_table_and_the_plot_and_fails_only_if_every_point_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_layouts(belt()).save("belt.usda")

    def run(speeds, *more):
        grid = ["--set", "/World{layout}=near,far", "--set", f"{VELOCITY}={speeds}"]
        return CliRunner().invoke(app, ["sweep", "belt.usda", *grid, "--max-duration", "9", "--store", "rows", *more])

    result = run("(0.5,0,0),(0.01,0,0)", "--out", "rows.json", "--plot", "plot.png", "--processes", "1")
    assert result.exit_code == 0 and "far, (0.01, 0, 0): SequenceTimeout" in result.stdout
    rows = json.loads((tmp_path / "rows.json").read_text())
    assert [row["cycle_time"] for row in rows] == [cycle(0.5), None, cycle(0.5, 2), None]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    result = run("(0.01,0,0)", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (1, rows[1::2])
    assert run("(1,0,0)", "--set", "oops").exit_code == 2
    assert "a table is written as" in str(run("(1,0,0)", "--out", "belt.usda").exception)
