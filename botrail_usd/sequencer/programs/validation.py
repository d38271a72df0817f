"""Checks actions, conditions and whole programs against the cell, before anything runs."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.expressions import Operation, Reference, branches_of
from botrail_usd.cell.program_text import to_text, word_of
from botrail_usd.cell.programs import Program, Step
from botrail_usd.cell.robot import RobotModel
from botrail_usd.checks.findings import Finding, as_error, finding_of
from botrail_usd.errors import BotrailError, UnknownName, look_up
from botrail_usd.folding.riding import Riding
from botrail_usd.folding.units import Fold
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.self_collision import finger_palms


class Written(NamedTuple):
    """Something that an action writes to. Only one controller may write to it."""

    kind: Literal["device", "signal", "robot", "program"]
    name: str


def written_by(cell: Cell, action: terms.Action) -> Written | None:
    """None for what any controller may fire, and for an action that names nothing that is there."""
    match action:
        case terms.DeviceTerm():
            return Written("device", action.device)
        case terms.SetSignal():
            return Written("signal", action.name)
        case terms.Motion():
            motion = cell.motions.get(action.name)
            return Written("robot", motion.robot) if motion else None
        case terms.Ramp() | terms.Attach() | terms.Detach() | terms.Track() | terms.Untrack():
            return Written("robot", action.robot) if action.robot else None
        case terms.Abandon() if action.device:
            return Written("device", action.device)
        case terms.Abandon():
            return Written("robot", action.robot) if action.robot else None
        case terms.Halt() | terms.Resume() | terms.SetOverride() | terms.Assign():
            return None
        case _:
            assert_never(action)


def driven_robot(riding: Riding, cell: Cell, action: terms.Action) -> str | None:
    """The robot that the action moves or grasps with, if any."""
    written = written_by(cell, action)
    if written is None:
        return None
    if written.kind == "device" and isinstance(cup := cell.devices.get(written.name), SuctionCup):
        return riding.cup_link(cup).robot
    return written.name if written.kind == "robot" else None


def driven_robots(fold: Fold, programs: Iterable[Program]) -> set[str]:
    riding = Riding(fold)
    actions = (action for program in programs for action in program.actions)
    return set(filter(None, (driven_robot(riding, fold.cell, action) for action in actions)))


def program_driving(cell: Cell, programs: Iterable[Program]) -> dict[str, str]:
    """For each robot and device that a program commands, that program's name."""
    drivers = {}
    for program in programs:
        for action in program.actions:
            written = written_by(cell, action)
            if written and written.kind != "signal":
                drivers[written.name] = program.name
    return drivers


def check_programs(programs: Iterable[Program], cell: Cell) -> None:
    for finding in program_findings(programs, cell):
        raise as_error(finding)


def program_findings(programs: Iterable[Program], cell: Cell) -> Iterator[Finding]:
    """Each name must exist, and each robot, device and signal may be written by only one program."""
    owners: dict[Written, Program] = {}
    for program in programs:
        yield from _faulty_terms(program, cell)
        for written in filter(None, dict.fromkeys(written_by(cell, action) for action in program.actions)):
            owner = owners.setdefault(written, program)
            if owner is not program:
                first, second = (_first_writer(each, written, cell).path for each in (owner, program))
                text = (
                    f"{written.kind} {written.name!r} is written by two programs, {owner.name!r} ({first}) "
                    f"and {program.name!r}; give it one owner, and let the other ask through a signal"
                )
                yield finding_of("shared-owner", second, text)


def _first_writer(program: Program, written: Written, cell: Cell) -> Step:
    return next(step for step in program.every_step() if written in (written_by(cell, each) for each in step.actions))


def _faulty_terms(program: Program, cell: Cell) -> Iterator[Finding]:
    errors: dict[int, tuple[terms.Term, BotrailError]] = {}
    for term in program.distinct_terms:
        try:
            check_term(term, cell)
        except BotrailError as error:
            errors[id(term)] = (term, error)
    if not errors:
        return
    users = [(item.path, id(term)) for item in program.items for term in item.terms()]
    in_steps = {key for _, key in users}
    for path, key in [*users, *((program.path, key) for key in errors if key not in in_steps)]:
        if key in errors:
            faulty, problem = errors[key]
            code = "dangling-name" if isinstance(problem, UnknownName) else "bad-step"
            yield finding_of(code, path, f"{to_text(faulty)}: {problem}")


