"""What the robots hold."""

from collections.abc import Iterable
from dataclasses import replace

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import relative
from botrail_usd.motion.planner import Carried
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.physics import PhysicsLink
from botrail_usd.sequencer.robot import RobotRun


class Grasps:
    def __init__(self, floor: Floor, physics: PhysicsLink | None) -> None:
        self._floor, self._physics = floor, physics
        self.held: dict[int, Hold] = {}
        self._ended: list[Hold] = []

    def attach(self, units: Iterable[int], robot: RobotRun, link: int, touch_links: Iterable[str] | None) -> None:
        floor, model = self._floor, robot.model
        touching = model.subtree(model.rigid_root(link)) if touch_links is None else map(model.link_index, touch_links)
        allowed = frozenset((link, *touching))
        for unit in units:
            if unit in self.held:
                holder = self.held[unit].robot
                raise BotrailError(f"{floor.fold.units[unit].name!r} is held by {holder!r} already; detach it first")
            self.held[unit] = Hold(unit, robot.name, link, allowed, floor.clock.tick)
            if robot.tracking is not None and robot.tracking.unit == unit:
                robot.tracking.frozen = True
            if not (floor.simulated[unit] and robot.servoed):
                floor.take(unit, robot.base + link)
            if self._physics:
                self._physics.grasp(unit, robot, link)

    def detach(self, units: Iterable[int]) -> None:
        for unit in units:
            if unit not in self.held:
                raise BotrailError(f"{self._floor.fold.units[unit].name!r} cannot be detached, as no robot holds it")
            hold = self.held.pop(unit)
            self._ended.append(replace(hold, end=self._floor.clock.tick))
            self._floor.leave(unit)
            if self._physics:
                self._physics.release(unit, hold.robot)

    def carried_by(self, robot: RobotRun) -> tuple[Carried, ...]:
        solids, world = self._floor.solids, self._floor.frames.world
        return tuple(
            Carried(
                index, hold.link, relative(world[robot.base + hold.link], solids.world.poses[index]), hold.touch_links
            )
            for hold in self.held.values()
            if hold.robot == robot.name
            for index in solids.of_bodies([hold.unit]).tolist()
            if solids.collides[index]
        )

    def recorded(self) -> list[Hold]:
        return sorted([*self._ended, *self.held.values()], key=lambda hold: (hold.start, hold.unit))
