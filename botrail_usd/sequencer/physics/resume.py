"""What a fresh engine needs in order to go on from the middle of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from botrail_usd.engines.interface import Engine
from botrail_usd.engines.prop_joints import joints_at
from botrail_usd.folding.world import Articulation, Body, World
from botrail_usd.geometry.transforms import Bools, Floats, Pose, rotate
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState


class RobotRates(NamedTuple):
    """How an articulation moves: `base` is a (6,) velocity, and `joints` has the rate of each coordinate."""

    base: Floats
    joints: Floats


@dataclass
class Momentum:
    """The velocities that an engine has.

    Attributes:
        units: (units, 6): the velocity of each centre of mass, and then the angular one.
        robots: Those of each articulation.
    """

    units: Floats
    robots: list[RobotRates]

    @classmethod
    def of(cls, engine: Engine, world: World, units: int) -> "Momentum":
        robots = []
        for index, robot in enumerate(world.articulations):
            _, joint_rates = engine.joint_state(index)
            robots.append(RobotRates(engine.velocities[robot.first_body].copy(), joint_rates))
        return cls(engine.velocities[:units].copy(), robots)

    def give(self, engine: Engine, world: World, owned: Bools) -> None:
        for unit in np.flatnonzero(self.units.any(axis=1) & owned[: len(self.units)]).tolist():
            engine.set_velocity(unit, self.units[unit])
        for index, (robot, rates) in enumerate(zip(world.articulations, self.robots, strict=True)):
            if robot.base == "floating" and rates.base.any():
                engine.set_velocity(robot.first_body, rates.base)
            if rates.joints.any():
                engine.set_joint_rates(index, rates.joints)


def world_as_it_stands(start: World, world: WorldState, servoed: Sequence[RobotRun]) -> World:
    """The engine's world `start`, with every body and joint where it is now."""
    bodies = list(start.bodies)
    poses = world.frames.poses
    units = world.fold.units
    for index in range(len(world.fold.body_names)):
        if index >= len(units) or poses[index].tobytes() != units[index].pose.tobytes():
            bodies[index] = replace(bodies[index], pose=poses[index].copy())
    articulations = articulations_as_they_stand(start, servoed)
    return replace(start, bodies=tuple(bodies), articulations=articulations, joints=joints_at(start, poses))


def articulations_as_they_stand(start: World, servoed: Sequence[RobotRun]) -> tuple[Articulation, ...]:
    return tuple(
        replace(
            articulation,
            positions=robot.state.positions,
            passive=robot.state.coordinates[robot.model.dof :],
            powered=robot.state.powered,
        )
        for articulation, robot in zip(start.articulations, servoed, strict=True)
    )


class EnginePoses:
    """Gives the poses of `world_as_it_stands` without making a world, for an engine that is reset."""

    def __init__(self, start: World, world: WorldState) -> None:
        self._frames = world.frames
        self._loaded = np.array([body.pose for body in start.bodies]).reshape(-1, 7)
        self._staged = world.start_poses[: len(world.fold.units)]
        self._bodies = len(world.fold.body_names)

    def now(self) -> Floats:
        """(bodies, 7). A unit that is where the stage has it is where it was loaded, which is on top of its belt."""
        poses = self._loaded.copy()
        poses[: self._bodies] = self._frames.poses[: self._bodies]
        unmoved = np.flatnonzero((poses[: len(self._staged)] == self._staged).all(axis=1))
        poses[unmoved] = self._loaded[unmoved]
        return poses


def at_centre(body: Body, pose: Pose, velocity: Floats, sense: float) -> Floats:
    """From the velocity of a body's origin to that of its centre of mass or, with `sense=-1`, back."""
    lever = rotate(pose, body.inertial.centre) if body.inertial else np.zeros(3)
    return np.concatenate((velocity[:3] + sense * np.cross(velocity[3:], lever), velocity[3:]))