def check_term(term: terms.Action | terms.Leaf, cell: Cell) -> None:
    """Refuses a term that names something that is not there, or that could never be carried out."""
    for expression in terms.expressions_in(term):
        _check_names(expression, cell)
    match term:
        case terms.Signal() | terms.Rising() | terms.Falling():
            if term.name in cell.variables:
                raise BotrailError(f"{term.name!r} is a variable, which is neither on nor off; test it with expr")
            look_up(cell.lanes, "sensor, signal or device", term.name)
        case terms.SetSignal():
            if term.name in cell.lanes and term.name not in cell.signals:
                raise BotrailError(f"{term.name!r} is the lane of a {cell.lanes[term.name]}, which is read-only")
            look_up(cell.signals, "signal", term.name)
        case terms.Assign():
            if term.name in cell.lanes:
                raise BotrailError(f"{term.name!r} is the lane of a {cell.lanes[term.name]}, and no variable")
            look_up(cell.variables, "variable", term.name)
        case terms.DeviceDone():
            look_up(cell.devices, "device", term.device)
        case terms.DeviceTerm():
            look_up(cell.devices, "device", term.device).check(term)
        case terms.Motion():
            look_up(cell.motions, "motion", term.name).check_index(term.index)
        case terms.Ramp():
            model = _model(cell, term.robot)
            for name, target in term.targets.items():
                joint = model.actuated[model.joint_index(name)]
                if not isinstance(target, terms.Expr):
                    joint.check(target)
        case terms.Attach():
            if term.obj:
                cell.tree.find(term.obj)
            else:
                _check_fingers(cell, term.robot)
            _check_links(_model(cell, term.robot), [term.link, *(term.touch_links or ())])
        case terms.Track():
            cell.tree.find(term.obj)
            _check_links(_model(cell, term.robot), [term.link])
        case terms.Detach() if term.obj:
            cell.tree.find(term.obj)
        case terms.Detach() | terms.Untrack() | terms.RobotDone():
            _model(cell, term.robot)
        case terms.Halt() | terms.Resume() | terms.SetOverride() | terms.Abandon():
            _check_pace_action(term, cell)
        case terms.Elapsed() | terms.Done() | terms.Immediately() | terms.Otherwise() | terms.Expr():
            pass
        case _:
            assert_never(term)


def _check_names(expression: terms.Expr, cell: Cell) -> None:
    known = {**cell.lanes, **cell.variables}
    for part in branches_of(expression.formula):
        match part:
            case Operation("/", (Reference(first), Reference(second))):
                # Both names have the prefix of the program's cell.
                name = f"{first}/{second.rpartition('/')[2]}"
                if name in known:
                    raise BotrailError(f'it divides one name by another; to read {name!r}, put it in value("...")')
            case Reference(name):
                look_up(known, "variable, sensor, signal or device", name)


def _check_fingers(cell: Cell, robot: str | None) -> None:
    model = _model(cell, robot)
    if sum(bool(model.links[link].colliders) for link in finger_palms(Kinematics(model))) < 2:
        raise BotrailError(f"robot {robot!r} has no two fingers for a part to be between; name the part")


def _check_pace_action(action: terms.PaceAction, cell: Cell) -> None:
    if isinstance(action, terms.Halt | terms.Resume) and action.program:
        look_up(cell.programs, "program", action.program)
        return
    if action.device is None:
        if action.robot in cell.programs and action.robot not in cell.robots and action.robot not in cell.devices:
            raise BotrailError(f"{action.robot!r} is a program, so give it to halt or resume as program=")
        if action.robot in cell.devices and action.robot not in cell.robots:
            raise BotrailError(f"{action.robot!r} is a device, so give it as device={action.robot!r}")
        _model(cell, action.robot)
        return
    device = look_up(cell.devices, "device", action.device)
    if not (device.can_abandon if isinstance(action, terms.Abandon) else device.can_be_slowed):
        raise BotrailError(f"{word_of(type(action))}() is not for {device.name!r}, which is a {device.noun}")


def _model(cell: Cell, robot: str | None) -> RobotModel:
    """Reading has filled in the robot wherever only one can be meant."""
    if robot is None:
        raise cell.no_robot_named()
    return cell.robot(robot).model


def _check_links(model: RobotModel, links: list[str | None]) -> None:
    for link in filter(None, links):
        model.link_index(link)
