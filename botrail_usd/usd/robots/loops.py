"""The joints of a robot that has closed loops, or joints that hang from the world."""

import math
from dataclasses import replace

import numpy as np
from pxr import Usd

from botrail_usd.cell.joints import Spring
from botrail_usd.cell.robot import Joint, Loop, RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import relative
from botrail_usd.motion.mobility import with_passive_joints
from botrail_usd.usd.core.schema import applied_schemas, authored
from botrail_usd.usd.core.units import Placement, StageSpace, as_written
from botrail_usd.usd.robots.freedom import read_freedom
from botrail_usd.usd.robots.grounds import ground_frames
from botrail_usd.usd.robots.joints import read_joints
from botrail_usd.usd.robots.positions import posed_positions
from botrail_usd.usd.robots.tree import LinkTree, TreeJoint
from botrail_usd.usd.robots.units import NO_LIMIT, NO_VELOCITY_LIMIT, RobotUnits, first_number

_VELOCITY_LIMITS = (":maxJointVelocity", ":velocityLimit", ":maxActuatorVelocity", ":limit:velocity")


def read_joints_and_loops(
    tree: LinkTree, placements: list[Placement], space: StageSpace, units: list[RobotUnits]
) -> tuple[list[Joint], list[Loop]]:
    """The joints of the tree, and the loops. `units` has an entry for each of the tree's branches."""
    branches = [*tree.branches, *(closure.branch for closure in tree.closures)]
    held = [closure.held for closure in tree.closures]
    # A closing joint is read as a branch that leads to a second copy of the link that it holds.
    whole = replace(tree, links=[*tree.links, *(tree.links[link] for link in held)], branches=[*map(_tied, branches)])
    all_units = [*units, *_closing_units(tree, space)]
    joints = read_joints(whole, [*placements, *(placements[link] for link in held)], space, all_units)
    grounded = [index for index, branch in enumerate(branches) if None in branch.edge.bodies]
    frames = ground_frames(tree, space) if grounded else {}
    for index in grounded:
        on_base = relative(placements[0].pose, frames[branches[index].edge])
        joints[index] = replace(joints[index], parent_from_joint=on_base)
    loops = [
        Loop(str(closure.excluded.GetPath()), joint, closure.held, read_freedom(closure.branch.edge.prim).is_ball)
        for closure, joint in zip(tree.closures, joints[len(tree.branches) :], strict=True)
    ]
    return joints[: len(tree.branches)], loops


def with_loops_closed(
    model: RobotModel, tree: LinkTree, placements: list[Placement], space: StageSpace, units: list[RobotUnits]
) -> RobotModel:
    """The model, which has loops, with the joints that they move marked as passive."""
    prims = [branch.edge.prim for branch in (*tree.branches, *(closure.branch for closure in tree.closures))]
    joints = [*model.joints, *(loop.joint for loop in model.loops)]
    drives, unlimited = {}, set()
    for joint, prim, own_units in zip(joints, prims, [*units, *_closing_units(tree, space)], strict=True):
        if joint.kind != "fixed" and (drive := _stated_drive(prim, joint, own_units)):
            drives[joint.path] = drive
        if joint.kind != "fixed" and not _states_velocity(prim, joint, own_units):
            unlimited.add(joint.path)
    poses = [posed_positions(model, tree, placements, units, use_states=use) for use in (True, False)]
    model = with_passive_joints(model, [*poses, np.zeros(model.dof)], drives)
    _check_springs(model, tree.scope.GetStage())
    passive = {joint.name for joint in model.joints if joint.passive}

    def unbraked(joint: Joint) -> Joint:
        """The default limits are those of a motor, and would slow down the joints that this one follows."""
        if not (joint.passive or (joint.mimic and joint.mimic.source in passive)):
            return joint
        velocity = math.inf if joint.path in unlimited else joint.max_velocity
        return replace(joint, max_velocity=velocity, max_acceleration=math.inf)

    return replace(model, joints=tuple(map(unbraked, model.joints)))


def _tied(branch: TreeJoint) -> TreeJoint:
    """A side with no target is given the stage, so that the joint can be read."""
    stage = branch.edge.prim.GetStage().GetPseudoRoot()
    return replace(branch, edge=replace(branch.edge, anchors=tuple(anchor or stage for anchor in branch.edge.anchors)))


def _closing_units(tree: LinkTree, space: StageSpace) -> list[RobotUnits]:
    return [RobotUnits.of(tree.unit_scope(each.held, each.branch.edge.prim), space) for each in tree.closures]


def _stated_drive(prim: Usd.Prim, joint: Joint, units: RobotUnits) -> Spring | None:
    instance = read_freedom(prim).instance
    if f"PhysicsDriveAPI:{instance}" not in applied_schemas(prim):
        return None

    def number(name: str, default: float = 0.0) -> float:
        stated = first_number(prim, f"drive:{instance}:physics:{name}")
        return default if stated is None else as_written(stated)

    stiffness, damping = (
        units.effort(joint.kind, number(name)) / units.size(joint.kind) for name in ("stiffness", "damping")
    )
    position, velocity = (units.value(joint.kind, number(name)) for name in ("targetPosition", "targetVelocity"))
    cap = number("maxForce", math.inf)
    if min(stiffness, damping, cap) < 0 or not math.isfinite(stiffness + damping + position + velocity):
        raise BotrailError(f"{joint.path}: its drive's gains and targets must be finite, and no gain or cap below zero")
    return Spring(stiffness, damping, position, velocity, units.effort(joint.kind, cap) if cap < NO_LIMIT else math.inf)


def _check_springs(model: RobotModel, stage: Usd.Stage) -> None:
    for loop in model.loops:
        for joint in (loop.joint, *(model.joints[k] for k in model.loop_joints(loop))):
            prim = stage.GetPrimAtPath(joint.path)
            if joint.spring and authored(prim, f"drive:{read_freedom(prim).instance}:physics:type") == "acceleration":
                raise BotrailError(
                    f"{loop.path}: in the loop that this joint closes, the weak drive of {joint.name} is a spring, "
                    "which cannot be of type acceleration; make it a force drive, or remove its gains"
                )


def _states_velocity(prim: Usd.Prim, joint: Joint, units: RobotUnits) -> bool:
    for name in prim.GetAuthoredPropertyNames():
        if name.endswith(_VELOCITY_LIMITS):
            unit = 1.0 if name.startswith("urdf:") else units.size(joint.kind)
            if 0 < (first_number(prim, name) or 0.0) * unit < NO_VELOCITY_LIMIT:
                return True
    return False
