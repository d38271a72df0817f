"""The contract of a physics bake: what each unit and robot will be, and why."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from botrail_usd.tables import html, markdown

COLUMNS = ("body", "kind", "members", "mass kg", "reason")


class PlanRow(TypedDict):
    """What physics makes of the ground, a unit or a robot, and why."""

    name: str
    kind: Literal["ground", "fixed", "dynamic", "robot"]
    members: list[str]
    reason: str
    mass_kg: float | None


@dataclass(frozen=True)
class PhysicsPlan:
    """One row for the ground, for each rigid unit and for each robot.

    Attributes:
        scope: `world` or `declared`.
        rows: Mappings with `name`, `kind` (`ground`, `fixed`, `dynamic` or `robot`), `members` (obstacles or
            links), `reason` and `mass_kg` (None only for the ground).
        warnings: What the bake will do that its author may not expect.
    """

    scope: str
    rows: list[PlanRow]
    warnings: list[str]

    def to_markdown(self) -> str:
        """The rows as a table, and then the warnings."""
        warnings = "".join(f"- Warning: {markdown.escaped(warning)}\n" for warning in self.warnings)
        return markdown.table(COLUMNS, map(row_texts, self.rows)) + (warnings and f"\n{warnings}")

    def _repr_html_(self) -> str:
        rows = html.table(f"Physics plan, {self.scope} scope", COLUMNS, map(row_texts, self.rows))
        return rows + (html.table("", ("warning",), zip(self.warnings)) if self.warnings else "")


def row_texts(row: PlanRow) -> tuple[str, ...]:
    mass = row["mass_kg"]
    shown = "" if mass is None else f"{mass:.2f}" if mass >= 0.1 else f"{mass:.2g}"
    return row["name"], row["kind"], str(len(row["members"]) or ""), shown, row["reason"]
