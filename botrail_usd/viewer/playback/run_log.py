"""What the programs waited for and what the ports held, at each time of a run. A recording has neither."""

from bisect import bisect_right
from typing import NamedTuple

from botrail_usd.cell import terms
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.ports.port_values import PortValue, PortValues
from botrail_usd.sequencer.programs.run import StepStatus
from botrail_usd.sequencer.rollout import Rollout


class LogicState(NamedTuple):
    """The controllers' side of a cell after one scan. Each mapping is by name.

    Attributes:
        forced: The value of each lane that is forced.
    """

    programs: dict[str, StepStatus]
    ports: dict[str, PortValue]
    variables: dict[str, float]
    forced: dict[str, bool]


class RunLog:
    """Keeps a `LogicState` for each tick in which something happened."""

    def __init__(self, rollout: Rollout, ports: list[str]) -> None:
        self._rollout = rollout
        self._ports = ports
        self._port_values = PortValues(rollout.plant.world.cell)
        self._ticks: list[int] = []
        self._states: list[LogicState] = []
        self._marks: list[object] = []
        self._due = 0
        rollout.plant.on_fire = self._note_action
        self.latest = self._read()

    def note(self) -> None:
        """To be called after each tick."""
        if self._rollout.clock.tick >= self._due or self._marks_now() != self._marks:
            self.note_now()

    def note_now(self) -> None:
        clock = self._rollout.clock
        self.latest = self._read()
        self._marks = self._marks_now()
        self._due = min((status.due for status in self.latest.programs.values()), default=NEVER)
        if clock.tick <= self._rollout.recorded_ticks and self._states[-1:] != [self.latest]:
            self._ticks.append(clock.tick)
            self._states.append(self.latest)

    def at(self, tick: int) -> LogicState:
        return self._states[max(bisect_right(self._ticks, tick) - 1, 0)] if self._states else self.latest

    def _marks_now(self) -> list[object]:
        """What is quick to read, and changes whenever more than time has changed the state."""
        rollout = self._rollout
        marks: list[object] = [rollout.clock.events]
        marks += [(run.state.entered, run.state.step, run.state.seen_events) for run in rollout.programs]
        marks += [run.done for run in rollout.plant.devices.by_name.values()]
        return marks

    def _note_action(self, _: terms.Action) -> None:
        self._due = 0

    def _read(self) -> LogicState:
        plant = self._rollout.plant
        lanes = plant.world.lanes
        return LogicState(
            {run.name: run.status() for run in self._rollout.programs},
            {name: self._port_values.read(plant, name) for name in self._ports},
            dict(plant.variables.state.values),
            {name: lane.state.forced for name, lane in lanes.items() if lane.state.forced is not None},
        )
