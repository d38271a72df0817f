"""One program, as it goes through its step table in every clone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.conditions import Test, Viewpoint
from botrail_usd.isaaclab.runtime.expressions import Draws
from botrail_usd.isaaclab.runtime.moves import JointMove
from botrail_usd.isaaclab.runtime.plant import ClonedPlant
from botrail_usd.isaaclab.runtime.shared import NO_ERROR

END = -1
_MOST_STEPS_AT_ONCE = 10_000
_MOST_INSTANT_PASSES = 1000
_TAKES_NO_TIME = "this loop takes no time, as none of its steps waits for anything"


class EndedStep(NamedTuple):
    """A `step` of a `program` has ended in some `clones`, after it lasted from the tick `start` to the tick `end`."""

    program: str
    step: str
    clones: Tensor
    start: Tensor
    end: Tensor


class ClonedProgram:
    """A program.

    Attributes:
        row: Each clone's row in the table, or `END`.
        clock: The ticks that each clone has run it for, less those in which it was halted.
        moves: One for each of its actions that starts a motion or a ramp.
        on_step_end: If it is set, it is told of the steps that end.
    """

    def __init__(self, plant: ClonedPlant, table: dict[str, Any]) -> None:
        shared = plant.shared
        self.name = table["name"]
        self.plant = plant
        self.row = shared.wholes(END)
        self.clock = shared.wholes(0)
        self.draws = Draws(shared, table["key"])
        self.moves: list[JointMove] = []
        self.on_step_end: Callable[[EndedStep], None] | None = None
        self.view = Viewpoint(shared.wholes(0), shared.wholes(0))
        self._shared = shared
        self._start = table["start"]
        self._brake = plant.brakes.of("program", self.name)
        self._is_new = shared.flags(False)
        self._entered = shared.wholes(0)
        self._rows = [(_Loop if "again" in row else _Step)(self, row) for row in table["rows"]]

    @property
    def finished(self) -> Tensor:
        return self.row == END

    def step_names(self) -> list[str | None]:
        """The step that each clone is in. It is for people, and loops over the clones."""
        return [None if row == END else self._rows[row].name for row in self.row.tolist()]

    def restart(self, clones: Tensor) -> None:
        self.clock[clones] = 0
        self.view.began[clones] = 0
        self.view.seen[clones] = self._shared.events
        self.draws.restart(clones)
        self.follow(clones, self._start)

    def advance(self) -> None:
        self.clock += self._brake.rate > 0

    def is_done(self, word: str, name: str | None) -> Tensor:
        if word == "device_done":
            return self.plant.devices[name or ""].done
        if word == "robot_done":
            return self.plant.robots[name or ""].done
        running = awaits = late = self._shared.nobody
        for move in self.moves:
            running = running | move.running
            awaits = awaits | move.awaited
            late = late | (move.running & move.awaited)
        return ~torch.where(awaits, late, running)

    def scan(self, clones: Tensor) -> None:
        """Takes every transition that holds, until each clone has to wait or ends."""
        shared = self._shared
        clones = clones & (self._brake.rate > 0)
        for _ in range(_MOST_STEPS_AT_ONCE):
            clones = clones & (self.row != END) & (shared.errors == NO_ERROR)
            rows = self.row.clone()
            occupied = rows[clones].unique().tolist()
            if not occupied:
                return
            going_on = shared.nobody
            for index in occupied:
                shared.doing = self._rows[index].path
                going_on = going_on | self._turn(self._rows[index], clones & (rows == index))
            clones = going_on
        shared.unless(clones, clones, _TAKES_NO_TIME)

    def follow(self, clones: Tensor, way: list[Any]) -> None:
        row, loops = way
        self.row[clones] = row
        self._is_new |= clones
        for index in loops:
            loop = self._rows[index]
            assert isinstance(loop, _Loop)
            loop.begin(clones)

    def _turn(self, row: "_Step | _Loop", clones: Tensor) -> Tensor:
        """Enters and tries to leave one row. Returns the clones that have left it."""
        shared = self._shared
        if isinstance(row, _Loop):
            row.end_pass(clones)
            return clones
        new = clones & self._is_new
        if new.any():
            self._is_new &= ~new
            self._entered = torch.where(new, shared.tick, self._entered)
            row.enter(new)
            # It may have halted itself.
            clones = clones & (self._brake.rate > 0) & (shared.errors == NO_ERROR)
        left = row.leave(clones)
        self.view.seen[clones & ~left] = shared.events
        if self.on_step_end and left.any():
            self.on_step_end(EndedStep(self.name, row.name, left, self._entered, shared.tick.clone()))
        return left


class _Step:
    def __init__(self, program: ClonedProgram, row: dict[str, Any]) -> None:
        shared = program.plant.shared
        self.name = row["name"]
        self.path = row["path"]
        self._program = program
        self._row = row
        self._actions = [
            program.plant.action(term, program.name, program.draws, program.moves) for term in row["actions"]
        ]
        self._transition = Test(shared, row["transition"], program)
        self._choices = self._transition.parts if row["selects"] else [self._transition]
        self._timeout = row["timeout"] and Test(shared, row["timeout"], program)

    def enter(self, clones: Tensor) -> None:
        program = self._program
        for move in program.moves:
            move.awaited &= ~clones
        for fire in self._actions:
            fire(clones)
            clones = clones & (program.plant.shared.errors == NO_ERROR)
        program.view.began = torch.where(clones, program.clock, program.view.began)
        self._transition.fix_times(clones)
        self._transition.make_draws(clones)
        if self._timeout:
            self._timeout.fix_times(clones)

    def leave(self, clones: Tensor) -> Tensor:
        program = self._program
        waiting = clones
        for choice, way in zip(self._choices, self._row["onward"], strict=True):
            leaving = choice.holds(waiting, program.view)
            if leaving.any():
                choice.use_up(leaving, program.view)
                program.follow(leaving, way)
                waiting = waiting & ~leaving
        if self._timeout and (late := self._timeout.holds(waiting, program.view)).any():
            program.follow(late, self._row["on_timeout"])
            waiting = waiting & ~late
        return clones & ~waiting


class _Loop:
    def __init__(self, program: ClonedProgram, row: dict[str, Any]) -> None:
        shared = program.plant.shared
        self.name = row["name"]
        self.path = row["path"]
        self._program = program
        self._shared = shared
        self._row = row
        self._until = row["until"] and Test(shared, row["until"], program)
        self._view = Viewpoint(shared.wholes(0), shared.wholes(0))
        self._passes = shared.wholes(0)
        self._instant_passes = shared.wholes(0)
        self._pass_began = shared.wholes(0)

    def begin(self, clones: Tensor) -> None:
        self._passes[clones] = 0
        self._instant_passes[clones] = 0
        self._view.began = torch.where(clones, self._program.clock, self._view.began)
        self._begin_pass(clones)
        if self._until:
            self._until.fix_times(clones)

    def end_pass(self, clones: Tensor) -> None:
        shared = self._shared
        times = self._row["times"]
        self._passes += clones
        in_a_row = (self._instant_passes + 1) * (self._pass_began == shared.tick)
        self._instant_passes = torch.where(clones, in_a_row, self._instant_passes)
        if times != 1:
            most = min(times or _MOST_INSTANT_PASSES, _MOST_INSTANT_PASSES)
            clones = shared.unless(clones, in_a_row == most, _TAKES_NO_TIME)
        ended = clones & (self._passes == times) if times else shared.nobody
        if self._until:
            self._until.make_draws(clones)
            ended = ended | self._until.holds(clones, self._view)
        self._program.follow(ended, self._row["onward"])
        self._begin_pass(clones & ~ended)
        self._program.follow(clones & ~ended, self._row["again"])

    def _begin_pass(self, clones: Tensor) -> None:
        self._pass_began = torch.where(clones, self._shared.tick, self._pass_began)
        self._view.seen[clones] = self._shared.events
