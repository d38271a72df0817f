"""Writes a program step by step."""

from collections.abc import Iterable
from typing import Any, Self

from botrail_usd.api.handling import TOOL_DOWN, Visit, add_motions, gripping
from botrail_usd.cell import seq, values
from botrail_usd.cell.program_text import expect_action, expect_condition
from botrail_usd.cell.terms import Action, Amount, Condition, Expr, Otherwise
from botrail_usd.errors import BotrailError, TooLarge
from botrail_usd.geometry.transforms import Vector
from botrail_usd.limits import MAX_NESTING
from botrail_usd.usd.authoring import programs
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.reading.programs import only_robot
from botrail_usd.usd.stage.document import Document


class Sequence:
    """A list of steps that run one after another: a program, a loop's body or a branch.

    Get a program from `scene.sequence(name)`. Each method writes its step to the stage at once.
    """

    def __init__(self, document: Document, path: Any, depth: int = 0) -> None:
        self._document, self._path = document, path
        # How many loops and selections these steps are in.
        self._depth = depth

    def step(
        self,
        name: str,
        actions: Iterable[Action] = (),
        transition: Condition | None = None,
        *,
        state: str | None = None,
        timeout: Amount | None = None,
        on_timeout: str | None = None,
        then: str | None = None,
    ) -> Self:
        """Appends a step, and returns this sequence so that calls can be chained.

        Args:
            name: The step's name, by which the timeline reports it.
            actions: What the step does when it is entered, in order, such as `[seq.start("belt")]`; by default nothing.
            transition: The condition that ends the step, such as `seq.signal("eye")`. By default the step waits for the
                motions and ramps that it starts, or ends at once if it starts none.
            state: What the time in this step counts as in the statistics: `"working"`, `"starved"`, `"blocked"` or
                any other word.
            timeout: The seconds after which the program leaves this step for `on_timeout`, if it has not ended by then.
            on_timeout: The name of the step or loop of this program that a timeout leads to. It may be added later.
            then: The name of the step or loop of this program to go on with; by default the next one.
        """
        values.name("the step's name", name)
        try:
            listed = actions if isinstance(actions, Iterable) and not isinstance(actions, str) else [actions]
            fired = [expect_action(action) for action in (() if actions is None else listed)]
            waits_for = None if transition is None else expect_condition(transition)
            flow = _flow(state, timeout, on_timeout, then)
        except BotrailError as error:
            raise BotrailError(f"step {name!r}: {error}") from None
        with self._document.editing(only_programs=True):
            programs.add_step(Editor(self._document), self._path, name, fired, waits_for, flow)
        return self

    def pick(
        self,
        name: str,
        frame: str,
        position: Vector = (0.0, 0.0, 0.0),
        quaternion: Vector = TOOL_DOWN,
        *,
        index: int | Expr | str | None = None,
        approach: float = 0.1,
        speed: float | None = None,
        via: str | None = None,
        width: float | None = None,
        robot: str | None = None,
        cup: str | None = None,
    ) -> Self:
        """Appends the steps that pick a part, adds their motions, and returns this sequence.

        The robot goes above the part, straight down, grips, and goes straight up. The steps and the motions,
        `to_<name>` and `from_<name>`, are ordinary ones.

        Args:
            name: What the steps' names start with.
            frame: The name of a frame, an obstacle or a pattern that `position` and `quaternion` are stated in.
            position: Where the tool point is when it grips, (x, y, z) in m, in that frame.
            quaternion: The tool's orientation, (x, y, z, w), in that frame. By default it points down.
            index: For a pattern, the place to go to: a number from 0, or an expression such as `"n"`.
            approach: The length of the straight way down and back up, along the frame's Z, in m.
            speed: The most for the tool on that way, in m/s. By default only the robot's limits hold.
            via: The name of a frame to come in by and to leave by, on a straight line, such as one outside a machine's
                door. The tool has `position` and `quaternion` in it too.
            width: The part's width between the fingers, in m, if the robot grips with those.
            robot: The robot's name. It may be left out if the cell has only one robot.
            cup: The suction cup's name. It may be left out if that is the robot's only gripper.
        """
        return self._handle(
            name, Visit(frame, position, quaternion, approach, speed, via), index, robot, cup, width, takes=True
        )

    def place(
        self,
        name: str,
        frame: str,
        position: Vector = (0.0, 0.0, 0.0),
        quaternion: Vector = TOOL_DOWN,
        *,
        index: int | Expr | str | None = None,
        approach: float = 0.1,
        speed: float | None = None,
        via: str | None = None,
        robot: str | None = None,
        cup: str | None = None,
    ) -> Self:
        """Appends the steps that set a part down, as `pick` does those that take one, and returns this sequence.

        Args:
            name: What the steps' names start with.
            frame: The name of a frame, an obstacle or a pattern that `position` and `quaternion` are stated in.
            position: Where the tool point is when it lets go, (x, y, z) in m, in that frame.
            quaternion: The tool's orientation, (x, y, z, w), in that frame. By default it points down.
            index: For a pattern, the place to go to: a number from 0, or an expression such as `"n"`.
            approach: The length of the straight way down and back up, along the frame's Z, in m.
            speed: The most for the tool on that way, in m/s. By default only the robot's limits hold.
            via: The name of a frame to come in by and to leave by, on a straight line, such as one outside a machine's
                door. The tool has `position` and `quaternion` in it too.
            robot: The robot's name. It may be left out if the cell has only one robot.
            cup: The suction cup's name. It may be left out if that is the robot's only gripper.
        """
        return self._handle(
            name, Visit(frame, position, quaternion, approach, speed, via), index, robot, cup, None, takes=False
        )

    def select(
        self, name: str, *, state: str | None = None, timeout: Amount | None = None, on_timeout: str | None = None
    ) -> "Selection":
        """Appends a step that chooses between branches, and returns a `Selection` to add the branches to.

        The step waits until the condition of one branch holds. When that branch has run, this sequence goes on.

        Args:
            name: The step's name.
            state: What the time in this step counts as in the statistics: `"working"`, `"starved"`, `"blocked"` or
                any other word.
            timeout: The seconds after which the program leaves this step for `on_timeout`, if it has not ended by then.
            on_timeout: The name of the step or loop of this program that a timeout leads to. It may be added later.
        """
        values.name("the step's name", name)
        try:
            flow = _flow(state, timeout, on_timeout, None)
        except BotrailError as error:
            raise BotrailError(f"step {name!r}: {error}") from None
        depth = self._deeper()
        with self._document.editing(only_programs=True):
            path = programs.add_step(Editor(self._document), self._path, name, (), None, flow)
        return Selection(self._document, path, depth)

    def repeat(self, times: int, name: str | None = None) -> "Sequence":
        """Appends a loop, and returns the loop's body to add steps to.

        It is an error of the bake if the loop's passes take no simulated time.

        Args:
            times: How many times the body runs, at least 1.
            name: The loop's name on the stage; by default the first of `repeat_0`, `repeat_1` and so on that is free.
        """
        times = values.whole(f"{self._path}: repeat: times", times, 1)
        name = None if name is None else values.name("the loop's name", name)
        depth = self._deeper()
        with self._document.editing(only_programs=True):
            path = programs.add_repeat(Editor(self._document), self._path, name, times)
        return Sequence(self._document, path, depth)

    def loop(self, until: Condition | None = None, name: str | None = None) -> "Sequence":
        """Appends a loop with no count, and returns the loop's body to add steps to.

        Args:
            until: The condition that ends the loop. It is tested after each pass, so the body runs at least once. In
                it, `elapsed` counts from the start of the loop, and an edge is any during the last pass. By default the
                loop never ends, and is for `simulate_for` or a live rollout.
            name: The loop's name on the stage; by default the first of `loop_0`, `loop_1` and so on that is free.
        """
        try:
            condition = None if until is None else expect_condition(until)
        except BotrailError as error:
            raise BotrailError(f"{self._path}: loop: until: {error}") from None
        name = None if name is None else values.name("the loop's name", name)
        depth = self._deeper()
        with self._document.editing(only_programs=True):
            path = programs.add_loop(Editor(self._document), self._path, name, condition)
        return Sequence(self._document, path, depth)

    def _deeper(self) -> int:
        """The depth of the steps in a new loop or selection. Past the limit, the stage could not be read again."""
        if self._depth >= MAX_NESTING:
            raise TooLarge(
                f"{self._path}: repeats and selections nest more than {MAX_NESTING} deep; "
                "move the inner ones to a program of their own"
            )
        return self._depth + 1

    def _handle(
        self,
        name: str,
        visit: Visit,
        index: int | Expr | str | None,
        robot: str | None,
        cup: str | None,
        width: float | None,
        *,
        takes: bool,
    ) -> Self:
        values.name("the steps' name", name)
        name_index = self._document.name_index
        robot = robot or only_robot(name_index, name_index.cell_of(self._path), repr(name))
        cell = self._document.reader.unchecked_cell()
        grip = gripping(cell, cell.robot(robot), name, cup, width, takes=takes)
        if (index is None) == (visit.frame in cell.patterns):
            need = (
                "is a pattern, so give the index of a place" if index is None else "is no pattern, so it takes no index"
            )
            raise BotrailError(f"{name!r}: {visit.frame!r} {need}")
        place = seq.expr(index) if isinstance(index, str) else index
        with self._document.editing():
            there, back = add_motions(self._document, name, robot, visit)
            self.step(f"{name}_approach", [seq.motion(there, place)])
            for step in grip:
                self.step(*step)
            return self.step(f"{name}_leave", [seq.motion(back, place)])


