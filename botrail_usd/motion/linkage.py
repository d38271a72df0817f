"""A robot's closed loops as arrays: where its passive joints stand for a joint vector, and how fast they can move."""

import math
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import networkx as nx
import numpy as np

from botrail_usd.cell.robot import Joint, Loop, RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import IDENTITY, Bools, Floats, compose, invert, relative
from botrail_usd.motion.joint_tables import joint_rows
from botrail_usd.motion.loop_kernels import (
    CLOSED,
    FOLLOWS,
    GIVEN,
    HOME,
    LOWER,
    PERIOD,
    ROLE,
    SETTLES,
    STIFFNESS,
    STRETCH,
    TARGET,
    UNIT,
    UNSOLVED,
    UPPER,
    VALUES,
    LoopTables,
    NamedLoops,
    correct,
    find_gains,
    solve,
    solve_into,
)

_SMALLEST_LOOP = 0.01
_SAME_ANGLE = 1e-5
# Gains are sampled, so the greatest may lie between two samples.
_SAMPLES, _GAIN_MARGIN = 64, 1.25
_NO_GAIN = 1e-4
# At a dead point a passive joint moves infinitely fast, so plans keep this many units away.
_FROM_DEAD_POINT = 1e-3
# How many units a joint without limits is tried to each side.
_FARTHEST = 2 * math.pi


class Survey(NamedTuple):
    """What the loops allow.

    Attributes:
        lower: (dof,): the least value of each joint that its loops, too, allow.
        upper: (dof,): the greatest.
        gains: (coordinates, dof): the most that a unit of each joint was found to move each coordinate.
    """

    lower: Floats
    upper: Floats
    gains: Floats


