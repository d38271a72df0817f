"""Writes a setting of a prim from the text that a user has typed."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from pxr import Sdf, Tf, Usd, UsdGeom

from botrail_usd.errors import BotrailError, look_up, unknown_name
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.reading.settings import read_settings

_MINUS = "\N{MINUS SIGN}"


def set_setting(editor: Editor, path: str, name: str, parts: Sequence[str]) -> None:
    """`parts` are as in a `Setting`. Whether the value is in its range shows when the cell is next read."""
    prim = editor.prim(Sdf.Path(path))
    what = f"{path}: {name}"
    setting = look_up({each.name: each for each in read_settings(prim)} if prim else {}, "setting", name, path)
    if setting.kind in ("text", "links"):
        raise BotrailError(f"{what} is no plain number, flag or choice; edit it in the file")
    if len(parts) != len(setting.parts):
        raise BotrailError(f"{what} takes {len(setting.parts)} values, not {len(parts)}")
    attribute = prim.GetAttribute(name)
    declared = None if attribute else schema.declaration(name)
    type_name = declared.typeName if declared else attribute.GetTypeName()
    variability = declared.variability if declared else attribute.GetVariability()
    if setting.kind == "numbers":
        value = _typed_numbers(what, type_name, parts)
    elif setting.kind == "flag":
        value = look_up({"true": True, "false": False}, "value", parts[0], what)
    elif parts[0] in setting.choices:
        value = parts[0]
    else:
        raise unknown_name("choice", parts[0], setting.choices, what)
    spec = editor.spec(prim.GetPath())
    specs.set_attribute(spec, name, type_name, value, uniform=variability == Sdf.VariabilityUniform)
    _update_extent(editor.prim(Sdf.Path(path)), spec)


def typed_number(what: str, text: str) -> float:
    """A number as a user types it. It may be infinite."""
    try:
        number = float(text.replace(_MINUS, "-"))
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise BotrailError(f"{what} must be a number with no unit and a point for decimals, such as 0.25, not {text!r}")
    return number


def _typed_numbers(what: str, type_name: Sdf.ValueTypeName, parts: Sequence[str]) -> Any:
    numbers: Sequence[float] = [typed_number(what, part) for part in parts]
    like = type_name.scalarType.defaultValue
    if isinstance(like[0] if hasattr(like, "dimension") else like, int):
        if not all(float(number).is_integer() for number in numbers):
            raise BotrailError(f"{what} takes whole numbers, not {', '.join(parts)}")
        # Not through a float, which would round a long number.
        numbers = [int(Decimal(part.replace(_MINUS, "-"))) for part in parts]
    try:
        is_single = isinstance(type_name.defaultValue, int | float)
        # An array of the type shows what becomes of a single number.
        held = type((type_name.arrayType if is_single else type_name).defaultValue)(numbers)
        if list(map(math.isinf, held)) != list(map(math.isinf, numbers)):
            raise OverflowError
        return numbers[0] if is_single else held
    except (TypeError, OverflowError, Tf.ErrorException):
        raise BotrailError(f"{what} is a {type_name}, which cannot hold {', '.join(parts)}") from None


def _update_extent(prim: Usd.Prim, spec: Sdf.PrimSpec) -> None:
    """Other viewers trust a stated extent, so it has to follow a new size."""
    stated = schema.authored(prim, "extent")
    extent = stated and UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(prim), schema.NOW)
    if extent and extent != stated and prim.GetTypeName() not in ("Mesh", "BasisCurves"):
        specs.set_extent(spec, extent[0], extent[1])
