"""What `scene.verify` gives back."""

from dataclasses import dataclass, field

from botrail_usd.api.timeline import Timeline
from botrail_usd.checks.findings import CheckReport
from botrail_usd.reports.verdict import COLUMNS, VerdictRow, as_row, junit_xml
from botrail_usd.tables import html, markdown


@dataclass(frozen=True)
class Verdict:
    """The result of `scene.verify`: whether the cell works, test by test. It is true if it is `ok`.

    Attributes:
        outcomes: The result of each test, in the order in which they were made.
        timelines: The bakes by name: `kinematic`, then each engine. A bake that met an error is recorded up to the
            error, and one that could not start is left out.
        scenarios: How each scenario ended: `finished`, `stopped safely`, `ran on` until `max_duration` with no
            incident, or `incident`. Where the bakes differ, it is the last of these that any had.
    """

    outcomes: list[VerdictRow]
    timelines: dict[str, Timeline]
    scenarios: dict[str, str] = field(default_factory=dict)
    _check: CheckReport | None = field(default=None, compare=False)

    @property
    def ok(self) -> bool:
        """Whether no test failed."""
        return not self.failures

    @property
    def failures(self) -> list[str]:
        """Each reason that a test failed, after the name of that test."""
        return [f"{outcome.name}: {failure}" for outcome in self.outcomes for failure in outcome.failures]

    def to_markdown(self) -> str:
        """Returns a Markdown table of the tests, followed by the failures."""
        failures = "".join(f"- {markdown.escaped(failure)}\n" for failure in self.failures)
        return markdown.table(COLUMNS, map(as_row, self.outcomes)) + (failures and f"\n{failures}")

    def to_junit(self, name: str = "cell") -> str:
        """Returns the tests as JUnit XML, which most CI systems can show.

        Args:
            name: The name of the test suite.
        """
        return junit_xml(name, self.outcomes)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n  ".join([f"<Verdict: {'ok' if self.ok else 'failed'}", *self.failures]) + ">"

    def _repr_html_(self) -> str:
        tests = html.table(f"Verdict: {'ok' if self.ok else 'failed'}", COLUMNS, map(as_row, self.outcomes))
        return tests + (html.table("", ("failure",), zip(self.failures)) if self.failures else "")


def check_of(verdict: Verdict) -> CheckReport:
    """The check that `scene.verify` made, for the toolkit's own packages. It is no part of the public API."""
    check = verdict._check  # noqa: SLF001
    assert check is not None
    return check
