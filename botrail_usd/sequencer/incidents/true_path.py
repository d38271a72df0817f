"""A second look at an overlap between two ticks, along the curve that a planned motion really follows.

Between two ticks the joints are taken to move evenly. With a long tick that cuts the corners of a planned motion.
"""

import math

import numpy as np

from botrail_usd.cell.indices import FrameIndex
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose, compose, invert
from botrail_usd.sequencer.incidents.bodies import Bodies
from botrail_usd.sequencer.incidents.overlap_kernels import GROUND
from botrail_usd.sequencer.incidents.pair_tests import Pair, PairTests, one, shift_between
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# The curve is looked at this often, in seconds.
_STEP = 5e-4


def is_clear_on_true_path(world: WorldState, bodies: Bodies, tests: PairTests, pair: Pair) -> bool:
    """True only if a planned motion alone moved the pair in this tick, and kept it apart."""
    frames = world.frames
    clock = world.clock
    ends = [bodies.of(index) for index in pair]
    robot = next(filter(None, (bodies.robot_of(body) for body in ends if body != GROUND)), None)
    if robot is None or robot.servoed or (move := robot.state.latest_plan) is None:
        return False
    if not move.start < clock.tick <= move.end:
        return False
    others = [body for body in ends if body != GROUND and bodies.robot_of(body) is not robot]
    if any(not np.array_equal(frames.state.previous[body], frames.poses[body]) for body in (robot.base, *others)):
        return False
    state = robot.state
    for share in np.linspace(0.0, 1.0, math.ceil(clock.dt / _STEP) + 1):
        planned = move.sample(move.time_at(clock.tick - 1 + share, clock.dt))
        joints = np.where(move.joints, planned, state.previous + share * (state.positions - state.previous))
        links = robot.kinematics.link_poses(joints, frames.poses[robot.base])
        own, other = (_shift(world, bodies, robot, links, body) for body in ends)
        if tests.overlap(one(pair[0]), one(pair[1]), shift=compose(invert(other), own)):
            return False
    return True


def _shift(world: WorldState, bodies: Bodies, robot: RobotRun, links: Floats, body: int) -> Pose:
    """What takes a body to where it is when the robot's links are at the poses `links`."""
    if body == GROUND or bodies.robot_of(body) is not robot:
        return IDENTITY
    link = body if bodies.is_link(body) else world.carrier_of(FrameIndex(body))
    return shift_between(world.frames.poses[link], links[link - robot.base])
