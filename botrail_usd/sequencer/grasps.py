"""What the robots hold."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import ClassVar

from botrail_usd.cell.mounts import OnLink
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import relative
from botrail_usd.motion.planner import Carried
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.physics import PhysicsLink
from botrail_usd.sequencer.robot import RobotRun


class Grasps:
    STATE: ClassVar[tuple[str, ...]] = ("_ended", "_let_go_at")

    def __init__(self, floor: Floor, robots: Mapping[str, RobotRun], physics: PhysicsLink | None) -> None:
        self._floor, self._robots, self._physics = floor, robots, physics
        self._ended: list[Hold] = []
        self._let_go_at: dict[int, int] = {}
        for index, unit in enumerate(floor.fold.units):
            if isinstance(unit.mount, OnLink):
                self.attach([index], unit.mount.robot, unit.mount.link, rigid=True)

    def attach(
        self,
        units: Iterable[int],
        name: str,
        link: int,
        touch_links: Iterable[str] | None = None,
        *,
        rigid: bool = False,
    ) -> None:
        """Unless the grasp is `rigid`, a gripper drive holds a simulated part by friction alone.

        A step may name several obstacles of one unit, here and in `detach`; the first takes the whole.
        """
        floor, robot = self._floor, self._robots[name]
        touching = robot.model.hand_of(link) if touch_links is None else map(robot.model.link_index, touch_links)
        allowed = frozenset((link, *touching))
        for unit in units:
            part = floor.fold.units[unit]
            if (hold := floor.held.get(unit)) and (hold.robot, hold.link, hold.start) == (name, link, floor.clock.tick):
                continue
            if hold:
                raise BotrailError(f"{part.name!r} is held by {hold.robot!r} already; detach it first")
            if floor.is_stowed(unit):
                raise BotrailError(f"{part.name!r} cannot be attached, as it is in the magazine of {part.pool!r}")
            by_friction = bool(robot.gripper and floor.simulated[unit]) and not rigid
            floor.held[unit] = hold = Hold(unit, name, link, allowed, by_friction, floor.clock.tick)
            floor.changes += 1
            if robot.tracking is not None and robot.tracking.unit == unit:
                robot.tracking.frozen = True
            if not (floor.simulated[unit] and robot.servoed):
                floor.take(unit, robot.base + link)
            if self._physics and not by_friction:
                self._physics.grasp(hold)

    def detach(self, units: Iterable[int]) -> None:
        floor = self._floor
        for unit in units:
            if unit not in floor.held:
                if self._let_go_at.get(unit) == floor.clock.tick:
                    continue
                raise BotrailError(f"{floor.fold.units[unit].name!r} cannot be detached, as no robot holds it")
            hold = floor.held.pop(unit)
            self._ended.append(replace(hold, end=floor.clock.tick))
            self._let_go_at[unit] = floor.clock.tick
            floor.leave(unit)
            if self._physics and not hold.by_friction:
                self._physics.release(hold)

    def carried_by(self, robot: RobotRun) -> tuple[Carried, ...]:
        solids, world = self._floor.solids, self._floor.frames.world
        return tuple(
            Carried(
                index, hold.link, relative(world[robot.base + hold.link], solids.world.poses[index]), hold.touch_links
            )
            for hold in self._floor.held.values()
            if hold.robot == robot.name
            for index in solids.of_bodies([hold.unit]).tolist()
            if solids.collides[index]
        )

    def forget(self) -> None:
        self._ended.clear()

    def recorded(self) -> list[Hold]:
        return sorted([*self._ended, *self._floor.held.values()], key=lambda hold: (hold.start, hold.unit))
