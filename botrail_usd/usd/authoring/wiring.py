"""Writes the pinned addresses and job numbers."""

from collections.abc import Mapping

from pxr import Sdf

from botrail_usd.cell import terms
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.programs import stored_text
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.reading.wiring import ADDRESSES_PRIM, ADDRESSES_SCHEMA, JOBS_SCHEMA


def pin_addresses(editor: Editor, addresses: Mapping[str, int | None]) -> None:
    """Changes the table of the outermost cell, which counts before any other. None takes a pin out of it."""
    path = _table_of(editor, editor.name_index.root)
    prim = editor.prim(path)
    offset = schema.value(prim, "botrail:io:offset")
    table = dict(zip(schema.value(prim, "botrail:io:ports"), schema.value(prim, "botrail:io:addresses"), strict=True))
    for port, address in addresses.items():
        if address is None:
            look_up(table, f"pin in {path}", port, "set_address")
            del table[port]
        elif address < offset:
            raise BotrailError(f"{path}: its offset is {offset}, so {port!r} cannot be pinned to {address}")
        else:
            table[port] = address - offset
    specs.set_ours(editor.spec(path), "io", ports=list(table), addresses=list(table.values()))


def set_offset(editor: Editor, station: str, offset: int) -> None:
    name_index = editor.name_index
    stations = {name_index.obstacle_name(cell): cell for cell in name_index.cells if cell != name_index.root}
    path = _table_of(editor, look_up(stations, "nested cell", station, "set_address_offset"))
    specs.set_ours(editor.spec(path), "io", offset=offset)


def pin_jobs(editor: Editor, robot: str, jobs: Mapping[int, terms.RobotAction], *, by_number: bool) -> None:
    path = editor.name_index.find("robot", robot)
    # With no robot named, the text still holds if the robot is renamed.
    bare = (job if isinstance(job, terms.Motion) else terms.with_robot(job, None) for job in jobs.values())
    texts = [stored_text(editor, path, job) for job in bare]
    spec = editor.spec(path)
    specs.apply_schemas(spec, JOBS_SCHEMA)
    specs.set_ours(spec, "jobs", actions=texts, numbers=list(jobs), motionOutputs=not by_number)


def _table_of(editor: Editor, cell: Sdf.Path) -> Sdf.Path:
    """The prim with the cell's addresses, which is made if there is none."""
    editor.document.recompose()
    name_index = editor.name_index
    for prim in name_index.prims(editor.document.stage):
        if ADDRESSES_SCHEMA in schema.applied_schemas(prim) and name_index.cell_of(prim.GetPath()) == cell:
            return prim.GetPath()
    name = ADDRESSES_PRIM
    while editor.prim(cell.AppendChild(name)):
        name += "_"
    editor.define(cell.AppendChild(name), "Scope", ADDRESSES_SCHEMA)
    return cell.AppendChild(name)
