"""Ports: the typed inputs and outputs through which a controller reads and commands a cell."""

from typing import Literal, NamedTuple, assert_never

from botrail_usd.cell import terms

# A digital input, a digital output, an analogue output, or a flag inside the controller.
PortType = Literal["DI", "DO", "AO", "M"]
Direction = Literal["input", "output", "internal"]
DIRECTIONS: dict[PortType, Direction] = {"DI": "input", "DO": "output", "AO": "output", "M": "internal"}


class Port(NamedTuple):
    """One input or output, as the controller sees it.

    Attributes:
        name: Its name in the I/O list, such as `belt.run` or `door/open`.
        type: Its type, which also gives its direction.
        equipment: The sensor, camera, device or robot that has it. It is empty for a signal.
        description: What it means, in a few words.
    """

    name: str
    type: PortType
    equipment: str
    description: str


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
    return Port(f"{robot}.index", "AO", robot, "the place of the pattern to go to")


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


def robot_ports(robot: str, motions: list[str]) -> list[Port]:
    """Every port of a robot that has these motions."""
    actions: list[terms.RobotAction] = [terms.Motion(name) for name in motions]
    actions += [terms.Ramp({}, 1.0), terms.Attach(""), terms.Track("")]
    return [robot_done_port(robot), *(robot_port(robot, action) for action in actions)]
