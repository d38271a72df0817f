"""Reads the joints between props, and between a prop and the world."""

import math
from collections.abc import Container, Iterable
from dataclasses import replace

import numpy as np
from pxr import Sdf, Usd

from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.joints import Freedom, FreedomKind, PropJoint, Spring, Strength
from botrail_usd.cell.tree import Tree
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import IDENTITY, Pose, about_axis, angle_between, compose, make_pose, relative
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.names import GEOMETRY_CHILD
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.robots.units import RobotUnits

_SLIDES, _TURNS = ("transX", "transY", "transZ"), ("rotX", "rotY", "rotZ")
_X_TO = {"X": IDENTITY, "Y": about_axis((0, 0, 1), math.pi / 2), "Z": about_axis((0, 1, 0), -math.pi / 2)}
# How far apart a joint's two frames may start, in metres and in radians.
_GAP, _TWIST = 1e-3, math.radians(1.0)
# Editors write the largest float for "none".
_ENDLESS = 1e30


def read_prop_joints(
    prims: Iterable[Usd.Prim], tree: Tree, space: StageSpace, links: Container[str]
) -> tuple[PropJoint, ...]:
    """One that cannot be simulated carries its fault, which only a physics bake minds."""
    joints = []
    for prim in prims:
        ends = [_owner(prim, path, tree, links) for end in (0, 1) for path in _target(prim, end)]
        # A side that is a cell's root or a folder is the world; a joint with no side here is a robot's own.
        nodes = tuple(NodeIndex(end) for end in ends if isinstance(end, int))
        if not nodes or schema.authored(prim, "physics:jointEnabled") is False:
            continue
        joint = PropJoint(str(prim.GetPath()), nodes, bool(schema.authored(prim, "physics:collisionEnabled")))
        try:
            if free := _free_axis(prim):
                if fault := next((end for end in ends if isinstance(end, str)), None):
                    raise BotrailError(fault)
                freedom = _freedom(prim, space, *free)
                # The world comes first, so a joint that has it second runs the other way.
                swapped = len(nodes) == 1 and not (_target(prim, 1) and isinstance(ends[-1], int))
                joint = replace(joint, freedom=freedom.reversed() if swapped else freedom)
            else:
                joint = replace(joint, breakable=_breakable(prim, space, ends))
        except BotrailError as error:
            joint = replace(joint, fault=str(error))
        joints.append(joint)
    return tuple(joints)


def _target(joint: Usd.Prim, end: int) -> list[Sdf.Path]:
    return schema.targets(joint, f"physics:body{end}")[:1]


def _owner(joint: Usd.Prim, path: Sdf.Path, tree: Tree, links: Container[str]) -> int | str | None:
    """The node at one end, None for the world, or why it is neither."""
    prim = joint.GetStage().GetPrimAtPath(path)
    if not prim or not prim.IsActive():
        return f"its body {path} is not in the stage; correct the path"
    node = tree.index_by_path.get(str(path.GetParentPath() if path.name == GEOMETRY_CHILD else path))
    if node is not None and not tree.nodes[node].is_folder:
        return node
    while prim:
        if (above := str(prim.GetPath())) in links:
            return f"it joins a prop to the robot link {above}; make the prop a link of that robot"
        if "PhysicsRigidBodyAPI" in schema.applied_schemas(prim):
            return tree.index_by_path.get(above, f"its body {above} has no geometry; give it a collider")
        prim = prim.GetParent()
    return None


def _number(prim: Usd.Prim, name: str, default: float) -> float:
    value = schema.authored(prim, name)
    if value is None:
        return default
    if not isinstance(value, int | float) or math.isnan(value):
        raise BotrailError(f"{name} is {value!r}; it must be a number")
    return float(value) if abs(value) < _ENDLESS else math.copysign(math.inf, value)


def _range(prim: Usd.Prim, axis: str) -> tuple[float, float]:
    if f"PhysicsLimitAPI:{axis}" not in schema.applied_schemas(prim):
        return -math.inf, math.inf
    return _number(prim, f"limit:{axis}:physics:low", -math.inf), _number(prim, f"limit:{axis}:physics:high", math.inf)


