"""The figures of a run of many parts. Each leaves out a warm-up at the start, given in seconds."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, TypedDict

import numpy as np

from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.expressions import Operation, Reference, branches_of
from botrail_usd.cell.terms import Assign, Expr
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.recording.lanes import TIME_TOLERANCE
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.spans import Span
from botrail_usd.recording.states import state_spans

SECONDS_AN_HOUR = 3600.0


class ThroughputRow(TypedDict):
    """What passed a sink or a counter.

    Attributes:
        name: The name of the sink, or of a variable that the programs only add to.
        kind: `sink` or `counter`.
        count: How many parts the sink took, or how much the variable rose.
        per_hour: The same for each hour.
        seconds_each: The time for one, in seconds. It is None if there was none.
    """

    name: str
    kind: Literal["sink", "counter"]
    count: float
    per_hour: float
    seconds_each: float | None


class DurationRow(TypedDict):
    """How long something took that happened many times.

    Attributes:
        name: A sink, for the time from a part's feed until the sink took it; or `program/loop`, for one pass.
        count: How many of them ended after the warm-up.
        mean_s: Their mean, in seconds.
        min_s: The shortest.
        p95_s: The time within which 95% of them ended.
        max_s: The longest.
    """

    name: str
    count: int
    mean_s: float
    min_s: float
    p95_s: float
    max_s: float


class QueueRow(TypedDict):
    """The length of a queue.

    Attributes:
        name: The name of an accumulating conveyor, or of a variable that the programs take from.
        kind: `conveyor` or `variable`.
        mean: The mean over time of the parts on the conveyor, or of the variable.
        max: The most that lasted for any time.
    """

    name: str
    kind: Literal["conveyor", "variable"]
    mean: float
    max: float


class StationRow(TypedDict):
    """How one program spent its time.

    Attributes:
        program: The program's name.
        availability: The share of the time in which it was not down.
        breakdowns: How many times it was down, through a breakdown or an emergency stop.
        states: The share of each state, as `timeline.states` gives them.
    """

    program: str
    availability: float
    breakdowns: int
    states: dict[str, float]


def counted_events(recording: Recording, name: str) -> list[tuple[float, float]]:
    """The time and the size of each count: a part fed or taken, a variable's rise, or a lane's rising edge."""
    production = recording.production
    if name in production.deliveries:
        return [(span.end, 1.0) for span in production.deliveries[name]]
    if name in production.variables:
        steps = pairwise(production.variables[name].changes)
        return [(t, value - before) for (_, before), (t, value) in steps if value > before]
    if isinstance(recording.fold.cell.devices.get(name), Source):
        pool = (ticks for unit, ticks in recording.stowed_ticks.items() if recording.fold.units[unit].pool == name)
        # A member's changes alternate, and the first takes it out of play.
        return sorted((tick * recording.dt, 1.0) for ticks in pool for tick in ticks[1::2])
    if name in recording.lanes:
        return [(t, 1.0) for t in recording.lanes[name].rising_edges()]
    raise unknown_name("sink, variable or lane", name, [*production.variables, *recording.lanes])


def count_of(recording: Recording, name: str, warm_up: float) -> float:
    return sum((size for t, size in counted_events(recording, name) if _is_after(t, warm_up)), 0.0)


def part_spans(recording: Recording, end: str, start: str | None) -> list[Span]:
    """The stay of each part. Between two counts, the parts are taken to leave in the order in which they came."""
    if start is None:
        if end not in recording.production.deliveries:
            counted_events(recording, end)
            raise BotrailError(f"{end!r} is no sink, so it does not know when its parts came; say where with start=")
        return [span for span in recording.production.deliveries[end] if span.start]
    came, left = (
        [t for t, size in counted_events(recording, name) for _ in range(round(size))] for name in (start, end)
    )
    spans = [Span("", first, last) for first, last in zip(came, left, strict=False)]
    if len(left) > len(came) or any(span.duration < 0 for span in spans):
        raise BotrailError(
            f"{end!r} counts a part that {start!r} has not counted yet, so they do not follow each other"
        )
    return spans


def durations_of(spans: Sequence[Span], warm_up: float) -> list[float]:
    return [span.duration for span in spans if _is_after(span.end, warm_up)]


def states_over_time(recording: Recording, program: str) -> list[Span]:
    production = recording.production
    steps = recording.spans_by_program[program]
    return state_spans(steps, production.step_states[program], production.pauses[program], recording.duration)


def state_shares(recording: Recording, program: str, warm_up: float) -> dict[str, float]:
    """Every state that a step of the program has is there, and so is `down`."""
    labels = (step.state for step in recording.fold.cell.programs[program].every_step() if step.state)
    shares = dict.fromkeys([*labels, "down"], 0.0)
    for span in states_over_time(recording, program):
        if span.end > warm_up:
            share = (span.end - max(span.start, warm_up)) / (recording.duration - warm_up)
            shares[span.name] = shares.get(span.name, 0.0) + share
    return shares


def throughput_rows(recording: Recording, warm_up: float) -> Iterator[ThroughputRow]:
    production = recording.production
    seconds = recording.duration - warm_up
    counters = [name for name, operations in _stepped(recording).items() if operations == {"+"}]
    for name in (*production.deliveries, *counters):
        count = count_of(recording, name, warm_up)
        yield ThroughputRow(
            name=name,
            kind="counter" if name in production.variables else "sink",
            count=count,
            per_hour=count * SECONDS_AN_HOUR / seconds,
            seconds_each=seconds / count if count else None,
        )


def part_time_rows(recording: Recording, warm_up: float) -> Iterator[DurationRow]:
    for sink in recording.production.deliveries:
        yield from _duration_row(sink, durations_of(part_spans(recording, sink, None), warm_up))


def pass_rows(recording: Recording, warm_up: float) -> Iterator[DurationRow]:
    for program, loops in recording.production.passes.items():
        for item in recording.fold.cell.programs[program].items:
            if item in loops:
                yield from _duration_row(f"{program}/{item.name}", durations_of(loops[item], warm_up))


def queue_rows(recording: Recording, warm_up: float) -> Iterator[QueueRow]:
    for name, trace in recording.production.queues.items():
        yield QueueRow(name=name, kind="conveyor", mean=trace.mean(warm_up), max=trace.peak(warm_up))
    for name, operations in _stepped(recording).items():
        if "-" in operations:
            trace = recording.production.variables[name]
            yield QueueRow(name=name, kind="variable", mean=trace.mean(warm_up), max=trace.peak(warm_up))


def station_rows(recording: Recording, warm_up: float) -> Iterator[StationRow]:
    """A program with no state and no failures is only a helper, if any program has those."""
    programs = [recording.fold.cell.programs[name] for name in recording.spans_by_program]
    stations = [each for each in programs if each.is_station]
    for program in (each.name for each in stations or programs):
        pauses = recording.production.pauses[program]
        shares = state_shares(recording, program, warm_up)
        breakdowns = sum(pause.name == "down" and pause.end > warm_up for pause in pauses)
        yield StationRow(program=program, availability=1 - shares["down"], breakdowns=breakdowns, states=shares)


def bottleneck_of(stations: Sequence[StationRow]) -> str | None:
    """The station that is `working` or `down` for the greatest share of the time, of those that have that label."""
    labelled = [row for row in stations if "working" in row["states"]]
    busiest = max(labelled, key=lambda row: row["states"]["working"] + row["states"]["down"], default=None)
    return busiest["program"] if busiest else None


def is_batch(recording: Recording) -> bool:
    """Whether the run has several cycles: a loop that ran more than once, or a sink that took more than one part."""
    production = recording.production
    repeated = [spans for loops in production.passes.values() for spans in loops.values()]
    return production.is_timed or any(len(spans) > 1 for spans in (*repeated, *production.deliveries.values()))


def _is_after(t: float, warm_up: float) -> bool:
    return not warm_up or t > warm_up + TIME_TOLERANCE


def _stepped(recording: Recording) -> dict[str, set[str]]:
    """For each variable, whether the programs add to it (+), and whether they take from it (-).

    The text decides that, and not the run, so that every replication has the same figures.
    """
    found: dict[str, set[str]] = {name: set() for name in recording.production.variables}
    actions = (action for name in recording.spans_by_program for action in recording.fold.cell.programs[name].actions)
    for action in actions:
        if isinstance(action, Assign) and isinstance(action.value, Expr):
            for part in branches_of(action.value.formula):
                if isinstance(part, Operation) and part.word in ("+", "-") and Reference(action.name) in part.operands:
                    found[action.name].add(part.word)
    return found


def _duration_row(name: str, seconds: list[float]) -> Iterator[DurationRow]:
    if seconds:
        low, p95, high = np.percentile(seconds, [0, 95, 100]).tolist()
        yield DurationRow(
            name=name, count=len(seconds), mean_s=float(np.mean(seconds)), min_s=low, p95_s=p95, max_s=high
        )
