"""How a joint prim moves, and under which names it states its limits and drive."""

from typing import NamedTuple

from pxr import Usd

from botrail_usd.cell.robot import JointKind
from botrail_usd.errors import BotrailError
from botrail_usd.usd.core.schema import applied_schemas, authored
from botrail_usd.usd.robots.units import first_number

_D6_AXES = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")


class JointFreedom(NamedTuple):
    """`instance` is the axis's name in multiple-apply schemas, such as `angular` or `rotX`.

    A ball joint can only close a loop. It has no value, so its `kind` is fixed.
    """

    kind: JointKind
    axis: str = "X"
    instance: str = ""
    limits: tuple[str, str] = ("physics:lowerLimit", "physics:upperLimit")
    is_ball: bool = False

    @property
    def is_weld(self) -> bool:
        return self.kind == "fixed" and not self.is_ball


def is_excluded(joint: Usd.Prim) -> bool:
    return bool(authored(joint, "physics:excludeFromArticulation"))


def read_freedom(joint: Usd.Prim) -> JointFreedom:
    if is_excluded(joint) and _is_ball(joint):
        _check_ball(joint)
        return JointFreedom("fixed", is_ball=True)
    return read_tree_freedom(joint)


def read_tree_freedom(joint: Usd.Prim) -> JointFreedom:
    """For a joint that carries a link."""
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


def _is_ball(joint: Usd.Prim) -> bool:
    if joint.GetTypeName() == "PhysicsJoint":
        return tuple(axis for axis in _D6_AXES if not _is_locked(joint, axis)) == _D6_AXES[3:]
    return bool(joint.GetTypeName() == "PhysicsSphericalJoint")


def _check_ball(joint: Usd.Prim) -> None:
    cones = (first_number(joint, f"physics:coneAngle{side}Limit") for side in "01")
    limits = (first_number(joint, name) for axis in _D6_AXES[3:] for name in _limit_names(axis))
    is_limited = any(cone is not None and 0 <= cone < 180 for cone in cones)
    is_limited |= any(limit is not None and abs(limit) < 180 for limit in limits)
    drives = [name.partition(":")[2] for name in applied_schemas(joint) if name.startswith("PhysicsDriveAPI:")]
    gains = (
        first_number(joint, f"drive:{axis}:physics:{gain}") for axis in drives for gain in ("stiffness", "damping")
    )
    if is_limited or any(gains):
        raise BotrailError(
            f"{joint.GetPath()}: a ball joint that closes a loop can have neither limits nor a drive; remove them"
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
