"""The I/O list: the cell's ports, and the steps that use each."""

from collections.abc import Iterable, Iterator
from typing import TypedDict, assert_never, get_args

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.ports import (
    DIRECTIONS,
    Direction,
    Port,
    PortType,
    argument_port,
    index_port,
    job_port,
    job_start_port,
    pace_port,
    robot_busy_port,
    robot_done_port,
    robot_port,
)
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Repeat, Step
from botrail_usd.cell.wiring.addresses import DataType, ModbusTable, wires
from botrail_usd.cell.wiring.jobs import holders, robot_jobs
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.tables.sheets import Sheet


class IoPoint(TypedDict):
    """A row of the I/O list.

    Attributes:
        name: The port's name, such as `belt.run` or `door/open`.
        direction: `input`, `output` or `internal`, as the controller sees it.
        type: `DI`, `DO`, `AO` or `AI`, or `M` for a signal that stays inside the controller.
        equipment: The sensor, camera, device or robot that has the port. It is empty for a signal.
        description: What the port means.
        steps: Each step that uses the port, as `program/step`.
        table: The Modbus table: `discrete input`, `coil`, `input register` or `holding register`.
        address: The address in that table, counted from zero.
        iec: The same address as IEC 61131-3 writes it, such as `%IX0.3`.
        data_type: `BOOL`, `UINT`, `UDINT` or `REAL`. The last two take two registers, the high word first.
    """

    name: str
    direction: Direction
    type: PortType
    equipment: str
    description: str
    steps: list[str]
    table: ModbusTable
    address: int
    iec: str
    data_type: DataType


class JobRow(TypedDict):
    """A row of the job list.

    Attributes:
        robot: The robot's name.
        number: What a PLC writes to the robot's port `job`.
        action: What the robot then does on `start`, as program text.
    """

    robot: str
    number: int
    action: str


def job_list(cell: Cell) -> Sheet[JobRow]:
    rows = (
        JobRow(robot=robot, number=number, action=to_text(job))
        for robot in cell.robots
        for number, job in robot_jobs(cell, robot).items()
    )
    return Sheet("Robot jobs", JobRow.__annotations__, rows)


def io_list(cell: Cell, *, every_port: bool = False) -> Sheet[IoPoint]:
    """The sensors, the signals and the ports that steps use, and then every port of equipment that no step commands.

    Such equipment is left to a controller outside the cell, which may use any of its ports. With `every_port`, the
    list has all that a PLC can be wired to instead, by table and address.
    """
    wired = {wire.port: wire for wire in wires(cell)}
    users = port_users(cell)
    uncommanded = _with_outputs(cell.ports) - _with_outputs(users)
    unused = [port for port in cell.ports if port not in users and port.equipment in uncommanded]
    listed = [*_by_direction(users), *_by_direction(unused)]
    if every_port:
        listed = sorted(wired, key=lambda port: (get_args(ModbusTable).index(wired[port].table), wired[port].address))
    rows = [
        IoPoint(
            name=port.name,
            direction=DIRECTIONS[port.type],
            type=port.type,
            equipment=port.equipment,
            description=port.description,
            steps=list(dict.fromkeys(f"{program.name}/{step.name}" for program, step in users.get(port, ()))),
            table=wired[port].table,
            address=wired[port].address,
            iec=wired[port].iec,
            data_type=wired[port].data_type,
        )
        for port in listed
        # A step that its equipment would refuse has no port.
        if port in wired
    ]
    return Sheet("I/O list", IoPoint.__annotations__, rows)


def port_users(cell: Cell) -> dict[Port, list[tuple[Program, Step | Repeat]]]:
    """The steps that use each port. The sensors and the signals come first, also if no step uses them."""
    wired = list(_wired(cell))
    lanes = {port.name: port for port in wired} | {name: device.running_port for name, device in cell.devices.items()}
    users: dict[Port, list[tuple[Program, Step | Repeat]]] = {port: [] for port in wired}
    for program in cell.programs.values():
        for step in program.items:
            for term in step.terms():
                read = (lanes[name] for name in terms.names_read_by(term) if name in lanes)
                for port in (*_ports_used(cell, lanes, program, step, term), *read):
                    users.setdefault(port, []).append((program, step))
    return users


