"""What the robots hold."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from botrail_usd.cell.indices import UnitIndex, as_unit, numbered
from botrail_usd.cell.mounts import OnLink
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import relative
from botrail_usd.motion.planner import Carried
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState


@dataclass
class GraspsState:
    """For each unit that has been held, the tick in which it was last let go. The world has the present holds."""

    let_go_at: dict[UnitIndex, int] = field(default_factory=dict)


class Grasps:
    """Attaches units to links, and detaches them.

    A step may name several obstacles of one unit, each in an action of its own. The first action takes the whole unit,
    or lets go of it, and the others do nothing.
    """

    def __init__(
        self,
        world: WorldState,
        robots: Mapping[str, RobotRun],
        physics: EngineBridge | None,
        on_change: Callable[[Hold], None],
    ) -> None:
        """`on_change` is told of each hold that has begun or ended."""
        self.state = GraspsState()
        self._world = world
        self._robots = robots
        self._physics = physics
        self._on_change = on_change
        for index, unit in numbered(as_unit, world.fold.units):
            if isinstance(unit.mount, OnLink):
                self.attach([index], unit.mount.robot, unit.mount.link, rigid=True)

    def attach(
        self,
        units: Sequence[UnitIndex],
        name: str,
        link: int,
        touch_links: Iterable[str] | None = None,
        *,
        rigid: bool = False,
    ) -> list[Hold]:
        """Takes all the units or none, and returns the new holds.

        Unless the grasp is `rigid`, a gripper drive holds by friction alone.
        """
        world = self._world
        robot = self._robots[name]
        touching = robot.model.hand_of(link) if touch_links is None else map(robot.model.link_index, touch_links)
        allowed = frozenset((link, *touching))
        holds = []
        for unit in [unit for unit in units if self.is_to_be_taken(unit, name, link)]:
            by_friction = bool(robot.gripper and world.simulated[unit]) and not rigid
            hold = Hold(unit, name, link, allowed, by_friction, world.clock.tick)
            world.state.held[unit] = hold
            world.changes += 1
            tracking = robot.state.tracking
            if tracking is not None and tracking.unit == unit:
                tracking.frozen = True
            if not (world.simulated[unit] and robot.servoed):
                world.take(unit, world.fold.link_body(name, link))
            if self._physics and not by_friction:
                self._physics.grasp(hold)
            self._on_change(hold)
            holds.append(hold)
        return holds

    def detach(self, units: Sequence[UnitIndex]) -> None:
        """Lets go of all the units or none."""
        world = self._world
        tick = world.clock.tick
        held = world.state.held
        for unit in units:
            if unit not in held and self.state.let_go_at.get(unit) != tick:
                raise BotrailError(f"{world.fold.units[unit].name!r} cannot be detached, as no robot holds it")
        for unit in units:
            if hold := held.pop(unit, None):
                world.recorder.holds.append(replace(hold, end=tick))
                self.state.let_go_at[unit] = tick
                world.leave(unit)
                if self._physics and not hold.by_friction:
                    self._physics.release(hold)
                self._on_change(hold)

    def carried_by(self, robot: RobotRun) -> tuple[Carried, ...]:
        """The solid objects that the robot holds, each with its pose in the link."""
        world = self._world
        solids = world.solids
        carried = []
        for hold in world.state.held.values():
            if hold.robot != robot.name:
                continue
            link = world.frames.pose(world.fold.link_body(hold.robot, hold.link))
            for index in solids.colliding(solids.of_bodies([hold.unit])).tolist():
                carried.append(Carried(index, hold.link, relative(link, solids.world.poses[index]), hold.touch_links))
        return tuple(carried)

    def is_to_be_taken(self, unit: UnitIndex, robot: str, link: int) -> bool:
        """False if this link has taken the unit in this very tick. Raises if the unit cannot be had."""
        world = self._world
        part = world.fold.units[unit]
        hold = world.hold_of(unit)
        if hold and (hold.robot, hold.link, hold.start) == (robot, link, world.clock.tick):
            return False
        if hold:
            raise BotrailError(f"{part.name!r} is held by {hold.robot!r} already; detach it first")
        if unit in world.state.removed:
            raise BotrailError(f"{part.name!r} cannot be attached, as it has been removed")
        if world.is_stowed(unit):
            raise BotrailError(f"{part.name!r} cannot be attached, as it is in the magazine of {part.pool!r}")
        return True
