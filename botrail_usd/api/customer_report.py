"""Gathers what the customer's page shows."""

from collections.abc import Iterator

from botrail_usd.api.cell_views import CellViews
from botrail_usd.api.scene.base import document_of
from botrail_usd.api.scene.documents import Documents
from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.api.verdict import Verdict, check_of
from botrail_usd.folding.build_units import fold_units
from botrail_usd.recording.recording import Recording
from botrail_usd.reports.chart import plot
from botrail_usd.reports.customer import figures, page, tables
from botrail_usd.usd.stage.stage_copy import StageCopy


def report_page(scene: Documents, title: str, verdict: Verdict) -> str:
    """The figures are those of the verdict's first bake. One that failed gives none."""
    from botrail_usd.reports.customer.plan_drawing import draw_dimensioned

    name, timeline = next(iter(verdict.timelines.items()), ("", None))
    recording = bake_of(timeline).recording if timeline else None
    is_sound = any(each.name == name and each.result == "passed" for each in verdict.outcomes)
    sound = recording if recording and is_sound and recording.duration else None
    views = _views(scene, timeline)
    plan = views.plan()
    picture = views.picture(recording, figures.telling_time(recording) if recording else 0.0)
    tiles = [*(figures.headline(sound) if sound else [figures.NO_CYCLE_TIME]), figures.floor_space(plan)]
    outcomes = [*verdict.outcomes, *(figures.untested(sound) if sound else ())]
    parts = [page.verdict(outcomes), page.tiles(tiles)]
    if picture is not None:
        parts.append(page.picture(picture))
    if sound:
        parts.append(page.section("What the figures assume", page.bullets(figures.conditions(sound))))
    drawing = page.svg(draw_dimensioned(plan).encoded("svg"), "The plan of the cell")
    note = page.note("In millimetres. The blue figures are measured from the cell's origin.")
    parts.append(page.section("Layout", drawing, note, page.table(*tables.layout(plan))))
    if recording and recording.duration:
        parts.append(page.section("Timing", *_timing(recording, is_sound=is_sound)))
    parts.append(page.section("Tests", page.table(*tables.tests(outcomes))))
    for heading, table in tables.documents(check_of(verdict), scene.bom(), scene.io_list()):
        parts.append(page.section(heading, page.table(*table)))
    return page.whole(title, parts)


def _views(scene: Documents, timeline: Timeline | None) -> CellViews:
    if timeline:
        return CellViews(bake_of(timeline).source, bake_of(timeline).recording.fold)
    document = document_of(scene)
    return CellViews(StageCopy(document.stage), fold_units(document.reader.cell))


def _timing(recording: Recording, *, is_sound: bool) -> Iterator[str]:
    start, end = figures.typical_window(recording) if is_sound else (0.0, recording.duration)
    chart = plot(recording, None, start, end)
    yield page.svg(chart.encoded("svg"), "The timing chart")
    if end - start < recording.duration:
        yield page.note(f"From {start:.2f} s to {end:.2f} s of the run of {recording.duration:.2f} s.")
    if is_sound:
        yield page.table(*tables.steps(recording))
