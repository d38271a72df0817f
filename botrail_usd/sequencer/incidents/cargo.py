"""Collisions of a device's load under physics: a lift that presses it against a roof, or a bar that knocks it off."""

import numpy as np

from botrail_usd.cell.indices import FrameIndex
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import Ints, make_pose
from botrail_usd.sequencer.incidents.bodies import Bodies
from botrail_usd.sequencer.incidents.depths import ENGINE_DEPTH
from botrail_usd.sequencer.incidents.log import IncidentLog
from botrail_usd.sequencer.incidents.pair_tests import PairTests
from botrail_usd.sequencer.world.world_state import WorldState

_NOT_CARRIED = -1
# The load is tried this many metres further on, to see whether the thing that it touches is in its way.
_FURTHER_ON = 0.01


class CargoStrikes:
    """Judges the touches between fixed things and the loose parts that a moving device carries by friction."""

    def __init__(self, world: WorldState, bodies: Bodies, tests: PairTests, log: IncidentLog) -> None:
        self._world = world
        self._bodies = bodies
        self._tests = tests
        self._log = log
        self._carrier_of: Ints = np.empty(0, dtype=np.int64)
        self._found_at = (-1, -1)

    def check(self, touching: Ints, loads: int) -> None:
        """`touching` (n, 2) has the pairs of bodies in touch. The count of `loads` changes when a deck takes one on."""
        world = self._world
        if self._found_at != (world.changes, loads):
            self._found_at = (world.changes, loads)
            self._find_cargo()
        row = -1
        while (row := _next_across_carriers(touching, self._carrier_of, row + 1)) >= 0:
            first, second = touching[row].tolist()
            for load, other in ((first, second), (second, first)):
                if self._carrier_of[load] != _NOT_CARRIED and not world.simulated[other]:
                    self._judge(load, other)

    def _find_cargo(self) -> None:
        world = self._world
        self._carrier_of = np.full(len(world.fold.units), _NOT_CARRIED)
        # The outermost first, so that a load ends up with the device that it stands on.
        for frame in sorted(world.state.moving, key=lambda frame: len(world.frames.chain(frame))):
            carried = world.solids.body[world.with_loose_load(world.objects_riding(frame))[: world.solids.first_probe]]
            self._carrier_of[carried[carried < len(self._carrier_of)]] = frame

    def _judge(self, load: int, other: int) -> None:
        world = self._world
        if not world.simulated[load] or load in world.state.held:
            return
        frame = FrameIndex(int(self._carrier_of[load]))
        motion = world.frames.velocities(np.array([frame]), world.clock.dt)[0]
        velocity = motion[:3] + np.cross(motion[3:], world.frames.poses[load, :3] - world.frames.poses[frame, :3])
        speed = float(np.linalg.norm(velocity))
        # A load that is lowered onto something is being set down.
        if not speed or velocity[2] < -speed / 2:
            return
        shift = make_pose(velocity * (_FURTHER_ON / speed))
        hit = self._tests.overlap(self._tests.solids_of(load), self._tests.solids_of(other), ENGINE_DEPTH, shift)
        if hit and not self._bodies.may_touch(*hit):
            self._log.note(self._bodies.collision(hit, world.clock.t, carrier=world.riding.names[frame]))


@kernel
def _next_across_carriers(touching: Ints, carrier_of: Ints, start: int) -> int:
    """From `start` on, the first row with two units that no one carrier has both of, or -1."""
    for row in range(start, len(touching)):
        a = touching[row, 0]
        b = touching[row, 1]
        if min(a, b) >= 0 and max(a, b) < len(carrier_of) and carrier_of[a] != carrier_of[b]:
            return row
    return -1
