"""A world's collision filters in the two forms that engines take: a few layers, and single pairs."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, product

from botrail_usd.folding.world import World

# PyBullet has 31 filter bits, and takes two for each layer and two for the bodies in none.
MOST_LAYERS = 14
# With a side this small, a filter's pairs grow only as fast as its bodies.
_FEW = 8


@dataclass(frozen=True)
class Layers:
    """The `members` of layer `i` pass through those of each layer in `through[i]`. `pairs` has all the rest."""

    members: list[list[int]]
    through: list[list[int]]
    pairs: list[tuple[int, int]]


def sort_into_layers(world: World) -> Layers:
    """Bodies that are on the same sides of the large filters are a layer. Links and jointed bodies are in none."""
    linked = {body for joint in world.joints for body in (joint.first, joint.second)}
    sides_of: dict[int, list[tuple[int, int]]] = defaultdict(list)
    large = {number for number, sides in enumerate(world.apart) if min(map(len, sides)) > _FEW}
    for number, side in product(sorted(large), (0, 1)):
        for body in world.apart[number][side] - linked:
            if world.bodies[body].kind != "link":
                sides_of[body].append((number, side))
    alike: dict[frozenset[tuple[int, int]], list[int]] = defaultdict(list)
    for body in sorted(sides_of):
        alike[frozenset(sides_of[body])].append(body)
    kept = sorted(alike, key=lambda sides: -len(alike[sides]))[:MOST_LAYERS]
    through = [[i for i, other in enumerate(kept) if any((n, 1 - side) in other for n, side in own)] for own in kept]

    layered = {body for sides in kept for body in alike[sides]}
    yields = [body.kind in ("dynamic", "link") for body in world.bodies]
    pairs = set()
    for number, (first, second) in enumerate(world.apart):
        done = layered if number in large else set()
        for a, b in chain(product(first - done, second), product(first & done, second - done)):
            if a != b and (yields[a] or yields[b]):
                pairs.add((min(a, b), max(a, b)))
    return Layers([alike[sides] for sides in kept], through, sorted(pairs))
