"""A timeline as Jupyter shows it."""

from botrail_usd.recording.recording import Recording
from botrail_usd.reports.chart_rows import chart_rows, headline
from botrail_usd.tables import html

_MOST_STEPS = 2000


def timeline_html(recording: Recording) -> str:
    caption = f"{headline(recording)}, {recording.duration:.2f} s baked, {recording.engine or 'kinematic'}"
    if len(recording.spans) > _MOST_STEPS:
        caption += f"; the first {_MOST_STEPS:,} of {len(recording.spans):,} steps"
    shown = recording.spans[:_MOST_STEPS]
    steps = ((span.name, f"{span.start:.2f}", f"{span.end:.2f}", f"{span.duration:.2f}") for span in shown)
    lanes = [
        (row.name, row.kind, str(len(row.spans)), f"{sum(span.duration for span in row.spans):.2f}")
        for row in chart_rows(recording)
        if row.kind not in ("program", "incident") and not row.trace
    ]
    tables = html.table(caption, ("step", "start s", "end s", "duration s"), steps)
    if recording.incidents:
        rows = ((incident.kind, incident.message) for incident in recording.incidents)
        tables = html.table(f"Incidents: {len(recording.incidents)}", ("kind", "what happened"), rows) + tables
    return tables + (html.table("On or busy", ("name", "kind", "times", "total s"), lanes) if lanes else "")
