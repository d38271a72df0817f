"""Whether a cell works: its bakes beside each other, and the verdict."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from botrail_usd.api.bake_results import bake_outcome, one_line
from botrail_usd.api.comparison import Comparison
from botrail_usd.api.live import LiveRollout, run_quietly
from botrail_usd.api.scenario_runs import ENDINGS, run_scenario
from botrail_usd.api.scene.base import document_of
from botrail_usd.api.scene.documents import Documents
from botrail_usd.api.scene.running import Running, physics_options
from botrail_usd.api.scene.scenarios import ScenarioAuthoring
from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.api.verdict import Verdict
from botrail_usd.cell import values
from botrail_usd.checks.findings import CheckReport
from botrail_usd.engines.registry import choose_engine, installed_engines
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.garbage import seldom_collected
from botrail_usd.reports.differences import Difference, Tolerances, differences, incident_differences
from botrail_usd.reports.verdict import VerdictRow, outcome_of
from botrail_usd.usd.stage.scenarios import selected_scenarios

_KINEMATIC = "kinematic"


class _Attempt(NamedTuple):
    """A bake, as far as it got, and the error that ended it. `timeline` is None if it could not start."""

    timeline: Timeline | None
    error: BotrailError | None


class Verifying(Running, ScenarioAuthoring, Documents):
    """The same programs are baked kinematically and on each engine."""

    def compare(
        self,
        names: Iterable[str] | None = None,
        engines: Iterable[str] | None = None,
        *,
        physics: Physics | None = None,
        dt: float = 0.01,
        max_duration: float = 120.0,
        time_tolerance: float = 0.1,
        position_tolerance: float = 0.01,
        angle_tolerance: float = 0.0873,
        slip_tolerance: float = 0.005,
        lag_tolerance: float = 0.0175,
    ) -> Comparison:
        """Bakes the programs kinematically and on each physics engine, and reports where the results differ.

        An error under physics, such as a timeout, is reported as a difference and is not raised. So is each incident
        of each bake.

        Args:
            names: The programs' names; by default, all.
            engines: The engines' names, such as `bullet` and `physx`. By default it is the engine that `physics` names,
                or else every engine that is installed.
            physics: The options of the physics bakes. By default the whole cell is simulated, with a second to settle.
            dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
            max_duration: How long the programs may take in each bake, in simulated seconds.
            time_tolerance: The seconds by which a step or the cycle may differ, on top of 1% of its duration.
            position_tolerance: The metres by which a part may end away from its planned place, or a prismatic joint may
                lag behind its command.
            angle_tolerance: The radians by which a part may end turned from its planned orientation.
            slip_tolerance: The metres by which a part may slip in the hand.
            lag_tolerance: The radians by which a revolute joint may lag behind its command.
        """
        limits = Tolerances(time_tolerance, position_tolerance, angle_tolerance, slip_tolerance, lag_tolerance)
        choices = _engine_choices("compare", engines, physics)
        if not choices:
            raise BotrailError("compare: there is no engine to compare with")
        programs = values.names("the programs", self.sequence_names if names is None else names)
        with seldom_collected(), self._open(programs, dt, max_duration, None) as live:
            plan = run_quietly(live, to_cap=True)
        timelines = {_KINEMATIC: plan}
        found = list(incident_differences(bake_of(plan).recording))
        for options in choices:
            timeline, error = self._attempt(programs, dt, max_duration, options)
            if timeline is None:
                assert error is not None
                raise error
            if error:
                found.append(Difference(options.engine, "error", type(error).__name__, 0.0, one_line(error)))
            timelines[options.engine] = timeline
            recording = bake_of(timeline).recording
            found += incident_differences(recording, finished=not error)
            found += differences(bake_of(plan).recording, recording, limits, finished=not error)
        return Comparison(timelines, found)

    def verify(
        self,
        names: Iterable[str] | None = None,
        engines: Iterable[str] | None = None,
        *,
        max_cycle_time: float | None = None,
        physics: Physics | None = None,
        dt: float = 0.01,
        max_duration: float = 120.0,
        time_tolerance: float = 0.1,
        position_tolerance: float = 0.01,
        angle_tolerance: float = 0.0873,
        slip_tolerance: float = 0.005,
        lag_tolerance: float = 0.0175,
    ) -> Verdict:
        """Gives the one answer to whether the cell works, for a test or a CI to assert on.

        The verdict is `ok` if `check` finds no error, the programs run to their end with no incident, kinematically
        and on each engine, and each engine stays within the tolerances of `compare`. A fault of the cell is a failure,
        and is not raised. Programs that loop for ever are run for `max_duration`, and must not come to a standstill.
        Each scenario is baked in the same ways, and must have no incident.

        Args:
            names: The programs' names; by default, all.
            engines: The engines' names. By default it is the engine that `physics` names, or else every engine that is
                installed. An empty list leaves out physics.
            max_cycle_time: The seconds that the cycle may take in each bake. By default it may take any time.
            physics: The options of the physics bakes. By default the whole cell is simulated, with a second to settle.
            dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
            max_duration: How long the programs may take in each bake, in simulated seconds.
            time_tolerance: The seconds by which a step or the cycle may differ, on top of 1% of its duration.
            position_tolerance: The metres by which a part may end away from its planned place, or a prismatic joint may
                lag behind its command.
            angle_tolerance: The radians by which a part may end turned from its planned orientation.
            slip_tolerance: The metres by which a part may slip in the hand.
            lag_tolerance: The radians by which a revolute joint may lag behind its command.
        """
        limits = Tolerances(time_tolerance, position_tolerance, angle_tolerance, slip_tolerance, lag_tolerance)
        choices = _engine_choices("verify", engines, physics)
        budget = None if max_cycle_time is None else values.positive("verify: max_cycle_time", max_cycle_time)
        timing = (values.positive("dt", dt), values.positive("max_duration", max_duration))
        check = self.check()
        outcomes = [check_outcome(self, check)]
        try:
            programs = values.names("the programs", self.sequence_names if names is None else names)
            if not programs:
                raise BotrailError("there is no program to run; write one with scene.sequence")
            plan = self._attempt(programs, *timing, None)
        except BotrailError as error:
            programs = ()
            plan = _Attempt(None, error)
        attempts = {_KINEMATIC: plan}
        outcomes.append(bake_outcome(_KINEMATIC, *plan))
        for options in choices:
            if plan.timeline is None:
                outcomes.append(VerdictRow(options.engine, "skipped", "the kinematic bake could not start"))
                continue
            attempts[options.engine] = bake = self._attempt(programs, *timing, options)
            outcomes.append(bake_outcome(options.engine, *bake))
            outcomes.append(_comparison_outcome(options.engine, plan, bake, limits))
        if not choices:
            outcomes.append(VerdictRow("physics", "skipped", "no engine was chosen, or none is installed"))
        if budget is not None:
            outcomes.append(_budget_outcome(attempts, budget))
        endings = {}
        for scenario in self.scenario_names if plan.timeline else ():
            runs = [
                run_scenario(
                    scenario,
                    options,
                    partial(self._open_scenario, scenario, None if names is None else programs, *timing, options),
                )
                for options in (None, *choices)
            ]
            outcomes += [row for _, row in runs]
            endings[scenario] = max((ending for ending, _ in runs), key=ENDINGS.index)
        timelines = {name: each.timeline for name, each in attempts.items() if each.timeline}
        return Verdict(outcomes, timelines, endings, check)

    def _open_scenario(
        self, scenario: str, programs: Iterable[str] | None, dt: float, max_duration: float, physics: Physics | None
    ) -> LiveRollout:
        return self._open(programs or self._programs_in(scenario), dt, max_duration, physics, scenario=scenario)

    def _attempt(self, programs: Iterable[str], dt: float, max_duration: float, physics: Physics | None) -> _Attempt:
        try:
            live = self._open(programs, dt, max_duration, physics, watch_servos=True)
        except BotrailError as error:
            return _Attempt(None, error)
        try:
            return _Attempt(run_quietly(live, to_cap=True), None)
        except BotrailError as error:
            return _Attempt(live.finish(), error)


def check_outcome(scene: Documents, check: CheckReport) -> VerdictRow:
    findings = check.findings
    document = document_of(scene)
    warnings = sum(each.severity != "error" for each in findings)
    errors = [f"{each.prim}: {each.message}; {each.cure}" for each in findings if each.severity == "error"]
    errors += [
        f"the scenario {name!r} is selected on the stage, so the normal cell is never run; select 'nominal'"
        for name in selected_scenarios(document.stage, document.name_index)
    ]
    return outcome_of("check", f"errors: {len(errors)}, warnings: {warnings}", errors)


def _engine_choices(what: str, engines: Iterable[str] | None, physics: Physics | None) -> list[Physics]:
    """The options for each engine's bake."""
    options = physics_options(physics) or Physics(world=True, settle=1.0)
    if engines is None:
        engines = installed_engines() if options.engine == "auto" else [options.engine]
    chosen = dict.fromkeys(map(choose_engine, values.names(f"{what}: engines", engines)))
    return [replace(options, engine=engine) for engine in chosen]


