"""The scan loop. A bake, kinematic or physical, is a rollout that is run to its end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from botrail_usd.cell import values
from botrail_usd.cell.equality import same_model
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.cell.obstacles import Node
from botrail_usd.cell.programs import Program
from botrail_usd.errors import BotrailError, SequenceTimeout
from botrail_usd.folding.additions import with_additions, with_grasps
from botrail_usd.folding.claims import Grasp
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats
from botrail_usd.recording.incidents import as_error
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.rest import REST_TIME
from botrail_usd.sequencer import state
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.faults import missing_units
from botrail_usd.sequencer.hooks import TickHook
from botrail_usd.sequencer.incidents.unfinished import note_error, note_unfinished_moves
from botrail_usd.sequencer.measure.loads import LoadGauge
from botrail_usd.sequencer.measure.recording import RunFacts, incidents_so_far, recording_so_far
from botrail_usd.sequencer.plant import PlanListener, Plant
from botrail_usd.sequencer.ports.state import PortsState
from botrail_usd.sequencer.programs.breakdowns import Breakdowns
from botrail_usd.sequencer.programs.random_stream import RandomStream
from botrail_usd.sequencer.programs.run import ProgramRun
from botrail_usd.sequencer.programs.validation import check_programs, driven_robots
from botrail_usd.sequencer.python_controller import PythonController
from botrail_usd.sequencer.skipping.skipper import Skipper
from botrail_usd.sequencer.standstill import Standstill
from botrail_usd.sequencer.world.snapshot import Snapshot, detached, has_structure

_DEFAULT_MAX_DURATION = 120.0
_TICKS_BETWEEN_FORGETTING = 500
_TICKS_BETWEEN_LOOKS = 100


@dataclass
class StructuralEdits:
    """Edits that take a new plant. They wait, so that many in a row cost one rebuild.

    Attributes:
        additions: The bodies to add.
        pinned: Units that an engine must take as kinematic from now on, because something moves them.
        grasps: Units that a robot is to grasp, although no program says so.
    """

    additions: list[Node] = field(default_factory=list)
    pinned: set[UnitIndex] = field(default_factory=set)
    grasps: dict[UnitIndex, Grasp] = field(default_factory=dict)


class Rollout:
    """A plant and its controllers, ticked together.

    An exact restore and a structural edit build a new plant, and load the states into it. So `plant`, `clock` and the
    controllers are not to be kept across ticks.

    Attributes:
        strict: Whether the first incident is raised as an error.
        is_timed: Whether it is run for a given time, so that no program can be late.
        skips: Whether `run` and `run_until` pass over the ticks in which nothing happens.
        hooks: What runs in every tick, in this order.
        edits: The structural edits that the next `update` carries out.
        ports: What has been written to the ports.
        motion_inputs: Each mover's input, which is zeroed at the start of every tick.
        recorded_ticks: How long the run is recorded. The world may run on after that.
        stage_units: How many units the stage has. Those that are added come after them.
        events_seen_by_hook: While a plugin's hook runs, the event count at its previous call; otherwise None.
    """

    running: list[ProgramRun]
    _skipper: Skipper | None
    _next_timer: int

    def __init__(
        self,
        fold: Fold,
        programs: Sequence[Program],
        dt: float,
        max_duration: float,
        physics: Physics | None,
        seed: int = 0,
        on_plan: PlanListener | None = None,
        begins: bool = True,
    ) -> None:
        """`max_duration` caps the time of the programs, and not that of the world. A program can raise its default.

        Unless it `begins`, the programs have had no scan yet, and `begin` must come before the first tick.
        """
        self._dt = values.positive("dt", dt)
        max_duration = values.positive("max_duration", max_duration)
        if max_duration == _DEFAULT_MAX_DURATION:
            max_duration = max([max_duration, *(program.max_duration for program in programs)])
        self.hooks: list[TickHook] = [LoadGauge()] if physics and physics.record_loads else []
        self.edits = StructuralEdits()
        self.ports = PortsState()
        self.motion_inputs: dict[UnitIndex, Floats] = {}
        self.stage_units = len(fold.units)
        self.events_seen_by_hook: int | None = None
        self.strict = False
        self.is_timed = False
        self.skips = True
        self._seed = values.whole("seed", seed)
        self.in_tick = False
        self.is_open = True
        self._definitions = programs
        self._driven = driven_robots(fold, programs)
        self._origin = (fold.cell, tuple(programs), self._dt, physics)
        self._build(fold, physics, frozenset(missing_units(fold)))
        self._last_tick = self.clock.ticks_in(max_duration)
        self.recorded_ticks = self._last_tick + self.clock.ticks_in(physics.settle if physics else 0.0)
        check_programs(programs, fold.cell)
        self.plant.on_plan = on_plan
        try:
            self.plant.start()
            if begins:
                self.begin()
        except BaseException:
            self.close()
            raise

    @property
    def finished(self) -> bool:
        return not self.running

    @property
    def is_endless(self) -> bool:
        """Whether a program that is still running loops for ever."""
        return any(run.program.is_endless for run in self.running)

    @property
    def current(self) -> Plant:
        """The plant, with the waiting edits carried out. Inside a tick they go on waiting."""
        if self.is_open and not self.in_tick:
            self.update()
        return self.plant

    def begin(self) -> None:
        """Gives the programs their first scan. To them, the edits before it are how the cell starts, and no edges."""
        self.plant.sensors.state.edited.clear()
        for lane in self.plant.world.delayed_lanes:
            lane.settle()
        self.breakdowns.start()
        self._scan()

    def reseed(self, seed: int) -> None:
        """Has `seed` decide every draw from now on."""
        for stream in (self.python.state.random, *self._streams()):
            stream.seed = seed

    def require_open(self) -> None:
        if not self.is_open:
            raise BotrailError("this rollout has ended; open another with scene.open_rollout")

    def tick(self) -> None:
        self.update()
        tick = self.clock.tick
        if tick >= self._last_tick and self.running and not (self.is_timed or self.is_endless):
            raise self._timeout()
        if tick >= self.recorded_ticks:
            self._forget()
        for motion_input in self.motion_inputs.values():
            motion_input.fill(0.0)
        self.in_tick = True
        try:
            self._run_phases()
        except BotrailError as error:
            self._noted(error)
            raise
        finally:
            self.in_tick = False
        if self.strict:
            self.refuse_incidents()

    def refuse_incidents(self) -> None:
        """Raises the first incident that is certain, if there is one."""
        if self.plant.watch.log.state.has_incident and (found := incidents_so_far(self.plant, self.programs)):
            raise as_error(found[0])

    def run(self) -> None:
        """Ticks until the programs have ended, and then runs the settle tail."""
        if self.running:
            self.clock.refuse_too_long(self._last_tick, "max_duration")
        self.run_until(self._last_tick)
        if self.running:
            raise self._timeout()
        self._settle()

    def run_for(self, seconds: float, window: tuple[float, float] | None) -> None:
        """Runs from the start for this long, and keeps the poses from the first to the last time of the `window`."""
        self.is_timed = True
        clock = self.clock
        end = clock.refuse_too_long(clock.ticks_in(seconds), "a duration")
        first, last = (math.floor(window[0] / clock.dt + 1e-7), clock.ticks_in(window[1])) if window else (end, -1)
        if (first, last) != (0, end):
            self.plant.world.recorder.posed_ticks = (first, last)
        if window:
            self.plant.world.recorder.keeps_poses = not first
            self.run_until(first)
            if first:
                self.plant.start_recording()
            self.run_until(last)
        self.plant.world.recorder.keeps_poses = False
        self.run_until(end)

    def run_to_cap(self) -> None:
        """As `run`. But programs that loop for ever are run until `max_duration`, and that is no error."""
        if self.is_endless:
            self.is_timed = True
            self.run_until(self.clock.refuse_too_long(self._last_tick, "max_duration"))
        else:
            self.run()

    def run_to_standstill(self) -> None:
        """As `run`. But it returns with no error once the cell stands for good, or at `max_duration`."""
        self.clock.refuse_too_long(self._last_tick, "max_duration")
        while self.running and self.clock.tick < self._last_tick and not self.standstill().is_for_good():
            self.run_until(min(self.clock.tick + _TICKS_BETWEEN_LOOKS, self._last_tick))
        if not self.running:
            self._settle()

    def run_until(self, end: int) -> None:
        """Runs on to the tick `end` or, unless the run is timed, until the programs have ended."""
        while self.clock.tick < end and (self.running or self.is_timed):
            world = self.plant.world
            events = world.clock.events + world.changes
            self.tick()
            is_uneventful = world.clock.events + world.changes == events
            if (
                is_uneventful
                and (self.running or self.is_timed)
                and self.skips
                and not (self.hooks or self.plant.physics)
            ):
                self._skipper = self._skipper or Skipper(self.plant)
                self._skipper.skip(min(end, self._next_timer))

    def causes_of_waiting(self) -> list[str]:
        """Where each program is, and what is halted."""
        return [*(program.waiting() for program in self.running), *self.plant.halts.notes()]

    def standstill(self) -> Standstill:
        return Standstill(self.plant, self.running, self.breakdowns)

    def update(self) -> None:
        """Carries out the structural edits that are waiting."""
        plant = self.plant
        edits = self.edits
        for unit in plant.movers.update():
            if plant.physics and plant.physics.engine_world.bodies[unit].kind != "kinematic":
                edits.pinned.add(unit)
        if edits.additions or edits.pinned or edits.grasps:
            fold = with_grasps(with_additions(plant.world.fold, edits.additions), edits.grasps)
            self._resume(self._now(), fold, self._pinned | edits.pinned)
            if edits.additions:
                self.plant.sense_edit()

    def snapshot(self) -> Snapshot:
        self.update()
        return detached(self._now())

    def restore(self, snapshot: Snapshot, exact: bool = True) -> None:
        """Unless it is to be `exact`, the plant and its engine are kept if they can be."""
        if not isinstance(snapshot, Snapshot) or not same_model(snapshot.origin, self._origin):
            raise BotrailError("restore takes a snapshot of a rollout with the same stage, programs, dt and physics")
        if exact or not self.is_open or not has_structure(snapshot, self.plant.world.fold, self._pinned):
            self._resume(detached(snapshot), snapshot.fold, snapshot.pinned)
            return
        if self.plant.physics and snapshot.options:
            self.plant.physics.take_options(snapshot.options)
        self._load(detached(snapshot))

    def recording(self) -> Recording:
        if self.plant.world.state.placed:
            self.plant.watch.after_jumps()
        return self.plant.world.recorder.final or recording_so_far(self.plant, self.programs, self._facts())

    def close(self) -> None:
        self.is_open = False
        self.plant.close()

    def _streams(self) -> list[RandomStream]:
        streams = [run.state.random for run in self.programs]
        return streams + [station.random for station in self.breakdowns.state.stations.values()]

    def _facts(self) -> RunFacts:
        # A plugin may do anything at any time.
        is_foreseeable = all(isinstance(hook, LoadGauge) for hook in self.hooks)
        standstill = self.standstill().report() if self.is_timed and is_foreseeable else None
        draws = sum(stream.drawn for stream in self._streams())
        return RunFacts(self.python.state.random.seed, draws, self.is_timed or self.is_endless, standstill)

    def _timeout(self) -> BotrailError:
        causes = self.causes_of_waiting()
        endless = [run.name for run in self.running if run.program.is_endless]
        if endless:
            causes.append(f"{endless[0]!r} loops for ever; run it for a given time, with simulate_for or `shift`")
        stuck = "".join(f"\n  {cause}" for cause in causes)
        return self._noted(SequenceTimeout(f"timed out {self.clock.when}, the max_duration:{stuck}"))

    def _noted(self, error: BotrailError) -> BotrailError:
        note_error(self.plant, [program.name for program in self.running], error)
        return error

    def _run_phases(self) -> None:
        hooks = self.hooks
        for hook in hooks:
            hook.before_tick(self.plant)
        plant = self.plant
        for hook in hooks:
            hook.before_move(plant)
        plant.move(self.motion_inputs)
        for hook in hooks:
            hook.after_move(plant)
        plant.react()
        for hook in hooks:
            hook.before_scan(plant)
        self._scan()
        for hook in hooks:
            hook.after_tick(self.plant)

    def _build(self, fold: Fold, options: Physics | None, pinned: frozenset[UnitIndex]) -> None:
        self.plant = Plant(fold, self._dt, options, self._driven, pinned)
        self.clock = self.plant.world.clock
        self.python = PythonController(self.plant, self._seed)
        self.programs = [ProgramRun(program, self.plant, self._seed) for program in self._definitions]
        self.breakdowns = Breakdowns(self._definitions, self.plant, self._seed)
        self._pinned = pinned
        self._forget_scans()

    def _forget_scans(self) -> None:
        self._skipper = None
        self.running = self.programs
        self._scanned_events = -1
        self._next_timer = 0

    def _states(self) -> state.States:
        states = self.plant.states()
        states["python"] = self.python.state
        states["ports"] = self.ports
        states["breakdowns"] = self.breakdowns.state
        for program in self.programs:
            states[f"program {program.name}"] = program.state
        return states

    def _now(self) -> Snapshot:
        """A snapshot that still shares its states and its history with the run."""
        world = self.plant.world
        world.frames.update()
        options = None
        if physics := self.plant.physics:
            physics.note_momentum()
            options = physics.options
        return Snapshot(self.clock.t, self._origin, world.fold, options, self._pinned, self._states(), world.recorder)

    def _resume(self, snapshot: Snapshot, fold: Fold, pinned: frozenset[UnitIndex]) -> None:
        """Goes on from `snapshot`, which is used up, in a new plant of `fold`."""
        # First, since some engines hold only one world at a time.
        self.close()
        on_fire = self.plant.on_fire
        self._build(fold, snapshot.options, pinned)
        self.plant.on_fire = on_fire
        self._load(snapshot)

    def _load(self, snapshot: Snapshot) -> None:
        """Goes on from `snapshot`, which is used up, in the present plant."""
        # If the engine fails, the plant is neither here nor there.
        self.is_open = False
        self.edits = StructuralEdits()
        self._forget_scans()
        state.load(self._states(), snapshot.states)
        state.load({"recorder": self.plant.world.recorder}, {"recorder": snapshot.recorder})
        self.plant.resume(len(snapshot.fold.units))
        self.running = [program for program in self.programs if not program.state.finished]
        self.is_open = True

    def _forget(self) -> None:
        """Keeps the recording so far, and from then on no history, so that memory stays flat."""
        recorder = self.plant.world.recorder
        if recorder.final is None or self.clock.tick % _TICKS_BETWEEN_FORGETTING == 0:
            recorder.final = self.recording()
            recorder.clear()

    def _settle(self) -> None:
        """Runs on until all that the engine moves has been at rest for a while, or the time to settle is up."""
        if self.plant.physics is None:
            return
        start = self.clock.tick
        rest = self.clock.ticks_in(REST_TIME)
        end = start + self.clock.refuse_too_long(self.clock.ticks_in(self.plant.physics.options.settle), "settle")
        # Rest counts from the programs' end, since a part let go at that very moment has not yet begun to fall.
        while self.clock.tick < end and self.clock.tick - max(self.plant.physics.state.last_motion, start) < rest:
            self.tick()

    def _scan(self) -> None:
        """Gives each program its turn, unless nothing has happened that one could be waiting for."""
        clock = self.clock
        if clock.events == self._scanned_events and clock.tick < self._next_timer:
            return
        next_timer = NEVER
        if self.breakdowns.state.stations:
            if self.breakdowns.next_change <= clock.tick and not self.hooks:
                self.standstill().note_the_stuck()
            self.breakdowns.update()
            next_timer = self.breakdowns.next_change
        self._scanned_events = clock.events
        for program in self.running:
            program.scan()
            if program.state.finished:
                self.running = [other for other in self.running if other is not program]
                self.breakdowns.forget(program.name)
                if not (self.running or self.is_timed):
                    note_unfinished_moves(self.plant, self._definitions)
            elif program.state.timer < next_timer:
                next_timer = program.state.timer
        self._next_timer = next_timer
