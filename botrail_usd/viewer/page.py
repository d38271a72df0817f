"""One HTML file that plays a bake, with no server and no network."""

import math

from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path
from botrail_usd.usd.baked.render_meshes import read_render_meshes
from botrail_usd.viewer.drawing import Drawing
from botrail_usd.viewer.moment import recorded_moment
from botrail_usd.viewer.serving import require_viser, start_server, stop_server

_FPS = 30


def check_page(path: PathLike) -> None:
    """Refuses before a bake what could not be written after it."""
    if as_path(path).suffix.lower() not in (".html", ".htm"):
        raise BotrailError(f"{path}: the page's name must end in .html")
    require_viser()


def write_page(timeline: Timeline, path: PathLike) -> None:
    recording = bake_of(timeline).recording
    render_meshes = read_render_meshes(bake_of(timeline).source, recording.fold)
    # Viser records a scene only through a server.
    server = start_server(0)
    try:
        drawing = Drawing(server, recording, render_meshes)
        drawing.frame_view()
        tape = server.get_scene_serializer()
        frames = math.ceil(recording.duration * _FPS)
        for frame in range(1, frames + 1):
            tape.insert_sleep(recording.duration / frames)
            drawing.show(recorded_moment(recording, recording.duration * frame / frames))
        page = tape.as_html()
    finally:
        stop_server(server)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
