"""`report` does each piece of its work once."""

from unittest.mock import Mock

import pytest
from builders import belt_scene, write
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd.api.scene import documents, running, verifying
from botrail_usd.cli.main import app


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setattr(verifying, "installed_engines", list)
    scene = belt_scene()
    write(scene, 1.0)
    scene.save(tmp_path / "cell.usda")
    command = ["report", str(tmp_path / "cell.usda"), "--out", str(tmp_path / "out")]
    return lambda *flags: CliRunner().invoke(app, [*command, *flags], catch_exceptions=False)


@pytest.mark.parametrize("flags", [[], ["--verify"]])
def test_it_checks_once_and_bakes_once(report, flags, monkeypatch):
    check = Mock(wraps=documents.check_stage)
    rollout = Mock(wraps=running.Rollout)
    monkeypatch.setattr(documents, "check_stage", check)
    monkeypatch.setattr(running, "Rollout", rollout)
    assert "Cycle time: 1.00 s, kinematic." in report(*flags).output
    assert (check.call_count, rollout.call_count) == (1, 1)


def test_a_bake_that_the_verdict_cut_short_is_an_error(report, tmp_path):
    with pytest.raises(bt.SequenceTimeout):
        report("--verify", "--max-duration", "0.5")
    assert not (tmp_path / "out").exists()
