"""Actions and conditions as data. `seq` makes them, and `program_text` writes and parses them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

NameKind = Literal["obstacle", "lane", "robot", "motion"]


def _names(kind: NameKind, **options: Any) -> Any:
    """A field that holds the name of something in the cell."""
    return field(metadata={"names": kind}, **options)


@dataclass(frozen=True)
class Term:
    """Its class, in snake case, is its word in `seq`, and its fields are that function's arguments."""


@dataclass(frozen=True)
class Action(Term):
    pass


@dataclass(frozen=True)
class Condition(Term):
    pass


@dataclass(frozen=True)
class Motion(Action):
    name: str = _names("motion")


@dataclass(frozen=True)
class Ramp(Action):
    targets: dict[str, float]
    duration: float
    robot: str | None = _names("robot", default=None)


@dataclass(frozen=True)
class Attach(Action):
    obj: str = _names("obstacle")
    link: str | None = None
    touch_links: tuple[str, ...] | None = None
    robot: str | None = _names("robot", default=None)


@dataclass(frozen=True)
class Detach(Action):
    obj: str = _names("obstacle")


@dataclass(frozen=True)
class Track(Action):
    obj: str = _names("obstacle")
    link: str | None = None
    robot: str | None = _names("robot", default=None)


@dataclass(frozen=True)
class Untrack(Action):
    robot: str | None = _names("robot", default=None)


@dataclass(frozen=True)
class DeviceCommand(Action):
    device: str = _names("lane")


@dataclass(frozen=True)
class Start(DeviceCommand):
    pass


@dataclass(frozen=True)
class Stop(DeviceCommand):
    pass


@dataclass(frozen=True)
class SetSignal(Action):
    name: str = _names("lane")
    value: bool = True


@dataclass(frozen=True)
class Signal(Condition):
    name: str = _names("lane")
    value: bool = True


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
