"""Carries a part that lies across two belts, as a pallet does on twin strands. Its origin is over neither."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.devices.conveyor import SINKAGE, Conveyor
from botrail_usd.cell.zones import Zone
from botrail_usd.geometry.meshes import bounds, triangulate
from botrail_usd.geometry.shapes import Box
from botrail_usd.geometry.transforms import (
    Bools,
    Floats,
    Ints,
    compose,
    invert,
    make_pose,
    relative,
    rotate,
    rotation_matrix,
    transform_points,
)
from botrail_usd.sequencer.devices.belt_support import BeltSupport
from botrail_usd.sequencer.devices.zone_kernels import FLUSH
from botrail_usd.sequencer.world.world_state import WorldState

# No part is taken to lie across a wider gap, in metres.
_WIDEST_GAP = 3.0
_PARALLEL = 0.9999


class _Gap(NamedTuple):
    """The room between two parallel belts at one height.

    Attributes:
        across: The axis of the zone that leads from one belt to the other.
        rows: The two belts, by their places among the cell's.
        direction: (3,): where the first runs, in world axes.
        sense: 1 if the second runs the same way, and -1 if not.
    """

    zone: Zone
    across: int
    rows: tuple[int, int]
    direction: Floats
    sense: float


class TwinStrands:
    """A part rides while both belts run the same way, at the lower of their speeds. So does what stands on it."""

    def __init__(self, world: WorldState, belts: list[Conveyor], support: BeltSupport) -> None:
        self._world = world
        self._support = support
        self.gaps = list(_gaps(belts))
        zones = [gap.zone for gap in self.gaps]
        self._centres = np.array([zone.pose[:3] for zone in zones])
        self._axes = np.array([rotation_matrix(zone.pose) for zone in zones])
        self._halves = np.array([zone.size for zone in zones]) / 2
        self._carried: set[tuple[int, int]] = set()

    def forget(self) -> None:
        self._carried = set()

    def carry(self, units: Bools, steps: Floats) -> None:
        """Moves those of the `units` that lie across a gap. `steps` has how far each belt moves."""
        solids = self._world.solids
        frames = self._world.frames
        moved: dict[int, int] = {}
        for index, number in self._in_gaps(solids.of_bodies(np.flatnonzero(units & self._support.rides))):
            gap = self.gaps[number]
            unit = int(solids.body[index])
            first = steps[gap.rows[0]]
            second = steps[gap.rows[1]] * gap.sense
            if unit in moved or first * second <= 0:
                continue
            if (unit, number) in self._carried or self._reaches_across(unit, gap) or self._stands_on(index, moved):
                moved[unit] = number
                frames.state.local[unit, :3] += gap.direction * min(first, second, key=abs)
                frames.dirty[unit] = True
        self._carried = set(moved.items())

    def _in_gaps(self, objects: Ints) -> Iterator[tuple[int, int]]:
        """Each object whose origin is in a gap with nothing fixed to stand on, and that gap. The lowest come first."""
        origins = self._world.solids.world.poses[objects, :3]
        local = np.einsum("ogi,gij->ogj", origins[:, None] - self._centres, self._axes)
        heights = local[..., 2] + self._halves[:, 2] - SINKAGE
        is_free = self._support.drops[objects, None] >= np.maximum(heights - FLUSH, 0.0)
        rows, numbers = np.nonzero(is_free & (np.abs(local) <= self._halves).all(axis=2))
        order = np.argsort(origins[rows, 2], kind="stable")
        return zip(objects[rows[order]].tolist(), numbers[order].tolist(), strict=True)

    def _reaches_across(self, unit: int, gap: _Gap) -> bool:
        fold = self._world.fold
        pose = relative(gap.zone.pose, self._world.frames.state.local[unit])
        low, high = bounds(fold.colliders(fold.units[unit]), pose)
        return bool(min(-low[gap.across], high[gap.across]) > gap.zone.size[gap.across] / 2)

    def _stands_on(self, index: int, moved: dict[int, int]) -> bool:
        solids = self._world.solids
        x, y, z = solids.world.poses[index, :3].tolist()
        below = solids.mask(solids.of_bodies(np.array(list(moved), dtype=np.int64)))
        return solids.world.ray((x, y, z), (x, y, z - self._support.reach), below) is not None


def _gaps(belts: list[Conveyor]) -> Iterator[_Gap]:
    straight = [(row, belt) for row, belt in enumerate(belts) if belt.body and not belt.arc]
    zones = [belt.zone for _, belt in straight]
    corners = np.array([transform_points(zone.pose, triangulate(Box(zone.size))[0]) for zone in zones])
    directions = np.array([rotate(belt.zone.pose, belt.direction) for _, belt in straight])
    for place, (row, belt) in enumerate(straight):
        along = int(np.abs(belt.direction).argmax())
        if along == 2 or abs(belt.direction[along]) < _PARALLEL:
            continue
        across = 1 - along
        half = np.array(belt.zone.size) / 2
        others = transform_points(invert(belt.zone.pose), corners.reshape(-1, 3)).reshape(-1, 8, 3)
        lows = others.min(axis=1)
        highs = others.max(axis=1)
        senses = directions @ directions[place]
        is_twin = (np.abs(senses) > _PARALLEL) & (np.abs(lows[:, 2] + half[2]) <= FLUSH)
        is_twin &= (lows[:, along] < half[along]) & (highs[:, along] > -half[along])
        widths = np.maximum(lows[:, across], -highs[:, across]) - half[across]
        is_twin &= (widths > 0) & (widths <= _WIDEST_GAP)
        is_twin[:place] = False
        for other in np.flatnonzero(is_twin).tolist():
            # Along the belts, the gap is where they overlap. Across them, it is where neither is.
            ends = np.maximum(-half, lows[other]), np.minimum(half, highs[other])
            x, y, z = np.abs(ends[1] - ends[0]).tolist()
            zone = Zone(compose(belt.zone.pose, make_pose((ends[0] + ends[1]) / 2)), (x, y, z))
            yield _Gap(zone, across, (row, straight[other][0]), directions[place], float(np.sign(senses[other])))
