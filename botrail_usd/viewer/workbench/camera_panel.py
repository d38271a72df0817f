"""The picture in the corner of the 3D view, and the video that its button records."""

import time

from botrail_usd.errors import BotrailError, look_up
from botrail_usd.rendering.render import Renderer, field_of_view
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.network.channel import Browser, Channel
from botrail_usd.viewer.playback.filming import Filming, picture_url
from botrail_usd.viewer.playback.moment import Moment
from botrail_usd.viewer.playback.player import Player


class CameraPanel:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._camera: str | None = None
        self._renderer: tuple[ShownCell, Renderer] | None = None
        self._pictured: object = None
        self._picture_due = 0.0
        self._filming: tuple[Filming, Browser] | None = None

    def open(self, shown: ShownCell, camera: str | None) -> None:
        if camera is not None:
            field_of_view(look_up(shown.cell.cameras, "camera", camera))
        self._camera = camera

    def record(self, shown: ShownCell, player: Player, browser: Browser) -> None:
        """The video goes to that browser as a download."""
        if player.is_baking:
            raise BotrailError("a video is made of a whole bake; wait until this one has ended")
        if self._camera and not self._filming:
            self._filming = Filming(shown, player.recording, self._camera), browser

    def cancel(self) -> None:
        if self._filming:
            self._filming[0].close()
        self._filming = None

    def show(self, shown: ShownCell, moment: Moment) -> None:
        camera = shown.cell.cameras.get(self._camera or "")
        if camera is None or camera.fov is None:
            self._camera = None
        progress = self._filming and round(100 * self._filming[0].share)
        self._channel.publish("camera", {"name": self._camera, "percent": progress})
        wanted = (self._camera, shown, moment.poses.tobytes(), moment.hidden)
        began = time.monotonic()
        if camera and self._camera and wanted != self._pictured and began >= self._picture_due:
            if self._renderer is None or self._renderer[0] is not shown:
                self._renderer = shown, Renderer(shown.every_mesh)
            self._channel.publish("picture", picture_url(self._renderer[1], shown, camera, moment))
            self._pictured = wanted
            # Half of the time is left for the 3D view.
            self._picture_due = time.monotonic() + min(time.monotonic() - began, 1.0)

    def deliver_video(self) -> None:
        if self._filming and self._filming[0].video.done():
            filming, browser = self._filming
            self.cancel()
            browser.send_file(f"{filming.camera}.mp4", filming.video.result())
