"""Takes an action or a condition from Python through the checks that a program's terms pass."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.program_text import to_text
from botrail_usd.errors import BotrailError
from botrail_usd.folding.claims import Grasp
from botrail_usd.sequencer.programs.validation import Written, check_term, written_by
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.world.editor import WorldEditor

T = TypeVar("T", bound=terms.Term)


class LiveTerms:
    """Fires actions and tests conditions for the caller of a rollout."""

    def __init__(self, rollout: Rollout, editor: WorldEditor) -> None:
        self._rollout = rollout
        self._editor = editor

    def fire(self, action: terms.Action) -> None:
        rollout = self._rollout
        rollout.require_open()
        cell = rollout.current.world.cell
        action = _in_full(cell, action)
        try:
            check_term(action, cell)
            self._refuse_owned(cell, action)
            if isinstance(action, terms.Attach | terms.Track) and action.obj:
                self._editor.node(action.obj)
            if isinstance(action, terms.Attach) and action.obj:
                self._prepare_grasp(action, action.obj)
            rollout.python.fire(action)
        except BotrailError as error:
            raise type(error)(f"{to_text(action)} {rollout.clock.when}: {error}") from None

    def holds(self, condition: terms.Condition) -> bool:
        rollout = self._rollout
        cell = rollout.current.world.cell
        condition = _in_full(cell, condition)
        for leaf in terms.leaves(condition):
            try:
                check_term(leaf, cell)
                if any(expression.is_random for expression in terms.expressions_in(leaf)):
                    raise BotrailError("a test changes nothing, so it draws no number; assign the draw to a variable")
            except BotrailError as error:
                raise type(error)(f"{to_text(leaf)}: {error}") from None
        return bool(rollout.python.holds(condition, rollout.events_seen_by_hook))

    def owner_of(self, written: Written | None) -> str | None:
        """A program owns what it writes until it has ended."""
        if written is None or written not in self._writers:
            return None
        run = self._rollout.programs[self._writers[written]]
        return None if run.state.finished else run.name

    @cached_property
    def _writers(self) -> dict[Written | None, int]:
        """The place among the rollout's programs of the one that writes each thing."""
        cell = self._rollout.plant.world.cell
        programs = enumerate(self._rollout.programs)
        return {written_by(cell, action): place for place, run in programs for action in run.program.actions}

    def _refuse_owned(self, cell: Cell, action: terms.Action) -> None:
        written = written_by(cell, action)
        owner = self.owner_of(written)
        if written and owner:
            raise BotrailError(
                f"{written.kind} {written.name!r} is written by the program {owner!r}, which is still running; "
                "give it one owner, and let the other ask through a signal"
            )

    def _prepare_grasp(self, action: terms.Attach, name: str) -> None:
        """The fold has made ready only the parts that a program picks."""
        rollout = self._rollout
        plant = rollout.plant
        fold = plant.world.fold
        tree = fold.cell.tree
        robot = plant.robot(action.robot)
        grasp = Grasp(robot.name, action.link)
        needed = {}
        for node in tree.contents(tree.find(name)):
            index = fold.unit_of[node]
            unit = fold.units[index]
            if node not in unit.roots:
                raise BotrailError(
                    f"{tree.nodes[node].name!r} is a piece of the rigid unit {unit.name!r}; attach that, or make the "
                    "piece a part of its own with set_part(category='workpiece')"
                )
            # This raises for a unit that cannot be had, before anything has changed.
            if not plant.grasps.is_to_be_taken(index, robot.name, robot.link(action.link)):
                continue
            is_static = plant.physics is not None and plant.physics.engine_world.bodies[index].kind == "static"
            if not unit.grasps and (is_static or not unit.can_ride):
                needed[index] = grasp
        if needed:
            rollout.edits.grasps |= needed
            rollout.update()


def _in_full(cell: Cell, term: T) -> T:
    """The term as reading a stage would give it: with names for prim paths, and with the only robot filled in."""
    term = terms.renamed(term, lambda kind, name: _name_of(cell, kind, name))
    if terms.lacks_robot(term) and len(cell.robots) == 1:
        return terms.with_robot(term, cell.robot(None).name)
    return term


def _name_of(cell: Cell, kind: terms.NameKind, name: str) -> str:
    if not name.startswith("/"):
        return name
    if kind == "obstacle":
        node = cell.tree.index_by_path.get(name)
        return name if node is None else cell.tree.nodes[node].name
    things: Mapping[terms.NameKind, Mapping[str, Any]] = {
        "lane": {**cell.sensors, **cell.signals, **cell.devices, **cell.variables},
        "robot": cell.robots,
        "motion": cell.motions,
        "program": cell.programs,
    }
    return next((key for key, thing in things[kind].items() if thing.path == name), name)