class Linkage:
    """The loops of one model. It keeps no reference to the model, so that `linkage_of` can forget both.

    Attributes:
        variables: The model's coordinates, and then the closing joints that move.
        in_loop: (loops, variables): whether each variable moves a joint of each loop.
        groups: The sets of variables that act on each other through loops.
    """

    def __init__(self, model: RobotModel) -> None:
        self._loops = model.loops
        self._dof = model.dof
        self._coordinates = len(model.coordinates)
        closers = [loop.joint for loop in model.loops]
        self.variables = (*model.coordinates, *(joint for joint in closers if joint.kind != "fixed"))
        count = len(self.variables)
        matrix, offset = _coupling(model, self.variables)
        sides = np.array([_sides(model, number) for number in range(len(closers))])
        self.in_loop: Bools = (sides != 0.0) @ (matrix != 0.0)
        self.groups = _groups(self.in_loop)
        sizes = np.array([_size([*model.joints, *closers], side) for side in sides])
        ends = [(len(model.links) + number, loop.held, not loop.is_ball) for number, loop in enumerate(model.loops)]
        self.named = NamedLoops(
            *joint_rows([*model.joints, *closers], matrix, offset),
            ends=np.array(ends, dtype=np.int64),
            pivots=np.column_stack(([invert(joint.joint_from_child)[:3] for joint in closers], sizes)),
            sides=sides,
            facts=self._facts(sizes),
            shifts=np.zeros((model.dof, count)),
            work=np.zeros((7, count)),
            fault=np.array([UNSOLVED], dtype=np.int64),
            poses=np.tile(IDENTITY, (len(model.links) + len(closers), 1)),
            jacobian=np.zeros((6 * len(closers), count + 1)),
            system=np.zeros((count, count)),
            gains=np.zeros((count, model.dof)),
        )
        self.tables: LoopTables = (*self.named,)

    def settle(self, values: Floats) -> int:
        """Makes these values of the variables, once the springs have had their way, the home. Returns their fault."""
        facts, work = self.named.facts, self.named.work
        work[VALUES] = values
        fault = correct(self.tables)
        facts[HOME] = work[VALUES]
        self.named.fault[0] = UNSOLVED
        for index in range(self._dof if fault == CLOSED else 0):
            self._find_period(index)
        return fault

    def coordinates(self, q: Floats, where: str = "") -> Floats:
        """The joint vector, and then the values of the passive joints. `where` goes into the error, if there is one."""
        values = np.empty(len(self.variables))
        fault = solve_into(self.tables, q, values)
        if fault != CLOSED:
            raise self.error(fault, values, where)
        return values[: self._coordinates]

    @cached_property
    def at_home(self) -> tuple[Floats, Floats]:
        """The coordinates in which the loops are assembled, and how fast they follow each joint there."""
        home = self.coordinates(self.named.facts[HOME, : self._dof].copy())
        find_gains(self.tables)
        return home, self.named.gains[: self._coordinates].copy()

    def error(self, fault: int, values: Floats, where: str = "") -> BotrailError:
        variable = fault - len(self._loops)
        number = fault if variable < 0 else int(self.in_loop[:, variable].argmax())
        group = next((group for group in self.groups if self.in_loop[number, group].any()), [])
        given = [f"{self.variables[index].name} at {values[index]:.6g}" for index in group if index < self._dof]
        loop = f"{self._loops[number].path}: the loop that this joint closes"
        pose = f" with {' and '.join(given)}" if given else ""
        if variable < 0:
            return BotrailError(
                f"{loop} cannot close{pose}{where}; keep within the linkage's reach, and state that as joint limits"
            )
        joint, value = self.variables[variable], values[variable]
        return BotrailError(
            f"{loop}{pose}{where} puts {joint.name} at {value:.6g}, outside its limits of {joint.lower:g} to "
            f"{joint.upper:g}; go less far, or widen those limits"
        )

    @cached_property
    def survey(self) -> Survey:
        facts, dof = self.named.facts, self._dof
        lower, upper = facts[LOWER, :dof].copy(), facts[UPPER, :dof].copy()
        gains = np.eye(self._coordinates, dof)
        for group in self.groups:
            given = [index for index in group if index < dof]
            reach = _FARTHEST * facts[UNIT, given]
            low = np.maximum(lower[given], facts[HOME, given] - reach)
            high = np.minimum(upper[given], facts[HOME, given] + reach)
            if len(given) == 1:
                # With one joint to drive them, the poses that close the loops are one stretch of its values.
                for limits, end in ((lower, low), (upper, high)):
                    if (last := self._last_closed(given[0], end[0])) is not None:
                        limits[given[0]] = end[0] = last
                samples = np.linspace(low, high, _SAMPLES)
            else:
                samples = np.random.default_rng(0).uniform(low, high, (_SAMPLES * len(given), len(given)))
            followers = np.ix_([index for index in group if dof <= index < self._coordinates], given)
            for sample in (facts[HOME, given], *samples):
                if self._fault_with(given, sample) == CLOSED:
                    find_gains(self.tables)
                    gains[followers] = np.maximum(gains[followers], np.abs(self.named.gains[followers]))
        gains[gains < _NO_GAIN] = 0.0
        return Survey(lower, upper, gains)

    @cached_property
    def gain_bounds(self) -> Floats:
        """The survey's gains, with room for what it missed."""
        bounds = self.survey.gains.copy()
        bounds[self._dof :] *= _GAIN_MARGIN
        return bounds

    def _fault_with(self, given: list[int], values: Floats | float) -> int:
        q = self.named.facts[HOME, : self._dof].copy()
        q[given] = values
        return solve(self.tables, q)

    def _last_closed(self, index: int, goal: float) -> float | None:
        """How far a joint gets from home towards `goal`; None if all the way."""
        facts = self.named.facts
        home = closed = facts[HOME, index]
        for end in np.linspace(home, goal, _SAMPLES // 2):
            if (fault := self._fault_with([index], end)) != CLOSED:
                break
            closed = end
        else:
            return None
        while abs(end - closed) > 1e-6 * facts[UNIT, index]:
            middle = (closed + end) / 2
            if (found := self._fault_with([index], middle)) == CLOSED:
                closed = middle
            else:
                end, fault = middle, found
        if fault < len(self._loops):
            closed -= math.copysign(min(_FROM_DEAD_POINT * facts[UNIT, index], abs(closed - home)), closed - home)
        return float(closed)

    def _find_period(self, index: int) -> None:
        """A crank's hundredth turn then costs no more than its first."""
        facts, joint = self.named.facts, self.variables[index]
        if facts[ROLE, index] != GIVEN or joint.kind != "revolute" or joint.upper - joint.lower < 4 * math.pi:
            return
        turns = np.array([each.kind == "revolute" for each in self.variables])
        for period in (math.tau, 2 * math.tau):
            if self._fault_with([index], facts[HOME, index] + period) != CLOSED:
                return
            change = self.named.work[VALUES] - facts[HOME]
            whole = np.round(change / math.tau) * math.tau * turns
            if np.abs((change - whole) / facts[UNIT]).max() < _SAME_ANGLE:
                facts[PERIOD, index], self.named.shifts[index] = period, whole
                self.named.fault[0] = UNSOLVED
                return

    def _facts(self, sizes: Floats) -> Floats:
        facts = np.zeros((PERIOD + 1, len(self.variables)))
        for index, joint in enumerate(self.variables):
            slides = joint.kind == "prismatic" and self.in_loop[:, index].any()
            facts[UNIT, index] = sizes[self.in_loop[:, index]].min() if slides else 1.0
            facts[LOWER, index], facts[UPPER, index] = joint.lower, joint.upper
            if (spring := joint.spring) and spring.stiffness:
                facts[STIFFNESS, index] = spring.stiffness * facts[UNIT, index] ** 2
                facts[TARGET, index] = spring.position + spring.damping * spring.velocity / spring.stiffness
                facts[STRETCH, index] = spring.max_force / spring.stiffness
        for group in self.groups:
            settles = any(self.variables[index].is_sprung for index in group)
            facts[ROLE, group] = [GIVEN if index < self._dof else SETTLES if settles else FOLLOWS for index in group]
            facts[STIFFNESS, group] = facts[STIFFNESS, group] / facts[STIFFNESS, group].max() if settles else 0.0
        return facts


_linkages: WeakKeyDictionary[RobotModel, Linkage] = WeakKeyDictionary()


def linkage_of(model: RobotModel) -> Linkage:
    """The linkage of a model with loops, settled at the pose in which the model is assembled."""
    if model not in _linkages:
        linkage = Linkage(model)
        home = np.array([model.assembled[joint.path] for joint in linkage.variables])
        if (fault := linkage.settle(home)) != CLOSED:
            raise linkage.error(fault, home)
        _linkages[model] = linkage
    return _linkages[model]


def closing_value(loop: Loop, link_poses: Floats) -> float:
    """The value of a closing joint. Poses do not count whole turns, so an angle is the one nearest to the limits."""
    joint = loop.joint
    first = compose(link_poses[joint.parent], joint.parent_from_joint)
    motion = relative(first, compose(link_poses[loop.held], invert(joint.joint_from_child)))
    if joint.kind == "prismatic":
        return float(motion[:3] @ joint.axis)
    near = min(max(0.0, joint.lower + math.pi), joint.upper - math.pi)
    middle = (joint.lower + joint.upper) / 2 if joint.upper - joint.lower < math.tau else near
    return middle + math.remainder(2 * math.atan2(motion[3:6] @ joint.axis, motion[6]) - middle, math.tau)


def _coupling(model: RobotModel, variables: tuple[Joint, ...]) -> tuple[Floats, Floats]:
    """As the model's `full_coupling`, with a row for each closing joint and a column for each variable."""
    matrix, offset = model.full_coupling
    matrix = np.pad(matrix, ((0, len(model.loops)), (0, len(variables) - matrix.shape[1])))
    for row, loop in enumerate(model.loops, start=len(model.joints)):
        if loop.joint.kind != "fixed":
            matrix[row, variables.index(loop.joint)] = 1.0
    return matrix, np.pad(offset, (0, len(model.loops)))


def _sides(model: RobotModel, number: int) -> Floats:
    loop = model.loops[number]
    sides = np.zeros(len(model.joints) + len(model.loops))
    sides[len(model.joints) + number] = 1.0
    sides[model.joints_above(loop.joint.parent)] += 1.0
    sides[model.joints_above(loop.held)] -= 1.0
    return sides


def _size(joints: list[Joint], sides: Floats) -> float:
    """About the length of a loop's longest link, in m."""
    starts: dict[int, list[Floats]] = {}
    members = np.flatnonzero(sides).tolist()
    for k in members:
        starts.setdefault(joints[k].parent, []).append(joints[k].parent_from_joint[:3])
        starts.setdefault(k + 1, []).append(invert(joints[k].joint_from_child)[:3])
    return max(_SMALLEST_LOOP, *(math.dist(points[0], points[-1]) for points in starts.values()))


def _groups(in_loop: Bools) -> list[list[int]]:
    graph = nx.Graph()
    for members in in_loop:
        nx.add_path(graph, np.flatnonzero(members).tolist())
    return sorted(sorted(group) for group in nx.connected_components(graph))
