"""The package is on no index, so a hint that gives pip its name would fail, or install a stranger's package."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from botrail_usd.extras import REQUIREMENTS, pip_command

ROOT = Path(__file__).parent.parent
BY_NAME = re.compile(r"botrail[-_]usd\[|\b(pip3?|pipx|uv|uv tool|poetry) (install|add) (-\S+ )*\W?botrail[-_]usd\b")


def texts_in(*folders):
    """Templates of generated files are among them, whatever their suffix."""
    for folder in folders:
        for file in sorted((ROOT / folder).rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                yield file.relative_to(ROOT).as_posix(), file.read_text(encoding="utf-8", errors="replace")


def test_the_hints_install_what_the_extras_do():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    del extras["dev"]
    hinted = {extra: shlex.split(pip_command(extra)) for extra in REQUIREMENTS}
    assert hinted == {extra: ["pip", "install", *libraries] for extra, libraries in extras.items()}


@pytest.mark.parametrize("hint", ["pip install -U 'botrail-usd'", "the extra botrail-usd[cad]", "uv add botrail_usd"])
def test_a_hint_by_name_is_noticed(hint):
    assert BY_NAME.search(hint)


def test_nothing_says_to_install_the_package_by_name():
    texts = texts_in("botrail_usd", "benchmarks", "catalog", "examples", "schemas", "stages")
    assert [name for name, text in texts if BY_NAME.search(text)] == []


def test_the_hints_for_extras_come_from_one_place():
    assert [name for name, text in texts_in("botrail_usd") if "pip install" in text] == [
        # PyBullet is no extra.
        "botrail_usd/engines/registry.py",
        "botrail_usd/extras.py",
        # It runs where this package is not installed.
        "botrail_usd/isaaclab/templates/run.py",
    ]
