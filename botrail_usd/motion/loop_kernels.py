"""Solves a robot's closed loops for the joints that follow.

Each closing joint carries a twin of the link that it holds, and its loop is closed when the twin is where the link is.
The variables are the robot's coordinates, and then the values of the closing joints that move.
"""

import math
from typing import Any, NamedTuple

from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import composed, inverted, load, moved, turn
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.geometry.vector_kernels import cross, minus, row, scaled
from botrail_usd.motion.joint_tables import (
    FIXED,
    KIND,
    MULTIPLIER,
    PARENT,
    REVOLUTE,
    SOURCE,
    NamedJoints,
    place_links,
)

TWIN, HELD, LOCKS_TURN = range(3)
SIZE = 3
ROLE, HOME, LOWER, UPPER, UNIT, STIFFNESS, TARGET, STRETCH, PERIOD = range(9)
# A variable is in no loop, or is given, or follows the given ones, or does so under springs and between its limits.
OUTSIDE, GIVEN, FOLLOWS, SETTLES = range(4)
VALUES, ASKED, GOAL, LAST, SLOPE, STEP, STILL = range(7)
# A fault is this, or the number of a loop that stays open, or the count of loops plus a variable that is past a limit.
CLOSED = -1
UNSOLVED = -2

# How far a closed loop may gape, in metres and radians: makers round their joint frames.
GAP, TWIST = 1e-4, 1e-3
_PAST_LIMIT = 1e-3
# These are in a variable's UNIT. A stride whose guess needs a longer correction may have left its branch.
_FIRST_STRIDE, _LONGEST_STRIDE, _SHORTEST_STRIDE = 0.01, 0.2, 1e-7
_LONGEST_CORRECTION = 0.02
_LONGEST_STEP, _SETTLED_STEP = 0.2, 1e-9
_NUDGE = 1e-5
# The springs weigh this little against the gaps, so they choose only among poses that close the loops.
_SPRING_WEIGHT = 1e-6
_DAMPING = 1e-11
_ITERATIONS, _SPRING_ITERATIONS = 12, 200
_MOST_STRIDES = 100_000


class NamedLoops(NamedTuple):
    """A robot's loops.

    `wiring`, `motions`, `parent_from_joint`, `joint_from_child`: as `NamedJoints`, with the closing joints last.
    `ends` (loops, 3): the TWIN, the HELD link, and whether the closing joint LOCKS_TURN, which a ball does not.
    `pivots` (loops, 4): the closing joint's origin in the held link, and the loop's SIZE, in m.
    `sides` (loops, joints): 1 for a joint that moves only the twin, -1 for one that moves only the held link.
    `facts` (9, variables): each one's ROLE, its value at HOME, its LOWER and UPPER limit, the UNIT in which it compares
        with a radian, its spring's relative STIFFNESS, its TARGET and the STRETCH at which it meets its cap, and the
        PERIOD after which all is as before, or 0.
    `shifts` (dof, variables): what one period of a joint adds to each variable.
    `work` (7, variables): the VALUES, the joint vector that they were ASKED for, and room to work in.
    `fault` (1,): the fault of those values, or UNSOLVED.
    `poses` (links and twins, 7): room to work in, which starts with the identity.
    `jacobian` (6 * loops, variables + 1): how a UNIT of each variable changes the gaps, and then the gaps, by SIZE.
    `system` (variables, variables): room to work in.
    `gains` (variables, dof): how fast each variable follows each joint, after `find_gains`.
    """

    wiring: Ints
    motions: Floats
    parent_from_joint: Floats
    joint_from_child: Floats
    ends: Ints
    pivots: Floats
    sides: Floats
    facts: Floats
    shifts: Floats
    work: Floats
    fault: Ints
    poses: Floats
    jacobian: Floats
    system: Floats
    gains: Floats


# `NamedLoops` as a plain tuple, which is quicker to pass from Python to a kernel.
LoopTables = tuple[Any, ...]


