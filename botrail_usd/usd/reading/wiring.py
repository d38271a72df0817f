"""Reads the pinned addresses and job numbers."""

from collections.abc import Iterable
from dataclasses import replace

from pxr import Sdf

from botrail_usd.cell import ports, terms, values
from botrail_usd.cell.program_text import expect_action, from_text, to_text
from botrail_usd.cell.wiring.pins import LAST_ADDRESS, AddressPin, JobPins
from botrail_usd.errors import BotrailError
from botrail_usd.usd.reading.source import PrimSource

ADDRESSES_SCHEMA = "BotrailAddressesAPI"
ADDRESSES_PRIM = "Addresses"
JOBS_SCHEMA = "BotrailJobsAPI"
# A station has these ports only while it stands alone.
_OF_THE_WHOLE_CELL = [port.name for port in (ports.SYNC, ports.SYNCED, ports.REFUSED, ports.TIME)]


def read_address_pins(sources: Iterable[PrimSource]) -> tuple[AddressPin, ...]:
    """One for each port that is pinned. Where a cell and a cell around it both pin a port, the outer one counts."""
    tables: dict[Sdf.Path, PrimSource] = {}
    for source in sources:
        other = tables.setdefault(source.name_index.cell_of(source.prim.GetPath()), source)
        if other is not source:
            raise source.error(f"its cell has {ADDRESSES_SCHEMA} on {other.path} too; keep one table in each cell")
    offsets = {cell: source.checked(values.whole, "io:offset") for cell, source in tables.items()}
    pins = {}
    for cell in sorted(tables, key=lambda cell: -cell.pathElementCount):
        source = tables[cell]
        offset = sum(each for outer, each in offsets.items() if cell.HasPrefix(outer))
        for name, address in source.table("io:ports", "io:addresses").items():
            if name in _OF_THE_WHOLE_CELL and cell != source.name_index.root:
                continue
            port = source.name_index.from_cell(cell, name)
            own = checked_address(f"{source.path}: the address of {name!r}", address)
            pins[port] = AddressPin(source.path, port, own + offset)
    return tuple(pins.values())


def read_job_pins(source: PrimSource) -> JobPins:
    """`source` is the robot's prim."""
    cell = source.name_index.cell_of(source.prim.GetPath())
    jobs: dict[int, terms.RobotAction] = {}
    for text, number in source.table("jobs:actions", "jobs:numbers").items():
        action = from_text(text, expect_action, source.path)
        action = terms.renamed(action, lambda _, name: source.name_index.from_cell(cell, name))
        number = checked_address(f"{source.path}: the number of {text}", number, 1)
        if number in jobs:
            raise source.error(f"{to_text(jobs[number])} and {text} are both job {number}; give each its own number")
        jobs[number] = checked_job(source.path, action, source.name)
    return JobPins(source.path, jobs, not source.get("jobs:motionOutputs"))


def checked_address(what: str, value: object, least: int = 0) -> int:
    address = values.whole(what, value, least)
    if address > LAST_ADDRESS:
        raise BotrailError(f"{what} must be {LAST_ADDRESS} at most, not {address}")
    return address


def checked_job(where: str, action: terms.Action, robot: str) -> terms.RobotAction:
    """The action, with the robot filled in."""
    if not isinstance(action, terms.RobotAction):
        raise BotrailError(
            f"{where}: {to_text(action)} is no job; a job is a motion, ramp, attach, detach, track or untrack"
        )
    if isinstance(action, terms.Motion):
        if action.index is not None:
            raise BotrailError(f"{where}: a job has no index, as the port {robot}.index gives it; leave it out")
        return action
    if action.robot not in (None, robot):
        raise BotrailError(f"{where}: {to_text(action)} is for another robot than {robot!r}; move it to that one")
    return replace(action, robot=robot) if terms.lacks_robot(action) else action
