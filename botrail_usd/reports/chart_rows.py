"""The rows of the timing chart, grouped by station."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from botrail_usd.recording.recording import Recording
from botrail_usd.recording.spans import Span
from botrail_usd.recording.statistics import is_batch
from botrail_usd.recording.traces import Trace

KINDS = ("incident", "program", "robot", "device", "sensor", "signal", "variable", "queue")
_SEPARATOR = re.compile(r"[/_. -]")


class Row(NamedTuple):
    """A program's steps, the incidents of one kind, or the nameless spans in which something was on or busy.

    Attributes:
        pauses: When a program was down or halted.
        trace: The value of a variable, or the length of a queue. Such a row has no spans.
    """

    name: str
    kind: str
    spans: list[Span]
    pauses: Sequence[Span] = ()
    trace: Trace | None = None


def chart_rows(recording: Recording) -> list[Row]:
    production = recording.production
    rows = [Row(name, "program", steps, production.pauses[name]) for name, steps in recording.spans_by_program.items()]
    rows += [Row(name, "variable", [], trace=trace) for name, trace in production.variables.items()]
    rows += [Row(name, "queue", [], trace=trace) for name, trace in production.queues.items()]
    for name, busy in recording.busy.items():
        rows.append(Row(name, "robot", [Span("", start * recording.dt, end * recording.dt) for start, end in busy]))
    for name, lane in recording.lanes.items():
        rows.append(Row(name, lane.kind, [Span("", start, end) for start, end in lane.high_spans()]))
    for kind in dict.fromkeys(incident.kind for incident in recording.incidents):
        own = (incident for incident in recording.incidents if incident.kind == kind)
        rows.append(Row(kind, "incident", [Span(" / ".join(filter(None, (i.a, i.b))), i.t, i.end) for i in own]))
    return sorted(rows, key=lambda row: KINDS.index(row.kind))


def headline(recording: Recording) -> str:
    """The time of the programs, which is no cycle time if they ran several cycles."""
    if recording.production.is_timed:
        return f"Run time {recording.duration:.2f} s"
    return f"{'Batch' if is_batch(recording) else 'Cycle'} time {recording.cycle_ticks * recording.dt:.2f} s"


def by_station(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows of no station come first, under "". A station is a program's folder or name, or a numbered prefix."""
    shared = Counter(prefix for row in rows for prefix in _prefixes(row.name))
    named = {row.name.rpartition("/")[0] or row.name for row in rows if row.kind == "program"}

    def station(row: Row) -> str:
        if row.kind == "incident":
            return ""
        prefixes = [prefix for prefix in _prefixes(row.name) if shared[prefix] > 1]
        numbered = (prefix for prefix in prefixes if prefix[-1:].isdigit())
        return next((prefix for prefix in reversed(prefixes) if prefix in named), next(numbered, ""))

    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(station(row), []).append(row)
    if len(groups.keys() - {""}) < 2:
        return {"": rows}
    return {name: groups[name] for name in sorted(groups, key=_counting_order)}


def _prefixes(name: str) -> list[str]:
    return [*(name[: match.start()] for match in _SEPARATOR.finditer(name)), name]


def _counting_order(name: str) -> list[str]:
    """`st2` comes before `st10`."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
