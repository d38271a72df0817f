"""The running state that devices, robots and sensors share."""

import numpy as np

from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Bools
from botrail_usd.recording.tracks import PoseLog
from botrail_usd.sequencer.clock import Clock
from botrail_usd.sequencer.frames import WORLD, Frames
from botrail_usd.sequencer.lanes import LiveLane


class Floor:
    """The shop floor. `free` says which units a zone may take: those that are loose and nobody's just now."""

    def __init__(self, fold: Fold, dt: float) -> None:
        self.fold, self.cell, self.clock = fold, fold.cell, Clock(dt)
        self.lanes: dict[str, LiveLane] = {}
        sensors = list(fold.cell.sensors.values())
        self.solids = solids = Solids(fold, [(sensor.volume, sensor.pose) for sensor in sensors])
        links = solids.start_poses[len(solids.nodes) : solids.first_probe]
        poses = np.vstack([*(unit.pose for unit in fold.units), links])
        self.frames = Frames(poses, solids, np.concatenate((solids.body, np.full(len(sensors), WORLD))))
        self.free: Bools = np.array([unit.can_ride for unit in fold.units], dtype=np.bool_)
        self.simulated: Bools = np.zeros(len(fold.units), dtype=np.bool_)
        self.present: Bools = np.ones(solids.count, dtype=np.bool_)
        self.log = PoseLog(poses)
        self._logged: Bools = np.ones(len(poses), dtype=np.bool_)
        self._logged_version = 0
        for name, robot in fold.cell.robots.items():
            base = fold.first_link[name]
            self._logged[base + 1 : base + len(robot.model.links)] = False
            for link in range(1, len(robot.model.links)):
                self.frames.ride(base + link, base)

    def add_lane(self, name: str, kind: str, value: bool) -> LiveLane:
        self.lanes[name] = LiveLane(name, kind, self.clock, value)
        return self.lanes[name]

    def take(self, unit: int, carrier: int) -> None:
        """The unit rides the frame `carrier` until it is left."""
        self.frames.ride(unit, carrier)
        self.free[unit] = False

    def leave(self, unit: int) -> None:
        self.frames.ride(unit, WORLD)
        self.frames.touch(unit)
        self.free[unit] = self.fold.units[unit].can_ride and not self.simulated[unit]

    def record(self, *, jump: bool = False) -> None:
        frames = self.frames
        if frames.version != self._logged_version:
            moved = frames.moved_since(self._logged_version, self._logged)
            self._logged_version = frames.version
            if len(moved):
                self.log.add(self.clock.tick, moved, frames.world[moved], jump=jump)
