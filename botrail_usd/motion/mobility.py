"""Which joints of a robot's loops are driven, and which follow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from botrail_usd.cell.joints import Spring
from botrail_usd.cell.robot import Joint, RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.linkage import Linkage, closing_value
from botrail_usd.motion.loop_kernels import CLOSED, SIZE, UNIT, VALUES, measure_gaps

# A motion that opens the loops by less than this share of itself counts as free.
_FREE = 2e-3
_ASSEMBLY_STEPS, _LONGEST_STEP = 100, 0.2
# The freedoms are counted at some poses this far from the given one, which may be a dead point.
_PROBES, _PROBE_DISTANCE = 4, 0.1
# A drive is a spring if it pulls with less than this share of what the loop's strongest drive can.
_WEAK = 0.05


def with_passive_joints(model: RobotModel, poses: Sequence[Floats], drives: Mapping[str, Spring]) -> RobotModel:
    """The model with the joints that its loops move marked as passive, and with the pose in which it is assembled.

    Args:
        model: It has loops, and as yet no passive joint.
        poses: Its joint vectors that may close the loops, the likeliest first.
        drives: The drive that each joint states, by the joint's path.
    """
    linkage = Linkage(model)
    starts = [_with_closing_values(model, linkage, q) for q in poses]
    # A pose that closes the loops as it is comes before one that has to be pulled together.
    starts.sort(key=lambda values: _gaps(linkage, values)[0] != CLOSED)
    closed = [values for start in starts if (values := _assembled(linkage, start)) is not None]
    if not closed:
        raise _open_loop(model, linkage, starts[0])
    joints: dict[Joint, Joint] = {}
    for group in linkage.groups:
        joints |= _roles(model, linkage, group, _free_motions(linkage, group, closed[0]), drives)
    followers = [index for index, joint in enumerate(linkage.variables) if joint in joints]
    followers = [index for index in followers if not joints[linkage.variables[index]].is_sprung]
    home = next((values for values in closed if _slack(linkage, followers, values) is None), None)
    if home is None:
        raise _dead_point(model, linkage, followers, closed[0])
    return replace(
        model,
        joints=tuple(joints.get(joint, joint) for joint in model.joints),
        loops=tuple(replace(loop, joint=joints.get(loop.joint, loop.joint)) for loop in model.loops),
        assembled={joint.path: value for joint, value in zip(linkage.variables, home.tolist(), strict=True)},
    )


def _with_closing_values(model: RobotModel, linkage: Linkage, q: Floats) -> Floats:
    _gaps(linkage, np.pad(q, (0, len(linkage.variables) - len(q))))
    moving = [loop for loop in model.loops if loop.joint.kind != "fixed"]
    return np.append(q, [closing_value(loop, linkage.named.poses) for loop in moving])


def _gaps(linkage: Linkage, values: Floats) -> tuple[int, Floats, Floats]:
    """The fault, how each variable changes the gaps, and the gaps."""
    linkage.named.work[VALUES] = values
    fault = measure_gaps(linkage.tables)
    return fault, linkage.named.jacobian[:, :-1].copy(), linkage.named.jacobian[:, -1].copy()


def _assembled(linkage: Linkage, values: Floats) -> Floats | None:
    """Values near these that close the loops, if there are any."""
    for _ in range(_ASSEMBLY_STEPS):
        _, jacobian, gaps = _gaps(linkage, values)
        step = np.linalg.lstsq(jacobian, -gaps, rcond=_FREE / 2)[0]
        longest = np.abs(step).max(initial=0.0)
        if longest < 1e-12:
            break
        values = values + step * linkage.named.facts[UNIT] * min(1.0, _LONGEST_STEP / longest)
    return values if _gaps(linkage, values)[0] == CLOSED else None


def _null_space(jacobian: Floats) -> Floats:
    """(variables, freedoms): the motions that keep the loops closed."""
    _, strengths, motions = np.linalg.svd(jacobian)
    null_space: Floats = motions[np.count_nonzero(strengths > _FREE) :].T
    return null_space


def _free_motions(linkage: Linkage, group: list[int], values: Floats) -> list[Floats]:
    """A group's null space at some ordinary poses. At a dead point it would be larger, or leave a joint out."""
    null_space = _null_space(_gaps(linkage, values)[1][:, group])
    rng, found = np.random.default_rng(0), [null_space]
    for _ in range(_PROBES if null_space.size else 0):
        direction = null_space @ rng.normal(size=null_space.shape[1])
        probe = values.copy()
        probe[group] += _PROBE_DISTANCE * direction / np.abs(direction).max() * linkage.named.facts[UNIT, group]
        if (nearby := _assembled(linkage, probe)) is not None:
            found.append(_null_space(_gaps(linkage, nearby)[1][:, group]))
    fewest = min(each.shape[1] for each in found)
    return [each for each in found if each.shape[1] == fewest]


