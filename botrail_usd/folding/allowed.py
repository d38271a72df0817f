"""Which objects of the collision world may touch which: the allowed contacts, and the UsdPhysics filters."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Bools, Ints


class Check(NamedTuple):
    """Some `objects` of the collision world, which must stay out of those in the mask `others`."""

    objects: Ints
    others: Bools


class AllowedPairs:
    """The one table that planning, the guards and the incidents all read.

    Attributes:
        partners: For each object that may touch anything, the mask of what it may touch.
        on_ground: The objects that may touch the ground plane.
    """

    def __init__(self, fold: Fold, solids: Solids) -> None:
        self.partners: dict[int, Bools] = {}
        self.on_ground: set[int] = set()
        cell = fold.cell
        if not (cell.allowed_contacts or cell.filters):
            return
        self._solids = solids
        self._object_at = {node.path: index for index, node in enumerate(solids.nodes)}
        for name, robot in cell.robots.items():
            for index, link in enumerate(robot.model.links, solids.first_link[name]):
                self._object_at[link.path] = index
        # Filters of a group against itself go first, so that undoing a part of them undoes no other.
        for each in sorted(cell.filters, key=lambda each: each.sides[0].paths.isdisjoint(each.sides[1].paths)):
            # A link of which only some colliders are filtered still collides.
            first, second = (self._mask(side.paths - side.partial) for side in each.sides)
            self._allow(first, second)
            self._keep_self_collisions(fold, first & second)
        for contact in cell.allowed_contacts:
            first = self._mask(contact.first)
            self._allow(first, self._mask(contact.second))
            if contact.with_ground:
                self.on_ground.update(np.flatnonzero(first).tolist())

    def holds(self, a: int, b: int) -> bool:
        return a in self.partners and bool(self.partners[a][b])

    def checks(self, objects: Ints, others: Bools) -> list[Check]:
        """The check of `objects` against `others`, split so that it leaves out the allowed pairs."""
        if not self.partners:
            return [Check(objects, others)]
        alike: dict[int, list[int]] = {}
        for index in objects.tolist():
            alike.setdefault(id(self.partners.get(index)), []).append(index)
        checks = []
        for members in alike.values():
            partners = self.partners.get(members[0])
            checks.append(Check(np.array(members), others if partners is None else others & ~partners))
        return checks

    def _mask(self, paths: Iterable[str]) -> Bools:
        return self._solids.mask(np.array([self._object_at[path] for path in paths if path in self._object_at]))

    def _allow(self, first: Bools, second: Bools) -> None:
        for own, other in ((first, second), (second, first)):
            # Objects that had one mask share the new one too, so a large group costs one array.
            widened: dict[int, tuple[Bools | None, Bools]] = {}
            for index in np.flatnonzero(own).tolist():
                before = self.partners.get(index)
                if id(before) not in widened:
                    widened[id(before)] = (before, other if before is None else before | other)
                self.partners[index] = widened[id(before)][1]

    def _keep_self_collisions(self, fold: Fold, on_both_sides: Bools) -> None:
        """A filter of a robot against itself only spares an engine the work. The arm can still hit itself."""
        for name in fold.cell.robots:
            links = self._solids.links_of(name)
            links = links[on_both_sides[links]]
            for link in links.tolist() if len(links) > 2 else ():
                self.partners[link] = self.partners[link] & ~self._solids.mask(links)
