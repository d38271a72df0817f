"""The joints that an engine has to hold, between the units that it moves and those that stand."""

from collections.abc import Sequence

from botrail_usd.errors import BotrailError
from botrail_usd.folding.units import NO_UNIT, Fold, moving_joints
from botrail_usd.folding.world import GROUND, BodyJoint


def fold_joints(fold: Fold, dynamic: Sequence[bool]) -> tuple[BodyJoint, ...]:
    """`dynamic` is by unit. A joint with no dynamic side does nothing, and is left out."""
    joints = []
    for joint in moving_joints(fold.cell):
        ends = [fold.unit_of[node] for node in joint.nodes if fold.unit_of[node] != NO_UNIT]
        if not any(dynamic[end] for end in ends):
            continue
        if joint.freedom is None:
            raise BotrailError(f"{joint.path}: {joint.fault}")
        if len(ends) > len(set(ends)):
            if joint.breakable:
                # Something else holds its two sides together.
                continue
            raise BotrailError(
                f"{joint.path}: both its sides are in the rigid unit {fold.units[ends[0]].name!r}; "
                "give each its own RigidBodyAPI, and no fixed joint to the other"
            )
        for unit in (fold.units[end] for end in ends):
            if unit.grasps or unit.mount or unit.pool:
                raise BotrailError(
                    f"{joint.path}: {unit.name!r} is attached to a robot, moved by a device or fed by a source, which "
                    "a jointed prop cannot be under physics; make the joint a fixed one, or leave the prop alone"
                )
        first, second = (end if end != GROUND and dynamic[end] else GROUND for end in (GROUND, *ends)[-2:])
        holder = next((end for end in ends if joint.breakable and not dynamic[end]), None)
        if second == GROUND:
            joints.append(BodyJoint(joint.path, GROUND, first, joint.freedom.reversed(), holder))
        else:
            joints.append(BodyJoint(joint.path, first, second, joint.freedom, holder))
    return tuple(joints)


def joint_reasons(fold: Fold) -> dict[int, list[str]]:
    """What joins each jointed unit, in words."""
    reasons: dict[int, list[str]] = {}
    for joint in moving_joints(fold.cell):
        ends = [fold.unit_of[node] for node in joint.nodes if fold.unit_of[node] != NO_UNIT]
        names = [fold.units[end].name for end in ends]
        for end, other in zip(ends, names[::-1] if len(ends) == 2 else ["the world"], strict=False):
            kind = f"{joint.freedom.kind} joint" if joint.freedom else "joint"
            if joint.breakable:
                kind = f"breakable {kind}"
            reasons.setdefault(end, []).append(f"{kind} to {other}")
    return reasons