def _roles(
    model: RobotModel, linkage: Linkage, group: list[int], motions: list[Floats], drives: Mapping[str, Spring]
) -> dict[Joint, Joint]:
    """What each joint of a group that is not driven becomes."""
    joints = [linkage.variables[index] for index in group]
    units = dict(zip(joints, linkage.named.facts[UNIT, group].tolist(), strict=True))
    stated = {joint: drives[joint.path] for joint in joints if joint.path in drives}
    might = {joint: _might(drive, units[joint]) for joint, drive in stated.items()}
    most = max(might.values(), default=0.0)
    weak = {joint for joint in stated if might[joint] < most and _pull(stated[joint], units[joint]) < _WEAK * most}

    def precedence(joint: Joint) -> tuple[int, float]:
        """Motors, the strongest first. Then springs, and then what is left, from the base outwards."""
        if might.get(joint) and joint not in weak:
            return 0, -might[joint]
        if joint in weak and stated[joint].stiffness:
            return 1, 0.0
        return 2 + (joint not in stated), len(model.joints_above(joint.parent))

    chosen: list[int] = []
    for place in sorted(range(len(joints)), key=lambda place: precedence(joints[place])):
        can_lead = joints[place] in model.joints or precedence(joints[place])[0] == 1
        ranks = [np.linalg.matrix_rank(each[[*chosen, place]], tol=_FREE) for each in motions if each.size]
        if can_lead and max(ranks, default=0) > len(chosen):
            chosen.append(place)
    if most and not chosen:
        motor = max(might, key=might.__getitem__)
        loop = model.loops[int(linkage.in_loop[:, linkage.variables.index(motor)].argmax())]
        raise BotrailError(
            f"{loop.path}: the loop that this joint closes is rigid, so the drive of {motor.name} cannot move it; "
            "check the joints' axes and frames, or remove the drive"
        )
    roles = {}
    for place, joint in enumerate(joints):
        is_sprung = place in chosen and precedence(joint)[0] == 1
        if is_sprung or place not in chosen:
            spring = stated[joint] if joint in weak and might[joint] else None
            roles[joint] = replace(joint, passive=True, spring=spring, is_sprung=is_sprung)
    return roles


def _pull(drive: Spring, unit: float) -> float:
    """What a drive puts out when it is a radian off, in place and in speed, as a torque."""
    return min((drive.stiffness + drive.damping) * unit, drive.max_force) * unit


def _might(drive: Spring, unit: float) -> float:
    """The most that a drive puts out, as a torque."""
    pull = _pull(drive, unit)
    return drive.max_force * unit if pull and math.isfinite(drive.max_force) else pull


def _slack(linkage: Linkage, followers: list[int], values: Floats) -> int | None:
    """A variable that should follow the driven joints, but at these values could move without them."""
    null_space = _null_space(_gaps(linkage, values)[1][:, followers]) if followers else np.empty((0, 0))
    return followers[int(np.abs(null_space[:, 0]).argmax())] if null_space.size else None


def _dead_point(model: RobotModel, linkage: Linkage, followers: list[int], values: Floats) -> BotrailError:
    variable = _slack(linkage, followers, values)
    assert variable is not None
    loop = model.loops[int(linkage.in_loop[:, variable].argmax())]
    return BotrailError(
        f"{loop.path}: the loop that this joint closes stands at a dead point, from which "
        f"{linkage.variables[variable].name} could go either way; pose its links a little to one side"
    )


def _open_loop(model: RobotModel, linkage: Linkage, values: Floats) -> BotrailError:
    number, _, gaps = _gaps(linkage, values)
    gap, twist = np.linalg.norm(gaps.reshape(-1, 2, 3)[number], axis=1)
    return BotrailError(
        f"{model.loops[number].path}: the loop that this joint closes cannot close. The joint's two frames are "
        f"{1000 * gap * linkage.named.pivots[number, SIZE]:.3g} mm and {math.degrees(twist):.3g} degrees apart, and no "
        "pose brings them together; correct the localPos and localRot of the loop's joints"
    )
