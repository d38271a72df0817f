"""Sets the poses and the velocities of the props that are links, which PhysX moves only through their joints."""

from functools import cached_property

from scipy.spatial.transform import Rotation

from botrail_usd.engines.physx.protocol import Driver, Table
from botrail_usd.engines.prop_joints import joint_change, joint_rate, joint_value
from botrail_usd.folding.world import BodyJoint, World
from botrail_usd.geometry.transforms import Floats
from botrail_usd.usd.simulation.mechanisms import articulated_joints
from botrail_usd.usd.simulation.stage import SimulationStage


class PropLinks:
    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        self._driver = driver
        self._world, self._links = world, stage.prop_links
        self._joints = list(articulated_joints(world).values())
        roots = dict.fromkeys(root for root, _ in self._links.values())
        self._rates: dict[str, Table] = {root: driver.table("ARTICULATION_DOF_VELOCITY", [root]) for root in roots}
        # Undoes the driver's warm-up.
        for table in self._rates.values():
            table.write()

    def take_poses(self, poses: Floats) -> None:
        """Stands at rest, as nearly as the joints allow at the bodies' rows of `poses`."""
        for joint in self._joints:
            table = self._positions[self._links[joint.second][0]]
            if joint.freedom.kind == "spherical":
                turn = Rotation.from_quat(joint_change(self._world, joint, poses)[3:])
                table.values[0, self._columns(table, joint)] = turn.as_rotvec()
            else:
                table.values[0, self._columns(table, joint)] = joint_value(self._world, joint, poses)
        for table in self._rates.values():
            table.values.fill(0.0)
        for table in (*self._positions.values(), *self._rates.values()):
            table.write()

    def take_velocity(self, body: int, poses: Floats, velocities: Floats) -> None:
        """Gives the joints at `body` the rates that the rows of `velocities` call for."""
        table = self._rates[self._links[body][0]]
        table.read()
        for joint in self._joints:
            if body in (joint.first, joint.second):
                table.values[0, self._columns(table, joint)] = joint_rate(self._world, joint, poses, velocities)
        table.write()

    @cached_property
    def _positions(self) -> dict[str, Table]:
        return {root: self._driver.table("ARTICULATION_DOF_POSITION", [root]) for root in self._rates}

    def _columns(self, table: Table, joint: BodyJoint) -> list[int]:
        """A spherical joint has three columns, each with a suffix."""
        name = self._links[joint.second][1]
        return [i for i, column in enumerate(table.joint_names) if column.partition(":")[0] == name]
