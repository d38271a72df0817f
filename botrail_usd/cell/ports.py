"""Ports: the typed inputs and outputs through which a controller reads and commands a cell."""

from typing import Literal, NamedTuple, assert_never

from botrail_usd.cell import terms

# A digital input or output, an analogue output or input, or a flag inside the controller.
PortType = Literal["DI", "DO", "AO", "AI", "M"]
Direction = Literal["input", "output", "internal"]
DIRECTIONS: dict[PortType, Direction] = {"DI": "input", "DO": "output", "AO": "output", "AI": "input", "M": "internal"}


class Port(NamedTuple):
    """One input or output, as the controller sees it.

    Attributes:
        name: Its name in the I/O list, such as `belt.run` or `door/open`.
        type: Its type, which also gives its direction.
        equipment: The sensor, camera, device or robot that has it. It is empty for a signal, and for the ports
            of the connection to a PLC.
        description: What it means, in a few words.
        is_whole: Whether an analogue port holds a whole number.
    """

    name: str
    type: PortType
    equipment: str
    description: str
    is_whole: bool = False

    @property
    def is_signal(self) -> bool:
        return not self.equipment and self.description == SIGNAL


SIGNAL = "signal"
SYNC = Port("plc.sync", "DO", "", "a bit for the cell to echo")
SYNCED = Port("plc.synced", "DI", "", "plc.sync, once the outputs that came with it have been acted on")
REFUSED = Port("plc.refused", "DI", "", "some equipment has refused its latest command")
TIME = Port("plc.time", "AI", "", "the cell's time, in ms", is_whole=True)


def robot_done_port(robot: str) -> Port:
    return Port(f"{robot}.done", "DI", robot, "its move has ended")


def robot_port(robot: str, action: terms.RobotAction) -> Port:
    """The output through which `action` reaches the robot."""
    match action:
        case terms.Motion():
            return Port(f"{robot}.motion.{action.name}", "DO", robot, "run this motion")
        case terms.Ramp():
            return Port(f"{robot}.ramp", "DO", robot, "move joints")
        case terms.Attach() | terms.Detach():
            return Port(f"{robot}.grasp", "DO", robot, "hold the part")
        case terms.Track() | terms.Untrack():
            return Port(f"{robot}.track", "DO", robot, "follow the part")
        case _:
            assert_never(action)


def index_port(robot: str) -> Port:
    return Port(f"{robot}.index", "AO", robot, "the place of the pattern to go to", is_whole=True)


def robot_busy_port(robot: str) -> Port:
    return Port(f"{robot}.busy", "DI", robot, "it has a move")


def job_port(robot: str) -> Port:
    return Port(f"{robot}.job", "AO", robot, "the number of the job to start", is_whole=True)


def job_start_port(robot: str) -> Port:
    return Port(f"{robot}.start", "DO", robot, "start that job")


def argument_port(robot: str, place: int) -> Port:
    return Port(f"{robot}.argument.{place + 1}", "AO", robot, f"the value of expression {place + 1} of a job")


def axis_start_port(axis: str) -> Port:
    return Port(f"{axis}.start", "DO", axis, "go to the position in move_to, also if that has not changed")


def pace_port(equipment: str, action: terms.PaceAction) -> Port:
    """The output through which `action` reaches a robot or a device."""
    match action:
        case terms.Halt() | terms.Resume():
            return Port(f"{equipment}.halt", "DO", equipment, "brake, and stand")
        case terms.SetOverride():
            return Port(f"{equipment}.override", "AO", equipment, "the share of its speed")
        case terms.Abandon():
            return Port(f"{equipment}.abandon", "DO", equipment, "brake, and end the move")
        case _:
            assert_never(action)


def numbered_robot_ports(robot: str) -> list[Port]:
    """The ports of a robot whose motions are chosen by number."""
    return [robot_done_port(robot), robot_busy_port(robot), job_port(robot), job_start_port(robot)]


def robot_ports(robot: str, motions: list[str]) -> list[Port]:
    """Every port of a robot that has these motions."""
    actions: list[terms.RobotAction] = [terms.Motion(name) for name in motions]
    actions += [terms.Ramp({}, 1.0), terms.Attach(""), terms.Track("")]
    return [robot_done_port(robot), *(robot_port(robot, action) for action in actions)]
