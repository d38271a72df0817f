"""Numbers as Modbus registers, the high word first."""

import struct
from collections.abc import Sequence

import numpy as np

from botrail_usd.cell.wiring.addresses import DataType

_FORMATS: dict[DataType, str] = {"BOOL": ">H", "UINT": ">H", "UDINT": ">I", "REAL": ">f"}


def to_registers(value: float, data_type: DataType) -> list[int]:
    packed = struct.pack(_FORMATS[data_type], value if data_type == "REAL" else int(value))
    return list(struct.unpack(f">{len(packed) // 2}H", packed))


def from_registers(registers: Sequence[int], data_type: DataType) -> float:
    value = struct.unpack(_FORMATS[data_type], struct.pack(f">{len(registers)}H", *registers))[0]
    return as_typed(value) if data_type == "REAL" else float(value)


def as_typed(real: float) -> float:
    """The shortest decimal that gives this float of 32 bits, so that 0.3 is 0.3 and not 0.30000001."""
    return float(str(np.float32(real)))
