"""Running state as plain data. Each class that has some lists its attributes as `STATE`."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, ClassVar, Protocol

State = dict[str, dict[str, Any]]


class Stateful(Protocol):
    STATE: ClassVar[tuple[str, ...]]


def save(parts: Mapping[str, Stateful]) -> State:
    """One copy of all parts, so that what two of them share stays shared."""
    return deepcopy({key: {name: getattr(part, name) for name in part.STATE} for key, part in parts.items()})


def load(parts: Mapping[str, Stateful], state: State) -> None:
    """Takes `state` over; it is not to be used again."""
    for key, values in state.items():
        for name, value in values.items():
            setattr(parts[key], name, value)
