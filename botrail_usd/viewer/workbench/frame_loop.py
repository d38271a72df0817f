"""One frame of the studio: take in the commands, the mouse and the files, then play, draw and publish."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.viewer.content.workspace import Workspace
from botrail_usd.viewer.network.channel import Channel
from botrail_usd.viewer.playback.player import Player
from botrail_usd.viewer.workbench.camera_panel import CameraPanel
from botrail_usd.viewer.workbench.commands import carry_out
from botrail_usd.viewer.workbench.publisher import Publisher
from botrail_usd.viewer.workbench.session import Session

if TYPE_CHECKING:
    from viser import ViserServer

_SECONDS_BETWEEN_LOOKS_AT_FILES = 0.5


class FrameLoop:
    def __init__(
        self, server: "ViserServer", channel: Channel, workspace: Workspace, physics: Physics, max_duration: float
    ) -> None:
        self._channel = channel
        self.session = Session(server, workspace, CameraPanel(channel), physics, max_duration)
        self._publisher = Publisher(channel, self.session)
        self._files_due = 0.0
        self._fault: str | None = None
        self._faulty_player: Player | None = None

    def step(self, seconds: float) -> None:
        """One frame, `seconds` after the last."""
        session = self.session
        for command in self._channel.commands():
            with self._reporting():
                if said := carry_out(session, command):
                    self._tell(said, is_error=False)
                session.catch_up()
        for answer in (session.viewport.answer_mouse, session.follow_gizmo, session.camera.deliver_video):
            with self._reporting():
                answer()
        if time.monotonic() >= self._files_due:
            self._files_due = time.monotonic() + _SECONDS_BETWEEN_LOOKS_AT_FILES
            with self._reporting():
                session.workspace.follow_files()
        self._publisher.publish_edits()
        try:
            session.catch_up()
            moment = session.advance(seconds)
            self._publisher.publish(moment)
            session.camera.show(session.shown, moment)
        except Exception as error:
            # The edits can still be undone and saved. The message stays until the next bake.
            if self._fault is None:
                logging.getLogger("botrail_usd").exception("The studio could not show the cell")
            self._fault = (
                f"What is shown may be out of date, after an unexpected {type(error).__name__}; see the terminal."
            )
            self._faulty_player = session.player
        if session.player is not self._faulty_player:
            self._fault = None
        self._channel.publish("fault", self._fault)

    def close(self) -> None:
        self.session.close()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """A command that fails must not end the studio, which holds unsaved edits."""
        try:
            yield
        except BotrailError as error:
            self._tell(str(error), is_error=True)
        except Exception as error:
            logging.getLogger("botrail_usd").exception("The studio could not carry out a command")
            self._tell(f"That failed with an unexpected {type(error).__name__}; the terminal has more.", is_error=True)

    def _tell(self, text: str, *, is_error: bool) -> None:
        self._channel.announce("notice", {"text": text, "isError": is_error})
