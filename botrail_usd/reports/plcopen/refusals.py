"""What a PLC cannot do as a program does: what is refused, and what is noted."""

from collections.abc import Iterator, Sequence

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.expressions import Operation, branches_of
from botrail_usd.cell.operations import DRAWS
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Repeat, Step
from botrail_usd.errors import BotrailError
from botrail_usd.reports.plcopen.conditions import changed_while_sending, equipment_read_by, moved_robots


def refuse_the_impossible(cell: Cell, programs: Sequence[Program], *, mean_times: bool) -> None:
    for program in programs:
        for item in program.items:
            for problem in _problems(cell, item, mean_times):
                raise BotrailError(f"{item.path}: {problem}")
    left_out = [program for program in cell.programs.values() if program not in programs]
    for inside in programs:
        for outside in left_out:
            for action in _undoing(inside, outside) + _undoing(outside, inside):
                raise BotrailError(
                    f"{inside.path}: {to_text(action)} undoes what the other of {inside.name!r} and {outside.name!r} "
                    "does, and a PLC's output cannot; export both"
                )
            shared = (_assigned(inside) & _used(outside)) | (_assigned(outside) & _used(inside))
            for name in sorted(shared):
                raise BotrailError(
                    f"{inside.path}: it shares the variable {name!r} with {outside.name!r}, which is not exported, and "
                    "a variable has no port; export both, or use a signal"
                )


def differences(cell: Cell, programs: Sequence[Program]) -> Iterator[str]:
    for program in programs:
        if program.failures:
            yield f"The breakdowns of {program.name!r} are left out: they are the machine's, and not the program's."
        for item in program.items:
            for wait in _waits(item):
                if wait.is_random:
                    yield f"In {item.path}, the random time {wait.text!r} has the mean of each distribution."
        yield from _longer_waits(cell, program)
        yield from _early_signals(cell, program, programs)


def _problems(cell: Cell, item: Step | Repeat, mean_times: bool) -> Iterator[str]:
    waits = _waits(item)
    for term in item.terms():
        for expression in terms.expressions_in(term):
            is_wait = any(expression is wait for wait in waits)
            if expression.is_random and not (is_wait and mean_times):
                draw = next(
                    each.word
                    for each in branches_of(expression.formula)
                    if isinstance(each, Operation) and each.word in DRAWS
                )
                cure = (
                    "give the wait a fixed time, or ask for its mean (mean_times, --mean-times)"
                    if is_wait
                    else "read a signal or a sensor in its place"
                )
                yield f"{expression.text!r} has the random draw {draw}, which has no meaning on a PLC; {cure}"
    commanded: set[str] = set()
    for action in item.actions if isinstance(item, Step) else ():
        if isinstance(action, terms.Halt | terms.Resume) and action.program:
            cure = "have that program wait for a signal"
            yield f"{to_text(action)} has no meaning on a PLC, as IEC 61131-3 cannot pause a chart; {cure}"
        for name in commanded.intersection(equipment_read_by(action, cell)):
            yield f"{to_text(action)} reads {name!r} before a PLC could see this step's command to it; split the step"
        if isinstance(action, terms.DeviceTerm):
            commanded.add(action.device)


def _waits(item: Step | Repeat) -> list[terms.Expr]:
    """The times that are expressions."""
    times = [term.seconds for term in item.terms() if isinstance(term, terms.Elapsed)]
    if isinstance(item, Step) and item.timeout is not None:
        times.append(item.timeout)
    return [time for time in times if isinstance(time, terms.Expr)]


def _undoing(program: Program, other: Program) -> list[terms.Action]:
    """Its overrides of what the other overrides too, and its resumes of what only the other halts."""
    overridden = {(each.robot, each.device) for each in other.actions if isinstance(each, terms.SetOverride)}
    found: list[terms.Action] = []
    for action in program.actions:
        if isinstance(action, terms.SetOverride) and (action.robot, action.device) in overridden:
            found.append(action)
        elif isinstance(action, terms.Resume):
            halt = terms.Halt(action.robot, action.device, action.program)
            if halt in other.actions and halt not in program.actions:
                found.append(action)
    return found


def _early_signals(cell: Cell, program: Program, exported: Sequence[Program]) -> Iterator[str]:
    read_in_the_cell = {name for each in cell.programs.values() if each not in exported for name in _used(each)}
    for step in program.every_step():
        for name in changed_while_sending(step, cell):
            if name in read_in_the_cell and name in cell.signals:
                yield f"In {step.path}, the signal {name!r} may reach the cell's programs before the step's commands."


def _assigned(program: Program) -> set[str]:
    return {action.name for action in program.actions if isinstance(action, terms.Assign)}


def _used(program: Program) -> set[str]:
    return _assigned(program) | {name for term in program.distinct_terms for name in terms.names_read_by(term)}


def _longer_waits(cell: Cell, program: Program) -> Iterator[str]:
    """`done()` waits for the step's own moves, and the input `done` for all of the robot's."""
    steps = list(program.every_step())
    for robot in moved_robots(steps, cell):
        moving = [step for step in steps if robot in moved_robots([step], cell)]
        leaving = [step for step in moving if not _waits_for(step.transition, robot)]
        waiting = [step for step in moving if terms.Done() in terms.leaves(step.transition)]
        if leaving and waiting:
            yield (
                f"{leaving[0].path} may leave a move of {robot!r} running. On the PLC, a later done() waits for that "
                "move too, and not only for those of its own step."
            )


def _waits_for(condition: terms.Condition, robot: str) -> bool:
    if isinstance(condition, terms.Combination):
        combine = any if isinstance(condition, terms.AllOf) else all
        return combine(_waits_for(part, robot) for part in condition.conditions)
    return condition in (terms.Done(), terms.RobotDone(robot))
