"""The points that a PLC would need to run the cell's programs."""

from collections.abc import Iterator
from typing import Literal, TypedDict

from botrail_usd.cell import devices, terms
from botrail_usd.cell.cell import Cell, look_up
from botrail_usd.cell.programs import Program, Step
from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Capsule
from botrail_usd.tables.sheets import Sheet

PointType = Literal["DI", "DO", "AO", "M"]
Direction = Literal["input", "output", "internal"]
_DIRECTIONS: dict[PointType, Direction] = {"DI": "input", "DO": "output", "AO": "output", "M": "internal"}
# A point's name, its type, the thing that it belongs to, and what it means.
_Point = tuple[str, PointType, str, str]


class IoPoint(TypedDict):
    """A row of the I/O list."""

    name: str
    direction: Direction
    type: PointType
    equipment: str
    description: str
    steps: list[str]


def io_list(cell: Cell) -> Sheet[IoPoint]:
    lanes = {point[0]: point for point in (*_wired(cell), *_signals(cell))}
    users: dict[_Point, dict[str, None]] = {point: {} for point in lanes.values()}
    lanes |= {name: (name, "DI", name, "it runs or moves") for name in cell.devices}
    for program in cell.programs.values():
        for step in program.every_step():
            for term in (*step.actions, *terms.leaves(step.transition)):
                if isinstance(term, terms.Signal | terms.Edge | terms.SetSignal):
                    points = [look_up(lanes, "sensor, signal or device", term.name, step.path)]
                else:
                    points = list(_commanded(cell, program, step, term))
                for point in points:
                    users.setdefault(point, {})[f"{program.name}/{step.name}"] = None
    order = list(_DIRECTIONS.values())
    rows = (
        IoPoint(name=name, direction=_DIRECTIONS[kind], type=kind, equipment=owner, description=text, steps=list(steps))
        for (name, kind, owner, text), steps in users.items()
    )
    return Sheet("I/O list", IoPoint.__annotations__, sorted(rows, key=lambda row: order.index(row["direction"])))


def _wired(cell: Cell) -> Iterator[_Point]:
    """The inputs that exist whether or not a step reads them."""
    for name, sensor in cell.sensors.items():
        if isinstance(sensor, VisionSensor):
            yield name, "DI", sensor.camera, "something is in view"
        else:
            yield name, "DI", name, "the beam is broken" if isinstance(sensor.volume.shape, Capsule) else "occupied"
    for axis in cell.devices_of(devices.LinearAxis):
        for stop in axis.stops:
            yield f"{axis.name}/{stop}", "DI", axis.name, "it stands at this stop"
    for cup in cell.devices_of(devices.SuctionCup):
        yield f"{cup.name}/holding", "DI", cup.name, "it holds a part"


def _signals(cell: Cell) -> Iterator[_Point]:
    """One that is only read has to come from outside, and one that is only set is for outside."""
    steps = list(cell.every_step())
    written = {action.name for step in steps for action in step.actions if isinstance(action, terms.SetSignal)}
    leaves = (leaf for step in steps for leaf in terms.leaves(step.transition))
    read = {leaf.name for leaf in leaves if isinstance(leaf, terms.Signal | terms.Edge)}
    for name in cell.signals:
        yield name, "M" if (name in read) == (name in written) else "DI" if name in read else "DO", "", "signal"


def _commanded(cell: Cell, program: Program, step: Step, term: terms.Term) -> Iterator[_Point]:
    if isinstance(term, terms.DeviceCommand | terms.DeviceDone):
        look_up(cell.devices, "device", term.device, step.path)
        word, kind, text = _device_point(term)
        yield f"{term.device}.{word}", kind, term.device, text
    elif isinstance(term, terms.Done):
        moves = _moved(cell, [step]) or _moved(cell, list(program.every_step()))
        yield from ((f"{robot}.done", "DI", robot, "its move has ended") for robot in moves)
    elif isinstance(term, terms.RobotDone):
        yield f"{_robot(cell, step, term)}.done", "DI", term.robot, "its move has ended"
    elif isinstance(term, terms.Detach):
        for robot in _holders(cell, term.obj):
            yield f"{robot}.grasp", "DO", robot, "hold the part"
    elif isinstance(term, terms.Action):
        robot = _robot(cell, step, term)
        word, text = _robot_point(term)
        yield f"{robot}.{word}", "DO", robot, text


def _device_point(term: terms.Term) -> tuple[str, PointType, str]:
    match term:
        case terms.Start() | terms.Stop():
            return "run", "DO", "start and stop"
        case terms.SetSpeed():
            return "speed", "AO", "the speed, in m/s"
        case terms.Advance():
            return "advance", "AO", "run for a distance, in m"
        case terms.MoveTo(position=str(stop)):
            return f"move_to.{stop}", "DO", "go to this stop"
        case terms.MoveTo():
            return "move_to", "AO", "go to a position, in m"
        case terms.Goto():
            return f"goto.{term.station}", "DO", "drive to this station"
    return "done", "DI", "its command is carried out"


def _robot_point(action: terms.Action) -> tuple[str, str]:
    match action:
        case terms.Motion():
            return f"motion.{action.name}", "run this motion"
        case terms.Ramp():
            return "ramp", "move joints"
        case terms.Attach():
            return "grasp", "hold the part"
    return "track", "follow the part"


def _robot(cell: Cell, step: Step, term: terms.Term) -> str:
    if isinstance(term, terms.Motion):
        return look_up(cell.motions, "motion", term.name, step.path).robot
    if (robot := getattr(term, "robot", None)) is None:
        raise BotrailError(f"{step.path}: say which robot is meant with robot=")
    return look_up(cell.robots, "robot", robot, step.path).name


def _moved(cell: Cell, steps: list[Step]) -> list[str]:
    moves = ((step, action) for step in steps for action in step.actions)
    return list(dict.fromkeys(_robot(cell, *move) for move in moves if isinstance(move[1], terms.Motion | terms.Ramp)))


def _holders(cell: Cell, obj: str) -> list[str]:
    """The robots that some step has grasp it, or else all."""
    actions = (action for step in cell.every_step() for action in step.actions)
    robots = [action.robot for action in actions if isinstance(action, terms.Attach) and action.obj == obj]
    return [robot for robot in cell.robots if robot in robots or not robots]
