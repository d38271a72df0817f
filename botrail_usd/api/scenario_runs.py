"""Runs a scenario for `verify`, and says how it ended."""

from collections.abc import Callable

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.reports.verdict import VerdictRow, outcome_of
from botrail_usd.sequencer.rollout import Rollout

# From the best to the worst.
ENDINGS = ("finished", "stopped safely", "ran on", "incident")
_MOST_NAMED = 3


def run_scenario(scenario: str, physics: Physics | None, start: Callable[[], LiveRollout]) -> tuple[str, VerdictRow]:
    """One of `ENDINGS`, and the verdict's row."""
    name = f"scenario {scenario}" + (f" on {physics.engine}" if physics else "")
    try:
        live = start()
    except BotrailError as error:
        return "incident", outcome_of(name, "it could not start", [" ".join(str(error).split())])
    rollout = parts_of(live).rollout
    ending, detail = "incident", ""
    errors = []
    with live:
        try:
            rollout.run_to_standstill()
            ending, detail = _ending(rollout)
        except BotrailError as error:
            errors.append(" ".join(str(error).split()))
        timeline = live.finish()
    if failures := [f"{incident.kind}: {incident.message}" for incident in timeline.incidents] or errors:
        first = timeline.incidents[0].t if timeline.incidents else timeline.duration
        return "incident", outcome_of(name, f"had an incident at {first:.2f} s", failures)
    faults = rollout.plant.world.cell.faults.values()
    late = [
        f"{fault.path} begins at {fault.start:g} s, after the run's {timeline.cycle_time:.2f} s, so it tests nothing; "
        "have it begin sooner"
        for fault in faults
        if fault.start > timeline.cycle_time
    ]
    return ending, outcome_of(name, detail, late)


def _ending(rollout: Rollout) -> tuple[str, str]:
    if rollout.finished:
        return "finished", f"finished in {rollout.recording().cycle_ticks * rollout.clock.dt:.2f} s"
    if not rollout.standstill().is_waiting():
        return "ran on", f"ran on for {rollout.clock.t:g} s, the max_duration, with no incident"
    steps = [f"{run.name}/{run.state.step.name}" if run.state.step else run.name for run in rollout.running]
    more = f" and {len(steps) - _MOST_NAMED} more" if len(steps) > _MOST_NAMED else ""
    return "stopped safely", f"stopped safely, in {', '.join(steps[:_MOST_NAMED])}{more}"
