"""Reads every sensor in one sweep of the collision world."""

import numpy as np

from botrail_usd.cell.sensors import Watch
from botrail_usd.geometry.transforms import Bools
from botrail_usd.sequencer.floor import Floor


class Sensors:
    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        sensors, solids = list(floor.cell.sensors.values()), floor.solids
        self._probes = np.arange(solids.first_probe, solids.count)
        self._masks = np.zeros((len(sensors), solids.count), dtype=np.bool_)
        for mask, sensor in zip(self._masks, sensors, strict=True):
            mask[:] = self._watched(sensor.watch)
        self._levels = np.zeros(len(sensors), dtype=np.bool_)
        self._sense()
        levels = self._levels.tolist()
        self._lanes = [floor.add_lane(sensor.name, "sensor", on) for sensor, on in zip(sensors, levels, strict=True)]

    def read(self) -> None:
        if self._lanes and self._floor.frames.version != self._version:
            before = self._levels.tobytes()
            self._sense()
            if self._levels.tobytes() != before:
                for lane, level in zip(self._lanes, self._levels.tolist(), strict=True):
                    lane.set(level)

    def _sense(self) -> None:
        floor = self._floor
        self._version = floor.frames.version
        floor.solids.world.sense(self._probes, self._masks, floor.present, self._levels)

    def _watched(self, watch: Watch) -> Bools:
        """What does not collide is seen only where it is named itself, or is all that a named group has."""
        solids, cell = self._floor.solids, self._floor.cell
        mask = solids.collides & solids.mask(solids.obstacles if watch.nodes is None else ())
        for node in watch.nodes or ():
            objects = [solids.object_of_node[index] for index in cell.tree.obstacles_under(node)]
            mask[[index for index in objects if solids.collides[index]] or objects] = True
        for robot in watch.robots:
            first = solids.first_link[robot]
            mask[first : first + len(cell.robots[robot].model.links)] = True
        return mask
