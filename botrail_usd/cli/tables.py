"""Plans and timelines as tables. Users' names go in as `Text`, so that nothing in them is markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from botrail_usd.api.comparison import step_rows
from botrail_usd.api.timeline import Timeline
from botrail_usd.api.verdict import Verdict
from botrail_usd.folding.plan import COLUMNS, PhysicsPlan, row_texts
from botrail_usd.reports.verdict import COLUMNS as VERDICT_COLUMNS
from botrail_usd.reports.verdict import as_row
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
    say(f"Cycle time: {timeline.cycle_time:.2f} s", "bold")
    for assumption in timeline.assumptions:
        say(f"  assumed: {assumption}", "yellow")
    print_incidents(timeline)


def print_side_by_side(timelines: dict[str, Timeline]) -> None:
    print_table("The cycle, in seconds", ("step", *timelines), step_rows(timelines), range(1, len(timelines) + 1))


def print_incidents(timeline: Timeline) -> None:
    incidents = timeline.incidents
    say(f"Incidents: {len(incidents) or 'none'}", "bold red" if incidents else "green")
    for incident in incidents[:_MOST_LISTED]:
        say(f"  {incident.kind}: {incident.message}", "red")
    if len(incidents) > _MOST_LISTED:
        say(f"  and {len(incidents) - _MOST_LISTED} more; bake --json lists them all", "red")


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
