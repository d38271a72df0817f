"""A small in-memory cache keyed by content hash."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Keeps the `size` results that were asked for last."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[str, T] = {}

    def get(self, key: str, make: Callable[[], T]) -> T:
        result = self._results.pop(key, None)
        if result is None:
            result = make()
        self._results[key] = result
        if len(self._results) > self._size:
            self._results.pop(next(iter(self._results)), None)
        return result
