"""A kinematic bake beside each engine's."""

from dataclasses import dataclass

from botrail_usd.api.timeline import Timeline
from botrail_usd.reports.differences import Difference, spans_by_name
from botrail_usd.tables import html, markdown


@dataclass(frozen=True)
class Comparison:
    """The result of `scene.compare`: a kinematic bake, a bake on each engine, and where they differ.

    Attributes:
        timelines: The bakes by name: `kinematic`, then each engine. A bake that met an error is recorded up to the
            error.
        differences: Each incident, each difference that is past its tolerance, and a note for each joint that reached
            its effort limit.
    """

    timelines: dict[str, Timeline]
    differences: list[Difference]

    @property
    def ok(self) -> bool:
        """Whether every engine stayed within the tolerances, and no bake had an incident."""
        return not any(difference.fails for difference in self.differences)

    def to_markdown(self) -> str:
        """Returns two Markdown tables: when each step ran in each bake, and the differences."""
        steps = markdown.table(("step", *self.timelines), step_rows(self.timelines))
        found = markdown.table(DIFFERENCE_COLUMNS, difference_rows(self.differences)) if self.differences else ""
        return f"{steps}\n{found or 'No difference is past its tolerance.'}"

    def _repr_html_(self) -> str:
        steps = html.table("Steps, in seconds", ("step", *self.timelines), step_rows(self.timelines))
        found = difference_rows(self.differences)
        return steps + html.table(f"Differences: {len(found)}", DIFFERENCE_COLUMNS, found)


DIFFERENCE_COLUMNS = ("engine", "what", "name", "how")


def difference_rows(differences: list[Difference]) -> list[tuple[str, ...]]:
    return [
        (each.engine, each.kind + ("" if each.fails else " (note)"), each.name, each.message) for each in differences
    ]


def step_rows(timelines: dict[str, Timeline]) -> list[tuple[str, ...]]:
    """When each step ran in each bake, and the cycle times."""
    spans = [spans_by_name(timeline.step_spans) for timeline in timelines.values()]
    rows = [
        (name, *(f"{each[name].start:5.2f} - {each[name].end:5.2f}" if name in each else "" for each in spans))
        for name in dict.fromkeys(name for each in spans for name in each)
    ]
    return [*rows, ("cycle time", *(f"{timeline.cycle_time:.2f}" for timeline in timelines.values()))]
