"""Copies composed prims, as they are at the start, into the simulation stage's layer."""

from collections.abc import Callable, Iterable

from pxr import Gf, Sdf, Usd

from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.core.specs import set_attribute, set_transform
from botrail_usd.usd.simulation.specs import define_child, free_name

_PHYSICS_PROPERTIES = ("physics:", "physx", "drive:", "state:", "newton:", "material:binding")
_PRIMVAR_METADATA = ("interpolation", "elementSize", "colorSpace")


def copy_prim(prim: Usd.Prim, parent: Sdf.PrimSpec, name: str, matrix: Gf.Matrix4d | None = None) -> Sdf.PrimSpec:
    """The prim's type and attributes, without its physics, relationships and children. `matrix` is its new place."""
    spec = define_child(parent, free_name(parent, name, ascii_only=False), prim.GetTypeName())
    attributes = (
        a for a in prim.GetAuthoredAttributes() if not a.GetName().startswith((*_PHYSICS_PROPERTIES, "xformOp"))
    )
    copy_attributes(attributes, spec)
    if matrix is not None:
        set_transform(spec, matrix)
    return spec


def copy_attributes(attributes: Iterable[Usd.Attribute], spec: Sdf.PrimSpec) -> None:
    for attribute in attributes:
        value = attribute.Get(Usd.TimeCode.EarliestTime()) if attribute.HasAuthoredValue() else None
        if isinstance(value, Sdf.AssetPath):
            value = Sdf.AssetPath(value.resolvedPath or value.path)
        uniform = attribute.GetVariability() == Sdf.VariabilityUniform
        copy = set_attribute(spec, attribute.GetName(), attribute.GetTypeName(), value, uniform=uniform)
        for key in filter(attribute.HasAuthoredMetadata, _PRIMVAR_METADATA):
            copy.SetInfo(key, attribute.GetMetadata(key))


def copy_network(prim: Usd.Prim, spec: Sdf.PrimSpec, relocate: Callable[[Sdf.Path], Sdf.Path | None]) -> None:
    """Gives the copy of a material its shaders and their connections."""
    for attribute in prim.GetAuthoredAttributes():
        if sources := list(filter(None, map(relocate, attribute.GetConnections()))):
            spec.attributes[attribute.GetName()].connectionPathList.explicitItems = sources
    for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        copy = define_child(spec, child.GetName(), child.GetTypeName())
        copy_attributes(child.GetAuthoredAttributes(), copy)
        copy_network(child, copy, relocate)


def our_schemas(prim: Usd.Prim) -> list[str]:
    return [name for name in applied_schemas(prim) if name.startswith("Botrail")]
