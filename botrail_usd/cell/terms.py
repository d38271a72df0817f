"""Actions and conditions as data. `seq` makes them, and `program_text` writes and parses them.

`Action` and `Condition` are closed unions. Code that tells their members apart ends its `match` with `assert_never`,
so mypy names every place that a new word has to be added to.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, TypeVar, assert_never

from botrail_usd.cell.expressions import Formula, Operation, Reference, branches_of, with_names
from botrail_usd.cell.operations import DRAWS

# Variables share the names of the lanes, since an expression reads both.
NameKind = Literal["obstacle", "lane", "robot", "motion", "program"]

# Metadata of the fields that hold the name of something in the cell.
_OBSTACLE = {"names": "obstacle"}
_LANE = {"names": "lane"}
_ROBOT = {"names": "robot"}
_MOTION = {"names": "motion"}
_PROGRAM = {"names": "program"}


@dataclass(frozen=True)
class Term:
    """A word with its arguments. The class's name, in snake case, is the word, and `seq` says what it does."""

    @cached_property
    def expressions(self) -> tuple["Expr", ...]:
        """Its arguments that are expressions."""
        found: list[object] = []
        for entry in fields(self):
            value = getattr(self, entry.name)
            found += value.values() if isinstance(value, dict) else [value]
        return tuple(value for value in found if isinstance(value, Expr))


@dataclass(frozen=True)
class Expr(Term):
    """An expression. As a condition it holds while its value is not zero, and as an argument it stands for a number."""

    text: str
    formula: Formula = field(repr=False)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The variables and lanes that it reads."""
        return tuple(dict.fromkeys(each.name for each in branches_of(self.formula) if isinstance(each, Reference)))

    @cached_property
    def is_random(self) -> bool:
        """Whether it has a distribution."""
        return any(isinstance(each, Operation) and each.word in DRAWS for each in branches_of(self.formula))


# A numeric argument. A controller puts numbers in place of the expressions before it fires an action.
Amount = float | Expr


@dataclass(frozen=True)
class Motion(Term):
    name: str = field(metadata=_MOTION)
    index: int | Expr | None = None


@dataclass(frozen=True)
class Ramp(Term):
    targets: dict[str, Amount]
    duration: Amount
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class Attach(Term):
    obj: str | None = field(default=None, metadata=_OBSTACLE)
    link: str | None = None
    touch_links: tuple[str, ...] | None = None
    robot: str | None = field(default=None, metadata=_ROBOT)


@dataclass(frozen=True)
class Detach(Term):
    obj: str | None = field(default=None, metadata=_OBSTACLE)
    robot: str | None = field(default=None, metadata=_ROBOT)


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
    speed: Amount


@dataclass(frozen=True)
class Advance(DeviceTerm):
    distance: Amount


@dataclass(frozen=True)
class MoveTo(DeviceTerm):
    position: Amount | str


@dataclass(frozen=True)
class Goto(DeviceTerm):
    station: str


@dataclass(frozen=True)
class Halt(Term):
    robot: str | None = field(default=None, metadata=_ROBOT)
    device: str | None = field(default=None, metadata=_LANE)
    program: str | None = field(default=None, metadata=_PROGRAM)


@dataclass(frozen=True)
class Resume(Term):
    robot: str | None = field(default=None, metadata=_ROBOT)
    device: str | None = field(default=None, metadata=_LANE)
    program: str | None = field(default=None, metadata=_PROGRAM)


@dataclass(frozen=True)
class SetOverride(Term):
    fraction: Amount
    robot: str | None = field(default=None, metadata=_ROBOT)
    device: str | None = field(default=None, metadata=_LANE)


@dataclass(frozen=True)
class Abandon(Term):
    robot: str | None = field(default=None, metadata=_ROBOT)
    device: str | None = field(default=None, metadata=_LANE)


@dataclass(frozen=True)
class SetSignal(Term):
    name: str = field(metadata=_LANE)
    value: bool | Expr = True


@dataclass(frozen=True)
class Assign(Term):
    name: str = field(metadata=_LANE)
    value: Amount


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
    seconds: Amount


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
Action = DeviceCommand | RobotAction | PaceAction | SetSignal | Assign

Edge = Rising | Falling
Combination = AllOf | AnyOf
Leaf = Signal | Edge | DeviceDone | RobotDone | Elapsed | Done | Immediately | Otherwise | Expr
# What ends a step, or chooses a branch.
Condition = Leaf | Combination

T = TypeVar("T", bound=Term)


def renamed(term: T, rename: Callable[[NameKind, str], str]) -> T:
    """The term with every name in it passed through `rename`."""
    changes = arguments_with(term, lambda expression: renamed(expression, rename)) if term.expressions else {}
    if isinstance(term, Expr):
        changes["text"], changes["formula"] = with_names(term.text, lambda name: rename("lane", name))
    elif isinstance(term, Combination):
        changes["conditions"] = tuple(renamed(condition, rename) for condition in term.conditions)
    for entry in fields(term):
        name = getattr(term, entry.name)
        if "names" in entry.metadata and name is not None:
            full_name = rename(entry.metadata["names"], name)
            if full_name != name:
                changes[entry.name] = full_name
    return replace(term, **changes) if changes else term


def arguments_with(term: Term, change: Callable[[Expr], object]) -> dict[str, Any]:
    """The term's arguments by name, with each expression among them passed through `change`."""

    def changed(value: object) -> object:
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        return change(value) if isinstance(value, Expr) else value

    return {entry.name: changed(getattr(term, entry.name)) for entry in fields(term)}


def known(amount: Amount) -> float:
    """The number in an action that is being fired."""
    assert not isinstance(amount, Expr), "a controller works out the expressions of what it fires"
    return amount


def expressions_in(term: Term) -> tuple[Expr, ...]:
    """The expression that an action or a leaf is, or those that it has as arguments."""
    return (term,) if isinstance(term, Expr) else term.expressions


def lacks_robot(term: Term) -> bool:
    """Whether the term has an argument `robot`, leaves it out, and names nothing else instead."""
    others = ("obj",) if isinstance(term, Detach) else ("device", "program")
    return getattr(term, "robot", "") is None and all(getattr(term, other, None) is None for other in others)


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
        case Attach() | Detach() | Track() | Untrack() | SetSignal() | Assign() | DeviceTerm():
            return False
        case Halt() | Resume() | SetOverride() | Abandon():
            return False
        case _:
            assert_never(action)


def names_read_by(term: Action | Leaf) -> tuple[str, ...]:
    """The lanes and variables that it reads."""
    if isinstance(term, Signal | Edge):
        return (term.name,)
    return tuple(name for expression in expressions_in(term) for name in expression.names)
