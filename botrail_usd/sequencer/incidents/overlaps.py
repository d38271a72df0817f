"""Collisions that are found by geometry: every overlap of two solids, unless there is a reason for it."""

import math
from dataclasses import dataclass, field

import numpy as np

from botrail_usd.cell.devices.conveyor import SINKAGE
from botrail_usd.cell.indices import UnitIndex, as_unit
from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import IDENTITY, Pose, compose, rotate
from botrail_usd.motion.reach import box_corners
from botrail_usd.recording.incidents import LogEntry
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.incidents.bodies import GRIP_DEPTH, Bodies
from botrail_usd.sequencer.incidents.depths import ENGINE_DEPTH, Depths, sorted_pair
from botrail_usd.sequencer.incidents.log import IncidentLog, Key
from botrail_usd.sequencer.incidents.overlap_kernels import GROUND, find_overlaps
from botrail_usd.sequencer.incidents.pair_tests import THE_GROUND, Pair, PairTests, one, shift_between, upwards
from botrail_usd.sequencer.incidents.true_path import is_clear_on_true_path
from botrail_usd.sequencer.world.world_state import WorldState

# An overlap at the start that is no deeper than this, in metres, is loose modelling. A deeper one is by design,
# and may get this much deeper still.
_SHALLOW = 0.01


@dataclass
class Grip:
    """A link's overlap with a loose part, which is no collision if the robot is gripping that part.

    Attributes:
        entry: The incident that it would be.
        in_palm: The link's pose in its palm when the overlap began.
        let_go_at: How deep they were in each other when the robot let go of the part, if they were.
        by_the_arm: Whether the arm drove the link in, and not a finger's own joint.
        has_pinched: Whether the link is a finger that has closed on the part, with another.
    """

    entry: LogEntry
    in_palm: Pose
    let_go_at: float
    by_the_arm: bool = False
    has_pinched: bool = False


@dataclass
class OverlapsState:
    """The pairs of objects that overlap now.

    Attributes:
        open: All of them, each with its `Grip` if it may be one.
        from_the_start: Those that the stage has deep in each other, each with the depth past which it is a collision.
    """

    open: dict[Pair, Grip | None] = field(default_factory=dict)
    from_the_start: dict[Pair, float] = field(default_factory=dict)


