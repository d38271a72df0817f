"""A table of mappings, to read in Python, see in Jupyter and write to a file."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from botrail_usd.drafts import refuse_input, replacing
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path
from botrail_usd.tables import html, markdown
from botrail_usd.tables.csv import write_csv

Row = TypeVar("Row", bound=Mapping[str, Any])
_ITEMS_SHOWN = 6


class Sheet(Generic[Row]):
    """A table, such as a bill of materials. It iterates and indexes as a list of its rows, and prints as Markdown.

    Attributes:
        title: The table's heading.
        columns: The names of the columns, in order.
        rows: The rows, each a dictionary whose keys are `columns`.
    """

    def __init__(self, title: str, columns: Iterable[str], rows: Iterable[Row], inputs: Iterable[Path] = ()) -> None:
        self.title, self.columns, self.rows = title, tuple(columns), list(rows)
        # The files that the table was made from, which no output may replace.
        self._inputs = tuple(inputs)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]

    def __eq__(self, other: object) -> bool:
        return self.rows == (other.rows if isinstance(other, Sheet) else other)

    def to_markdown(self) -> str:
        """Returns the table as Markdown. A long list in a cell is cut short."""
        return markdown.table(self.columns, self._texts())

    def save(self, path: PathLike) -> Path:
        """Writes the table to a file, and returns the file's path.

        Args:
            path: The file to write, whose suffix sets the format: `.csv`, `.json` or `.md`. In CSV, text that a
                spreadsheet would take for a formula gets a leading `'`.
        """
        refuse_input(path, self._inputs)
        suffix = table_suffix(path)
        if suffix == ".csv":
            return write_csv(path, self.columns, ([_cell(row[key]) for key in self.columns] for row in self.rows))
        text = self.to_markdown() if suffix == ".md" else json.dumps(self.rows, indent=2, ensure_ascii=False) + "\n"
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
        return as_path(path)

    def _texts(self) -> Iterator[Sequence[str]]:
        return ([_text(row[key], _ITEMS_SHOWN) for key in self.columns] for row in self.rows)

    def _repr_html_(self) -> str:
        return html.table(self.title, self.columns, self._texts())

    def __str__(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return f"<{self.title}: {len(self.rows)} rows>"


def table_suffix(path: PathLike) -> str:
    """Raises unless a table can be written to such a file."""
    suffix = as_path(path).suffix.lower()
    if suffix not in (".csv", ".json", ".md"):
        raise BotrailError(f"{path}: a table is written as .csv, .json or .md")
    return suffix


def _cell(value: object) -> object:
    return _text(value) if isinstance(value, Mapping | list) else value


def _text(value: object, most: int | None = None) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        rest = f" and {len(value) - most} more" if most and len(value) > most else ""
        return ", ".join(map(_text, value[:most])) + rest
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
