"""Our applied schemas: reading them whether or not their registration came in time.

USD ignores a plugin that is registered after any typed prim was defined, which is the normal case inside Isaac
Sim. So nothing here asks the schema registry: fallbacks and types come from the schema layer itself.
"""

from functools import cache
from typing import Any

from pxr import Sdf, Tf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.files import bundled

FORMAT_VERSION = 1
NOW = Usd.TimeCode.EarliestTime()
# Looking a method up on a prim or an attribute checks that object each time, which costs more than these calls do.
_type_info, _attribute = Usd.Prim.GetPrimTypeInfo, Usd.Prim.GetAttribute
_has_value, _get = Usd.Attribute.HasAuthoredValue, Usd.Attribute.Get


def applied_schemas(prim: Usd.Prim) -> list[str]:
    """Every API schema listed on the prim, registered or not."""
    schemas: list[str] = _type_info(prim).GetAppliedAPISchemas()
    return schemas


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
    attribute = _attribute(prim, name)
    return _get(attribute, NOW) if _has_value(attribute) else None


def resolved(prim: Usd.Prim, name: str) -> Any:
    """The value of an attribute of one of USD's own schemas, or its fallback."""
    return _get(_attribute(prim, name), NOW)


def value(prim: Usd.Prim, name: str) -> Any:
    """The value of one of our attributes, or its fallback. A vector or an array comes as a tuple."""
    found, (default, kind, allowed) = resolved(prim, name), _declared(name)
    if found is None:
        return default
    found_type: type = type(found)
    if _kind_of(found_type) != kind:
        raise BotrailError(f"{prim.GetPath()}: {name} must be a {declaration(name).typeName}, not {found!r}")
    if allowed and found not in allowed:
        raise BotrailError(f"{prim.GetPath()}: {name} is {found!r}; use one of {', '.join(allowed)}")
    return plain(found)


def fallback(name: str) -> Any:
    return _declared(name)[0]


def plain(found: Any) -> Any:
    """A Gf vector or a Vt array as a tuple. Iterating one ends in a C++ exception, which takes as long as ten reads."""
    if isinstance(found, (str, float)) or not hasattr(found, "__len__"):
        return found
    return tuple([found[index] for index in range(len(found))])


def targets(prim: Usd.Prim, name: str) -> list[Sdf.Path]:
    relationship = prim.GetRelationship(name)
    try:
        return list(relationship.GetForwardedTargets()) if relationship else []
    except Tf.ErrorException:
        raise BotrailError(f"{prim.GetPath()}: {name} must be a rel, such as rel {name} = </path/to/prim>") from None


@cache
def _declared(name: str) -> tuple[Any, tuple[str, int | bool], tuple[str, ...]]:
    """Its fallback, the kind of that, and the tokens that it allows."""
    default = declaration(name).default
    default_type: type = type(default)
    return plain(default), _kind_of(default_type), tuple(declaration(name).allowedTokens)


@cache
def _kind_of(python_type: type) -> tuple[str, int | bool]:
    """Alike for a float3 and a double3, so that hand-written precision does not matter."""
    if issubclass(python_type, str):
        return "text", False
    if issubclass(python_type, int | float):
        return "number", False
    name = python_type.__name__
    if name.endswith("Array"):
        return "text" if name in ("StringArray", "TokenArray") else "number", True
    return name[:-1], False


@cache
def _declarations() -> tuple[Sdf.Layer, dict[str, Sdf.PropertySpec]]:
    # The specs are only valid while their layer lives.
    layer = Sdf.Layer.OpenAsAnonymous(str(bundled("schemas") / "generatedSchema.usda"))
    return layer, {spec.name: spec for schema in layer.rootPrims for spec in schema.properties}
