"""A run that its caller ticks."""

import math
import weakref
from typing import Self

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.timeline import Timeline, robot_name
from botrail_usd.cell import values
from botrail_usd.cell.cell import look_up
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Pose, Vector, invert, transform_points
from botrail_usd.sequencer.hand import Hand
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.usd.stages import StageCopy


class LiveBase:
    """A running cell; get one from `scene.open_rollout`. As a context manager it frees its engine at the end."""

    def __init__(self, rollout: Rollout, source: StageCopy) -> None:
        self._rollout, self._source = rollout, source
        self._floor = rollout.plant.floor
        self._release_engine = weakref.finalize(self, rollout.close)

    @property
    def t(self) -> float:
        """The time, which is the number of ticks times `dt`."""
        return self._rollout.clock.t

    @property
    def dt(self) -> float:
        return self._rollout.clock.dt

    @property
    def finished(self) -> bool:
        """Whether every program has ended. The world can be ticked on after that."""
        return self._rollout.finished

    @property
    def steps(self) -> dict[str, str]:
        """The step that each unfinished program is in."""
        return {program.name: program.step.name for program in self._rollout.programs if program.step}

    @property
    def progress(self) -> float:
        """How far the programs are through their steps, from 0 to 1."""
        programs = self._rollout.programs
        return sum(program.progress for program in programs) / len(programs) if programs else 1.0

    def tick(self, n: int = 1) -> None:
        """Runs `n` scans. An error ends the rollout, though `finish` still gives what happened up to it."""
        n = values.whole("tick: n", n)
        self._require_open()
        try:
            for _ in range(n):
                self._rollout.tick()
        except BotrailError:
            self.close()
            raise

    def run(self) -> Timeline:
        """Ticks until the programs end, runs the settle tail, and finishes."""
        self._require_open()
        try:
            self._rollout.run()
        finally:
            self.close()
        return self.finish()

    def finish(self) -> Timeline:
        """Ends the rollout where it is, and gives the timeline so far."""
        self.close()
        return Timeline(self._rollout.recording(), self._source)

    def close(self) -> None:
        """Frees the engine."""
        self._release_engine()

    def signal(self, name: str) -> bool:
        """The present value of a lane."""
        return look_up(self._floor.lanes, "sensor, signal or device", name).value

    def object_pose(self, name: str) -> PosePair:
        """The present world pose of an obstacle or a unit."""
        floor = self._floor
        return as_pair(floor.fold.node_pose(floor.cell.tree.find(name), floor.frames.world.__getitem__))

    def joint_positions(self, robot: str | None = None) -> list[float]:
        """Where the joints are now."""
        return list(self._rollout.plant.robots[robot_name(self._floor.cell, robot)].positions.tolist())

    def drag(self, name: str, point: Vector, target: Vector) -> bool:
        """Pulls `point`, in the frame of an obstacle, a unit or a `robot/link`, towards the world point `target`.

        The pull is a critically damped spring, capped at 3 g, and lasts until `release` or the next `drag`. Returns
        whether the body is the engine's to move: bolted equipment and a part that a robot holds are not.
        """
        self._require_open()
        floor, physics = self._floor, self._rollout.plant.physics
        own, goal = values.vector("drag: point", point), values.vector("drag: target", target)
        body, pose = self._body(name)
        if physics is None or not physics.can_pull(body):
            return False
        at = transform_points(pose, own)
        on_body, before = transform_points(invert(floor.frames.world[body]), at), physics.hand
        # Moving the target must not lose the point's velocity, which damps the spring.
        same_grip = before is not None and before.body == body and math.dist(before.point, on_body) < 1e-6
        physics.hand = Hand(body, on_body, goal, before.was_at if before and same_grip else at)
        return True

    def release(self) -> None:
        """Lets go of what `drag` pulls."""
        if physics := self._rollout.plant.physics:
            physics.hand = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _body(self, name: str) -> tuple[int, Pose]:
        """The unit or link that a name means, and the named thing's own pose."""
        fold, world = self._floor.fold, self._floor.frames.world
        if name not in fold.cell.tree.index and name in fold.body_names:
            return (body := fold.body_names.index(name)), world[body]
        node = fold.cell.tree.find(name)
        return fold.unit_at(node), fold.node_pose(node, world.__getitem__)

    def _require_open(self) -> None:
        if not self._release_engine.alive:
            raise BotrailError("this rollout has ended; open another with scene.open_rollout")