def _with_outputs(ports: Iterable[Port]) -> set[str]:
    """The equipment that has an output among the ports."""
    return {port.equipment for port in ports if DIRECTIONS[port.type] == "output"}


def _by_direction(ports: Iterable[Port]) -> list[Port]:
    order = list(DIRECTIONS.values())
    return sorted(ports, key=lambda port: order.index(DIRECTIONS[port.type]))


def _wired(cell: Cell) -> Iterator[Port]:
    """The sensors, the switches of the carriers and then of the other devices, and the signals."""
    for sensor in cell.sensors.values():
        yield sensor.port
    for device in sorted(cell.devices.values(), key=lambda device: not device.takes_mounts):
        yield from device.switches()
    yield from cell.signal_ports


def _ports_used(
    cell: Cell, lanes: dict[str, Port], program: Program, step: Step | Repeat, term: terms.Action | terms.Leaf
) -> list[Port]:
    match term:
        case terms.Signal() | terms.Rising() | terms.Falling() | terms.SetSignal():
            return [look_up(lanes, "sensor, signal or device", term.name, step.path)]
        case terms.DeviceDone():
            return [look_up(cell.devices, "device", term.device, step.path).done_port]
        case terms.DeviceTerm():
            return [look_up(cell.devices, "device", term.device, step.path).port_of(term)]
        case terms.Done():
            robots = _moved(cell, [step] if isinstance(step, Step) else []) or _moved(cell, program.every_step())
            return [port for robot in robots for port in _status_ports(cell, robot)]
        case terms.RobotDone():
            return _status_ports(cell, _robot(cell, step, term))
        case terms.Detach() if term.obj:
            return [port for robot in holders(cell, term.obj) for port in _command_ports(cell, robot, term)]
        case terms.Motion() if term.index is not None:
            robot = _robot(cell, step, term)
            return [*_command_ports(cell, robot, term), index_port(robot)]
        case terms.Halt() | terms.Resume() if term.program:
            return []
        case terms.Motion() | terms.Ramp() | terms.Attach() | terms.Detach() | terms.Track() | terms.Untrack():
            return _command_ports(cell, _robot(cell, step, term), term)
        case terms.Halt() | terms.Resume() | terms.SetOverride() | terms.Abandon():
            device = term.device and look_up(cell.devices, "device", term.device, step.path).name
            return [pace_port(device or _robot(cell, step, term), term)]
        case terms.Elapsed() | terms.Immediately() | terms.Otherwise() | terms.Assign() | terms.Expr():
            return []
        case _:
            assert_never(term)


def _status_ports(cell: Cell, robot: str) -> list[Port]:
    return [robot_done_port(robot), robot_busy_port(robot)] if cell.is_numbered(robot) else [robot_done_port(robot)]


def _command_ports(cell: Cell, robot: str, action: terms.RobotAction) -> list[Port]:
    if not cell.is_numbered(robot):
        return [robot_port(robot, action)]
    arguments = 0 if isinstance(action, terms.Motion) else len(action.expressions)
    return [job_port(robot), job_start_port(robot), *(argument_port(robot, place) for place in range(arguments))]


def _robot(cell: Cell, step: Step | Repeat, term: terms.Term) -> str:
    if isinstance(term, terms.Motion):
        return look_up(cell.motions, "motion", term.name, step.path).robot
    if (robot := getattr(term, "robot", None)) is None:
        raise BotrailError(f"{step.path}: say which robot is meant with robot=")
    return look_up(cell.robots, "robot", robot, step.path).name


def _moved(cell: Cell, steps: Iterable[Step]) -> list[str]:
    """The robots that these steps move."""
    robots = (_robot(cell, step, action) for step in steps for action in step.actions if terms.starts_a_move(action))
    return list(dict.fromkeys(robots))
