"""Whether a robot can stand where it is and reach its goals, and how near its joints then are to their limits."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.mounts import OnLink
from botrail_usd.cell.robot import PlacedRobot, RobotModel
from botrail_usd.folding.goals import fixed_goals, goals_at_start
from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.meshes import joint_bounds
from botrail_usd.geometry.transforms import Floats, relative
from botrail_usd.motion.ik import solve_ik
from botrail_usd.motion.kinematics import Kinematics

# A base may be modelled this far into what it is bolted to, in m.
_SUNK = 0.01


class JointMargin(NamedTuple):
    margin: float
    joint: str


class GoalReach(NamedTuple):
    """`miss` names a goal that is out of reach. Unless that `is_certain`, it may be elsewhere when its time comes."""

    margin: JointMargin | None
    miss: str | None = None
    is_certain: bool = True


def reach_of(fold: Fold, robot: PlacedRobot, programs: Sequence[str]) -> GoalReach:
    """For the motions that the `programs` run, or with none for all."""
    actions = (action for name in programs for action in fold.cell.programs[name].actions)
    run = (
        {action.name for action in actions if isinstance(action, terms.Motion)} if programs else set(fold.cell.motions)
    )
    kinematics = Kinematics(robot.model)
    base_moves = robot.floating or robot.path in fold.cell.mounts
    reached: list[Floats] = []
    doubt = None
    for motion in (each for each in fold.cell.motions.values() if each.robot == robot.name and each.name in run):
        seed = robot.positions
        for waypoint in motion.waypoints:
            if (joints := waypoint.joints_after(seed)) is not None:
                reached.append(joints)
                seed = joints
                continue
            is_fixed = not base_moves and any(fixed_goals(fold, waypoint))
            start = seed if waypoint.configuration is None else waypoint.configuration
            for place, goal in goals_at_start(waypoint):
                assert goal.target is not None
                target = relative(robot.base_pose, goal.target)
                found = solve_ik(kinematics, robot.model.tool_link, target[:3], target[3:], start)
                if not found.converged:
                    short = f"{found.pos_error * 1000:.0f} mm and {math.degrees(found.rot_error):.0f} degrees"
                    miss = f"motion {motion.name!r}{place} is out of reach, by {short}"
                    if is_fixed:
                        return GoalReach(None, miss)
                    doubt = doubt or f"{miss}, with everything where it starts"
                    break
                seed = np.array(found.q)
                reached.append(seed)
    if doubt:
        return GoalReach(None, doubt, is_certain=False)
    return GoalReach(least_margin(robot.model, np.array(reached)) if reached else None)


def standing_clash(fold: Fold, robot: PlacedRobot, along: Iterable[str]) -> str | None:
    """Where its base, or one of the things `along`, stands in something else. No bake says so, as neither moves."""
    solids, tree = Solids(fold), fold.cell.tree
    links = solids.links_of(robot.name)
    moved = [solids.object_of_node[node] for name in along for node in tree.obstacles_under(tree.find(name))]
    base = [links[link] for link in range(len(links)) if robot.model.rigid_root(link) == 0]
    own = solids.colliding(np.array([*moved, *base], dtype=np.int64))
    held = (i for i, unit in enumerate(fold.units) if isinstance(unit.mount, OnLink) and unit.mount.robot == robot.name)
    absent = solids.of_bodies(np.array([*held, *(i for i, unit in enumerate(fold.units) if unit.pool)], dtype=np.int64))
    others = solids.collides & ~solids.walkable & ~solids.mask(np.concatenate([own, links, absent]))
    pair = solids.world.first_overlap(own, others, _SUNK)
    return pair and f"{solids.names[pair[0]]!r} stands in {solids.names[pair[1]]!r}"


def lowest_point(fold: Fold, name: str) -> float:
    """Of an obstacle or a group; infinity for a frame."""
    tree = fold.cell.tree
    nodes = (tree.nodes[index] for index in tree.obstacles_under(tree.find(name)))
    placed = [(node.collider, node.pose) for node in nodes if node.collider]
    return float(joint_bounds(placed)[0][2]) if placed else math.inf


def least_margin(model: RobotModel, positions: Floats) -> JointMargin | None:
    """Over (n, dof) `positions`, of the joints that move the tool. Those that slide count only if none turns."""
    moving = {model.joints[index].leader for index in model.joints_above(model.tool_link)}
    found: dict[str, list[JointMargin]] = {"revolute": [], "prismatic": []}
    for joint, column in zip(model.actuated, positions.T, strict=True):
        margin = min(float(column.min()) - joint.lower, joint.upper - float(column.max()))
        if joint.name in moving and math.isfinite(margin):
            found[joint.kind].append(JointMargin(margin, joint.name))
    return min(found["revolute"] or found["prismatic"], default=None)
