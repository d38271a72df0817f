"""The contract of a physics bake: what each unit and robot will be, and why."""

import re
from dataclasses import dataclass
from typing import Literal, TypedDict

_COLUMNS = ("body", "kind", "members", "mass kg", "reason")


class PlanRow(TypedDict):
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
        lines = [_COLUMNS, ("---",) * len(_COLUMNS)]
        for row in self.rows:
            mass = "" if row["mass_kg"] is None else f"{row['mass_kg']:.4g}"
            lines.append((_text(row["name"]), row["kind"], str(len(row["members"]) or ""), mass, _text(row["reason"])))
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        warnings = "".join(f"- Warning: {_text(warning)}\n" for warning in self.warnings)
        return f"{table}\n\n{warnings}" if warnings else f"{table}\n"


def _text(words: str) -> str:
    """Keeps a user's name from being read as markup. An underscore inside a word is none."""
    return re.sub(r"([\\|<>*`\[\]&~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(words.splitlines()))
