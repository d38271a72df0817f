"""The table and the figure that a study's command writes."""

from pathlib import Path

from botrail_usd.api.placements import Placements
from botrail_usd.api.scene.scene import Scene
from botrail_usd.cli.tables import say
from botrail_usd.drafts import refuse_input
from botrail_usd.reports.chart import chart_format
from botrail_usd.studies.table import Study
from botrail_usd.tables.sheets import table_suffix
from botrail_usd.usd.stage.dependencies import SourceFiles


class StudyOutputs:
    """A file that could not be written is refused before the study, which may take long."""

    def __init__(self, table: Path | None, figure: Path | None, figure_noun: str) -> None:
        if table is not None:
            table_suffix(table)
        if figure is not None:
            chart_format(figure)
        self._table = table
        self._figure = figure
        self._figure_noun = figure_noun

    def refuse_sources_of(self, scene: Scene) -> None:
        sources = SourceFiles(scene.stage)
        for file in filter(None, (self._table, self._figure)):
            refuse_input(file, sources)

    def write(self, study: Study | Placements, *, quiet: bool) -> None:
        for file, write, noun in ((self._table, study.save, "table"), (self._figure, study.plot, self._figure_noun)):
            if file is not None:
                write(file)
                if not quiet:
                    say(f"Wrote the {noun} to {file}")