class Selection:
    """The branches of a step made by `Sequence.select`. The first branch whose condition holds is taken."""

    def __init__(self, document: Document, path: Any, depth: int = 0) -> None:
        self._document, self._path = document, path
        # How many loops and selections the steps of a branch are in.
        self._depth = depth

    def when(self, condition: Condition) -> Sequence:
        """Appends a branch, and returns it to add steps to.

        Args:
            condition: The condition under which the branch is taken, such as `seq.signal("eye")`.
        """
        with self._document.editing(only_programs=True):
            path = programs.add_branch(Editor(self._document), self._path, expect_condition(condition))
        return Sequence(self._document, path, self._depth)

    def otherwise(self) -> Sequence:
        """Appends the last branch, which is taken when no other condition holds, and returns it to add steps to."""
        return self.when(Otherwise())


def _flow(state: str | None, timeout: Amount | None, on_timeout: str | None, then: str | None) -> programs.StepFlow:
    if (timeout is None) != (on_timeout is None):
        raise BotrailError("a timeout needs a step to lead to; give both timeout and on_timeout")
    for what, name in (("state", state), ("on_timeout", on_timeout), ("then", then)):
        if name is not None:
            values.name(what, name)
    seconds = timeout if timeout is None or isinstance(timeout, Expr) else values.not_negative("timeout", timeout)
    return programs.StepFlow(state, seconds, on_timeout, then)
