"""The actions and conditions that the steps of a program are made of.

A step carries out its actions when it is entered, and ends when its condition holds. Conditions are tested once in each
tick, in a pass over the programs that is called a scan. These functions only describe an action or a condition; pass
their results to `Sequence.step`.

In place of any number, an action or a condition takes an expression from `expr`.

A stage holds the same calls as text. Names are relative to the cell that the program belongs to.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from botrail_usd.cell import expressions, terms, values
from botrail_usd.errors import BotrailError, TooLarge
from botrail_usd.limits import MAX_NESTING

__all__ = [
    "abandon",
    "advance",
    "all_of",
    "any_of",
    "assign",
    "attach",
    "detach",
    "device_done",
    "done",
    "elapsed",
    "expr",
    "falling",
    "goto",
    "halt",
    "immediately",
    "motion",
    "move_to",
    "otherwise",
    "ramp",
    "resume",
    "rising",
    "robot_done",
    "set_override",
    "set_signal",
    "set_speed",
    "signal",
    "start",
    "stop",
    "track",
    "untrack",
]


T = TypeVar("T")
_SHOWN = 200


def expr(text: str) -> terms.Expr:
    """An expression: a condition that holds while its value is not zero, or a value for any numeric argument.

    It has numbers, the names of variables and lanes, `+ - * / // % **`, comparisons, `and`, `or`, `not`,
    `a if test else b`, functions such as `min` and `floor`, and distributions such as `exponential(mean)`. An argument
    is worked out, and a distribution is drawn, once on entry to the step.

    Args:
        text: The expression, such as `"n % 5 == 0"`. A name that is no plain word is read as `value("door/open")`.
    """
    if not isinstance(text, str):
        raise BotrailError(f'expr takes the text of an expression, such as "n + 1", not {text!r}')
    try:
        return terms.Expr(text, expressions.parse(text))
    except BotrailError as error:
        shown = text if len(text) < _SHOWN else f"{text[:_SHOWN]}..."
        raise type(error)(f"cannot read the expression {shown!r}: {error}") from None


def assign(name: str, value: terms.Amount | str) -> terms.Action:
    """Action: gives a variable a new value. Any program may assign to any variable.

    Args:
        name: The name of a variable made with `scene.define_variable`.
        value: A number, or an expression such as `"n + 1"`.
    """
    given = expr(value) if isinstance(value, str) else float(value) if isinstance(value, bool) else value
    return terms.Assign(values.name("assign: name", name), _amount(values.number, "assign: value", given))


def motion(name: str, index: int | terms.Expr | None = None) -> terms.Action:
    """Action: plans a motion and starts it.

    The path avoids the world as it stands when the step is entered, and allows for what the robot carries.

    Args:
        name: The name of a motion made with `scene.add_segment`.
        index: For a motion with goals in a pattern, the place to go to, counted from 0.
    """
    place = None if index is None else _amount(_place, "motion: index", index)
    return terms.Motion(values.name("motion: name", name), place)


def ramp(targets: Mapping[str, terms.Amount], duration: terms.Amount, robot: str | None = None) -> terms.Action:
    """Action: moves some of a robot's joints smoothly to new positions, from rest to rest.

    It is not planned, so a collision or too high a speed is an incident.

    Args:
        targets: Where to move, as `{joint: position}`, in radians, or in metres for a prismatic joint.
        duration: How long the move takes, in seconds.
        robot: The robot's name. It may be left out if the program's cell has only one robot.
    """
    joints = values.named("ramp: targets", targets, lambda what, target: _amount(values.number, what, target))
    if not joints:
        raise BotrailError("ramp: targets names no joint")
    seconds = _amount(values.positive, "ramp: duration", duration)
    return terms.Ramp(joints, seconds, _optional("ramp: robot", robot))


def attach(
    obj: str | None = None,
    link: str | None = None,
    touch_links: str | Iterable[str] | None = None,
    robot: str | None = None,
) -> terms.Action:
    """Action: makes a robot grasp an obstacle where that obstacle is, and carry it until `detach`.

    Args:
        obj: The name of the obstacle or group. By default it is whichever loose part is between the robot's fingers.
        link: The name of the link that holds it; by default the robot's tool link.
        touch_links: The names of the links that may touch it during a planned motion. By default they are the links of
            the hand that `link` is part of.
        robot: The robot's name. It may be left out if the program's cell has only one robot.
    """
    touching = None if touch_links is None else values.names("attach: touch_links", touch_links)
    return terms.Attach(
        _optional("attach: obj", obj), _optional("attach: link", link), touching, _optional("attach: robot", robot)
    )


def detach(obj: str | None = None, robot: str | None = None) -> terms.Action:
    """Action: makes the robot that holds an obstacle let go of it.

    Args:
        obj: The name of the obstacle or group. By default it is whatever the robot has attached, if anything.
        robot: The robot's name, in place of `obj`. It may be left out if the program's cell has only one robot.
    """
    if obj is not None and robot is not None:
        raise BotrailError("detach takes an obstacle or a robot, not both")
    return terms.Detach(_optional("detach: obj", obj), _optional("detach: robot", robot))


def track(obj: str, link: str | None = None, robot: str | None = None) -> terms.Action:
    """Action: makes a robot follow a moving part, as for picking from a running belt.

    From now until `untrack`, the link's commanded pose is offset by as much as the part has moved. Grasping the part
    freezes the offset. Ramps may run meanwhile, and planned motions may not.

    Args:
        obj: The name of the obstacle or group to follow.
        link: The name of the link that follows it; by default the robot's tool link.
        robot: The robot's name. It may be left out if the program's cell has only one robot.
    """
    return terms.Track(values.name("track: obj", obj), _optional("track: link", link), _optional("track: robot", robot))


def untrack(robot: str | None = None) -> terms.Action:
    """Action: ends `track`. The robot stays where it is.

    Args:
        robot: The robot's name. It may be left out if the program's cell has only one robot.
    """
    return terms.Untrack(_optional("untrack: robot", robot))


def start(device: str) -> terms.Action:
    """Action: starts a conveyor, makes a source feed, or switches a suction gripper on.

    Args:
        device: The device's name.
    """
    return terms.Start(values.name("start: device", device))


def stop(device: str) -> terms.Action:
    """Action: stops a conveyor or a source, or switches a suction gripper off.

    Args:
        device: The device's name.
    """
    return terms.Stop(values.name("stop: device", device))


def set_speed(device: str, speed: terms.Amount) -> terms.Action:
    """Action: sets a conveyor's speed. A stopped conveyor stays stopped.

    Args:
        device: The conveyor's name.
        speed: The speed in m/s along the conveyor's own direction. A negative speed runs it backwards.
    """
    return terms.SetSpeed(values.name("set_speed: device", device), _amount(values.number, "set_speed: speed", speed))


def advance(device: str, distance: terms.Amount) -> terms.Action:
    """Action: runs a stopped conveyor for an exact distance, and stops it again. `device_done` waits for that.

    Args:
        device: The conveyor's name.
        distance: How far the belt moves, in m. It must not be negative.
    """
    metres = _amount(values.not_negative, "advance: distance", distance)
    return terms.Advance(values.name("advance: device", device), metres)


def move_to(device: str, position: terms.Amount | str) -> terms.Action:
    """Action: sends an axis to a stop or a position. `device_done` waits until the axis is there.

    Args:
        device: The name of the axis: a linear axis, a lift or a rotary table.
        position: The name of one of the axis's stops, or a position, which is clamped to the axis's range. A position
            is in m, or in radians for a rotary table.
    """
    what = "move_to: position"
    target = values.name(what, position) if isinstance(position, str) else _amount(values.number, what, position)
    return terms.MoveTo(values.name("move_to: device", device), target)


def goto(device: str, station: str) -> terms.Action:
    """Action: drives a vehicle to a station, by the shortest way along its path. `device_done` waits until it is there.

    Args:
        device: The vehicle's name.
        station: The name of one of the vehicle's stations.
    """
    return terms.Goto(values.name("goto: device", device), values.name("goto: station", station))


def halt(robot: str | None = None, device: str | None = None, program: str | None = None) -> terms.Action:
    """Action: makes a robot or a device brake along its path, within its limits, and stand until `resume`.

    Any program may halt what another one owns. A halted move is not done, and one that is started meanwhile waits.

    Args:
        robot: The robot's name. It may be left out if the program's cell has only one robot.
        device: The name of a conveyor, a source, an axis or a vehicle, in place of a robot.
        program: The name of a program, in place of a robot. The program stays in its step, and its timers stand
            still. The moves that it has started go on.
    """
    return terms.Halt(*_robot_or_device("halt", robot, device), _program("halt", program, robot or device))


def resume(robot: str | None = None, device: str | None = None, program: str | None = None) -> terms.Action:
    """Action: ends a `halt`, so that the robot, the device or the program goes on from where it is.

    A program that has halted it takes back only its own halt. Any other program ends them all.

    Args:
        robot: The robot's name. It may be left out if the program's cell has only one robot.
        device: The name of a conveyor, a source, an axis or a vehicle, in place of a robot.
        program: The name of a program, in place of a robot.
    """
    return terms.Resume(*_robot_or_device("resume", robot, device), _program("resume", program, robot or device))


def set_override(fraction: terms.Amount, robot: str | None = None, device: str | None = None) -> terms.Action:
    """Action: makes a robot or a device run at a share of its speed from now on, also in mid-move.

    Any program may do this to what another one owns.

    Args:
        fraction: The share, above 0 and up to 1. At 0.5, a robot's moves take twice as long.
        robot: The robot's name. It may be left out if the program's cell has only one robot.
        device: The name of a conveyor, a source, an axis or a vehicle, in place of a robot.
    """
    share = _amount(values.fraction, "set_override: fraction", fraction)
    return terms.SetOverride(share, *_robot_or_device("set_override", robot, device))


def abandon(robot: str | None = None, device: str | None = None) -> terms.Action:
    """Action: makes a robot or a device brake along its path, and ends its move where it comes to rest.

    The move then counts as done, short of its goal. So only the program that owns the robot or device may do this.

    Args:
        robot: The robot's name. It may be left out if the program's cell has only one robot.
        device: The name of a conveyor or an axis, in place of a robot.
    """
    return terms.Abandon(*_robot_or_device("abandon", robot, device))


def set_signal(name: str, value: bool | terms.Expr = True) -> terms.Action:
    """Action: switches an internal signal on or off.

    Args:
        name: The name of a signal made with `scene.define_signal`.
        value: True for on, and False for off. An expression switches it on unless its value is zero.
    """
    return terms.SetSignal(values.name("set_signal: name", name), _amount(values.flag, "set_signal: value", value))


def signal(name: str, value: bool = True) -> terms.Condition:
    """Condition: holds while a sensor, a signal or a device is on or, with `value=False`, off.

    Args:
        name: The name of a lane: the on/off value of a sensor, a signal or a device, or of a stop such as `door/open`.
        value: True to wait for on, and False to wait for off.
    """
    return terms.Signal(values.name("signal: name", name), values.flag("signal: value", value))


def rising(name: str) -> terms.Condition:
    """Condition: holds in the one scan in which the program first sees a lane go from off to on.

    One such edge ends only one step of a program.

    Args:
        name: The name of a lane: the on/off value of a sensor, a signal or a device, or of a stop such as `door/open`.
    """
    return terms.Rising(values.name("rising: name", name))


def falling(name: str) -> terms.Condition:
    """Condition: holds in the one scan in which the program first sees a lane go from on to off.

    One such edge ends only one step of a program.

    Args:
        name: The name of a lane: the on/off value of a sensor, a signal or a device, or of a stop such as `door/open`.
    """
    return terms.Falling(values.name("falling: name", name))


def device_done(device: str) -> terms.Condition:
    """Condition: holds while a device has no move, advance or feed left to finish.

    Args:
        device: The device's name.
    """
    return terms.DeviceDone(values.name("device_done: device", device))


def robot_done(robot: str) -> terms.Condition:
    """Condition: holds while a robot runs no motion or ramp, whichever program started them.

    Args:
        robot: The robot's name.
    """
    return terms.RobotDone(values.name("robot_done: robot", robot))


def otherwise() -> terms.Condition:
    """Condition: marks the last branch of a selection, which is taken when no other branch's condition holds."""
    return terms.Otherwise()


