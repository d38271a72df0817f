"""Plans and timelines as tables. Users' names go in as `Text`, so that nothing in them is markup."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from botrail_usd.api.comparison import step_rows
from botrail_usd.api.statistics import Statistics
from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.api.verdict import Verdict
from botrail_usd.folding.plan import COLUMNS, PhysicsPlan, row_texts
from botrail_usd.recording.statistics import is_batch
from botrail_usd.reports.verdict import COLUMNS as VERDICT_COLUMNS
from botrail_usd.reports.verdict import as_row
from botrail_usd.tables.sheets import Sheet
from botrail_usd.tables.text import printable

_MOST_LISTED = 20


def say(line: str = "", style: str = "") -> None:
    Console().print(Text(printable(line), style=style), soft_wrap=True)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[int]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for index, column in enumerate(columns):
        table.add_column(Text(column), justify="right" if index in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    say(title, "bold")
    Console().print(table)


def print_plan(plan: PhysicsPlan) -> None:
    print_table(f"Physics plan, {plan.scope} scope", COLUMNS, map(row_texts, plan.rows), (2, 3))
    for warning in plan.warnings:
        say(f"warning: {warning}", "yellow")


def print_timeline(timeline: Timeline) -> None:
    how = f"on {timeline.physics}, {timeline.physics_scope} scope" if timeline.physics else "kinematic"
    steps = (
        (span.name, f"{span.start:.2f}", f"{span.end:.2f}", f"{span.duration:.2f}") for span in timeline.step_spans
    )
    print_table(f"Steps, {how}", ("step", "start s", "end s", "takes s"), steps, (1, 2, 3))
    if timeline.signal_names:
        lanes = map(timeline.signal, timeline.signal_names)
        rows = ((lane.name, lane.kind, str(len(lane.high_spans())), f"{lane.high_total():.2f}") for lane in lanes)
        print_table("Lanes", ("lane", "kind", "times on", "on for s"), rows, (2, 3))
    if timeline.robot_names:
        busy = (
            (name, f"{timeline.busy_seconds(name):.2f}", f"{timeline.utilization(name):.0%}")
            for name in timeline.robot_names
        )
        print_table("Robots", ("robot", "busy for s", "utilisation"), busy, (1, 2))
    if timeline.variable_names:
        ends = ((name, f"{timeline.variable(name).value_at(timeline.duration):g}") for name in timeline.variable_names)
        print_table("Variables", ("variable", "at the end"), ends, (1,))
    recording = bake_of(timeline).recording
    if is_batch(recording) and timeline.duration:
        print_sheet(timeline.statistics().cycles)
    if recording.production.is_timed:
        say(
            f"The programs loop for ever, and were run for {timeline.duration:g} s. `shift` gives their throughput.",
            "bold",
        )
    else:
        say(f"Cycle time: {timeline.cycle_time:.2f} s" + (", for all passes" if is_batch(recording) else ""), "bold")
    if timeline.standstill:
        say(f"The cell came to a standstill: {timeline.standstill}", "bold red")
    for assumption in timeline.assumptions:
        say(f"  assumed: {assumption}", "yellow")
    print_incidents(timeline)


def print_side_by_side(timelines: dict[str, Timeline]) -> None:
    print_table("The cycle, in seconds", ("step", *timelines), step_rows(timelines), range(1, len(timelines) + 1))


def print_incidents(timeline: Timeline, command: str = "bake") -> None:
    incidents = timeline.incidents
    say(f"Incidents: {len(incidents) or 'none'}", "bold red" if incidents else "green")
    for incident in incidents[:_MOST_LISTED]:
        say(f"  {incident.kind}: {incident.message}", "red")
    if len(incidents) > _MOST_LISTED:
        say(f"  and {len(incidents) - _MOST_LISTED} more; {command} --json lists them all", "red")


def print_verdict(verdict: Verdict) -> None:
    print_table("Tests", VERDICT_COLUMNS, map(as_row, verdict.outcomes), ())
    for outcome in verdict.outcomes:
        for failure in outcome.failures[:_MOST_LISTED]:
            say(f"{outcome.name}: {failure}", "red")
        if len(outcome.failures) > _MOST_LISTED:
            say(f"{outcome.name}: and {len(outcome.failures) - _MOST_LISTED} more; --json lists them all", "red")
    if verdict.ok:
        say("Verdict: ok", "bold green")
    else:
        say("Verdict: failed", "bold red")


def print_statistics(figures: Statistics) -> None:
    for sheet in (figures.throughput, figures.part_times, figures.cycles, figures.queues):
        print_sheet(sheet)
    states = list(dict.fromkeys(state for row in figures.stations for state in row["states"]))
    states.sort(key=lambda state: (state != "working", state == "down"))
    rows = (
        (
            row["program"],
            *(f"{row['states'][state]:.1%}" if state in row["states"] else "" for state in states),
            str(row["breakdowns"]),
            f"{row['availability']:.1%}",
        )
        for row in figures.stations
    )
    print_table("Stations", ("program", *states, "stops", "available"), rows, range(1, len(states) + 3))
    if figures.bottleneck:
        say(f"Bottleneck: {figures.bottleneck}", "bold")


def print_sheet(sheet: Sheet[Any]) -> None:
    if not sheet.rows:
        return
    numeric = [place for place, key in enumerate(sheet.columns) if not isinstance(sheet.rows[0][key], str)]
    rows = ([_shown(row[key]) for key in sheet.columns] for row in sheet)
    print_table(sheet.title, [key.replace("_", " ") for key in sheet.columns], rows, numeric)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)