class Overlaps:
    """Follows each overlap from its start to its end, and logs those that are collisions."""

    def __init__(self, world: WorldState, bodies: Bodies, depths: Depths, tests: PairTests, log: IncidentLog) -> None:
        self.state = OverlapsState()
        self._world = world
        self._bodies = bodies
        self._depths = depths
        self._tests = tests
        self._log = log
        self._ground = -math.inf if tests.ground is None else tests.ground
        self._found = np.empty((16, 4))
        self._find_overlaps = RepeatedCall(find_overlaps)

    def check(self) -> None:
        """Looks at the tick that has just been, in which something moved."""
        found = self._find()
        if not (found or self.state.open):
            return
        # What is newly excused to some depth may have gone deeper than that.
        while [pair for pair in found if pair not in self.state.open and self._excuse(pair)]:
            found = self._find()
        for pair, (first, last) in found.items():
            if pair not in self.state.open:
                self._begin(pair, first, last)
            if grip := self.state.open.get(pair):
                self._judge_grip(pair, grip)
            elif (depth := self.state.from_the_start.get(pair)) and self._tests.overlap(
                one(pair[0]), one(pair[1]), depth
            ):
                del self.state.from_the_start[pair]
                self._log.begin(self._key(pair), self._bodies.collision(self._bodies.in_order(*pair), self._time_at(1)))
        for pair in list(self.state.open):
            if pair in found:
                if found[pair][1] < 1.0:
                    self._finish(pair, found[pair][1])
            elif any(map(self._has_moved, pair)):
                self._finish(pair, 0.0)

    def check_placed(self, unit: UnitIndex) -> None:
        """Looks at a unit that a source or the caller has just put somewhere."""
        world = self._world
        solids = world.solids
        for pair in [pair for pair in self.state.open if unit in map(self._bodies.of, pair)]:
            self._finish(pair, 1.0)
        own = self._tests.solids_of(unit)
        others = solids.collides & world.present
        others[own] = False
        pairs = [(a, b) for a in own.tolist() for b in solids.world.overlaps(a, others).tolist()]
        if self._tests.ground is not None and (below := self._tests.overlap(own, THE_GROUND)):
            pairs.append(below)
        for a, b in pairs:
            if self._bodies.may_touch(a, b) or self._is_sunk(a, b, IDENTITY):
                continue
            entry = self._bodies.collision((a, b), world.clock.t, "is put inside")
            if any(0 <= body < len(world.simulated) and world.simulated[body] for body in map(self._bodies.of, (a, b))):
                self._log.note(entry)
            else:
                self.state.open[sorted_pair(a, b)] = None
                self._log.begin(self._key(sorted_pair(a, b)), entry)

    def drop_the_absent(self) -> None:
        """Ends the overlaps of the units that have left play."""
        present = self._world.present
        for pair in [pair for pair in self.state.open if not all(present[index] for index in pair if index != GROUND)]:
            self._finish(pair, 1.0)

    def grasped(self, hold: Hold) -> None:
        """What looked like a collision of the hand with this part was the grip."""
        first = self._world.solids.first_link[hold.robot]
        for a, b in list(self.state.open):
            if self._bodies.of(a) == hold.unit and b - first in hold.touch_links:
                del self.state.open[a, b]
                self.state.from_the_start.pop((a, b), None)
                self._log.withdraw(self._key((a, b)))

    def has_moving_pair(self) -> bool:
        """Whether one of two objects that overlap now has moved in the last tick."""
        return any(self._has_moved(index) for pair in self.state.open for index in pair)

    def _find(self) -> dict[Pair, tuple[float, float]]:
        """The pairs that overlapped, each with the first and the last share of the tick at which it did."""
        world = self._world
        collisions = world.solids.world
        count = self._find_overlaps.call(
            collisions.solids,
            collisions.placement,
            collisions.leaves,
            world.paths.tables,
            self._depths.rules(),
            self._ground,
            self._found,
        )
        found: dict[Pair, tuple[float, float]] = {}
        if not count:
            return found
        if count > len(self._found):
            self._found = np.empty((2 * count, 4))
            return self._find()
        for a, b, first, last in self._found[:count].tolist():
            pair = sorted_pair(int(a), int(b))
            known_first, known_last = found.get(pair, (first, last))
            found[pair] = (min(first, known_first), max(last, known_last))
        return {pair: shares for pair, shares in sorted(found.items()) if not self._bodies.is_on_its_floor(pair)}

    def _excuse(self, pair: Pair) -> bool:
        """Gives the pair a greater depth, if there is a reason that it has not had yet. Returns whether it did."""
        bodies = self._bodies
        depths = self._depths
        if bodies.is_allowed(*pair):
            depths.exempt(pair)
            return True
        if pair in depths.state.pairs:
            return False
        standing = self._depth_of_standing(pair)
        if not (depth := self._tests.depth_at_start(*pair) or standing):
            return False
        a, b = pair
        is_sunk = self._is_sunk(a, b, self._tests.shift_to_start(a, b))
        if b != GROUND:
            is_sunk = is_sunk or self._is_sunk(b, a, self._tests.shift_to_start(b, a))
        if depth <= _SHALLOW or is_sunk or standing:
            is_servoed = any(robot and robot.servoed for robot in (bodies.robot_of(bodies.of(each)) for each in pair))
            depths.state.pairs[pair] = depth + (ENGINE_DEPTH if is_servoed else CONTACT_DEPTH)
        elif any(bodies.is_of_a_device(bodies.of(each)) for each in pair):
            # A carriage on its rail, a ram in its cylinder, a leaf in its pocket.
            depths.state.pairs[pair] = depth + _SHALLOW
        else:
            return False
        depths.forget()
        return True

    def _depth_of_standing(self, pair: Pair) -> float:
        """How deep one of the pair was sunk when it came into play, if it stands just that deep on the other."""
        for own, other in (pair, pair[::-1]):
            depth = 0.0 if own == GROUND else self._depths.state.sunk.get(as_unit(self._bodies.of(own)), 0.0)
            if depth and not self._tests.overlap(one(own), one(other), shift=upwards(depth)):
                return depth
        return 0.0

    def _is_sunk(self, a: int, b: int, shift: Pose) -> bool:
        """Whether `a` is of a part that stands a little deep in `b`. If so, it may stand as deep in anything."""
        unit = self._bodies.of(a)
        if not self._bodies.is_part(unit):
            return False
        depth = self._tests.depth(one(a), one(b), shift)
        if depth > SINKAGE or self._tests.overlap(one(a), one(b), shift=compose(upwards(depth), shift)):
            return False
        if self._bodies.is_part(self._bodies.of(b)) and 2 * depth > self._height(a):
            # That is a flat part in the same place as another.
            return False
        sunk = self._depths.state.sunk
        sunk[as_unit(unit)] = max(depth, sunk.get(as_unit(unit), 0.0))
        return True

    def _height(self, index: int) -> float:
        collisions = self._world.solids.world
        corners = box_corners(*bounds(collisions.objects[index]))
        return float(np.ptp(rotate(collisions.poses[index], corners)[:, 2]))

    def _begin(self, pair: Pair, first: float, last: float) -> None:
        bodies = self._bodies
        is_between_ticks = first > 0.0 and last < 1.0
        # Where two queues merge, a part that is clear at both ends of the tick would have waited for a moment more.
        is_queued = self._world.is_queued
        if is_between_ticks and all(0 <= body < len(is_queued) and is_queued[body] for body in map(bodies.of, pair)):
            return
        if is_between_ticks and is_clear_on_true_path(self._world, bodies, self._tests, pair):
            return
        self.state.open[pair] = None
        is_old = first == 0.0 and pair not in self._depths.state.pairs
        if is_old and (depth := self._tests.depth_at_start(*pair)):
            self.state.from_the_start[pair] = depth + _SHALLOW
            return
        entry = bodies.collision(bodies.in_order(*pair), self._time_at(first))
        part, link = map(bodies.of, pair)
        if bodies.is_part(part) and bodies.is_link(link) and entry.kind == "collision":
            # Only a release or a jump leaves a link inside a part with no overlap having begun.
            is_released = is_old and link not in self._world.state.jumped
            let_go_at = self._depth_before(pair) if is_released else 0.0
            self.state.open[pair] = Grip(entry, bodies.in_palm_before(link), let_go_at)
        else:
            self._log.begin(self._key(pair), entry)

    def _judge_grip(self, pair: Pair, grip: Grip) -> None:
        bodies = self._bodies
        part, link = map(bodies.of, pair)
        robot = bodies.robot_of(link)
        assert robot is not None
        shift = bodies.shift_without_finger(link, grip.in_palm)

        def is_driven_past(depth: float) -> bool:
            return bool(self._tests.overlap(one(pair[1]), one(pair[0]), grip.let_go_at + depth, shift))

        key = self._key(pair)
        grip.by_the_arm = grip.by_the_arm or is_driven_past(CONTACT_DEPTH)
        if grip.by_the_arm:
            self._log.begin(key, grip.entry, certain=is_driven_past(GRIP_DEPTH))
        elif grip.let_go_at or grip.has_pinched:
            return
        elif bodies.is_pinched(part, robot):
            grip.has_pinched = True
            self._log.withdraw(key)
        else:
            self._log.begin(key, grip.entry, certain=False)

    def _depth_before(self, pair: Pair) -> float:
        frames = self._world.frames
        part, link = map(self._bodies.of, pair)
        link_back = shift_between(frames.poses[link], frames.state.previous[link])
        part_on = shift_between(frames.state.previous[part], frames.poses[part])
        return self._tests.depth(one(pair[1]), one(pair[0]), compose(part_on, link_back))

    def _finish(self, pair: Pair, share: float) -> None:
        del self.state.open[pair]
        self.state.from_the_start.pop(pair, None)
        self._log.finish(self._key(pair), self._time_at(share))

    def _has_moved(self, index: int) -> bool:
        frames = self._world.frames
        body = self._bodies.of(index)
        return body != GROUND and not np.array_equal(frames.state.previous[body], frames.poses[body])

    def _time_at(self, share: float) -> float:
        clock = self._world.clock
        return (clock.tick - 1 + share) * clock.dt

    def _key(self, pair: Pair) -> Key:
        return ("overlap", *("" if index == GROUND else self._world.solids.names[index] for index in pair))