def elapsed(seconds: terms.Amount) -> terms.Condition:
    """Condition: holds once the step has lasted a given time.

    Args:
        seconds: The simulated time since the step was entered, in seconds.
    """
    return terms.Elapsed(_amount(values.not_negative, "elapsed: seconds", seconds))


def done() -> terms.Condition:
    """Condition: holds once the motions and ramps that the step started have ended.

    In a step that starts none, it waits for those that earlier steps of the program started.
    """
    return terms.Done()


def immediately() -> terms.Condition:
    """Condition: always holds, so the step takes no simulated time."""
    return terms.Immediately()


def all_of(*conditions: terms.Condition) -> terms.Condition:
    """Condition: holds while every one of several conditions holds.

    Args:
        conditions: One or more conditions.
    """
    return terms.AllOf(_conditions("all_of", conditions))


def any_of(*conditions: terms.Condition) -> terms.Condition:
    """Condition: holds while at least one of several conditions holds.

    Args:
        conditions: One or more conditions.
    """
    return terms.AnyOf(_conditions("any_of", conditions))


def _amount(check: Callable[[str, Any], T], what: str, value: Any) -> T | terms.Expr:
    """An expression is checked when it is worked out."""
    return value if isinstance(value, terms.Expr) else check(what, value)


def _place(what: str, index: Any) -> int:
    """A variable holds a whole number as a float."""
    if isinstance(index, str):
        raise BotrailError(f"{what} is the text {index!r}; give an expression as expr({index!r})")
    return values.whole(what, int(index) if isinstance(index, float) and index.is_integer() else index)


