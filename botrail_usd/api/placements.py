"""What `scene.placement_study` gives back."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from botrail_usd.files import PathLike
from botrail_usd.reports.chart import saved
from botrail_usd.reports.customer.floor_plan import FloorPlan
from botrail_usd.tables.sheets import Sheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PlacementRow(TypedDict):
    """One place for a robot's base.

    Attributes:
        x: The base's position in the world, in m.
        y: The same along Y.
        z: The same along Z.
        reachable: Whether the robot reaches every goal of the programs' motions from there, or with no programs of all.
        joint_margin: How near a joint of the arm comes to a limit, in radians, or in m if no joint with limits turns.
            It is taken over the whole bake if there is one, and otherwise at the goals. It is None out of reach.
        joint: The name of that joint.
        works: Whether the base stands clear of other things, and the programs run to their end with no incident. It is
            None if the base stands clear and nothing is to be baked.
        cycle_time: The time that they take, in seconds. It is None unless they work.
        reason: The first goal that is out of reach, what the base stands in, or the bake's error or first incident.
    """

    x: float
    y: float
    z: float
    reachable: bool
    joint_margin: float | None
    joint: str | None
    works: bool | None
    cycle_time: float | None
    reason: str | None


class Placements(Sheet[PlacementRow]):
    """The result of `scene.placement_study`: a table with a `PlacementRow` for each candidate, in their order."""

    def __init__(self, rows: Iterable[PlacementRow], plan: Callable[[], FloorPlan], inputs: Iterable[Path]) -> None:
        super().__init__("Placements", PlacementRow.__annotations__, rows, inputs)
        self._plan = plan

    @property
    def best(self) -> PlacementRow | None:
        """The quickest row that works, and of those the one with the greatest joint margin. None if no row will do."""
        usable = (row for row in self.rows if row["reachable"] and row["works"] is not False)
        return min(usable, key=lambda row: (row["cycle_time"] or 0.0, -(row["joint_margin"] or 0.0)), default=None)

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Draws the candidates over the cell's plan view, and returns the matplotlib figure.

        Args:
            path: An `.svg` or `.png` file to write the map to. By default no file is written.
        """
        from botrail_usd.reports.customer.plan_drawing import draw_placements

        return saved(lambda: draw_placements(self._plan(), self.rows, self.best), path, self._inputs)
