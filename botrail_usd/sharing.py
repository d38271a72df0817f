"""A marker for what never changes."""

from typing import Self


class Shared:
    """Copies of running state refer to it, instead of copying it."""

    __slots__ = ()

    def __deepcopy__(self, _memo: object) -> Self:
        return self
