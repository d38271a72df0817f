"""UsdPhysics joints as the joints of a robot model."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
from pxr import Gf, Usd

from botrail_usd.cell.robot import Joint, JointKind, Mimic
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Pose, compose, invert, make_pose, relative
from botrail_usd.usd.names import from_identifier
from botrail_usd.usd.robots.tree import Branch, Tree
from botrail_usd.usd.robots.units import RobotUnits, first_number
from botrail_usd.usd.schema import applied_schemas, authored, targets
from botrail_usd.usd.space import Placement, StageSpace, as_written

DRIVE_NAMES = {"revolute": "angular", "prismatic": "linear"}

_KINDS: dict[str, JointKind] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "revolute",
    "PhysicsPrismaticJoint": "prismatic",
}
_AXES = {"X": (1.0, 0.0, 0.0), "Y": (0.0, 1.0, 0.0), "Z": (0.0, 0.0, 1.0)}
_DEFAULT_VELOCITY = {"revolute": 2.0, "prismatic": 0.5}
_SECONDS_TO_FULL_SPEED = 0.4
# Exporters write a huge number for "no limit". These are in SI units.
_NO_VELOCITY_LIMIT = 1e3
_NO_LIMIT = 1e15


def read_joints(tree: Tree, placements: list[Placement], space: StageSpace, units: RobotUnits) -> list[Joint]:
    joints = [
        _joint(branch, (branch.parent, child), tree, placements, space, units)
        for child, branch in enumerate(tree.branches, start=1)
    ]
    moving = {joint.path: joint for joint in joints if joint.kind != "fixed"}
    stated = {
        joint.path: _stated_mimic(branch.edge.prim, joint, moving, units)
        for joint, branch in zip(joints, tree.branches, strict=True)
        if joint.kind != "fixed"
    }
    uses = Counter(joint.name for joint in joints)
    for index, joint in enumerate(joints):
        if stated.get(joint.path):
            joints[index] = replace(joint, mimic=_leading_mimic(joint, stated, moving))
        elif joint.kind == "fixed" and uses[joint.name] > 1:
            # Editors call every weld FixedJoint, and nobody needs a weld's name.
            joints[index] = replace(joint, name=joint.path)
    return joints


def _joint(
    branch: Branch, ends: tuple[int, int], tree: Tree, placements: list[Placement], space: StageSpace, units: RobotUnits
) -> Joint:
    prim = branch.edge.prim
    kind = _KINDS.get(prim.GetTypeName())
    if kind is None:
        raise BotrailError(f"{prim.GetPath()}: a {prim.GetTypeName()} cannot be driven; use {', '.join(_KINDS)}")
    frames = []
    for side, link in zip((1, 0) if branch.swapped else (0, 1), ends, strict=True):
        anchor = branch.edge.anchors[side]
        if anchor == tree.links[link]:
            frames.append(_frame(prim, side, placements[link]))
        else:
            placement = space.placement(anchor)
            frames.append(compose(relative(placements[link].pose, placement.pose), _frame(prim, side, placement)))
    joint = Joint(from_identifier(prim.GetName()), str(prim.GetPath()), kind, ends[0], frames[0], invert(frames[1]))
    if kind == "fixed":
        return joint
    lower, upper = _limits(prim, kind, units)
    velocity = units.value(
        kind,
        first_number(
            prim,
            f"physxJointAxis:{DRIVE_NAMES[kind]}:maxJointVelocity",
            "physxJoint:maxJointVelocity",
            "newton:velocityLimit",
        )
        or 0.0,
    )
    if not 0 < velocity < _NO_VELOCITY_LIMIT:
        velocity = _DEFAULT_VELOCITY[kind]
    effort = units.effort(kind, first_number(prim, f"drive:{DRIVE_NAMES[kind]}:physics:maxForce") or 0.0)
    effort = effort or as_written(first_number(prim, "urdf:limit:effort") or 0.0)
    return replace(
        joint,
        axis=_axis(branch, kind, placements[ends[0]]),
        lower=lower,
        upper=upper,
        max_velocity=velocity,
        max_acceleration=velocity / _SECONDS_TO_FULL_SPEED,
        max_effort=effort if 0 < effort < _NO_LIMIT else None,
    )


def _is_mirrored(placement: Placement) -> bool:
    return bool(placement.stretch[0, 0] < 0)


def _frame(prim: Usd.Prim, side: int, body: Placement) -> Pose:
    position, turn = (
        prim.GetAttribute(f"physics:localPos{side}").Get(),
        prim.GetAttribute(f"physics:localRot{side}").Get(),
    )
    is_typed = isinstance(position, Gf.Vec3f | Gf.Vec3d) and isinstance(turn, Gf.Quatf | Gf.Quatd | Gf.Quath)
    if not (is_typed and math.isfinite(sum(position)) and 0 < turn.GetLength() < math.inf):
        raise BotrailError(f"{prim.GetPath()}: localPos{side} {position} and localRot{side} {turn} are not a pose")
    x, y, z = turn.imaginary
    quaternion = (x, -y, -z, turn.real) if _is_mirrored(body) else (x, y, z, turn.real)
    return make_pose(body.stretch @ np.array([as_written(length) for length in position]), quaternion)


def _axis(branch: Branch, kind: JointKind, parent: Placement) -> tuple[float, float, float]:
    """Whichever body is the parent, the value stays that of body1 against body0, as the limits mean it."""
    name = branch.edge.prim.GetAttribute("physics:axis").Get()
    if name not in _AXES:
        raise BotrailError(f"{branch.edge.prim.GetPath()}: physics:axis is {name!r}; use X, Y or Z")
    # A mirror in X reverses a slide along X, and a turn about Y or Z.
    mirrored = _is_mirrored(parent) and (name == "X") == (kind == "prismatic")
    x, y, z = _AXES[name]
    return (0.0 - x, 0.0 - y, 0.0 - z) if branch.swapped != mirrored else (x, y, z)


def _limits(prim: Usd.Prim, kind: JointKind, units: RobotUnits) -> tuple[float, float]:
    def limit(name: str, none: float) -> float:
        stored = first_number(prim, name)
        return none if stored is None or abs(stored) > _NO_LIMIT else units.value(kind, stored)

    lower, upper = limit("physics:lowerLimit", -math.inf), limit("physics:upperLimit", math.inf)
    if lower > upper:
        raise BotrailError(f"{prim.GetPath()}: physics:lowerLimit is above physics:upperLimit; swap or remove them")
    return lower, upper


def _stated_mimic(prim: Usd.Prim, joint: Joint, moving: dict[str, Joint], units: RobotUnits) -> Mimic | None:
    """Its `source` is a path, and may be of a mimic joint itself."""
    for schema in applied_schemas(prim):
        if not schema.startswith("PhysxMimicJointAPI:"):
            continue
        prefix = f"physxMimicJoint:{schema.partition(':')[2]}"
        source = ", ".join(map(str, targets(prim, f"{prefix}:referenceJoint")))
        if source not in moving:
            raise BotrailError(
                f"{joint.path}: {prefix}:referenceJoint is {source or 'empty'}; it must be a moving joint of this robot"
            )
        gearing, offset = first_number(prim, f"{prefix}:gearing"), first_number(prim, f"{prefix}:offset") or 0.0
        gearing = 1.0 if gearing is None else as_written(gearing)
        if not math.isfinite(gearing + offset):
            raise BotrailError(f"{joint.path}: the gearing and offset of {prefix} must be finite")
        ratio = units.size(joint.kind) / units.size(moving[source].kind)
        return Mimic(source, -gearing * ratio, 0.0 - units.value(joint.kind, offset))
    if targets(prim, "newton:mimicJoint") and authored(prim, "newton:mimicEnabled") is not False:
        raise BotrailError(f"{joint.path}: NewtonMimicAPI is not read; state the coupling with PhysxMimicJointAPI")
    return None


def _leading_mimic(joint: Joint, stated: dict[str, Mimic | None], moving: dict[str, Joint]) -> Mimic:
    chain, multiplier, offset = [joint.path], 1.0, 0.0
    while mimic := stated[chain[-1]]:
        if mimic.source in chain:
            raise BotrailError(f"{joint.path}: the joints that it mimics form a ring; one of them must lead")
        multiplier, offset = multiplier * mimic.multiplier, offset + multiplier * mimic.offset
        chain.append(mimic.source)
    return Mimic(moving[chain[-1]].name, multiplier, offset)
