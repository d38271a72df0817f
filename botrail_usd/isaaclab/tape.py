"""A physics bake that keeps what was commanded in each tick, which a recording does not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.programs import Program
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.sequencer.rollout import Rollout


class Put(NamedTuple):
    """A pool member leaves play from `pose`, or comes into it there, at the end of `tick`."""

    tick: int
    unit: int
    stowed: bool
    pose: Pose


class Tape(Rollout):
    """`commands`, `joints` and `levels` have a row for the start and for each tick; `speeds` and `moves` for each tick.

    `driven` lists the bodies that the sequencer places, and a row of `moves` has their poses before and after the step.
    `low` and `high` bound the origin of each body of the world.
    """

    def __init__(
        self, fold: Fold, programs: Sequence[Program], dt: float, max_duration: float, physics: Physics
    ) -> None:
        super().__init__(fold, programs, dt, max_duration, physics)
        link, self._world_state = self.plant.physics, self.plant.world_state
        assert link is not None
        world = link.world
        self._robots = [self.plant.robots[robot.name] for robot in world.articulations]
        self.driven = [index for index, body in enumerate(world.bodies) if body.kind == "kinematic"]
        self.driven += [robot.first_body for robot in world.articulations if robot.base == "carried"]
        self.commands: list[list[Floats]] = [[robot.positions] for robot in world.articulations]
        self.joints: list[list[Floats]] = [[robot.positions] for robot in world.articulations]
        self.levels = {name: [self._world_state.lanes[name].value] for name in fold.cell.sensors}
        self.speeds: list[Floats] = []
        self.moves: list[Floats] = []
        self.puts: list[Put] = []
        self.low = np.array([body.pose[:3] for body in world.bodies]).reshape(-1, 3)
        self.high = self.low.copy()
        self.poses = self._world_state.frames.world[: len(fold.body_names)].copy()
        self._put_counts = {unit: len(ticks) for unit, ticks in self._world_state.stowed_ticks.items()}
        # A belt's last part of an advance, and a part that a sink is about to take, are seen only inside the tick.
        self.plant.on_moved = self._note_step

    @property
    def moved(self) -> list[int]:
        """Those of `driven` that move in the bake, belong to a pool or hold a part."""
        moves = np.array(self.moves).reshape(2 * len(self.moves), len(self.driven), 7)
        moving = (np.abs(moves - moves[:1]) > 1e-9).any(axis=(0, 2))
        fold = self._world_state.fold
        kept = {index for index, unit in enumerate(fold.units) if unit.pool}
        kept |= {fold.first_link[hold.robot] + hold.link for hold in self.plant.grasps.recorded()}
        return [body for body, moves in zip(self.driven, np.ravel(moving), strict=True) if moves or body in kept]

    def tick(self) -> None:
        self._note_puts(self.clock.tick)
        super().tick()
        self._note_puts(self.clock.tick)
        for name, levels in self.levels.items():
            levels.append(self._world_state.lanes[name].value)

    def _note_step(self) -> None:
        before = self.poses[self.driven]
        self.poses = self._world_state.frames.world[: len(self.poses)].copy()
        self.moves.append(np.array([before, self.poses[self.driven]]))
        self.speeds.append(self.plant.devices.belt_motion.speeds)
        for robot, commands, joints in zip(self._robots, self.commands, self.joints, strict=True):
            commands.append(robot.command)
            joints.append(robot.positions)
        low, high = self.low[: len(self.poses)], self.high[: len(self.poses)]
        np.minimum(low, self.poses[:, :3], out=low)
        np.maximum(high, self.poses[:, :3], out=high)

    def _note_puts(self, tick: int) -> None:
        for unit, ticks in self._world_state.stowed_ticks.items():
            for count in range(self._put_counts.get(unit, 0), len(ticks)):
                stowed, now = count % 2 == 0, self._world_state.frames.world[unit].copy()
                self.puts.append(Put(tick, unit, stowed, self.poses[unit].copy() if stowed else now))
                self.poses[unit] = now
            self._put_counts[unit] = len(ticks)
