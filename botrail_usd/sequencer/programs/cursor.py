"""A program's place among its steps, branches and loops."""

from collections.abc import Iterator
from dataclasses import dataclass

from botrail_usd.cell.programs import Repeat, Run, Step
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.clock import Clock

# A pass may take no time, as when a branch skips a missing part; this many in a row is a mistake.
_MOST_INSTANT_PASSES = 1000


@dataclass
class Level:
    """The place in one run of steps: the program's own, a branch's or a loop's.

    Attributes:
        next: The index of the item that comes next.
        repeat: The loop, if the run is a loop's.
        passes: How many passes through the run have ended.
        instant_passes: How many of the latest passes took no time.
        pass_began: The tick in which the present pass began.
    """

    run: Run
    next: int = 0
    repeat: Repeat | None = None
    passes: int = 0
    instant_passes: int = 0
    pass_began: int = 0


@dataclass
class Cursor:
    """The runs that a program is inside, the outermost first. There are none once it has ended."""

    levels: list[Level]

    @property
    def progress(self) -> float:
        """From 0 to 1, with each item of a run as an equal share."""
        done = 0.0
        for level in reversed(self.levels):
            done = (max(level.next - 1, 0) + done) / max(len(level.run), 1)
            if level.repeat:
                done = (level.passes + done) / level.repeat.times
        return done if self.levels else 1.0

    def steps_ahead(self) -> Iterator[Step]:
        """The steps after the present one, if no branch is taken. A loop is gone through at most once more."""
        for level in reversed(self.levels):
            yield from _unrolled(level.run[level.next :])
            if level.repeat and level.passes + 1 < level.repeat.times:
                yield from _unrolled(level.run)
                return

    def branch_into(self, run: Run) -> None:
        self.levels.append(Level(run))

    def next_step(self, clock: Clock) -> Step | None:
        """Moves on, and returns None at the program's end."""
        while self.levels:
            level = self.levels[-1]
            if level.next == len(level.run):
                self._end_pass(level, clock)
                continue
            item = level.run[level.next]
            level.next += 1
            if isinstance(item, Step):
                return item
            self.levels.append(Level(item.steps, repeat=item, pass_began=clock.tick))
        return None

    def _end_pass(self, level: Level, clock: Clock) -> None:
        repeat = level.repeat
        level.passes += 1
        level.instant_passes = level.instant_passes + 1 if level.pass_began == clock.tick else 0
        if repeat and repeat.times > 1 and level.instant_passes == min(repeat.times, _MOST_INSTANT_PASSES):
            raise BotrailError(
                f"{repeat.path} {clock.when}: this loop takes no time, as none of its steps waits for anything; "
                "give one of them a transition that does"
            )
        if repeat and level.passes < repeat.times:
            level.next = 0
            level.pass_began = clock.tick
        else:
            self.levels.pop()


def _unrolled(run: Run) -> Iterator[Step]:
    for item in run:
        if isinstance(item, Step):
            yield item
        else:
            yield from _unrolled(item.steps)
