"""The errors and warnings that a user can cause."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")
_NAMES_SHOWN = 8


class BotrailError(ValueError):
    """Something in the cell, a file or an argument is wrong; the message says what and where."""


class BotrailWarning(UserWarning):
    """A call went ahead, but not as it may seem: a save flattened or displaced a file, or an edit has no effect."""


class UnknownName(BotrailError):
    """Something is named that is not there."""


class BadProgramText(BotrailError):
    """A step's text is not a call of the vocabulary."""


class TooLarge(BotrailError):
    """One of the limits in `limits` is passed."""


class PlanningError(BotrailError):
    """A robot cannot reach a goal, or cannot get there without a collision."""


class SequenceTimeout(BotrailError):
    """The programs had not ended at `max_duration`."""


class PluginError(BotrailError):
    """A plugin raised, or could not be loaded. `__cause__` is its own exception."""


class DeviceCollision(BotrailError):
    """What a device moves hit a robot or, for a vehicle, anything, at the time `t`.

    `robot` and `link` are None if none took part.
    """

    device: str
    obstacle: str
    robot: str | None = None
    link: str | None = None
    t: float


class RobotCollision(BotrailError):
    """Two robots, or what they hold, hit each other at the time `t`. `pair` names the two things."""

    pair: tuple[str, str]
    t: float


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of an unknown-name message: the closest valid names, or else some that exist."""
    names = sorted(known)
    if not names:
        return "there are none"
    close = get_close_matches(name, names, n=3) or [n for n in names if n.endswith(f"/{name}")][:3]
    if close:
        return f"did you mean {' or '.join(map(repr, close))}?"
    rest = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return f"known: {', '.join(map(repr, names[:_NAMES_SHOWN]))}{rest}"


def unknown_name(kind: str, name: str, known: Iterable[str], where: str = "") -> UnknownName:
    prefix = f"{where}: " if where else ""
    return UnknownName(f"{prefix}no {kind} named {name!r}; {suggestion(str(name), known)}")


def look_up(things: Mapping[str, T], kind: str, name: str, where: str = "") -> T:
    """`things[name]`, or an error that suggests the names of this `kind` that there are."""
    if not isinstance(name, str) or name not in things:
        raise unknown_name(kind, name, things, where)
    return things[name]


def warn(message: str) -> None:
    """Issues a `BotrailWarning` that points at the user's own line."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("botrail_usd", "contextlib"):
        frame = frame.f_back
        level += 1
    warnings.warn(message, BotrailWarning, stacklevel=level)
