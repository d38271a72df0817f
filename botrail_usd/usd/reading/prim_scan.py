"""One pass over a stage, for all that would otherwise each ask every prim what it is."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache, partial
from itertools import compress

from pxr import Usd

from botrail_usd.usd.core.schema import applied_schemas

_type_name, _property_names = Usd.Prim.GetTypeName, Usd.Prim.GetAuthoredPropertyNames


class Traits:
    """A prim's type, applied schemas and authored properties. Prims that agree in these share one."""

    def __init__(self, kind: str, schemas: tuple[str, ...], properties: tuple[str, ...]) -> None:
        self.kind, self.schemas, self.properties = kind, schemas, properties
        self.binds_material = any(name.startswith("material:binding") for name in properties)
        self.has_collection = any(name.startswith(("collection:", "CollectionAPI:")) for name in properties + schemas)


_shared_traits = lru_cache(maxsize=4096)(Traits)


def traits_of(prim: Usd.Prim) -> Traits:
    return _shared_traits(_type_name(prim), tuple(applied_schemas(prim)), tuple(_property_names(prim)))


def all_traits(stage: Usd.Stage, known: Mapping[Usd.Prim, Traits]) -> dict[Usd.Prim, Traits]:
    """Those of every prim, in the stage's order. The `known` ones are not read again."""
    return {prim: known.get(prim) or traits_of(prim) for prim in stage.Traverse(Usd.TraverseInstanceProxies())}


class PrimScan:
    """Valid until the stage changes."""

    def __init__(self, stage: Usd.Stage, traits: Callable[[], dict[Usd.Prim, Traits]] | None = None) -> None:
        """`traits` is a quicker way to what `all_traits` gives."""
        self._stage = stage
        self._read_traits = traits or partial(all_traits, stage, {})

    def of(self, prim: Usd.Prim) -> Traits:
        return self._traits.get(prim) or traits_of(prim)

    def where(self, wanted: Callable[[Usd.Prim, Traits], bool]) -> Iterator[tuple[Usd.Prim, Traits]]:
        """In the stage's order, instances included. Of the prims that share their traits, `wanted` sees only one."""
        chosen = {traits for traits, prim in self._samples.items() if wanted(prim, traits)}
        if not chosen:
            return iter(())
        return compress(self._traits.items(), map(chosen.__contains__, self._traits.values()))

    def passed_over(self) -> Iterator[Usd.Prim]:
        """The topmost prims that are active and yet not in the pass: undefined, abstract or not loaded."""
        active = self._stage.Traverse(Usd.TraverseInstanceProxies(Usd.PrimIsActive))
        # Counting takes a third of the time that looking each one up does.
        if sum(1 for _ in active) == len(self._traits):
            return
        prims = iter(active)
        for prim in prims:
            if prim not in self._traits:
                prims.PruneChildren()
                yield prim

    @cached_property
    def _traits(self) -> dict[Usd.Prim, Traits]:
        return self._read_traits()

    @cached_property
    def _samples(self) -> dict[Traits, Usd.Prim]:
        """The first prim with each of the traits."""
        return dict(zip(reversed(self._traits.values()), reversed(self._traits), strict=True))
