"""The messages between the studio and its pages.

The studio publishes topics, and a page gets the latest value of each. A page sends commands.
"""

import asyncio
import base64
import json
import math
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, Full, Queue
from typing import TYPE_CHECKING, Any, TypeVar

from botrail_usd.errors import BotrailError

if TYPE_CHECKING:
    from websockets.asyncio.server import ServerConnection

T = TypeVar("T")

_MOST_WAITING_COMMANDS = 1000
_POLICY_VIOLATION = 1008


class Browser:
    """One open page. A slow one skips values, so it never holds up the studio or the other pages."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._has_news = asyncio.Event()
        self._unsent: dict[str, str] = {}

    def send(self, topic: str, value: object) -> None:
        self.send_text(topic, _as_message(topic, value))

    def send_file(self, name: str, content: bytes) -> None:
        """The browser takes it as a download."""
        self.send("download", {"name": name, "base64": base64.b64encode(content).decode()})

    def send_text(self, topic: str, text: str) -> None:
        """Any thread may call it."""
        # The loop is closed once the server has stopped.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._note, topic, text)

    async def write_to(self, connection: "ServerConnection") -> None:
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            while self._unsent:
                await connection.send(self._unsent.pop(next(iter(self._unsent))))

    def _note(self, topic: str, text: str) -> None:
        self._unsent[topic] = text
        self._has_news.set()


@dataclass(frozen=True)
class Command:
    """What a page asks for, as `{"do": name, ...}`."""

    browser: Browser
    fields: dict[str, Any]

    @property
    def name(self) -> str:
        return self.get("do", str)

    def get(self, key: str, kind: type[T]) -> T:
        value = self.fields.get(key)
        if not isinstance(value, kind):
            raise BotrailError(f"the page sent no {kind.__name__} for {key!r}; load it again")
        return value

    def optional(self, key: str, kind: type[T]) -> T | None:
        return None if self.fields.get(key) is None else self.get(key, kind)

    def number(self, key: str) -> float:
        if not math.isfinite(number := self.get(key, float)):
            raise BotrailError(f"the page sent {number} for {key!r}")
        return number


class Channel:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[str, str] = {}
        self._browsers: set[Browser] = set()
        self._commands: Queue[Command] = Queue(_MOST_WAITING_COMMANDS)

    def publish(self, topic: str, value: object) -> None:
        text = _as_message(topic, value)
        with self._lock:
            if self._latest.get(topic) == text:
                return
            self._latest[topic] = text
            for browser in self._browsers:
                browser.send_text(topic, text)

    def announce(self, topic: str, value: object) -> None:
        """Reaches only the pages that are open now."""
        with self._lock:
            for browser in self._browsers:
                browser.send(topic, value)

    def commands(self) -> Iterator[Command]:
        """Those that are waiting now."""
        with suppress(Empty):
            for _ in range(self._commands.qsize()):
                yield self._commands.get_nowait()

    async def serve(self, connection: "ServerConnection") -> None:
        from websockets.exceptions import ConnectionClosed

        browser = Browser()
        with self._lock:
            self._browsers.add(browser)
            for topic, text in self._latest.items():
                browser.send_text(topic, text)
        writer = asyncio.create_task(browser.write_to(connection))
        try:
            async for message in connection:
                self._commands.put_nowait(Command(browser, dict(json.loads(message, parse_int=float))))
        except (ValueError, TypeError, RecursionError):
            await connection.close(_POLICY_VIOLATION, "a command is a JSON object")
        except Full:
            await connection.close(_POLICY_VIOLATION, "too many commands are waiting")
        except ConnectionClosed:
            pass
        finally:
            with self._lock:
                self._browsers.discard(browser)
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)


def _as_message(topic: str, value: object) -> str:
    return json.dumps({"topic": topic, "value": value}, allow_nan=False)
