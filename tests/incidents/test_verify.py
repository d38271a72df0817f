"""The verdict, and everything else that shows incidents."""

import csv
import json
import logging
import sys
from xml.etree import ElementTree

import pytest
from builders import belt_scene, cube, write
from gantries import fence, gantry, ramp, through_a_fence
from pxr import Usd

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.cli.main import main

MARKUP = '<b>"[red]&x'


def results(verdict):
    return {outcome.name: outcome.result for outcome in verdict.outcomes}


def sound(folder):
    scene = gantry(folder)
    write(scene, ramp(2.0, x=1.0))
    return scene


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "400")
    sound(tmp_path).save("sound.usda")
    crashing = sound(tmp_path)
    fence(crashing, MARKUP, (0.01, 1, 1), (0.5, 0, 0.5))
    crashing.save("crashing.usda")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["botrail-usd", *arguments])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capfd.readouterr()

    return run


def test_a_sound_cell_passes_every_test(tmp_path, engine):
    verdict = sound(tmp_path).verify(engines=[engine], max_cycle_time=2.0)
    assert verdict and verdict.failures == []
    assert results(verdict) == dict.fromkeys(
        ["check", "kinematic", engine, f"comparison with {engine}", "cycle time"], "passed"
    )


def test_a_budget_that_is_missed_fails(tmp_path):
    verdict = sound(tmp_path).verify(engines=[], max_cycle_time=1.99)
    assert verdict.failures == ["cycle time: the kinematic bake takes 2.00 s, and the budget is 1.99 s"]


def test_a_crash_fails_each_bake_and_the_comparison(tmp_path, engine):
    scene = through_a_fence(tmp_path)
    found = results(scene.verify(engines=[engine]))
    assert (found["check"], found["kinematic"], found[engine]) == ("passed", "failed", "failed")
    comparison = scene.compare(engines=[engine])
    assert not comparison.ok
    assert {each.engine for each in comparison.differences if each.kind == "incident"} == {"kinematic", engine}


def test_what_only_physics_shows_fails(engine):
    scene = belt_scene()
    cube(scene, "hovering", (0, 2, 1), dynamic=True, mass=1)
    write(scene, 1.0)
    found = results(scene.verify(engines=[engine]))
    assert (found["kinematic"], found[f"comparison with {engine}"]) == ("passed", "failed")


def test_a_timeout_and_a_cell_with_no_program_are_failures_and_do_not_raise():
    scene = belt_scene()
    assert "no program" in scene.verify(engines=[]).failures[0]
    scene.define_signal("never")
    write(scene, seq.signal("never"))
    assert "SequenceTimeout" in scene.verify(engines=[], max_duration=1.0).failures[0]


def test_the_command_gives_its_answer_as_exit_code_json_and_junit(run, engine):
    code, out, _ = run("verify", "sound.usda", "--engine", engine)
    assert (code, out.splitlines()[-1]) == (0, "Verdict: ok")
    code, out, _ = run("verify", "crashing.usda", "--engine", engine, "--json", "--junit", "out/junit.xml")
    answer = json.loads(out)
    assert (code, answer["ok"], answer["incidents"]["kinematic"][0]["b"]) == (1, False, MARKUP)
    cases = {case.get("name"): case.find("failure") for case in ElementTree.parse("out/junit.xml").iter("testcase")}
    assert cases["check"] is None and MARKUP in cases["kinematic"].text


def test_a_stage_that_does_not_open_gets_a_verdict_too(run):
    code, out, _ = run("verify", "missing.usda", "--json", "--junit", "junit.xml")
    assert (code, json.loads(out)["ok"]) == (1, False)
    assert "missing.usda" in next(ElementTree.parse("junit.xml").iter("failure")).text


def test_a_missing_engine_replaces_the_last_green_report(run):
    assert run("verify", "sound.usda", "--engine", "bullet", "--junit", "junit.xml")[0] == 0
    code, out, _ = run("verify", "sound.usda", "--engine", "isaacsim", "--json", "--junit", "junit.xml")
    assert (code, json.loads(out)["ok"]) == (1, False)
    assert "isaacsim" in next(ElementTree.parse("junit.xml").iter("failure")).text


def test_bake_prints_incidents_and_only_a_strict_one_fails(run):
    code, out, _ = run("bake", "crashing.usda")
    assert code == 0 and MARKUP in out
    assert json.loads(run("bake", "crashing.usda", "--json")[1])["ok"] is False
    code, _, errors = run("bake", "crashing.usda", "--strict")
    assert code == 1 and MARKUP in errors
    assert run("bake", "sound.usda", "--strict")[0] == 0


def test_the_report_lists_them(run, tmp_path):
    assert run("report", "crashing.usda", "--out", "report")[0] == 0
    with (tmp_path / "report" / "incidents.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["kind"] == "collision"


def test_the_chart_and_the_baked_layer_mark_them(tmp_path):
    scene = through_a_fence(tmp_path)
    timeline = scene.simulate_sequence("main")
    timeline.plot(tmp_path / "chart.svg")
    assert "collision" in (tmp_path / "chart.svg").read_text()
    timeline.export_usd(tmp_path / "bake.usdc")
    stage = Usd.Stage.Open(str(tmp_path / "bake.usdc"))
    (mark,) = stage.GetPrimAtPath("/Bake/Incidents").GetChildren()
    assert mark.GetAttribute("bake:message").Get() == timeline.incidents[0].message
    involved = map(stage.GetPrimAtPath, mark.GetRelationship("bake:prims").GetTargets())
    assert [prim.GetName() for prim in involved] == ["hand", "fence"]


def test_a_sweep_counts_them_or_warns(tmp_path, caplog):
    scene = through_a_fence(tmp_path)
    grid = {"fence.xformOp:translate": [(0.5, 0, 0.5), (5.0, 0, 0.5)]}
    metrics = ["incidents", "incidents:dropped"]
    study = bt.sweep(scene, grid, metrics, processes=1, progress=False)
    assert [[row[name] for name in metrics] for row in study] == [[1, 0], [0, 0]]
    with caplog.at_level(logging.WARNING, "botrail_usd"):
        bt.sweep(scene, grid, processes=1, progress=False)
    assert caplog.messages == ["1 of 2 points had incidents; add the metric 'incidents' to see which"]
