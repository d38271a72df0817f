"""Collision checks of a robot at one configuration and along a curve of them.

A body is a link or a carried object. A check is a body against another, against one object, or against a mask.
"""

import math
from typing import NamedTuple

from botrail_usd.geometry.bvh import ROOT
from botrail_usd.geometry.compiling import inlined_kernel, kernel
from botrail_usd.geometry.packing import NamedSolids, PackedSolids
from botrail_usd.geometry.pair_kernels import COLLIDING, part_gap
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.pose_kernels import composed, inverted, load
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.world_kernels import NamedPlacement, PlacedParts, search
from botrail_usd.motion.kinematics import JointTables, forward

# A check is (body, OTHER_BODY, its number), (body, OBJECT, its number) or (body, MASK, unused).
OTHER_BODY, OBJECT, MASK = range(3)
# Distances are not searched for beyond this many metres, which in a crowded world costs more than it saves.
_HORIZON = 0.3
# A check with only this share of its wait left is made now, while the links' poses are at hand.
_EARLY = 0.2


class NamedBodies(NamedTuple):
    """The bodies that move with a robot.

    `objects` (bodies,): each body's object in the collision world.
    `links` (bodies,): the link that each body is fixed to.
    `mounts` (bodies, 7): each body's pose on its link.
    `link_poses` (links, 7): the base's pose in the world, and then room for the kernels to place the other links.
    """

    objects: Ints
    links: Ints
    mounts: Floats
    link_poses: Floats


class NamedChecks(NamedTuple):
    """The collision checks to make at each configuration.

    `pairs` (checks, 3): the body, the kind of thing that it meets (OTHER_BODY, OBJECT or MASK), and its number.
    `depths` (checks,): the overlap that counts as a collision, in m.
    `masks` (bodies, objects): the objects that each body's MASK check looks at.
    `first_only` (0,): an empty array, which makes `search` stop at the first collision.
    """

    pairs: Ints
    depths: Floats
    masks: Bools
    first_only: Bools


# The same as plain tuples, which are quicker to pass from Python to a kernel.
PackedBodies = tuple[Ints, Ints, Floats, Floats]
PackedChecks = tuple[Ints, Floats, Bools, Bools]


# Inlined, because passing it four groups of arrays would cost more than most checks do.
@inlined_kernel
def _gap(
    solids: NamedSolids,
    placement: NamedPlacement,
    bodies: NamedBodies,
    checks: NamedChecks,
    check: int,
    limit: float,
    rough: float,
) -> tuple[float, int]:
    """The least `part_gap` of one check, and the object that it is to."""
    body = checks.pairs[check, 0]
    kind = checks.pairs[check, 1]
    other = checks.pairs[check, 2]
    depth = checks.depths[check]
    mover = bodies.objects[body]
    pose = composed(load(bodies.link_poses, bodies.links[body]), load(bodies.mounts, body))
    if kind == MASK:
        mask = checks.masks[body]
        return search(solids, placement, ROOT, mover, pose, mask, mask, limit, depth, rough, checks.first_only)
    other_pose = pose
    if kind == OTHER_BODY:
        other_pose = composed(load(bodies.link_poses, bodies.links[other]), load(bodies.mounts, other))
        other = bodies.objects[other]
    best = math.inf
    for b in range(solids.starts[other], solids.starts[other + 1]):
        if kind == OBJECT:
            world_from_b = load(placement.part_poses, b)
        else:
            world_from_b = composed(other_pose, load(solids.offsets, b))
        b_from_mover = composed(inverted(world_from_b), pose)
        for a in range(solids.starts[mover], solids.starts[mover + 1]):
            b_from_a = composed(b_from_mover, load(solids.offsets, a))
            gap = part_gap(solids.rows, solids.parts, a, b, b_from_a, limit, depth, rough)
            if gap == COLLIDING:
                return gap, other
            best = min(best, gap)
            limit = max(min(limit, gap), TOUCH)
    return best, other


@kernel
def measure(
    packed: PackedSolids,
    placed: PlacedParts,
    joints: JointTables,
    packed_bodies: PackedBodies,
    packed_checks: PackedChecks,
    q: Floats,
    limit: float,
    gaps: Floats,
    others: Ints,
) -> None:
    """Fills in the gap of each check, and the object that it is to."""
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    bodies = NamedBodies(*packed_bodies)
    checks = NamedChecks(*packed_checks)
    forward(joints, q, bodies.link_poses)
    for check in range(len(gaps)):
        gaps[check], others[check] = _gap(solids, placement, bodies, checks, check, limit, math.inf)


@kernel
def sweep(
    packed: PackedSolids,
    placed: PlacedParts,
    joints: JointTables,
    packed_bodies: PackedBodies,
    packed_checks: PackedChecks,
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
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    bodies = NamedBodies(*packed_bodies)
    checks = NamedChecks(*packed_checks)
    speeds = work_space[0]
    last = work_space[1]
    due = work_space[2]
    at = 0.0
    work = 0
    for k in range(len(q)):
        rate = 2.0 * max(abs(curve[1, k] - curve[0, k]), abs(curve[2, k] - curve[1, k]))
        for check in range(len(speeds)):
            speeds[check] += levers[check, k] * rate
    while at <= 1.0:
        for k in range(len(q)):
            q[k] = (1.0 - at) ** 2 * curve[0, k] + 2.0 * at * (1.0 - at) * curve[1, k] + at * at * curve[2, k]
        forward(joints, q, bodies.link_poses)
        following = math.inf
        for check in range(len(due)):
            if due[check] <= 1.0 and due[check] <= at + _EARLY * (due[check] - last[check]):
                margin = margin_share * margins[check]
                limit = min(speeds[check] * (1.0 - at), _HORIZON) + margin + TOUCH
                gap, other = _gap(solids, placement, bodies, checks, check, limit, margin + TOUCH)
                work += 1
                if gap < margin:
                    return at, check, other, work
                room = max(min(gap, limit) - margin / 2, 2.0 * checks.depths[check])
                last[check] = at
                due[check] = at + room / speeds[check]
            following = min(following, due[check])
        at = following
    return 1.0, -1, -1, work
