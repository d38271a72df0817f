"""What every part of the table is made from."""

from collections.abc import Sequence
from typing import Any

from botrail_usd.cell.expressions import Constant, Formula, Reference
from botrail_usd.cell.indices import UnitIndex, as_unit
from botrail_usd.cell.programs import Program
from botrail_usd.cell.terms import Amount, Expr
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.transforms import Pose, relative
from botrail_usd.isaaclab.layout import Layout
from botrail_usd.isaaclab.shapes import ShapeTable

# A piece of the table, as it is written in JSON.
Entry = dict[str, Any]


class TableContext:
    """A cell as Isaac Lab has it, and the programs that are to run there.

    Attributes:
        start: The world as it is before the first tick.
        parts: For each unit that the engine moves, its number in the table.
        robots: The same for each robot, by its name.
    """

    def __init__(self, layout: Layout, shapes: ShapeTable, programs: Sequence[Program]) -> None:
        self.layout = layout
        self.shapes = shapes
        self.programs = programs
        self.fold = layout.fold
        self.cell = layout.fold.cell
        self.start = shapes.start
        self.parts = {as_unit(unit): number for number, unit in enumerate(layout.parts)}
        self.robots = {name: number for number, name in enumerate(self.cell.robots)}

    def part(self, unit: UnitIndex, what: str) -> int:
        if unit not in self.parts:
            raise BotrailError(
                f"{what} {self.fold.units[unit].name!r}, which the engine does not move; hand off in the world scope, "
                "or make it dynamic with set_physics"
            )
        return self.parts[unit]

    def parts_named(self, name: str, what: str) -> list[int]:
        return [self.part(unit, what) for unit in self.fold.units_named(self.cell.tree.index[name])]

    def solid_shapes(self, bodies: Sequence[int]) -> list[int]:
        solids = self.start.solids
        objects = [index for body in bodies for index in range(solids.starts[body], solids.starts[body + 1])]
        return self.shapes.of_objects(index for index in objects if solids.collides[index])

    def riding(self, frame: int, pose: Pose) -> Entry:
        """A pose of the start that moves with a frame, which is a carrier's, a body's or the world's."""
        if frame >= len(self.fold.body_names):
            carrier = self.start.riding.names[frame]
            return {"carrier": carrier, "frame": None, "pose": relative(self.start.start_poses[frame], pose)}
        followed, origin = self.shapes.placed(frame)
        return {"carrier": None, "frame": followed, "pose": relative(origin, pose)}

    def base_of(self, robot: str) -> Entry:
        base = self.fold.first_link[robot]
        own = base if self.cell.robots[robot].floating else WORLD
        return self.riding(self.start.riding.parents.get(base, own), self.start.start_poses[base])


def formula_of(amount: Amount) -> Any:
    return _plain(amount.formula) if isinstance(amount, Expr) else float(amount)


def _plain(formula: Formula) -> Any:
    if isinstance(formula, Constant):
        return formula.value
    if isinstance(formula, Reference):
        return formula.name
    return [formula.word, *map(_plain, formula.operands)]
