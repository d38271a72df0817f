"""Reads as much of a faulty stage as it can, so that a check can report everything at once."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pxr import Sdf, Usd

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.obstacles import Part
from botrail_usd.checks.findings import Finding, finding_of, prim_named_by
from botrail_usd.errors import BadProgramText, BotrailError, TooLarge, UnknownName
from botrail_usd.usd.core.name_index import NameIndex
from botrail_usd.usd.core.units import BadTransform, StageSpace
from botrail_usd.usd.reading.assets import asset_warnings
from botrail_usd.usd.reading.prim_scan import PrimScan
from botrail_usd.usd.reading.reader import StageReader
from botrail_usd.usd.reading.soundness import stage_findings

_MOST_FAULTS = 200
_CODES = {
    UnknownName: "dangling-name",
    BadProgramText: "bad-program-text",
    TooLarge: "too-large",
    BadTransform: "bad-transform",
}
# A prim with one of these cannot be read either, which need not be said again.
_CAUSES = ("wrong-prim-type", "missing-reference", "unknown-prim-type", "bad-transform")


class Salvage(NamedTuple):
    """`left_out` has the paths and names of what could not be read; `cell` is None if nothing could."""

    cell: Cell | None
    findings: list[Finding]
    left_out: set[str]
    parts: Mapping[str, tuple[str, Part]] = {}


def read_leniently(stage: Usd.Stage) -> Salvage:
    """Each prim that cannot be read is reported, and the reading tried again without it."""
    findings: list[Finding] = []
    left_out: set[str] = set()
    try:
        name_index = NameIndex(stage)
        findings += stage_findings(stage, name_index, PrimScan(stage))
        if any(finding.code == "newer-format" for finding in findings):
            return Salvage(None, findings, left_out)
        findings += asset_warnings(name_index.prims(stage), StageSpace(stage))
    except BotrailError as error:
        return Salvage(None, [*findings, _finding(error)], left_out)
    explained = {f.prim for f in findings if f.code in _CAUSES}
    for _ in range(_MOST_FAULTS):
        try:
            reader = StageReader(stage, name_index)
            return Salvage(reader.unchecked_cell(), findings, left_out, reader.parts)
        except BotrailError as error:
            finding = _finding(error)
            follows = any(_follows_from(finding, path) for path in name_index.left_out)
            if finding.prim not in explained and not follows and finding not in findings:
                findings.append(finding)
            if finding.prim == "/" or finding.prim in left_out or not Sdf.Path.IsValidPathString(finding.prim):
                break
            left_out |= {finding.prim, *name_index.leave_out(Sdf.Path(finding.prim))}
    return Salvage(None, findings, left_out)


def _follows_from(finding: Finding, path: str) -> bool:
    """Whether the fault is only that `path` has been left out: it is named, or was the only waypoint of its motion."""
    emptied = path.rpartition("/")[0] == finding.prim and "no waypoint" in finding.message
    return emptied or bool(re.search(rf"names {re.escape(path)}(\b|$)", finding.message))


def _finding(error: BotrailError) -> Finding:
    return finding_of(_CODES.get(type(error), "bad-value"), prim_named_by(error) or "/", error)
