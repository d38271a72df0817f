"""One thing that the cell asks of one piece of equipment."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, TypedDict


class Requirement(TypedDict):
    """The part's spec `key`, whose value is `stated`, must be `op` (`>=` or `<=`) `required`; `basis` says why."""

    name: str
    category: str
    key: str
    op: Literal[">=", "<="]
    required: float
    stated: float | None
    status: Literal["ok", "spec_short", "spec_unknown"]
    basis: str


def tally(requirements: Iterable[Requirement]) -> str:
    """One line that counts each status."""
    statuses = sorted(Counter(row["status"] for row in requirements).items())
    return f"Requirements: {', '.join(f'{count} {status}' for status, count in statuses) or 'none'}."
