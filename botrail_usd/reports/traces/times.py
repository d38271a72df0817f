"""The column of times in a trace."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.tables.reading import TextTable

_TITLE = re.compile(
    r"[#\s]*(?:t|time|time[ _]?stamp|date[ _/]?time|zeit|elapsed(?:[ _]time)?)"
    r"(?:[\s_/]*[\[(](.*)[\])]|[\s_/]+(?:in )?(\S+))?"
)
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "\u03bcs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_CLOCK = re.compile(r"(?:(\d+):)?(\d{1,2}):(\d{2}(?:[.,]\d+)?)", re.ASCII)
_DAY = 86_400.0
_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class TraceTimes(NamedTuple):
    """The `seconds` of each row. `note` says what was assumed about them, if anything was."""

    seconds: list[float]
    note: str | None = None


def time_column(header: list[str]) -> int | None:
    """The column that is titled as a time. Of several, it is the first whose title has a unit."""
    titled = [(column, _TITLE.fullmatch(title.casefold())) for column, title in enumerate(header)]
    units = {column: found[1] or found[2] for column, found in titled if found}
    return min(units, key=lambda column: (units[column] not in _SECONDS_IN, bool(units[column])), default=None)


def read_times(path: PathLike, table: TextTable, column: int) -> TraceTimes:
    """Dates and times of the day are counted from the first row's, also across midnight."""
    texts = [row.cell(column).replace("\u2212", "-") for row in table.rows]
    if _NUMBER.fullmatch(texts[0]):
        return _numbers(path, table, column, texts)
    readings = []
    furthest = 0
    readers: list[Callable[[str], float]] = [_clock_time, _date_time]
    readers += [partial(_local_date_time, form) for form in _DATES]
    for read in readers:
        seconds: list[float] = []
        try:
            for text in texts:
                seconds.append(read(text))
        except ValueError:
            furthest = max(furthest, len(seconds))
        else:
            counted = np.unwrap(seconds, period=_DAY).tolist() if read is _clock_time else seconds
            readings.append([round(each - counted[0], 6) for each in counted])
    if not readings:
        raise _no_time(path, table.rows[furthest].line, texts[furthest])
    if readings[0] != readings[-1]:
        raise BotrailError(
            f"{path}: a date such as {texts[-1]!r} may have its day or its month first; write 2025-03-31"
        )
    return TraceTimes(readings[0])


def _numbers(path: PathLike, table: TextTable, column: int, texts: list[str]) -> TraceTimes:
    title = table.header[column]
    found = _TITLE.fullmatch(title.casefold())
    unit = found and (found[1] or found[2])
    if unit and unit not in _SECONDS_IN:
        raise BotrailError(f"{path}: the unit of the column {title!r} is not known; write s, ms, us, ns or min")
    scale = _SECONDS_IN[unit or "s"]
    for row, text in zip(table.rows, texts, strict=True):
        if not _NUMBER.fullmatch(text):
            raise _no_time(path, row.line, text)
    marked = [(row, text) for row, text in zip(table.rows, texts, strict=True) if "." in text or "," in text]
    marks = {"," in text for _, text in marked}
    # Whole numbers beside 1.250 and 12.500, and nothing like 0.25, are what a thousands separator leaves.
    has_wholes = any(text.lstrip("+-").isdigit() and int(text) for text in texts)
    may_be_grouped = all(_GROUPED.fullmatch(text) for _, text in marked) and (has_wholes or scale < 1)
    if marked and (len(marks) > 1 or may_be_grouped):
        row, text = marked[0]
        raise BotrailError(
            f"{path}, line {row.line}: in the time {text!r}, the mark may part decimals or thousands; save the times "
            "with one decimal mark, and no thousands separator"
        )
    note = None if unit else f"The column {title!r} states no unit, so its times were read as seconds."
    return TraceTimes([float(text.replace(",", ".")) * scale for text in texts], note)


def _clock_time(text: str) -> float:
    """With one colon and no decimals, it could be hours and minutes as well as minutes and seconds."""
    found = _CLOCK.fullmatch(text)
    if not found or (found[1] is None and found[3].isdigit()):
        raise ValueError(text)
    return int(found[1] or 0) * 3600 + int(found[2]) * 60 + float(found[3].replace(",", "."))


def _date_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _local_date_time(form: str, text: str) -> float:
    date, _, clock = text.rpartition(" ")
    return _midnight(date.strip(), form) + _clock_time(clock)


@lru_cache(maxsize=64)
def _midnight(date: str, form: str) -> float:
    return datetime.strptime(date, form).replace(tzinfo=UTC).timestamp()


def _no_time(path: PathLike, line: int, text: str) -> BotrailError:
    return BotrailError(
        f"{path}, line {line}: {text!r} is no time; write all times in one way: as 12.5, as 14:03:12.500, or as "
        "2025-03-31 14:03:12.500"
    )
