"""The headline figures of a bake, and the conditions under which they hold."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.programs import Program, Repeat
from botrail_usd.recording import statistics
from botrail_usd.recording.assumptions import assumptions
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.spans import Span
from botrail_usd.reports.customer.floor_plan import FloorPlan
from botrail_usd.reports.verdict import VerdictRow

# A loop that takes this share of the run is the cell's cycle.
_MOST_OF_THE_RUN = 0.7


class Tile(NamedTuple):
    label: str
    figure: str
    detail: str


NO_CYCLE_TIME = Tile("Cycle time", "not given", "There is no run without a fault to take it from.")


def headline(recording: Recording) -> list[Tile]:
    production = recording.production
    whole = recording.duration if production.is_timed else recording.cycle_ticks * recording.dt
    loops = _cycles(recording, whole)
    sinks = {name: parts for name, parts in production.deliveries.items() if len(parts) > 1}
    if not (loops or sinks):
        if production.is_timed or not whole:
            return [Tile("Cycle time", "not given", f"No whole cycle was counted in the {whole:g} s that were run.")]
        rate = _per_hour(statistics.SECONDS_AN_HOUR / whole)
        once = Tile("Cycle time", f"{whole:.2f} s", "one run of the programs")
        return [once, Tile("Throughput", rate, "cycles, if each starts as the last one ends")]
    tiles = []
    for name, parts in sinks.items():
        interval = (parts[-1].end - parts[0].end) / (len(parts) - 1)
        tiles.append(Tile("Cycle time", f"{interval:.2f} s", f"{name}: from one part to the next, of {len(parts)}"))
    for name, times in () if sinks else loops.items():
        spread = f"mean of {len(times)} passes, from {min(times):.2f} to {max(times):.2f} s"
        tiles.append(Tile("Cycle time", f"{fmean(times):.2f} s", f"{name}: {spread if times[1:] else 'one pass'}"))
    counted = {name: len(parts) for name, parts in sinks.items()} or _counters(recording)
    for name, count in (counted or {f"passes of {name}": len(times) for name, times in loops.items()}).items():
        rate = _per_hour(count * statistics.SECONDS_AN_HOUR / whole)
        tiles.append(Tile("Throughput", rate, f"{name}: {count} in {whole:.1f} s, start-up included"))
    return tiles if production.is_timed else [*tiles, Tile("Whole run", f"{whole:.1f} s", "until the programs end")]


def untested(recording: Recording) -> Iterator[VerdictRow]:
    """What a verdict that has no failure still says nothing about."""
    for name, program in recording.fold.cell.programs.items():
        endless = [loop for loop in _loops(program) if _is_endless(loop)]
        if name not in recording.spans_by_program:
            yield VerdictRow(f"program {name}", "skipped", "it was not among those that were run")
        elif endless and not any(recording.production.passes[name].get(item) for item in endless):
            yield VerdictRow(f"program {name}", "skipped", f"it completed no pass in {recording.duration:g} s")


def _cycles(recording: Recording, whole: float) -> dict[str, list[float]]:
    """The times of the passes of each loop that is the cell's cycle, and not a small part of one."""
    found = {}
    for program, loops in recording.production.passes.items():
        items = [item for item in _loops(recording.fold.cell.programs[program]) if loops.get(item)]
        for item in items:
            times = [span.duration for span in loops[item]]
            is_endless = _is_endless(item)
            if is_endless or (len(times) > 1 and whole and sum(times) >= _MOST_OF_THE_RUN * whole):
                found[f"{program}/{item.name}"] = times
                # The loops after it are inside it.
                break
    return found


def _loops(program: Program) -> list[Repeat]:
    return [item for item in program.items if isinstance(item, Repeat)]


def _is_endless(loop: Repeat) -> bool:
    return not (loop.times or loop.until)


def _counters(recording: Recording) -> dict[str, int]:
    """Those that go up by one. Another variable that only grows may be a length or a weight."""
    rows = (row for row in statistics.throughput_rows(recording, 0.0) if row["kind"] == "counter" and row["count"])
    steps = {
        row["name"]: np.diff([value for _, value in recording.production.variables[row["name"]].changes])
        for row in rows
    }
    return {name: len(each) for name, each in steps.items() if (each == 1).all()}


def floor_space(plan: FloorPlan) -> Tile:
    length, width = (plan.high - plan.low).tolist()
    return Tile(
        "Floor space",
        f"{length:.2f} \N{MULTIPLICATION SIGN} {width:.2f} m",
        "as all stands at the start, without the robots' sweep",
    )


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
