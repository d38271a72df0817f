"""What one bake comes to, in words: its verdict and its cycle time."""

from collections.abc import Iterator

from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.errors import BotrailError
from botrail_usd.recording.incidents import counted
from botrail_usd.recording.statistics import is_batch
from botrail_usd.reports.verdict import VerdictRow, outcome_of


def bake_outcome(name: str, timeline: Timeline | None, error: BotrailError | None) -> VerdictRow:
    """The verdict on one bake. It has no `timeline` if it could not start."""
    if timeline is None:
        return outcome_of(name, "it could not start", [one_line(error)])
    failures = [f"{incident.kind}: {incident.message}" for incident in timeline.incidents]
    if error:
        return outcome_of(name, f"an error ends it at {timeline.duration:.2f} s", failures or [one_line(error)])
    if bake_of(timeline).recording.production.is_timed:
        failures += [f"the cell comes to a standstill: {timeline.standstill}"] if timeline.standstill else []
        failures += _late_programs(timeline)
        return outcome_of(
            name, f"loops for ever, run for {timeline.duration:g} s, {counted(timeline.incidents)}", failures
        )
    return outcome_of(name, f"cycle time {timeline.cycle_time:.2f} s, {counted(timeline.incidents)}", failures)


def served_outcome(timeline: Timeline, error: BotrailError | None) -> VerdictRow:
    """The verdict on a run that was stopped from outside."""
    if error:
        return bake_outcome("served", timeline, error)
    failures = [f"{incident.kind}: {incident.message}" for incident in timeline.incidents]
    failures += _late_programs(timeline, "when the cell was stopped")
    return outcome_of("served", f"run for {timeline.duration:.2f} s, {counted(timeline.incidents)}", failures)


def _late_programs(timeline: Timeline, end: str = "the max_duration") -> Iterator[str]:
    """A program that should end has to, also beside one that loops for ever."""
    for name in bake_of(timeline).recording.production.unfinished:
        step = bake_of(timeline).recording.spans_by_program[name][-1:]
        where = f", and has been in step {step[0].name!r} since t = {step[0].start:.6g} s" if step else ""
        yield f"{name!r} has not ended by {timeline.duration:g} s, {end}{where}"


def cycle_time_lines(timeline: Timeline) -> Iterator[str]:
    """Where the programs run several cycles, the cycle time is that of one pass of a loop, or of one part."""
    recording = bake_of(timeline).recording
    how = timeline.physics or "kinematic"
    if not (is_batch(recording) and timeline.duration):
        yield f"Cycle time: {timeline.cycle_time:.2f} s, {how}."
        return
    if recording.production.is_timed:
        yield f"The programs loop for ever, and were run for {timeline.duration:g} s, {how}."
    else:
        yield f"Batch time: {timeline.cycle_time:.2f} s, {how}."
    for row in timeline.statistics().cycles:
        spread = f"{row['count']} passes, from {row['min_s']:.2f} to {row['max_s']:.2f} s"
        yield f"Cycle time of {row['name']}: {row['mean_s']:.2f} s, the mean of {spread}."
    for sink, parts in recording.production.deliveries.items():
        if len(parts) > 1:
            interval = (parts[-1].end - parts[0].end) / (len(parts) - 1)
            yield f"Cycle time at {sink}: {interval:.2f} s from one part to the next, over {len(parts)} parts."
    if timeline.standstill:
        yield f"The cell came to a standstill: {timeline.standstill}."


def one_line(error: BotrailError | None) -> str:
    return " ".join(str(error).split())
