"""The force with which a part pulls on a suction cup, from its weight and its acceleration."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.indices import UnitIndex
from botrail_usd.geometry.transforms import Floats, invert, transform_points
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# Until it has been moved this many metres, a part still lies where it was picked.
_LIFTED = 1e-3


@dataclass
class SuctionLoad:
    """A part on a cup. It is followed along the robot's command, so that every engine gives the same answer.

    Attributes:
        link: The link that holds it.
        points: (2, 3): its centre of mass and the cup, in that link's frame.
        track: Where its centre of mass was in the last ticks, at most three, the latest last.
        picked_at: Where that was when it was gripped; None once it has been lifted.
    """

    unit: UnitIndex
    mass: float
    link: int
    points: Floats
    track: list[Floats]
    picked_at: Floats | None = None

    @classmethod
    def of(cls, world: WorldState, robot: RobotRun, unit: UnitIndex, cup: Floats) -> "SuctionLoad":
        inertial = world.inertial_of(unit)
        link = world.state.held[unit].link
        centre = transform_points(world.frames.pose(unit), inertial.centre)
        points = transform_points(
            invert(world.frames.pose(world.fold.link_body(robot.name, link))), np.array([centre, cup])
        )
        load = cls(unit, inertial.mass, link, points, [])
        load.picked_at = load._commanded(world, robot)[0]
        load.track = [load.picked_at]
        return load

    @property
    def is_at_rest(self) -> bool:
        """Whether `force` would give the same again, and change nothing, if the part stayed where it is."""
        return len(self.track) == 3 and all(np.array_equal(point, self.track[0]) for point in self.track)

    def force(self, world: WorldState, robot: RobotRun) -> float:
        """In N. To be called once in each tick. What presses the part against the cup does not count."""
        self.mass = world.state.masses.get(self.unit, self.mass)
        centre, cup = self._commanded(world, robot)
        self.track = [*self.track[-2:], centre]
        if self.picked_at is not None and np.linalg.norm(centre - self.picked_at) > _LIFTED:
            self.picked_at = None
        if self.picked_at is not None or len(self.track) < 3:
            return 0.0
        acceleration = (self.track[2] - 2 * self.track[1] + self.track[0]) / world.clock.dt**2
        needed = self.mass * (acceleration - world.cell.gravity)
        outward = (centre - cup) / max(float(np.linalg.norm(centre - cup)), 1e-9)
        return float(np.linalg.norm(needed - max(needed @ outward, 0.0) * outward))

    def _commanded(self, world: WorldState, robot: RobotRun) -> Floats:
        link = robot.kinematics.link_pose(robot.state.command, self.link, world.frames.pose(robot.base))
        return transform_points(link, self.points)
