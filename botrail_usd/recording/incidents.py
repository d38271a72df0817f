"""Incidents: whatever happened in a run that would stop or damage the real cell."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from botrail_usd.errors import IncidentError
from botrail_usd.recording.spans import Span

IncidentKind = Literal[
    "collision",
    "self_collision",
    "over_speed",
    "over_limit",
    "distant_grasp",
    "dropped",
    "following_error",
    "unfinished",
    "refused",
    "watchdog",
]
# The same trouble that comes back within this many seconds never went away.
_BREAK = 0.1
_INCIDENTS_SHOWN = 3


@dataclass(frozen=True)
class Incident:
    """Something that happened in a bake, and that would stop or damage the real cell.

    Attributes:
        kind: `collision`, `self_collision`, `over_speed`, `over_limit`, `distant_grasp`, `dropped`, `following_error`
            or `unfinished`. A run that a PLC drives can also have `refused` and `watchdog`.
        t: When it began, in seconds.
        end: When it was over, in seconds. That is the end of the bake if it never was, and `t` if it took no time.
        a: What it happened to: an obstacle, a `robot/link`, a `robot/joint`, a robot, a device or a program.
        b: The other thing, if two took part, such as an obstacle or `ground`. Otherwise None.
        step: The step that the responsible program was in, named as in `step_spans`. None if no program was.
        message: What happened, and the cure.
    """

    kind: IncidentKind
    t: float
    end: float
    a: str
    b: str | None
    step: str | None
    message: str


# A program's name and a step's. One is made for every step that runs, so it is a plain tuple.
StepName = tuple[str, str]


@dataclass(frozen=True)
class LogEntry:
    """An incident as a run notes it.

    Attributes:
        what: The first half of the message, up to the time.
        cure: The second half.
        subject: What the trouble is about. Entries of one kind and subject that overlap in time are one incident.
        driven: The robots and devices that may have caused it, the likeliest first. Their program is responsible.
        step: The step that caused it by what it fired, if one did.
    """

    kind: IncidentKind
    t: float
    end: float
    a: str
    b: str | None
    what: str
    cure: str
    subject: frozenset[str]
    driven: tuple[str, ...] = ()
    step: StepName | None = None


def incidents(
    entries: Iterable[LogEntry], spans: Mapping[str, Sequence[Span]], owners: Mapping[str, str]
) -> list[Incident]:
    """In time order. `spans` are by program, and `owners` has the program that drives each robot and device."""
    merged: list[LogEntry] = []
    latest: dict[tuple[str, frozenset[str]], int] = {}
    for entry in sorted(entries, key=lambda entry: (entry.t, entry.kind, entry.a, entry.b or "")):
        place = latest.get((entry.kind, entry.subject))
        if place is not None and entry.t <= merged[place].end + _BREAK:
            merged[place] = replace(merged[place], end=max(merged[place].end, entry.end))
        else:
            latest[entry.kind, entry.subject] = len(merged)
            merged.append(entry)
    return [_incident(entry, spans, owners) for entry in merged]


def summary(found: Sequence[Incident]) -> str:
    """How many there are, and the first few."""
    lines = [f"{counted(found)}:", *(f"  {each.kind}: {each.message}" for each in found[:_INCIDENTS_SHOWN])]
    if len(found) > _INCIDENTS_SHOWN:
        lines.append(f"  and {len(found) - _INCIDENTS_SHOWN} more, which are in timeline.incidents")
    return "\n".join(lines)


def as_error(incident: Incident) -> IncidentError:
    error = IncidentError(f"{incident.kind}: {incident.message}")
    error.incident = incident
    return error


def counted(found: Sequence[Incident]) -> str:
    return f"{len(found) or 'no'} incident{'s' if len(found) > 1 else ''}"


def _incident(entry: LogEntry, spans: Mapping[str, Sequence[Span]], owners: Mapping[str, str]) -> Incident:
    responsible = entry.step or _step_at(entry, spans, owners)
    step = None
    where = ""
    if responsible:
        step = "/".join(responsible) if len(spans) > 1 else responsible[1]
        where = f", in step {step!r}"
    message = f"{entry.what} at t = {round(entry.t, 3):g} s{where}; {entry.cure}"
    return Incident(entry.kind, entry.t, entry.end, entry.a, entry.b, step, message)


def _step_at(entry: LogEntry, spans: Mapping[str, Sequence[Span]], owners: Mapping[str, str]) -> StepName | None:
    programs = list(spans) if len(spans) == 1 else [owners[name] for name in entry.driven if name in owners]
    for program in programs:
        steps = spans[program]
        during = (span for span in steps if span.start <= entry.t < span.end)
        just_ended = (span for span in reversed(steps) if span.end == entry.t)
        if span := next(during, None) or next(just_ended, None):
            return program, span.name
    return None
