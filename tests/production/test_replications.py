"""Shifts through `sweep`, and from the command line."""

import csv
import json
import statistics
import sys

import pytest

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.cli.main import main


def press(mean=10.0):
    scene = bt.Scene()
    scene.define_variable("made")
    scene.define_variable("mean", mean)
    scene.define_signal("ready", True)
    scene.add_box("ram", (0.1, 0.1, 0.1), (0, 0, 1))
    scene.add_linear_axis("slide", ["ram"], (0, 0, -1), 1, (0, 0.5))
    loop = scene.sequence("press").loop(name="parts").step("wait", [], seq.signal("ready"), state="starved")
    stroke = seq.move_to("slide", seq.expr("made % 2 / 10"))
    loop.step("work", [stroke], seq.elapsed(seq.expr("exponential(mean)")), state="working")
    loop.step("count", [seq.assign("made", "made + 1")])
    scene.set_failures("press", 900, 100)
    scene.add_scenario("never_ready", stuck_off="ready", at=30)
    return scene


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "160")
    press().save("cell.usda")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["botrail-usd", *arguments])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capfd.readouterr()

    return run


def test_replications_give_a_mean_with_its_interval():
    grid = {"mean.botrail:variable:initial": [10.0, 20.0]}
    study = bt.sweep(press(), grid, "throughput:made", duration=3600, warm_up=60, replications=5, seed=7, processes=1)
    alone = [press(20.0).simulate_for(3600, seed=seed).throughput("made", 60) for seed in range(7, 12)]
    fast, slow = study.summary()
    assert study.column("throughput:made")[5:] == alone
    assert (slow["mean"], slow["runs"]) == (pytest.approx(statistics.fmean(alone)), 5)
    assert slow["half_width"] == pytest.approx(2.7764 * statistics.stdev(alone) / 5**0.5, rel=1e-4)
    assert fast["low"] < 0.9 * 360 < fast["high"]


def test_a_store_keeps_runs_of_other_seeds_and_scenarios_apart(tmp_path):
    def made(**options):
        study = bt.sweep(press(), {}, "variable:made", replications=1, store=tmp_path / "rows", processes=1, **options)
        return study.column("variable:made")[0]

    choices = [{"duration": 999}, {"duration": 500}, {"duration": 999, "seed": 1}]
    assert len({made(**options) for options in [*choices, {"duration": 999, "scenario": "never_ready"}]}) == 4


def test_replications_run_on_dask():
    distributed = pytest.importorskip("distributed")
    options = {"duration": 600, "replications": 3}
    with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        assert bt.sweep(press(), {}, scheduler=client, **options).rows == bt.sweep(press(), {}, **options).rows


def test_shift_prints_and_writes_its_figures(run, tmp_path):
    code, out, _ = run("shift", "cell.usda", "--hours", "1", "--warm-up", "5", "--record", "10:20", "--out", "out")
    expected = press().simulate_for(3600).throughput("made", 300)
    (row,) = csv.DictReader((tmp_path / "out" / "throughput.csv").read_text().splitlines())
    assert code == 0 and "Bottleneck" in out
    assert float(row["per_hour"]) == pytest.approx(expected)
    assert {"states.svg", "animation.usdc", "stations.csv"} <= {path.name for path in (tmp_path / "out").iterdir()}


def test_shift_replicates(run):
    code, out, _ = run("shift", "cell.usda", "--hours", "0.2", "--replications", "3", "--processes", "1", "--json")
    summary = {row["metric"]: row for row in json.loads(out)["summary"]}
    assert code == 0 and summary["throughput:made"]["runs"] == 3


@pytest.mark.parametrize("more", [[], ["--replications", "2", "--processes", "1"]])
def test_a_shift_that_stands_still_fails(run, more):
    code, out, _ = run("shift", "cell.usda", "--hours", "0.1", "--scenario", "never_ready", *more)
    assert code == 1 and "standstill" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--hours", "0"], "--hours"),
        (["--hours", "1", "--warm-up", "60"], "leaves nothing"),
        (["--record", "soon"], "START:END"),
        (["--record", "all"], "--out"),
        (["--scenario", "never"], "never_ready"),
    ],
)
def test_shift_refuses_bad_options(run, arguments, cause):
    code, _, error = run("shift", "cell.usda", *arguments)
    assert code != 0 and cause in error


def test_report_does_not_call_a_batch_the_cycle_time(run, tmp_path):
    scene = bt.Scene()
    scene.sequence("p").repeat(4, name="parts").step("work", [], seq.elapsed(2))
    scene.save("batch.usda")
    _, out, _ = run("report", "batch.usda", "--out", "out")
    assert "Batch time: 8.00 s" in out and "Cycle time: 8" not in out
    assert "p/parts" in out and "2.00 s" in out
