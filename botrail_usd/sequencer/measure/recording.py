"""Puts a run's history and what is still going on together as a recording."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial

from botrail_usd.recording.contacts import ContactEpisode, EndedContacts, episodes
from botrail_usd.recording.incidents import Incident, incidents
from botrail_usd.recording.lanes import Lane
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.spans import Span
from botrail_usd.recording.tracks import JointTrack
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.run import ProgramRun
from botrail_usd.sequencer.programs.validation import program_driving


def recording_so_far(plant: Plant, programs: Sequence[ProgramRun]) -> Recording:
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
        tracks=recorder.poses.tracks(),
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
        spans[name].append(Span(step, entered * clock.dt, left * clock.dt))
    for program in programs:
        if program.state.step:
            spans[program.name].append(Span(program.state.step.name, program.state.entered * clock.dt, clock.t))
    return spans


def _lanes(plant: Plant) -> dict[str, Lane]:
    world = plant.world
    clock = world.clock
    edges = world.recorder.lane_edges({name: lane.state.initial for name, lane in world.lanes.items()})
    return {
        name: Lane(name, lane.kind, [(tick * clock.dt, value) for tick, value in edges[name]], clock.t)
        for name, lane in world.lanes.items()
    }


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
