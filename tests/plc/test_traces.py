"""Comparing a trace with the bake. The belt starts at 0, the eye is on from 0.5 s, and the door is open at 1 s."""

import json
from pathlib import Path

import numpy as np
import pytest
from builders import write
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.cli.main import app
from botrail_usd.reports.traces.pairing import pair_in_order

CLEAN = "time_s,signal,value\n0,belt.run,1\n0.5,eye,1\n0.62,eye,0\n1.0,door/open,1\n"


@pytest.fixture
def compare(scene, tmp_path):
    write(scene, ([seq.start("belt")], seq.signal("eye")), ([seq.move_to("door", "open")], seq.signal("door/open")))

    def compare(text, encoding="utf-8", **options):
        (tmp_path / "trace.csv").write_bytes(text.encode(encoding))
        return scene.compare_trace(tmp_path / "trace.csv", **options)

    return compare


def results(comparison):
    return [(row["signal"], row["edge"], row["result"]) for row in comparison.differences]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (f"Time base,10 ms,Cycle,Task1\n{CLEAN}", "utf-8"),
        (CLEAN.replace("\n0", "\n23:59:59").replace("\n1", "\n00:00:00"), "utf-8"),
        (CLEAN.replace("\n0", "\n01/02/2025 10:00:00").replace("\n1", "\n01/02/2025 10:00:01"), "utf-8"),
        (CLEAN.replace(",1\n", ",1.0E+00\n"), "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        (
            "Trace of line 3\n\nZeit [ms];Name;Value;\n7000;BELT_RUN;WAHR\n"
            "7500;%IX0.0;TRUE\n;;\n7620;%IX0.0;false\n8000;door_open;1,0\n",
            "cp1252",
        ),
        (
            "sep=;\nTime (s);belt.run;eye;door/open;Motor °C\n-1;0;0;0;20,5\n"
            "0;1;0;0;21\n0,5;1;1;;21\n0,62;;0;0;22\n1,0;1;0;1;22\n",
            "cp1252",
        ),
        (
            "signal\ttimestamp\tstate\nbelt.run\t2025-03-31 23:59:59.500\ton\neye\t2025-04-01 00:00:00.000\ton\n"
            "eye\t2025-04-01T00:00:00.120\toff\ndoor/open\t2025-04-01 00:00:00.5\ton",
            "utf-8-sig",
        ),
        (
            "# exported\ntime, tag, value\n14:03:12.000, belt.run, 1\n14:03:12.500, eye, 1\n"
            "14:03:12.620, eye, 0\n14:03:13, door/open, 1\n",
            "utf-8",
        ),
    ],
)
def test_a_trace_is_read_as_people_save_it(compare, text, encoding):
    comparison = compare(text, encoding, tolerance=0.0)
    assert comparison.ok
    assert [row["trace_s"] for row in comparison.edges] == [0, 0.5, 0.62, 1.0]


def test_each_edge_gets_its_result(compare):
    comparison = compare(
        "time,signal,value\n0,belt.run,1\n0.2,eye,1\n0.21,eye,0\n0.5,eye,1\n0.9,eye,0\n0,door/open,0\n0,lump,1\n0,belt.speed,0.5\n"
    )
    assert results(comparison) == [
        ("eye", "rising", "extra"),
        ("eye", "falling", "extra"),
        ("eye", "falling", "late"),
        ("door/open", "rising", "missing"),
    ]
    assert not comparison
    assert all(any(part in note for note in comparison.notes) for part in ("as seconds", "'lump'", "'belt.speed'"))


def test_an_offset_shows_a_delay_that_meeting_first_edges_hides(compare):
    late = "t,signal,value\n2.5,eye,1\n2.62,eye,0\n"
    assert (compare(late).ok, compare(late).offset) == (True, 2.0)
    assert [row["late_s"] for row in compare(late, offset=1.0).differences] == [1.0, 1.0]


