"""The settings of one prim as an inspector shows them: each with its value, and the layer that states it."""

from typing import Any, Literal, NamedTuple

from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.usd.core import schema
from botrail_usd.usd.core.units import as_written
from botrail_usd.usd.stage.layer_files import layer_name

SettingKind = Literal["numbers", "flag", "choice", "text", "links"]

_MOST_NUMBERS = 16
_SCALE = "xformOp:scale"
_NOT_SHOWN = ("xformOp", "extent", "primvars:", "faceVertex", "normals")
_NOT_EDITED = frozenset({"botrail:cell:formatVersion"})
_VECTORS = (Gf.Vec2d, Gf.Vec2f, Gf.Vec2i, Gf.Vec3d, Gf.Vec3f, Gf.Vec3i)


class Setting(NamedTuple):
    """One property of a prim.

    Attributes:
        kind: `numbers`, a `flag` and a `choice` can be edited. The parts of `links` are the paths of prims.
        parts: Its value as text: each number of a vector, each item of a list, or else one part.
        layer: The strongest layer that states it. It is empty where the schema's fallback holds.
        doc: What the schema says of it, with its unit and its range.
        choices: The tokens that a `choice` allows.
    """

    name: str
    kind: SettingKind
    parts: list[str]
    layer: str
    doc: str
    choices: tuple[str, ...] = ()


def read_settings(prim: Usd.Prim) -> list[Setting]:
    """What the prim states, and then the fallbacks of our schemas for what it leaves out."""
    applied = set(schema.applied_schemas(prim))
    ours = [name for name, owners in schema.schemas_by_property().items() if not applied.isdisjoint(owners)]
    authored = [name for name in prim.GetAuthoredPropertyNames() if name == _SCALE or not name.startswith(_NOT_SHOWN)]
    settings = (_setting(prim, name) for name in dict.fromkeys([*ours, *authored]))
    return sorted((setting for setting in settings if setting.parts), key=lambda setting: not setting.layer)


def pose_layers(prim: Usd.Prim) -> list[str]:
    """The layers that state the prim's own transform."""
    ops = UsdGeom.Xformable(prim).GetOrderedXformOps() if prim.IsA(UsdGeom.Xformable) else []
    return list(dict.fromkeys(filter(None, (_stating_layer(op.GetAttr()) for op in ops if op.GetName() != _SCALE))))


def child_paths(prim: Usd.Prim) -> list[str]:
    return [str(child.GetPath()) for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies())]


def is_placeable(prim: Usd.Prim) -> bool:
    return bool(prim.IsA(UsdGeom.Xformable))


def _setting(prim: Usd.Prim, name: str) -> Setting:
    declared = schema.declaration(name) if name in schema.schemas_by_property() else None
    found = prim.GetProperty(name)
    doc = (declared.documentation if declared else found.GetDocumentation()) or ""
    layer = _stating_layer(found) if found else ""
    if isinstance(found, Usd.Relationship) or isinstance(declared, Sdf.RelationshipSpec):
        return Setting(name, "links", [str(path) for path in schema.targets(prim, name)], layer, doc)
    value = schema.resolved(prim, name)
    if value is None and declared:
        value = declared.default
    choices = tuple((declared.allowedTokens if declared else found.GetMetadata("allowedTokens")) or ())
    kind, parts = _as_text(value)
    if choices and isinstance(value, str):
        kind = "choice"
    if name in _NOT_EDITED or (found and found.GetNumTimeSamples()):
        kind = "text"
    return Setting(name, kind, parts, layer, doc, choices)


def _as_text(value: Any) -> tuple[SettingKind, list[str]]:
    if value is None or isinstance(value, str):
        return "text", [value] if value else []
    if isinstance(value, bool):
        return "flag", [str(value).lower()]
    if isinstance(value, int | float):
        return "numbers", [_number(value)]
    if not (isinstance(value, _VECTORS) or type(value).__name__.endswith("Array")):
        return "text", [str(value)]
    if len(value) > _MOST_NUMBERS:
        return "text", [f"{len(value):,} values"]
    items = schema.plain(value)
    if all(type(item) in (int, float) for item in items):
        return "numbers", list(map(_number, items))
    return "text", list(map(str, items))


def _number(value: float) -> str:
    """Every digit, so that sending the text back changes nothing."""
    return str(value) if isinstance(value, int) else repr(as_written(value)).removesuffix(".0")


def _stating_layer(stated: Usd.Property) -> str:
    keys = ("targetPaths",) if isinstance(stated, Usd.Relationship) else ("default", "timeSamples")
    spec = next((spec for spec in stated.GetPropertyStack(schema.NOW) if any(map(spec.HasInfo, keys))), None)
    if spec is None:
        return ""
    return "in memory" if spec.layer.anonymous else layer_name(spec.layer)
