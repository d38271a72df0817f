"""The cell as the client of a PLC's own server: it writes the inputs there, and fetches the outputs."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlsplit

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.server.notices import Notices
from botrail_usd.server.plc.image import IoImage
from botrail_usd.server.plc.tags import Tag

_TIMEOUT_SECONDS = 2.0
_RETRY_SECONDS = 0.5
# A PLC that has been restarted or loaded again has lost the inputs, and its connection may not show that.
_REWRITE_SECONDS = 1.0
_MODBUS_PORT = 502


class Remote(Protocol):
    """A PLC's server. It raises `OSError` when the connection fails, and `BotrailError` when a tag is refused."""

    async def connect(self) -> None: ...

    async def close(self) -> None: ...

    async def read(self, tags: Sequence[Tag]) -> dict[Tag, float]: ...

    async def write(self, values: Mapping[Tag, float]) -> None: ...


class Poller:
    """A PLC that cannot be had at the start is an error. One that fails later is tried again and again."""

    def __init__(
        self,
        image: IoImage,
        url: str,
        tags: list[Tag],
        period: float,
        notices: Notices,
        refuse: Callable[[str, str], None],
    ) -> None:
        """`refuse` is told the name of an output whose value is bad, and why."""
        self._image = image
        self._url = url
        self._tags = tags
        self._period = period
        self._notices = notices
        self._refuse = refuse
        self._inputs = [tag for tag in tags if tag.goes_to_plc]
        self._outputs = [tag for tag in tags if not tag.goes_to_plc]
        self._client = image.connect()
        self._sent: dict[Tag, float] = {}
        self._rewritten_at = 0.0
        self._bad: set[Tag] = set()
        self._remote: Remote | None = None
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._remote = _remote(self._url, self._tags)
        try:
            await self._remote.connect()
            await self._exchange(self._remote)
        except OSError as error:
            raise BotrailError(
                f"cannot reach the PLC at {self._url}: {_reason(error)}; start its server first"
            ) from None
        self._task = asyncio.create_task(self._keep_exchanging(self._remote))

    async def publish(self) -> None:
        """It has a pace of its own. This only passes on a fault of ours that has ended it."""
        if self._task and self._task.done():
            self._task.result()

    async def close(self) -> None:
        if self._task and self._task.cancel():
            with suppress(asyncio.CancelledError):
                await self._task
        if self._remote:
            await self._remote.close()

    async def _keep_exchanging(self, remote: Remote) -> None:
        is_connected = True
        while True:
            await asyncio.sleep(self._period if is_connected else _RETRY_SECONDS)
            try:
                if not is_connected:
                    await remote.close()
                    await remote.connect()
                    self._sent = {}
                await self._exchange(remote)
            except (OSError, BotrailError) as error:
                if is_connected:
                    self._notices.say(
                        "plc lost", f"The PLC at {self._url} is lost, and is tried again: {_reason(error)}"
                    )
                is_connected = False
            else:
                if not is_connected:
                    self._notices.say("plc back", f"The PLC at {self._url} is back")
                is_connected = True

    async def _exchange(self, remote: Remote) -> None:
        now = asyncio.get_running_loop().time()
        if now - self._rewritten_at > _REWRITE_SECONDS:
            self._sent = {}
            self._rewritten_at = now
        inputs = self._image.read(self._client, np.array([tag.place for tag in self._inputs], dtype=np.int64))
        news = {
            tag: value for tag, value in zip(self._inputs, inputs.tolist(), strict=True) if self._sent.get(tag) != value
        }
        await remote.write(news)
        self._sent |= news
        outputs = await remote.read(self._outputs)
        if outputs:
            self._image.write(self._client, self._checked(outputs))

    def _checked(self, outputs: Mapping[Tag, float]) -> dict[str, float]:
        """The PLC cannot be told of a bad value, so the others are taken without it."""
        places = np.array([tag.place for tag in outputs])
        values = np.array(list(outputs.values()))
        with suppress(BotrailError):
            image = self._image.checked(places, values)
            self._bad.clear()
            return image
        image = {}
        for row, tag in enumerate(outputs):
            try:
                image |= self._image.checked(places[row : row + 1], values[row : row + 1])
                self._bad.discard(tag)
            except BotrailError as error:
                if tag not in self._bad:
                    self._refuse(tag.wire.port.name, str(error))
                self._bad.add(tag)
        return image


def _remote(url: str, tags: list[Tag]) -> Remote:
    try:
        parts = urlsplit(url)
        port = parts.port
        unit = int(parts.path.strip("/") or 1) if parts.scheme == "modbus" else 1
        if parts.scheme not in ("modbus", "opc.tcp") or not parts.hostname or not 0 <= unit <= 255:
            raise ValueError(url)
    except ValueError:
        raise BotrailError(
            f"{url!r} is no PLC's address; write modbus://HOST:PORT/UNIT or opc.tcp://HOST:PORT"
        ) from None
    if parts.scheme == "modbus":
        from botrail_usd.server.plc.modbus_remote import ModbusRemote

        return ModbusRemote(parts.hostname, port or _MODBUS_PORT, unit, tags, _TIMEOUT_SECONDS)
    from botrail_usd.server.plc.opcua_remote import OpcUaRemote

    return OpcUaRemote(url, tags, _TIMEOUT_SECONDS)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return str(error) or "it does not answer"
