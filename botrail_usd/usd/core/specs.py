"""Writes prims straight to a layer. Unlike the Usd API, this is safe inside an `Sdf.ChangeBlock`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from pxr import Gf, Sdf, Vt

from botrail_usd.geometry.transforms import Floats, Ints, Vector
from botrail_usd.usd.core.schema import declaration
from botrail_usd.usd.core.units import Placement

Types = Sdf.ValueTypeNames
_OP_TYPES = {
    "xformOp:translate": Types.Double3,
    "xformOp:orient": Types.Quatd,
    "xformOp:scale": Types.Double3,
    "xformOp:transform": Types.Matrix4d,
}


class Write(NamedTuple):
    """One field of a prim or a property that was written. For the field `apiSchemas`, `schema` names the item."""

    layer: Sdf.Layer
    path: Sdf.Path
    key: str
    schema: str = ""


_WRITES: ContextVar[list[Write] | None] = ContextVar("writes", default=None)


@contextmanager
def listing_writes(writes: list[Write]) -> Iterator[None]:
    """Appends what this module writes to `writes`, also where the value was there already."""
    token = _WRITES.set(writes)
    try:
        yield
    finally:
        _WRITES.reset(token)


def define(layer: Sdf.Layer, path: Sdf.Path, type_name: str, *schemas: str) -> Sdf.PrimSpec:
    spec = Sdf.CreatePrimInLayer(layer, path)
    spec.specifier, spec.typeName = Sdf.SpecifierDef, type_name
    _note(spec, "typeName")
    apply_schemas(spec, *schemas)
    return spec


def apply_schemas(spec: Sdf.PrimSpec, *schemas: str) -> None:
    for schema in schemas:
        _list_schema(spec, schema, wanted=True)


def remove_schema(spec: Sdf.PrimSpec, schema: str) -> None:
    """Also cancels the schema where a weaker layer applies it."""
    _list_schema(spec, schema, wanted=False)


def set_attribute(
    spec: Sdf.PrimSpec, name: str, type_name: Sdf.ValueTypeName, value: Any, *, uniform: bool = False
) -> Sdf.AttributeSpec:
    attribute = spec.attributes.get(name)
    if attribute is not None and attribute.typeName != type_name:
        spec.RemoveProperty(attribute)
        attribute = None
    if attribute is None:
        variability = Sdf.VariabilityUniform if uniform else Sdf.VariabilityVarying
        attribute = Sdf.AttributeSpec(spec, name, type_name, variability)
    else:
        # Samples in the same layer would hide the new value.
        attribute.ClearInfo("timeSamples")
    attribute.default = value
    _note(attribute, "default")
    return attribute


def set_targets(spec: Sdf.PrimSpec, name: str, paths: Iterable[Sdf.Path]) -> None:
    relationship = spec.relationships.get(name) or Sdf.RelationshipSpec(spec, name, custom=False)
    relationship.targetPathList.ClearEditsAndMakeExplicit()
    relationship.targetPathList.explicitItems = list(paths)
    _note(relationship, "targetPaths")


def set_ours(spec: Sdf.PrimSpec, group: str, **values: Any) -> None:
    """Writes `botrail:<group>:<key>` with the schema's type, leaving out each None. A relationship takes paths,
    and a quaternion is xyzw."""
    for key, value in values.items():
        if value is None:
            continue
        name = f"botrail:{group}:{key}"
        declared = declaration(name)
        if isinstance(declared, Sdf.RelationshipSpec):
            set_targets(spec, name, value)
        else:
            plain = value.tolist() if isinstance(value, np.ndarray) else value
            if isinstance(declared.default, Gf.Quatd):
                plain = Gf.Quatd(plain[3], *plain[:3])
            uniform = declared.variability == Sdf.VariabilityUniform
            set_attribute(spec, name, declared.typeName, type(declared.default)(plain), uniform=uniform)


def set_transform(spec: Sdf.PrimSpec, parent_from_prim: Gf.Matrix4d) -> None:
    """Replaces the prim's transform, as translate, orient and scale unless it shears."""
    placement = Placement(parent_from_prim, spec.path)
    ops: dict[str, Any] = {"xformOp:transform": parent_from_prim}
    if placement.scale is not None:
        px, py, pz, x, y, z, w = placement.pose.tolist()
        ops = {"xformOp:translate": Gf.Vec3d(px, py, pz)}
        if x or y or z:
            ops["xformOp:orient"] = Gf.Quatd(w, x, y, z)
        # Rounding drops the noise of the decomposition, so that the file shows the size that was asked for.
        scale = tuple(float(f"{factor:.14g}") for factor in placement.scale)
        if scale != (1.0, 1.0, 1.0):
            ops["xformOp:scale"] = Gf.Vec3d(*scale)
    for old in [attribute for attribute in spec.attributes if attribute.name.startswith("xformOp")]:
        # One that is written again is made anew, in its order, unless that would lose what its author noted on it.
        if old.name not in ops or not (old.documentation or old.customData):
            spec.RemoveProperty(old)
    for name, value in ops.items():
        set_attribute(spec, name, _OP_TYPES[name], value)
    set_attribute(spec, "xformOpOrder", Types.TokenArray, list(ops), uniform=True)


