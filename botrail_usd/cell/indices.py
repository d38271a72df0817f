"""The kinds of index, as distinct types, so that mypy refuses one where another is meant.

Units are the first bodies, and bodies are the first frames, so each may stand for the next. Arrays and kernels hold
plain integers.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NewType, TypeVar, cast

# A prim of the cell's tree, counted depth first.
NodeIndex = NewType("NodeIndex", int)
# Something that has a pose in a run: the bodies, and then the carriers.
FrameIndex = NewType("FrameIndex", int)
# A rigid body: the units, and then each robot's links.
BodyIndex = NewType("BodyIndex", FrameIndex)
# A rigid unit: obstacles that move as one.
UnitIndex = NewType("UnitIndex", BodyIndex)
# A shape of the collision world: the obstacles unit by unit, the links, and then the probes.
ObjectIndex = NewType("ObjectIndex", int)

Index = TypeVar("Index", bound=int)
Item = TypeVar("Item")


def as_unit(number: int) -> UnitIndex:
    return cast(UnitIndex, number)


def as_body(number: int) -> BodyIndex:
    return cast(BodyIndex, number)


def numbered(_kind: Callable[[int], Index], items: Iterable[Item]) -> Iterator[tuple[Index, Item]]:
    """`enumerate`, with indices of one kind: `numbered(NodeIndex, tree.nodes)` or `numbered(as_unit, fold.units)`."""
    return cast("Iterator[tuple[Index, Item]]", enumerate(items))
