"""Checks actions, conditions and whole programs against the cell, before anything runs."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.program_text import to_text, word_of
from botrail_usd.cell.programs import Program, Step
from botrail_usd.cell.robot import RobotModel
from botrail_usd.checks.findings import Finding, as_error, finding_of
from botrail_usd.errors import BotrailError, UnknownName, look_up
from botrail_usd.folding.riding import Riding
from botrail_usd.folding.units import Fold


class Written(NamedTuple):
    """Something that an action writes to. Only one controller may write to it."""

    kind: Literal["device", "signal", "robot"]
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
        case terms.Ramp() | terms.Attach() | terms.Track() | terms.Untrack():
            return Written("robot", action.robot) if action.robot else None
        case terms.Abandon() if action.device:
            return Written("device", action.device)
        case terms.Abandon():
            return Written("robot", action.robot) if action.robot else None
        case terms.Detach() | terms.Halt() | terms.Resume() | terms.SetOverride():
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
    # A program has one object for each text, however many steps say it.
    actions = {id(action): action for program in programs for step in program.every_step() for action in step.actions}
    return set(filter(None, (driven_robot(riding, fold.cell, action) for action in actions.values())))


def program_driving(cell: Cell, programs: Iterable[Program]) -> dict[str, str]:
    """For each robot and device that a program commands, that program's name."""
    drivers = {}
    for program in programs:
        for action in {id(action): action for step in program.every_step() for action in step.actions}.values():
            written = written_by(cell, action)
            if written and written.kind != "signal":
                drivers[written.name] = program.name
    return drivers


def check_programs(programs: Iterable[Program], cell: Cell) -> None:
    for finding in program_findings(programs, cell):
        raise as_error(finding)


def program_findings(programs: Iterable[Program], cell: Cell) -> Iterator[Finding]:
    """Each name must exist, and each robot, device and signal may be written by only one program."""
    owners: dict[Written, tuple[Program, Step]] = {}
    for program in programs:
        reported: set[Written] = set()
        sound: set[int] = set()
        for step in program.every_step():
            if sound.issuperset(map(id, (*step.actions, step.transition))):
                continue
            for term in (*step.actions, *terms.leaves(step.transition)):
                try:
                    check_term(term, cell)
                    sound.add(id(term))
                except BotrailError as error:
                    code = "dangling-name" if isinstance(error, UnknownName) else "bad-step"
                    yield finding_of(code, step.path, f"{to_text(term)}: {error}")
            for written in filter(None, (written_by(cell, action) for action in step.actions)):
                owner, first = owners.setdefault(written, (program, step))
                if owner is not program and written not in reported:
                    reported.add(written)
                    text = (
                        f"{written.kind} {written.name!r} is written by two programs, {owner.name!r} ({first.path}) "
                        f"and {program.name!r}; give it one owner, and let the other ask through a signal"
                    )
                    yield finding_of("shared-owner", step.path, text)


def check_term(term: terms.Action | terms.Leaf, cell: Cell) -> None:
    """Refuses a term that names something that is not there, or that could never be carried out."""
    match term:
        case terms.Signal() | terms.Rising() | terms.Falling():
            look_up(cell.lanes, "sensor, signal or device", term.name)
        case terms.SetSignal():
            if term.name in cell.lanes and term.name not in cell.signals:
                raise BotrailError(f"{term.name!r} is the lane of a {cell.lanes[term.name]}, which is read-only")
            look_up(cell.signals, "signal", term.name)
        case terms.DeviceDone():
            look_up(cell.devices, "device", term.device)
        case terms.DeviceTerm():
            look_up(cell.devices, "device", term.device).check(term)
        case terms.Motion():
            look_up(cell.motions, "motion", term.name)
        case terms.Ramp():
            model = _model(cell, term.robot)
            for name, target in term.targets.items():
                model.actuated[model.joint_index(name)].check(target)
        case terms.Attach():
            cell.tree.find(term.obj)
            _check_links(_model(cell, term.robot), [term.link, *(term.touch_links or ())])
        case terms.Track():
            cell.tree.find(term.obj)
            _check_links(_model(cell, term.robot), [term.link])
        case terms.Detach():
            cell.tree.find(term.obj)
        case terms.Untrack() | terms.RobotDone():
            _model(cell, term.robot)
        case terms.Halt() | terms.Resume() | terms.SetOverride() | terms.Abandon():
            _check_pace_action(term, cell)
        case terms.Elapsed() | terms.Done() | terms.Immediately() | terms.Otherwise():
            pass
        case _:
            assert_never(term)


def _check_pace_action(action: terms.PaceAction, cell: Cell) -> None:
    if action.device is None:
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
