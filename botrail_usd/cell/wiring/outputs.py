"""Every port that a PLC can be wired to, and what each output does."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from botrail_usd.cell import ports, terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.ports import Port
from botrail_usd.cell.wiring.jobs import robot_jobs

# `level`: a bit that acts when it goes on, and when it goes off. `trigger`: a bit that acts when it goes on.
# `number`: a number that acts when it changes. `setting`: a value that is only kept, for a trigger to use.
Response = Literal["level", "trigger", "number", "setting"]


class Output(NamedTuple):
    """A port that can be written.

    Attributes:
        response: When it acts.
        action: A sample of what it fires. It is None where a robot's job decides that, or nothing is fired.
        start_value: What it holds at the start, which is what the stage states of its equipment.
    """

    port: Port
    response: Response
    action: terms.Action | None = None
    start_value: float = 0.0


def every_port(cell: Cell) -> list[Port]:
    """The ports that have a name in programs, then those that only a PLC needs, and last the signals.

    So a PLC can write the commands as one block, without touching a halt, an override or a signal.
    """
    signals = sorted(cell.signal_ports, key=lambda port: port.type == "DI")
    equipment = [port for port in cell.ports if port.equipment]
    busy = map(ports.robot_busy_port, cell.robots)
    written = (output.port for output in outputs(cell) if not isinstance(output.action, terms.SetSignal))
    return [*dict.fromkeys((*equipment, *busy, ports.SYNCED, ports.REFUSED, ports.TIME, *written)), *signals]


def outputs(cell: Cell) -> Iterator[Output]:
    for device in cell.devices.values():
        yield from _device_outputs(device)
    for robot in cell.robots:
        yield from _robot_outputs(cell, robot)
    yield Output(ports.SYNC, "setting")
    for name, device in cell.devices.items():
        if device.can_abandon:
            yield _pace_output(name, terms.Abandon(device=name), "trigger")
        if device.can_be_slowed:
            yield _pace_output(name, terms.Halt(device=name), "level")
            yield _pace_output(name, terms.SetOverride(1.0, device=name), "number")
    for name in cell.robots:
        yield _pace_output(name, terms.Abandon(robot=name), "trigger")
        yield _pace_output(name, terms.Halt(robot=name), "level")
        yield _pace_output(name, terms.SetOverride(1.0, robot=name), "number")
    for port in cell.signal_ports:
        yield Output(port, "level", terms.SetSignal(port.name))


def feeds_one_at_a_time(device: Device) -> bool:
    """Whether each start is a command of its own, so that its output has to go off in between."""
    return isinstance(device, Source) and not device.interval


def _pace_output(equipment: str, action: terms.PaceAction, response: Response) -> Output:
    return Output(ports.pace_port(equipment, action), response, action, float(isinstance(action, terms.SetOverride)))


def _device_outputs(device: Device) -> Iterator[Output]:
    for command in device.sample_commands():
        port = device.port_of(command)
        if isinstance(command, terms.Start):
            yield Output(port, "level", command, isinstance(device, Conveyor | Source) and device.running)
        elif isinstance(command, terms.SetSpeed):
            yield Output(port, "number", command, terms.known(command.speed))
        elif isinstance(command, terms.MoveTo) and not isinstance(command.position, str):
            yield Output(port, "number", command, terms.known(command.position))
            yield Output(ports.axis_start_port(device.name), "trigger", command)
        else:
            yield Output(port, "trigger" if port.type == "DO" else "number", command)


def _robot_outputs(cell: Cell, robot: str) -> Iterator[Output]:
    motions = [motion for motion in cell.motions.values() if motion.robot == robot]
    if not cell.is_numbered(robot):
        for motion in motions:
            yield Output(ports.robot_port(robot, terms.Motion(motion.name)), "trigger", terms.Motion(motion.name))
    ramp = terms.Ramp({}, 1.0, robot)
    yield Output(ports.robot_port(robot, ramp), "trigger", ramp)
    for action in (terms.Attach(robot=robot), terms.Track("", robot=robot)):
        yield Output(ports.robot_port(robot, action), "level", action)
    yield Output(ports.job_port(robot), "setting")
    yield Output(ports.job_start_port(robot), "trigger")
    if any(motion.patterns for motion in motions):
        yield Output(ports.index_port(robot), "setting")
    most = max((len(job.expressions) for job in robot_jobs(cell, robot).values()), default=0)
    for place in range(most):
        yield Output(ports.argument_port(robot, place), "setting")
