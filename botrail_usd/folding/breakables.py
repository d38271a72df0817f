"""Which fixed joints can break in a physics bake. In a kinematic bake each of them holds, and joins one unit."""

from dataclasses import replace

from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.joints import PropJoint
from botrail_usd.folding.units import NO_UNIT, Fold


def why_it_holds(fold: Fold, joint: PropJoint) -> str | None:
    """Why a joint with a break force cannot break, if it cannot. `fold` has every fixed joint holding."""
    for index in {fold.unit_of[node] for node in joint.nodes} - {NO_UNIT}:
        unit = fold.units[index]
        if unit.grasps or unit.mount or unit.pool or unit.mover:
            return "a robot, a device or a source moves its bodies as one"
        if unit.can_ride and fold.cell.devices_of(SuctionCup):
            return "a suction cup may take its bodies as one"
    return None


def breaking_joints(fold: Fold) -> tuple[PropJoint, ...] | None:
    """The cell's joints, of which those that can break no longer count as fixed; None if none can break."""
    breaking = [joint for joint in fold.cell.joints if joint.breakable and why_it_holds(fold, joint) is None]
    if not breaking:
        return None
    # An engine keeps the two bodies from colliding only for as long as the joint holds.
    return tuple(
        replace(joint, freedom=joint.breakable, collides=True) if joint in breaking else joint
        for joint in fold.cell.joints
    )
