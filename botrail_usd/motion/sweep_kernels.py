"""Collision checks of a robot at one configuration and along a curve of them.

A body is a link or a carried object. A check is a body against another, against one object, or against a mask.
"""

import math

from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.packing import PackedSolids
from botrail_usd.geometry.pair_kernels import COLLIDING, part_gap
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.pose_kernels import composed, inverted, load
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.world_kernels import PlacedParts, root, search
from botrail_usd.motion.kinematics import JointTables, forward

# (each body's object and link, its pose on that link, the link poses with the base's filled in)
Bodies = tuple[Ints, Floats, Floats]
# (each check's body and what it meets, the depth that is a collision, each body's mask, an empty mask)
Checks = tuple[Ints, Floats, Bools, Bools]
# A check is (body, OTHER_BODY, its number), (body, OBJECT, its number) or (body, MASK, unused).
OTHER_BODY, OBJECT, MASK = range(3)
# Distances are not searched for beyond this many metres, which in a crowded world costs more than it saves.
_HORIZON = 0.3
# A check with only this share of its wait left is made now, while the links' poses are at hand.
_EARLY = 0.2


@inner_kernel
def _gap(
    solids: PackedSolids, placement: PlacedParts, bodies: Bodies, checks: Checks, check: int, limit: float, rough: float
) -> tuple[float, int]:
    rows, parts, starts, offsets = solids
    riders, mounts, link_poses = bodies
    pairs, depths, masks, first_only = checks
    body, kind, other = pairs[check, 0], pairs[check, 1], pairs[check, 2]
    mover, pose = riders[body, 0], composed(load(link_poses, riders[body, 1]), load(mounts, body))
    if kind == MASK:
        mask = masks[body]
        return search(solids, placement, root(), mover, pose, (mask, mask), limit, depths[check], rough, first_only)
    other_pose = pose
    if kind == OTHER_BODY:
        other, other_pose = riders[other, 0], composed(load(link_poses, riders[other, 1]), load(mounts, other))
    best = math.inf
    for b in range(starts[other], starts[other + 1]):
        world_from_b = load(placement[2], b) if kind == OBJECT else composed(other_pose, load(offsets, b))
        b_from_mover = composed(inverted(world_from_b), pose)
        for a in range(starts[mover], starts[mover + 1]):
            gap = part_gap(rows, parts, a, b, composed(b_from_mover, load(offsets, a)), limit, depths[check], rough)
            if gap == COLLIDING:
                return gap, other
            best, limit = min(best, gap), max(min(limit, gap), TOUCH)
    return best, other


@kernel
def measure(
    solids: PackedSolids,
    placement: PlacedParts,
    joints: JointTables,
    bodies: Bodies,
    checks: Checks,
    q: Floats,
    limit: float,
    gaps: Floats,
    others: Ints,
) -> None:
    """Fills in the gap of each check, and the object that it is to."""
    forward(joints, q, bodies[2])
    for check in range(len(gaps)):
        gaps[check], others[check] = _gap(solids, placement, bodies, checks, check, limit, math.inf)


@kernel
def sweep(
    solids: PackedSolids,
    placement: PlacedParts,
    joints: JointTables,
    bodies: Bodies,
    checks: Checks,
    curve: Floats,
    levers: Floats,
    margins: Floats,
    margin_share: float,
    work_space: Floats,
    q: Floats,
) -> tuple[float, int, int, int]:
    """Walks a quadratic Bezier curve. Returns where a check first fails, it, the object, and how many gaps were taken.

    No point of a check's body moves faster than its speed, so a gap tells how long the check can be left alone. In
    contact it is repeated after twice the depth that counts as a collision. `work_space` is three rows of zeros,
    with a column for each check that is to be made.
    """
    at, work, depths = 0.0, 0, checks[1]
    speeds, last, due = work_space[0], work_space[1], work_space[2]
    for k in range(len(q)):
        rate = 2.0 * max(abs(curve[1, k] - curve[0, k]), abs(curve[2, k] - curve[1, k]))
        for check in range(len(speeds)):
            speeds[check] += levers[check, k] * rate
    while at <= 1.0:
        for k in range(len(q)):
            q[k] = (1.0 - at) ** 2 * curve[0, k] + 2.0 * at * (1.0 - at) * curve[1, k] + at * at * curve[2, k]
        forward(joints, q, bodies[2])
        following = math.inf
        for check in range(len(due)):
            if due[check] <= 1.0 and due[check] <= at + _EARLY * (due[check] - last[check]):
                margin = margin_share * margins[check]
                limit = min(speeds[check] * (1.0 - at), _HORIZON) + margin + TOUCH
                gap, other = _gap(solids, placement, bodies, checks, check, limit, margin + TOUCH)
                work += 1
                if gap < margin:
                    return at, check, other, work
                room = max(min(gap, limit) - margin / 2, 2.0 * depths[check])
                last[check], due[check] = at, at + room / speeds[check]
            following = min(following, due[check])
        at = following
    return 1.0, -1, -1, work
