"""Reads collision groups and filtered pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from pxr import Sdf, Usd

from botrail_usd.cell.joints import CollisionFilter, FilterSide
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.cell.tree import Tree
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.names import GEOMETRY_CHILD
from botrail_usd.usd.reading.prim_scan import PrimScan

_CHILDREN = Usd.TraverseInstanceProxies()


def read_filters(
    stage: Usd.Stage, prim_scan: PrimScan, tree: Tree, robots: Mapping[str, PlacedRobot]
) -> tuple[CollisionFilter, ...]:
    groups = [prim for prim, _ in prim_scan.where(lambda _, traits: traits.kind == "PhysicsCollisionGroup")]
    paired = [prim for prim, _ in prim_scan.where(lambda _, traits: "PhysicsFilteredPairsAPI" in traits.schemas)]
    if not (groups or paired):
        return ()
    colliders = _Colliders(stage, tree, robots)
    filters = list(_group_filters(groups, colliders))
    for prim in paired:
        others = [path for target in schema.targets(prim, "physics:filteredPairs") for path in colliders.of(target)]
        sides = colliders.select(colliders.of(prim.GetPath())), colliders.select(others)
        filters.append(CollisionFilter(str(prim.GetPath()), sides))
    return tuple(each for each in filters if all(side.paths for side in each.sides))


class _Colliders:
    """`owners` has the obstacle or the link that each collider prim belongs to."""

    def __init__(self, stage: Usd.Stage, tree: Tree, robots: Mapping[str, PlacedRobot]) -> None:
        self._stage = stage
        self._robots = {robot.path: robot for robot in robots.values()}
        self._below: dict[Sdf.Path, list[str]] = {}
        self.owners: dict[str, str] = {}
        for path in (tree.nodes[index].path for index in tree.obstacles):
            child = f"{path}/{GEOMETRY_CHILD}"
            self.owners[child if stage.GetPrimAtPath(child) else path] = path
        self._links = {link.path for robot in robots.values() for link in robot.model.links}
        for link in (link for robot in robots.values() for link in robot.model.links if link.colliders):
            prims = self._own_prims(stage.GetPrimAtPath(link.path), in_body=True)
            marked = [str(prim.GetPath()) for prim in prims if "PhysicsCollisionAPI" in schema.applied_schemas(prim)]
            self.owners.update(dict.fromkeys(marked or [link.path], link.path))
        self._counts = Counter(self.owners.values())

    def of(self, path: Sdf.Path) -> list[str]:
        """The colliders that a filtered pair means by a collider, a body or an articulation."""
        if path not in self._below:
            prim, robot = self._stage.GetPrimAtPath(path), self._robots.get(str(path))
            if robot and str(path) not in self._links:
                links = {link.path for link in robot.model.links}
                found = [collider for collider, owner in self.owners.items() if owner in links]
            else:
                in_body = bool(prim) and self._is_body(prim)
                found = [str(each.GetPath()) for each in self._own_prims(prim, in_body=in_body)] if prim else []
            self._below[path] = [collider for collider in found if collider in self.owners]
        return self._below[path]

    def in_group(self, group: Usd.Prim) -> set[str]:
        query = Usd.CollectionAPI(group, "colliders").ComputeMembershipQuery()
        return self.owners.keys() & map(str, Usd.CollectionAPI.ComputeIncludedPaths(query, self._stage, _CHILDREN))

    def select(self, colliders: Iterable[str]) -> FilterSide:
        counts = Counter(self.owners[collider] for collider in set(colliders))
        return FilterSide(frozenset(counts), frozenset(path for path, n in counts.items() if n < self._counts[path]))

    def _is_body(self, prim: Usd.Prim) -> bool:
        return str(prim.GetPath()) in self._links or "PhysicsRigidBodyAPI" in schema.applied_schemas(prim)

    def _own_prims(self, prim: Usd.Prim, *, in_body: bool) -> Iterator[Usd.Prim]:
        """A body does not own the bodies nested in it."""
        walk = iter(Usd.PrimRange(prim, _CHILDREN))
        for each in walk:
            if in_body and each != prim and self._is_body(each):
                walk.PruneChildren()
            else:
                yield each


def _group_filters(groups: list[Usd.Prim], colliders: _Colliders) -> Iterator[CollisionFilter]:
    merged: dict[object, set[str]] = defaultdict(set)
    members: dict[Sdf.Path, set[str]] = {}
    for group in groups:
        members[group.GetPath()] = merged[schema.authored(group, "physics:mergeGroup") or group.GetPath()]
        members[group.GetPath()].update(colliders.in_group(group))
    for group in groups:
        others = {
            path for target in schema.targets(group, "physics:filteredGroups") for path in members.get(target, ())
        }
        if schema.authored(group, "physics:invertFilteredGroups"):
            others = colliders.owners.keys() - others
        sides = colliders.select(members[group.GetPath()]), colliders.select(others)
        yield CollisionFilter(str(group.GetPath()), sides)
