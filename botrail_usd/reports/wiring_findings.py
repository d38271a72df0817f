"""Findings about the pinned addresses and jobs."""

from collections.abc import Iterator

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.wiring.addresses import clashes, wires
from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.errors import BotrailError, look_up, suggestion
from botrail_usd.sequencer.programs.validation import check_term


def wiring_findings(cell: Cell) -> Iterator[Finding]:
    found = wires(cell)
    for clash in clashes(found):
        yield finding_of(*clash)
    names = {wire.port.name for wire in found}
    for pin in cell.address_pins:
        if pin.port not in names:
            text = f"it pins {pin.port!r} to {pin.address}, and no port has that name"
            yield finding_of("unused-pin", pin.path, f"{text}; {suggestion(pin.port, names)}")
    for robot, pins in cell.job_pins.items():
        for number, job in pins.jobs.items():
            try:
                check_job(cell, robot, job)
            except BotrailError as error:
                yield finding_of("unused-pin", pins.path, f"job {number}, {to_text(job)}, cannot run: {error}")


def check_job(cell: Cell, robot: str, job: terms.RobotAction) -> None:
    if not isinstance(job, terms.Motion):
        check_term(job, cell)
        return
    owner = look_up(cell.motions, "motion", job.name).robot
    if owner != robot:
        raise BotrailError(f"it is a motion of {owner!r}; move the job to that robot")
