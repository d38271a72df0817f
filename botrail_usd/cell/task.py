"""What an agent is to learn in a cell."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

from botrail_usd.cell import values
from botrail_usd.cell.program_text import expect_condition
from botrail_usd.cell.terms import Condition
from botrail_usd.errors import BotrailError


@dataclass(frozen=True)
class Task:
    """A learning task: an agent moves one robot, while the cell's other programs run.

    The same task makes an environment for Isaac Lab and one for Gymnasium.

    Attributes:
        robot: The name of the agent's robot. It may be left out if the cell has only one.
        success: The `bt.seq` condition that ends an episode with success. It is tested in every tick, and `elapsed`
            counts from the episode's start. By default an episode only runs out of time.
        parts: The names of the loose parts that the agent observes and can grasp, and that are randomised. By default
            they are those that the robot's own programs name, or else every loose part.
        programs: The names of the programs that run. By default they are all that do not drive the robot.
        seconds: How long an episode may last.
        control_ticks: For how many ticks each action holds.
        speed_fraction: The share of each joint's velocity limit that an action of 1 asks for.
        position_noise: The most by which each of `parts` starts away from its place, along X and along Y, in m.
        joint_noise: The most by which each of the robot's joints starts away from its position, in rad or m.
        mass_scale: The least and the greatest factor for the mass of each of `parts`.
        friction: The least and the greatest friction of each of `parts`. By default they keep their own.
    """

    robot: str | None = None
    success: Condition | None = None
    _: KW_ONLY
    parts: Iterable[str] | None = None
    programs: Iterable[str] | None = None
    seconds: float = 10.0
    control_ticks: int = 4
    speed_fraction: float = 0.5
    position_noise: float = 0.0
    joint_noise: float = 0.0
    mass_scale: tuple[float, float] = (1.0, 1.0)
    friction: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        checked = {
            "robot": None if self.robot is None else values.name("Task: robot", self.robot),
            "success": None if self.success is None else _condition(self.success),
            "parts": None if self.parts is None else values.names("Task: parts", self.parts),
            "programs": None if self.programs is None else values.names("Task: programs", self.programs),
            "seconds": values.positive("Task: seconds", self.seconds),
            "control_ticks": values.whole("Task: control_ticks", self.control_ticks, 1),
            "speed_fraction": values.fraction("Task: speed_fraction", self.speed_fraction),
            "position_noise": values.not_negative("Task: position_noise", self.position_noise),
            "joint_noise": values.not_negative("Task: joint_noise", self.joint_noise),
            "mass_scale": _range("Task: mass_scale", self.mass_scale),
            "friction": None if self.friction is None else _range("Task: friction", self.friction),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _condition(success: object) -> Condition:
    try:
        return expect_condition(success)
    except BotrailError as error:
        raise BotrailError(f"Task: success: {error}") from None


def _range(what: str, value: object) -> tuple[float, float]:
    low, high = values.vector(what, value, 2).tolist()
    if not 0 < low <= high:
        raise BotrailError(f"{what} must be the least and the greatest value, both above zero, not {value!r}")
    return low, high
