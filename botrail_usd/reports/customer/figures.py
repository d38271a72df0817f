"""The headline figures of a bake, and the conditions under which they hold."""

from collections.abc import Iterator
from typing import NamedTuple

from botrail_usd.cell.devices.supply import Source
from botrail_usd.recording import statistics
from botrail_usd.recording.assumptions import assumptions
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.spans import Span
from botrail_usd.reports.customer.floor_plan import FloorPlan


class Tile(NamedTuple):
    label: str
    figure: str
    detail: str


NO_CYCLE_TIME = Tile("Cycle time", "not given", "There is no run without a fault to take it from.")


def headline(recording: Recording) -> Iterator[Tile]:
    whole = recording.cycle_ticks * recording.dt
    if not statistics.is_batch(recording):
        yield Tile("Cycle time", f"{whole:.2f} s", "one run of the programs")
        if whole:
            rate = _per_hour(statistics.SECONDS_AN_HOUR / whole)
            yield Tile("Throughput", rate, "cycles, if each starts as the last one ends")
        return
    passes = [row for row in statistics.pass_rows(recording, 0.0) if row["count"] > 1]
    for row in passes:
        spread = f"mean of {row['count']} passes, from {row['min_s']:.2f} to {row['max_s']:.2f} s"
        yield Tile("Cycle time", f"{row['mean_s']:.2f} s", f"{row['name']}: {spread}")
    counted = [(row["name"], row["count"]) for row in statistics.throughput_rows(recording, 0.0) if row["count"]]
    counted = counted or [(f"passes of {row['name']}", row["count"]) for row in passes]
    seconds = recording.duration if recording.production.is_timed else whole
    for name, count in counted if seconds else ():
        rate = _per_hour(count * statistics.SECONDS_AN_HOUR / seconds)
        yield Tile("Throughput", rate, f"{name}: {count:g} in {seconds:.1f} s, start-up included")


def floor_space(plan: FloorPlan) -> Tile:
    length, width = (plan.high - plan.low).tolist()
    return Tile("Floor space", f"{length:.2f} \N{MULTIPLICATION SIGN} {width:.2f} m", "around all that is in the plan")


def conditions(recording: Recording) -> Iterator[str]:
    if recording.engine:
        yield f"The times are those of a simulation on the physics engine {recording.engine}."
    else:
        yield "The times are those of a simulation in which everything moves exactly as commanded."
    yield "Robots move as fast as the limits of their models allow. A real controller may take longer."
    yield (
        "Only what the programs do is timed. Changing pallets or trays, breaks, changeovers and breakdowns are "
        "left out, unless they are in the programs."
    )
    for source in recording.fold.cell.devices_of(Source):
        if source.interval:
            yield f"While it runs, {source.name!r} has a part ready every {source.interval:g} s."
    for assumption in assumptions(recording):
        # The rest tells the cell's author how to state the figure.
        fact = assumption.message.rpartition("; ")[0]
        yield f"{fact[0].upper()}{fact[1:]}."


def typical_window(recording: Recording) -> tuple[float, float]:
    """Two passes from the middle of the loop that takes longest, or else the whole run."""
    if passes := _main_passes(recording):
        middle = (len(passes) - 1) // 2
        return passes[middle].start, min(passes[middle + 1].end, recording.duration)
    return 0.0, recording.duration


def telling_time(recording: Recording) -> float:
    """A time at which the cell is at work: in the middle of a late hold, if a robot holds anything."""
    held = [(hold.start + hold.end) / 2 * recording.dt for hold in recording.holds if hold.end is not None]
    return min(held, key=lambda t: abs(t - 0.7 * recording.duration), default=0.7 * recording.duration)


def _main_passes(recording: Recording) -> list[Span]:
    loops = [spans for loops in recording.production.passes.values() for spans in loops.values() if len(spans) > 2]
    lasting = [spans for spans in loops if min(span.duration for span in spans) > 0]
    return list(max(lasting, key=lambda spans: (round(sum(span.duration for span in spans)), -len(spans)), default=[]))


def _per_hour(rate: float) -> str:
    """Rounded down, so as to promise no more than was seen."""
    return f"{int(rate + 1e-9):,} an hour" if rate >= 100 else f"{int(rate * 10 + 1e-9) / 10:g} an hour"
