"""A physics bake that keeps what was commanded in each tick, which a recording does not."""

from typing import NamedTuple

import networkx as nx
import numpy as np

from botrail_usd.cell.devices.axes import Lift
from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.sequencer.hooks import TickHook
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.validation import driven_robots, program_driving
from botrail_usd.sequencer.rollout import Rollout


class Put(NamedTuple):
    """A pool member leaves play from `pose`, or comes into play there, at the end of `tick`."""

    tick: int
    unit: UnitIndex
    stowed: bool
    pose: Pose


class Tape(TickHook):
    """Notes, tick by tick, what Isaac Lab has to replay of a rollout. The rollout must not be edited.

    Attributes:
        commands: For each articulation, its command at the start and in each tick.
        joints: The same for its joint positions.
        levels: For each sensor, its value at the start and after each tick.
        speeds: For each tick, the speeds of the belts.
        driven: The bodies that the sequencer places.
        moves: For each tick, (2, driven, 7): the poses of those bodies before and after the step.
        low: (bodies, 3): the least coordinates that the origin of each body has had.
        high: (bodies, 3): the greatest.
        poses: (bodies, 7): where the bodies were last seen.
    """

    def __init__(self, rollout: Rollout) -> None:
        self.rollout = rollout
        world = rollout.plant.world
        loaded = rollout.plant.require_physics("a hand-off").engine_world
        self._robots = [rollout.plant.robots[robot.name] for robot in loaded.articulations]
        self.driven = [index for index, body in enumerate(loaded.bodies) if body.kind == "kinematic"]
        self.driven += [robot.first_body for robot in loaded.articulations if robot.base == "carried"]
        self.commands: list[list[Floats]] = [[robot.positions] for robot in loaded.articulations]
        self.joints: list[list[Floats]] = [[robot.positions] for robot in loaded.articulations]
        self.levels = {name: [world.lanes[name].state.value] for name in world.cell.sensors}
        self.speeds: list[Floats] = []
        self.moves: list[Floats] = []
        self.puts: list[Put] = []
        self.low = np.array([body.pose[:3] for body in loaded.bodies]).reshape(-1, 3)
        self.high = self.low.copy()
        self.poses = world.frames.poses[: len(world.fold.body_names)].copy()
        self._stowed = dict(world.state.stowed)
        self._changes_seen = len(world.recorder.play_changes)
        rollout.hooks.append(self)

    @property
    def moved(self) -> list[int]:
        """Those of `driven` that move in the bake, belong to a pool or hold a part."""
        moves = np.array(self.moves).reshape(2 * len(self.moves), len(self.driven), 7)
        moving = (np.abs(moves - moves[:1]) > 1e-9).any(axis=(0, 2))
        recording = self.rollout.recording()
        kept = {index for index, unit in enumerate(recording.fold.units) if unit.pool}
        kept |= {recording.fold.link_body(hold.robot, hold.link) for hold in recording.holds}
        return [body for body, moves in zip(self.driven, np.ravel(moving), strict=True) if moves or body in kept]

    @property
    def movable(self) -> list[int]:
        """Those of `driven` that have `moved`, or that the programs could move."""
        world = self.rollout.plant.world
        programs = [run.program for run in self.rollout.programs]
        commanded = program_driving(world.cell, programs)
        has_lift = any(lift.name in commanded for lift in world.cell.devices_of(Lift))
        carriers = [
            each for each in world.riding.carriers if each.name in commanded or (has_lift and isinstance(each, Vehicle))
        ]
        frames = {world.riding.carrier_frame[each.name] for each in carriers}
        frames |= {world.fold.first_link[robot] for robot in driven_robots(world.fold, programs)}
        riding = nx.DiGraph(list(world.riding.parents.items()))
        found = set(self.moved).union(*(nx.ancestors(riding, frame) for frame in frames if frame in riding))
        return [body for body in self.driven if body in found]

    def after_move(self, plant: Plant) -> None:
        """A belt's last part of an advance, and a part that a sink is about to take, are seen only here."""
        before = self.poses[self.driven]
        self.poses = plant.world.frames.poses[: len(self.poses)].copy()
        self.moves.append(np.array([before, self.poses[self.driven]]))
        self.speeds.append(plant.devices.belt_motion.speeds)
        for robot, commands, joints in zip(self._robots, self.commands, self.joints, strict=True):
            commands.append(robot.state.command)
            joints.append(robot.state.positions)
        low = self.low[: len(self.poses)]
        high = self.high[: len(self.poses)]
        np.minimum(low, self.poses[:, :3], out=low)
        np.maximum(high, self.poses[:, :3], out=high)

    def after_tick(self, plant: Plant) -> None:
        world = plant.world
        for name, levels in self.levels.items():
            levels.append(world.lanes[name].state.value)
        changes = world.recorder.play_changes
        if len(changes) == self._changes_seen:
            return
        for unit, tick in list(changes)[self._changes_seen :]:
            stowed = not self._stowed.get(unit, False)
            now = world.frames.pose(unit).copy()
            self.puts.append(Put(tick, unit, stowed, self.poses[unit].copy() if stowed else now))
            self.poses[unit] = now
            self._stowed[unit] = stowed
        self._changes_seen = len(changes)
