"""Collisions under physics, where the engine keeps solids apart: a robot or a device that strikes something.

A touch is a strike if the two would have overlapped, had nothing given way: had the robot kept to its command, and had
the other thing stayed as it was when the touch began.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from botrail_usd.cell.indices import FrameIndex, as_unit
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import IDENTITY, Bools, Floats, Ints, Pose, compose, make_pose
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.incidents.bodies import GRIP_DEPTH, Bodies
from botrail_usd.sequencer.incidents.cargo import CargoStrikes
from botrail_usd.sequencer.incidents.depths import ENGINE_DEPTH
from botrail_usd.sequencer.incidents.log import IncidentLog, Key
from botrail_usd.sequencer.incidents.overlap_kernels import GROUND
from botrail_usd.sequencer.incidents.pair_tests import THE_GROUND, Pair, PairTests, shift_between
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# Two bodies that are further apart than this, in metres, have parted.
_APART = 0.005
# A thing that comes at a robot faster than this, in m/s, runs into it.
_CREEP = 0.005
# To see whether it was heading for the robot, it is tried this many metres further on.
_FURTHER_ON = 0.01
_TICKS_BETWEEN_LOOKS = 5


@dataclass
class Touch:
    """A link, a load or a piece of a device in touch with another body.

    Attributes:
        began: The tick in which the touch began, or in which it was last harmless beyond doubt.
        last: The last tick in which the two pressed on each other.
        other_pose: Where the other body was before `began`.
        other_velocity: (3,): how it was moving then, in m/s.
        in_palm: A link's pose in its palm then.
        is_cargo: Whether the other body rides on this one, or on something that moves with it.
        by_the_arm: Whether the arm has pushed the other body, and not just a finger's own joint.
    """

    began: int
    last: int
    other_pose: Pose
    other_velocity: Floats
    in_palm: Pose
    is_cargo: bool
    by_the_arm: bool = False


@dataclass
class StrikesState:
    """`touches` is by the body of the robot or device, and then the other body or `GROUND`."""

    touches: dict[Pair, Touch] = field(default_factory=dict)


class Strikes:
    """Judges the engine's contacts of each robot, load and device."""

    def __init__(
        self, world: WorldState, physics: EngineBridge, bodies: Bodies, tests: PairTests, log: IncidentLog
    ) -> None:
        self.state = StrikesState()
        self._world = world
        self._physics = physics
        self._bodies = bodies
        self._tests = tests
        self._log = log
        units = len(world.fold.units)
        # The last entry is the ground's, which is body -1.
        self._is_machinery: Bools = np.zeros(len(physics.engine_world.bodies) + 1, dtype=np.bool_)
        self._is_machinery[units : len(world.fold.body_names)] = True
        self._is_machinery[[frame for frame in world.riding.parents if frame < units]] = True
        self._is_watched: Bools | None = None
        self._velocities = np.zeros((units, 6))
        self._cargo = CargoStrikes(world, bodies, tests, log)

    def before_step(self) -> None:
        """Notes the velocities, which a strike changes."""
        self._velocities[:] = self._physics.engine.velocities[: len(self._velocities)]

    def check(self) -> None:
        world = self._world
        tick = world.clock.tick
        if self._is_watched is None:
            self._is_watched = self._is_machinery.copy()
            self._is_watched[list(world.state.held)] = True
        touching = self._physics.last_contacts.bodies
        row = -1
        while (row := _next_watched(touching, self._is_watched, row + 1)) >= 0:
            if pair := self._in_order(*touching[row].tolist()):
                self._judge(pair)
        if world.state.moving:
            self._cargo.check(touching, sum(touch.is_cargo for touch in self.state.touches.values()))
        if tick % _TICKS_BETWEEN_LOOKS == 0:
            for pair, touch in list(self.state.touches.items()):
                if touch.last < tick and self._have_parted(pair):
                    del self.state.touches[pair]
                    self._log.finish(self._key(pair), touch.last * world.clock.dt)

    def forget_holds(self) -> None:
        """Has the next check look again at what the robots hold."""
        self._is_watched = None

    def holds_changed(self, hold: Hold) -> None:
        """A touch of the hand that ends in a grasp was the grip."""
        self.forget_holds()
        base = self._world.fold.first_link[hold.robot]
        for pair, touch in list(self.state.touches.items()):
            if pair[1] == hold.unit and pair[0] - base in hold.touch_links:
                del self.state.touches[pair]
                self._log.withdraw(self._key(pair))
            elif hold.unit in pair:
                del self.state.touches[pair]
                self._log.finish(self._key(pair), touch.last * self._world.clock.dt)
        if hold.by_friction and hold.unit not in self._world.state.held:
            # The part was in the fingers already, so it does not run into them as it settles.
            robot = self._bodies.robot_of(base)
            assert robot is not None
            for finger in self._bodies.fingers(robot).palms:
                self.state.touches[finger, hold.unit] = self._new_touch((finger, hold.unit))

    def _in_order(self, first: int, second: int) -> Pair | None:
        """The two bodies with the robot's first, or else the device's. None if their touch is never a strike."""
        bodies = self._bodies
        count = len(self._world.fold.body_names)
        if second >= count:
            # A belt stands for what it lies on.
            second = self._physics.belt_beds[second]
        if first == GROUND:
            first, second = second, first
        robot = bodies.robot_of(first)
        other_robot = None if second == GROUND else bodies.robot_of(second)
        if robot is not None and robot is other_robot:
            return None
        assert self._is_watched is not None
        if robot and other_robot and robot.state.powered != other_robot.state.powered:
            if other_robot.state.powered:
                first, second = second, first
        elif (other_robot and (robot is None or bodies.is_link(second))) or not self._is_watched[first]:
            first, second = second, first
        if first == GROUND or (bodies.is_base(first) and not self._is_loose(second)):
            return None
        return first, second

    def _is_loose(self, body: int) -> bool:
        simulated = self._world.simulated
        return 0 <= body < len(simulated) and bool(simulated[body])

    def _judge(self, pair: Pair) -> None:
        clock = self._world.clock
        touch = self.state.touches.get(pair)
        is_new = touch is None
        if touch is None:
            touch = self._new_touch(pair)
            self.state.touches[pair] = touch
        touch.last = clock.tick
        key = self._key(pair)
        log = self._log
        if touch.is_cargo or (key in log.state.open and key not in log.state.suspected):
            return
        body, other = pair
        bodies = self._bodies
        robot = bodies.robot_of(body)
        may_be_a_grip = robot is not None and bodies.is_link(body) and bodies.is_part(other)
        hit = None
        if is_new and robot and (hit := self._impact(pair, touch)):
            touch.by_the_arm = True
        certain = not may_be_a_grip
        if robot and may_be_a_grip:
            pushed, certain = self._judge_grip(pair, touch, robot)
            hit = hit or pushed
        elif hit is None:
            hit = self._push(pair, touch, robot)
        if hit:
            t = touch.began * clock.dt if not self._is_loose(other) or is_new else clock.t
            log.begin(key, bodies.collision(bodies.in_order(*hit), t), certain=certain)

    def _judge_grip(self, pair: Pair, touch: Touch, robot: RobotRun) -> tuple[Pair | None, bool]:
        """What a link has pushed of a part that it may be gripping, and whether that is too much for a grip."""
        link, part = pair
        bodies = self._bodies
        if not touch.by_the_arm and bodies.is_pinched(part, robot):
            self._log.withdraw(self._key(pair))
            self.state.touches[pair] = self._new_touch(pair)
            return None, False
        if not robot.state.powered:
            return self._carried_into(pair, robot), True
        arm = compose(self._lag(robot, bodies.palm_of(link)), bodies.shift_without_finger(link, touch.in_palm))
        if hit := self._would_overlap(pair, touch, arm, ENGINE_DEPTH):
            touch.by_the_arm = True
            return hit, bool(self._would_overlap(pair, touch, arm, GRIP_DEPTH))
        return self._would_overlap(pair, touch, IDENTITY, ENGINE_DEPTH), False

    def _push(self, pair: Pair, touch: Touch, robot: RobotRun | None) -> Pair | None:
        body, other = pair
        if robot is None:
            # A device that stands still strikes nothing: a stopper or a shut gate only holds parts back.
            is_moving = not self._world.state.moving.isdisjoint(self._world.frames.chain(FrameIndex(body)))
            return self._would_overlap(pair, touch, IDENTITY, ENGINE_DEPTH) if is_moving else None
        if not robot.state.powered:
            return self._carried_into(pair, robot)
        is_link = self._bodies.is_link(body)
        lag = self._lag(robot, body if is_link else self._world.carrier_of(FrameIndex(body)))
        if hit := self._would_overlap(pair, touch, lag, ENGINE_DEPTH):
            return hit
        if self._is_loose(other):
            return self._would_overlap(pair, touch, IDENTITY, ENGINE_DEPTH)
        for own, others in self._unexcused(pair) if is_link else ():
            # The command is well clear, so the link has strayed into it.
            if self._tests.gap(own, others, 2 * _APART, lag) > _APART > self._tests.gap(own, others, 2 * _APART):
                return int(own[0]), int(others[0])
        return None

    def _carried_into(self, pair: Pair, robot: RobotRun) -> Pair | None:
        """A robot without power may slump onto anything. But the device that it rides can drive it into something."""
        if not self._bodies.carriers_of(robot.base):
            return None
        frames = self._world.frames
        before = frames.state.previous[pair[0]]
        carried = compose(shift_between(frames.state.previous[robot.base], frames.poses[robot.base]), before)
        step = carried[:3] - before[:3]
        if (length := float(np.linalg.norm(step))) < 1e-6:
            return None
        further_on = compose(make_pose(step * (_FURTHER_ON / length)), carried)
        return self._overlap(pair, shift_between(frames.poses[pair[0]], further_on), ENGINE_DEPTH)

    def _impact(self, pair: Pair, touch: Touch) -> Pair | None:
        """What the other body has run into by its own motion."""
        frames = self._world.frames
        own_velocity = frames.velocities(np.array([pair[0]]), self._world.clock.dt)[0, :3]
        closing = touch.other_velocity - own_velocity
        speed = float(np.linalg.norm(closing))
        if min(speed, float(np.linalg.norm(touch.other_velocity))) < _CREEP:
            return None
        return self._overlap(pair, make_pose(closing * (-_FURTHER_ON / speed)), ENGINE_DEPTH)

    def _would_overlap(self, pair: Pair, touch: Touch, shift: Pose, depth: float) -> Pair | None:
        """The overlap of the shifted body with the other, both had that stood still and had it gone on as it was."""
        if not self._is_loose(pair[1]):
            return self._overlap(pair, shift, depth)
        clock = self._world.clock
        now = self._world.frames.poses[pair[1]]
        if not self._overlap(pair, compose(shift_between(touch.other_pose, now), shift), depth):
            return None
        gone_on = compose(make_pose(touch.other_velocity * (clock.tick + 1 - touch.began) * clock.dt), touch.other_pose)
        return self._overlap(pair, compose(shift_between(gone_on, now), shift), depth)

    def _overlap(self, pair: Pair, shift: Pose, depth: float) -> Pair | None:
        tests = self._tests
        for own, others in self._unexcused(pair):
            hit = tests.overlap(own, others, depth, shift)
            if hit and tests.overlap(own, others, depth + tests.depth_at_start(*hit), shift):
                return hit
        return None

    def _unexcused(self, pair: Pair) -> Iterator[tuple[Ints, Ints]]:
        """Each solid of the first body, with those of the second that it may not touch."""
        may_touch = self._bodies.may_touch
        others = self._tests.solids_of(pair[1])
        if others is THE_GROUND and self._tests.ground is None:
            return
        for own in self._tests.solids_of(pair[0])[:, None]:
            kept = [other for other in others.tolist() if not may_touch(int(own[0]), other)]
            if kept:
                yield own, others if len(kept) == len(others) else np.array(kept)

    def _lag(self, robot: RobotRun, link: int) -> Pose:
        """The shift that takes a link to where the robot's command has it."""
        if not robot.servoed:
            return IDENTITY
        poses = self._world.frames.poses
        commanded = robot.kinematics.link_pose(robot.state.command, link - robot.base, poses[robot.base])
        return shift_between(poses[link], commanded)

    def _new_touch(self, pair: Pair) -> Touch:
        body, other = pair
        world = self._world
        frames = world.frames
        pose = IDENTITY
        velocity = np.zeros(3)
        if self._is_loose(other):
            pose = frames.state.previous[other].copy()
            velocity = self._velocities[other, :3].copy()
        elif other != GROUND and not self._bodies.is_link(other):
            velocity = frames.velocities(np.array([other]), world.clock.dt)[0, :3]
        is_link = self._bodies.is_link(body)
        in_palm = self._bodies.in_palm_before(body) if is_link else IDENTITY
        is_cargo = not is_link and self._is_loose(other) and self._carries(body, other)
        return Touch(world.clock.tick, world.clock.tick, pose, velocity, in_palm, is_cargo)

    def _carries(self, body: int, other: int) -> bool:
        """Whether the other body rests on this one, or on what moves with it, directly or in a stack."""
        world = self._world
        if as_unit(other) in world.state.held:
            return False
        carrier = FrameIndex(body) if as_unit(body) in world.state.held else world.frames.parent_of(FrameIndex(body))
        return bool(world.with_loose_load(world.objects_riding(carrier))[world.solids.starts[other]])

    def _have_parted(self, pair: Pair) -> bool:
        world = self._world
        if any(body != GROUND and world.is_stowed(as_unit(body)) for body in pair):
            return True
        own, others = map(self._tests.solids_of, pair)
        return self._tests.gap(own, others, 2 * _APART) > _APART

    def _key(self, pair: Pair) -> Key:
        return ("strike", *("" if body == GROUND else self._world.fold.body_names[body] for body in pair))


@kernel
def _next_watched(touching: Ints, is_watched: Bools, start: int) -> int:
    """From `start` on, the first row with a body that is watched, or -1."""
    for row in range(start, len(touching)):
        if is_watched[touching[row, 0]] or is_watched[touching[row, 1]]:
            return row
    return -1
