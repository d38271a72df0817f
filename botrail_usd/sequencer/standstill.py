"""Finds the programs that can never go on, as in a deadlock."""

from collections.abc import Sequence

from botrail_usd.cell import terms
from botrail_usd.cell.devices.base import Carrier
from botrail_usd.recording.rest import REST_TIME
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.breakdowns import Breakdowns
from botrail_usd.sequencer.programs.run import ProgramRun

# Where parts still move, nothing can be proved. The programs then count as stuck once none has gone on for this many
# seconds, and for half of the run.
_LONG_WAIT = 60.0


class Standstill:
    """A look at the programs that are running, after a tick."""

    def __init__(self, plant: Plant, running: Sequence[ProgramRun], breakdowns: Breakdowns) -> None:
        self._plant = plant
        self._running = running
        self._breakdowns = breakdowns

    def stuck(self) -> list[ProgramRun]:
        """Those that wait for something that nothing can bring about any more."""
        plant = self._plant
        has_delay = any(lane.next_change < NEVER for lane in plant.world.delayed_lanes)
        if has_delay or plant.faults.state.next_change < NEVER:
            return [run for run in self._running if run.state.is_stuck]
        world_may_change = not self._is_still() or self._breakdowns.holds_up_a_drive
        written: set[str] = set()
        resumed: set[str] = set()

        def may_change(name: str | None) -> bool:
            is_programs_own = name in plant.world.cell.variables or name in plant.world.cell.signals
            return name in written if is_programs_own else world_may_change

        stuck = list(self._running)
        while live := [run for run in stuck if not run.state.is_stuck and run.may_go_on(may_change, resumed)]:
            stuck = [run for run in stuck if run not in live]
            for action in (action for run in live for action in run.program.actions):
                if isinstance(action, terms.SetSignal | terms.Assign):
                    written.add(action.name)
                elif isinstance(action, terms.Resume) and action.program:
                    resumed.add(action.program)
                else:
                    world_may_change = True
        return stuck

    def note_the_stuck(self) -> None:
        """To be called before a breakdown, which hides for a while that the world could not move anyway."""
        for run in self.stuck():
            run.state.is_stuck = True

    def is_for_good(self) -> bool:
        """Whether programs are running, and nothing can ever move or happen again, but for breakdowns."""
        return bool(self._running) and self._is_still() and len(self.stuck()) == len(self._running)

    def is_waiting(self) -> bool:
        """Whether no program has a timer running, and no robot or carrier moves. Belts and sources may run on."""
        plant = self._plant
        if any(run.lane.state.value for run in plant.devices.by_name.values() if isinstance(run.device, Carrier)):
            return False
        robots = plant.robots.values()
        if any(robot.state.tracking for robot in robots) and not self._is_still():
            return False
        return all(run.state.timer == NEVER for run in self._running) and all(robot.is_idle for robot in robots)

    def report(self) -> str | None:
        """Where programs are stuck. Some may wait for ever, as a guard does, while no station is among them."""
        stuck = self.stuck()
        if len(stuck) < len(self._running):
            stuck = list(self._running) if self._has_waited_long() else [run for run in stuck if run.program.is_station]
        return "; ".join([*(run.waiting() for run in stuck), *self._plant.halts.notes()]) if stuck else None

    def _has_waited_long(self) -> bool:
        clock = self._plant.world.clock
        waited = clock.tick - max(run.state.entered for run in self._running)
        if 2 * waited < clock.tick or waited * clock.dt < _LONG_WAIT:
            return False
        is_held_up = self._breakdowns.holds_up_a_drive or self._plant.faults.state.next_change < NEVER
        return self.is_waiting() and not (is_held_up or any(run.has_a_timer() for run in self._running))

    def _is_still(self) -> bool:
        plant = self._plant
        clock = plant.world.clock
        if not all(robot.is_idle for robot in plant.robots.values()) or plant.next_due(True) < NEVER:
            return False
        if plant.physics:
            return clock.tick - max(plant.physics.state.last_motion, clock.commanded_in) >= clock.ticks_in(REST_TIME)
        frames = plant.world.frames
        return clock.tick > clock.commanded_in and frames.version == frames.tick_version
