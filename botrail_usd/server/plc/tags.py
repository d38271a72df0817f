"""The table of tags: which variable of a PLC's own server each port is wired to."""

from typing import NamedTuple

from botrail_usd.api.live import LiveRollout, parts_of, ports_of
from botrail_usd.cell import ports, terms
from botrail_usd.cell.wiring.addresses import Wire
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.files import PathLike
from botrail_usd.server.plc.image import IoImage
from botrail_usd.tables.reading import column_of, read_table

_NAME_COLUMNS = ("name", "port")
_TAG_COLUMNS = ("tag",)


class Tag(NamedTuple):
    """One row of the table.

    Attributes:
        place: That of its port in the image.
        text: How the PLC's server names it.
        goes_to_plc: Whether the cell writes it. Otherwise the cell reads it.
        where: The file and the line, for messages.
    """

    wire: Wire
    place: int
    text: str
    goes_to_plc: bool
    where: str


def read_tags(path: PathLike, live: LiveRollout, image: IoImage) -> list[Tag]:
    """The rows that have a tag. `plc.sync` comes first and its echo last, which is the order that makes them hold."""
    table = read_table(path, lambda header: None not in _columns(header), "the columns name and tag")
    name_column, tag_column = _columns(table.header)
    assert name_column is not None and tag_column is not None
    tags: dict[str, Tag] = {}
    for row in table.rows:
        name = row.cell(name_column)
        if text := row.cell(tag_column):
            where = f"{path}, line {row.line}"
            place = look_up(image.place_of, "port", name, where)
            if name in tags and tags[name].text != text:
                raise BotrailError(f"{where}: {name!r} has the tag {tags[name].text!r} already; keep one")
            tags[name] = Tag(image.wires[place], place, text, _goes_to_plc(live, name), where)
    if not tags:
        raise BotrailError(f"{path}: no row has a tag; fill in the column tag for the ports that are wired")
    return sorted(tags.values(), key=lambda tag: {ports.SYNC: -1, ports.SYNCED: 1}.get(tag.wire.port, 0))


def _columns(header: list[str]) -> tuple[int | None, int | None]:
    return column_of(header, _NAME_COLUMNS), column_of(header, _TAG_COLUMNS)


def _goes_to_plc(live: LiveRollout, name: str) -> bool:
    """An input does, and so does a signal that a running program writes, or that only the PLC's programs read."""
    controller = ports_of(live)
    output = controller.outputs.get(name)
    if output is None:
        return True
    if not output.port.is_signal:
        # This refuses an output that a running program owns.
        controller.checked(name, controller.read([name])[0])
        return False
    running = (term for run in parts_of(live).rollout.running for term in run.program.distinct_terms)
    is_awaited = any(name in terms.names_read_by(term) for term in running)
    return bool(controller.owner(output)) or (output.port.type == "DI" and not is_awaited)
