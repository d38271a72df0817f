"""A list that only grows, and whose copy costs the same however long it is."""

from collections.abc import Iterator
from itertools import chain
from typing import Generic, TypeVar

from botrail_usd.sharing import Shared

T = TypeVar("T")


class _Chunk(Shared, Generic[T]):
    """Entries that never change again, after those of the `earlier` chunk."""

    __slots__ = ("earlier", "entries", "total")

    def __init__(self, earlier: "_Chunk[T] | None", entries: list[T]) -> None:
        self.earlier = earlier
        self.entries = entries
        self.total: int = len(entries) + (earlier.total if earlier else 0)


class History(Generic[T]):
    """Entries in the order in which they were added. A copy shares those that there are, so they must not change."""

    def __init__(self, sealed: _Chunk[T] | None = None) -> None:
        self._sealed = sealed
        self._latest: list[T] = []

    def append(self, entry: T) -> None:
        self._latest.append(entry)

    def clear(self) -> None:
        self._sealed = None
        self._latest = []

    def copy(self) -> "History[T]":
        if self._latest:
            self._sealed = _Chunk(self._sealed, self._latest)
            self._latest = []
        return History(self._sealed)

    def __deepcopy__(self, _memo: object) -> "History[T]":
        return self.copy()

    def __len__(self) -> int:
        return len(self._latest) + (self._sealed.total if self._sealed else 0)

    def __iter__(self) -> Iterator[T]:
        chunks = [self._latest]
        chunk = self._sealed
        while chunk is not None:
            chunks.append(chunk.entries)
            chunk = chunk.earlier
        return chain.from_iterable(reversed(chunks))
