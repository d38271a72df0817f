"""Actions and conditions as data. `seq` makes them, and `program_text` writes and parses them.

`Action` and `Condition` are closed unions. Code that tells their members apart ends its `match` with `assert_never`,
so mypy names every place that a new word has to be added to.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar, assert_never

NameKind = Literal["obstacle", "lane", "robot", "motion"]

# Metadata of the fields that hold the name of something in the cell.
_OBSTACLE = {"names": "obstacle"}
_LANE = {"names": "lane"}
_ROBOT = {"names": "robot"}
_MOTION = {"names": "motion"}


@dataclass(frozen=True)
class Term:
    """A word with its arguments. The class's name, in snake case, is the word, and `seq` says what it does."""


@dataclass(frozen=True)
class Motion(Term):
    name: str = field(metadata=_MOTION)


@dataclass(frozen=True)
class Ramp(Term):
    targets: dict[str, float]
    duration: float
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class Attach(Term):
    obj: str = field(metadata=_OBSTACLE)
    link: str | None = None
    touch_links: tuple[str, ...] | None = None
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class Detach(Term):
    obj: str = field(metadata=_OBSTACLE)


@dataclass(frozen=True)
class Track(Term):
    obj: str = field(metadata=_OBSTACLE)
    link: str | None = None
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class Untrack(Term):
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class DeviceTerm(Term):
    """A word about one device."""

    device: str = field(metadata=_LANE)


@dataclass(frozen=True)
class Start(DeviceTerm):
    pass


@dataclass(frozen=True)
class Stop(DeviceTerm):
    pass


@dataclass(frozen=True)
class SetSpeed(DeviceTerm):
    speed: float


@dataclass(frozen=True)
class Advance(DeviceTerm):
    distance: float


@dataclass(frozen=True)
class MoveTo(DeviceTerm):
    position: float | str


@dataclass(frozen=True)
class Goto(DeviceTerm):
    station: str


@dataclass(frozen=True)
class Halt(Term):
    robot: str | None = field(default=None, metadata=_ROBOT)
    device: str | None = field(default=None, metadata=_LANE)


@dataclass(frozen=True)
class Resume(Term):
    robot: str | None = field(default=None, metadata=_ROBOT)
    device: str | None = field(default=None, metadata=_LANE)


@dataclass(frozen=True)
class SetOverride(Term):
    fraction: float
    robot: str | None = field(default=None, metadata=_ROBOT)
    device: str | None = field(default=None, metadata=_LANE)


@dataclass(frozen=True)
class Abandon(Term):
    robot: str | None = field(default=None, metadata=_ROBOT)
    device: str | None = field(default=None, metadata=_LANE)


@dataclass(frozen=True)
class SetSignal(Term):
    name: str = field(metadata=_LANE)
    value: bool = True


@dataclass(frozen=True)
class Signal(Term):
    name: str = field(metadata=_LANE)
    value: bool = True


@dataclass(frozen=True)
class Rising(Term):
    name: str = field(metadata=_LANE)


@dataclass(frozen=True)
class Falling(Term):
    name: str = field(metadata=_LANE)


@dataclass(frozen=True)
class DeviceDone(DeviceTerm):
    pass


@dataclass(frozen=True)
class RobotDone(Term):
    robot: str = field(metadata=_ROBOT)


@dataclass(frozen=True)
class Elapsed(Term):
    seconds: float


@dataclass(frozen=True)
class Done(Term):
    pass


@dataclass(frozen=True)
class Immediately(Term):
    pass


@dataclass(frozen=True)
class Otherwise(Term):
    pass


@dataclass(frozen=True)
class AllOf(Term):
    conditions: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf(Term):
    conditions: tuple["Condition", ...]


Switch = Start | Stop
DeviceCommand = Switch | SetSpeed | Advance | MoveTo | Goto
RobotAction = Motion | Ramp | Attach | Detach | Track | Untrack
# What slows or stops either a robot or a device.
PaceAction = Halt | Resume | SetOverride | Abandon
# What a step fires on entry.
Action = DeviceCommand | RobotAction | PaceAction | SetSignal

Edge = Rising | Falling
Combination = AllOf | AnyOf
Leaf = Signal | Edge | DeviceDone | RobotDone | Elapsed | Done | Immediately | Otherwise
# What ends a step, or chooses a branch.
Condition = Leaf | Combination

T = TypeVar("T", bound=Term)


def renamed(term: T, rename: Callable[[NameKind, str], str]) -> T:
    """The term with every name in it passed through `rename`."""
    changes: dict[str, Any] = {}
    for entry in fields(term):
        value = getattr(term, entry.name)
        if isinstance(term, Combination):
            changes[entry.name] = tuple(renamed(condition, rename) for condition in value)
        elif "names" in entry.metadata and value is not None:
            changes[entry.name] = rename(entry.metadata["names"], value)
    return replace(term, **changes)


def lacks_robot(term: Term) -> bool:
    """Whether the term has an argument `robot`, leaves it out, and names no device instead."""
    return getattr(term, "robot", "") is None and getattr(term, "device", None) is None


def with_robot(term: T, robot: str | None) -> T:
    changes: dict[str, Any] = {"robot": robot}
    return replace(term, **changes)


def leaves(condition: Condition) -> Iterator[Leaf]:
    """The conditions in it that combine no others."""
    if isinstance(condition, Combination):
        for part in condition.conditions:
            yield from leaves(part)
    else:
        yield condition


def starts_a_move(action: Action) -> bool:
    """Whether `done()` waits for the action."""
    match action:
        case Motion() | Ramp():
            return True
        case Attach() | Detach() | Track() | Untrack() | SetSignal() | DeviceTerm():
            return False
        case Halt() | Resume() | SetOverride() | Abandon():
            return False
        case _:
            assert_never(action)


def lane_read_by(leaf: Leaf) -> str | None:
    match leaf:
        case Signal() | Rising() | Falling():
            return leaf.name
        case DeviceDone() | RobotDone() | Elapsed() | Done() | Immediately() | Otherwise():
            return None
        case _:
            assert_never(leaf)
