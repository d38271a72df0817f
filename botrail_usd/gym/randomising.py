"""The random start of an episode."""

import numpy as np

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.sequencer.tasks import CellTask


def randomise(live: LiveRollout, task: CellTask, generator: np.random.Generator) -> None:
    """Every number is drawn whether it is used or not, so that a change of one range leaves the others' draws."""
    ranges = task.task
    for unit in task.parts:
        shift = generator.uniform(-ranges.position_noise, ranges.position_noise, 2)
        factor = generator.uniform(*ranges.mass_scale)
        friction = generator.uniform(*(ranges.friction or (0.0, 0.0)))
        _change_physics(live, unit, factor, friction if ranges.friction else None)
        if ranges.position_noise:
            shift_part(live, unit, shift[0], shift[1])
    robot = parts_of(live).rollout.current.robots[task.robot.name]
    shifts = generator.uniform(-ranges.joint_noise, ranges.joint_noise, robot.model.dof)
    if ranges.joint_noise:
        positions = np.clip(robot.state.positions + shifts, robot.kinematics.lower, robot.kinematics.upper)
        live.set_joint_state(positions, robot=robot.name)


def shift_part(live: LiveRollout, unit: UnitIndex, x: float, y: float) -> None:
    """A part that is out of play, or in a hand, stays where it is."""
    world = parts_of(live).rollout.current.world
    if not (world.is_stowed(unit) or unit in world.state.held):
        name = world.fold.units[unit].name
        live.set_pose(name, np.add(live.object_pose(name)[0], (x, y, 0.0)))


def _change_physics(live: LiveRollout, unit: UnitIndex, factor: float, friction: float | None) -> None:
    plant = parts_of(live).rollout.current
    world = plant.world
    mass = None
    if factor != 1.0 and plant.physics and world.simulated[unit]:
        inertial = plant.physics.engine_world.bodies[unit].inertial
        assert inertial is not None
        mass = inertial.mass * factor
    elif factor != 1.0:
        # No engine moves the part, but a suction cup still weighs it.
        world.state.masses[unit] = world.inertial_of(unit).mass * factor
    if plant.physics and (mass is not None or friction is not None):
        live.set_physics(world.fold.units[unit].name, mass, friction)
