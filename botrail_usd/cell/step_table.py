"""A program as a flat table, in which each row says where every way out of it leads."""

from dataclasses import dataclass
from typing import NamedTuple

from botrail_usd.cell.programs import Program, Repeat, Run, Step

END = -1


class Way(NamedTuple):
    """A way to a `row`, or to the program's `END`. It `begins` the loops of these rows, the outermost first."""

    row: int
    begins: tuple[int, ...] = ()


@dataclass(frozen=True)
class TableStep:
    """A step. `onward` has the way of each of its branches, or else its only one."""

    step: Step
    onward: tuple[Way, ...]
    on_timeout: Way | None


@dataclass(frozen=True)
class TableLoop:
    """The end of a pass through a loop, from which the program goes either `again` or `onward`."""

    loop: Repeat
    again: Way
    onward: Way


@dataclass(frozen=True)
class StepTable:
    """`rows` has one for each of the program's `items`, in their order."""

    start: Way
    rows: tuple[TableStep | TableLoop, ...]


def step_table(program: Program) -> StepTable:
    return _Compiler(program).table()


class _Compiler:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._items = {item.path: item for item in program.items}
        self._row_of = {path: row for row, path in enumerate(self._items)}
        self._rows: dict[int, TableStep | TableLoop] = {}

    def table(self) -> StepTable:
        start = self._add(self._program.steps, Way(END))
        return StepTable(start, tuple(self._rows[row] for row in range(len(self._rows))))

    def _add(self, run: Run, after: Way) -> Way:
        """Adds the rows of a run that leads on to `after`, and returns the way into it."""
        for item in reversed(run):
            row = self._row_of[item.path]
            if isinstance(item, Repeat):
                self._rows[row] = TableLoop(item, self._add(item.steps, Way(row)), after)
            else:
                onward = [self._add(branch.steps, after) for branch in item.branches] or [after]
                if item.then:
                    onward = [self._jump(item, item.then)] * len(onward)
                late = self._jump(item, item.on_timeout) if item.on_timeout else None
                self._rows[row] = TableStep(item, tuple(onward), late)
            after = self._into(item)
        return after

    def _into(self, item: Step | Repeat) -> Way:
        row = self._row_of[item.path]
        if isinstance(item, Step):
            return Way(row)
        first = self._into(item.steps[0]) if item.steps else Way(row)
        return Way(first.row, (row, *first.begins))

    def _jump(self, step: Step, target: str) -> Way:
        """The loops that hold both the step and its target go on."""
        way = self._into(self._items[target])
        loops = (path for path, item in self._items.items() if isinstance(item, Repeat))
        entered = [path for path in loops if target.startswith(f"{path}/") and not step.path.startswith(f"{path}/")]
        return Way(way.row, (*(self._row_of[path] for path in entered), *way.begins))
