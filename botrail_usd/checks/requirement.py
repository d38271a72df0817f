"""One thing that the cell asks of one piece of equipment."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, TypedDict


class Requirement(TypedDict):
    """One demand that the cell makes of a piece of equipment, compared with that equipment's spec.

    Attributes:
        name: The name of the robot, device, sensor or camera.
        category: Its category, as on the bill of materials.
        key: The spec's name, which ends in its unit, such as `payload_kg`.
        op: `>=` if the spec must be at least `required`, or `<=` if at most.
        required: The figure that the cell needs.
        stated: The figure that `set_part` or a catalog stated, or None if there is none.
        status: `ok`, `spec_short` if the stated figure falls short, or `spec_unknown` if none is stated.
        basis: Where the demand comes from, in words.
    """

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
