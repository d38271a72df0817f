"""Programs, as step tables of plain data."""

from dataclasses import asdict
from typing import assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.devices.axes import Axis
from botrail_usd.cell.program_text import to_text, word_of
from botrail_usd.cell.programs import Program
from botrail_usd.cell.step_table import TableLoop, TableStep, step_table
from botrail_usd.errors import BotrailError
from botrail_usd.isaaclab.tables.context import Entry, TableContext, formula_of
from botrail_usd.isaaclab.tables.robots import NO_PLACE, hand_entry
from botrail_usd.sequencer.programs.breakdowns import halted_with
from botrail_usd.sequencer.programs.random_stream import key_of
from botrail_usd.sequencer.programs.validation import driven_robot


def program_entry(context: TableContext, program: Program) -> Entry:
    table = step_table(program)
    failures = program.failures and {
        "key": key_of(f"failures {program.name}"),
        "time_to_failure": formula_of(program.failures.time_to_failure),
        "time_to_repair": formula_of(program.failures.time_to_repair),
        "halts": halted_with(context.cell, program),
    }
    return {
        "name": program.name,
        "key": key_of(f"program {program.name}"),
        "failures": failures,
        "start": table.start,
        "rows": [_loop(row) if isinstance(row, TableLoop) else _step(context, row) for row in table.rows],
    }


def _loop(row: TableLoop) -> Entry:
    loop = row.loop
    until = loop.until and _condition(loop.until)
    return {"name": loop.name, "path": loop.path, "times": loop.times, "until": until} | {
        "again": row.again,
        "onward": row.onward,
    }


def _step(context: TableContext, row: TableStep) -> Entry:
    step = row.step
    actions = []
    for action in step.actions:
        try:
            actions.append({"word": word_of(type(action))} | _arguments(context, action))
        except BotrailError as error:
            raise BotrailError(f"{step.path}: {to_text(action)}: {error}") from None
    return {
        "name": step.name,
        "path": step.path,
        "actions": actions,
        "transition": _condition(step.transition),
        "selects": bool(step.branches),
        "onward": row.onward,
        "timeout": None if step.timeout is None else _condition(terms.Elapsed(step.timeout)),
        "on_timeout": row.on_timeout,
    }


def _condition(condition: terms.Condition) -> Entry:
    word = {"word": word_of(type(condition))}
    match condition:
        case terms.AllOf() | terms.AnyOf():
            return word | {"conditions": [_condition(part) for part in condition.conditions]}
        case terms.Expr():
            return word | {"formula": formula_of(condition)}
        case terms.Elapsed():
            return word | {"seconds": formula_of(condition.seconds)}
        case terms.Signal() | terms.Rising() | terms.Falling() | terms.DeviceDone() | terms.RobotDone():
            return word | asdict(condition)
        case terms.Done() | terms.Immediately() | terms.Otherwise():
            return word
        case _:
            assert_never(condition)


def _arguments(context: TableContext, action: terms.Action) -> Entry:
    """The one number that most words take is their `amount`."""
    match action:
        case terms.SetSignal() | terms.Assign():
            return {"name": action.name, "amount": formula_of(action.value)}
        case terms.Start() | terms.Stop():
            return {"device": action.device}
        case terms.SetSpeed():
            return {"device": action.device, "amount": formula_of(action.speed)}
        case terms.Advance():
            return {"device": action.device, "amount": formula_of(action.distance)}
        case terms.MoveTo():
            axis = context.cell.devices[action.device]
            assert isinstance(axis, Axis)
            position = axis.stops[action.position] if isinstance(action.position, str) else action.position
            return {"device": action.device, "amount": formula_of(position)}
        case terms.Goto():
            return {"device": action.device, "names": [action.station]}
        case terms.Halt() | terms.Resume() | terms.SetOverride() | terms.Abandon():
            return _pace_arguments(action)
        case terms.Motion() | terms.Ramp() | terms.Attach() | terms.Detach() | terms.Track() | terms.Untrack():
            return _robot_arguments(context, action)
        case _:
            assert_never(action)


def _pace_arguments(action: terms.PaceAction) -> Entry:
    target = ("device", action.device) if action.device else ("robot", action.robot)
    if isinstance(action, terms.Abandon):
        return dict([target])
    if isinstance(action, terms.SetOverride):
        return {"target": target, "amount": formula_of(action.fraction)}
    return {"target": ("program", action.program) if action.program else target}


def _robot_arguments(context: TableContext, action: terms.RobotAction) -> Entry:
    if isinstance(action, terms.Detach) and action.obj:
        return {"parts": context.parts_named(action.obj, "it lets go of")}
    robot = context.cell.robot(driven_robot(context.start.riding, context.cell, action))
    model = robot.model
    entry: Entry = {"robot": robot.name}
    match action:
        case terms.Motion():
            place = NO_PLACE if action.index is None else action.index
            return entry | {"name": action.name, "amount": formula_of(place)}
        case terms.Ramp():
            targets = [(model.joint_index(name), formula_of(target)) for name, target in action.targets.items()]
            return entry | {"targets": targets, "amount": formula_of(action.duration)}
        case terms.Attach():
            link = model.link_index(action.link) if action.link else model.tool_link
            parts = context.parts_named(action.obj, "it takes") if action.obj else []
            return entry | {"hand": hand_entry(context, robot, link), "parts": parts}
        case terms.Track():
            if model.loops:
                raise BotrailError(f"{robot.name!r} has closed loops, for which tracking is not solved in clones")
            link = model.link_index(action.link) if action.link else model.tool_link
            return entry | {"link": link, "part": context.parts_named(action.obj, "it tracks")[0]}
        case terms.Detach() | terms.Untrack():
            return entry
        case _:
            assert_never(action)
