"""A PLC's own Modbus TCP server."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException

from botrail_usd.cell import ports
from botrail_usd.errors import BotrailError
from botrail_usd.server.plc.registers import from_registers, to_registers
from botrail_usd.server.plc.tags import Tag

_TAG = re.compile(r"(coil|discrete input|holding register|input register)\s*(\d{1,5})", re.IGNORECASE)
_BITS = ("coil", "discrete input")
_WRITABLE = ("coil", "holding register")
# In one request. Both are within what a write may have, which is less than a read may.
_MOST_BITS = 1968
_MOST_REGISTERS = 122
_ADDRESSES = 65_536


class _Location(NamedTuple):
    """A `table` of the PLC, and an `address` in it."""

    table: str
    address: int


class ModbusRemote:
    """Raises `OSError` when the connection fails, and `BotrailError` when the PLC refuses a tag."""

    def __init__(self, host: str, port: int, unit: int, tags: Sequence[Tag], timeout: float) -> None:
        self._client = AsyncModbusTcpClient(host, port=port, timeout=timeout, retries=0, reconnect_delay=0)
        self._unit = unit
        self._locations = {tag: _location(tag) for tag in tags}
        holders: dict[_Location, Tag] = {}
        for tag, (table, address) in self._locations.items():
            for part in range(tag.wire.size):
                other = holders.setdefault(_Location(table, address + part), tag)
                if other is not tag and (tag.goes_to_plc or other.goes_to_plc or other.wire.size != tag.wire.size):
                    raise BotrailError(
                        f"{tag.where}: {table} {address + part} is {other.wire.port.name!r} too; move one"
                    )

    async def connect(self) -> None:
        if not await self._client.connect():
            raise ConnectionError("it does not answer")

    async def close(self) -> None:
        self._client.close()

    async def read(self, tags: Sequence[Tag]) -> dict[Tag, float]:
        client = self._client
        readers = {
            "coil": client.read_coils,
            "discrete input": client.read_discrete_inputs,
            "holding register": client.read_holding_registers,
            "input register": client.read_input_registers,
        }
        values = {}
        for block in self._blocks(tags):
            table, first = self._locations[block[0]]
            count = sum(tag.wire.size for tag in block)
            response = await self._asked(block, readers[table], count=count)
            words = response.bits if table in _BITS else response.registers
            if len(words) < count:
                raise ConnectionError(f"it sent {len(words)} values where {count} were asked for")
            for tag in block:
                start = self._locations[tag].address - first
                values[tag] = from_registers(words[start : start + tag.wire.size], tag.wire.data_type)
        return values

    async def write(self, values: Mapping[Tag, float]) -> None:
        for block in self._blocks(list(values)):
            table = self._locations[block[0]].table
            words = [word for tag in block for word in to_registers(values[tag], tag.wire.data_type)]
            if table == "coil":
                await self._asked(block, self._client.write_coils, values=list(map(bool, words)))
            else:
                await self._asked(block, self._client.write_registers, values=words)

    def _blocks(self, tags: Sequence[Tag]) -> list[list[Tag]]:
        """Tags with no gap between them. Bits come before numbers, `plc.sync` first, and its echo last."""

        def rank(block: list[Tag]) -> tuple[bool, bool, bool]:
            wired = {tag.wire.port for tag in block}
            return ports.SYNCED in wired, ports.SYNC not in wired, self._locations[block[0]].table not in _BITS

        return sorted(self._runs(tags), key=rank)

    def _runs(self, tags: Sequence[Tag]) -> Iterator[list[Tag]]:
        block: list[Tag] = []
        following = None
        for tag in sorted(tags, key=self._locations.__getitem__):
            table, address = self._locations[tag]
            most = _MOST_BITS if table in _BITS else _MOST_REGISTERS
            if block and (
                (table, address) != following or address + tag.wire.size > self._locations[block[0]].address + most
            ):
                yield block
                block = []
            block.append(tag)
            following = (table, address + tag.wire.size)
        if block:
            yield block

    async def _asked(self, block: list[Tag], request: Callable[..., Any], **arguments: object) -> Any:
        try:
            response = await request(self._locations[block[0]].address, device_id=self._unit, **arguments)
        except ModbusException as error:
            raise ConnectionError("it does not answer") from error
        if response.isError():
            span = block[0].text if len(block) == 1 else f"{block[0].text} to {block[-1].text}"
            raise BotrailError(
                f"{block[0].where}: the PLC refuses {span}, with Modbus exception {response.exception_code}"
            )
        return response


def _location(tag: Tag) -> _Location:
    found = _TAG.fullmatch(" ".join(tag.text.split()))
    if not found or int(found[2]) + tag.wire.size > _ADDRESSES:
        raise BotrailError(
            f"{tag.where}: {tag.text!r} is no Modbus tag; write coil, discrete input, holding register or input "
            "register, and then the address, counted from zero, such as `coil 12`"
        )
    table = found[1].lower()
    name = tag.wire.port.name
    if (table in _BITS) != (tag.wire.data_type == "BOOL"):
        raise BotrailError(f"{tag.where}: {name!r} is a {tag.wire.data_type}, which no {table} holds; correct the tag")
    if tag.goes_to_plc and table not in _WRITABLE:
        raise BotrailError(f"{tag.where}: the cell writes {name!r}, and no client can write the PLC's {table}s")
    return _Location(table, int(found[2]))
