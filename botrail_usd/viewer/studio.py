"""The studio: a cell in the browser."""

import atexit
import threading
import time
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Self

from botrail_usd.api.scene.base import document_of
from botrail_usd.api.scene.running import PhysicsChoice, required_physics
from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, warn
from botrail_usd.usd.stage.watching import WatchedStage
from botrail_usd.viewer.content.workspace import Workspace
from botrail_usd.viewer.network.channel import Channel
from botrail_usd.viewer.network.serving import HOST, Site, require_viser, start_server, stop_server
from botrail_usd.viewer.network.web_page import web_page
from botrail_usd.viewer.workbench.frame_loop import FrameLoop

_FRAME_SECONDS = 1 / 30
_LONGEST_FRAME_SECONDS = 0.25


class Studio:
    """A studio that is being served at `url`. As a context manager it closes at the end."""

    def __init__(self, scene: Scene, physics: PhysicsChoice, port: int, max_duration: float) -> None:
        if not isinstance(scene, Scene):
            raise BotrailError(f"studio: expected a Scene, such as Scene.open(path), not {scene!r}")
        self._physics = required_physics(physics)
        self._max_duration = values.positive("studio: max_duration", max_duration)
        require_viser()
        files = WatchedStage(document_of(scene))
        self._workspace = Workspace(files)
        self._channel = Channel()
        title = files.root_file.name if files.root_file else "Cell in memory"
        self._server = start_server(port, Site(web_page("studio", title), self._channel))
        self.url = f"http://{HOST}:{self._server.get_port()}"
        self._closing = threading.Event()
        self._opened: Future[None] = Future()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._serve, name="botrail studio", daemon=True)
        self._thread.start()
        atexit.register(self.close)
        try:
            self._opened.result()
        except BaseException:
            self.close()
            raise

    def wait(self) -> None:
        """Serves until Ctrl+C, and then closes."""
        with self, suppress(KeyboardInterrupt):
            while not self._closing.wait(0.2):
                pass

    def close(self) -> None:
        """Stops serving, and frees the engine. Edits that were not saved are lost, and a warning names them."""
        atexit.unregister(self.close)
        self._closing.set()
        self._thread.join()
        unsaved = self._workspace.copy.unsaved
        if labels := "; ".join(dict.fromkeys(change.label for change in unsaved)):
            unsaved.clear()
            warn(f"the studio was closed with edits that were not saved: {labels}")
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Studio at {self.url}>"

    def _serve(self) -> None:
        try:
            loop = FrameLoop(self._server, self._channel, self._workspace, self._physics, self._max_duration)
            with closing(loop):
                self._opened.set_result(None)
                last = time.monotonic()
                while not self._closing.wait(max(last + _FRAME_SECONDS - time.monotonic(), 0.002)):
                    before, last = last, time.monotonic()
                    loop.step(min(last - before, _LONGEST_FRAME_SECONDS))
        except Exception as error:
            if self._opened.done():
                self._failure = error
            else:
                self._opened.set_exception(error)
        finally:
            self._closing.set()
            stop_server(self._server)


def studio(
    scene: Scene, physics: PhysicsChoice = None, *, port: int = 8080, block: bool = True, max_duration: float = 120.0
) -> Studio:
    """Serves the scene, as it is now, to a browser on this machine, and again whenever its files change.

    Args:
        scene: The cell. The studio works on a copy, and its Save button writes to the scene's files.
        physics: What the Physics toggle turns on; by default the world scope.
        port: The port on 127.0.0.1. If it is taken the next free one is used, and 0 picks any.
        block: Whether to print the address and serve until Ctrl+C. Otherwise the studio runs in the background, at
            the `url` of what is returned, until its `close()`.
        max_duration: The programs' cap in seconds.
    """
    values.flag("studio: block", block)
    served = Studio(scene, physics, port, max_duration)
    if block:
        print(f"The studio is at {served.url} (Ctrl+C stops it)", flush=True)
        served.wait()
    return served
