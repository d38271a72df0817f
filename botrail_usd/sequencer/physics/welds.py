"""Grasps as an engine has them: a part is welded to its link, and passes through that robot."""

from dataclasses import dataclass, field

from botrail_usd.cell.indices import UnitIndex
from botrail_usd.engines.interface import Engine
from botrail_usd.geometry.transforms import Pose, relative
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState


@dataclass
class Welds:
    """The state of the engine's grasps.

    Attributes:
        grips: The pose of each welded unit in its link, as it was when the unit was taken.
        parting: The units that were let go and still pass through a robot, each with that robot's name.
    """

    grips: dict[UnitIndex, Pose] = field(default_factory=dict)
    parting: list[tuple[UnitIndex, str]] = field(default_factory=list)

    def begin(self, engine: Engine, world: WorldState, hold: Hold, robot: RobotRun) -> None:
        unit = hold.unit
        if (unit, robot.name) in self.parting:
            self.parting.remove((unit, robot.name))
        elif world.simulated[unit] or robot.servoed:
            engine.set_ignored(unit, robot.name, True)
        if world.simulated[unit]:
            link = world.fold.link_body(hold.robot, hold.link)
            # A weld sags under its load, and measuring it again at each restore would add that up.
            in_hand = relative(world.frames.pose(link), world.frames.pose(unit))
            engine.grasp(unit, link, self.grips.setdefault(unit, in_hand))

    def end(self, engine: Engine, world: WorldState, unit: UnitIndex, robot: RobotRun) -> None:
        if world.simulated[unit]:
            engine.release(unit)
            del self.grips[unit]
        if world.simulated[unit] or robot.servoed:
            self.parting.append((unit, robot.name))

    def part_ways(self, engine: Engine, world: WorldState) -> None:
        """A released part meets its robot again once it is clear of the fingers, which would otherwise fling it."""
        solids = world.solids
        for unit, name in list(self.parting):
            links = solids.mask(solids.links_of(name))
            own = solids.colliding(solids.of_bodies([unit]))
            if solids.world.first_overlap(own, links) is None:
                self.parting.remove((unit, name))
                engine.set_ignored(unit, name, False)
