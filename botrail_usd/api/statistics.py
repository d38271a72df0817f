"""What `timeline.statistics` gives back."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.recording import statistics
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.statistics import DurationRow, QueueRow, StationRow, ThroughputRow
from botrail_usd.reports.chart import saved
from botrail_usd.tables import markdown
from botrail_usd.tables.sheets import Sheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Statistics:
    """The figures of one run after its warm-up, as tables. They are one sample of whatever was drawn at random.

    Attributes:
        warm_up: The seconds at the start that are left out.
        seconds: The seconds that are measured.
        throughput: A row for each sink, and for each variable that the programs only add to.
        part_times: A row for each sink that took a part, with the time from the part's feed until then.
        cycles: A row for each loop, with the time that one pass took.
        queues: A row for each accumulating conveyor, and for each variable that the programs take from.
        stations: A row for each program that has a `state` or failures, with its availability and the shares of its
            states. If none has, there is one for every program.
        bottleneck: The program that was `working` or `down` for the greatest share of the time. It is None if no step
            has the state `working`.
    """

    def __init__(self, recording: Recording, warm_up: float, inputs: Callable[[], Iterable[Path]]) -> None:
        self._inputs = inputs
        self.warm_up = warm_up
        self.seconds = recording.duration - warm_up
        self.throughput = Sheet(
            "Throughput", ThroughputRow.__annotations__, statistics.throughput_rows(recording, warm_up)
        )
        self.part_times = Sheet(
            "Time from feed to sink", DurationRow.__annotations__, statistics.part_time_rows(recording, warm_up)
        )
        self.cycles = Sheet("Time of one pass", DurationRow.__annotations__, statistics.pass_rows(recording, warm_up))
        self.queues = Sheet("Queues", QueueRow.__annotations__, statistics.queue_rows(recording, warm_up))
        self.stations = Sheet("Stations", StationRow.__annotations__, statistics.station_rows(recording, warm_up))
        self.bottleneck = statistics.bottleneck_of(self.stations.rows)

    @property
    def sheets(self) -> dict[str, Sheet[Any]]:
        """The five tables, by the names of their attributes."""
        return {name: getattr(self, name) for name in ("throughput", "part_times", "cycles", "queues", "stations")}

    def to_markdown(self) -> str:
        """Returns the tables that have rows, and the bottleneck, as Markdown."""
        parts = [f"## {sheet.title}\n\n{sheet.to_markdown()}" for sheet in self.sheets.values() if sheet.rows]
        if self.bottleneck:
            parts.append(f"Bottleneck: {markdown.escaped(self.bottleneck)}\n")
        return "\n".join(parts)

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Draws a stacked bar of the states of each station, and returns the matplotlib figure.

        Args:
            path: An `.svg` or `.png` file to write the chart to. By default no file is written.
        """
        from botrail_usd.reports.state_chart import draw_states

        if not self.stations.rows:
            raise BotrailError("plot: no program ran, so there are no states to draw")
        title = f"States over {_spoken(self.seconds)}"
        if self.warm_up:
            title += f", after a warm-up of {_spoken(self.warm_up)}"
        inputs = () if path is None else tuple(self._inputs())
        return saved(lambda: draw_states(self.stations.rows, self.bottleneck, title), path, inputs)

    def _repr_html_(self) -> str:
        return "".join(sheet._repr_html_() for sheet in self.sheets.values() if sheet.rows)

    def __str__(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return f"<Statistics of {_spoken(self.seconds)}>"


def _spoken(seconds: float) -> str:
    return f"{seconds / 3600:.3g} h" if seconds >= 3600 else f"{seconds:.4g} s"