def test_a_trace_in_which_nothing_changes_is_no_agreement(compare):
    assert "Nothing was compared" in str(compare("time,lamp\n0,0\n9,0\n"))
    assert not compare("time,lamp\n0,0\n9,0\n").ok


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("PK\x03\x04", "save it as CSV"),
        ("time,signal,value\n", "no row below"),
        ("time,eey\n0,1\n", "did you mean 'eye'"),
        ("time,eye\n0,2\n", "line 2: 'eye' is '2'"),
        ("time,eye\n1,1\n0,0\n", "line 3: the time of 'eye' goes back"),
        ("time,eye\n0,1\nnan,0\n", "line 3: 'nan' is no time"),
        ("time,eye\n0,5,1\n", "more cells than the header"),
        ("time (ms);eye\n500;1\n1.250;0\n", "decimals or thousands"),
        ("time (ticks),eye\n1,1\n", "unit of the column"),
        ("time,eye\n01/02/2025 10:00:00,1\n01/03/2025 10:00:00,0\n", "its day or its month first"),
        ("time,eye,%IX0.0\n0,1,1\n", "are one port"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(compare, text, message):
    with pytest.raises(bt.BotrailError, match=message):
        compare(text)


def test_one_lost_pulse_does_not_shift_the_others_and_drift_does_not_slip_a_cycle():
    cycles = np.arange(50.0)
    assert pair_in_order(np.delete(cycles, 7) + 0.2, cycles, np.zeros(50)) == [*range(7), *range(8, 50)]
    assert pair_in_order(cycles * 1.1, cycles, np.zeros(50)) == list(range(50))


def test_programs_that_loop_for_ever_are_baked_for_as_long_as_the_trace(scene, tmp_path):
    loop = scene.sequence("blink").loop()
    loop.step("off", [seq.set_signal("lamp", False)], seq.elapsed(1.0))
    loop.step("on", [seq.set_signal("lamp")], seq.elapsed(1.0))
    (tmp_path / "t.csv").write_text("time_s,lamp\n" + "".join(f"{t},{t % 2}\n" for t in range(30)))
    comparison = scene.compare_trace(tmp_path / "t.csv", max_duration=5)
    assert (comparison.ok, len(comparison.edges)) == (True, 29)


def test_a_pulse_of_no_length_may_be_in_the_trace_or_not(scene, tmp_path):
    advance = ([seq.advance("belt", 0.5)], seq.device_done("belt"))
    write(scene, advance, advance)
    for rows, count in (("0,0\n1.03,1\n", 2), ("0,0\n0.5,1\n0.53,0\n1.03,1\n", 4)):
        (tmp_path / "t.csv").write_text(f"time_s,belt.done\n{rows}")
        comparison = scene.compare_trace(tmp_path / "t.csv")
        assert (comparison.ok, len(comparison.edges)) == (True, count)


@pytest.mark.parametrize("pulse", ["", "11,1,0\n11.01,0,0\n"])
def test_the_first_edge_may_be_a_pulse_of_no_length_and_a_signal_may_have_any_name(scene, tmp_path, pulse):
    for name in ("tag", "level"):
        scene.define_signal(name)
    on, off = seq.set_signal("tag"), seq.set_signal("tag", False)
    write(scene, 1.0, ([on, off], 1.0), ([on], 1.0), ([off], 1.0))
    (tmp_path / "t.csv").write_text(f"time_s,tag,level\n0,0,0\n{pulse}12,1,0\n13,0,0\n")
    comparison = scene.compare_trace(tmp_path / "t.csv")
    assert (comparison.ok, comparison.offset) == (True, 10)


def test_an_identifier_is_never_the_name_of_another_port(scene, compare):
    scene.define_signal("belt_run")
    assert [row["signal"] for row in compare("t,belt_run,belt_run_2\n0,0,1\n").edges] == ["belt.run"]


def test_the_commands_record_a_run_and_compare_its_trace(scene, compare, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene.save("cell.usda")

    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    served = run("serve", "cell.usda", "--record", "run", "--duration", "1.2")
    assert "run for 1.20 s, no incident" in served.output
    assert sorted(path.name for path in Path("run").iterdir()) == [
        "run.usdc",
        "timing_chart.svg",
        "trace.csv",
        "verdict.xml",
    ]
    same = run("trace", "cell.usda", "run/trace.csv", "--tolerance", "0", "--offset", "0", "--json")
    assert same.exit_code == 0
    assert {row["signal"] for row in json.loads(same.output)["edges"]} >= {"door.move_to.open", "door.done", "eye"}
    Path("slow.csv").write_text(CLEAN.replace("1.0,", "1.4,"))
    slow = run("trace", "cell.usda", "slow.csv")
    assert (slow.exit_code, "1 of 4 edges" in slow.output) == (1, True)
    assert "%QX0.0" in run("io-list", "cell.usda", "--pin").output
    assert "BotrailAddressesAPI" in Path("cell.usda").read_text()
    assert run("plcopen", "cell.usda", "--out", "cell.xml").exit_code == 0
    assert "<SFC>" in Path("cell.xml").read_text()
