"""What a PLC writes to the outputs to give one command."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import assert_never

from botrail_usd.cell import ports, terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.ports import Port
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program
from botrail_usd.cell.wiring.jobs import as_job, holders, robot_jobs, robots_of
from botrail_usd.cell.wiring.outputs import feeds_one_at_a_time
from botrail_usd.errors import BotrailError
from botrail_usd.reports.plcopen import structured_text as st
from botrail_usd.reports.plcopen.structured_text import Code
from botrail_usd.reports.plcopen.variables import PouVariables
from botrail_usd.sequencer.programs.validation import Written, written_by

PlantAction = terms.DeviceCommand | terms.RobotAction | terms.PaceAction


@dataclass
class PlcCommand:
    """Statements in three stages. The cell must have seen each stage before the next is written.

    Attributes:
        equipment: The device or robot that it is for.
        before: Sets the numbers that the command reads, or switches off what is to go on again.
        during: Gives the command.
        after: Takes back a bit or a number that only marked the command's start.
        is_in_a_register: Whether a register gives the command. It may arrive later than the bit that is echoed.
    """

    equipment: str
    before: list[str] = field(default_factory=list)
    during: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    is_in_a_register: bool = False


class PlcCommands:
    """The commands of one program. `kept` gives a variable that has an expression's value from the step's entry."""

    def __init__(self, program: Program, variables: PouVariables, kept: Callable[[terms.Expr], Code]) -> None:
        self._program = program
        self._variables = variables
        self._cell = variables.shared.cell
        self._kept = kept

    def of(self, action: PlantAction) -> PlcCommand:
        match action:
            case terms.DeviceTerm():
                return self._for_device(action)
            case terms.Halt() | terms.Resume() | terms.SetOverride() | terms.Abandon():
                return self._for_pace(action)
            case terms.Motion() | terms.Ramp() | terms.Attach() | terms.Detach() | terms.Track() | terms.Untrack():
                return self._for_robot(action)
            case _:
                assert_never(action)

    def _for_device(self, action: terms.DeviceCommand) -> PlcCommand:
        name = action.device
        device = self._cell.devices[name]
        port = device.port_of(action)
        match action:
            case terms.Start():
                again = [self._set(port, st.FALSE)] if feeds_one_at_a_time(device) else []
                return PlcCommand(name, again, [self._set(port, st.TRUE)])
            case terms.Stop():
                # A belt that advances has its output `run` off already.
                advances = any(
                    isinstance(each, terms.Advance) and each.device == name for each in self._program.actions
                )
                command = self._pulse(ports.pace_port(name, terms.Abandon())) if advances else PlcCommand(name)
                command.during.append(self._set(port, st.FALSE))
                return command
            case terms.SetSpeed():
                return PlcCommand(name, during=[self._set(port, self._real(action.speed))], is_in_a_register=True)
            case terms.Advance():
                during = [self._set(port, self._real(action.distance))]
                return PlcCommand(name, [], during, [self._set(port, st.real(0))], is_in_a_register=True)
            case terms.MoveTo() if not isinstance(action.position, str):
                return self._pulse(ports.axis_start_port(name), [self._set(port, self._real(action.position))])
            case terms.MoveTo() | terms.Goto():
                return self._pulse(port)
            case _:
                assert_never(action)

    def _for_pace(self, action: terms.PaceAction) -> PlcCommand:
        name = action.device or self._cell.robot(action.robot).name
        port = ports.pace_port(name, action)
        if isinstance(action, terms.SetOverride):
            return PlcCommand(name, during=[self._set(port, self._real(action.fraction))], is_in_a_register=True)
        if not isinstance(action, terms.Abandon):
            return PlcCommand(name, during=self._halt_or_resume(action, port))
        command = self._pulse(port)
        if action.device and isinstance(belt := self._cell.devices[name], Conveyor):
            command.during.append(self._set(belt.port_of(terms.Stop(name)), st.FALSE))
        return command

    def _halt_or_resume(self, action: terms.Halt | terms.Resume, port: Port) -> list[str]:
        """A program that has ever halted takes back only its own halt. Any other ends them all."""
        halt = terms.Halt(action.robot, action.device)
        halters = [program.name for program in self._variables.shared.programs if halt in program.actions]
        if len(halters) < 2 and set(halters) <= {self._program.name}:
            return [self._set(port, st.boolean(action == halt))]
        flags = {name: self._variables.halted_by(port.name, name) for name in halters}
        holds = {name: st.binary(flag, "=", Code("1")) for name, flag in flags.items()}
        own = flags.get(self._program.name)
        if action == halt:
            assert own is not None
            statements = [st.assignment(own, 1)]
        else:
            statements = [
                line for name, flag in flags.items() for line in st.choice([(holds[name], [st.assignment(flag, 2)])])
            ]
            if own is not None:
                statements = st.choice(
                    [(st.binary(own, "=", Code("0")), statements), (st.TRUE, [st.assignment(own, 2)])]
                )
        return [*statements, self._set(port, st.disjunction(holds.values()))]

    def _for_robot(self, action: terms.RobotAction) -> PlcCommand:
        robot = self._robot_of(action)
        port = ports.robot_port(robot, action)
        jobs = robot_jobs(self._cell, robot)
        number = next(number for number, job in jobs.items() if to_text(job) == to_text(as_job(action)))
        chosen = [self._set(ports.job_port(robot), Code(str(number)))]
        numbers = self._numbers(robot, action)
        if self._cell.is_numbered(robot):
            return self._pulse(ports.job_start_port(robot), chosen + numbers)
        is_only_one = sum(type(job) is type(action) for job in jobs.values()) == 1
        chosen_by_kind = [] if is_only_one else chosen
        if isinstance(action, terms.Motion):
            return self._pulse(port, numbers)
        if isinstance(action, terms.Ramp):
            return self._pulse(port, chosen_by_kind + numbers)
        if isinstance(action, terms.Track):
            return PlcCommand(robot, [*chosen_by_kind, self._set(port, st.FALSE)], [self._set(port, st.TRUE)])
        if isinstance(action, terms.Untrack):
            return PlcCommand(robot, during=[self._set(port, st.FALSE)])
        if _holds_one_part(self._cell, list(jobs.values())):
            return PlcCommand(robot, during=[self._set(port, st.boolean(isinstance(action, terms.Attach)))])
        return self._pulse(ports.job_start_port(robot), chosen)

    def _robot_of(self, action: terms.RobotAction) -> str:
        """Of the robots that may hold a part, it is the one that this program commands, or else one that none does."""
        cell = self._cell
        robots = robots_of(cell, action)
        owners = {written_by(cell, each): program for program in cell.programs.values() for each in program.actions}
        usable = [robot for robot in robots if owners.get(Written("robot", robot), self._program) is self._program]
        if len(robots) == 1 and not isinstance(action, terms.Detach):
            return robots[0]
        if not usable:
            raise BotrailError(
                f"{to_text(action)} is for a robot that another program commands, and an output has one writer; "
                "have that program let go"
            )
        return usable[0]

    def _numbers(self, robot: str, action: terms.RobotAction) -> list[str]:
        if not isinstance(action, terms.Motion):
            arguments = enumerate(action.expressions)
            return [self._set(ports.argument_port(robot, place), self._real(each)) for place, each in arguments]
        if not self._cell.motions[action.name].patterns:
            return []
        index = action.index or 0
        value = st.call("LREAL_TO_UINT", self._kept(index)) if isinstance(index, terms.Expr) else Code(str(index))
        return [self._set(ports.index_port(robot), value)]

    def _pulse(self, port: Port, before: list[str] | None = None) -> PlcCommand:
        return PlcCommand(port.equipment, before or [], [self._set(port, st.TRUE)], [self._set(port, st.FALSE)])

    def _real(self, amount: terms.Amount) -> Code:
        return st.call("LREAL_TO_REAL", self._kept(amount)) if isinstance(amount, terms.Expr) else st.real(amount)

    def _set(self, port: Port, value: Code) -> str:
        return st.assignment(self._variables.port(port.name), value)


def _holds_one_part(cell: Cell, jobs: list[terms.RobotAction]) -> bool:
    """Whether the one output `grasp` can say all that the robot's attaches and detaches do."""
    attaches = [job for job in jobs if isinstance(job, terms.Attach)]
    detached = {job.obj for job in jobs if isinstance(job, terms.Detach)}
    if len(attaches) != 1:
        return False
    part = attaches[0].obj
    return detached <= {None, part} and (part is None or len(holders(cell, part)) == 1)
