"""Where a robot's joints stand on the stage."""

import math

import numpy as np

from botrail_usd.cell.robot import Joint, RobotModel
from botrail_usd.geometry.transforms import Floats, Pose, compose, invert, relative
from botrail_usd.usd.core.units import Placement
from botrail_usd.usd.robots.freedom import read_freedom
from botrail_usd.usd.robots.tree import LinkTree
from botrail_usd.usd.robots.units import RobotUnits, first_number

# Joint frames are single precision, so further digits of a measured value are noise.
_DECIMALS = 6


def posed_positions(
    model: RobotModel, tree: LinkTree, placements: list[Placement], units: list[RobotUnits], *, use_states: bool = True
) -> Floats:
    """Each joint's `PhysicsJointStateAPI` position, or else what its links show, brought within its limits."""
    positions = []
    for child, (joint, branch) in enumerate(zip(model.joints, tree.branches, strict=False), start=1):
        if joint not in model.actuated:
            continue
        state = first_number(branch.edge.prim, f"state:{read_freedom(branch.edge.prim).instance}:physics:position")
        if use_states and state is not None and math.isfinite(state):
            position = units[child - 1].value(joint.kind, state)
        else:
            position = _measured(joint, relative(placements[joint.parent].pose, placements[child].pose))
        positions.append(_clamped(position, joint))
    return np.array(positions, dtype=np.float64)


def _measured(joint: Joint, parent_from_child: Pose) -> float:
    motion = relative(joint.parent_from_joint, compose(parent_from_child, invert(joint.joint_from_child)))
    if joint.kind == "prismatic":
        return round(float(motion[:3] @ joint.axis), _DECIMALS) + 0.0
    angle = math.remainder(2 * math.atan2(motion[3:6] @ joint.axis, motion[6]), math.tau)
    # A pose gives the angle but for whole turns: take the one nearest to the limits.
    turns = round((_clamped(angle, joint) - angle) / math.tau)
    candidates = [round(angle + math.tau * (turns + more), _DECIMALS) + 0.0 for more in (0, -1, 1)]
    return min(candidates, key=lambda value: round(abs(_clamped(value, joint) - value), _DECIMALS - 1))


def _clamped(position: float, joint: Joint) -> float:
    return min(max(position, joint.lower), joint.upper)
