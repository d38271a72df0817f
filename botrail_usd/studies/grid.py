"""The grid of a sweep: its keys, checked, and its points in order."""

import inspect
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, product
from typing import Any

import numpy as np

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, TooLarge, suggestion
from botrail_usd.limits import MAX_POINTS
from botrail_usd.usd.stage.overrides import is_override_key

# For each key, the position of its value.
Point = dict[str, int]
# The key whose values are the seeds of the runs, unless a builder takes it.
SEED = "seed"


class Grid:
    """`arguments` are the keys that go to the builder, and `overrides` those that go to the stage or the run."""

    def __init__(self, grid: Mapping[str, Iterable[Any]], builder: Callable[..., Any] | None) -> None:
        if not isinstance(grid, Mapping) or not grid:
            raise BotrailError(f"the grid must map at least one key to a list of values, not {grid!r}")
        self.given = {values.name("each key of the grid", _text(key)): _listed(key, grid[key]) for key in grid}
        if (size := math.prod(map(len, self.given.values()))) > MAX_POINTS:
            raise TooLarge(f"the grid has {size:,} points or more, and a sweep takes up to {MAX_POINTS:,}")
        self.values = {key: [plain(value) for value in given] for key, given in self.given.items()}
        self.overrides = [key for key in self.given if is_override_key(key)]
        if SEED in self.given and not takes_seed(builder):
            self.values[SEED] = [values.whole("each seed", seed) for seed in self.given[SEED]]
            self.overrides.append(SEED)
        self.arguments = [key for key in self.given if key not in self.overrides]
        _check_arguments(self.arguments, builder)

    def points(self, keys: Iterable[str] | None = None) -> Iterator[Point]:
        """Over these keys, by default all; the last changes fastest."""
        chosen = list(self.given if keys is None else keys)
        for positions in product(*(range(len(self.given[key])) for key in chosen)):
            yield dict(zip(chosen, positions, strict=True))

    def at(self, point: Point, keys: Iterable[str] | None = None) -> dict[str, Any]:
        return {key: self.values[key][point[key]] for key in (point if keys is None else keys)}


def takes_seed(builder: Callable[..., Any] | None) -> bool:
    parameters = inspect.signature(builder).parameters.values() if builder else ()
    return any(each.name == SEED or each.kind is each.VAR_KEYWORD for each in parameters)


def plain(value: Any) -> Any:
    """As Python's own types, which any process can unpickle and any table can hold. Vectors become tuples."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool):
        return value
    for kind in (int, float, str):
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray) and not value.ndim:
        return plain(value.item())
    if hasattr(value, "GetImaginary"):
        return (*value.GetImaginary(), value.GetReal())
    if hasattr(value, "__len__") and hasattr(value, "__getitem__"):
        return tuple(plain(item) for item in value)
    return os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "__name__", None) or str(value)


def _text(key: Any) -> Any:
    return getattr(key, "pathString", key)


def _listed(key: str, given: Any) -> list[Any]:
    if isinstance(given, set | frozenset):
        raise BotrailError(f"{key}: rows come in the order of the values, so give a list, not a set")
    try:
        listed = None if isinstance(given, str | bytes | Mapping) else list(islice(given, MAX_POINTS + 1))
    except TypeError:
        listed = None
    if listed is None:
        raise BotrailError(f"{key}: give a list of values, such as [{given!r}], not {given!r}")
    if not listed:
        raise BotrailError(f"{key}: the list of values is empty")
    return listed


def _check_arguments(keys: list[str], builder: Callable[..., Any] | None) -> None:
    forms = "'prim.attribute' nor 'prim{variant set}'"
    if builder is None:
        if keys:
            raise BotrailError(f"the key {keys[0]!r} is neither {forms}, such as 'belt.botrail:conveyor:velocity'")
        return
    signature = inspect.signature(builder)
    parameters = signature.parameters.values()
    named = [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        for key in keys:
            if key not in named:
                text = f"the key {key!r} is neither {forms}, and the builder has no such parameter"
                raise BotrailError(f"{text}; {suggestion(key, named)}")
    try:
        signature.bind(**dict.fromkeys(keys))
    except TypeError as error:
        raise BotrailError(f"the grid does not fit the builder: {error}") from None
