"""Our applied schemas: reading them whether or not their registration came in time.

USD ignores a plugin that is registered after any typed prim was defined, which is the normal case inside Isaac
Sim. So nothing here asks the schema registry: fallbacks and types come from the schema layer itself.
"""

from functools import cache
from typing import Any

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.files import bundled

FORMAT_VERSION = 1


def applied_schemas(prim: Usd.Prim) -> list[str]:
    """Every API schema listed on the prim, registered or not."""
    return prim.GetPrimTypeInfo().GetAppliedAPISchemas()


def declaration(name: str) -> Sdf.PropertySpec:
    """The schema's own spec of a property such as `botrail:beam:radius`."""
    return _declarations()[1][name]


@cache
def schemas_by_property() -> dict[str, list[str]]:
    """For each of our properties, the schemas that give it to a prim."""
    owners: dict[str, list[str]] = {}
    layer = _declarations()[0]
    for schema in layer.rootPrims:
        for name in (schema.name, *schema.GetInfo("apiSchemas").GetAddedOrExplicitItems()):
            for spec in layer.rootPrims[name].properties:
                owners.setdefault(spec.name, []).append(schema.name)
    return owners


@cache
def schema_names() -> frozenset[str]:
    return frozenset(_declarations()[0].rootPrims.keys())


@cache
def prim_type_of(schema: str) -> str:
    """The type of prim that one of our schemas is for, if it names one. USD itself does not enforce it."""
    source = Sdf.Layer.OpenAsAnonymous(str(bundled("schemas") / "schema.usda"))
    return str(next(iter(source.rootPrims[schema].customData.get("apiSchemaCanOnlyApplyTo", [""]))))


def authored(prim: Usd.Prim, name: str) -> Any:
    """The value of any attribute, or None where nobody wrote one."""
    attribute = prim.GetAttribute(name)
    return attribute.Get(Usd.TimeCode.EarliestTime()) if attribute and attribute.HasAuthoredValue() else None


def value(prim: Usd.Prim, name: str) -> Any:
    """The value of one of our attributes, or its fallback."""
    found, declared = authored(prim, name), declaration(name)
    if found is None:
        return declared.default
    if _kind_of(found) != _kind_of(declared.default):
        raise BotrailError(f"{prim.GetPath()}: {name} must be a {declared.typeName}, not {found!r}")
    if declared.allowedTokens and found not in declared.allowedTokens:
        raise BotrailError(f"{prim.GetPath()}: {name} is {found!r}; use one of {', '.join(declared.allowedTokens)}")
    return found


def targets(prim: Usd.Prim, name: str) -> list[Sdf.Path]:
    relationship = prim.GetRelationship(name)
    return list(relationship.GetForwardedTargets()) if relationship else []


def _kind_of(found: Any) -> tuple[str, int | bool]:
    """Alike for a float3 and a double3, so that hand-written precision does not matter."""
    if isinstance(found, str):
        return "text", False
    if isinstance(found, int | float):
        return "number", False
    name = type(found).__name__
    if name.endswith("Array"):
        return "text" if name in ("StringArray", "TokenArray") else "number", True
    return name[:-1], False


@cache
def _declarations() -> tuple[Sdf.Layer, dict[str, Sdf.PropertySpec]]:
    # The specs are only valid while their layer lives.
    layer = Sdf.Layer.OpenAsAnonymous(str(bundled("schemas") / "generatedSchema.usda"))
    return layer, {spec.name: spec for schema in layer.rootPrims for spec in schema.properties}
