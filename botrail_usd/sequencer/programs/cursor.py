"""A program's place among its steps, branches and repeats."""

from dataclasses import dataclass
from typing import ClassVar

from botrail_usd.cell.programs import Repeat, Run, Step
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.clock import Clock

# A pass may take no time, as when a branch skips a missing part; this many in a row is a mistake.
_MOST_INSTANT_PASSES = 1000


@dataclass
class _Level:
    run: Run
    next: int = 0
    repeat: Repeat | None = None
    passes: int = 0
    instant_passes: int = 0
    pass_began: int = 0


class Cursor:
    STATE: ClassVar[tuple[str, ...]] = ("_levels",)

    def __init__(self, run: Run, clock: Clock) -> None:
        self._levels, self._clock = [_Level(run)], clock

    @property
    def progress(self) -> float:
        """From 0 to 1, with each item of a run as an equal share."""
        done = 0.0
        for level in reversed(self._levels):
            done = (max(level.next - 1, 0) + done) / max(len(level.run), 1)
            if level.repeat:
                done = (level.passes + done) / level.repeat.times
        return done if self._levels else 1.0

    def branch_into(self, run: Run) -> None:
        self._levels.append(_Level(run))

    def next_step(self) -> Step | None:
        while self._levels:
            level = self._levels[-1]
            if level.next == len(level.run):
                self._end_pass(level)
                continue
            item = level.run[level.next]
            level.next += 1
            if isinstance(item, Step):
                return item
            self._levels.append(_Level(item.steps, repeat=item, pass_began=self._clock.tick))
        return None

    def _end_pass(self, level: _Level) -> None:
        repeat, tick = level.repeat, self._clock.tick
        level.passes += 1
        level.instant_passes = level.instant_passes + 1 if level.pass_began == tick else 0
        if repeat and repeat.times > 1 and level.instant_passes == min(repeat.times, _MOST_INSTANT_PASSES):
            raise BotrailError(
                f"{repeat.path} {self._clock.when}: this loop takes no time, as none of its steps waits for anything; "
                "give one of them a transition that does"
            )
        if repeat and level.passes < repeat.times:
            level.next, level.pass_began = 0, tick
        else:
            self._levels.pop()
