"""Refuses the slips in a hand-written stage that USD passes over in silence."""

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.usd import schema
from botrail_usd.usd.directory import walk
from botrail_usd.usd.reading.tree import SPEC_PREFIX


def check_spelling(root: Usd.Prim) -> None:
    for prim in walk(root):
        applied = schema.applied_schemas(prim)
        for name in applied:
            if name.startswith("Botrail") and name not in schema.schema_names():
                raise unknown_name("schema", name, schema.schema_names(), str(prim.GetPath()))
        for name in prim.GetAuthoredPropertyNames():
            if name.startswith("botrail:") and not name.startswith(SPEC_PREFIX):
                _check_property(prim, name, applied)


def _check_property(prim: Usd.Prim, name: str, applied: list[str]) -> None:
    known = schema.schemas_by_property()
    if name not in known:
        raise unknown_name("property", name, known, str(prim.GetPath()))
    stack, declared = prim.GetPrimStack(), schema.declaration(name)
    if any(name in spec.properties and type(spec.properties[name]) is not type(declared) for spec in stack):
        wanted = "rel" if isinstance(declared, Sdf.RelationshipSpec) else declared.typeName
        raise BotrailError(f"{prim.GetPath()}: {name} must be a {wanted}")
    owners = set(known[name])
    # A robot needs no schema of ours, and a schema that a stronger layer deletes leaves its properties behind.
    if "BotrailRobotAPI" in owners or not owners.isdisjoint(applied):
        return
    if all(owners.isdisjoint(spec.GetInfo("apiSchemas").deletedItems) for spec in stack):
        raise BotrailError(
            f"{prim.GetPath()}: {name} would be ignored; add {' or '.join(known[name])} to the prim's apiSchemas"
        )
