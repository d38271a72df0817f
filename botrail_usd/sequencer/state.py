"""Saves and loads running state.

Each part of a run keeps all that changes in one dataclass, its `state`. Whatever else it has is constant, or is a cache
that can be made again from the states. `tests/sequencer/test_snapshots.py` holds the parts to that.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol


class State(Protocol):
    """Any dataclass."""

    __dataclass_fields__: ClassVar[dict[str, Any]]


# The state of each part of a run, by the part's name.
States = Mapping[str, State]


def load(running: States, saved: States) -> None:
    """Fills the `running` states in place. They take over what `saved` holds, so it is not to be used again."""
    for name, state in running.items():
        loaded = saved[name]
        for field in state.__dataclass_fields__:
            setattr(state, field, getattr(loaded, field))
