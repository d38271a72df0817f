"""UsdPhysics joints as the joints of a robot model."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
from pxr import Gf, Sdf, Usd

from botrail_usd.cell.robot import Joint, Mimic
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Pose, compose, invert, make_pose, relative
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.core.schema import applied_schemas, authored, plain, resolved, targets
from botrail_usd.usd.core.units import Placement, StageSpace, as_written
from botrail_usd.usd.robots.freedom import JointFreedom, read_freedom
from botrail_usd.usd.robots.naming import distinct_names
from botrail_usd.usd.robots.resistance import with_resistance
from botrail_usd.usd.robots.tree import LinkTree, TreeJoint
from botrail_usd.usd.robots.units import NO_LIMIT, NO_VELOCITY_LIMIT, RobotUnits, first_number

_AXES = {"X": (1.0, 0.0, 0.0), "Y": (0.0, 1.0, 0.0), "Z": (0.0, 0.0, 1.0)}
_DEFAULT_VELOCITY = {"revolute": 2.0, "prismatic": 0.5}
SECONDS_TO_FULL_SPEED = 0.4


def read_joints(tree: LinkTree, placements: list[Placement], space: StageSpace, units: list[RobotUnits]) -> list[Joint]:
    """`units` has an entry for each of the tree's branches."""
    joints = [
        _joint(branch, (branch.parent, child), tree, placements, space, units[child - 1])
        for child, branch in enumerate(tree.branches, start=1)
    ]
    names = iter(distinct_names([Sdf.Path(joint.path) for joint in joints if joint.kind != "fixed"]))
    joints = [joint if joint.kind == "fixed" else replace(joint, name=next(names)) for joint in joints]
    moving = {joint.path: joint for joint in joints if joint.kind != "fixed"}
    stated = {
        joint.path: _stated_mimic(branch.edge.prim, joint, moving, own_units)
        for joint, branch, own_units in zip(joints, tree.branches, units, strict=True)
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
    branch: TreeJoint,
    ends: tuple[int, int],
    tree: LinkTree,
    placements: list[Placement],
    space: StageSpace,
    units: RobotUnits,
) -> Joint:
    prim = branch.edge.prim
    freedom = read_freedom(prim)
    kind = freedom.kind
    frames = []
    for side, link in zip((1, 0) if branch.swapped else (0, 1), ends, strict=True):
        anchor = branch.edge.anchors[side]
        if anchor == tree.links[link]:
            frames.append(joint_frame(prim, side, placements[link]))
        else:
            placement = space.placement(anchor)
            frames.append(compose(relative(placements[link].pose, placement.pose), joint_frame(prim, side, placement)))
    joint = Joint(from_identifier(prim.GetName()), str(prim.GetPath()), kind, ends[0], frames[0], invert(frames[1]))
    if kind == "fixed":
        return joint
    lower, upper = _limits(prim, freedom, units)
    joint = with_resistance(joint, prim, freedom, units)
    stated_velocity = _max_velocity(prim, freedom, units)
    velocity = stated_velocity or _DEFAULT_VELOCITY[kind]
    return replace(
        joint,
        axis=_axis(branch, freedom, placements[ends[0]]),
        lower=lower,
        upper=upper,
        max_velocity=velocity,
        velocity_is_stated=stated_velocity is not None,
        max_acceleration=velocity / SECONDS_TO_FULL_SPEED,
        max_effort=_max_effort(prim, freedom, units),
    )


def _max_velocity(prim: Usd.Prim, freedom: JointFreedom, units: RobotUnits) -> float | None:
    names = (
        f"physxJointAxis:{freedom.instance}:maxJointVelocity",
        "physxJoint:maxJointVelocity",
        "newton:velocityLimit",
        f"physxDrivePerformanceEnvelope:{freedom.instance}:maxActuatorVelocity",
    )
    stated = [units.value(freedom.kind, _amount(prim, name)) for name in names]
    stated.append(as_written(_amount(prim, "urdf:limit:velocity")))
    return next((speed for speed in stated if 0 < speed < NO_VELOCITY_LIMIT), None)


def _max_effort(prim: Usd.Prim, freedom: JointFreedom, units: RobotUnits) -> float | None:
    stated = (
        units.effort(freedom.kind, _amount(prim, f"drive:{freedom.instance}:physics:maxForce")),
        as_written(_amount(prim, "urdf:limit:effort")),
        as_written(_amount(prim, "mjc:actuatorfrcrange:max")),
    )
    return next((effort for effort in stated if 0 < effort < NO_LIMIT), None)


