"""The values of a sweep as text."""

from typing import Any


def shown(value: Any) -> str:
    """A value for a person to read."""
    if isinstance(value, list | tuple):
        return f"({', '.join(map(shown, value))})"
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
