"""Where a robot's joints to the world are."""

import math

import numpy as np
from pxr import Usd

from botrail_usd.geometry.transforms import Pose, compose, invert, relative
from botrail_usd.usd.core.units import Placement, StageSpace
from botrail_usd.usd.robots.freedom import read_freedom
from botrail_usd.usd.robots.graph import JointEdge, is_body
from botrail_usd.usd.robots.joints import joint_frame
from botrail_usd.usd.robots.tree import LinkTree
from botrail_usd.usd.robots.units import RobotUnits, first_number

# A joint's two frames meet if they are this close, in metres and in half radians.
_GAP, _TWIST = 1e-3, 1e-2


def world_link_placement(root: Usd.Prim, tree: LinkTree, space: StageSpace) -> Placement:
    """The bare link that stands for the world is at the robot's root, and upright if that is not turned."""
    placement = space.placement(tree.scope if is_body(root) else root)
    placement.pose = compose(placement.pose, invert(space.pose(root.GetStage().GetPseudoRoot())))
    return placement


def ground_frames(tree: LinkTree, space: StageSpace) -> dict[JointEdge, Pose]:
    """The pose of the world's side of each joint to the world.

    A side with no target is in the stage's axes, and stays behind when a station is placed. So where the joints miss
    their links, they are read in the axes of a prim above the robot in which they meet them.
    """
    stage = tree.scope.GetStage()
    above = [stage.GetPseudoRoot(), *map(stage.GetPrimAtPath, tree.scope.GetPath().GetPrefixes())]
    # Exporters often leave a weld's world side at the origin, so the link's side says where it is.
    welds = [edge for edge in tree.grounds if read_freedom(edge.prim).is_weld]
    frames = {edge: _frame(edge, 1 - edge.bodies.index(None), above[0], space) for edge in welds}
    others = [edge for edge in tree.grounds if edge not in welds]
    untied = [edge for edge in others if None in edge.anchors]
    meeting = [prim for prim in above if all(_meets(edge, prim, space) for edge in untied)]
    world = max(meeting, key=lambda prim: _fitness(untied, prim, space), default=above[0])
    return frames | {edge: _frame(edge, edge.bodies.index(None), world, space) for edge in others}


def _frame(edge: JointEdge, side: int, world: Usd.Prim, space: StageSpace) -> Pose:
    anchor = space.placement(edge.anchors[side] or world)
    return compose(anchor.pose, joint_frame(edge.prim, side, anchor))


def _motion(edge: JointEdge, world: Usd.Prim, space: StageSpace) -> Pose:
    """From the joint's first frame to its second."""
    return relative(_frame(edge, 0, world, space), _frame(edge, 1, world, space))


def _meets(edge: JointEdge, world: Usd.Prim, space: StageSpace) -> bool:
    """Whether the joint's two frames differ only in what it leaves free."""
    freedom = read_freedom(edge.prim)
    miss = _motion(edge, world, space)[:6]
    if freedom.is_ball:
        miss[3:] = 0.0
    else:
        miss["XYZ".index(freedom.axis) + (3 if freedom.kind == "revolute" else 0)] = 0.0
    return bool(np.linalg.norm(miss[:3]) < _GAP and np.linalg.norm(miss[3:]) < _TWIST)


def _fitness(edges: list[JointEdge], world: Usd.Prim, space: StageSpace) -> tuple[bool, bool]:
    """A station that is moved along a joint's axis meets it in the stage's axes too, but at another value.

    Returns whether the joints stand where they were made, in an asset's axes, and whether they are within their limits.
    """
    is_as_made = world.HasAuthoredReferences() or world.HasAuthoredPayloads()
    is_within = True
    for edge in edges:
        freedom = read_freedom(edge.prim)
        if freedom.is_ball:
            continue
        axis = "XYZ".index(freedom.axis)
        motion = _motion(edge, world, space)
        if freedom.kind == "revolute":
            angle = math.degrees(2 * math.atan2(motion[3 + axis], motion[6]))
            values = [angle + 360.0 * turns for turns in (-1, 0, 1)]
            slack = math.degrees(_TWIST)
        else:
            metres = RobotUnits.of(edge.prim.GetParent(), space).metres
            values = [motion[axis] / metres]
            slack = _GAP / metres
        stated = first_number(edge.prim, f"state:{freedom.instance}:physics:position") or 0.0
        lower, upper = (first_number(edge.prim, name) for name in freedom.limits)
        is_as_made &= any(abs(value - stated) < slack for value in values)
        if lower is not None and upper is not None:
            is_within &= any(lower - slack <= value <= upper + slack for value in values)
    return bool(is_as_made), is_within
