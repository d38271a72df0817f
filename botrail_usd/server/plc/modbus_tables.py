"""The four Modbus tables, as one client sees the I/O image. pymodbus's requests read and write them."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from pymodbus.constants import ExcCodes

from botrail_usd.cell.wiring.addresses import ModbusTable
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.sequencer.ports.port_controller import NotWritable
from botrail_usd.server.notices import Notices
from botrail_usd.server.plc.image import IoImage, PlcClient, TooManyWrites
from botrail_usd.server.plc.registers import from_registers, to_registers

TABLE_OF_FUNCTION: dict[int, ModbusTable] = {
    1: "coil",
    2: "discrete input",
    3: "holding register",
    4: "input register",
    5: "coil",
    6: "holding register",
    15: "coil",
    16: "holding register",
    23: "holding register",
}
_GAP = -1


def table_layouts(image: IoImage) -> dict[ModbusTable, Ints]:
    """For each address of each table, the place of its port in the image. A table ends with its last port."""
    found: dict[ModbusTable, dict[int, int]] = {table: {} for table in get_args(ModbusTable)}
    for place, wire in enumerate(image.wires):
        for table, address in wire.slots:
            found[table][address] = place
    layouts = {}
    for table, places in found.items():
        layouts[table] = np.full(max(places, default=-1) + 1, _GAP, dtype=np.int64)
        layouts[table][list(places)] = list(places.values())
    return layouts


class ModbusTables:
    """An address between two ports reads as zero, and takes only zero."""

    def __init__(self, image: IoImage, layouts: dict[ModbusTable, Ints], client: PlcClient, notices: Notices) -> None:
        self._image = image
        self._layouts = layouts
        self._client = client
        self._notices = notices

    async def async_getValues(self, _unit: int, function: int, address: int, count: int = 1) -> list[int] | ExcCodes:
        table = TABLE_OF_FUNCTION[function]
        try:
            layout = self._span(table, address, count)
        except NotWritable as error:
            return self._refuse(error, ExcCodes.ILLEGAL_ADDRESS)
        places = np.unique(layout[layout != _GAP])
        # The answer to a write repeats what was written, and so uses up no pulse.
        values = self._image.values[places] if function in (5, 6) else self._image.read(self._client, places)
        if table in ("coil", "discrete input"):
            bits = np.zeros(count, dtype=np.bool_)
            bits[layout != _GAP] = values[np.searchsorted(places, layout[layout != _GAP])]
            return list(bits.tolist())
        words: dict[int, int] = {}
        for place, value in zip(places.tolist(), values.tolist(), strict=True):
            wire = self._image.wires[place]
            words.update(enumerate(to_registers(value, wire.data_type), start=wire.address))
        return [words.get(each, 0) for each in range(address, address + count)]

    async def async_setValues(self, _unit: int, function: int, address: int, given: Sequence[int]) -> ExcCodes | None:
        """All of the values are taken, or none."""
        table = TABLE_OF_FUNCTION[function]
        try:
            layout = self._span(table, address, len(given))
            words = np.array(given, dtype=np.int64)
            if words[layout == _GAP].any():
                raise NotWritable(
                    f"no port is at {table} {address + np.flatnonzero((layout == _GAP) & (words != 0))[0]}"
                )
            if table == "coil":
                image = self._image.checked(layout[layout != _GAP], words[layout != _GAP].astype(np.float64))
            else:
                image = self._image.checked(*self._numbers(layout, address, given))
        except NotWritable as error:
            return self._refuse(error, ExcCodes.ILLEGAL_ADDRESS)
        except TooManyWrites as error:
            return self._refuse(error, ExcCodes.DEVICE_BUSY)
        except BotrailError as error:
            return self._refuse(error, ExcCodes.ILLEGAL_VALUE)
        self._image.write(self._client, image)
        return None

    def _span(self, table: ModbusTable, address: int, count: int) -> Ints:
        layout = self._layouts[table]
        if address + count > len(layout):
            raise NotWritable(f"{table} {address + count - 1} is past the end of its table, which has {len(layout)}")
        return layout[address : address + count]

    def _numbers(self, layout: Ints, address: int, registers: Sequence[int]) -> tuple[Ints, Floats]:
        places = np.unique(layout[layout != _GAP])
        numbers = []
        for place in places.tolist():
            wire = self._image.wires[place]
            first = wire.address - address
            if first < 0 or first + wire.size > len(registers):
                raise NotWritable(
                    f"{wire.port.name!r} is a REAL; write registers {wire.address} and {wire.address + 1} together"
                )
            numbers.append(from_registers(registers[first : first + wire.size], wire.data_type))
        return places, np.array(numbers)

    def _refuse(self, error: BotrailError, code: ExcCodes) -> ExcCodes:
        """Modbus has only a number for the cause, so the words go to the terminal."""
        self._notices.say(f"modbus {code}", f"A Modbus request was refused: {error}")
        return code
