"""A program's place among its steps, branches and loops."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from botrail_usd.cell.programs import Repeat, Run, Step, inner_runs
from botrail_usd.cell.terms import Condition
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.clock import Clock

# A pass may take no time, as when a branch skips a missing part; this many in a row is a mistake.
MOST_INSTANT_PASSES = 1000


@dataclass
class Level:
    """The place in one run of steps: the program's own, a branch's or a loop's.

    Attributes:
        next: The index of the item that comes next.
        repeat: The loop, if the run is a loop's.
        passes: How many passes through the run have ended.
        instant_passes: How many of the latest passes took no time.
        pass_began: The tick in which the present pass began.
        until: The loop's condition, with the times that were worked out when the loop began.
        began: When the loop began, by the program's own clock.
        seen_events: The clock's event count when the present pass began.
    """

    run: Run
    next: int = 0
    repeat: Repeat | None = None
    passes: int = 0
    instant_passes: int = 0
    pass_began: int = 0
    until: Condition | None = None
    began: int = 0
    seen_events: int = 0


class LoopJudge(Protocol):
    """What a cursor asks of its program."""

    def begin_loop(self, level: Level) -> None:
        """Fills in `until` and `began`."""

    def end_pass(self, level: Level) -> bool:
        """Notes that a pass has ended, and returns whether the loop's condition holds."""


@dataclass
class Cursor:
    """The runs that a program is inside, the outermost first. There are none once it has ended."""

    levels: list[Level]

    @property
    def progress(self) -> float:
        """From 0 to 1, with each item of a run as an equal share. A loop with no count makes none."""
        done = 0.0
        for level in reversed(self.levels):
            done = (max(level.next - 1, 0) + done) / max(len(level.run), 1)
            if level.repeat:
                done = (level.passes + done) / level.repeat.times if level.repeat.times else 0.0
        return done if self.levels else 1.0

    def steps_ahead(self) -> Iterator[Step]:
        """The steps after the present one, if no branch is taken. A loop is gone through at most once more."""
        for level in reversed(self.levels):
            yield from _unrolled(level.run[level.next :])
            if level.repeat and level.passes + 1 != level.repeat.times:
                yield from _unrolled(level.run)
                return

    def branch_into(self, run: Run) -> None:
        self.levels.append(Level(run))

    def jump_to(self, path: str, clock: Clock, judge: LoopJudge) -> None:
        """Makes the item at `path` the next one. The loops that hold both it and the present step go on."""
        levels = self.levels
        depth = 0
        while True:
            run = levels[depth].run
            index = next(i for i, item in enumerate(run) if f"{path}/".startswith(f"{item.path}/"))
            item = run[index]
            if item.path == path:
                levels[depth].next = index
                del levels[depth + 1 :]
                return
            inner = next(each for each in inner_runs(item) if any(f"{path}/".startswith(f"{i.path}/") for i in each))
            levels[depth].next = index + 1
            depth += 1
            if depth == len(levels) or levels[depth].run is not inner:
                del levels[depth:]
                levels.append(_begun(item, clock, judge) if isinstance(item, Repeat) else Level(inner))

    def next_step(self, clock: Clock, judge: LoopJudge) -> Step | None:
        """Moves on, and returns None at the program's end."""
        while self.levels:
            level = self.levels[-1]
            if level.next == len(level.run):
                self._end_pass(level, clock, judge)
                continue
            item = level.run[level.next]
            level.next += 1
            if isinstance(item, Step):
                return item
            self.levels.append(_begun(item, clock, judge))
        return None

    def _end_pass(self, level: Level, clock: Clock, judge: LoopJudge) -> None:
        repeat = level.repeat
        if repeat is None:
            self.levels.pop()
            return
        level.passes += 1
        level.instant_passes = level.instant_passes + 1 if level.pass_began == clock.tick else 0
        if repeat.times != 1 and level.instant_passes == min(repeat.times or MOST_INSTANT_PASSES, MOST_INSTANT_PASSES):
            raise takes_no_time(repeat.path, clock)
        if judge.end_pass(level) or level.passes == repeat.times:
            self.levels.pop()
            return
        level.next = 0
        level.pass_began = clock.tick
        level.seen_events = clock.events


def takes_no_time(path: str, clock: Clock) -> BotrailError:
    return BotrailError(
        f"{path} {clock.when}: this loop takes no time, as none of its steps waits for anything; "
        "give one of them a transition that does"
    )


def _begun(repeat: Repeat, clock: Clock, judge: LoopJudge) -> Level:
    level = Level(repeat.steps, repeat=repeat, pass_began=clock.tick, seen_events=clock.events)
    judge.begin_loop(level)
    return level


def _unrolled(run: Run) -> Iterator[Step]:
    for item in run:
        if isinstance(item, Step):
            yield item
        else:
            yield from _unrolled(item.steps)