def set_extent(spec: Sdf.PrimSpec, low: Vector, high: Vector) -> None:
    set_attribute(spec, "extent", Types.Float3Array, Vt.Vec3fArray.FromNumpy(np.array([low, high], np.float32)))


def set_points(spec: Sdf.PrimSpec, points: Floats) -> None:
    set_attribute(spec, "points", Types.Point3fArray, Vt.Vec3fArray.FromNumpy(points.astype(np.float32)))
    set_extent(spec, points.min(axis=0), points.max(axis=0))


def set_mesh(spec: Sdf.PrimSpec, vertices: Floats, triangles: Ints) -> None:
    set_points(spec, vertices)
    set_attribute(spec, "faceVertexCounts", Types.IntArray, Vt.IntArray.FromNumpy(np.full(len(triangles), 3, np.int32)))
    set_attribute(spec, "faceVertexIndices", Types.IntArray, Vt.IntArray.FromNumpy(triangles.astype(np.int32).ravel()))
    set_attribute(spec, "subdivisionScheme", Types.Token, "none", uniform=True)


def set_color(spec: Sdf.PrimSpec, color: Sequence[float]) -> None:
    """`color` is RGB or RGBA, each from 0 to 1."""
    set_attribute(spec, "primvars:displayColor", Types.Color3fArray, [Gf.Vec3f(*color[:3])])
    if len(color) > 3 and color[3] < 1:
        set_attribute(spec, "primvars:displayOpacity", Types.FloatArray, [color[3]])


def deactivate(spec: Sdf.PrimSpec) -> None:
    spec.active = False
    _note(spec, "active")


def make_guide(spec: Sdf.PrimSpec) -> None:
    set_attribute(spec, "purpose", Types.Token, "guide", uniform=True)


def _list_schema(spec: Sdf.PrimSpec, schema: str, *, wanted: bool) -> None:
    listed = spec.GetInfo("apiSchemas")

    def without(items: Sequence[str]) -> list[str]:
        return [item for item in items if item != schema]

    if listed.isExplicit:
        listed.explicitItems = without(listed.explicitItems) + [schema] * wanted
    else:
        listed.prependedItems = without(listed.prependedItems) + [schema] * wanted
        listed.appendedItems = without(listed.appendedItems)
        listed.deletedItems = without(listed.deletedItems) + [schema] * (not wanted)
    spec.SetInfo("apiSchemas", listed)
    _note(spec, "apiSchemas", schema)


def _note(spec: Sdf.Spec, key: str, schema: str = "") -> None:
    if (writes := _WRITES.get()) is not None:
        writes.append(Write(spec.layer, spec.path, key, schema))
