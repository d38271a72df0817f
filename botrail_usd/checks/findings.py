"""What a check finds."""

import re
from dataclasses import dataclass, field
from typing import Literal

from botrail_usd.checks.requirement import Requirement
from botrail_usd.errors import BotrailError
from botrail_usd.tables import html, markdown

Severity = Literal["error", "warning"]
COLUMNS = ("severity", "code", "prim", "finding", "cure")

# Codes are stable: users filter on them. Each has its severity, and the cure for a message that gives none.
CODES: dict[str, tuple[Severity, str]] = {
    "missing-reference": ("error", "put the file there, or correct or remove the reference"),
    "missing-mesh": ("warning", "restore its points and faces, or remove the prim"),
    "missing-asset": ("warning", "put the file there, or correct the path"),
    "newer-format": ("error", "upgrade botrail_usd"),
    "too-large": ("error", "open only the part of the stage that the cell needs"),
    "duplicate-name": ("error", "rename one of them"),
    "unknown-schema": ("error", "correct the name in apiSchemas"),
    "unknown-property": ("error", "correct the property's name or type"),
    "missing-schema": ("error", "apply the schema that has this property"),
    "wrong-prim-type": ("error", "change the prim's type, or move the schema"),
    "unknown-prim-type": ("error", "correct the prim's type"),
    "undefined-prim": ("error", "write def in place of over or class"),
    "bad-transform": ("error", "correct the transform ops, or xformOpOrder"),
    "near-miss": ("warning", "correct it, or remove it"),
    "unstated-units": ("warning", "state metersPerUnit and upAxis in the root layer"),
    "unloaded-payload": ("warning", "load the payload, or deactivate the prim"),
    "unit-mismatch": ("warning", "bring the asset in with scene.load_usd, which corrects its units and axis"),
    "bad-value": ("error", "correct the value"),
    "bad-program-text": ("error", "write one call of the bt.seq vocabulary"),
    "dangling-name": ("error", "correct the name, or add what it names"),
    "bad-step": ("error", "correct the step"),
    "shared-owner": ("warning", "never run these two programs together"),
    "address-clash": ("error", "give it another address"),
    "port-name-clash": ("warning", "rename one of them"),
    "unused-pin": ("warning", "correct the name, or remove the pin"),
    "unset-signal": ("warning", "set it in a program, or give it that initial value"),
    "unreachable-waypoint": ("error", "move the waypoint or the robot"),
    "unused-blend": ("warning", "put the goals that are to be blended into one motion"),
    "unsupported-belt": ("warning", "put a bed under the zone, and bolt it down with a category such as conveyor"),
    "overlap": ("warning", "move them apart, or make them one part"),
    "robot-model": ("warning", "correct the model, or override it with set_robot_physics"),
    "unsupported-physics": ("warning", "bake it kinematically, or simplify it"),
    "ignored-physics": ("warning", "remove it if it does not matter"),
    "asset-gravity": ("warning", "state the cell's gravity on a PhysicsScene at the top, or deactivate this one"),
    "spec_short": ("error", "choose another article, or ask less of this one"),
    "spec_unknown": ("warning", "copy the figure from its data sheet with set_part"),
    "catalog-revised": ("warning", "add it from the catalog again to take that revision"),
}


@dataclass(frozen=True)
class Finding:
    """One problem that `scene.check` found in a stage.

    Attributes:
        code: A stable name for the kind of problem, such as `dangling-name`.
        severity: `error`, or `warning` for something that is only likely to be wrong.
        prim: The path of the prim that has the problem.
        message: What is wrong.
        cure: What to do about it.
    """

    code: str
    severity: Severity
    prim: str
    message: str
    cure: str


@dataclass(frozen=True)
class CheckReport:
    """The result of `scene.check`.

    Attributes:
        findings: Every problem that was found, errors first.
        requirements: What the cell demands of its equipment, and whether each demand is met, as in
            `scene.requirements`.
    """

    findings: list[Finding]
    requirements: list[Requirement] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether no finding is an error. There may still be warnings."""
        return all(finding.severity != "error" for finding in self.findings)

    def to_markdown(self) -> str:
        """Returns the findings as a Markdown table."""
        return markdown.table(COLUMNS, map(as_row, self.findings)) if self.findings else "No findings.\n"

    def _repr_html_(self) -> str:
        return html.table(f"Findings: {len(self.findings)}", COLUMNS, map(as_row, self.findings))


def finding_of(code: str, prim: object, text: object) -> Finding:
    """`text` is a message or an error, in the toolkit's form: `prim: what is wrong; the cure`."""
    severity, usual_cure = CODES[code]
    message = " ".join(str(text).removeprefix(f"{prim}: ").split())
    problem, _, cure = message.rpartition("; ")
    return Finding(code, severity, str(prim), problem or message, cure if problem else usual_cure)


def as_error(finding: Finding) -> BotrailError:
    return BotrailError(f"{finding.prim}: {finding.message}; {finding.cure}")


def as_row(finding: Finding) -> tuple[str, ...]:
    return finding.severity, finding.code, finding.prim, finding.message, finding.cure


def prim_named_by(error: BotrailError) -> str | None:
    """An error about a stage starts with its prim's path."""
    match = re.match(r"/[^\s:,.]*", str(error))
    return match[0] if match else None
