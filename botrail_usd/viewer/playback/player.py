"""A bake that is watched as it grows, and the live world after it."""

import time
from typing import NamedTuple

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.cell.indices import as_body
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_units import fold_for_physics
from botrail_usd.folding.options import Physics
from botrail_usd.geometry.transforms import Floats, Vector, invert, transform_points
from botrail_usd.recording.tracks import split_tick
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.playback.moment import Moment, live_moment, recorded_moment
from botrail_usd.viewer.playback.run_log import LogicState, RunLog

_WORK_SECONDS = 0.03
_SECONDS_BETWEEN_RECORDINGS = 0.5


class RunChoice(NamedTuple):
    """What to run.

    Attributes:
        live_from: The time at which the bake ends and the live world takes over, if the user has chosen one.
    """

    programs: list[str]
    physics: Physics | None
    max_duration: float
    live_from: float | None = None


class Player:
    """The bake runs as fast as it can, and the playhead `t` follows at its own speed.

    Under physics, or with a `live_from`, a playhead that plays to the bake's end is live: from there it ticks the world
    itself. Only what follows a `live_from` is recorded.

    Attributes:
        is_live: Whether the playhead has left the recording, and shows the world as it is now.
        error: What ended the run. What came before it can still be played.
        bake_error: The same, unless it came after the recording's end.
    """

    def __init__(self, shown: ShownCell, choice: RunChoice, ports: list[str], t: float = 0.0) -> None:
        self.choice = choice
        self.is_baking = True
        self.is_playing = False
        self.is_live = False
        self.error: BotrailError | None = None
        self.bake_error: BotrailError | None = None
        self._t = t
        self._owed = 0.0
        self._grip: tuple[str, Floats] | None = None
        self._recorded_at = time.monotonic()
        self._rollout = self._open(shown)
        self._world = LiveRollout(self._rollout, shown.source)
        self._log = RunLog(self._rollout, ports)
        try:
            self._rollout.begin()
        except BotrailError as error:
            self.error = error
        self._rollout.is_timed = self._rollout.is_endless or choice.live_from is not None
        self._log.note_now()
        self.recording = self._rollout.recording()
        if self.error:
            self._stop(self.error)

    @property
    def t(self) -> float:
        return min(self._t, self.recording.duration)

    @property
    def wanted_t(self) -> float:
        """Where the playhead is to be, which a growing bake may not have reached."""
        return self._t if self.is_baking else self.t

    @property
    def runs_on(self) -> bool:
        """Whether there is a live world at the end of the bake."""
        return (self.recording.engine is not None or self.choice.live_from is not None) and self.error is None

    @property
    def pulled(self) -> str | None:
        return self._grip[0] if self._grip else None

    def moment(self) -> Moment:
        return live_moment(self._world) if self.is_live else recorded_moment(self.recording, self.t)

    def logic(self) -> LogicState:
        return self._log.latest if self.is_live else self._log.at(split_tick(self.recording.in_ticks(self.t))[0])

    def toggle(self) -> None:
        self.is_playing = not self.is_playing
        if self.is_playing and not (self.is_baking or self.runs_on) and self._t >= self.recording.duration:
            self.seek(0.0)

    def seek(self, t: float) -> None:
        self.release()
        if self.is_live:
            self._record()
        self.is_live = False
        self._t = min(max(t, 0.0), self.recording.duration)

    def advance(self, seconds: float) -> None:
        """Does one frame's share of work, in which the playhead moves on by `seconds`."""
        if self.is_baking:
            self.bake_for(_WORK_SECONDS)
        elif self.is_live and self.is_playing:
            self._run_live(seconds)
        if self.is_playing and self._t < self.recording.duration:
            self._t = min(self._t + seconds, self.recording.duration)
        if self.is_playing and not self.is_baking and self._t >= self.recording.duration:
            self.is_playing = self.runs_on
            self.is_live = self.is_live or self.runs_on

    def bake_for(self, seconds: float) -> None:
        """Works on the bake for that much of the machine's time."""
        deadline = time.monotonic() + seconds
        try:
            while self.is_baking and time.monotonic() < deadline:
                if self._has_ended():
                    self._finish_bake()
                else:
                    self._tick()
        except BotrailError as error:
            self._stop(error)
        if self.is_baking and (self.t < self._t or self._is_recording_old()):
            self._record()

    def force(self, name: str, value: bool | None) -> None:
        if not self._takes_input:
            raise BotrailError("a signal can be forced only in the live world; choose Go live first")
        self._world.force_signal(name, value)
        self._log.note_now()

    def pullable(self) -> set[int]:
        """The bodies that the mouse can take just now."""
        if not self._takes_input or (physics := self._rollout.plant.physics) is None:
            return set()
        return {body for body in range(len(self.recording.fold.body_names)) if physics.can_pull(as_body(body))}

    def pull(self, body: int, grabbed: Vector, target: Vector) -> None:
        """Both points are in the world. The first call fixes the point on the body."""
        if not self._takes_input:
            return
        name = self.recording.fold.body_names[body]
        if self._grip is None or self._grip[0] != name:
            self._grip = name, transform_points(invert(parts_of(self._world).editor.body(name).pose), grabbed)
        if self._world.drag(*self._grip, target):
            self.is_playing = True
        else:
            self._grip = None

    def release(self) -> None:
        self._grip = None
        self._world.release()

    def close(self) -> None:
        self._world.close()

    @property
    def _takes_input(self) -> bool:
        return self.is_live and self.runs_on

    @property
    def _is_recorded(self) -> bool:
        return self.is_baking or self.choice.live_from is not None

    def _open(self, shown: ShownCell) -> Rollout:
        """A cell whose programs or engine cannot start is shown standing."""
        choice = self.choice
        programs = [shown.cell.programs[name] for name in choice.programs]
        try:
            fold = fold_for_physics(shown.fold) if choice.physics else shown.fold
            return Rollout(fold, programs, shown.start.dt, choice.max_duration, choice.physics, begins=False)
        except BotrailError as error:
            self.error = error
            return Rollout(shown.fold, [], shown.start.dt, choice.max_duration, None, begins=False)

    def _tick(self) -> None:
        self._world.tick()
        self._log.note()

    def _has_ended(self) -> bool:
        """Programs that loop for ever are baked until the `max_duration`."""
        clock = self._rollout.clock
        if self.choice.live_from is not None:
            return clock.tick >= clock.ticks_in(self.choice.live_from)
        if self._rollout.is_timed:
            return clock.tick >= clock.ticks_in(self.choice.max_duration)
        return self._rollout.finished

    def _finish_bake(self) -> None:
        rollout = self._rollout
        if rollout.programs and not rollout.is_timed:
            # This runs the settle tail.
            rollout.run()
            self._log.note_now()
        self._record()
        self.is_baking = False
        if self.choice.live_from is None:
            # The live world keeps no history, so it can run for as long as it is watched.
            rollout.recorded_ticks = rollout.clock.tick
        else:
            self._t = self.recording.duration
            self.is_live = True

    def _stop(self, error: BotrailError) -> None:
        self.close()
        self.error = error
        self._grip = None
        self._log.note_now()
        if self._is_recorded:
            self.bake_error = error
            self._record()
        self.is_baking = False

    def _record(self) -> None:
        if self._is_recorded:
            self.recording = self._rollout.recording()
            self._recorded_at = time.monotonic()

    def _is_recording_old(self) -> bool:
        return time.monotonic() - self._recorded_at > _SECONDS_BETWEEN_RECORDINGS

    def _run_live(self, seconds: float) -> None:
        """A world too heavy for real time runs slow, and builds up no debt."""
        deadline = time.monotonic() + _WORK_SECONDS
        dt = self._world.dt
        self._owed += seconds
        try:
            while self._owed >= dt and time.monotonic() < deadline:
                self._tick()
                self._owed -= dt
        except BotrailError as error:
            self._stop(error)
        self._owed %= dt
        if self._is_recording_old():
            self._record()
        self._t = self.recording.duration
