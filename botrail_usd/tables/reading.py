"""Reads a CSV file as spreadsheets, loggers and people save it."""

import csv
import io
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import NamedTuple

from botrail_usd.errors import BotrailError, TooLarge
from botrail_usd.files import PathLike, decoded, existing_file
from botrail_usd.limits import MAX_TABLE_BYTES

_SEPARATORS = ",;\t|"
# A title, or a logger's settings, may stand above the header.
_ROWS_ABOVE_HEADER = 100
_ZIP = b"PK\x03\x04"


class TableRow(NamedTuple):
    """The `cells` of a row, with no space around them, and its `line` in the file."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class TextTable(NamedTuple):
    """The `rows` below the `header`, less those that are empty, comments or the header again."""

    header: list[str]
    rows: list[TableRow]
    separator: str


def read_table(path: PathLike, is_header: Callable[[list[str]], bool], wanted: str) -> TextTable:
    """The separator is the one that makes a header of some row. `wanted` says in words what a header has."""
    text = _text_of(path)
    for separator in _SEPARATORS:
        rows = _rows(path, text, separator, is_trial=True)
        header = next((row for row in islice(rows, _ROWS_ABOVE_HEADER) if is_header(row.cells)), None)
        if header is None:
            continue
        below = [row for row in _rows(path, text, separator) if row.line > header.line and row.cells != header.cells]
        for row in below:
            if any(row.cells[len(header.cells) :]):
                raise BotrailError(
                    f"{path}, line {row.line}: it has more cells than the header; put quotes around a cell that has "
                    f"a {separator!r} in it"
                )
        return TextTable(header.cells, below, separator)
    raise BotrailError(f"{path}: no header was found; the file needs a row with {wanted}")


def column_of(header: list[str], names: Collection[str]) -> int | None:
    """The first column that has one of these lower-case names."""
    return next((column for column, title in enumerate(header) if title.casefold() in names), None)


def _text_of(path: PathLike) -> str:
    file = existing_file(path)
    try:
        if file.stat().st_size > MAX_TABLE_BYTES:
            raise TooLarge(f"{file}: it is larger than the limit of {MAX_TABLE_BYTES:,} bytes; cut it short")
        content = file.read_bytes()
    except OSError as error:
        raise BotrailError(f"{file}: cannot be read ({error.strerror or error})") from None
    if content.startswith(_ZIP):
        raise BotrailError(f"{file}: it is a workbook or an archive; save it as CSV")
    return decoded(content)


def _rows(path: PathLike, text: str, separator: str, *, is_trial: bool = False) -> Iterator[TableRow]:
    """In a trial the separator may be the wrong one, so a fault only ends the rows."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t")
    try:
        for cells in reader:
            # A spreadsheet keeps a cell as text by a leading apostrophe.
            cells = [cell.strip(" \t\r\n\u00a0\u3000\ufeff\u200b").removeprefix("'") for cell in cells]
            if any(cells) and (is_trial or not cells[0].startswith("#") or len(cells) > 1):
                yield TableRow(reader.line_num, cells)
    except csv.Error as error:
        if not is_trial:
            raise BotrailError(
                f"{path}, line {reader.line_num}: {error}; look for a quote that is not closed"
            ) from None
