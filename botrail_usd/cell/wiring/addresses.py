"""Gives each port its address in one of the four Modbus tables."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.ports import Port
from botrail_usd.cell.wiring.outputs import every_port
from botrail_usd.cell.wiring.pins import LAST_ADDRESS, AddressPin
from botrail_usd.errors import BotrailError

ModbusTable = Literal["discrete input", "coil", "input register", "holding register"]
DataType = Literal["BOOL", "UINT", "UDINT", "REAL"]
# One bit or one register.
Slot = tuple[ModbusTable, int]


class Wire(NamedTuple):
    """A port with its address, which is counted from zero. `pin` is what has fixed the address, if anything has."""

    port: Port
    address: int
    pin: AddressPin | None = None

    @property
    def data_type(self) -> DataType:
        port = self.port
        if port.type == "AI":
            return "UDINT"
        if port.type == "AO":
            return "UINT" if port.is_whole else "REAL"
        return "BOOL"

    @property
    def size(self) -> int:
        """How many addresses it takes. A number of 32 bits takes two registers, of which the first is even."""
        return 2 if self.data_type in ("UDINT", "REAL") else 1

    @property
    def table(self) -> ModbusTable:
        if self.data_type == "BOOL":
            return "discrete input" if self.port.type == "DI" else "coil"
        return "input register" if self.port.type == "AI" else "holding register"

    @property
    def tables(self) -> tuple[ModbusTable, ...]:
        """A signal is in both tables of bits, as its direction depends on which programs the PLC takes over."""
        return ("discrete input", "coil") if self.port.is_signal else (self.table,)

    @property
    def slots(self) -> list[Slot]:
        return [(table, self.address + part) for table in self.tables for part in range(self.size)]

    @property
    def iec(self) -> str:
        """Such as `%IX0.3`. Words and double words are counted in their own size, so `%QD1` is registers 2 and 3."""
        area = "I" if self.table in ("discrete input", "input register") else "Q"
        if self.data_type == "BOOL":
            return f"%{area}X{self.address // 8}.{self.address % 8}"
        return f"%{area}{'D' if self.size == 2 else 'W'}{self.address // self.size}"


class WiringFault(NamedTuple):
    """A finding's `code`, the `path` of its prim, and its `text`."""

    code: str
    path: str
    text: str


def wires(cell: Cell) -> list[Wire]:
    """Every port, in order. One that is not pinned takes the lowest address that is free."""
    ports = every_port(cell)
    pins = {pin.port: pin for pin in cell.address_pins}
    pinned = {port: Wire(port, pins[port.name].address, pins[port.name]) for port in ports if port.name in pins}
    taken = {slot for wire in pinned.values() for slot in wire.slots}
    # Below these addresses there is no more room for a port of these tables and this size.
    full_below: dict[tuple[tuple[ModbusTable, ...], int], int] = {}
    found = []
    for port in ports:
        wire = pinned.get(port)
        if wire is None:
            wire = Wire(port, 0)
            kind = (wire.tables, wire.size)
            wire = Wire(port, full_below.get(kind, 0))
            while not taken.isdisjoint(wire.slots):
                wire = Wire(port, wire.address + wire.size)
            full_below[kind] = wire.address + wire.size
            taken.update(wire.slots)
        found.append(wire)
    return found


def sound_wires(cell: Cell) -> list[Wire]:
    """The same, for what a PLC is about to rely on. Ports that clash are refused."""
    found = wires(cell)
    for fault in clashes(found):
        raise BotrailError(f"{fault.path}: {fault.text}")
    return found


def clashes(found: list[Wire]) -> Iterator[WiringFault]:
    """Two ports with one name or one address, and addresses that cannot be."""
    named: dict[str, Port] = {}
    holders: dict[Slot, Wire] = {}
    for wire in found:
        name = wire.port.name
        path = wire.pin.path if wire.pin else "/"
        if named.setdefault(name, wire.port) != wire.port:
            meanings = f"{named[name].description!r} and {wire.port.description!r}"
            yield WiringFault("port-name-clash", "/", f"two ports are named {name!r}: {meanings}; rename one")
            continue
        if wire.address + wire.size - 1 > LAST_ADDRESS:
            text = f"{name!r} is at {wire.table} {wire.address}, and the last is {LAST_ADDRESS}; lower it or its offset"
            yield WiringFault("address-clash", path, text)
        if wire.address % wire.size:
            text = f"{name!r} is at {wire.table} {wire.address}, and takes two registers; give it an even address"
            yield WiringFault("address-clash", path, text)
        for slot in wire.slots:
            other = holders.setdefault(slot, wire)
            if other is not wire:
                text = f"{name!r} and {other.port.name!r} are both pinned to {slot[0]} {slot[1]}"
                yield WiringFault("address-clash", path, f"{text}; move one, or give its station an address offset")
                break
