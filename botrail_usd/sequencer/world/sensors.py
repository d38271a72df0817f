"""Reads every sensor in one sweep of the collision world."""

import math
from dataclasses import dataclass, field

import numpy as np

from botrail_usd.cell.indices import ObjectIndex
from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.geometry.collision import Probes
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.geometry.packing import NamedSolids
from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.sequencer.world.sensor_kernels import EXTRA_EDGES, IS_CONTINUOUS, NODES, PART, sense_over_tick
from botrail_usd.sequencer.world.world_state import WorldState

# A sight line stops this short of the body's origin, which may lie on the very face that the body rests on.
_SHORT_OF_ORIGIN = 1e-3
_MOST_QUEUED = 2


@dataclass
class SensorsState:
    """The state of all sensors, each by its place in the cell's order.

    Attributes:
        levels: (sensors,): the latest reading.
        queued: How many edges each sensor has had that its lane has not shown yet, for those that have any.
        edited: For each sensor that an edit has switched since the last tick, the value that its lane had before.
    """

    levels: Bools
    queued: dict[int, int] = field(default_factory=dict)
    edited: dict[int, bool] = field(default_factory=dict)


class Sensors:
    """The zone, beam and vision sensors of a run.

    A zone or a beam sees all that happens in a tick. Its lane shows one edge in each tick, so that a program sees a
    pulse that is shorter than that. A vision sensor takes a picture at the end of each tick.
    """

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
        self._looks_past = np.isin(np.arange(len(sensors)), self._occluded)
        self._opaque = solids.collides & solids.mask(solids.obstacles)
        self._rows = np.zeros((len(sensors), NODES + self._sweep.shortlists.shape[1]), dtype=np.int64)
        self._rows[:, PART] = NamedSolids(*solids.world.solids).starts[self._probes]
        self._rows[:, IS_CONTINUOUS] = [not isinstance(sensor, VisionSensor) for sensor in sensors]
        self._rows[:, NODES:] = self._sweep.shortlists
        self._near = np.zeros(len(solids.world.leaves), dtype=np.int64)
        self._sense_over_tick = RepeatedCall(sense_over_tick)
        self._has_switched = False
        self._version = -1
        self._sense()
        levels = self.state.levels.tolist()
        self._lanes = [
            world.add_lane(sensor.name, level, sensor.delays) for sensor, level in zip(sensors, levels, strict=True)
        ]

    def look_again(self) -> None:
        """Has the next reading look, even if nothing moves until then."""
        self._version = -1

    def tables(self) -> tuple[Ints, Bools, Bools, Bools]:
        """The sensors' rows, what each watches, their levels, and which of them other things can blind."""
        return self._rows, self._masks, self.state.levels, self._looks_past

    def follow_motion(self) -> None:
        """Looks at how everything moved in this tick, before a source or a sink puts anything elsewhere."""
        if not self._lanes:
            return
        world = self._world
        collisions = world.solids.world
        paths = world.paths
        self._version = world.frames.version
        self._has_switched = self._sense_over_tick.call(
            collisions.solids,
            collisions.placement,
            paths.tables,
            self._rows,
            self._masks,
            world.present,
            paths.largest_margin,
            self._near,
            self.state.levels,
        )
        if self._occluded:
            self._hide_the_occluded()
            self._has_switched = True

    def read(self) -> None:
        """Brings the lanes up to date."""
        if self.state.edited:
            self._announce_edits()
        if self._lanes and self._world.frames.version != self._version:
            self._has_switched |= self._sense()
        if self._has_switched or self.state.queued:
            self._has_switched = False
            extras = self._rows[:, EXTRA_EDGES].tolist()
            self._rows[:, EXTRA_EDGES] = 0
            queued = self.state.queued
            for index, level in enumerate(self.state.levels.tolist()):
                if level != self._lanes[index].state.unforced or extras[index] or index in queued:
                    self._show_an_edge(index, level, queued.pop(index, 0) + extras[index])

    def read_after_edit(self) -> None:
        """Gives the lanes their new values at once. The edges wait for the next tick, where controllers look."""
        if not self._lanes:
            return
        state = self.state
        before = state.levels.copy()
        self._sense()
        for index in np.flatnonzero(state.levels != before).tolist():
            lane = self._lanes[index]
            state.edited.setdefault(index, lane.state.value)
            level = bool(state.levels[index])
            if lane.state.unforced == level:
                # The lane was an edge behind. That edge and this one make a pulse, which is still owed.
                state.queued[index] = state.queued.get(index, 0) + 1
            lane.set_quietly(level)

    def _announce_edits(self) -> None:
        for index, before in self.state.edited.items():
            if self._lanes[index].state.value != before:
                self._lanes[index].announce()
        self.state.edited.clear()

    def _show_an_edge(self, index: int, level: bool, edges: int) -> None:
        """`edges` are owed besides the one, if any, that it takes to end at `level`."""
        lane = self._lanes[index]
        edges += (lane.state.unforced + edges) % 2 != level
        # Edges that come faster than ticks are recorded inside the tick, so that the lane does not fall behind.
        surplus = max(edges - _MOST_QUEUED, 0) // 2 * 2
        for remaining in range(surplus, -1, -1):
            lane.set(not lane.state.unforced, remaining / (surplus + 1))
        if edges > surplus + 1:
            self.state.queued[index] = edges - surplus - 1

    def _sense(self) -> bool:
        """Fills the levels, and returns whether one may have changed."""
        world = self._world
        levels = self.state.levels
        self._version = world.frames.version
        changed = self._sweep.sense(world.present, levels)
        self._hide_the_occluded()
        return changed or bool(self._occluded)

    def _hide_the_occluded(self) -> None:
        world = self._world
        levels = self.state.levels
        for index in self._occluded:
            if levels[index]:
                probe = ObjectIndex(int(self._probes[index]))
                in_view = world.solids.world.overlaps(probe, self._masks[index] & world.present, 0.0)
                levels[index] = any(self._in_sight(probe, target) for target in in_view[::-1].tolist())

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
