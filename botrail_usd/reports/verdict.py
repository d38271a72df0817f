"""The one answer to whether a cell works, and the forms that a CI takes it in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from botrail_usd.tables.text import printable

COLUMNS = ("test", "result", "detail")


@dataclass(frozen=True)
class VerdictRow:
    """The result of one of the tests that `scene.verify` makes.

    Attributes:
        name: `check`, `kinematic`, an engine's name, `comparison with` an engine, `cycle time`, or
            `scenario NAME`, alone or `on` an engine.
        result: `passed`, `failed`, or `skipped` if it could not be made.
        detail: What was found, or why it was skipped, in one line.
        failures: Each reason that it failed, with the cure.
    """

    name: str
    result: Literal["passed", "failed", "skipped"]
    detail: str
    failures: tuple[str, ...] = ()


def outcome_of(name: str, detail: str, failures: Sequence[str]) -> VerdictRow:
    return VerdictRow(name, "failed" if failures else "passed", detail, tuple(failures))


def as_row(outcome: VerdictRow) -> tuple[str, ...]:
    return outcome.name, outcome.result, outcome.detail


def junit_xml(suite: str, outcomes: Sequence[VerdictRow]) -> str:
    results = [outcome.result for outcome in outcomes]
    counts = {
        "tests": len(results),
        "failures": results.count("failed"),
        "errors": 0,
        "skipped": results.count("skipped"),
    }
    root = ElementTree.Element("testsuites")
    tests = ElementTree.SubElement(root, "testsuite", {key: str(n) for key, n in counts.items()}, name=printable(suite))
    for outcome in outcomes:
        case = ElementTree.SubElement(tests, "testcase", classname=printable(suite), name=printable(outcome.name))
        if outcome.result == "failed":
            failure = ElementTree.SubElement(case, "failure", message=printable(outcome.failures[0]))
            failure.text = "\n".join(map(printable, outcome.failures))
        elif outcome.result == "skipped":
            ElementTree.SubElement(case, "skipped", message=printable(outcome.detail))
        ElementTree.SubElement(case, "system-out").text = printable(outcome.detail)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
