"""Conveyors: each one's commands, and the transport that moves all their loads at once."""

import numpy as np
from numba import njit

from botrail_usd.cell import terms
from botrail_usd.cell.devices import Conveyor
from botrail_usd.geometry.pose_kernels import load, turn_back
from botrail_usd.geometry.transforms import Bools, Floats, Ints, rotate
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.physics import PhysicsLink

_ON_FACE = 1e-9
_NO_BELT = -1


class ConveyorRun(DeviceRun):
    noun = "conveyor"
    words = (terms.Start, terms.Stop)

    def __init__(self, belt: Conveyor, index: int, transport: "Transport", floor: Floor) -> None:
        super().__init__(belt.name)
        self._belt, self._index, self._transport = belt, index, transport
        self._lane = floor.add_lane(belt.name, "device", belt.running)
        self._run(belt.running)

    def command(self, command: terms.DeviceCommand) -> None:
        self._run(isinstance(command, terms.Start))

    def _run(self, running: bool) -> None:
        self._lane.set(running)
        self._transport.set_speed(self._index, self._belt.speed if running else 0.0)


class Transport:
    """A unit rides one belt at a time, and keeps to it for as long as it runs and has the unit in its zone."""

    def __init__(self, belts: list[Conveyor], floor: Floor, physics: PhysicsLink | None) -> None:
        self._belts, self._floor, self._physics = belts, floor, physics
        self._poses = np.array([belt.zone.pose for belt in belts]).reshape(-1, 7)
        self._halves = np.array([belt.zone.size for belt in belts]).reshape(-1, 3) / 2 + _ON_FACE
        self._directions = np.array([rotate(belt.zone.pose, belt.direction) for belt in belts]).reshape(-1, 3)
        self._steps = np.zeros(len(belts))
        self._running = 0
        units = len(floor.fold.units)
        self._starts = np.searchsorted(floor.solids.body, np.arange(units + 1))
        self._belt_of = np.full(units, _NO_BELT, dtype=np.int64)
        self._seen_version = -1

    def set_speed(self, index: int, speed: float) -> None:
        step = speed * self._floor.clock.dt
        if step == self._steps[index]:
            return
        self._steps[index] = step
        self._running = int(np.count_nonzero(self._steps))
        self._seen_version = -1
        if self._physics:
            belt = self._belts[index]
            self._physics.engine.set_surface_velocity(
                self._physics.belt_body[belt.name], belt.direction * speed, np.zeros(3)
            )

    def advance(self) -> None:
        if not self._running:
            return
        frames = self._floor.frames
        _carry(
            self._poses,
            self._halves,
            self._directions,
            self._steps,
            self._floor.free,
            self._starts,
            self._floor.solids.world.poses,
            frames.stamps,
            self._seen_version,
            self._belt_of,
            frames.local,
            frames.dirty,
        )
        self._seen_version = frames.version


@njit(cache=True)
def _has_origin(poses: Floats, halves: Floats, belt: int, origins: Floats, first: int, end: int) -> bool:
    pose = load(poses, belt)
    for index in range(first, end):
        x, y, z = turn_back(pose, origins[index, 0] - pose[0], origins[index, 1] - pose[1], origins[index, 2] - pose[2])
        if abs(x) <= halves[belt, 0] and abs(y) <= halves[belt, 1] and abs(z) <= halves[belt, 2]:
            return True
    return False


@njit(cache=True)
def _carry(
    poses: Floats,
    halves: Floats,
    directions: Floats,
    steps: Floats,
    free: Bools,
    starts: Ints,
    origins: Floats,
    stamps: Ints,
    seen_version: int,
    belt_of: Ints,
    local: Floats,
    dirty: Bools,
) -> None:
    for unit in range(len(free)):
        if not free[unit]:
            continue
        belt, first, end = belt_of[unit], starts[unit], starts[unit + 1]
        if stamps[unit] > seen_version and (
            belt == _NO_BELT or steps[belt] == 0.0 or not _has_origin(poses, halves, belt, origins, first, end)
        ):
            belt = _NO_BELT
            for other in range(len(steps)):
                if steps[other] != 0.0 and _has_origin(poses, halves, other, origins, first, end):
                    belt = other
                    break
            belt_of[unit] = belt
        if belt != _NO_BELT:
            for axis in range(3):
                local[unit, axis] += directions[belt, axis] * steps[belt]
            dirty[unit] = True
