"""Grasps as an engine has them: a part is welded to its link, and passes through that robot."""

from botrail_usd.engines.interface import Engine
from botrail_usd.geometry.transforms import Pose, relative
from botrail_usd.recording.recording import Hold
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState


class Welds:
    """`parting` has the units that were let go, and still pass through the robot named beside them."""

    def __init__(self) -> None:
        self.parting: list[tuple[int, str]] = []
        self._grips: dict[int, Pose] = {}

    def begin(self, engine: Engine, world_state: WorldState, hold: Hold, robot: RobotRun) -> None:
        unit = hold.unit
        if (unit, robot.name) in self.parting:
            self.parting.remove((unit, robot.name))
        elif world_state.simulated[unit] or robot.servoed:
            engine.set_ignored(unit, robot.name, True)
        if world_state.simulated[unit]:
            carrier = robot.base + hold.link
            # A weld sags under its load, and measuring it again at each restore would add that up.
            in_hand = relative(world_state.frames.world[carrier], world_state.frames.world[unit])
            engine.grasp(unit, carrier, self._grips.setdefault(unit, in_hand))

    def end(self, engine: Engine, world_state: WorldState, unit: int, robot: RobotRun) -> None:
        if world_state.simulated[unit]:
            engine.release(unit)
            del self._grips[unit]
        if world_state.simulated[unit] or robot.servoed:
            self.parting.append((unit, robot.name))

    def part_ways(self, engine: Engine, world_state: WorldState) -> None:
        """A released part meets its robot again once it is clear of the fingers, which would otherwise fling it."""
        solids = world_state.solids
        for unit, name in list(self.parting):
            mask = solids.mask(solids.links_of(name))
            own = solids.of_bodies([unit])
            if solids.world.first_overlap(own[solids.collides[own]], mask) is None:
                self.parting.remove((unit, name))
                engine.set_ignored(unit, name, False)
