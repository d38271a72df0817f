"""The vocabulary of programs: actions, which a step fires on entry, and conditions, which end it.

The same words, as text, are what a stage holds. Names are relative to the program's own cell.
"""

from collections.abc import Iterable, Mapping

from botrail_usd.cell import terms, values
from botrail_usd.errors import BotrailError

__all__ = [
    "all_of",
    "any_of",
    "attach",
    "detach",
    "done",
    "elapsed",
    "immediately",
    "motion",
    "ramp",
    "set_signal",
    "signal",
    "start",
    "stop",
    "track",
    "untrack",
]


def motion(name: str) -> terms.Action:
    """Plans the motion around the world as it now stands, with what the robot carries, and runs it."""
    return terms.Motion(values.name("motion: name", name))


def ramp(targets: Mapping[str, float], duration: float, robot: str | None = None) -> terms.Action:
    """Moves the named joints to `targets` in `duration` seconds, from rest to rest. Collisions are not checked."""
    joints = values.named_numbers("ramp: targets", targets)
    if not joints:
        raise BotrailError("ramp: targets names no joint")
    return terms.Ramp(joints, values.positive("ramp: duration", duration), _optional("ramp: robot", robot))


def attach(
    obj: str, link: str | None = None, touch_links: str | Iterable[str] | None = None, robot: str | None = None
) -> terms.Action:
    """Grasps `obj` where it is with `link`, by default the tool link.

    `touch_links` may touch it in a planned motion; by default they are the hand that `link` is part of.
    """
    touching = None if touch_links is None else values.names("attach: touch_links", touch_links)
    return terms.Attach(
        values.name("attach: obj", obj), _optional("attach: link", link), touching, _optional("attach: robot", robot)
    )


def detach(obj: str) -> terms.Action:
    """Lets go of `obj`."""
    return terms.Detach(values.name("detach: obj", obj))


def track(obj: str, link: str | None = None, robot: str | None = None) -> terms.Action:
    """From now on, offsets the commanded pose of `link` by the motion of `obj`. Grasping `obj` freezes the offset."""
    return terms.Track(values.name("track: obj", obj), _optional("track: link", link), _optional("track: robot", robot))


def untrack(robot: str | None = None) -> terms.Action:
    """Drops the tracking offset; the robot stays where it is."""
    return terms.Untrack(_optional("untrack: robot", robot))


def start(device: str) -> terms.Action:
    """Starts a conveyor or a source."""
    return terms.Start(values.name("start: device", device))


def stop(device: str) -> terms.Action:
    """Stops a conveyor or a source."""
    return terms.Stop(values.name("stop: device", device))


def set_signal(name: str, value: bool = True) -> terms.Action:
    """Writes an internal signal."""
    return terms.SetSignal(values.name("set_signal: name", name), values.flag("set_signal: value", value))


def signal(name: str, value: bool = True) -> terms.Condition:
    """Holds while the lane of a sensor, signal or device has `value`."""
    return terms.Signal(values.name("signal: name", name), values.flag("signal: value", value))


def elapsed(seconds: float) -> terms.Condition:
    """Holds once the step has lasted `seconds`."""
    return terms.Elapsed(values.not_negative("elapsed: seconds", seconds))


def done() -> terms.Condition:
    """Holds once the step's motions and ramps have ended; in a step that starts none, those of its program."""
    return terms.Done()


def immediately() -> terms.Condition:
    """Always holds, so the step takes no time."""
    return terms.Immediately()


def all_of(*conditions: terms.Condition) -> terms.Condition:
    """Holds while every one of `conditions` does."""
    return terms.AllOf(_conditions("all_of", conditions))


def any_of(*conditions: terms.Condition) -> terms.Condition:
    """Holds while at least one of `conditions` does."""
    return terms.AnyOf(_conditions("any_of", conditions))


def _optional(what: str, name: str | None) -> str | None:
    return None if name is None else values.name(what, name)


def _conditions(word: str, conditions: tuple[terms.Condition, ...]) -> tuple[terms.Condition, ...]:
    if not conditions or not all(isinstance(condition, terms.Condition) for condition in conditions):
        raise BotrailError(f"{word} takes one or more conditions, such as signal('eye'), not {conditions!r}")
    return conditions
