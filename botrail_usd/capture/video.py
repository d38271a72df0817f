"""What a camera sees of a bake, on a fixed grid of frames."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.capture.encoding import check_format, write_video
from botrail_usd.cell import values
from botrail_usd.cell.cameras import Camera
from botrail_usd.cell.cell import Cell
from botrail_usd.drafts import refuse_input
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.files import PathLike
from botrail_usd.recording.recording import Recording
from botrail_usd.rendering.render import Picture, Renderer, checked_size, field_of_view
from botrail_usd.usd.baked.render_meshes import RenderMesh, read_render_meshes


def record_camera(
    timeline: Timeline,
    camera: str,
    path: PathLike,
    *,
    fps: float = 30,
    resolution: tuple[int, int] | None = None,
    start: float | None = None,
    end: float | None = None,
) -> None:
    """Renders what a camera sees during a bake, and writes it as a video. Frame `k` shows the time `start + k / fps`.

    Args:
        timeline: The bake.
        camera: The name of a camera in the baked cell.
        path: The file to write, whose suffix sets the format: `.mp4`, `.webm` or `.gif`.
        fps: The frames per second, at most 50 for a GIF.
        resolution: The (width, height) in pixels, at most 8192 each; by default the camera's own. Any resolution keeps
            the camera's horizontal field of view.
        start: The time of the first frame, in seconds; by default the start of the bake.
        end: The time after which there are no more frames, in seconds; by default the end of the bake.
    """
    if not isinstance(timeline, Timeline):
        raise BotrailError(f"record_camera needs the Timeline of a bake, not {timeline!r}")
    if bake_of(timeline).recording.tracks.window:
        first, last = bake_of(timeline).recording.posed_seconds
        start = first if start is None else start
        end = last if end is None else end
    recording, source = bake_of(timeline)
    shot = plan_shot(recording.fold.cell, camera, path, fps, resolution, start, end)
    refuse_input(path, source.source_files())
    times = shot.times(timeline.duration)
    render_meshes = read_render_meshes(source, recording.fold)
    write_video(path, shot.pictures(recording, render_meshes, times), shot.fps, shot.size)


@dataclass(frozen=True)
class Shot:
    camera: Camera
    fps: float
    size: tuple[int, int]
    start: float
    end: float

    def times(self, duration: float) -> list[float]:
        frames = math.floor((min(self.end, duration) - self.start) * self.fps + 1e-6) + 1
        if frames < 1:
            raise BotrailError(f"the video's start, {self.start:g} s, is after the end of the bake, {duration:g} s")
        return [self.start + frame / self.fps for frame in range(frames)]

    def pictures(
        self, recording: Recording, render_meshes: list[RenderMesh], times: Iterable[float]
    ) -> Iterator[Picture]:
        camera = self.camera
        renderer = Renderer(render_meshes)
        for tick in map(recording.in_ticks, times):
            camera_pose = recording.riding_pose(camera.path, camera.pose, tick)
            yield renderer.render(
                recording.body_poses(tick), recording.stowed_units(tick), camera, camera_pose, self.size
            )


def plan_shot(
    cell: Cell,
    camera: str,
    path: PathLike,
    fps: float,
    resolution: tuple[int, int] | None,
    start: float | None,
    end: float | None,
) -> Shot:
    """Checks all that can be checked before a bake."""
    found = look_up(cell.cameras, "camera", camera)
    field_of_view(found)
    fps = values.positive("the video's fps", fps)
    check_format(path, fps)
    first = 0.0 if start is None else values.not_negative("the video's start", start)
    last = math.inf if end is None else values.not_negative("the video's end", end)
    if last < first:
        raise BotrailError(f"the video's end, {last:g} s, is before its start, {first:g} s")
    size = checked_size("the video's resolution", found.resolution if resolution is None else resolution)
    return Shot(found, fps, size, first, last)
