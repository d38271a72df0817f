"""The Modbus TCP server.

pymodbus decodes and carries out each request. The connections are kept here, since pymodbus's own server neither tells
its clients apart, nor limits them, nor hangs up on a broken stream.
"""

import asyncio
import socket
import struct
import time
from contextlib import suppress
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException
from pymodbus.framer import FramerSocket
from pymodbus.pdu import DecodePDU, ExceptionResponse, ModbusPDU

from botrail_usd.server.clients import MAX_CLIENTS, listen
from botrail_usd.server.connection import PATIENCE_SECONDS
from botrail_usd.server.notices import Notices
from botrail_usd.server.plc.image import IoImage, PlcClient
from botrail_usd.server.plc.modbus_tables import TABLE_OF_FUNCTION, ModbusTables, table_layouts

# The transaction, the protocol, the length of what follows the length, and the unit.
_HEADER = struct.Struct(">HHHB")
_LONGEST_REQUEST = 253
# Of functions 1 to 6.
_SHORT_REQUEST = 5
# A client that connects this soon after another has left is taken for the same, as tools such as mbpoll need.
_RETURN_SECONDS = 1.0


class ModbusServer:
    """It answers for every unit number."""

    def __init__(self, image: IoImage, host: str, port: int, notices: Notices) -> None:
        self._image = image
        self._notices = notices
        self._layouts = table_layouts(image)
        self._framer = FramerSocket(DecodePDU(is_server=True))
        self._listener = listen(host, port)
        self.address: tuple[str, int] = self._listener.getsockname()[:2]
        self._streams: set[asyncio.StreamWriter] = set()
        self._last_gone: tuple[PlcClient, float] | None = None
        self._server: asyncio.Server | None = None

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._serve, sock=self._listener)

    async def publish(self) -> None:
        """Modbus clients ask for what they want."""

    async def close(self) -> None:
        if self._server:
            self._server.close()
        self._listener.close()
        for stream in self._streams:
            stream.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._streams) >= MAX_CLIENTS:
            self._notices.say("modbus full", f"A Modbus client was turned away, as {MAX_CLIENTS} are connected")
            writer.transport.abort()
            return
        self._streams.add(writer)
        client = self._new_client()
        try:
            with suppress(OSError, EOFError, TimeoutError, asyncio.CancelledError):
                peer = writer.get_extra_info("socket")
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # So that a PLC that was unplugged gives its place back in the end.
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                await self._answer_all(reader, writer, client)
        finally:
            self._streams.remove(writer)
            self._image.disconnect(client)
            self._last_gone = (client, time.monotonic())
            writer.transport.abort()

    def _new_client(self) -> PlcClient:
        gone, self._last_gone = self._last_gone, None
        return self._image.connect(gone[0] if gone and time.monotonic() - gone[1] < _RETURN_SECONDS else None)

    async def _answer_all(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, client: PlcClient) -> None:
        tables = ModbusTables(self._image, self._layouts, client, self._notices)
        while True:
            first = await reader.readexactly(1)
            async with asyncio.timeout(PATIENCE_SECONDS):
                transaction, protocol, length, unit = _HEADER.unpack(first + await reader.readexactly(_HEADER.size - 1))
                if protocol or not 1 < length <= _LONGEST_REQUEST + 1:
                    self._notices.say("modbus frame", "A client was disconnected, as what it sent is no Modbus TCP")
                    return
                response = await self._answer(await reader.readexactly(length - 1), tables)
                self._image.hear(client)
                response.transaction_id = transaction
                response.dev_id = unit
                writer.write(self._framer.buildFrame(response))
                await writer.drain()
            # Requests that have piled up would otherwise be answered one after the other, with no scan between.
            await asyncio.sleep(0)

    async def _answer(self, request: bytes, tables: Any) -> ModbusPDU:
        function = request[0]
        if function not in TABLE_OF_FUNCTION:
            return ExceptionResponse(function, ExcCodes.ILLEGAL_FUNCTION)
        if function <= 6 and len(request) != _SHORT_REQUEST:
            return ExceptionResponse(function, ExcCodes.ILLEGAL_VALUE)
        try:
            decoded = self._framer.decoder.decode(request)
        except ModbusException:
            return ExceptionResponse(function, ExcCodes.ILLEGAL_VALUE)
        return await decoded.datastore_update(tables, 0)
