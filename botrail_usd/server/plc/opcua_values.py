"""The ports' values as OPC UA has them."""

from asyncua import ua

from botrail_usd.cell.wiring.addresses import DataType
from botrail_usd.server.plc.registers import as_typed

VARIANT_TYPES: dict[DataType, ua.VariantType] = {
    "BOOL": ua.VariantType.Boolean,
    "UINT": ua.VariantType.UInt16,
    "UDINT": ua.VariantType.UInt32,
    "REAL": ua.VariantType.Float,
}
FLOATS = (ua.VariantType.Float, ua.VariantType.Double)
INTEGER_BITS = {
    ua.VariantType.SByte: 7,
    ua.VariantType.Byte: 8,
    ua.VariantType.Int16: 15,
    ua.VariantType.UInt16: 16,
    ua.VariantType.Int32: 31,
    ua.VariantType.UInt32: 32,
    ua.VariantType.Int64: 63,
    ua.VariantType.UInt64: 64,
}


def to_variant(value: float, kind: ua.VariantType) -> ua.Variant:
    """A count that is too large for its type wraps around."""
    if kind == ua.VariantType.Boolean:
        return ua.Variant(bool(value), kind)
    return ua.Variant(float(value) if kind in FLOATS else int(value) % 2 ** INTEGER_BITS[kind], kind)


def from_variant(variant: ua.Variant | None, data_type: DataType) -> float | None:
    """None unless it is one Boolean for a bit, or one number of any type for a number."""
    if variant is None or not isinstance(variant.Value, int | float):
        return None
    kind = variant.VariantType
    if data_type == "BOOL":
        return float(variant.Value) if kind == ua.VariantType.Boolean else None
    if kind == ua.VariantType.Float:
        return as_typed(variant.Value)
    return float(variant.Value) if kind in FLOATS or kind in INTEGER_BITS else None
