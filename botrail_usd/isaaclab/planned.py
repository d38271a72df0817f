"""The plans of a cell's motions: those of the bake, and those of the branches that the bake does not take."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from botrail_usd.cell import seq, terms
from botrail_usd.cell.programs import Anchor, Branch, MotionPlan, Program, Repeat, Run, Step
from botrail_usd.errors import BotrailError
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.planner import Trajectory
from botrail_usd.sequencer.robots.joint_moves import PlannedMove
from botrail_usd.sequencer.robots.planning import anchor_pose
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.world.world_state import WorldState

# Gives the conditions of a step's branches, or else its transition alone.
_Steering = Callable[[Step], tuple[terms.Condition, ...] | None]
# How many runs take their branches at random, so that a motion is also planned for what can come before it.
_RANDOM_RUNS = 3
_NEVER = seq.expr("false")


class PlannedRun(NamedTuple):
    """One start of a motion.

    Attributes:
        number: How often the motion had been started before, in the same run.
        points: (n, 3): where the robot's base was, and then each of `anchors_of` the motion.
    """

    motion: str
    place: int | None
    number: int
    trajectory: Trajectory
    points: Floats


def anchors_of(motion: MotionPlan) -> list[Anchor]:
    return list(dict.fromkeys(goal.anchor for goal in motion.waypoints if goal.anchor))


class PlanCollector:
    """Listens to one rollout."""

    def __init__(self) -> None:
        self.runs: list[PlannedRun] = []
        self._counts: Counter[str] = Counter()

    def __call__(self, world: WorldState, motion: MotionPlan, move: PlannedMove) -> None:
        base = world.frames.pose(world.fold.first_link[motion.robot])
        anchors = [anchor_pose(world, anchor, 0) for anchor in anchors_of(world.cell.motions[motion.name])]
        points = np.array([base, *anchors])[:, :3]
        self.runs.append(PlannedRun(motion.name, motion.place, self._counts[motion.name], move.trajectory, points))
        self._counts[motion.name] += 1


def with_other_branches(
    baked: Sequence[PlannedRun],
    fold: Fold,
    programs: Sequence[Program],
    needed: Sequence[Program],
    dt: float,
    max_duration: float,
) -> list[PlannedRun]:
    """The plans of the bake, and those from kinematic runs in which the `needed` programs are steered another way."""
    runs = list(baked)
    known = {_key(run) for run in runs}
    for seed, steered in enumerate(_steered_programs(programs, needed)):
        collector = PlanCollector()
        # Programs that are sent the wrong way may well get stuck, or fail.
        with (
            suppress(BotrailError),
            closing(Rollout(fold, steered, dt, max_duration, None, seed, collector)) as rollout,
        ):
            rollout.run_to_standstill()
        for run in collector.runs:
            if _key(run) not in known:
                known.add(_key(run))
                runs.append(run)
    _refuse_the_unplanned(runs, needed)
    return runs


def _key(run: PlannedRun) -> tuple[object, ...]:
    return run.motion, run.place, *np.round(run.trajectory.sample(0.0), 2).ravel(), *np.round(run.points, 3).ravel()


def _refuse_the_unplanned(runs: Sequence[PlannedRun], programs: Sequence[Program]) -> None:
    planned = {(run.motion, run.place) for run in runs}
    for step in (step for program in programs for step in program.every_step()):
        for action in (action for action in step.actions if isinstance(action, terms.Motion)):
            is_any_place = isinstance(action.index, terms.Expr)
            if not any(name == action.name and (is_any_place or place == action.index) for name, place in planned):
                raise BotrailError(
                    f"{step.path}: motion {action.name!r} could not be planned ahead, as no run got to this step with "
                    "a plan for it; raise max_duration, or bake a cell that takes this way to see why"
                )


def _steered_programs(programs: Sequence[Program], needed: Sequence[Program]) -> Iterator[list[Program]]:
    for program in needed:
        if not any(isinstance(action, terms.Motion) for action in program.actions):
            continue
        choosers = [step for step in program.every_step() if step.branches or step.timeout is not None]
        steerings = [_always(step, way) for step in choosers for way in _ways_out_of(step)]
        draws = any(each.is_random for term in program.distinct_terms for each in terms.expressions_in(term))
        for steering in [*steerings, *[_at_random] * (_RANDOM_RUNS if choosers or draws else 0)]:
            steered = replace(program, steps=_steered(program.steps, steering))
            yield [steered if each.name == program.name else each for each in programs]


def _ways_out_of(step: Step) -> list[int | None]:
    """The number of each branch, and None for the timeout."""
    return [*range(len(step.branches)), *([] if step.timeout is None else [None])]


def _always(chooser: Step, way: int | None) -> _Steering:
    """Each selection on the way waits as it would, and then takes the branch that leads to this way out."""

    def steering(step: Step) -> tuple[terms.Condition, ...] | None:
        if step is chooser:
            return tuple(step.transition if index == way else _NEVER for index in range(len(step.branches) or 1))
        leads_there = [_holds(branch.steps, chooser) for branch in step.branches]
        return tuple(step.transition if leads else _NEVER for leads in leads_there) if any(leads_there) else None

    return steering


def _at_random(step: Step) -> tuple[terms.Condition, ...] | None:
    count = len(step.branches)
    chances = (seq.expr(f"uniform(0, 1) < 1 / {count - index}") for index in range(count))
    return tuple(terms.AllOf((step.transition, chance)) for chance in chances) or None


def _holds(run: Run, step: Step) -> bool:
    return any(item is step or step.path.startswith(f"{item.path}/") for item in run)


def _steered(run: Run, steering: _Steering) -> Run:
    return tuple(
        replace(item, steps=_steered(item.steps, steering))
        if isinstance(item, Repeat)
        else _steered_step(item, steering)
        for item in run
    )


def _steered_step(step: Step, steering: _Steering) -> Step:
    conditions = steering(step)
    if not step.branches:
        return replace(step, transition=conditions[0]) if conditions else step
    conditions = conditions or tuple(branch.condition for branch in step.branches)
    pairs = zip(conditions, step.branches, strict=True)
    branches = tuple(Branch(condition, _steered(branch.steps, steering)) for condition, branch in pairs)
    return replace(step, branches=branches, transition=terms.AnyOf(conditions))
