"""Stations that break down at random, and are repaired."""

from collections.abc import Sequence
from dataclasses import dataclass

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.programs import Program
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.random_stream import RandomStream
from botrail_usd.sequencer.programs.validation import Written, written_by


@dataclass
class StationHealth:
    """Whether one station `is_down`, and the tick in which that next changes. It draws from a stream of its own."""

    random: RandomStream
    is_down: bool = False
    changes_in: int = 0


@dataclass
class BreakdownsState:
    """The health of each station that can break down, by the name of its program, while that program runs."""

    stations: dict[str, StationHealth]


class Breakdowns:
    """A breakdown halts a program, and the robots and devices that it drives. No program can end that halt."""

    def __init__(self, programs: Sequence[Program], plant: Plant, seed: int) -> None:
        self._plant = plant
        self._programs = {program.name: program for program in programs if program.failures}
        self.state = BreakdownsState(
            {name: StationHealth(RandomStream(seed, f"failures {name}")) for name in self._programs}
        )

    @property
    def next_change(self) -> int:
        return min((station.changes_in for station in self.state.stations.values()), default=NEVER)

    @property
    def holds_up_a_drive(self) -> bool:
        """Whether a station that is down has a robot or a device, which may go on after the repair."""
        return any(
            station.is_down and len(self._halted_with(name)) > 1 for name, station in self.state.stations.items()
        )

    def start(self) -> None:
        for name, station in self.state.stations.items():
            self._draw(name, station)

    def update(self) -> None:
        tick = self._plant.world.clock.tick
        for name, station in self.state.stations.items():
            if tick >= station.changes_in:
                station.is_down = not station.is_down
                for halted in self._halted_with(name):
                    self._plant.halts.set_fault(*halted, f"the breakdown of {name!r}", station.is_down)
                self._draw(name, station)

    def forget(self, program: str) -> None:
        """A program that has ended breaks down no more."""
        self.state.stations.pop(program, None)

    def _draw(self, name: str, station: StationHealth) -> None:
        program = self._programs[name]
        assert program.failures is not None
        clock = self._plant.world.clock
        time = program.failures.time_to_repair if station.is_down else program.failures.time_to_failure
        try:
            seconds = self._plant.variables.value_of(time, station.random)
        except BotrailError as error:
            raise BotrailError(f"{program.path} {clock.when}: {error}") from None
        if seconds < 0:
            raise BotrailError(
                f"{program.path} {clock.when}: {time.text!r} gives {seconds:g} s; keep it at zero or more with max"
            )
        station.changes_in = clock.tick + max(clock.ticks_in(seconds), 1)

    def _halted_with(self, name: str) -> list[Written]:
        return halted_with(self._plant.world.cell, self._programs[name])


def halted_with(cell: Cell, program: Program) -> list[Written]:
    """What a breakdown of the program's station halts. A suction cup keeps its vacuum."""
    outputs = filter(None, dict.fromkeys(written_by(cell, action) for action in program.actions))
    slowed = {Written("robot", robot) for robot in cell.robots}
    slowed |= {Written("device", device.name) for device in cell.devices.values() if device.can_be_slowed}
    return [Written("program", program.name), *(written for written in outputs if written in slowed)]