@kernel
def measure_gaps(tables: LoopTables) -> int:
    """Fills in `jacobian` for the VALUES. Returns a loop that is open, or CLOSED."""
    loops = NamedLoops(*tables)
    joints = NamedJoints(loops.wiring, loops.motions, loops.parent_from_joint, loops.joint_from_child)
    place_links(joints, loops.work[VALUES], loops.poses)
    count = loops.work.shape[1]
    fault = CLOSED
    widest = 1.0
    for loop in range(len(loops.ends)):
        twin = load(loops.poses, loops.ends[loop, TWIN])
        held = load(loops.poses, loops.ends[loop, HELD])
        point = moved(twin, row(loops.pivots, loop))
        other_point = moved(held, row(loops.pivots, loop))
        gap = minus(point, other_point)
        rest = composed(twin, inverted(held))
        locks = float(loops.ends[loop, LOCKS_TURN])
        twist = scaled((rest[3], rest[4], rest[5]), math.copysign(2.0, rest[6]) * locks)
        size = loops.pivots[loop, SIZE]
        for i in range(3):
            for variable in range(count):
                loops.jacobian[6 * loop + i, variable] = 0.0
                loops.jacobian[6 * loop + 3 + i, variable] = 0.0
            loops.jacobian[6 * loop + i, count] = gap[i] / size
            loops.jacobian[6 * loop + 3 + i, count] = twist[i]
            width = max(abs(gap[i]) / GAP, abs(twist[i]) / TWIST)
            if not width <= widest:
                widest = width
                fault = loop
        for k in range(len(joints.wiring)):
            side = loops.sides[loop, k]
            if side == 0.0 or joints.wiring[k, KIND] == FIXED:
                continue
            variable = joints.wiring[k, SOURCE]
            frame = composed(load(loops.poses, joints.wiring[k, PARENT]), load(joints.parent_from_joint, k))
            x, y, z = row(joints.motions, k)
            linear = scaled(turn(frame, x, y, z), side * joints.motions[k, MULTIPLIER] * loops.facts[UNIT, variable])
            angular = (0.0, 0.0, 0.0)
            if joints.wiring[k, KIND] == REVOLUTE:
                angular = scaled(linear, locks)
                linear = cross(linear, minus(point if side > 0.0 else other_point, frame[:3]))
            for i in range(3):
                loops.jacobian[6 * loop + i, variable] += linear[i] / size
                loops.jacobian[6 * loop + 3 + i, variable] += angular[i]
    return fault


@inner_kernel
def _newton_step(jacobian: Floats, facts: Floats, pull: float, work: Floats, system: Floats) -> None:
    """The STEP of least squares for the variables that are not STILL. `pull` is 1 with the springs and 0 without."""
    count = work.shape[1]
    for a in range(count):
        for b in range(count):
            system[a, b] = 0.0
        work[STEP, a] = 0.0
        if work[STILL, a]:
            system[a, a] = 1.0
            continue
        stretch = facts[TARGET, a] - work[VALUES, a]
        spring = _SPRING_WEIGHT * facts[STIFFNESS, a]
        if abs(stretch) > facts[STRETCH, a]:
            spring *= facts[STRETCH, a] / abs(stretch)
        system[a, a] = spring + _DAMPING
        work[STEP, a] = pull * spring * stretch / facts[UNIT, a]
        for i in range(len(jacobian)):
            if jacobian[i, a] != 0.0:
                work[STEP, a] -= jacobian[i, a] * jacobian[i, count]
                for b in range(count):
                    if not work[STILL, b]:
                        system[a, b] += jacobian[i, a] * jacobian[i, b]
    # The matrix is positive definite, so elimination needs no pivoting.
    for a in range(count):
        for other in range(count):
            if other != a and system[other, a] != 0.0:
                factor = system[other, a] / system[a, a]
                work[STEP, other] -= factor * work[STEP, a]
                for b in range(a, count):
                    system[other, b] -= factor * system[a, b]
    for a in range(count):
        work[STEP, a] /= system[a, a]


@inner_kernel
def _take_step(jacobian: Floats, facts: Floats, pull: float, work: Floats, system: Floats) -> float:
    """Moves the VALUES by one step, and returns how long the step wanted to be."""
    count = work.shape[1]
    # A joint that presses on its limit is taken out, and the others make up for it.
    blocked = 0
    while blocked >= 0:
        _newton_step(jacobian, facts, pull, work, system)
        blocked = -1
        for a in range(count):
            step = work[STEP, a]
            presses = work[VALUES, a] <= facts[LOWER, a] if step < 0.0 else work[VALUES, a] >= facts[UPPER, a]
            if facts[ROLE, a] == SETTLES and step != 0.0 and presses:
                blocked = a
        if blocked >= 0:
            work[STILL, blocked] = 1.0
    longest = 0.0
    for a in range(count):
        longest = max(longest, abs(work[STEP, a]))
    share = _LONGEST_STEP / max(longest, _LONGEST_STEP)
    for a in range(count):
        if facts[ROLE, a] == SETTLES and work[STEP, a] != 0.0:
            room = facts[LOWER if work[STEP, a] < 0.0 else UPPER, a] - work[VALUES, a]
            share = min(share, room / (work[STEP, a] * facts[UNIT, a]) + 1e-12)
    for a in range(count):
        work[VALUES, a] += share * work[STEP, a] * facts[UNIT, a]
        if facts[ROLE, a] == SETTLES:
            work[VALUES, a] = min(max(work[VALUES, a], facts[LOWER, a]), facts[UPPER, a])
    return longest


@kernel
def correct(tables: LoopTables) -> int:
    """Closes the loops from the VALUES, by moving those that follow. Returns a loop that stays open, or CLOSED."""
    loops = NamedLoops(*tables)
    facts = loops.facts
    work = loops.work
    has_springs = False
    for a in range(work.shape[1]):
        work[STILL, a] = facts[ROLE, a] < FOLLOWS
        if facts[ROLE, a] == SETTLES:
            has_springs = True
            work[VALUES, a] = min(max(work[VALUES, a], facts[LOWER, a]), facts[UPPER, a])
    for _ in range(_SPRING_ITERATIONS if has_springs else 0):
        measure_gaps(tables)
        for a in range(work.shape[1]):
            work[STILL, a] = facts[ROLE, a] < FOLLOWS
        if _take_step(loops.jacobian, facts, 1.0, work, loops.system) < _SETTLED_STEP:
            break
    # The springs hold the loops a little open, so the last steps are without them.
    for _ in range(_ITERATIONS):
        measure_gaps(tables)
        if _take_step(loops.jacobian, facts, 0.0, work, loops.system) < _SETTLED_STEP:
            break
    return measure_gaps(tables)


