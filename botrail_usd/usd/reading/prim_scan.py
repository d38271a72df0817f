"""One pass over a stage, for all that would otherwise each ask every prim what it is."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import compress

from pxr import Usd

from botrail_usd.records import record
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.reading.changes import ChangedPrims

# `scan_again` calls itself for each level. Below this many, a prim is scanned afresh, which takes no recursion.
_DEEPEST_RECURSION = 100
_USUAL_CHILDREN = Usd.TraverseInstanceProxies()
_type_name, _property_names = Usd.Prim.GetTypeName, Usd.Prim.GetAuthoredPropertyNames
_children, _child_names = Usd.Prim.GetFilteredChildren, Usd.Prim.GetFilteredChildrenNames


class Traits:
    """A prim's type, applied schemas and authored properties. Prims that agree in these share one."""

    def __init__(self, kind: str, schemas: tuple[str, ...], properties: tuple[str, ...]) -> None:
        self.kind, self.schemas, self.properties = kind, schemas, properties
        self.binds_material = any(name.startswith("material:binding") for name in properties)
        self.has_collection = any(name.startswith(("collection:", "CollectionAPI:")) for name in properties + schemas)


@record
class ScannedPrim:
    """A prim, with what USD is slow to tell of it. `name` is the last part of its `path`."""

    prim: Usd.Prim
    name: str
    path: str
    traits: Traits
    children: list["ScannedPrim"]


_shared_traits = lru_cache(maxsize=4096)(Traits)


def traits_of(prim: Usd.Prim) -> Traits:
    return _shared_traits(_type_name(prim), tuple(applied_schemas(prim)), tuple(_property_names(prim)))


def scan_prim(top: Usd.Prim, predicate: object = _USUAL_CHILDREN) -> ScannedPrim:
    """`top` and all that is below it, instances included. `predicate` is USD's, and says which children count."""
    scanned = ScannedPrim(top, top.GetName(), top.GetPath().pathString, traits_of(top), [])
    waiting = [scanned]
    while waiting:
        parent = waiting.pop()
        if names := _child_names(parent.prim, predicate):
            folder = parent.path.rstrip("/")
            for name, prim in zip(names, _children(parent.prim, predicate), strict=True):
                parent.children.append(ScannedPrim(prim, name, f"{folder}/{name}", traits_of(prim), []))
            waiting += parent.children
    return scanned


def scan_again(earlier: ScannedPrim, prim: Usd.Prim, changed: ChangedPrims) -> ScannedPrim:
    """What `scan_prim` would give now for the `prim` at the path of `earlier`. What has not changed is shared."""
    if earlier.path not in changed.leading:
        return earlier
    if earlier.path in changed.paths or earlier.path.count("/") > _DEEPEST_RECURSION:
        return scan_prim(prim)
    known = {child.name: child for child in earlier.children}
    children = []
    for name in _child_names(prim, _USUAL_CHILDREN):
        if name not in known:
            children.append(scan_prim(prim.GetChild(name)))
        elif known[name].path in changed.leading:
            children.append(scan_again(known[name], prim.GetChild(name), changed))
        else:
            children.append(known[name])
    return ScannedPrim(prim, earlier.name, earlier.path, earlier.traits, children)


class PrimScan:
    """Valid until the stage changes."""

    def __init__(self, stage: Usd.Stage, scan: Callable[[], ScannedPrim] | None = None) -> None:
        """`scan` is a quicker way to what `scan_prim` gives for the pseudo-root."""
        self._stage = stage
        self._scan = scan or partial(scan_prim, stage.GetPseudoRoot())

    def at(self, path: str) -> ScannedPrim:
        """The prim must be on the stage. It may be one that the pass does not come to."""
        return self._by_path.get(path) or scan_prim(self._stage.GetPrimAtPath(path))

    def where(self, wanted: Callable[[Usd.Prim, Traits], bool]) -> Iterator[tuple[Usd.Prim, Traits]]:
        """In the stage's order, instances included. Of the prims that share their traits, `wanted` sees only one."""
        return ((scanned.prim, scanned.traits) for scanned in self.scanned_where(wanted))

    def scanned_where(self, wanted: Callable[[Usd.Prim, Traits], bool]) -> Iterator[ScannedPrim]:
        chosen = {traits for traits, sample in self._samples.items() if wanted(sample.prim, traits)}
        if not chosen:
            return iter(())
        return compress(self._prims, map(chosen.__contains__, self._traits))

    def passed_over(self) -> Iterator[Usd.Prim]:
        """The topmost prims that are active and yet not in the pass: undefined, abstract or not loaded."""
        active = self._stage.Traverse(Usd.TraverseInstanceProxies(Usd.PrimIsActive))
        # Counting takes a third of the time that looking each one up does.
        if sum(1 for _ in active) == len(self._prims):
            return
        prims = iter(active)
        for prim in prims:
            if prim.GetPath().pathString not in self._by_path:
                prims.PruneChildren()
                yield prim

    @cached_property
    def _pseudo_root(self) -> ScannedPrim:
        return self._scan()

    @cached_property
    def _prims(self) -> list[ScannedPrim]:
        """In the stage's order."""
        prims = []
        waiting = self._pseudo_root.children[::-1]
        while waiting:
            scanned = waiting.pop()
            prims.append(scanned)
            if scanned.children:
                waiting += reversed(scanned.children)
        return prims

    @cached_property
    def _traits(self) -> list[Traits]:
        return [scanned.traits for scanned in self._prims]

    @cached_property
    def _by_path(self) -> dict[str, ScannedPrim]:
        return {scanned.path: scanned for scanned in (self._pseudo_root, *self._prims)}

    @cached_property
    def _samples(self) -> dict[Traits, ScannedPrim]:
        """The first prim with each of the traits."""
        return dict(zip(reversed(self._traits), reversed(self._prims), strict=True))