def _program(word: str, program: str | None, other: str | None) -> str | None:
    if program is not None and other is not None:
        raise BotrailError(f"{word} takes a robot, a device or a program, and only one; use one action for each")
    return _optional(f"{word}: program", program)


def _optional(what: str, name: str | None) -> str | None:
    return None if name is None else values.name(what, name)


def _robot_or_device(word: str, robot: str | None, device: str | None) -> tuple[str | None, str | None]:
    if robot is not None and device is not None:
        raise BotrailError(f"{word} takes a robot or a device, not both; use one action for each")
    return _optional(f"{word}: robot", robot), _optional(f"{word}: device", device)


def _conditions(word: str, conditions: tuple[terms.Condition, ...]) -> tuple[terms.Condition, ...]:
    if not conditions or not all(isinstance(condition, terms.Condition) for condition in conditions):
        raise BotrailError(f"{word} takes one or more conditions, such as signal('eye'), not {conditions!r}")
    if _nesting(conditions) >= MAX_NESTING:
        raise TooLarge(
            f"{word}: conditions nest more than {MAX_NESTING} deep; give one {word} many conditions, "
            f"as in {word}(*conditions)"
        )
    return conditions


def _nesting(conditions: tuple[terms.Condition, ...]) -> int:
    """How many combinations lie in each other, at most."""
    depth = 0
    # By identity, so that a combination that is used many times is opened once.
    while level := {id(each): each for each in conditions if isinstance(each, terms.Combination)}:
        conditions = tuple(inner for each in level.values() for inner in each.conditions)
        depth += 1
    return depth
