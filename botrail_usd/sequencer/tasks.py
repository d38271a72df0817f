"""A learning task, with its names looked up in a cell."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from botrail_usd.cell import terms
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.indices import UnitIndex, as_unit, numbered
from botrail_usd.cell.mounts import OnDevice, OnLink
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Step
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.cell.task import Task
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.folding.riding import Riding
from botrail_usd.folding.units import Fold
from botrail_usd.sequencer.programs.validation import check_term, driven_robots

# An agent's grasp takes a part that is this near to the hand, in metres.
GRASP_REACH = 0.02
# The name of the program that waits for the task's success. No prim can have it.
SUCCESS = "<success>"


@dataclass(frozen=True, eq=False)
class CellTask:
    """A task in one cell.

    Attributes:
        programs: Those that run, and last the program `SUCCESS` if the task has a condition.
        left_out: The names of the programs that drive the robot, and so do not run.
        parts: The units that the agent observes.
        cups: The names of the suction cups on the robot.
        lanes: The sensors and signals that the agent observes.
    """

    task: Task
    robot: PlacedRobot
    programs: list[Program]
    left_out: list[str]
    parts: list[UnitIndex]
    cups: list[str]
    lanes: list[str]

    @property
    def grasp(self) -> Literal["cups", "attach", "friction"]:
        """What the grasp action does. A gripper drive holds by `friction`, so that its robot has no such action."""
        if self.cups:
            return "cups"
        return "friction" if self.robot.gripper else "attach"


def task_in(fold: Fold, task: Task) -> CellTask:
    if not isinstance(task, Task):
        raise BotrailError(f"task must be a bt.Task, such as Task('arm', seq.signal('placed')), not {task!r}")
    cell = fold.cell
    robot = cell.robot(task.robot)
    if not robot.model.dof:
        raise BotrailError(f"robot {robot.name!r} has no joint that an agent could move")
    own = [program for program in cell.programs.values() if robot.name in driven_robots(fold, [program])]
    if task.programs is None:
        programs = [program for program in cell.programs.values() if program not in own]
    else:
        programs = [look_up(cell.programs, "program", name, "Task") for name in dict.fromkeys(task.programs)]
    for program in programs:
        if program in own:
            raise BotrailError(f"Task: program {program.name!r} drives {robot.name!r}, which is the agent's robot")
    if task.success is not None:
        programs.append(_success_program(fold, task.success))
    riding = Riding(fold)
    return CellTask(
        task,
        robot,
        programs,
        [program.name for program in own],
        _parts(fold, task, own),
        [cup.name for cup in cell.devices_of(SuctionCup) if riding.cup_link(cup).robot == robot.name],
        [*cell.sensors, *cell.signals],
    )


def tools_of_hand(fold: Fold, robot: PlacedRobot, link: int, parts: Collection[UnitIndex]) -> list[UnitIndex]:
    """The units that the stage attaches to the hand of a link, less the `parts` that it will let go of."""
    mounts = {OnLink(robot.name, each) for each in robot.model.hand_of(link)}
    return [index for index, unit in numbered(as_unit, fold.units) if unit.mount in mounts and index not in parts]


def _success_program(fold: Fold, success: terms.Condition) -> Program:
    for leaf in terms.leaves(success):
        try:
            if isinstance(leaf, terms.Done | terms.RobotDone | terms.Otherwise):
                raise BotrailError("it says nothing of an agent's work; test a sensor, a signal or a variable")
            check_term(leaf, fold.cell)
        except BotrailError as error:
            raise type(error)(f"Task: success: {to_text(leaf)}: {error}") from None
    return Program(SUCCESS, SUCCESS, (Step("wait", f"{SUCCESS}/wait", (), success),))


def _parts(fold: Fold, task: Task, own: list[Program]) -> list[UnitIndex]:
    loose = [index for index, unit in numbered(as_unit, fold.units) if unit.can_ride and unit.can_move and unit.solid]
    # A part may start in the hand.
    loose = [index for index in loose if not isinstance(fold.units[index].mount, OnDevice)]
    names = task.parts
    if names is None:
        actions = (action for program in own for action in program.actions)
        names = [
            each.obj for each in actions if isinstance(each, terms.Attach | terms.Detach | terms.Track) and each.obj
        ]
        if not names:
            return [index for index in loose if not fold.units[index].mount]
    units = [unit for name in names for unit in fold.units_named(fold.cell.tree.find(name))]
    for unit in units:
        if unit not in loose and task.parts is not None:
            raise BotrailError(f"Task: parts: {fold.units[unit].name!r} is no loose part; see physics_plan()")
    return [unit for unit in dict.fromkeys(units) if unit in loose]
