"""The scan loop. A bake, kinematic or physical, is a rollout run to its end."""

from collections.abc import Sequence

from botrail_usd.cell import values
from botrail_usd.cell.programs import Program
from botrail_usd.errors import SequenceTimeout
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.rest import REST_TIME
from botrail_usd.recording.spans import Span
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.program import ProgramRun
from botrail_usd.sequencer.validation import check_programs, driven_robots


class Rollout:
    """`max_duration` caps the programs' time, not the world's."""

    def __init__(
        self, fold: Fold, programs: Sequence[Program], dt: float, max_duration: float, physics: Physics | None
    ) -> None:
        dt, max_duration = values.positive("dt", dt), values.positive("max_duration", max_duration)
        self.plant = Plant(fold, dt, physics, driven_robots(fold, programs))
        self.clock = self.plant.floor.clock
        self._last_tick = self.clock.ticks_in(max_duration)
        self.programs = [ProgramRun(program, self.plant) for program in programs]
        self._running = self.programs
        try:
            check_programs(programs, self.plant)
            self._scan()
        except BaseException:
            self.close()
            raise

    @property
    def finished(self) -> bool:
        return not self._running

    def tick(self) -> None:
        if self._running and self.clock.tick >= self._last_tick:
            stuck = "".join(f"\n  {program.waiting()}" for program in self._running)
            raise SequenceTimeout(f"timed out {self.clock.when}, the max_duration:{stuck}")
        self.plant.advance()
        self._scan()

    def run(self) -> None:
        if self._running:
            self.clock.refuse_too_long(self._last_tick, "max_duration")
        while self._running:
            self.tick()
        self._settle()

    def _settle(self) -> None:
        """The tail: runs on until all that the engine owns has been at rest for a while, or its time is up."""
        physics, clock = self.plant.physics, self.clock
        if physics is None:
            return
        start, rest = clock.tick, clock.ticks_in(REST_TIME)
        end = start + clock.refuse_too_long(clock.ticks_in(physics.options.settle), "settle")
        # Rest counts from the programs' end, since a part let go at that very moment has not yet begun to fall.
        while clock.tick < end and clock.tick - max(physics.last_motion, start) < rest:
            self.tick()

    def recording(self) -> Recording:
        plant, floor, physics = self.plant, self.plant.floor, self.plant.physics
        return Recording(
            fold=floor.fold,
            dt=self.clock.dt,
            ticks=self.clock.tick,
            programs=[program.name for program in self.programs],
            spans=self._spans(),
            lanes={name: lane.recorded() for name, lane in floor.lanes.items()},
            tracks=floor.log.tracks(),
            joints={name: robot.track for name, robot in plant.robots.items()},
            busy={name: robot.busy for name, robot in plant.robots.items()},
            stowed_ticks=floor.stowed_ticks,
            holds=plant.grasps.recorded(),
            engine=physics.engine_name if physics else None,
            scope=physics.options.scope if physics else None,
            servos=physics.servo_logs if physics else {},
            contacts=physics.contacts.episodes if physics else list,
        )

    def close(self) -> None:
        self.plant.close()

    def _scan(self) -> None:
        for program in self._running:
            program.scan()
            if program.finished:
                self._running = [other for other in self._running if other is not program]

    def _spans(self) -> list[Span]:
        spans, dt = [], self.clock.dt
        for program in self.programs:
            prefix = f"{program.name}/" if len(self.programs) > 1 else ""
            unfinished = [(program.step.name, program.entered, self.clock.tick)] if program.step else []
            spans += [Span(prefix + name, start * dt, end * dt) for name, start, end in program.spans + unfinished]
        return spans
