"""Compares a trace with a bake, edge by edge."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from botrail_usd.reports.traces.pairing import pair_in_order
from botrail_usd.reports.traces.reading import TraceFile
from botrail_usd.sequencer.ports.port_log import BitChange
from botrail_usd.tables.sheets import Sheet

_ROUNDING = 1e-9
# Seconds; more than any difference, so that an edge that may be absent is paired only if no other is left.
_LAST_RESORT = 1e9


class EdgeRow(TypedDict):
    """One edge of a signal, in the bake, in the trace or in both. Times are seconds from the bake's start.

    Attributes:
        signal: The port's name.
        edge: `rising` or `falling`.
        bake_s: When the bake has it; None if it has not.
        trace_s: When the trace has it; None if it has not.
        late_s: How much later the trace has it; None unless both have it.
        result: `ok`, `early`, `late`, `missing` from the trace, or `extra` in it.
    """

    signal: str
    edge: Literal["rising", "falling"]
    bake_s: float | None
    trace_s: float | None
    late_s: float | None
    result: Literal["ok", "early", "late", "missing", "extra"]


@dataclass(frozen=True)
class TraceComparison:
    """The result of `scene.compare_trace`. It is true if it is `ok`, and prints as one line.

    Attributes:
        edges: Every edge that was compared, in time order.
        offset: The trace's time at the start of the bake, in seconds.
        notes: What was assumed, and what in the trace was not compared.
    """

    edges: Sheet[EdgeRow]
    offset: float
    notes: list[str]

    @property
    def differences(self) -> list[EdgeRow]:
        """The edges whose result is not `ok`."""
        return [row for row in self.edges if row["result"] != "ok"]

    @property
    def ok(self) -> bool:
        """Whether some edges were compared, and none of them differs."""
        return bool(self.edges.rows) and not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if not self.edges.rows:
            return "Nothing was compared: the trace's signals change neither in it nor in the bake."
        signals = len({row["signal"] for row in self.edges})
        worst = max((abs(row["late_s"] or 0.0) for row in self.edges), default=0.0)
        outcome = f"{len(self.differences)} of" if self.differences else "None of"
        return f"{outcome} {len(self.edges)} edges of {signals} signals differ. The largest shift is {worst:.3f} s."


class BakedBits(NamedTuple):
    """The bits of a bake that a trace has too.

    Attributes:
        initial: Their values before the first scan.
        changes: Their changes.
        commands: Those of which only the rising edges count.
        duration: The bake's length, in seconds.
        is_endless: Whether the programs would have gone on after that.
    """

    initial: Mapping[str, bool]
    changes: list[BitChange]
    commands: set[str]
    duration: float
    is_endless: bool


class _Edge(NamedTuple):
    """An edge at the time `t`. One that `may_be_absent` is part of a pulse of no length, which a PLC may not see."""

    t: float
    may_be_absent: bool = False


# The edges of each port and level.
_Edges = dict[tuple[str, bool], list[_Edge]]


def compare_trace(bake: BakedBits, trace: TraceFile, tolerance: float, offset: float | None) -> TraceComparison:
    baked = _edges(bake.changes, bake)
    traced = _edges(trace.samples, bake)
    notes = list(trace.notes)
    if offset is None:
        offset, note = _by_first_edge(baked, traced, trace.start)
        notes.append(note)
    end = trace.end - offset
    rows = []
    for port, level in dict.fromkeys((*baked, *traced)):
        expected = baked.get((port, level), [])
        if bake.is_endless:
            kept = (edge for edge in expected if edge.t <= end + tolerance)
            expected = [_Edge(edge.t, edge.may_be_absent or edge.t >= end - tolerance) for edge in kept]
        found = [edge.t - offset for edge in traced.get((port, level), [])]
        rows += [_row(port, level, *pair, tolerance) for pair in _pairs(expected, found)]
    last_paired = max((row["trace_s"] or 0.0 for row in rows if row["late_s"] is not None), default=0.0)
    beyond = max(bake.duration, last_paired) + tolerance
    within = [row for row in rows if row["result"] != "extra" or (row["trace_s"] or 0.0) <= beyond]
    if len(within) < len(rows):
        notes.append(f"{len(rows) - len(within)} edges of the trace come after the bake's end, and were not compared.")
    within.sort(key=lambda row: min(t for t in (row["bake_s"], row["trace_s"]) if t is not None))
    return TraceComparison(Sheet("Edges", EdgeRow.__annotations__, within), round(offset, 9), notes)


def _edges(samples: Iterable[BitChange], bake: BakedBits) -> _Edges:
    """A first value that differs from the bake's own start is an edge."""
    values = dict(bake.initial)
    edges: _Edges = {}
    for t, port, value in samples:
        if value == values[port]:
            continue
        values[port] = value
        if port in bake.commands:
            if value:
                edges.setdefault((port, True), []).append(_Edge(t))
            continue
        opposite = edges.get((port, not value), [])
        is_instant = bool(opposite) and opposite[-1] == _Edge(t)
        if is_instant:
            opposite[-1] = _Edge(t, may_be_absent=True)
        edges.setdefault((port, value), []).append(_Edge(t, is_instant))
    return edges


def _by_first_edge(baked: _Edges, traced: _Edges, start: float) -> tuple[float, str]:
    candidates = []
    for key in baked.keys() & traced.keys():
        first = next((place for place, edge in enumerate(baked[key]) if not edge.may_be_absent), None)
        if first is not None:
            # A trace that has as many edges as the bake has the pulses of no length too.
            partner = first if len(traced[key]) >= len(baked[key]) else 0
            candidates.append((bool(first), baked[key][first].t, traced[key][partner].t, key))
    if not candidates:
        return start, "The trace and the bake have no edge in common, so the trace was taken to start with the bake."
    _, in_the_bake, in_the_trace, (port, level) = min(candidates)
    offset = in_the_trace - in_the_bake
    edge = "rising" if level else "falling"
    return offset, f"The trace was shifted by {0.0 - offset:.3f} s, so that the first {edge} edges of {port!r} meet."


def _pairs(expected: list[_Edge], found: list[float]) -> Iterator[tuple[float | None, float | None]]:
    """Each edge's time in the bake and in the trace."""
    times = np.array([edge.t for edge in expected])
    if len(expected) >= len(found):
        reluctance = np.array([edge.may_be_absent for edge in expected]) * _LAST_RESORT
        partners = dict(zip(pair_in_order(np.array(found), times, reluctance), found, strict=True))
        yield from (
            (edge.t, partners.get(i)) for i, edge in enumerate(expected) if i in partners or not edge.may_be_absent
        )
    else:
        partners = dict(zip(pair_in_order(times, np.array(found), np.zeros(len(found))), times.tolist(), strict=True))
        yield from ((partners.get(place), t) for place, t in enumerate(found))


def _row(port: str, level: bool, baked: float | None, traced: float | None, tolerance: float) -> EdgeRow:
    row = EdgeRow(
        signal=port,
        edge="rising" if level else "falling",
        bake_s=None if baked is None else round(baked, 9),
        trace_s=None if traced is None else round(traced, 9) + 0.0,
        late_s=None,
        result="extra" if baked is None else "missing",
    )
    if baked is not None and traced is not None:
        late = round(traced - baked, 9) + 0.0
        row["late_s"] = late
        row["result"] = "ok" if abs(late) <= tolerance + _ROUNDING else "late" if late > 0 else "early"
    return row
