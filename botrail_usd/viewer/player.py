"""A bake that is watched as it grows, and the live world after it."""

import time

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.cell.indices import as_body
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Vector, invert, transform_points
from botrail_usd.viewer.moment import Moment, live_moment, recorded_moment

_WORK_SECONDS = 0.03
_SECONDS_BETWEEN_RECORDINGS = 0.5


class Player:
    """The bake runs as fast as it can, and the playhead `t` follows at its own speed.

    Under physics, a playhead that reaches the end of the bake is `live`: from there it ticks the world itself.
    An `error` ends the run, and what came before it can still be played.
    """

    def __init__(self, rollout: LiveRollout) -> None:
        self._world = rollout
        self._scan_loop = parts_of(rollout).rollout
        self.recording = self._scan_loop.recording()
        self.baking, self.playing, self.t = True, False, 0.0
        self.error: str | None = None
        self._recorded_at, self._owed = time.monotonic(), 0.0
        self._grip: tuple[str, Floats] | None = None

    @property
    def runs_on(self) -> bool:
        """Whether there is a live world at the end of the bake."""
        return self.recording.engine is not None and self.error is None

    @property
    def live(self) -> bool:
        return self.runs_on and not self.baking and self.t >= self.recording.duration

    @property
    def pulled(self) -> str | None:
        return self._grip[0] if self._grip else None

    def moment(self) -> Moment:
        return live_moment(self._world) if self.live else recorded_moment(self.recording, self.t)

    def toggle(self) -> None:
        self.playing = not self.playing
        if self.playing and not (self.baking or self.runs_on) and self.t >= self.recording.duration:
            self.t = 0.0

    def seek(self, t: float) -> None:
        self.release()
        self.t = min(max(t, 0.0), self.recording.duration)

    def advance(self, seconds: float) -> None:
        """Does one frame's share of work, in which the playhead moves on by `seconds`."""
        try:
            if self.baking:
                self._bake()
            elif self.live and self.playing:
                self._run_live(seconds)
        except BotrailError as error:
            self.error, self.baking, self._grip = str(error), False, None
            self.recording = self._scan_loop.recording()
        if self.playing:
            self.t = min(self.t + seconds, self.recording.duration)
            self.playing = self.baking or self.runs_on or self.t < self.recording.duration

    def pullable(self) -> set[int]:
        """The bodies that the mouse can take just now."""
        if not self.live or (physics := self._scan_loop.plant.physics) is None:
            return set()
        return {body for body in range(len(self.recording.fold.body_names)) if physics.can_pull(as_body(body))}

    def pull(self, body: int, grabbed: Vector, target: Vector) -> None:
        """Both points are in the world. The first call fixes the point on the body."""
        if not self.live:
            return
        name = self.recording.fold.body_names[body]
        if self._grip is None or self._grip[0] != name:
            self._grip = name, transform_points(invert(parts_of(self._world).editor.body(name).pose), grabbed)
        if self._world.drag(*self._grip, target):
            self.playing = True
        else:
            self._grip = None

    def release(self) -> None:
        self._grip = None
        self._world.release()

    def close(self) -> None:
        self._world.close()

    def _bake(self) -> None:
        deadline = time.monotonic() + _WORK_SECONDS
        while not self._has_ended() and time.monotonic() < deadline:
            self._world.tick()
        if self._has_ended():
            if self._scan_loop.programs and self._world.finished:
                self._scan_loop.run()
            self.baking = False
            # The live world keeps no history, so it can run for as long as it is watched.
            self._scan_loop.recorded_ticks = self._scan_loop.clock.tick
        if not self.baking or time.monotonic() - self._recorded_at > _SECONDS_BETWEEN_RECORDINGS:
            self.recording, self._recorded_at = self._scan_loop.recording(), time.monotonic()

    def _has_ended(self) -> bool:
        """Programs that loop for ever are baked for as long as the run is recorded."""
        rollout = self._scan_loop
        return rollout.finished or (rollout.is_endless and rollout.clock.tick >= rollout.recorded_ticks)

    def _run_live(self, seconds: float) -> None:
        """A world too heavy for real time runs slow, and builds up no debt."""
        deadline, dt = time.monotonic() + _WORK_SECONDS, self._world.dt
        self._owed += seconds
        while self._owed >= dt and time.monotonic() < deadline:
            self._world.tick()
            self._owed -= dt
        self._owed %= dt
