"""How a joint prim moves, and under which names it states its limits and drive."""

from typing import NamedTuple

from pxr import Usd

from botrail_usd.cell.robot import JointKind
from botrail_usd.errors import BotrailError
from botrail_usd.usd.robots.units import first_number

_D6_AXES = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")


class JointFreedom(NamedTuple):
    """`instance` is the axis's name in multiple-apply schemas, such as `angular` or `rotX`."""

    kind: JointKind
    axis: str = "X"
    instance: str = ""
    limits: tuple[str, str] = ("physics:lowerLimit", "physics:upperLimit")


def read_freedom(joint: Usd.Prim) -> JointFreedom:
    match joint.GetTypeName():
        case "PhysicsFixedJoint":
            return JointFreedom("fixed")
        case "PhysicsRevoluteJoint":
            return JointFreedom("revolute", _axis(joint), "angular")
        case "PhysicsPrismaticJoint":
            return JointFreedom("prismatic", _axis(joint), "linear")
        case "PhysicsJoint":
            return _d6(joint)
    raise BotrailError(
        f"{joint.GetPath()}: a {joint.GetTypeName()} cannot be driven; use PhysicsFixedJoint, PhysicsRevoluteJoint "
        "or PhysicsPrismaticJoint"
    )


def _axis(joint: Usd.Prim) -> str:
    name: str = joint.GetAttribute("physics:axis").Get()
    if name not in ("X", "Y", "Z"):
        raise BotrailError(f"{joint.GetPath()}: physics:axis is {name!r}; use X, Y or Z")
    return name


def _d6(joint: Usd.Prim) -> JointFreedom:
    free = [axis for axis in _D6_AXES if not _is_locked(joint, axis)]
    if len(free) > 1:
        raise BotrailError(
            f"{joint.GetPath()}: a D6 PhysicsJoint with {len(free)} free axes ({', '.join(free)}) cannot be driven; "
            "lock all but one, or make it a chain of revolute and prismatic joints"
        )
    if not free:
        return JointFreedom("fixed")
    axis = free[0]
    return JointFreedom("revolute" if axis.startswith("rot") else "prismatic", axis[-1], axis, _limit_names(axis))


def _is_locked(joint: Usd.Prim, axis: str) -> bool:
    low, high = (first_number(joint, name) for name in _limit_names(axis))
    return low is not None and high is not None and (low > high or low == high == 0)


def _limit_names(axis: str) -> tuple[str, str]:
    return f"limit:{axis}:physics:low", f"limit:{axis}:physics:high"
