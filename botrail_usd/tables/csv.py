"""CSV that a spreadsheet opens correctly, and in which a user's names stay text."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from pathlib import Path

from botrail_usd.drafts import replacing
from botrail_usd.files import PathLike, as_path

# The full-width signs start a formula in East Asian locales.
_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text is always quoted, so that it stays one cell where the list separator is a semicolon too."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_cell(value) for value in row] for row in (columns, *rows))
    return text.getvalue()


def write_csv(path: PathLike, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    """Without the byte-order mark, Excel reads UTF-8 as the system's code page."""
    with replacing(path) as draft:
        draft.write_bytes(csv_text(columns, rows).encode("utf-8-sig", errors="replace"))
    return as_path(path)


def _cell(value: object) -> str | float:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return float(value)
    text = "" if value is None else str(value)
    # A spreadsheet may trim a cell, or split it at a semicolon, tab or line break, before it looks for a formula.
    for separator in ";\t\r\n":
        text = separator.join(map(_as_text, text.split(separator)))
    return f"'{text}" if text.startswith(("\t", "\r", "\n")) else text


def _as_text(text: str) -> str:
    return f"'{text}" if text.lstrip(' "\u3000\u00a0').startswith(_FORMULA_SIGNS) else text
