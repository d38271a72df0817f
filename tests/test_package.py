import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import grimp
import networkx as nx
import pytest

import botrail_usd as bt

ROOT = Path(__file__).parent.parent


def test_the_public_names():
    assert bt.__all__ == [
        "BotrailError",
        "BotrailWarning",
        "DeviceCollision",
        "IncidentError",
        "LiveRollout",
        "Physics",
        "PlanningError",
        "Plugin",
        "Robot",
        "RobotCollision",
        "Scene",
        "SequenceTimeout",
        "Task",
        "Timeline",
        "capture",
        "gym",
        "parts",
        "patterns",
        "seq",
        "serve",
        "studio",
        "sweep",
        "tools",
    ]
    assert all(getattr(bt, name).__doc__ for name in bt.__all__)


def test_no_modules_import_each_other_even_for_types():
    imports = grimp.build_graph("botrail_usd", cache_dir=None)
    graph = nx.DiGraph({module: imports.find_modules_directly_imported_by(module) for module in imports.modules})
    assert [cycle for cycle in nx.strongly_connected_components(graph) if len(cycle) > 1] == []


def test_no_class_name_has_two_meanings():
    sources = (file.read_text(encoding="utf-8") for file in (ROOT / "botrail_usd").rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"^class (\w+)", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


def test_importing_loads_no_heavy_library():
    script = "import sys, botrail_usd.cli.main; print(*sorted({'numba', 'numpy', 'pybullet'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_the_help_needs_no_usd():
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("botrail-usd"), "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imported and "pxr" not in imported


@pytest.mark.slow
def test_the_first_run_says_once_that_it_compiles(tmp_path):
    script = f"import botrail_usd as bt; bt.Robot.from_usd({str(ROOT / 'stages' / 'arm.usda')!r}).fk([0] * 7)"
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True, "text": True}
    said = [subprocess.run([sys.executable, "-c", script], check=True, **options).stderr for _ in range(2)]
    assert said == ["Compiling kernels; later runs start faster.\n", ""]


# Those that write a report take minutes, and `make test-examples` runs them.
QUICK_EXAMPLES = [path for path in sorted((ROOT / "examples").glob("*.py")) if "export_report" not in path.read_text()]


@pytest.mark.parametrize("script", QUICK_EXAMPLES, ids=lambda path: path.name)
def test_an_example_runs_with_no_incident(script, tmp_path, monkeypatch, capsys, caplog):
    monkeypatch.chdir(tmp_path)
    exec(compile(script.read_text(), script, "exec"), {"__name__": "__main__", "__file__": str(script)})
    assert capsys.readouterr().out
    assert "incident" not in caplog.text


def test_the_readme_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*# (.*)", code)