def _free_axis(prim: Usd.Prim) -> tuple[FreedomKind, str, str, tuple[float, float]] | None:
    """The kind, the axis, the name of its drive and its limits as written; None for a fixed joint."""
    kind, axis = prim.GetTypeName(), schema.authored(prim, "physics:axis") or "X"
    endless = (-math.inf, math.inf)
    if kind == "PhysicsFixedJoint":
        return None
    if axis not in _X_TO:
        raise BotrailError(f"physics:axis is {axis!r}; it must be X, Y or Z")
    if kind in ("PhysicsRevoluteJoint", "PhysicsPrismaticJoint"):
        limits = _number(prim, "physics:lowerLimit", -math.inf), _number(prim, "physics:upperLimit", math.inf)
        turns = kind == "PhysicsRevoluteJoint"
        return ("revolute", axis, "angular", limits) if turns else ("prismatic", axis, "linear", limits)
    if kind == "PhysicsSphericalJoint":
        if any(0 <= _number(prim, f"physics:coneAngle{n}Limit", -1.0) < 180 for n in (0, 1)):
            raise BotrailError("a spherical joint's cone limit cannot be simulated; remove it, or use revolute joints")
        return "spherical", axis, "", endless
    if kind != "PhysicsJoint":
        raise BotrailError(f"a {kind} cannot be simulated; use a fixed, revolute, prismatic or spherical joint")
    ranges = {name: _range(prim, name) for name in (*_SLIDES, *_TURNS)}
    free = tuple(name for name, (low, high) in ranges.items() if not (low > high or low == high == 0))
    if len(free) == 1:
        return "revolute" if free[0] in _TURNS else "prismatic", free[0][-1], free[0], ranges[free[0]]
    if free == _TURNS:
        if any(ranges[name] != endless or any(_gains(prim, name)) for name in free):
            raise BotrailError("limits and drives on a ball joint cannot be simulated; use revolute joints")
        return "spherical", "X", "", endless
    if free:
        raise BotrailError(
            f"a D6 joint free in {', '.join(free)} cannot be simulated; free one axis, or the three turns"
        )
    return None


def _freedom(
    prim: Usd.Prim, space: StageSpace, kind: FreedomKind, axis: str, drive: str, limits: tuple[float, float]
) -> Freedom:
    for name in ("physics:breakForce", "physics:breakTorque"):
        if _number(prim, name, math.inf) < math.inf:
            raise BotrailError(f"a joint that breaks cannot be simulated; remove {name}")
    if any("MimicJointAPI" in name or "MimicAPI" in name for name in schema.applied_schemas(prim)):
        raise BotrailError("a mimic joint can be simulated only in a robot; give its mechanism an articulation root")
    # An asset that is moved, or scaled to suit the stage's units, takes along its joints' lengths and their world.
    holder = _holder(prim)
    units = RobotUnits.of(holder, space)
    for path in (Sdf.Path.absoluteRootPath, *holder.GetPath().GetPrefixes()):
        world = prim.GetStage().GetPrimAtPath(path)
        first, second = (compose(_frame(prim, end, space, world), _X_TO[axis]) for end in (0, 1))
        start, gap, twist = _start(kind, relative(first, second))
        if gap <= _GAP and twist <= _TWIST:
            break
    else:
        raise BotrailError(
            f"its two ends start {gap * 1000:.1f} mm and {math.degrees(twist):.1f}° apart; move the bodies together, "
            "or correct physics:localPos and physics:localRot"
        )
    unit, slack = (units.metres, _GAP) if kind == "prismatic" else (math.radians(1.0), _TWIST)
    lower, upper = (0.0, 0.0) if limits[0] > limits[1] else (limits[0] * unit, limits[1] * unit)
    starts = (start, start - math.tau, start + math.tau) if kind == "revolute" else (start,)
    inside = [value for value in starts if lower - slack <= value <= upper + slack]
    if not inside:
        raise BotrailError(
            f"it starts at {start / unit:g}, outside its limits of {limits[0]:g} to {limits[1]:g}; move the body inside"
        )
    spring = _spring(prim, drive, units, kind, unit, inside[0])
    return Freedom(kind, second, min(lower - inside[0], 0.0), max(upper - inside[0], 0.0), spring)


