"""Every finding about a stage."""

import re
from collections.abc import Iterator
from contextlib import suppress

from botrail_usd.cell.cell import Cell
from botrail_usd.checks.findings import CheckReport, Finding, finding_of, prim_named_by
from botrail_usd.checks.physics import physics_findings
from botrail_usd.checks.programs import unreachable_waypoints, unset_signals, unused_blends
from botrail_usd.checks.robots import own_overlaps
from botrail_usd.equipment.requirements import EquipmentReview
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_units import fold_for_physics, fold_units
from botrail_usd.reports.wiring_findings import wiring_findings
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.validation import program_findings
from botrail_usd.usd.reading.ignored_physics import ignored_physics
from botrail_usd.usd.reading.lenient import read_leniently
from botrail_usd.usd.robots.unused import unused_joint_values
from botrail_usd.usd.stage.opening import Stage

_ANY_DT = 0.01


def check_stage(stage: Stage) -> CheckReport:
    cell, findings, left_out, parts = read_leniently(stage)
    requirements = []
    if cell is not None:
        findings += _cell_findings(stage, cell, left_out)
        findings += own_overlaps(cell)
        findings += unused_joint_values(stage, cell)
        # What keeps the requirements from being derived is among the findings already.
        with suppress(BotrailError):
            review = EquipmentReview(fold_units(cell), parts)
            requirements = review.requirements
            findings += review.findings()
    return CheckReport(sorted(dict.fromkeys(findings), key=lambda finding: finding.severity != "error"), requirements)


def _cell_findings(stage: Stage, cell: Cell, left_out: set[str]) -> Iterator[Finding]:
    """What merely follows from a thing that was left out is not reported again."""
    fold = None
    with suppress(BotrailError):
        fold = fold_units(cell)
    yield from unreachable_waypoints(cell, fold)
    yield from unused_blends(cell)
    yield from unset_signals(cell)
    yield from (finding for finding in wiring_findings(cell) if not (left_out and finding.code == "unused-pin"))
    try:
        fold = fold or fold_units(cell)
        # Making a plant finds the faults in how things are mounted and pooled.
        Plant(fold, _ANY_DT, None, ())
    except BotrailError as error:
        yield finding_of("bad-value", prim_named_by(error) or "/", error)
        return
    for finding in program_findings(cell.programs.values(), cell):
        unknown = re.search(r"named (['\"])(.*)\1$", finding.message)
        missing = unknown and any(f"{unknown[2]}/".startswith(f"{name}/") for name in left_out)
        if not (missing or (left_out and "the cell has no robot" in finding.message)):
            yield finding
    yield from physics_findings(fold_for_physics(fold))
    yield from ignored_physics(stage, fold, left_out)
