"""Sets the velocities of the props that are links, which PhysX moves only through their joints."""

from botrail_usd.engines.physx.protocol import Driver, Table
from botrail_usd.engines.prop_joints import joint_rate
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Floats
from botrail_usd.usd.simulation.mechanisms import articulated_joints
from botrail_usd.usd.simulation.stage import SimulationStage


class PropLinks:
    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        self._world, self._links = world, stage.prop_links
        self._joints = list(articulated_joints(world).values())
        roots = dict.fromkeys(root for root, _ in self._links.values())
        self._rates: dict[str, Table] = {root: driver.table("ARTICULATION_DOF_VELOCITY", [root]) for root in roots}
        # Undoes the driver's warm-up.
        for table in self._rates.values():
            table.write()

    def take_velocity(self, body: int, poses: Floats, velocities: Floats) -> None:
        """Gives the joints at `body` the rates that the rows of `velocities` call for."""
        table = self._rates[self._links[body][0]]
        table.read()
        for joint in self._joints:
            if body in (joint.first, joint.second):
                # A spherical joint has three columns, each with a suffix.
                name = self._links[joint.second][1]
                columns = [i for i, column in enumerate(table.joint_names) if column.partition(":")[0] == name]
                table.values[0, columns] = joint_rate(self._world, joint, poses, velocities)
        table.write()
