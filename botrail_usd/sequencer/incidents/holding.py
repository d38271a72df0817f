"""Incidents of a grasp: a part that is not at the hand, and one that falls out of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.geometry.collision import CollisionWorld
from botrail_usd.geometry.shapes import Collider, Sphere
from botrail_usd.geometry.transforms import Floats, Ints, Pose, relative
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.incidents.bodies import FINGER_GAP, Bodies
from botrail_usd.sequencer.incidents.joints import furthest_apart
from botrail_usd.sequencer.incidents.log import IncidentLog
from botrail_usd.sequencer.incidents.pair_tests import THE_GROUND, PairTests, upwards
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# A part that is no further than this from the hand, in metres, is at the hand.
_REACH = 0.02
# A part that falls no further than this, in metres, is set down.
_SHORT_FALL = 0.02
# Fingers that have come this near to a part grip it, and those that then back off by as much have opened.
_PLAY = 0.005
_TICKS_BETWEEN_LOOKS = 10
_POINT = Collider(Sphere(0.0))


@dataclass
class PartInFingers:
    """A part in fingers.

    Attributes:
        in_hand: Its pose in the holding link when it was grasped.
        slack: (dof,): how far each joint may move before the fingers' distance is measured again.
        nearest: The least distance that a finger has had from it, in metres.
        measured_at: The robot's joint vector when that was last measured.
        is_open: Whether the fingers have opened around it.
        supported_until: While it lies still, what is below it is not looked at again before this tick.
    """

    in_hand: Pose
    slack: Floats
    nearest: float = math.inf
    measured_at: Floats | None = None
    is_open: bool = False
    supported_until: int = 0


@dataclass
class HoldingState:
    """`grasps` has the parts that could fall out of a hand, and have not yet."""

    grasps: dict[UnitIndex, PartInFingers] = field(default_factory=dict)


class Holding:
    """Checks each `attach`, and then watches the part until it is let go."""

    def __init__(
        self, world: WorldState, robots: Mapping[str, RobotRun], bodies: Bodies, tests: PairTests, log: IncidentLog
    ) -> None:
        self.state = HoldingState()
        self._world = world
        self._robots = robots
        self._bodies = bodies
        self._tests = tests
        self._log = log

    def attached(self, name: str, holds: Sequence[Hold]) -> None:
        """`holds` are those that one `attach` of `name` has made."""
        if not holds:
            return
        world = self._world
        robot = self._robots[holds[0].robot]
        link = world.fold.link_body(robot.name, holds[0].link)
        hand = world.fold.body_names[link]
        for hold in holds:
            unit = world.fold.units[hold.unit]
            if reason := self._why_fixed(hold.unit):
                what = f"{hand!r} attaches {unit.name!r}, which is bolted down ({reason}),"
                cure = "pick something else, or make it a loose part with set_part(category='workpiece')"
                self._log.note(self._log.entry("distant_grasp", unit.name, hand, what, cure, (robot.name,)))
            elif hold.by_friction or len(self._bodies.fingers(robot).objects):
                in_hand = relative(world.frames.poses[link], world.frames.poses[hold.unit])
                slack = np.where(self._bodies.fingers(robot).joints, 1e-4, math.inf)
                self.state.grasps[hold.unit] = PartInFingers(in_hand, slack)
        distance = self._farthest(holds)
        if distance:
            what = f"{hand!r} attaches {name!r} from {distance:.3g} m away"
            cure = f"bring the hand to within {_REACH * 1000:g} mm of it first, or wait until the part is there"
            self._log.note(self._log.entry("distant_grasp", name, hand, what, cure, (robot.name,)))
            for hold in holds:
                self.state.grasps.pop(hold.unit, None)
        self.check()

    def cup_took_nothing(self, cup: SuctionCup) -> None:
        """To be called when a cup that has taken no part is switched off. A program that checks for that expects it."""
        if self._log.firing and cup.holding_lane not in self._world.cell.names_read:
            what = f"{cup.noun} {cup.name!r} is switched off without having taken a part"
            stay = f" for {cup.grip_time:g} s" if cup.grip_time else ""
            cure = f"bring it to within {cup.reach * 1000:g} mm of one{stay}, or test {cup.holding_lane!r}"
            self._log.note(self._log.entry("distant_grasp", cup.name, None, what, cure, (cup.name,)))

    def fingers_took_nothing(self, robot: RobotRun) -> None:
        what = f"robot {robot.name!r} attaches a part, and no loose one is between its fingers"
        cure = "bring the hand around the part first, or wait until the part is there"
        self._log.note(self._log.entry("distant_grasp", robot.name, None, what, cure, (robot.name,)))

    def fell_from(self, cup: SuctionCup, unit: UnitIndex, what: str, cure: str) -> None:
        """`what` goes between the part's name and the cup's."""
        name = self._world.fold.units[unit].name
        driven = (cup.name, self._world.state.held[unit].robot)
        self._log.note(self._log.entry("dropped", name, cup.name, f"{name!r} {what} {cup.name!r}", cure, driven))

    def check(self) -> None:
        world = self._world
        for unit, grasp in list(self.state.grasps.items()):
            hold = world.state.held[unit]
            robot = self._robots[hold.robot]
            look = self._slipped_out if hold.by_friction else self._opened_around
            if trouble := look(hold, grasp, robot):
                del self.state.grasps[unit]
                hand = world.fold.body_names[world.fold.link_body(hold.robot, hold.link)]
                name = world.fold.units[unit].name
                what, cure = trouble
                self._log.note(self._log.entry("dropped", name, hand, f"{name!r} {what}", cure, (robot.name,)))

    def _why_fixed(self, index: UnitIndex) -> str | None:
        unit = self._world.fold.units[index]
        if unit.mover:
            return None
        if unit.jointed:
            return "it has a joint"
        return unit.bolted or (None if unit.declared_dynamic or unit.pool else unit.equipment)

    def _hand(self, hold: Hold) -> Ints:
        return self._world.solids.links_of(hold.robot)[sorted(hold.touch_links)]

    def _farthest(self, holds: Sequence[Hold]) -> float:
        """The distance of the parts that are not at the hand, nor at a part that is; zero if there are none."""
        waiting = list(holds)
        while waiting:
            units = [hold.unit for hold in waiting]
            distances = [self._distance(hold, units) for hold in waiting]
            if min(distances) > _REACH + 1e-6:
                return min(distances)
            waiting = [hold for hold, distance in zip(waiting, distances, strict=True) if distance > _REACH + 1e-6]
        return 0.0

    def _distance(self, new: Hold, waiting: list[UnitIndex]) -> float:
        """From a part to the hand: to its solids, to what it holds but the `waiting`, or to the link's origin."""
        world = self._world
        solids = world.solids
        parts = solids.of_bodies([new.unit])
        held = [unit for unit, hold in world.state.held.items() if hold.robot == new.robot and unit not in waiting]
        distance = self._tests.gap(np.append(self._hand(new), solids.of_bodies(held)), parts, math.inf)
        if distance <= _REACH:
            return distance
        origin = world.frames.poses[world.fold.link_body(new.robot, new.link)]
        shapes = [solids.world.objects[index] for index in parts.tolist()]
        alone = CollisionWorld([[_POINT], *shapes], np.vstack([origin, solids.world.poses[parts]]))
        nearest = alone.nearest(np.array([0]), np.ones(len(alone.poses), dtype=np.bool_))
        return min(distance, nearest[0]) if nearest else 0.0

    def _slipped_out(self, hold: Hold, grasp: PartInFingers, robot: RobotRun) -> tuple[str, str] | None:
        world = self._world
        poses = world.frames.poses
        in_hand = relative(poses[world.fold.link_body(hold.robot, hold.link)], poses[hold.unit])
        if math.dist(in_hand[:3], grasp.in_hand[:3]) <= _SHORT_FALL:
            return None
        fingers = self._bodies.fingers(robot).objects
        touching = fingers if len(fingers) else self._hand(hold)
        if self._tests.gap(touching, self._tests.solids_of(hold.unit), 2 * FINGER_GAP) < FINGER_GAP:
            return None
        cure = "keep the fingers closed until detach, grip harder, raise the friction, or move more gently"
        return f"slips out of the hand of {robot.name!r}", cure

    def _opened_around(self, hold: Hold, grasp: PartInFingers, robot: RobotRun) -> tuple[str, str] | None:
        positions = robot.state.positions
        if grasp.measured_at is None or furthest_apart(positions, grasp.measured_at, grasp.slack) >= 0:
            grasp.measured_at = positions
            fingers = self._bodies.fingers(robot)
            gap = self._tests.gap(fingers.objects, self._world.solids.of_bodies([hold.unit]), 4 * _PLAY)
            grasp.nearest = min(grasp.nearest, gap)
            grasp.is_open = grasp.nearest <= _PLAY and gap > grasp.nearest + _PLAY
        world = self._world
        if not grasp.is_open:
            return None
        lies_still = np.array_equal(world.frames.state.previous[hold.unit], world.frames.poses[hold.unit])
        if lies_still and world.clock.tick < grasp.supported_until:
            return None
        if self._is_supported(hold):
            grasp.supported_until = world.clock.tick + _TICKS_BETWEEN_LOOKS
            return None
        cure = "keep them closed until the part is set down, or detach it where it is meant to fall"
        return f"is left with nothing below it as the fingers of {robot.name!r} stand open around it", cure

    def _is_supported(self, hold: Hold) -> bool:
        """Whether the part would come to rest after a short fall. Where there is no ground, z = 0 is the floor."""
        world = self._world
        solids = world.solids
        own = solids.of_bodies([hold.unit])
        if any(belt.contains(solids.world.poses[own, :3]).any() for belt in world.cell.devices_of(Conveyor)):
            return True
        others = solids.collides & world.present
        others[own] = False
        others[solids.links_of(hold.robot)] = False
        for fall in (_SHORT_FALL / 4, _SHORT_FALL / 2, _SHORT_FALL + 0.002):
            for below in (np.flatnonzero(others), THE_GROUND):
                if self._tests.overlap(own, below, shift=upwards(-fall)):
                    return True
        return False
