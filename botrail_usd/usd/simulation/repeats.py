"""Bodies that are left out of the simulation stage, for a runtime that can copy them from one that is like them.

PhysX takes a millisecond to read a body from USD, and a tenth of that to copy one. Its solver takes copies in another
order, which changes the rounding of the result.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Floats
from botrail_usd.usd.simulation.specs import prim_name

# Each original costs the runtime as much as several bodies do.
_FEWEST_OF_ONE = 10
_FEWEST_IN_ALL = 200


class Repeats(NamedTuple):
    """Copies of the prim at `original`: their `paths`, and their `poses` (copies, 7)."""

    original: str
    paths: list[str]
    poses: Floats


def find_repeats(world: World, likenesses: Mapping[int, Hashable], related: Collection[int]) -> dict[int, list[int]]:
    """The bodies that are worth copying, by their original. A `related` body has a relationship to it or from it."""
    # A name that comes twice is made unique among the prims that are written.
    if len({prim_name(world.bodies[index].name) for index in likenesses}) < len(likenesses):
        return {}
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for index, likeness in likenesses.items():
        if index not in related:
            alike[likeness].append(index)
    repeats = {original: copies for original, *copies in alike.values() if len(copies) >= _FEWEST_OF_ONE}
    return repeats if sum(map(len, repeats.values())) >= _FEWEST_IN_ALL else {}


def describe_repeats(world: World, repeats: Mapping[int, list[int]], paths: Sequence[str]) -> list[Repeats]:
    """`paths` has the prim of each body."""
    described = []
    for original, copies in repeats.items():
        poses = np.array([world.bodies[copy].pose for copy in copies])
        described.append(Repeats(paths[original], [paths[copy] for copy in copies], poses))
    return described
