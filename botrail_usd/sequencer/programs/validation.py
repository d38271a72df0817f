"""Checks the programs against the cell before the first tick."""

from collections.abc import Iterable, Iterator

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell, look_up
from botrail_usd.cell.devices import SuctionCup
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Step
from botrail_usd.cell.robot import RobotModel
from botrail_usd.checks.findings import Finding, as_error, finding_of
from botrail_usd.errors import BotrailError, UnknownName
from botrail_usd.folding.riding import Riding
from botrail_usd.folding.units import Fold
from botrail_usd.sequencer.plant import Plant


def driven_robots(fold: Fold, programs: Iterable[Program]) -> set[str]:
    """The robots that these programs move or grasp with."""
    riding, robots = Riding(fold), set()
    actions = {id(action): action for program in programs for step in program.every_step() for action in step.actions}
    for action in actions.values():
        device = fold.cell.devices.get(action.device) if isinstance(action, terms.DeviceCommand) else None
        if isinstance(device, SuctionCup):
            robots.add(riding.cup_link(device).robot)
        elif robot := _robot_of(fold.cell, action):
            robots.add(robot)
    return robots


def check_programs(programs: Iterable[Program], plant: Plant) -> None:
    for finding in program_findings(programs, plant):
        raise as_error(finding)


def program_findings(programs: Iterable[Program], plant: Plant) -> Iterator[Finding]:
    """Each name must exist, and each robot, device and signal may be written by only one program."""
    owners: dict[tuple[str, str], tuple[Program, Step]] = {}
    for program in programs:
        # A program has one object for each text, however many steps say it.
        reported, sound = set(), set[int]()
        for step in program.every_step():
            if sound.issuperset(map(id, (*step.actions, step.transition))):
                continue
            for term in (*step.actions, *terms.leaves(step.transition)):
                try:
                    _check(term, plant)
                    sound.add(id(term))
                except BotrailError as error:
                    code = "dangling-name" if isinstance(error, UnknownName) else "bad-step"
                    yield finding_of(code, step.path, f"{to_text(term)}: {error}")
            for kind, name in filter(None, (_written(plant.world_state.cell, action) for action in step.actions)):
                owner, first = owners.setdefault((kind, name), (program, step))
                if owner is not program and (kind, name) not in reported:
                    reported.add((kind, name))
                    text = (
                        f"{kind} {name!r} is written by two programs, {owner.name!r} ({first.path}) and "
                        f"{program.name!r}; give it one owner, and let the other ask through a signal"
                    )
                    yield finding_of("shared-owner", step.path, text)


def _robot_of(cell: Cell, action: terms.Action) -> str | None:
    if isinstance(action, terms.Motion):
        return cell.motions[action.name].robot if action.name in cell.motions else None
    return getattr(action, "robot", None)


def _written(cell: Cell, action: terms.Action) -> tuple[str, str] | None:
    if isinstance(action, terms.DeviceCommand):
        return "device", action.device
    if isinstance(action, terms.SetSignal):
        return "signal", action.name
    robot = _robot_of(cell, action)
    return ("robot", robot) if robot else None


def _check(term: terms.Term, plant: Plant) -> None:
    cell, lanes = plant.world_state.cell, plant.world_state.lanes
    if isinstance(term, terms.Attach | terms.Detach | terms.Track):
        cell.tree.find(term.obj)
    match term:
        case terms.Signal() | terms.Edge():
            look_up(lanes, "sensor, signal or device", term.name)
        case terms.SetSignal():
            if term.name in lanes and term.name not in cell.signals:
                raise BotrailError(f"{term.name!r} is the lane of a {lanes[term.name].kind}, which is read-only")
            look_up(cell.signals, "signal", term.name)
        case terms.DeviceCommand():
            look_up(plant.devices.by_name, "device", term.device).check(term)
        case terms.DeviceDone():
            look_up(cell.devices, "device", term.device)
        case terms.Motion():
            look_up(cell.motions, "motion", term.name)
        case terms.Ramp():
            _check_targets(_model(cell, term.robot), term.targets)
        case terms.Attach() | terms.Track():
            model = _model(cell, term.robot)
            for link in filter(None, (term.link, *(getattr(term, "touch_links", None) or ()))):
                model.link_index(link)
        case terms.Untrack() | terms.RobotDone():
            _model(cell, term.robot)


def _model(cell: Cell, robot: str | None) -> RobotModel:
    if robot is None:
        known = ", ".join(map(repr, cell.robots))
        raise BotrailError(f"say which robot is meant with robot=: {known}" if known else "the cell has no robot")
    return look_up(cell.robots, "robot", robot).model


def _check_targets(model: RobotModel, targets: dict[str, float]) -> None:
    for name, target in targets.items():
        model.actuated[model.joint_index(name)].check(target)