def _comparison_outcome(engine: str, plan: _Attempt, bake: _Attempt, limits: Tolerances) -> VerdictRow:
    name = f"comparison with {engine}"
    if plan.error or bake.error:
        return VerdictRow(name, "skipped", "a bake did not reach its end")
    assert plan.timeline is not None and bake.timeline is not None
    found = differences(bake_of(plan.timeline).recording, bake_of(bake.timeline).recording, limits, finished=True)
    failures = [f"{each.name} {each.message}" for each in found if each.fails]
    return outcome_of(name, f"differences past a tolerance: {len(failures)}", failures)


def _budget_outcome(attempts: dict[str, _Attempt], budget: float) -> VerdictRow:
    if any(each.timeline and bake_of(each.timeline).recording.production.is_timed for each in attempts.values()):
        failure = "the programs loop for ever, so they have no cycle time; assert on the throughput of simulate_for"
        return outcome_of("cycle time", "there is none", [failure])
    cycles = dict(_cycle_times(attempts))
    if not cycles:
        return VerdictRow("cycle time", "skipped", "no bake reached its end")
    failures = [
        f"the {name} bake takes {cycle:.2f} s, and the budget is {budget:g} s"
        for name, cycle in cycles.items()
        if cycle > budget + 1e-9
    ]
    return outcome_of("cycle time", f"at most {max(cycles.values()):.2f} s of {budget:g} s", failures)


def _cycle_times(attempts: dict[str, _Attempt]) -> Iterator[tuple[str, float]]:
    for name, (timeline, error) in attempts.items():
        if timeline and not error:
            yield name, timeline.cycle_time
