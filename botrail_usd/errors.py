"""The errors and warnings that a user can cause."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

T = TypeVar("T")
_NAMES_SHOWN = 8


class BotrailError(ValueError):
    """The base of every error that a cell, a file or an argument can cause.

    The message says what is wrong and where.
    """


class BotrailWarning(UserWarning):
    """A call went ahead, but with a result that may surprise.

    For example, a save flattened the stage or kept a backup, or a stronger layer hides an edit.
    """


class UnknownName(BotrailError):
    """A name was given that nothing of the wanted kind has. The message suggests names that exist."""


class BadProgramText(BotrailError):
    """The text of an action or a condition on the stage is not a valid call of a `bt.seq` function."""


class TooLarge(BotrailError):
    """A stage, a file or a request is larger than one of the limits in `botrail_usd.limits`."""


class PlanningError(BotrailError):
    """A robot cannot reach a goal, or cannot get there without a collision."""


class SequenceTimeout(BotrailError):
    """The programs had not ended after `max_duration` seconds. The message names each step that was still waiting."""


class PluginError(BotrailError):
    """A plugin could not be loaded, or raised an exception. `__cause__` is the plugin's own exception."""


class DeviceCollision(BotrailError):
    """Something that a device moves hit a robot, or a vehicle hit anything.

    Attributes:
        device: The name of the device.
        obstacle: The name of the obstacle: the one that the device moved if a robot was hit, and otherwise the one that
            was hit.
        robot: The name of the robot that was hit, or whose load was. It is None if no robot took part.
        link: The name of the link that was hit, or that held the load. It is None if no robot took part.
        t: The time of the collision, in simulated seconds.
    """

    device: str
    obstacle: str
    robot: str | None = None
    link: str | None = None
    t: float


class RobotCollision(BotrailError):
    """Two robots, or the things that they hold, hit each other.

    Attributes:
        pair: The names of the two things that collided, each a `robot/link` or a held obstacle.
        t: The time of the collision, in simulated seconds.
    """

    pair: tuple[str, str]
    t: float


class IncidentError(BotrailError):
    """A strict bake met an incident.

    Attributes:
        incident: That incident, as `timeline.incidents` would have listed it.
    """

    incident: Any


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
