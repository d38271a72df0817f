"""One HTML file that plays a bake, with no server and no network."""

import math

import numpy as np

from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path
from botrail_usd.recording.incidents import Incident
from botrail_usd.recording.keyframes import keyframes
from botrail_usd.recording.recording import Recording
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.network.serving import require_viser, start_server, stop_server
from botrail_usd.viewer.network.web_page import web_page
from botrail_usd.viewer.panels.bake import bake_summary, chart_data
from botrail_usd.viewer.playback.moment import recorded_moment
from botrail_usd.viewer.view3d.drawing import Drawing
from botrail_usd.viewer.view3d.framing import show_from, view_of_cycle
from botrail_usd.viewer.view3d.highlight import TROUBLE, Highlight, things_in

_FPS = 30
# The least time for which an incident's bodies are lit.
_LIT_SECONDS = 0.3


def check_page(path: PathLike) -> None:
    """Refuses before a bake what could not be written after it."""
    if as_path(path).suffix.lower() not in (".html", ".htm"):
        raise BotrailError(f"{path}: the page's name must end in .html")
    require_viser()


def write_page(timeline: Timeline, path: PathLike, title: str = "Robot cell") -> None:
    recording, source = bake_of(timeline)
    view = _recorded_view(ShownCell(recording, source), recording)
    programs = recording.fold.cell.programs
    running = [name for name in recording.spans_by_program if programs[name].is_endless]
    data = {"view": view, "chart": chart_data(recording), "summary": bake_summary(timeline)}
    page = web_page("offline", title, data | {"runningAtTheEnd": running + recording.production.unfinished})
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _recorded_view(shown: ShownCell, recording: Recording) -> str:
    """Viser's own page, with the bake in it. Viser records a scene only through a server."""
    server = start_server(0)
    try:
        drawing = Drawing(server, shown, recorded_moment(recording, 0.0))
        view = view_of_cycle(shown, recording)
        drawing.show_ground(view.target, view.radius)
        show_from(server, view)
        trouble = Highlight(drawing, TROUBLE)
        tape = server.get_scene_serializer()
        before = 0.0
        for t in _drawn_times(recording):
            tape.insert_sleep(t - before)
            before = t
            drawing.show(recorded_moment(recording, t))
            lit = (each for each in recording.incidents if each.t <= t <= _lit_until(each))
            trouble.show(shown, list(dict.fromkeys(thing for each in lit for thing in things_in(shown, each))))
        # Viser starts again when it is at its end, so the end of the bake must come before that.
        tape.insert_sleep(1.0)
        return tape.as_html()
    finally:
        stop_server(server)


def _drawn_times(recording: Recording) -> list[float]:
    """The seconds of the frames around every change in the picture, and of each incident's start."""
    if not recording.ticks:
        return [0.0]
    seconds = [t for lane in recording.lanes.values() for t, _ in lane.edges]
    for incident in recording.incidents:
        seconds += [incident.t, _lit_until(incident)]
    ticks = [np.array(seconds) / recording.dt]
    ticks += [np.array(stowed) for stowed in recording.stowed_ticks.values()]
    ticks += [np.array(joints.ticks) for joints in recording.joints.values()]
    ticks += [recording.tracks.samples(frame)[0] for frame in recording.tracks.moving()]
    last = math.ceil(recording.duration * _FPS)
    frames = keyframes(np.concatenate(ticks), last / recording.ticks, 0, last)
    times = (frames / last * recording.duration).tolist()
    return sorted({*times, *(incident.t for incident in recording.incidents)})


def _lit_until(incident: Incident) -> float:
    return max(incident.end, incident.t + _LIT_SECONDS)
