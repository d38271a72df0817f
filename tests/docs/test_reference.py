"""The two pages that are written from the source."""

import dataclasses
import inspect
import re
from functools import cache
from runpy import run_path
from types import SimpleNamespace

import pytest
from docs.manual import ROOT

from botrail_usd import limits

DOCS = ROOT / "docs"
api, schemas = (SimpleNamespace(**run_path(str(DOCS / "reference" / f"{name}.py"))) for name in ("api", "schemas"))


@pytest.mark.parametrize(("name", "writer"), [("api.md", api), ("schemas.md", schemas)], ids=["api", "schemas"])
def test_a_reference_is_up_to_date(name, writer):
    assert (DOCS / name).read_text(encoding="utf-8") == writer.page(), "run `make docs`"


def test_everything_public_has_a_docstring():
    things = {}
    for title, entry in api.entries().items():
        things |= {title: entry} | {f"{title}.{name}": member for name, member in api.members(entry).items()}
    assert [name for name, thing in things.items() if not api.docstring(thing)] == []


@cache
def public_callables():
    """Each public function and method, and each class that users construct, by its title."""
    found = {}
    for title, entry in api.entries().items():
        if inspect.isfunction(entry) or entry in api.CONSTRUCTED:
            found[title] = entry
        for name in api.members(entry):
            if callable(member := getattr(entry, name)):
                found[f"{title}.{name}"] = member
    return found


@pytest.mark.parametrize("title", api.entries())
def test_every_argument_is_described_in_its_own_docstring(title):
    wrong = {}
    for name, called in public_callables().items():
        if name == title or name.startswith(f"{title}."):
            heading = "Attributes" if dataclasses.is_dataclass(called) else "Args"
            section = api.docstring(called).partition(f"\n{heading}:\n")[2]
            described = re.findall(r"^    \**(\w+): \S", section, re.MULTILINE)
            parameters = inspect.signature(called).parameters.keys() - {"self"}
            if missing_or_unknown := parameters ^ set(described):
                wrong[name] = sorted(missing_or_unknown)
    assert wrong == {}


def test_the_reference_follows_what_calls_give_back():
    assert {"Sequence", "Selection", "Span", "Lane", "Finding", "Study", "Message"} <= api.entries().keys()


@pytest.mark.parametrize("title", ["bt.Scene", "bt.Robot", "bt.Timeline", "bt.LiveRollout"])
def test_the_reference_leaves_no_member_out(title):
    entry = api.entries()[title]
    assert api.members(entry).keys() == {name for name, _ in inspect.getmembers(entry) if not name.startswith("_")}


def test_the_size_limits_are_those_of_the_source():
    rows = re.findall(r"\| ([\d,]+) \| `(MAX_\w+)` \|", (DOCS / "limits.md").read_text(encoding="utf-8"))
    stated = {name: int(figure.replace(",", "")) for figure, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
