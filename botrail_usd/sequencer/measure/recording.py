"""Puts a run's history and what is still going on together as a recording."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from botrail_usd.cell.devices.supply import Sink
from botrail_usd.cell.programs import Repeat
from botrail_usd.recording.contacts import ContactEpisode, EndedContacts, episodes
from botrail_usd.recording.incidents import Incident, incidents
from botrail_usd.recording.lanes import Lane
from botrail_usd.recording.recording import Production, Recording
from botrail_usd.recording.spans import Span
from botrail_usd.recording.states import pause_spans
from botrail_usd.recording.traces import Trace
from botrail_usd.recording.tracks import JointTrack, PosedWindow
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.run import ProgramRun
from botrail_usd.sequencer.programs.validation import program_driving


class RunFacts(NamedTuple):
    """What only the rollout knows of a `Production`."""

    seed: int
    draws: int
    is_timed: bool
    standstill: str | None


def recording_so_far(plant: Plant, programs: Sequence[ProgramRun], facts: RunFacts) -> Recording:
    """Whatever is still going on ends now."""
    world = plant.world
    recorder = world.recorder
    physics = plant.physics
    holds = [*recorder.holds, *world.state.held.values()]
    spans = _spans(plant, programs)
    robots = plant.robots.items()
    running = [run for _, robot in robots for run in robot.motion_runs(robot.state.moves)]
    return Recording(
        fold=world.fold,
        dt=world.clock.dt,
        ticks=world.clock.tick,
        spans_by_program=spans,
        lanes=_lanes(plant),
        tracks=recorder.poses.tracks(recorder.posed_ticks and PosedWindow(*recorder.posed_ticks, world.clock.dt)),
        joints={name: JointTrack(samples, plant.robots[name].model.dof) for name, samples in recorder.joints.items()},
        commands={name: JointTrack(recorder.commands[name], each.model.dof) for name, each in robots if each.servoed},
        motions=sorted([*recorder.motions, *running], key=lambda run: run.start),
        busy=_busy(plant),
        stowed_ticks=recorder.stowed_ticks(),
        holds=sorted(holds, key=lambda hold: (hold.start, hold.unit)),
        engine=physics.engine_name if physics else None,
        options=physics.options if physics else None,
        servos=deepcopy(recorder.servos),
        contacts=_contacts(plant),
        incidents=incidents_so_far(plant, programs, spans),
        production=_production(plant, programs, facts),
        has_loads=bool(physics and physics.options.record_loads),
    )


def incidents_so_far(
    plant: Plant, programs: Sequence[ProgramRun], spans: Mapping[str, list[Span]] | None = None
) -> list[Incident]:
    """Without the `spans` of a finished recording, what is only suspected is left out."""
    entries = plant.watch.log.entries(certain_only=spans is None)
    if not entries:
        return []
    drivers = program_driving(plant.world.cell, [program.program for program in programs])
    return incidents(entries, _spans(plant, programs) if spans is None else spans, drivers)


def _spans(plant: Plant, programs: Sequence[ProgramRun]) -> dict[str, list[Span]]:
    clock = plant.world.clock
    spans: dict[str, list[Span]] = {program.name: [] for program in programs}
    for name, step, entered, left in plant.world.recorder.steps:
        spans[name].append(Span(step.name, entered * clock.dt, left * clock.dt))
    for program in programs:
        if program.state.step:
            spans[program.name].append(Span(program.state.step.name, program.state.entered * clock.dt, clock.t))
    return spans


def _production(plant: Plant, programs: Sequence[ProgramRun], facts: RunFacts) -> Production:
    world = plant.world
    recorder = world.recorder
    clock = world.clock
    states: dict[str, list[str]] = {program.name: [] for program in programs}
    for name, step, _, _ in recorder.steps:
        states[name].append(step.state)
    for program in programs:
        if program.state.step:
            states[program.name].append(program.state.step.state)
    passes: dict[str, dict[Repeat, list[Span]]] = {name: {} for name in states}
    for name, loop, start, end in recorder.passes:
        passes[name].setdefault(loop, []).append(Span(loop.name, start * clock.dt, end * clock.dt))
    pauses = {
        name: pause_spans(((tick * clock.dt, cause) for own, tick, cause in recorder.pauses if own == name), clock.t)
        for name in states
    }
    variables = {name: Trace(name, [(0.0, each.initial)], clock.t) for name, each in world.cell.variables.items()}
    for name, tick, value in recorder.variable_changes:
        variables[name].changes.append((tick * clock.dt, value))
    queues: dict[str, Trace] = {}
    for name, tick, length in recorder.queue_changes:
        queues.setdefault(name, Trace(name, [], clock.t)).changes.append((tick * clock.dt, length))
    seed, draws, is_timed, standstill = facts
    unfinished = [run.name for run in programs if not (run.state.finished or run.program.is_endless)]
    deliveries = _deliveries(plant)
    return Production(
        seed, draws, is_timed, states, pauses, passes, variables, queues, deliveries, standstill, unfinished
    )


def _deliveries(plant: Plant) -> dict[str, list[Span]]:
    world = plant.world
    dt = world.clock.dt
    stowed = world.recorder.stowed_ticks()
    deliveries: dict[str, list[Span]] = {sink.name: [] for sink in world.cell.devices_of(Sink)}
    for sink, tick, unit in world.recorder.deliveries:
        # A unit's changes alternate, and those at even places take it out of play.
        place = bisect_left(stowed[unit], tick)
        place += place % 2
        fed = stowed[unit][place - 1] if place else 0
        deliveries[sink].append(Span(world.fold.units[unit].name, fed * dt, tick * dt))
    return deliveries


def _lanes(plant: Plant) -> dict[str, Lane]:
    world = plant.world
    clock = world.clock
    edges = world.recorder.lane_edges({name: lane.state.initial for name, lane in world.lanes.items()}, clock.dt)
    return {name: Lane(name, lane.kind, edges[name], clock.t) for name, lane in world.lanes.items()}


def _busy(plant: Plant) -> dict[str, list[tuple[int, int]]]:
    busy: dict[str, list[tuple[int, int]]] = {name: [] for name in plant.robots}
    for name, start, end in plant.world.recorder.busy:
        busy[name].append((start, end))
    for name, robot in plant.robots.items():
        if robot.state.busy_from is not None:
            busy[name].append((robot.state.busy_from, robot.state.busy_until))
    return busy


def _contacts(plant: Plant) -> Callable[[], list[ContactEpisode]]:
    if plant.physics is None:
        return list
    world = plant.world
    units = len(world.fold.units)
    tables = [*world.recorder.contacts, EndedContacts(units, plant.physics.state.contacts.rows.copy())]
    names = [body.name for body in plant.physics.engine_world.bodies]
    return partial(episodes, tables, names, units, world.clock.dt)