def _breakable(prim: Usd.Prim, space: StageSpace, ends: list[int | str | None]) -> Freedom | None:
    """For a fixed joint; None if it cannot break. Its frame is taken on a body, since the world's is often left out."""
    force = _number(prim, "physics:breakForce", math.inf) * space.kilograms * space.metres
    torque = _number(prim, "physics:breakTorque", math.inf) * space.kilograms * space.metres**2
    if min(force, torque) == math.inf or any(isinstance(end, str) for end in ends):
        return None
    if min(force, torque) < 0:
        raise BotrailError("physics:breakForce and physics:breakTorque must not be negative")
    on_body = 1 if _target(prim, 1) and isinstance(ends[-1], int) else 0
    pose = _frame(prim, on_body, space, prim.GetStage().GetPseudoRoot())
    return Freedom("fixed", pose, 0.0, 0.0, strength=Strength(force, torque))


def _holder(joint: Usd.Prim) -> Usd.Prim:
    """The lowest prim that is above the joint and its bodies."""
    path = joint.GetPath().GetParentPath()
    for body in (*_target(joint, 0), *_target(joint, 1)):
        path = path.GetCommonPrefix(body.GetParentPath())
    return joint.GetStage().GetPrimAtPath(path)


def _frame(joint: Usd.Prim, end: int, space: StageSpace, world: Usd.Prim) -> Pose:
    """Where one end is in the world. Its position is scaled with its body."""
    paths = _target(joint, end)
    body = space.placement(joint.GetStage().GetPrimAtPath(paths[0]) if paths else world)
    position, turn = (schema.authored(joint, f"physics:local{name}{end}") for name in ("Pos", "Rot"))
    offset = np.zeros(3) if position is None else body.stretch @ np.array(position)
    quaternion = IDENTITY[3:] if turn is None else np.array([*turn.GetImaginary(), turn.GetReal()])
    if not (np.isfinite([*offset, *quaternion]).all() and quaternion.any()):
        raise BotrailError(f"physics:localPos{end} and physics:localRot{end} must be a finite position and a rotation")
    return compose(body.pose, make_pose(offset, quaternion))


def _start(kind: FreedomKind, offset: Pose) -> tuple[float, float, float]:
    """The joint's value as its bodies stand, and the distance and the angle that it cannot account for."""
    value, allowed = 0.0, make_pose(quaternion=offset[3:])
    if kind == "prismatic":
        value, allowed = float(offset[0]), make_pose((offset[0], 0.0, 0.0))
    elif kind == "revolute":
        value = math.remainder(2 * math.atan2(offset[3], offset[6]), math.tau)
        allowed = about_axis((1.0, 0.0, 0.0), value)
    return value, math.dist(offset[:3], allowed[:3]), angle_between(offset, allowed)


def _gains(prim: Usd.Prim, drive: str) -> tuple[float, float]:
    if f"PhysicsDriveAPI:{drive}" not in schema.applied_schemas(prim):
        return 0.0, 0.0
    return _number(prim, f"drive:{drive}:physics:stiffness", 0.0), _number(prim, f"drive:{drive}:physics:damping", 0.0)


def _spring(prim: Usd.Prim, drive: str, units: RobotUnits, kind: str, unit: float, start: float) -> Spring | None:
    prefix, (stiffness, damping) = f"drive:{drive}:physics:", _gains(prim, drive)
    cap = _number(prim, f"{prefix}maxForce", math.inf)
    if not (cap and (stiffness or damping)):
        return None
    position, velocity = (_number(prim, f"{prefix}target{name}", 0.0) * unit for name in ("Position", "Velocity"))
    if min(stiffness, damping, cap) < 0 or not math.isfinite(stiffness + damping + position + velocity):
        raise BotrailError("its drive's gains and targets must be finite, and its gains and maxForce not negative")
    if schema.authored(prim, f"{prefix}type") == "acceleration":
        raise BotrailError(f'an acceleration drive on a prop cannot be simulated; set {prefix}type to "force"')
    force = units.kilograms * units.metres ** (1 if kind == "prismatic" else 2)
    return Spring(stiffness * force / unit, damping * force / unit, position - start, velocity, cap * force)
