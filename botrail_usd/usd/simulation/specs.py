"""Prim and property specs written straight into a layer, which takes constant time however many siblings there are."""

from collections.abc import Iterable, Sequence
from typing import Any

from pxr import Gf, Sdf

from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.usd.names import to_identifier

Types = Sdf.ValueTypeNames


def define(parent: Sdf.PrimSpec, name: str, type_name: str, schemas: Sequence[str] = ()) -> Sdf.PrimSpec:
    prim = Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, type_name)
    if schemas:
        prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=schemas))
    return prim


def apply_schemas(prim: Sdf.PrimSpec, *schemas: str) -> None:
    applied = prim.GetInfo("apiSchemas").prependedItems
    prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=[*applied, *schemas]))


def scope(parent: Sdf.PrimSpec, name: str) -> Sdf.PrimSpec:
    return parent.nameChildren.get(name) or define(parent, name, "Scope")


def free_name(parent: Sdf.PrimSpec, name: str) -> str:
    """`name` as a prim name that no child of `parent` has. It is ASCII, as the path patterns of PhysX need."""
    base = candidate = to_identifier(name, ascii_only=True) or "_"
    count = 1
    while parent.layer.GetPrimAtPath(parent.path.AppendChild(candidate)):
        count += 1
        candidate = f"{base}_{count}"
    return candidate


def put(prim: Sdf.PrimSpec, name: str, value_type: Sdf.ValueTypeName, value: Any, *, uniform: bool = False) -> None:
    variability = Sdf.VariabilityUniform if uniform else Sdf.VariabilityVarying
    Sdf.AttributeSpec(prim, name, value_type, variability).default = value


def relate(prim: Sdf.PrimSpec, name: str, targets: Iterable[str]) -> None:
    Sdf.RelationshipSpec(prim, name, custom=False).targetPathList.explicitItems = list(targets)


def quaternion(xyzw: Floats) -> Gf.Quatf:
    x, y, z, w = xyzw.tolist()
    return Gf.Quatf(w, x, y, z)


def put_transform(prim: Sdf.PrimSpec, pose: Pose, scale: Sequence[float] = (1.0, 1.0, 1.0)) -> None:
    """Translate, orient and scale: the three operations that Isaac Lab expects."""
    x, y, z, *imaginary, real = pose.tolist()
    put(prim, "xformOp:translate", Types.Double3, Gf.Vec3d(x, y, z))
    put(prim, "xformOp:orient", Types.Quatd, Gf.Quatd(real, *imaginary))
    put(prim, "xformOp:scale", Types.Double3, Gf.Vec3d(*map(float, scale)))
    put(prim, "xformOpOrder", Types.TokenArray, ["xformOp:translate", "xformOp:orient", "xformOp:scale"], uniform=True)
