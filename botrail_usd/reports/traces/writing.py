"""Writes a trace."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path
from botrail_usd.sequencer.ports.port_log import BitChange
from botrail_usd.tables.csv import write_csv


def write_trace(path: PathLike, initial: Mapping[str, bool], changes: Iterable[BitChange], duration: float) -> Path:
    """Each bit has a row at the start, and one for each change. The last row repeats a value, to mark the end."""
    if as_path(path).suffix.lower() != ".csv":
        raise BotrailError(f"{path}: the name of a trace must end in .csv")
    rows = [*(BitChange(0.0, name, value) for name, value in initial.items()), *changes]
    rows += [row._replace(t=duration) for row in rows[-1:] if row.t < duration]
    return write_csv(path, ("time_s", "signal", "value"), ((round(t, 9), name, int(value)) for t, name, value in rows))
