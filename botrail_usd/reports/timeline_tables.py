"""A timeline as Jupyter shows it."""

from botrail_usd.recording.recording import Recording
from botrail_usd.reports.chart_rows import chart_rows
from botrail_usd.tables import html


def timeline_html(recording: Recording) -> str:
    cycle = recording.cycle_ticks * recording.dt
    caption = f"Cycle time {cycle:.2f} s, {recording.duration:.2f} s baked, {recording.engine or 'kinematic'}"
    steps = ((span.name, f"{span.start:.2f}", f"{span.end:.2f}", f"{span.duration:.2f}") for span in recording.spans)
    lanes = [
        (row.name, row.kind, str(len(row.spans)), f"{sum(span.duration for span in row.spans):.2f}")
        for row in chart_rows(recording)
        if row.kind not in ("program", "incident")
    ]
    tables = html.table(caption, ("step", "start s", "end s", "duration s"), steps)
    if recording.incidents:
        rows = ((incident.kind, incident.message) for incident in recording.incidents)
        tables = html.table(f"Incidents: {len(recording.incidents)}", ("kind", "what happened"), rows) + tables
    return tables + (html.table("On or busy", ("name", "kind", "times", "total s"), lanes) if lanes else "")
