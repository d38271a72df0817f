"""What is measured on each bake."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from botrail_usd.api.timeline import Timeline
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.recording.incidents import IncidentKind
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
}


@dataclass(frozen=True)
class MetricColumn:
    """One metric. If the user did not name its column, a mapping that it returns names the columns."""

    column: str
    metric: Metric
    named: bool

    def read(self, timeline: Timeline) -> dict[str, Any]:
        found = _built_in(self.metric)(timeline) if isinstance(self.metric, str) else self.metric(timeline)
        if not isinstance(found, Mapping):
            return {self.column: plain(found)}
        return {f"{self.column}.{key}" if self.named else str(key): plain(item) for key, item in found.items()}


def gauges(metrics: MetricChoice, taken: Iterable[str]) -> list[MetricColumn]:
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
            _built_in(gauge.metric)
        elif not callable(gauge.metric):
            raise BotrailError(f"a metric must be a function of the timeline or a name, not {gauge.metric!r}")
        if gauge.column in columns:
            raise BotrailError(f"two columns are named {gauge.column!r}; give metrics as {{column: metric}}")
        columns.add(gauge.column)
    return chosen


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
    return Outcome(found, "; ".join(errors) or None, lasting, len(timeline.incidents))


def _unnamed(metric: Any) -> MetricColumn:
    if isinstance(metric, str):
        return MetricColumn(metric, metric, True)
    name = getattr(metric, "__name__", "")
    return MetricColumn(name if name.isidentifier() else "value", metric, False)


def _built_in(name: str) -> Callable[[Timeline], float]:
    kind, colon, subject = name.partition(":")
    if kind == "incidents" and subject and subject not in get_args(IncidentKind):
        raise unknown_name("kind of incident", subject, get_args(IncidentKind))
    for form, metric in _BUILT_IN.items():
        if form.partition(":")[:2] == (kind, colon) and bool(colon) == bool(subject):
            return lambda timeline: metric(timeline, subject or None)
    raise unknown_name("metric", name, _BUILT_IN)
