"""From the cell's collision filters, which name colliders, to sets of bodies that pass through each other."""

from collections import Counter
from collections.abc import Iterator, Sequence

from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.joints import FilterSide
from botrail_usd.errors import BotrailError
from botrail_usd.folding.units import NO_UNIT, Fold, moving_joints
from botrail_usd.folding.world import Apart


def fold_filters(fold: Fold, simulated: Sequence[bool]) -> tuple[Apart, ...]:
    """`simulated` is by body. An engine filters whole bodies, so a filter that needs less is an error."""
    nodes = fold.cell.tree.nodes
    body_at = {nodes[member].path: index for index, unit in enumerate(fold.units) for member in unit.solid}
    # The links of one robot pass through each other anyway.
    family: list[object] = list(range(len(fold.units)))
    for name, robot in fold.cell.robots.items():
        body_at |= {link.path: body for body, link in enumerate(robot.model.links, start=fold.first_link[name])}
        family += [name] * len(robot.model.links)
    sizes = Counter(body_at.values())

    def bodies(side: FilterSide) -> tuple[frozenset[int], list[int]]:
        counts = Counter(body_at[path] for path in side.paths if path in body_at)
        split = {body for body, count in counts.items() if count < sizes[body]}
        return frozenset(counts), sorted(split.union(body_at[path] for path in side.partial if path in body_at))

    found = []
    for path, sides, cure in _filters(fold):
        (first, first_split), (second, second_split) = map(bodies, sides)
        for split, others in ((first_split, second), (second_split, first)):
            for body in split:
                if any(family[other] != family[body] and (simulated[body] or simulated[other]) for other in others):
                    raise BotrailError(
                        f"{path}: it filters only part of the rigid body {fold.body_names[body]!r}; {cure}"
                    )
        if first and second and any(simulated[body] for body in first | second):
            found.append((first, second))
    return tuple(found)


def _filters(fold: Fold) -> Iterator[tuple[str, Sequence[FilterSide], str]]:
    for each in fold.cell.filters:
        yield each.path, each.sides, "cover all of its colliders, or make that part a body of its own"
    for joint in moving_joints(fold.cell):
        if len(joint.nodes) == 2 and not joint.collides:
            sides = [_jointed(fold, node) for node in joint.nodes]
            yield joint.path, sides, "join the whole body, or set the joint's physics:collisionEnabled"


def _jointed(fold: Fold, node: NodeIndex) -> FilterSide:
    """A joint holds the whole of a rigid body, but in UsdPhysics each static collider stands for itself."""
    tree = fold.cell.tree
    if fold.unit_of[node] == NO_UNIT:
        return FilterSide(frozenset())
    unit = fold.units[fold.unit_of[node]]
    members = tree.obstacles_under(node) if unit.not_simulated == "static collider" else unit.solid
    return FilterSide(frozenset(tree.nodes[m].path for m in members if fold.unit_of[m] == fold.unit_of[node]))
