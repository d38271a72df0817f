"""The programs and the ports: the SFC, the ladder, the I/O list, and their state at the playhead."""

from typing import Any

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.programs import Program
from botrail_usd.equipment.io_list import io_list, port_users
from botrail_usd.errors import BotrailError
from botrail_usd.reports.diagrams.ladder import ladder_svg
from botrail_usd.reports.diagrams.sfc import sfc_svg
from botrail_usd.reports.diagrams.wording import leaf_texts
from botrail_usd.sequencer.ports.port_values import PortValue
from botrail_usd.sequencer.programs.run import StepStatus
from botrail_usd.viewer.playback.run_log import LogicState


def io_rows(cell: Cell) -> list[dict[str, Any]]:
    """The I/O list. There is none while a program names what the cell lacks, which the bake reports."""
    try:
        rows = io_list(cell).rows
        paths = {port.name: [step.path for _, step in users] for port, users in port_users(cell).items()}
    except BotrailError:
        return []
    forcible = {name for name, kind in cell.lanes.items() if kind != "device"}
    return [{**row, "paths": paths.get(row["name"], []), "canBeForced": row["name"] in forcible} for row in rows]


def diagrams(program: Program) -> dict[str, Any]:
    paths = [item.path for item in program.items]
    return {"program": program.name, "sfc": sfc_svg(program), "ladder": ladder_svg(program), "paths": paths}


def logic_data(cell: Cell, state: LogicState, high: set[str], dt: float) -> dict[str, Any]:
    """`high` has the lanes that are on. A lane can change inside a tick, which the state does not show."""
    return {
        "programs": [_program(cell.programs[name], status, dt) for name, status in state.programs.items()],
        "ports": [(name, name in high if name in cell.lanes else _shown(value)) for name, value in state.ports.items()],
        "variables": [(name, _shown(value)) for name, value in state.variables.items()],
        "forced": list(state.forced.items()),
    }


def _program(program: Program, status: StepStatus, dt: float) -> dict[str, Any]:
    step = status.step
    if step is None:
        return {"name": program.name, "step": None}
    return {
        "name": program.name,
        "step": step.name,
        "row": program.items.index(step),
        "since": status.entered * dt,
        "path": step.path,
        "isHalted": status.is_halted,
        "hasFailed": status.has_failed,
        "holding": status.holding,
        "waits": [text for text, holds in zip(leaf_texts(step), status.holding, strict=True) if not holds],
    }


def _shown(value: PortValue) -> bool | str | None:
    return value if value is None or isinstance(value, bool) else f"{value:.10g}"
