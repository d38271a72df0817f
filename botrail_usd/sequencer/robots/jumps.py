"""Puts a robot's joints somewhere at once, with all that the robot carries."""

import numpy as np

from botrail_usd.cell.indices import FrameIndex
from botrail_usd.geometry.transforms import Bools, Floats, compose, relative
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.robots.run import RobotRun

# The time over which the rates of a loop's passive joints are worked out, in seconds.
_MOMENT = 1e-6


def set_joint_state(plant: Plant, robot: RobotRun, placed: Bools, goal: Floats, sped: Bools, rates: Floats) -> None:
    """The `placed` joints go to their entries of `goal`. The `sped` ones get their entries of `rates`.

    Every array is (dof,). If it raises, it has changed nothing.
    """
    for joint, value, is_placed in zip(robot.model.actuated, goal, placed, strict=True):
        if is_placed:
            joint.check(value)
    world = plant.world
    frames = world.frames
    physics = plant.physics
    state = robot.state
    rates_now = physics.coordinate_rates(robot)[: robot.model.dof] if physics and robot.servoed else robot.rates
    rates = np.where(sped, rates, rates_now)
    coordinate_rates = _coordinate_rates(robot, np.where(placed, goal, state.positions), rates)
    before = frames.poses.copy()
    robot.jump(placed, goal)
    frames.update()
    for unit in world.state.held:
        # What the engine holds rides no frame.
        link = world.carrier_of(unit)
        if frames.parent_of(unit) != link and not np.array_equal(before[link], frames.pose(link)):
            frames.jump(unit, compose(frames.pose(link), relative(before[link], before[unit])))
    jumped = np.flatnonzero((frames.poses != before).any(axis=1))
    frames.state.previous[jumped] = frames.poses[jumped]
    state.previous = state.positions - rates * world.clock.dt
    state.moved_in = world.clock.tick
    world.state.jumped.update(map(FrameIndex, jumped.tolist()))
    world.record(jump=True)
    plant.watch.speeds.jumped(robot, placed)
    for device in plant.devices.by_name.values():
        device.robot_jumped(robot.name)
    if physics:
        physics.move_robot(robot, jumped, coordinate_rates)
    plant.sense_edit()


def _coordinate_rates(robot: RobotRun, positions: Floats, rates: Floats) -> Floats:
    """The joints' `rates`, and then those of the passive joints."""
    if not robot.model.loops:
        return rates
    now = robot.kinematics.coordinates(positions)
    return (robot.kinematics.coordinates(positions + rates * _MOMENT) - now) / _MOMENT
