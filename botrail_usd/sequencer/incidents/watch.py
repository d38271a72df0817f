"""All the watchers of one run, called at the right points of the tick."""

from collections.abc import Mapping
from typing import TypeVar

from botrail_usd.cell import terms
from botrail_usd.cell.devices.axes import Axis
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.incidents.bodies import Bodies
from botrail_usd.sequencer.incidents.depths import Depths
from botrail_usd.sequencer.incidents.holding import Holding
from botrail_usd.sequencer.incidents.joints import Following, Speeds
from botrail_usd.sequencer.incidents.log import IncidentLog
from botrail_usd.sequencer.incidents.overlaps import Overlaps
from botrail_usd.sequencer.incidents.pair_tests import Pair, PairTests
from botrail_usd.sequencer.incidents.strikes import Strikes
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.state import State
from botrail_usd.sequencer.world.world_state import WorldState

T = TypeVar("T")
# A target that is outside a range by less than this, in m or rad, was only rounded differently.
_SAME_POSITION = 1e-6


class Watchers:
    """Notes incidents in `log`. It changes nothing else, so a run goes the same way whatever it finds."""

    def __init__(self, world: WorldState, robots: Mapping[str, RobotRun], physics: EngineBridge | None) -> None:
        self.log = IncidentLog(world)
        tests = PairTests(world, physics.options.ground_height if physics else None)
        bodies = Bodies(world, robots, tests, self.log)
        self.bodies = bodies
        self.speeds = Speeds(world, robots, bodies, self.log)
        self.holding = Holding(world, robots, bodies, tests, self.log)
        self.strikes = Strikes(world, physics, bodies, tests, self.log) if physics else None
        self._world = world
        self._robots = robots
        self.depths = Depths(world, robots)
        self._overlaps = Overlaps(world, bodies, self.depths, tests, self.log)
        self._following = Following(world, robots, bodies, tests, self.log)
        self._powered: list[bool] = []

    def states(self) -> dict[str, State]:
        states: dict[str, State] = {
            "incidents": self.log.state,
            "depths": self.depths.state,
            "overlaps": self._overlaps.state,
            "speeds": self.speeds.state,
            "holding": self.holding.state,
            "following": self._following.state,
        }
        if self.strikes:
            states["strikes"] = self.strikes.state
        return states

    def resume(self, known: int) -> None:
        """Catches up with states that were loaded from a time when there were `known` units."""
        solids = self._world.solids
        objects = int(solids.starts[known]) if known < len(self._world.fold.units) else len(solids.nodes)
        added = len(solids.nodes) - objects
        self.depths.state.pairs = _renumbered(self.depths.state.pairs, objects, added)
        overlaps = self._overlaps.state
        overlaps.open = _renumbered(overlaps.open, objects, added)
        overlaps.from_the_start = _renumbered(overlaps.from_the_start, objects, added)
        self.depths.resume()
        self._powered = [robot.state.powered for robot in self._robots.values()]
        if self.strikes:
            self.strikes.forget_holds()
            touches = self.strikes.state.touches
            self.strikes.state.touches = _renumbered(touches, known, len(self._world.fold.units) - known)

    def sent_to(self, command: terms.MoveTo) -> None:
        axis = self._world.cell.devices[command.device]
        assert isinstance(axis, Axis)
        target = axis.target_of(command)
        if not isinstance(command.position, str) and abs(target - terms.known(command.position)) > _SAME_POSITION:
            low, high = axis.range
            what = (
                f"{axis.noun} {axis.name!r} is sent to {command.position:g} {axis.position_unit}, outside its range of "
                f"{low:g} to {high:g}, and goes to {target:g} instead,"
            )
            cure = "correct the target, or widen the range"
            self.log.note(self.log.entry("over_limit", axis.name, None, what, cure, (axis.name,)))

    def is_quiet(self) -> bool:
        """Whether nothing is under watch that the motion of the last tick, if it goes on, could change."""
        has_open_fingers = any(grasp.is_open for grasp in self.holding.state.grasps.values())
        return not (has_open_fingers or self._overlaps.has_moving_pair())

    def before_step(self) -> None:
        assert self.strikes is not None
        self.strikes.before_step()

    def after_step(self) -> None:
        """Looks at what the engine has done in this tick."""
        assert self.strikes is not None
        powered = [robot.state.powered for robot in self._robots.values()]
        if powered != self._powered:
            self._powered = powered
            self.depths.forget()
        self.strikes.check()
        self._following.check()

    def after_motion(self) -> None:
        """Looks at a tick in which something moved."""
        self._overlaps.check()
        if self.holding.state.grasps:
            self.holding.check()

    def after_jumps(self) -> None:
        """Looks at the units that were put somewhere, or taken out of play."""
        world = self._world
        self._overlaps.drop_the_absent()
        for unit in dict.fromkeys(world.state.placed):
            if not world.is_stowed(unit):
                self._overlaps.check_placed(unit)
        world.state.placed.clear()

    def hold_changed(self, hold: Hold) -> None:
        """To be called when a hold has begun or ended."""
        self.depths.forget()
        self.holding.state.grasps.pop(hold.unit, None)
        self._overlaps.grasped(hold)
        if self.strikes:
            self.strikes.holds_changed(hold)


def _renumbered(by_pair: dict[Pair, T], known: int, added: int) -> dict[Pair, T]:
    """After `added` things have gone in behind the `known` ones."""
    return {(a + added * (a >= known), b + added * (b >= known)): value for (a, b), value in by_pair.items()}
