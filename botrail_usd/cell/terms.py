"""Actions and conditions as data. `seq` makes them, and `program_text` writes and parses them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar, get_args

NameKind = Literal["obstacle", "lane", "robot", "motion"]


# Metadata of the fields that hold the name of something in the cell.
_OBSTACLE, _LANE, _ROBOT, _MOTION = ({"names": kind} for kind in get_args(NameKind))


@dataclass(frozen=True)
class Term:
    """Its class, in snake case, is its word in `seq`, and its fields are that function's arguments."""


@dataclass(frozen=True)
class Action(Term):
    """What a step fires on entry; the functions of `bt.seq` make them."""


@dataclass(frozen=True)
class Condition(Term):
    """What ends a step or chooses a branch; the functions of `bt.seq` make them."""


@dataclass(frozen=True)
class Motion(Action):
    name: str = field(metadata=_MOTION)


@dataclass(frozen=True)
class Ramp(Action):
    targets: dict[str, float]
    duration: float
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class Attach(Action):
    obj: str = field(metadata=_OBSTACLE)
    link: str | None = None
    touch_links: tuple[str, ...] | None = None
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class Detach(Action):
    obj: str = field(metadata=_OBSTACLE)


@dataclass(frozen=True)
class Track(Action):
    obj: str = field(metadata=_OBSTACLE)
    link: str | None = None
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class Untrack(Action):
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class DeviceCommand(Action):
    device: str = field(metadata=_LANE)


@dataclass(frozen=True)
class Start(DeviceCommand):
    pass


@dataclass(frozen=True)
class Stop(DeviceCommand):
    pass


@dataclass(frozen=True)
class SetSpeed(DeviceCommand):
    speed: float


@dataclass(frozen=True)
class Advance(DeviceCommand):
    distance: float


@dataclass(frozen=True)
class MoveTo(DeviceCommand):
    position: float | str


@dataclass(frozen=True)
class Goto(DeviceCommand):
    station: str


@dataclass(frozen=True)
class SetSignal(Action):
    name: str = field(metadata=_LANE)
    value: bool = True


@dataclass(frozen=True)
class Signal(Condition):
    name: str = field(metadata=_LANE)
    value: bool = True


@dataclass(frozen=True)
class Edge(Condition):
    name: str = field(metadata=_LANE)


@dataclass(frozen=True)
class Rising(Edge):
    pass


@dataclass(frozen=True)
class Falling(Edge):
    pass


@dataclass(frozen=True)
class DeviceDone(Condition):
    device: str = field(metadata=_LANE)


@dataclass(frozen=True)
class RobotDone(Condition):
    robot: str = field(metadata=_ROBOT)


@dataclass(frozen=True)
class Elapsed(Condition):
    seconds: float


@dataclass(frozen=True)
class Done(Condition):
    pass


@dataclass(frozen=True)
class Immediately(Condition):
    pass


@dataclass(frozen=True)
class Otherwise(Immediately):
    pass


@dataclass(frozen=True)
class Combination(Condition):
    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class AllOf(Combination):
    pass


@dataclass(frozen=True)
class AnyOf(Combination):
    pass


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


def leaves(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, Combination):
        for part in condition.conditions:
            yield from leaves(part)
    else:
        yield condition
