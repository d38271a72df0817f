"""Reads a trace: either a row for each change, or a column for each signal."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.reports.traces.times import read_times, time_column
from botrail_usd.sequencer.ports.port_log import BitChange
from botrail_usd.tables.reading import TextTable, column_of, read_table

_NAME_COLUMNS = ("signal", "name", "port", "tag", "variable", "signal name", "signal_name", "tag name", "address")
_VALUE_COLUMNS = ("value", "state", "level")
_LEVELS = {
    **dict.fromkeys(("1", "true", "on", "high", "yes", "wahr", "vrai", "verdadero", "vero"), True),
    **dict.fromkeys(("0", "false", "off", "low", "no", "falsch", "faux", "falso"), False),
}


class TraceFile(NamedTuple):
    """What a trace says.

    Attributes:
        samples: The values of the ports that were asked for, in time order. A value may repeat the one before.
        start: The earliest time in the file, in seconds.
        end: The latest.
        other_names: The names in it that stand for none of those ports.
        notes: What was assumed in reading it.
    """

    samples: list[BitChange]
    start: float
    end: float
    other_names: list[str]
    notes: list[str]


def read_trace(path: PathLike, ports: Mapping[str, str]) -> TraceFile:
    """`ports` has the port for each name that a trace may use. A name in lower case stands for any spelling of it."""
    wanted = "a column time, and either signal and value, or a column for each signal"
    try:
        table = read_table(path, lambda cells: _is_header(cells) and _names_signals(cells, ports), wanted)
    except BotrailError:
        # A header whose names are all unknown gets a better message from the caller.
        table = read_table(path, _is_header, wanted)
    if not table.rows:
        raise BotrailError(f"{path}: there is no row below the header")
    column = time_column(table.header)
    assert column is not None
    times = read_times(path, table, column)
    samples = []
    other_names: dict[str, None] = {}
    latest: dict[str, float] = {}
    spellings: dict[str, str] = {}
    for place, name, text in _cells(path, table, column, ports):
        port = ports.get(name) or ports.get(name.casefold())
        if port is None:
            other_names[name] = None
            continue
        where = f"{path}, line {table.rows[place].line}"
        if spellings.setdefault(port, name).casefold() != name.casefold():
            raise BotrailError(f"{where}: {spellings[port]!r} and {name!r} are one port; keep one of them")
        t = times.seconds[place]
        if t < latest.get(port, t):
            raise BotrailError(f"{where}: the time of {name!r} goes back; sort the rows with the earliest first")
        latest[port] = t
        samples.append(BitChange(t, port, _level(where, name, text)))
    samples.sort(key=lambda sample: sample.t)
    notes = [times.note] if times.note else []
    return TraceFile(samples, min(times.seconds), max(times.seconds), list(other_names), notes)


def _is_header(cells: list[str]) -> bool:
    """A line such as `Time;14:03:12` above the header is a setting, and none."""
    titles = [cell for cell in cells if cell and not cell[0].isdigit()]
    return len(titles) > 1 and time_column(cells) is not None


def _names_signals(cells: list[str], ports: Mapping[str, str]) -> bool:
    has_both = None not in (column_of(cells, _NAME_COLUMNS), column_of(cells, _VALUE_COLUMNS))
    return has_both or any(cell in ports or cell.casefold() in ports for cell in cells)


def _cells(path: PathLike, table: TextTable, times: int, ports: Mapping[str, str]) -> Iterator[tuple[int, str, str]]:
    """The place of a row, a name and a value. In a column of its own, an empty cell means no change."""
    names = column_of(table.header, _NAME_COLUMNS)
    values = column_of(table.header, _VALUE_COLUMNS)
    if names is not None and table.header[names] in ports and table.rows[0].cell(names).casefold() in _LEVELS:
        names = None
    for place, row in enumerate(table.rows):
        if names is None or values is None:
            titled = ((column, title) for column, title in enumerate(table.header) if title and column != times)
            yield from ((place, title, row.cell(column)) for column, title in titled if row.cell(column))
        elif row.cell(names):
            yield place, row.cell(names), row.cell(values)
        else:
            raise BotrailError(f"{path}, line {row.line}: the row names no signal; fill that in, or remove the row")


def _level(where: str, name: str, text: str) -> bool:
    word = text.casefold()
    with suppress(ValueError):
        word = f"{float(text.replace(',', '.')):.12g}"
    if word not in _LEVELS:
        raise BotrailError(f"{where}: {name!r} is {text!r}, which is neither on nor off; write 1 or 0")
    return _LEVELS[word]
