"""The vocabulary of programs: actions, which a step fires on entry, and conditions, which end it.

The same words, as text, are what a stage holds. Names are relative to the program's own cell.
"""

from collections.abc import Iterable, Mapping

from botrail_usd.cell import terms, values
from botrail_usd.errors import BotrailError

__all__ = [
    "advance",
    "all_of",
    "any_of",
    "attach",
    "detach",
    "device_done",
    "done",
    "elapsed",
    "falling",
    "goto",
    "immediately",
    "motion",
    "move_to",
    "otherwise",
    "ramp",
    "rising",
    "robot_done",
    "set_signal",
    "set_speed",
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
    """Starts a conveyor, a source or a suction gripper."""
    return terms.Start(values.name("start: device", device))


def stop(device: str) -> terms.Action:
    """Stops a conveyor, a source or a suction gripper."""
    return terms.Stop(values.name("stop: device", device))


def set_speed(device: str, speed: float) -> terms.Action:
    """Sets a conveyor's speed, in m/s along its own direction; a negative one runs backwards. It does not start it."""
    return terms.SetSpeed(values.name("set_speed: device", device), values.number("set_speed: speed", speed))


def advance(device: str, distance: float) -> terms.Action:
    """Runs a stopped conveyor for exactly `distance` metres; `device_done` waits for it."""
    return terms.Advance(values.name("advance: device", device), values.not_negative("advance: distance", distance))


def move_to(device: str, position: float | str) -> terms.Action:
    """Sends a linear axis or a lift to a named stop, or to a position, which is clamped to its range."""
    check = values.name if isinstance(position, str) else values.number
    return terms.MoveTo(values.name("move_to: device", device), check("move_to: position", position))


def goto(device: str, station: str) -> terms.Action:
    """Drives a vehicle along its path to a station."""
    return terms.Goto(values.name("goto: device", device), values.name("goto: station", station))


def set_signal(name: str, value: bool = True) -> terms.Action:
    """Writes an internal signal."""
    return terms.SetSignal(values.name("set_signal: name", name), values.flag("set_signal: value", value))


def signal(name: str, value: bool = True) -> terms.Condition:
    """Holds while the lane of a sensor, signal or device has `value`."""
    return terms.Signal(values.name("signal: name", name), values.flag("signal: value", value))


def rising(name: str) -> terms.Condition:
    """Holds in the scan in which the program first sees the lane go on. One edge ends one step of a program."""
    return terms.Rising(values.name("rising: name", name))


def falling(name: str) -> terms.Condition:
    """Holds in the scan in which the program first sees the lane go off."""
    return terms.Falling(values.name("falling: name", name))


def device_done(device: str) -> terms.Condition:
    """Holds while the device has no move, advance or feed outstanding."""
    return terms.DeviceDone(values.name("device_done: device", device))


def robot_done(robot: str) -> terms.Condition:
    """Holds while the robot runs no motion or ramp, whichever program started it."""
    return terms.RobotDone(values.name("robot_done: robot", robot))


def otherwise() -> terms.Condition:
    """The last branch of a selection, which is taken when no other holds."""
    return terms.Otherwise()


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
