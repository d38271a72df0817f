"""The page's tables, in words and units that a customer reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from botrail_usd.checks.findings import CheckReport
from botrail_usd.checks.requirement import Requirement
from botrail_usd.equipment.bom import BomLine
from botrail_usd.equipment.io_list import IoPoint
from botrail_usd.recording.recording import Recording
from botrail_usd.reports.customer.floor_plan import FloorPlan, millimetres
from botrail_usd.reports.verdict import VerdictRow
from botrail_usd.tables.sheets import Sheet

_UNITS = {
    "m": "m",
    "kg": "kg",
    "nm": "N·m",
    "kgm2": "kg·m²",
    "mps": "m/s",
    "radps": "rad/s",
    "deg": "°",
    "px": "px",
}
_STATUS = {"ok": "met", "spec_short": "not met", "spec_unknown": "to be chosen"}
_TIMES = " \N{MULTIPLICATION SIGN} "
_NAMES_SHOWN = 3


class Listing(NamedTuple):
    """`figures` are the places of the columns that hold numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()


def layout(plan: FloorPlan) -> Listing:
    rows = [
        (str(number), item.name, *map(millimetres, item.at.tolist()), _TIMES.join(map(millimetres, item.size.tolist())))
        for number, item in enumerate(plan.items, start=1)
    ]
    return Listing(("No.", "Item", "Middle or base, X", "Y", f"Size, {_TIMES.join('XYZ')}"), rows, (2, 3, 4))


def steps(recording: Recording) -> Listing:
    """Those that take time."""
    times = defaultdict(list)
    for span in recording.spans:
        times[span.name].append(span.duration)
    rows = [
        (name, str(len(each)), *(f"{figure(each):.2f}" for figure in (fmean, min, max)))
        for name, each in times.items()
        if max(each) > 0
    ]
    return Listing(("Step", "Times", "Mean, s", "Least, s", "Most, s"), rows, (1, 2, 3, 4))


def tests(outcomes: Sequence[VerdictRow]) -> Listing:
    """A verdict calls the time of the whole run its cycle time, and on this page that is the time of one pass."""
    rows = [(each.name, each.result, each.detail.replace("cycle time ", "the whole run takes ")) for each in outcomes]
    return Listing(("Test", "Result", "Detail"), rows)


def documents(check: CheckReport, bom: Sheet[BomLine], points: Sheet[IoPoint]) -> Iterator[tuple[str, Listing]]:
    """Each that has rows, with its heading."""
    warnings = [(each.prim, each.message) for each in check.findings if each.severity != "error"]
    wired = [(row["name"], row["type"], row["iec"] or "", row["description"]) for row in points if row["type"] != "M"]
    found = {
        "Warnings": Listing(("Where", "Warning"), warnings),
        "Equipment": _articles([line for line in bom if line["kind"] == "equipment"]),
        "Workpieces and carriers": _articles([line for line in bom if line["kind"] in ("workpiece", "carrier")]),
        "Requirements on the equipment": _requirements(check.requirements),
        "Inputs and outputs": Listing(("Point", "Type", "Address", "Meaning"), wired),
    }
    return ((heading, listing) for heading, listing in found.items() if listing.rows)


def _articles(lines: Sequence[BomLine]) -> Listing:
    def row(line: BomLine) -> tuple[str, ...]:
        names = line["names"]
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        what = " ".join(filter(None, (line["manufacturer"], line["model"])))
        item = ", ".join(filter(None, (what, line["description"]))) or line["category"].capitalize()
        return str(line["qty"]), item, _specs(line["specs"]), ", ".join(names[:_NAMES_SHOWN]) + more

    return Listing(("Qty", "Item", "Data", "In the cell"), list(map(row, lines)), (0,))


def _requirements(rows: Sequence[Requirement]) -> Listing:
    def row(each: Requirement) -> tuple[str, ...]:
        words, unit = _spoken(each["key"])
        needed = f"{'≥' if each['op'] == '>=' else '≤'} {each['required']:.4g} {unit}"
        stated = "" if each["stated"] is None else f"{each['stated']:.4g} {unit}"
        return each["name"], words, needed, stated, _STATUS[each["status"]], each["basis"]

    return Listing(("Equipment", "Figure", "Needed", "Rated", "Result", "Basis"), list(map(row, rows)), (2, 3))


def _specs(specs: Mapping[str, float | str | bool]) -> str:
    spoken = ((*_spoken(key), f"{value:g}" if isinstance(value, float) else value) for key, value in specs.items())
    return ", ".join(f"{words} {value} {unit}".strip() for words, unit, value in spoken)


def _spoken(key: str) -> tuple[str, str]:
    """`payload_kg` is a payload, in kg."""
    words, _, unit = key.rpartition("_")
    return (words.replace("_", " "), _UNITS[unit]) if words and unit in _UNITS else (key.replace("_", " "), "")
