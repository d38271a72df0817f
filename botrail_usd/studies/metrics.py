"""What is measured on each bake."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, get_args

from botrail_usd.api.timeline import Timeline
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, look_up, unknown_name
from botrail_usd.recording.incidents import IncidentKind
from botrail_usd.recording.states import FINISHED, UNLABELLED
from botrail_usd.recording.traces import Trace
from botrail_usd.studies.grid import plain
from botrail_usd.studies.outcome import Outcome, described

Metric = Callable[[Timeline], Any] | str
MetricChoice = Mapping[str, Metric] | Iterable[Metric] | Metric | None

# Each takes the timeline, and the name after the colon or None.
_BUILT_IN: dict[str, Callable[[Timeline, Any], float]] = {
    "cycle_time": lambda timeline, _: timeline.cycle_time,
    "duration": lambda timeline, _: timeline.duration,
    "incidents": lambda timeline, _: len(timeline.incidents),
    "incidents:KIND": lambda timeline, kind: sum(incident.kind == kind for incident in timeline.incidents),
    "contacts": lambda timeline, _: len(timeline.contacts),
    "min_clearance": lambda timeline, _: timeline.min_clearance(),
    "min_clearance:OBSTACLE": lambda timeline, name: timeline.min_clearance(to=name),
    "utilization": lambda timeline, _: timeline.utilization(),
    "utilization:ROBOT": lambda timeline, name: timeline.utilization(name),
    "step:STEP": lambda timeline, name: timeline.step_span(name).duration,
    "count:LANE": lambda timeline, name: len(timeline.signal(name).rising_edges()),
    "on_time:LANE": lambda timeline, name: timeline.signal(name).high_total(),
    "variable:NAME": lambda timeline, name: timeline.variable(name).value_at(timeline.duration),
}
# These take the warm-up too.
_AFTER_WARM_UP: dict[str, Callable[[Timeline, Any, float], Any]] = {
    "throughput:NAME": lambda timeline, name, warm_up: timeline.throughput(name, warm_up),
    "part_time:SINK": lambda timeline, name, warm_up: _mean_part_time(timeline, name, warm_up),
    "queue:NAME": lambda timeline, name, warm_up: _trace(timeline, name).mean(warm_up),
    "state:PROGRAM/STATE": lambda timeline, name, warm_up: _share(timeline, name, warm_up),
    "availability:PROGRAM": lambda timeline, name, warm_up: 1 - timeline.states(name, warm_up)["down"],
    "statistics": lambda timeline, _, warm_up: _statistics(timeline, warm_up),
}


@dataclass(frozen=True)
class MetricColumn:
    """One metric. If the user did not name its column, a mapping that it returns names the columns."""

    column: str
    metric: Metric
    named: bool
    warm_up: float = 0.0

    def read(self, timeline: Timeline) -> dict[str, Any]:
        found = (
            _built_in(self.metric, self.warm_up)(timeline) if isinstance(self.metric, str) else self.metric(timeline)
        )
        if not isinstance(found, Mapping):
            return {self.column: plain(found)}
        return {f"{self.column}.{key}" if self.named else str(key): plain(item) for key, item in found.items()}


def gauges(metrics: MetricChoice, taken: Iterable[str], warm_up: float = 0.0) -> list[MetricColumn]:
    """`taken` are the table's other columns."""
    if isinstance(metrics, Mapping):
        chosen = [
            MetricColumn(values.name("each key of metrics", key), metric, True) for key, metric in metrics.items()
        ]
    else:
        listed = metrics if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
        chosen = [_unnamed(metric) for metric in (["cycle_time"] if metrics is None else listed)]
    if not chosen:
        raise BotrailError("metrics is empty; leave it out for the cycle time")
    columns = set(taken)
    for gauge in chosen:
        if isinstance(gauge.metric, str):
            _built_in(gauge.metric, warm_up)
        elif not callable(gauge.metric):
            raise BotrailError(f"a metric must be a function of the timeline or a name, not {gauge.metric!r}")
        if gauge.column in columns:
            raise BotrailError(f"two columns are named {gauge.column!r}; give metrics as {{column: metric}}")
        columns.add(gauge.column)
    return [replace(gauge, warm_up=warm_up) for gauge in chosen]


def measure(timeline: Timeline, chosen: Iterable[MetricColumn]) -> Outcome:
    """A metric that raises costs the row only its own columns."""
    found: dict[str, Any] = {}
    errors, lasting = [], True
    for gauge in chosen:
        try:
            read = gauge.read(timeline)
            if twice := found.keys() & read.keys():
                raise BotrailError(f"another metric gives the column {min(twice)!r} too")
            found |= read
        except (Exception, SystemExit) as error:
            errors.append(f"metric {gauge.column!r}: {described(error)}")
            lasting = lasting and isinstance(error, BotrailError)
    return Outcome(found, "; ".join(errors) or None, lasting, len(timeline.incidents) + bool(timeline.standstill))


def _unnamed(metric: Any) -> MetricColumn:
    if isinstance(metric, str):
        return MetricColumn(metric, metric, metric != "statistics")
    name = getattr(metric, "__name__", "")
    return MetricColumn(name if name.isidentifier() else "value", metric, False)


def _built_in(name: str, warm_up: float) -> Callable[[Timeline], Any]:
    kind, colon, subject = name.partition(":")
    if kind == "incidents" and subject and subject not in get_args(IncidentKind):
        raise unknown_name("kind of incident", subject, get_args(IncidentKind))
    forms = [*_BUILT_IN, *_AFTER_WARM_UP]
    form = next((each for each in forms if each.partition(":")[:2] == (kind, colon)), None)
    if form is None or bool(colon) != bool(subject):
        raise unknown_name("metric", name, forms)
    if form in _BUILT_IN:
        return lambda timeline: _BUILT_IN[form](timeline, subject or None)
    return lambda timeline: _AFTER_WARM_UP[form](timeline, subject, warm_up)


def _mean_part_time(timeline: Timeline, sink: str, warm_up: float) -> float | None:
    times = timeline.part_times(sink, warm_up=warm_up)
    return fmean(times) if times else None


def _trace(timeline: Timeline, name: str) -> Trace:
    return timeline.variable(name) if name in timeline.variable_names else timeline.queue(name)


def _share(timeline: Timeline, name: str, warm_up: float) -> float:
    program, _, state = name.rpartition("/")
    shares = dict.fromkeys(("halted", UNLABELLED, FINISHED), 0.0) | timeline.states(program, warm_up)
    return look_up(shares, f"state of {program!r}", state)


def _statistics(timeline: Timeline, warm_up: float) -> dict[str, float]:
    """Every figure of the run, each under the name of its own metric."""
    figures = timeline.statistics(warm_up)
    found = {f"throughput:{row['name']}": row["per_hour"] for row in figures.throughput}
    found |= {f"part_time:{row['name']}": row["mean_s"] for row in figures.part_times}
    found |= {f"queue:{row['name']}": row["mean"] for row in figures.queues}
    for row in figures.stations:
        found |= {f"state:{row['program']}/{state}": share for state, share in row["states"].items()}
        found[f"availability:{row['program']}"] = row["availability"]
    return found | {"incidents": len(timeline.incidents), "standstill": int(timeline.standstill is not None)}
