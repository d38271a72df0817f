"""What each body of the exported stage is in Isaac Lab, and its name there."""

import keyword
import re
from collections.abc import Collection, Iterable

import numpy as np

from botrail_usd.cell.devices.supply import Source
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.pools import pool_of
from botrail_usd.folding.world import Body
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.transforms import Floats, Pose, make_pose, transform_points
from botrail_usd.isaaclab.tape import Tape
from botrail_usd.usd.simulation.export import ExportedStage

Frame = tuple[str, str | None] | None

# Names that Isaac Lab's scene and observation group have, and those that the generated class bodies use.
_TAKEN = """
    cell terrain class_type num_envs env_spacing lazy_sensor_update replicate_physics filter_collisions clone_in_fabric
    clone_cfg copy replace validate to_dict from_dict concatenate_terms concatenate_dim enable_corruption history_length
    flatten_history_dim sim_utils sensor_signal str int float mro FOLDER CELL AssetBaseCfg ArticulationCfg
    RigidObjectCfg ImplicitActuatorCfg ObservationTermCfg
"""
# Metres of bare floor around a cell, and of air between it and its magazine.
_MARGIN = 1.0


class Layout:
    """`parts`, `belts` and `movers` give the key of each such body. A mover is what the sequencer moves in the bake;
    for a carried robot, its base stands for its anchor. `names` has the cell's name for each key.
    """

    def __init__(self, physical: PhysicalFold, exported: ExportedStage, tape: Tape, *, all_that_can_move: bool) -> None:
        """A closed loop needs `all_that_can_move` as movers, since it may take another way than the bake."""
        self.fold, self.world, self.simulation = fold, world, _ = physical.fold, exported.world, exported.simulation
        self.names: dict[str, str] = {}
        for robot in world.articulations:
            if not robot.model.dof:
                raise BotrailError(
                    f"robot {robot.name!r} has no moving joint, which Isaac Lab needs of an articulation; "
                    "have it follow its plan with set_robot_physics(dynamic=False)"
                )
        self.robots = [self.new_key(robot.name) for robot in world.articulations]
        self.parts = self._keys(index for index, body in enumerate(world.bodies) if body.kind == "dynamic")
        self.belts = self._keys(range(len(fold.body_names), len(world.bodies)))
        self.movers = self._keys(tape.movable if all_that_can_move else tape.moved)
        pools = [pool_of(fold, source) for source in fold.cell.devices_of(Source)]
        self.parked = [unit for pool in pools for unit in pool.parked]
        reach = np.array([_reach(body) for body in world.bodies]).reshape(-1, 1)
        self.low = (tape.low - reach).min(axis=0, initial=0.0) - _MARGIN
        self.high = (tape.high + reach).max(axis=0, initial=0.0) + _MARGIN
        self.magazine = self._stack([unit for pool in pools for unit in pool.slots], reach[:, 0])

    def new_key(self, name: str) -> str:
        """A Python name, like `name`, that nothing else has."""
        base = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_") or "unnamed"
        key = base = f"n{base}" if base[0].isdigit() else base
        count = 1
        while key in self.names or key in _TAKEN.split() or keyword.iskeyword(key):
            count += 1
            key = f"{base}_{count}"
        self.names[key] = name
        return key

    def start_pose(self, body: int) -> Pose:
        return self.magazine[body] if body in self.parked else self.world.bodies[body].pose

    def prim_path(self, body: int) -> str:
        """Of a part, a belt or a mover."""
        robots = zip(self.world.articulations, self.simulation.robots, strict=True)
        anchor = next((paths.anchor for robot, paths in robots if robot.first_body == body), None)
        return anchor or self.simulation.bodies[body]

    def frame(self, body: int) -> Frame:
        """Where Isaac Lab has the body's pose; None for one that never moves."""
        for key, robot in zip(self.robots, self.world.articulations, strict=True):
            if 0 <= body - robot.first_body < len(robot.model.links):
                return key, self.simulation.bodies[body].rpartition("/")[2]
        own = self.parts.get(body) or self.movers.get(body)
        return (own, None) if own else None

    def _keys(self, bodies: Iterable[int]) -> dict[int, str]:
        return {body: self.new_key(self.world.bodies[body].name) for body in bodies}

    def _stack(self, units: Collection[int], reach: Floats) -> dict[int, Pose]:
        """Nothing can be switched off in a clone, so pool members wait below the cell, clear of each other."""
        depth, places = min(self.low[2], self.world.ground or 0.0) - 2 * _MARGIN, {}
        for unit in units:
            places[unit] = make_pose((0.0, 0.0, depth - reach[unit]), self.world.bodies[unit].pose[3:])
            depth -= 2 * reach[unit] + 0.1
        return places


def _reach(body: Body) -> float:
    corners = (transform_points(collider.pose, triangulate(collider.shape)[0]) for collider in body.colliders)
    return max((float(np.linalg.norm(points, axis=1).max()) for points in corners), default=0.0)
