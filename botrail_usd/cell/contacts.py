"""Contacts that a cell's author has allowed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AllowedContact:
    """Two sets of solids that may touch and overlap. An engine still keeps them from passing through each other.

    Attributes:
        path: The prim that says so.
        first: The prim paths of the obstacles and robot links on one side.
        second: Those on the other side.
        with_ground: Whether the first side may also touch the ground plane.
    """

    path: str
    first: frozenset[str]
    second: frozenset[str]
    with_ground: bool = False
