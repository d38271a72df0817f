"""Checks of a user's values, shared by the Python API and the stage reader. `what` starts the message."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, make_pose

T = TypeVar("T")
# USD stores many figures in single precision.
_HUGE = 1e38


def number(what: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, float | Real) or not -_HUGE < cast(float, value) < _HUGE:
        raise BotrailError(f"{what} must be a finite number, not {value!r}")
    return float(value)


def positive(what: str, value: Any) -> float:
    if number(what, value) <= 0:
        raise BotrailError(f"{what} must be above zero, not {value!r}")
    return float(value)


def limit(what: str, value: Any) -> float:
    """A number above zero, or infinity for no limit."""
    return math.inf if isinstance(value, float) and value == math.inf else positive(what, value)


def fraction(what: str, value: Any) -> float:
    if not 0 < number(what, value) <= 1:
        raise BotrailError(f"{what} must be above 0 and at most 1, not {value!r}")
    return float(value)


def not_negative(what: str, value: Any) -> float:
    if number(what, value) < 0:
        raise BotrailError(f"{what} must be zero or more, not {value!r}")
    return float(value)


def whole(what: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) < 2**31:
        raise BotrailError(f"{what} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def flag(what: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise BotrailError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def name(what: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise BotrailError(f"{what} must be a name, as text that is not empty, not {value!r}")
    return str(value)


def names(what: str, value: Any) -> tuple[str, ...]:
    """A list of names; one name alone counts as a list of one."""
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, Iterable):
        raise BotrailError(f"{what} must be a list of names, not {value!r}")
    ordered = sorted(value, key=str) if isinstance(value, set | frozenset) else value
    return tuple(name(f"each of {what}", item) for item in ordered)


def named_numbers(what: str, value: Any) -> dict[str, float]:
    return named(what, value, number)


def named(what: str, value: Any, check: Callable[[str, Any], T]) -> dict[str, T]:
    if not isinstance(value, Mapping):
        raise BotrailError(f"{what} must map names to numbers, not {value!r}")
    return {name(f"each key of {what}", key): check(f"{what}[{key!r}]", item) for key, item in value.items()}


def vector(what: str, value: Any, length: int = 3) -> Floats:
    try:
        array = np.array(value)
    except (TypeError, ValueError):
        array = np.empty(0, dtype=object)
    if array.shape != (length,) or array.dtype.kind not in "fiu" or not all(map(math.isfinite, array.tolist())):
        raise BotrailError(f"{what} must be {length} finite numbers, not {value!r}")
    return array.astype(np.float64)


def size(what: str, value: Any) -> Floats:
    sides = vector(what, value)
    if sides.min() <= 0:
        raise BotrailError(f"{what} must be above zero along each axis, not {value!r}")
    return sides


def nonzero(what: str, value: Any, length: int = 3) -> Floats:
    direction = vector(what, value, length)
    if math.hypot(*direction) < 1e-12:
        raise BotrailError(f"{what} must not be zero")
    return direction


def pose(what: str, position: Any, quaternion: Any = None) -> Pose:
    turn = (0.0, 0.0, 0.0, 1.0) if quaternion is None else nonzero(f"{what}: the quaternion (xyzw)", quaternion, 4)
    return make_pose(vector(f"{what}: the position", position), turn)


def color(what: str, value: Any) -> list[float]:
    channels = vector(what, value, 4 if hasattr(value, "__len__") and len(value) == 4 else 3)
    if channels.min() < 0 or channels.max() > 1:
        raise BotrailError(f"{what} must be red, green and blue, each from 0 to 1, not {value!r}")
    return list(channels.tolist())


def depths(what: str, value: Any) -> tuple[float, float]:
    near, far = vector(what, value, 2).tolist()
    if not 0 <= near < far:
        raise BotrailError(f"{what}: the range {near:g} to {far:g} is empty")
    return near, far
