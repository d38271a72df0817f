"""The scan loop. A bake, kinematic or physical, is a rollout run to its end."""

from collections.abc import Sequence
from copy import deepcopy
from typing import ClassVar, Protocol

from botrail_usd.cell import values
from botrail_usd.cell.equality import same_model
from botrail_usd.cell.obstacles import Node
from botrail_usd.cell.programs import Program
from botrail_usd.errors import BotrailError, SequenceTimeout
from botrail_usd.folding.additions import with_additions
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.rest import REST_TIME
from botrail_usd.sequencer import state
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.measure.loads import Gauge, LoadGauge
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.run import ProgramRun
from botrail_usd.sequencer.programs.validation import check_programs, driven_robots
from botrail_usd.sequencer.world.snapshot import Snapshot

_TICKS_BETWEEN_FORGETTING = 500


class Observer(Protocol):
    def before_tick(self) -> None: ...

    def after_tick(self) -> None: ...


class Rollout:
    """`max_duration` caps the programs' time, not the world's. After `recorded_ticks` the world runs on unrecorded.

    A restore, and an edit of what bodies there are, build a new plant and load the state into it. So `plant` is
    not to be kept across ticks. `pinned` has the units that an engine must take as kinematic, and `additions` the
    bodies that the next `update` adds.
    """

    STATE: ClassVar[tuple[str, ...]] = ("_final",)

    def __init__(
        self, fold: Fold, programs: Sequence[Program], dt: float, max_duration: float, physics: Physics | None
    ) -> None:
        dt, max_duration = values.positive("dt", dt), values.positive("max_duration", max_duration)
        self.observers: list[Observer] = []
        self.gauges: list[Gauge] = [LoadGauge()] if physics and physics.record_loads else []
        self.pinned: set[int] = set()
        self.additions: list[Node] = []
        self.motion_inputs: dict[int, Floats] = {}
        self.in_tick = False
        self.stage_units = len(fold.units)
        self._definitions, self._driven, self._dt = programs, driven_robots(fold, programs), dt
        self._origin = (fold.cell, tuple(programs), dt, physics)
        self._stale = False
        self._final: Recording | None = None
        self._build(fold, physics)
        self._last_tick = self.clock.ticks_in(max_duration)
        self.recorded_ticks = self._last_tick + self.clock.ticks_in(physics.settle if physics else 0.0)
        check_programs(programs, self.plant)
        try:
            self.plant.start()
            self._scan()
        except BaseException:
            self.close()
            raise

    @property
    def finished(self) -> bool:
        return not self._running

    def tick(self) -> None:
        self.update()
        tick = self.clock.tick
        if self._running and tick >= self._last_tick:
            stuck = "".join(f"\n  {program.waiting()}" for program in self._running)
            raise SequenceTimeout(f"timed out {self.clock.when}, the max_duration:{stuck}")
        if tick >= self.recorded_ticks and (self._final is None or tick % _TICKS_BETWEEN_FORGETTING == 0):
            self._forget()
        for motion_input in self.motion_inputs.values():
            motion_input.fill(0.0)
        self.in_tick = True
        try:
            for observer in self.observers:
                observer.before_tick()
            self._advance()
            self._scan()
            for observer in self.observers:
                observer.after_tick()
        finally:
            self.in_tick = False

    def run(self) -> None:
        if self._running:
            self.clock.refuse_too_long(self._last_tick, "max_duration")
        while self._running:
            self.tick()
        self._settle()

    def request_rebuild(self) -> None:
        self._stale = True

    def update(self) -> None:
        """Carries out the structural edits that are waiting."""
        for unit in self.plant.movers.update():
            if self.plant.physics and self.plant.physics.world.bodies[unit].kind != "kinematic":
                self.pinned.add(unit)
                self.request_rebuild()
        if self._stale or self.additions:
            now = self._snapshot()
            self._resume(now, with_additions(now.fold, self.additions), now.state)

    def snapshot(self) -> Snapshot:
        self.update()
        return self._snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, Snapshot) or not same_model(snapshot.origin, self._origin):
            raise BotrailError("restore takes a snapshot of a rollout with the same stage, programs, dt and physics")
        self._resume(snapshot, snapshot.fold, deepcopy(snapshot.state))

    def recording(self) -> Recording:
        if self._final is not None:
            return self._final
        plant, world_state, physics = self.plant, self.plant.world_state, self.plant.physics
        return Recording(
            fold=world_state.fold,
            dt=self.clock.dt,
            ticks=self.clock.tick,
            spans_by_program={program.name: program.recorded() for program in self.programs},
            lanes={name: lane.recorded() for name, lane in world_state.lanes.items()},
            tracks=world_state.log.tracks(),
            joints={name: deepcopy(robot.track) for name, robot in plant.robots.items()},
            busy={name: list(robot.busy) for name, robot in plant.robots.items()},
            stowed_ticks=deepcopy(world_state.stowed_ticks),
            holds=plant.grasps.recorded(),
            engine=physics.engine_name if physics else None,
            options=physics.options if physics else None,
            servos=deepcopy(physics.servo_logs) if physics else {},
            contacts=deepcopy(physics.contacts).episodes if physics else list,
            has_loads=bool(physics and physics.options.record_loads),
        )

    def close(self) -> None:
        self.plant.close()

    def _advance(self) -> None:
        plant = self.plant
        if not (self.gauges and plant.physics):
            plant.advance(self.motion_inputs)
            return
        for gauge in self.gauges:
            gauge.begin(plant, plant.physics)
        plant.advance(self.motion_inputs)
        for gauge in self.gauges:
            gauge.end(plant, plant.physics)

    def _build(self, fold: Fold, options: Physics | None) -> None:
        self.plant = Plant(fold, self._dt, options, self._driven, self.pinned)
        self.clock = self.plant.world_state.clock
        self._scanned_events, self._next_timer = -1, 0
        self.programs = [ProgramRun(program, self.plant) for program in self._definitions]
        self._running = self.programs

    def _parts(self) -> dict[str, state.Stateful]:
        parts: dict[str, state.Stateful] = {**self.plant.parts(), "rollout": self}
        for program in self.programs:
            parts |= {f"program {program.name}": program, f"cursor {program.name}": program.cursor}
        return parts

    def _snapshot(self) -> Snapshot:
        options = self.plant.physics.options if self.plant.physics else None
        fold, saved = self.plant.world_state.fold, state.save(self._parts())
        return Snapshot(self.clock.t, self._origin, fold, options, frozenset(self.pinned), saved)

    def _resume(self, snapshot: Snapshot, fold: Fold, saved: state.State) -> None:
        # First, since some engines hold only one world at a time.
        self.close()
        self.pinned, self.additions, self._stale = set(snapshot.pinned), [], False
        self._build(fold, snapshot.options)
        state.load(self._parts(), saved)
        self.plant.resume(len(snapshot.fold.units))
        self._running = [program for program in self.programs if not program.finished]

    def _forget(self) -> None:
        """Keeps the recording so far, and from then on no history, so that memory stays flat."""
        self._final = self.recording()
        self.plant.forget()
        for program in self.programs:
            program.spans.clear()

    def _settle(self) -> None:
        """The tail: runs on until all that the engine owns has been at rest for a while, or its time is up."""
        if self.plant.physics is None:
            return
        clock = self.clock
        start, rest = clock.tick, clock.ticks_in(REST_TIME)
        end = start + clock.refuse_too_long(clock.ticks_in(self.plant.physics.options.settle), "settle")
        # Rest counts from the programs' end, since a part let go at that very moment has not yet begun to fall.
        while self.clock.tick < end and self.clock.tick - max(self.plant.physics.last_motion, start) < rest:
            self.tick()

    def _scan(self) -> None:
        clock = self.clock
        if clock.events == self._scanned_events and clock.tick < self._next_timer:
            return
        self._scanned_events = clock.events
        for program in self._running:
            program.scan()
            if program.finished:
                self._running = [other for other in self._running if other is not program]
        self._next_timer = min([NEVER, *(program.timer for program in self._running)])
