"""Runs for a given time, such as a shift."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Literal

from botrail_usd.api.live import LiveRollout, finish_bake, parts_of, with_warning
from botrail_usd.api.plugins.registry import PluginChoice
from botrail_usd.api.scene.running import PhysicsChoice, Running
from botrail_usd.api.timeline import Timeline
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.garbage import seldom_collected

RecordChoice = Literal["events", "all"] | tuple[float, float]


class Shifts(Running):
    """A shift runs for a given time, where a bake runs until its programs end."""

    def simulate_for(
        self,
        seconds: float,
        programs: Iterable[str] | None = None,
        seed: int = 0,
        record: RecordChoice = "events",
        physics: PhysicsChoice = None,
        *,
        dt: float = 0.01,
        scenario: str | None = None,
        plugins: PluginChoice = None,
        strict: bool = False,
    ) -> Timeline:
        """Runs the cell for a given time, whether or not its programs end, and returns the `Timeline`.

        Args:
            seconds: How long to run, in simulated seconds.
            programs: The programs' names, in the order in which they take their turns; by default, all.
            seed: The whole number that decides every random draw and breakdown.
            record: Which poses are kept: none with `"events"`, those of a window `(start, end)` in seconds, or
                `"all"`. Steps, lanes, variables and incidents are always kept. All poses take about 0.6 GB an hour.
            physics: None for a kinematic run, in which everything moves exactly as commanded. True has an engine
                simulate what is declared dynamic, and a `Physics` gives the engine's options in full.
            dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
            scenario: The name of a scenario, whose faults the run then has.
            plugins: Code to run in every tick, in this order: instances of `Plugin`, or the names of registered
                plugins. By default there is none. With a plugin, no tick is skipped.
            strict: Whether the first incident raises `IncidentError`. By default the run goes on, and lists them all.
        """
        seconds = values.positive("simulate_for: seconds", seconds)
        window = checked_record(record, seconds)
        names = self.sequence_names if programs is None else programs
        if programs is None and scenario is not None:
            names = self._programs_in(scenario)
        # A plugin is the user's code, and runs under the user's settings.
        with nullcontext() if plugins else seldom_collected():
            live = self.open_rollout(
                names, dt, seconds, physics=physics, plugins=plugins, strict=strict, seed=seed, scenario=scenario
            )
            return with_warning(run_for(live, seconds, window))


def checked_record(record: object, seconds: float) -> tuple[float, float] | None:
    """The first and the last time whose poses are kept; None for no time."""
    if isinstance(record, str) and record in ("events", "all"):
        return None if record == "events" else (0.0, seconds)
    if not isinstance(record, tuple | list) or len(record) != 2:
        raise BotrailError(f"record must be 'events', 'all', or a window (start, end) in seconds, not {record!r}")
    start, end = (values.not_negative("each time of record", t) for t in record)
    if not start < min(end, seconds):
        raise BotrailError(f"record: {start:g} to {end:g} s is no part of a run of {seconds:g} s")
    return start, min(end, seconds)


def run_for(live: LiveRollout, seconds: float, window: tuple[float, float] | None) -> Timeline:
    """Runs a rollout that was opened for that long, and ends it."""
    try:
        parts_of(live).rollout.run_for(seconds, window)
    finally:
        live.close()
    return finish_bake(live)
