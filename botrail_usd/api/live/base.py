"""A run that its caller ticks."""

import math
import weakref
from collections.abc import Sequence
from typing import Self

import numpy as np

from botrail_usd.api.plugins.host import PluginHost
from botrail_usd.api.plugins.plugin import Plugin
from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.timeline import Timeline
from botrail_usd.cell import values
from botrail_usd.cell.cell import look_up
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Ints, Pose, Vector, invert, transform_points
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.physics.drag_spring import DragSpring
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.world.world_state import WorldState
from botrail_usd.usd.stage.stage_copy import StageCopy


class LiveBase:
    """A running cell; get one from `scene.open_rollout`. As a context manager it frees its engine at the end."""

    def __init__(self, rollout: Rollout, source: StageCopy, plugins: Sequence[tuple[str, Plugin]] = ()) -> None:
        self._rollout, self._source = rollout, source
        self._release_engine = weakref.finalize(self, rollout.close)
        self._order: tuple[object, Ints, list[str]] | None = None
        self._plugin_host = PluginHost(self, plugins)
        if plugins:
            # The finalizer keeps the rollout, which must not lead back here through a plugin.
            rollout.observers.append(weakref.proxy(self._plugin_host))

    @property
    def body_names(self) -> list[str]:
        """The rows of every array: the stage's units by path, each robot's links, then added bodies in turn.

        Removing a body closes its gap.
        """
        return list(self._ordered()[1])

    @property
    def signal_names(self) -> list[str]:
        """The names of all lanes."""
        return list(self._world_state.lanes)

    @property
    def t(self) -> float:
        """The time, which is the number of ticks times `dt`."""
        return self._rollout.clock.t

    @property
    def dt(self) -> float:
        """The scan period."""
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
        self._plugin_host.refuse_in_hook("tick")
        self._require_open()
        try:
            for _ in range(n):
                self._rollout.tick()
        except BotrailError:
            self.close()
            raise

    def update(self) -> None:
        """Carries out, at once, the structural edits that would otherwise wait until the tick in progress has ended."""
        self._require_open()
        self._rollout.update()

    def run(self) -> Timeline:
        """Ticks until the programs end, runs the settle tail, and finishes."""
        self._plugin_host.refuse_in_hook("run")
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
        self._plugin_host.refuse_in_hook("finish or close")
        self._release_engine()

    def signal(self, name: str) -> bool:
        """The present value of a lane."""
        return look_up(self._world_state.lanes, "sensor, signal or device", name).value

    def object_pose(self, name: str) -> PosePair:
        """The present world pose of an obstacle or a unit."""
        world_state = self._world_state
        return as_pair(world_state.fold.node_pose(self._node(name), world_state.frames.world.__getitem__))

    def drag(self, name: str, point: Vector, target: Vector) -> bool:
        """Pulls `point`, in the frame of an obstacle, a unit or a `robot/link`, towards the world point `target`.

        The pull is a critically damped spring, capped at 3 g, and lasts until `release` or the next `drag`. Returns
        whether the body is the engine's to move: bolted equipment and a part that a robot holds are not.
        """
        self._require_open()
        world_state, physics = self._world_state, self._plant.physics
        own, goal = values.vector("drag: point", point), values.vector("drag: target", target)
        body, pose = self._body(name)
        if physics is None or not physics.can_pull(body):
            return False
        at = transform_points(pose, own)
        on_body, before = transform_points(invert(world_state.frames.world[body]), at), physics.forces.drag_spring
        # Moving the target must not lose the point's velocity, which damps the spring.
        same_grip = before is not None and before.body == body and math.dist(before.point, on_body) < 1e-6
        physics.forces.drag_spring = DragSpring(body, on_body, goal, before.was_at if before and same_grip else at)
        return True

    def release(self) -> None:
        """Lets go of what `drag` pulls."""
        if physics := self._rollout.plant.physics:
            physics.forces.drag_spring = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _plant(self) -> Plant:
        """Between ticks, looking at the world brings it up to date."""
        if self._release_engine.alive and not self._rollout.in_tick:
            self._rollout.update()
        return self._rollout.plant

    @property
    def _world_state(self) -> WorldState:
        return self._plant.world_state

    @property
    def _rows(self) -> Ints:
        """For each of `body_names`, the index of its body."""
        return self._ordered()[0]

    def _ordered(self) -> tuple[Ints, list[str]]:
        fold, removed = self._world_state.fold, self._world_state.removed
        if self._order is None or self._order[0] != (fold, removed):
            staged, units = self._rollout.stage_units, len(fold.units)
            bodies = [*range(staged), *range(units, len(fold.body_names)), *range(staged, units)]
            rows = [body for body in bodies if body not in removed]
            self._order = (fold, set(removed)), np.array(rows, dtype=np.int64), [fold.body_names[row] for row in rows]
        return self._order[1:]

    def _node(self, name: str) -> int:
        world_state = self._world_state
        node = world_state.cell.tree.find(name)
        if world_state.fold.unit_of[node] in world_state.removed:
            raise BotrailError(f"{name!r} has been removed")
        return node

    def _physics(self, what: str) -> EngineBridge:
        self._require_open()
        if (physics := self._plant.physics) is None:
            raise BotrailError(f"{what} needs physics, and this rollout is kinematic; open it with physics=")
        return physics

    def _keep_open(self) -> None:
        if not self._release_engine.alive:
            self._release_engine = weakref.finalize(self, self._rollout.close)

    def _body(self, name: str) -> tuple[int, Pose]:
        """The unit or link that a name means, and the named thing's own pose."""
        fold, world = self._world_state.fold, self._world_state.frames.world
        if name not in fold.cell.tree.index and name in fold.body_names:
            return (body := fold.body_names.index(name)), world[body]
        node = self._node(name)
        return fold.unit_at(node), fold.node_pose(node, world.__getitem__)

    def _require_open(self) -> None:
        if not self._release_engine.alive:
            raise BotrailError("this rollout has ended; open another with scene.open_rollout")