@inner_kernel
def _walk(tables: LoopTables) -> int:
    """Takes the given joints straight from HOME to their GOAL, in strides so short that each loop keeps its branch.

    After a fault, the VALUES are the last that closed the loops.
    """
    loops = NamedLoops(*tables)
    facts = loops.facts
    work = loops.work
    count = work.shape[1]
    length = 0.0
    for a in range(count):
        work[VALUES, a] = facts[HOME, a]
        work[SLOPE, a] = work[GOAL, a] - facts[HOME, a] if facts[ROLE, a] == GIVEN else 0.0
        length = max(length, abs(work[SLOPE, a]) / facts[UNIT, a])
    if length == 0.0:
        return CLOSED
    done = 0.0
    stride = _FIRST_STRIDE
    for _ in range(_MOST_STRIDES):
        ahead = min(done + stride / length, 1.0)
        for a in range(count):
            work[LAST, a] = work[VALUES, a]
            work[VALUES, a] += work[SLOPE, a] * (ahead - done)
        fault = correct(tables)
        for a in range(count):
            correction = abs(work[VALUES, a] - work[LAST, a] - work[SLOPE, a] * (ahead - done)) / facts[UNIT, a]
            if fault == CLOSED and not correction <= _LONGEST_CORRECTION:
                fault = _loop_of(loops.jacobian, a)
        if fault != CLOSED:
            for a in range(count):
                work[VALUES, a] = work[LAST, a]
            stride /= 4.0
            if stride < _SHORTEST_STRIDE:
                return fault
        elif ahead == 1.0:
            return CLOSED
        else:
            for a in range(count):
                if facts[ROLE, a] >= FOLLOWS:
                    work[SLOPE, a] = (work[VALUES, a] - work[LAST, a]) / (ahead - done)
            done = ahead
            stride = min(2.0 * stride, _LONGEST_STRIDE)
    return 0


@inner_kernel
def _loop_of(jacobian: Floats, variable: int) -> int:
    for i in range(len(jacobian)):
        if jacobian[i, variable] != 0.0:
            return i // 6
    return 0


@kernel
def solve(tables: LoopTables, q: Floats) -> int:
    """Sets the VALUES for a joint vector, and returns their fault. They depend on `q` alone, not on earlier calls."""
    loops = NamedLoops(*tables)
    facts = loops.facts
    work = loops.work
    count = work.shape[1]
    dof = len(loops.shifts)
    # An arm that moves with its gripper still asks for the same loops again.
    is_new = loops.fault[0] == UNSOLVED
    for a in range(dof):
        is_new |= facts[ROLE, a] == GIVEN and q[a] != work[ASKED, a]
    if is_new:
        for a in range(dof):
            work[ASKED, a] = q[a]
            work[GOAL, a] = q[a] - _periods(facts, a, q[a]) * facts[PERIOD, a]
        loops.fault[0] = _walk(tables)
        for b in range(dof, count):
            for a in range(dof):
                work[VALUES, b] += _periods(facts, a, q[a]) * loops.shifts[a, b]
            slack = _PAST_LIMIT * facts[UNIT, b]
            if loops.fault[0] == CLOSED and not facts[LOWER, b] - slack <= work[VALUES, b] <= facts[UPPER, b] + slack:
                loops.fault[0] = len(loops.ends) + b
    for a in range(dof):
        work[VALUES, a] = q[a]
    return loops.fault[0]  # type: ignore[no-any-return]


@kernel
def solve_into(tables: LoopTables, q: Floats, values: Floats) -> int:
    """As `solve`, and copies the VALUES out before another thread can ask for others."""
    fault = solve(tables, q)
    work = NamedLoops(*tables).work
    for a in range(len(values)):
        values[a] = work[VALUES, a]
    return fault


@inner_kernel
def _periods(facts: Floats, variable: int, value: float) -> float:
    """How many whole periods lie between HOME and `value`."""
    period = facts[PERIOD, variable]
    return math.floor((value - facts[HOME, variable]) / period + 0.5) if period > 0.0 else 0.0


@kernel
def find_gains(tables: LoopTables) -> None:
    """Fills in the `gains` at the VALUES, which must close the loops."""
    loops = NamedLoops(*tables)
    work = loops.work
    count = work.shape[1]
    for b in range(count):
        work[LAST, b] = work[VALUES, b]
    for a in range(len(loops.shifts)):
        if loops.facts[ROLE, a] == GIVEN:
            nudge = _NUDGE * loops.facts[UNIT, a]
            work[VALUES, a] += nudge
            correct(tables)
            for b in range(count):
                loops.gains[b, a] = (work[VALUES, b] - work[LAST, b]) / nudge
                work[VALUES, b] = work[LAST, b]
