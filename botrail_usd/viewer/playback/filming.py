"""What a camera of the cell sees: one picture for the page, or the whole bake as a video."""

import base64
import io
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from botrail_usd.capture.encoding import write_video
from botrail_usd.capture.video import plan_shot
from botrail_usd.cell.cameras import Camera
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import compose
from botrail_usd.recording.recording import Recording
from botrail_usd.rendering.render import Renderer
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.playback.moment import Moment

_PICTURE_PIXELS = 480
_FPS = 30
_FILE = "video.mp4"


def picture_url(renderer: Renderer, shown: ShownCell, camera: Camera, moment: Moment) -> str:
    scale = _PICTURE_PIXELS / max(camera.resolution)
    width, height = (max(round(side * scale), 1) for side in camera.resolution)
    frame = shown.start.riding.frame_at(camera.path)
    pose = compose(moment.pose(frame), shown.in_frame(frame, camera.pose))
    jpeg = io.BytesIO()
    Image.fromarray(renderer.render(moment.poses, moment.hidden, camera, pose, (width, height))).save(
        jpeg, "jpeg", quality=88
    )
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


class Filming:
    """Draws a video on a thread of its own. Later edits do not reach it.

    Attributes:
        share: How much is drawn, from 0 to 1.
        video: The bytes of the mp4 file, once it is done.
    """

    def __init__(self, shown: ShownCell, recording: Recording, camera: str) -> None:
        self.camera = camera
        self.share = 0.0
        self._shot = plan_shot(shown.cell, camera, _FILE, _FPS, None, None, None)
        self._stopping = threading.Event()
        self._worker = ThreadPoolExecutor(1, "botrail video")
        self.video = self._worker.submit(self._draw, shown, recording)

    def close(self) -> None:
        self._stopping.set()
        self._worker.shutdown()

    def _draw(self, shown: ShownCell, recording: Recording) -> bytes:
        shot = self._shot
        pictures = shot.pictures(recording, shown.every_mesh, self._counted(shot.times(recording.duration)))
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, _FILE)
            write_video(file, pictures, shot.fps, shot.size)
            return file.read_bytes()

    def _counted(self, times: list[float]) -> Iterator[float]:
        for done, t in enumerate(times):
            if self._stopping.is_set():
                raise BotrailError("the video was cancelled")
            self.share = done / len(times)
            yield t
