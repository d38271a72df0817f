"""What a fresh engine needs in order to go on from the middle of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from botrail_usd.engines.interface import Engine
from botrail_usd.engines.prop_joints import joints_at
from botrail_usd.folding.world import Body, World
from botrail_usd.geometry.transforms import Bools, Floats, Pose, rotate
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState


@dataclass
class Momentum:
    """The velocities of the units and, for each articulation, of its base and its joints."""

    units: Floats
    robots: list[tuple[Floats, Floats]]

    @classmethod
    def of(cls, engine: Engine, world: World, units: int) -> "Momentum":
        robots = enumerate(world.articulations)
        rates = [(engine.velocities[robot.first_body].copy(), engine.joint_state(index)[1]) for index, robot in robots]
        return cls(engine.velocities[:units].copy(), rates)

    def give(self, engine: Engine, world: World, owned: Bools) -> None:
        for unit in np.flatnonzero(self.units.any(axis=1) & owned[: len(self.units)]).tolist():
            engine.set_velocity(unit, self.units[unit])
        for index, (robot, (base, rates)) in enumerate(zip(world.articulations, self.robots, strict=True)):
            if robot.base == "floating" and base.any():
                engine.set_velocity(robot.first_body, base)
            if rates.any():
                engine.set_joint_rates(index, rates)


def world_as_it_stands(world: World, world_state: WorldState, servoed: Sequence[RobotRun]) -> World:
    bodies, poses, units = list(world.bodies), world_state.frames.world, world_state.fold.units
    for index in range(len(world_state.fold.body_names)):
        if index >= len(units) or poses[index].tobytes() != units[index].pose.tobytes():
            bodies[index] = replace(bodies[index], pose=poses[index].copy())
    robots = zip(world.articulations, servoed, strict=True)
    articulations = tuple(replace(each, positions=run.positions, powered=run.powered) for each, run in robots)
    return replace(world, bodies=tuple(bodies), articulations=articulations, joints=joints_at(world, poses))


def at_centre(body: Body, pose: Pose, velocity: Floats, sense: float) -> Floats:
    """From the velocity of a body's origin to that of its centre of mass or, with `sense=-1`, back."""
    lever = rotate(pose, body.inertial.centre) if body.inertial else np.zeros(3)
    return np.concatenate((velocity[:3] + sense * np.cross(velocity[3:], lever), velocity[3:]))
