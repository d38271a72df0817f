"""A plain Python value as the value of an attribute. USD's own casts would take 0.5 for True, or 1.7 for 1."""

from typing import Any

from pxr import Gf, Sdf, Tf

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError

_QUATERNIONS = (Gf.Quatd, Gf.Quatf, Gf.Quath)
_MATRICES = (Gf.Matrix2d, Gf.Matrix3d, Gf.Matrix4d)


def typed(what: str, type_name: Sdf.ValueTypeName, value: Any) -> Any:
    try:
        if not type_name.isArray:
            return _scalar(what, type_name.defaultValue, value)
        if not isinstance(value, list | tuple):
            raise BotrailError(f"{what} is a {type_name}, so each value must be a list, not {value!r}")
        like = type_name.scalarType.defaultValue
        return type(type_name.defaultValue)([_scalar(f"each item of {what}", like, item) for item in value])
    except (TypeError, OverflowError, Tf.ErrorException):
        raise BotrailError(f"{what} is a {type_name}, which cannot hold {value!r}") from None


def _scalar(what: str, like: Any, value: Any) -> Any:
    if isinstance(like, bool):
        return values.flag(what, value)
    if isinstance(like, int):
        return _whole(what, value)
    if isinstance(like, float):
        return values.number(what, value)
    if isinstance(like, str):
        if not isinstance(value, str):
            raise BotrailError(f"{what} must be text, not {value!r}")
        return value
    if isinstance(like, _QUATERNIONS):
        x, y, z, w = values.nonzero(f"{what}, a quaternion (xyzw),", value, 4).tolist()
        return type(like)(Gf.Quatd(w, x, y, z).GetNormalized())
    if isinstance(like, _MATRICES):
        size = like.dimension[0]
        if not isinstance(value, list | tuple) or len(value) != size:
            raise BotrailError(f"{what} must be {size} rows of {size} numbers, not {value!r}")
        return type(like)([values.vector(f"each row of {what}", row, size).tolist() for row in value])
    if hasattr(like, "dimension"):
        parts = values.vector(what, value, like.dimension).tolist()
        return type(like)(*(_scalar(f"each part of {what}", like[0], part) for part in parts))
    raise BotrailError(f"{what} is of a type that cannot be swept; make a variant of each choice")


def _whole(what: str, value: Any) -> int:
    if not values.number(what, value).is_integer():
        raise BotrailError(f"{what} must be a whole number, not {value!r}")
    return int(value)