def _amount(prim: Usd.Prim, name: str) -> float:
    """Zero where there is no limit."""
    stated = first_number(prim, name) or 0.0
    return stated if abs(stated) < NO_LIMIT else 0.0


def joint_frame(prim: Usd.Prim, side: int, body: Placement) -> Pose:
    position, turn = resolved(prim, f"physics:localPos{side}"), resolved(prim, f"physics:localRot{side}")
    is_typed = isinstance(position, Gf.Vec3f | Gf.Vec3d) and isinstance(turn, Gf.Quatf | Gf.Quatd | Gf.Quath)
    if not (is_typed and math.isfinite(sum(plain(position))) and 0 < turn.GetLength() < math.inf):
        raise BotrailError(f"{prim.GetPath()}: localPos{side} {position} and localRot{side} {turn} are not a pose")
    x, y, z = plain(turn.imaginary)
    quaternion = (x, -y, -z, turn.real) if body.is_mirrored else (x, y, z, turn.real)
    return make_pose(body.stretch @ np.array([as_written(length) for length in plain(position)]), quaternion)


def _axis(branch: TreeJoint, freedom: JointFreedom, parent: Placement) -> tuple[float, float, float]:
    """Whichever body is the parent, the value stays that of body1 against body0, as the limits mean it."""
    # A mirror in X reverses a slide along X, and a turn about Y or Z.
    mirrored = parent.is_mirrored and (freedom.axis == "X") == (freedom.kind == "prismatic")
    x, y, z = _AXES[freedom.axis]
    return (0.0 - x, 0.0 - y, 0.0 - z) if branch.swapped != mirrored else (x, y, z)


def _limits(prim: Usd.Prim, freedom: JointFreedom, units: RobotUnits) -> tuple[float, float]:
    def limit(name: str, none: float) -> float:
        stored = first_number(prim, name)
        return none if stored is None or abs(stored) > NO_LIMIT else units.value(freedom.kind, stored)

    lower, upper = limit(freedom.limits[0], -math.inf), limit(freedom.limits[1], math.inf)
    if lower > upper:
        raise BotrailError(f"{prim.GetPath()}: physics:lowerLimit is above physics:upperLimit; swap or remove them")
    return lower, upper


def _stated_mimic(prim: Usd.Prim, joint: Joint, moving: dict[str, Joint], units: RobotUnits) -> Mimic | None:
    """Its `source` is a path, and may be of a mimic joint itself."""
    instances = [name.partition(":")[2] for name in applied_schemas(prim) if name.startswith("PhysxMimicJointAPI:")]
    is_newton = "NewtonMimicAPI" in applied_schemas(prim) or targets(prim, "newton:mimicJoint")
    if instances:
        # PhysX holds `value + gearing * source + offset` at zero.
        sign, names = -1.0, [f"physxMimicJoint:{instances[0]}:{key}" for key in ("referenceJoint", "gearing", "offset")]
    elif is_newton and authored(prim, "newton:mimicEnabled") is not False:
        sign, names = 1.0, ["newton:mimicJoint", "newton:mimicCoef1", "newton:mimicCoef0"]
    else:
        return None
    source = ", ".join(map(str, targets(prim, names[0])))
    if source not in moving:
        raise BotrailError(f"{joint.path}: {names[0]} is {source or 'empty'}; it must be a moving joint of this robot")
    gearing, offset = first_number(prim, names[1]), first_number(prim, names[2]) or 0.0
    gearing = 1.0 if gearing is None else as_written(gearing)
    if not math.isfinite(gearing + offset):
        raise BotrailError(f"{joint.path}: {names[1]} and {names[2]} must be finite")
    ratio = units.size(joint.kind) / units.size(moving[source].kind)
    return Mimic(source, sign * gearing * ratio, 0.0 + sign * units.value(joint.kind, offset))


def _leading_mimic(joint: Joint, stated: dict[str, Mimic | None], moving: dict[str, Joint]) -> Mimic:
    chain, multiplier, offset = [joint.path], 1.0, 0.0
    while mimic := stated[chain[-1]]:
        if mimic.source in chain:
            raise BotrailError(f"{joint.path}: the joints that it mimics form a ring; one of them must lead")
        multiplier, offset = multiplier * mimic.multiplier, offset + multiplier * mimic.offset
        chain.append(mimic.source)
    return Mimic(moving[chain[-1]].name, multiplier, offset)
