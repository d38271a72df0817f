"""What the robots hold."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import ClassVar

from botrail_usd.cell.mounts import OnLink
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import relative
from botrail_usd.motion.planner import Carried
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState


class Grasps:
    STATE: ClassVar[tuple[str, ...]] = ("_ended", "_let_go_at")

    def __init__(self, world_state: WorldState, robots: Mapping[str, RobotRun], physics: EngineBridge | None) -> None:
        self._world_state, self._robots, self._physics = world_state, robots, physics
        self._ended: list[Hold] = []
        self._let_go_at: dict[int, int] = {}
        for index, unit in enumerate(world_state.fold.units):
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
        world_state, robot = self._world_state, self._robots[name]
        touching = robot.model.hand_of(link) if touch_links is None else map(robot.model.link_index, touch_links)
        allowed = frozenset((link, *touching))
        for unit in units:
            part = world_state.fold.units[unit]
            if (hold := world_state.held.get(unit)) and (hold.robot, hold.link, hold.start) == (
                name,
                link,
                world_state.clock.tick,
            ):
                continue
            if hold:
                raise BotrailError(f"{part.name!r} is held by {hold.robot!r} already; detach it first")
            if world_state.is_stowed(unit):
                raise BotrailError(f"{part.name!r} cannot be attached, as it is in the magazine of {part.pool!r}")
            by_friction = bool(robot.gripper and world_state.simulated[unit]) and not rigid
            world_state.held[unit] = hold = Hold(unit, name, link, allowed, by_friction, world_state.clock.tick)
            world_state.changes += 1
            if robot.tracking is not None and robot.tracking.unit == unit:
                robot.tracking.frozen = True
            if not (world_state.simulated[unit] and robot.servoed):
                world_state.take(unit, robot.base + link)
            if self._physics and not by_friction:
                self._physics.grasp(hold)

    def detach(self, units: Iterable[int]) -> None:
        world_state = self._world_state
        for unit in units:
            if unit not in world_state.held:
                if self._let_go_at.get(unit) == world_state.clock.tick:
                    continue
                raise BotrailError(f"{world_state.fold.units[unit].name!r} cannot be detached, as no robot holds it")
            hold = world_state.held.pop(unit)
            self._ended.append(replace(hold, end=world_state.clock.tick))
            self._let_go_at[unit] = world_state.clock.tick
            world_state.leave(unit)
            if self._physics and not hold.by_friction:
                self._physics.release(hold)

    def carried_by(self, robot: RobotRun) -> tuple[Carried, ...]:
        solids, world = self._world_state.solids, self._world_state.frames.world
        return tuple(
            Carried(
                index, hold.link, relative(world[robot.base + hold.link], solids.world.poses[index]), hold.touch_links
            )
            for hold in self._world_state.held.values()
            if hold.robot == robot.name
            for index in solids.of_bodies([hold.unit]).tolist()
            if solids.collides[index]
        )

    def forget(self) -> None:
        self._ended.clear()

    def recorded(self) -> list[Hold]:
        return sorted([*self._ended, *self._world_state.held.values()], key=lambda hold: (hold.start, hold.unit))
