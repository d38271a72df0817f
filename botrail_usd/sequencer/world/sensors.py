"""Reads every sensor in one sweep of the collision world."""

import math
from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.indices import ObjectIndex
from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.geometry.collision import Probes
from botrail_usd.geometry.transforms import Bools
from botrail_usd.sequencer.world.world_state import WorldState

# A sight line stops this short of the body's origin, which may lie on the very face that the body rests on.
_SHORT_OF_ORIGIN = 1e-3


@dataclass
class SensorsState:
    """The latest reading: `levels` is (sensors,), in the cell's order."""

    levels: Bools


class Sensors:
    """The zone, beam and vision sensors of a run."""

    def __init__(self, world: WorldState) -> None:
        sensors = list(world.cell.sensors.values())
        solids = world.solids
        self.state = SensorsState(np.zeros(len(sensors), dtype=np.bool_))
        self._world = world
        self._probes = solids.first_probe + np.arange(len(sensors))
        masks = [world.watched(sensor.watch) for sensor in sensors]
        self._masks = np.array(masks, dtype=np.bool_).reshape(len(sensors), solids.count)
        self._sweep = Probes(solids.world, self._probes, self._masks)
        self._occluded = [
            index for index, sensor in enumerate(sensors) if isinstance(sensor, VisionSensor) and sensor.occlusion
        ]
        self._opaque = solids.collides & solids.mask(solids.obstacles)
        self._version = -1
        self._sense()
        levels = self.state.levels.tolist()
        self._lanes = [world.add_lane(sensor.name, level) for sensor, level in zip(sensors, levels, strict=True)]

    def look_again(self) -> None:
        """Has the next reading look, even if nothing moves until then."""
        self._version = -1

    def read(self) -> None:
        if self._lanes and self._world.frames.version != self._version and self._sense():
            for lane, level in zip(self._lanes, self.state.levels.tolist(), strict=True):
                if level != lane.state.unforced:
                    lane.set(level)

    def _sense(self) -> bool:
        """Fills the levels, and returns whether one may have changed."""
        world = self._world
        levels = self.state.levels
        self._version = world.frames.version
        changed = self._sweep.sense(world.present, levels)
        for index in self._occluded:
            if levels[index]:
                probe = ObjectIndex(int(self._probes[index]))
                in_view = world.solids.world.overlaps(probe, self._masks[index] & world.present, 0.0)
                levels[index] = any(self._in_sight(probe, target) for target in in_view[::-1].tolist())
        return changed or bool(self._occluded)

    def _in_sight(self, camera: ObjectIndex, target: ObjectIndex) -> bool:
        """A link is always in sight. A unit does not hide itself, nor does a housing blind the camera inside it."""
        solids = self._world.solids
        eye, origin = solids.world.poses[[camera, target], :3]
        distance = math.dist(eye, origin)
        if target >= len(solids.nodes) or distance <= _SHORT_OF_ORIGIN:
            return True
        opaque = self._opaque & self._world.present
        opaque[solids.of_bodies([solids.body_of(target)])] = False
        end = origin + (eye - origin) * _SHORT_OF_ORIGIN / distance
        while (hit := solids.world.ray(eye, end, opaque)) and hit[1] == 0:
            opaque[hit[0]] = False
        return hit is None
