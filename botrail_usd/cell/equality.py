"""Whether two frozen models say the same, such as the cells of one file that was opened twice."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def same_model(first: Any, second: Any) -> bool:
    """Compares dataclasses, mappings, sequences and arrays by what they hold. The order of a mapping counts."""
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if is_dataclass(first):
        return all(same_model(getattr(first, field.name), getattr(second, field.name)) for field in fields(first))
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    if isinstance(first, Mapping):
        return same_model(list(first.items()), list(second.items()))
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(same_model, first, second))
    return bool(first == second)
