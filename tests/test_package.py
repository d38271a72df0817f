import re
import subprocess
import sys
from pathlib import Path

import pytest

import botrail_usd as bt

ROOT = Path(__file__).parent.parent


def test_the_public_names():
    assert bt.__all__ == [
        "BotrailError",
        "DeviceCollision",
        "LiveRollout",
        "Physics",
        "PlanningError",
        "Plugin",
        "Robot",
        "RobotCollision",
        "Scene",
        "SequenceTimeout",
        "Timeline",
        "capture",
        "seq",
        "studio",
        "sweep",
    ]
    assert all(getattr(bt, name).__doc__ for name in bt.__all__)


def test_importing_loads_no_heavy_library():
    script = "import sys, botrail_usd.cli.main; print(*sorted({'numba', 'numpy', 'pybullet'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_an_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(compile(script.read_text(), script, "exec"), {"__name__": "__main__", "__file__": str(script)})
    assert capsys.readouterr().out


def test_the_readme_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*# (.*)", code)
