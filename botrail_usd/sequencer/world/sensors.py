"""Reads every sensor in one sweep of the collision world."""

import math
from typing import ClassVar

import numpy as np

from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.geometry.collision import Probes
from botrail_usd.sequencer.world.world_state import WorldState

# A sight line stops this short of the body's origin, which may lie on the very face that the body rests on.
_SHORT_OF_ORIGIN = 1e-3


class Sensors:
    STATE: ClassVar[tuple[str, ...]] = ("_levels",)

    def __init__(self, world_state: WorldState) -> None:
        self._world_state = world_state
        sensors, solids = list(world_state.cell.sensors.values()), world_state.solids
        self._probes = solids.first_probe + np.arange(len(sensors))
        masks = [world_state.watched(sensor.watch) for sensor in sensors]
        self._masks = np.array(masks, dtype=np.bool_).reshape(len(sensors), solids.count)
        self._sweep = Probes(solids.world, self._probes, self._masks)
        self._occluded = [
            i for i, sensor in enumerate(sensors) if isinstance(sensor, VisionSensor) and sensor.occlusion
        ]
        self._opaque = solids.collides & solids.mask(solids.obstacles)
        self._levels = np.zeros(len(sensors), dtype=np.bool_)
        self._sense()
        levels = self._levels.tolist()
        self._lanes = [
            world_state.add_lane(sensor.name, "sensor", on) for sensor, on in zip(sensors, levels, strict=True)
        ]

    def look_again(self) -> None:
        """Has the next reading look, even if nothing moves until then."""
        self._version = -1

    def read(self) -> None:
        if self._lanes and self._world_state.frames.version != self._version and self._sense():
            for lane, level in zip(self._lanes, self._levels.tolist(), strict=True):
                lane.set(level)

    def _sense(self) -> bool:
        """Whether a level may have changed."""
        world_state, world = self._world_state, self._world_state.solids.world
        self._version = world_state.frames.version
        changed = self._sweep.sense(world_state.present, self._levels)
        for index in self._occluded:
            if self._levels[index]:
                probe = int(self._probes[index])
                in_view = world.overlaps(probe, self._masks[index] & world_state.present, 0.0)
                self._levels[index] = any(self._in_sight(probe, body) for body in in_view[::-1].tolist())
        return changed or bool(self._occluded)

    def _in_sight(self, camera: int, body: int) -> bool:
        """A link is always in sight. A unit does not hide itself, nor does a housing blind the camera inside it."""
        solids = self._world_state.solids
        eye, origin = solids.world.poses[[camera, body], :3]
        if body >= len(solids.nodes) or (distance := math.dist(eye, origin)) <= _SHORT_OF_ORIGIN:
            return True
        opaque = self._opaque & self._world_state.present
        opaque[solids.of_bodies([solids.body[body]])] = False
        end = origin + (eye - origin) * _SHORT_OF_ORIGIN / distance
        while (hit := solids.world.ray(eye, end, opaque)) and hit[1] == 0:
            opaque[hit[0]] = False
        return hit is None
