"""The doctor as a user runs it, with broken or rival packages put first on its path."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from botrail_usd.engines.registry import installed_engines


@pytest.fixture
def doctor(tmp_path):
    def run(*options, files=()):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        command = [Path(sys.executable).with_name("botrail-usd"), "doctor", *options]
        result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert result.stderr == ""
        return result.returncode, json.loads(result.stdout) if options else result.stdout

    return run


def test_a_sound_installation(doctor):
    status, report = doctor("--json")
    assert (status, report["warnings"], report["errors"]) == (0, [], [])
    assert [name for name, engine in report["engines"].items() if engine["found"]] == installed_engines()
    assert "not Isaac Sim" in report["engines"]["isaacsim"]["problem"]
    assert report["schemas"]["state"] == "registered"
    assert Path(report["schemas"]["path"], "plugInfo.json").is_file()


def test_two_packages_that_provide_pxr_are_named(doctor):
    status, text = doctor(
        files={
            "usd_exchange-3.0.1.dist-info/METADATA": "Name: usd-exchange\nVersion: 3.0.1\n",
            "usd_exchange-3.0.1.dist-info/RECORD": "pxr/Usd/__init__.py,,\n",
        }
    )
    assert status == 0
    assert "warning: 2 packages provide pxr: usd-core " in text
    assert "usd-exchange 3.0.1" in text


@pytest.mark.parametrize(
    ("source", "reason"), [("raise ImportError('bad symbol')", "bad symbol"), ("import os; os._exit(139)", "crashed")]
)
def test_broken_libraries_are_reported(doctor, tmp_path, source, reason):
    broken = ["pxr/__init__.py", "pxr/Usd/__init__.py", "numba.py", "pybullet.py", "ovphysx.py"]
    status, report = doctor("--json", files=dict.fromkeys(broken, source))
    pxr, numba, engines = report["errors"]
    assert status == 1
    assert all(reason in message for message in (pxr, numba, report["engines"]["bullet"]["problem"]))
    assert "no engine" in engines
    assert report["schemas"]["state"] == "unknown"
    assert str(tmp_path / "pxr") in report["warnings"][0]
