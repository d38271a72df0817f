"""Bounds what one OPC UA connection can make the server keep. asyncua would wait for a chunk of any length."""

import asyncio
import struct
from typing import cast

# A chunk's kind, whether it is the last, and its length.
_HEADER = struct.Struct("<3scI")
_KINDS = (b"HEL", b"OPN", b"MSG", b"CLO")
_LONGEST_CHUNK = 65_536
_MOST_UNREAD_BYTES = 16_777_216


class GuardedTransports(list[asyncio.BaseTransport]):
    """Stands in for asyncua's list of connections, which is the one place where it tells of a new one."""

    def append(self, transport: asyncio.BaseTransport) -> None:
        transport.set_protocol(_Guard(cast(asyncio.Transport, transport)))
        super().append(transport)


class _Guard(asyncio.Protocol):
    """Hangs up on a stream that is no row of chunks, and on a client that leaves its replies unread."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._inner = cast(asyncio.Protocol, transport.get_protocol())
        self._received = bytearray()

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= _HEADER.size and not self._transport.is_closing():
            kind, _, length = _HEADER.unpack_from(received)
            is_a_chunk = kind in _KINDS and _HEADER.size < length <= _LONGEST_CHUNK
            if not is_a_chunk or self._transport.get_write_buffer_size() > _MOST_UNREAD_BYTES:
                self._transport.abort()
                return
            if len(received) < length:
                return
            self._inner.data_received(bytes(received[:length]))
            del received[:length]

    def connection_lost(self, error: Exception | None) -> None:
        self._inner.connection_lost(error)
