"""The two examples as a user runs them. They take minutes, so only `make test-examples` names this file."""

import math
import runpy

import pytest
from quoted_cells import CELLS, ROOT

import botrail_usd as bt


@pytest.mark.parametrize("name", CELLS)
def test_an_example_passes_verify_and_writes_its_report(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verdicts = []
    export = bt.Scene.export_report

    def export_and_keep(*arguments, **options):
        verdicts.append(export(*arguments, **options))
        return verdicts[-1]

    monkeypatch.setattr(bt.Scene, "export_report", export_and_keep)
    scene = runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")["scene"]
    (verdict,) = verdicts
    assert verdict.failures == []
    assert {each.result for each in verdict.outcomes} == {"passed"}
    assert "The cell works in simulation." in (tmp_path / f"{name}.html").read_text(encoding="utf-8")
    if name == "cnc_tending":
        assert verdict.scenarios == {"jammed_door": "stopped safely", "emergency_stop": "stopped safely"}
        return
    for timeline in verdict.timelines.values():
        for number, ((x, y, z), _) in enumerate(scene.pattern("stacks")):
            assert math.dist(timeline.object_pose(f"cases/case_{number}", math.inf)[0], (x, y, z + 0.125)) < 0.005
