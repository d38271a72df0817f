"""The contract of a physics bake: what each unit and robot will be, and why."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from botrail_usd.tables import html, markdown

COLUMNS = ("body", "kind", "members", "mass kg", "reason")


class PlanRow(TypedDict):
    """One row of a physics plan: how a physics bake treats the ground, a robot or a unit.

    A unit is a set of obstacles that move as one rigid body.

    Attributes:
        name: The name of the unit or robot, or `ground`.
        kind: `ground`, `robot`, `dynamic` for a unit that the engine moves, or `fixed` for one that it does not.
        members: The names of the unit's obstacles, or of the robot's links.
        reason: Why it is treated so, in words.
        mass_kg: The mass in kg. It is None only for the ground.
    """

    name: str
    kind: Literal["ground", "fixed", "dynamic", "robot"]
    members: list[str]
    reason: str
    mass_kg: float | None


@dataclass(frozen=True)
class PhysicsPlan:
    """A table of how a physics bake treats each part of a cell. Get it from `scene.physics_plan`.

    Attributes:
        scope: `world` if the engine simulates the whole cell, or `declared` if only what is declared dynamic.
        rows: A row for the ground, for each rigid body and for each robot. Each is a dictionary with `name`, `kind`,
            `members`, `reason` and `mass_kg`.
        warnings: What the bake will do that the cell's author may not expect, in words.
    """

    scope: str
    rows: list[PlanRow]
    warnings: list[str]

    def to_markdown(self) -> str:
        """Returns the rows as a Markdown table, followed by the warnings."""
        warnings = "".join(f"- Warning: {markdown.escaped(warning)}\n" for warning in self.warnings)
        return markdown.table(COLUMNS, map(row_texts, self.rows)) + (warnings and f"\n{warnings}")

    def _repr_html_(self) -> str:
        rows = html.table(f"Physics plan, {self.scope} scope", COLUMNS, map(row_texts, self.rows))
        return rows + (html.table("", ("warning",), zip(self.warnings)) if self.warnings else "")


def row_texts(row: PlanRow) -> tuple[str, ...]:
    mass = row["mass_kg"]
    shown = "" if mass is None else f"{mass:.2f}" if mass >= 0.1 else f"{mass:.2g}"
    return row["name"], row["kind"], str(len(row["members"]) or ""), shown, row["reason"]
