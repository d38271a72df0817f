"""Reads what things are, as articles."""

from pxr import Usd

from botrail_usd.cell import values
from botrail_usd.cell.obstacles import Part
from botrail_usd.cell.tree import Tree
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import NameIndex, walk
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.core.units import as_written
from botrail_usd.usd.reading.instancers import INSTANCER

SPEC_PREFIX = "botrail:spec:"
_IDENTITY = [
    f"botrail:part:{key}"
    for key in ("category", "manufacturer", "model", "description", "quantity", "catalogId", "catalogRevision")
]


def read_part(prim: Usd.Prim) -> Part:
    written = prim.GetAuthoredPropertyNames()
    specs = {
        from_identifier(attribute.GetName().removeprefix(SPEC_PREFIX)): _spec(attribute)
        for attribute in (prim.GetProperty(name) for name in written if name.startswith(SPEC_PREFIX))
        if isinstance(attribute, Usd.Attribute) and attribute.Get() is not None
    }
    if "mass_kg" in specs:
        values.positive(f"{prim.GetPath()}: {SPEC_PREFIX}mass_kg", specs["mass_kg"])
    category, maker, model, words, count, entry, revision = (
        schema.value(prim, name) if name in written else schema.fallback(name) for name in _IDENTITY
    )
    quantity = values.whole(f"{prim.GetPath()}: botrail:part:quantity", count, 1)
    return Part(category, maker, model, words, quantity, entry, revision, specs)


def read_parts(stage: Usd.Stage, name_index: NameIndex, tree: Tree) -> dict[str, tuple[str, Part]]:
    """The name and Part of every prim that has one, by path. An instancer's copies count, not its prototypes."""
    things = {path: name for paths in name_index.paths.values() for name, path in paths.items()}
    parts = {node.path: (node.name, node.part) for node in tree.nodes if node.part}
    for top in (name_index.root, *name_index.beside):
        prims = walk(stage.GetPrimAtPath(top))
        for prim in prims:
            path = prim.GetPath()
            if "BotrailPartAPI" in schema.applied_schemas(prim) and str(path) not in name_index.left_out:
                parts[str(path)] = things.get(path) or name_index.obstacle_name(path), read_part(prim)
            if prim.GetTypeName() == INSTANCER:
                prims.PruneChildren()
    return parts


def _spec(attribute: Usd.Attribute) -> float | str | bool:
    value = attribute.Get()
    if isinstance(value, float):
        return as_written(value)
    return value if isinstance(value, int | str) else str(value)
