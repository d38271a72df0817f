"""A quicker kind of frozen dataclass, for the parts of a model that a large stage has thousands of."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False)
def record(cls: type[T]) -> type[T]:
    """A dataclass with slots that only mypy holds to be frozen. It is equal only to itself.

    One that is frozen at run time takes four times as long to make.
    """
    return dataclass(slots=True, eq=False)(cls)
