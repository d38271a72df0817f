"""Reads every sensor in one sweep of the collision world."""

import math
from typing import ClassVar

import numpy as np

from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.geometry.collision import Probes
from botrail_usd.sequencer.floor import Floor

# A sight line stops this short of the body's origin, which may lie on the very face that the body rests on.
_SHORT_OF_ORIGIN = 1e-3


class Sensors:
    STATE: ClassVar[tuple[str, ...]] = ("_levels",)

    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        sensors, solids = list(floor.cell.sensors.values()), floor.solids
        self._probes = solids.first_probe + np.arange(len(sensors))
        masks = [floor.watched(sensor.watch) for sensor in sensors]
        self._masks = np.array(masks, dtype=np.bool_).reshape(len(sensors), solids.count)
        self._sweep = Probes(solids.world, self._probes, self._masks)
        self._occluded = [
            i for i, sensor in enumerate(sensors) if isinstance(sensor, VisionSensor) and sensor.occlusion
        ]
        self._opaque = solids.collides & solids.mask(solids.obstacles)
        self._levels = np.zeros(len(sensors), dtype=np.bool_)
        self._sense()
        levels = self._levels.tolist()
        self._lanes = [floor.add_lane(sensor.name, "sensor", on) for sensor, on in zip(sensors, levels, strict=True)]

    def look_again(self) -> None:
        """Has the next reading look, even if nothing moves until then."""
        self._version = -1

    def read(self) -> None:
        if self._lanes and self._floor.frames.version != self._version and self._sense():
            for lane, level in zip(self._lanes, self._levels.tolist(), strict=True):
                lane.set(level)

    def _sense(self) -> bool:
        """Whether a level may have changed."""
        floor, world = self._floor, self._floor.solids.world
        self._version = floor.frames.version
        changed = self._sweep.sense(floor.present, self._levels)
        for index in self._occluded:
            if self._levels[index]:
                probe = int(self._probes[index])
                in_view = world.overlaps(probe, self._masks[index] & floor.present, 0.0)
                self._levels[index] = any(self._in_sight(probe, body) for body in in_view[::-1].tolist())
        return changed or bool(self._occluded)

    def _in_sight(self, camera: int, body: int) -> bool:
        """A link is always in sight. A unit does not hide itself, nor does a housing blind the camera inside it."""
        solids = self._floor.solids
        eye, origin = solids.world.poses[[camera, body], :3]
        if body >= len(solids.nodes) or (distance := math.dist(eye, origin)) <= _SHORT_OF_ORIGIN:
            return True
        opaque = self._opaque & self._floor.present
        opaque[solids.of_bodies([solids.body[body]])] = False
        end = origin + (eye - origin) * _SHORT_OF_ORIGIN / distance
        while (hit := solids.world.ray(eye, end, opaque)) and hit[1] == 0:
            opaque[hit[0]] = False
        return hit is None
