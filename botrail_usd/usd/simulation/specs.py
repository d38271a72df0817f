"""Children and poses for the simulation stage, each written in constant time however many siblings there are."""

from collections.abc import Sequence

from pxr import Gf, Sdf

from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.usd.core.names import to_identifier
from botrail_usd.usd.core.specs import Types, set_attribute


def define_child(parent: Sdf.PrimSpec, name: str, type_name: str, schemas: Sequence[str] = ()) -> Sdf.PrimSpec:
    prim = Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, type_name)
    if schemas:
        prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=schemas))
    return prim


def scope(parent: Sdf.PrimSpec, name: str) -> Sdf.PrimSpec:
    return parent.nameChildren.get(name) or define_child(parent, name, "Scope")


def prim_name(name: str, *, ascii_only: bool = True) -> str:
    """The path patterns of PhysX need it to be ASCII."""
    return to_identifier(name, ascii_only=ascii_only) or "_"


def free_name(parent: Sdf.PrimSpec, name: str, *, ascii_only: bool = True) -> str:
    """`name` as a prim name that no child of `parent` has."""
    base = candidate = prim_name(name, ascii_only=ascii_only)
    count = 1
    while parent.layer.GetPrimAtPath(parent.path.AppendChild(candidate)):
        count += 1
        candidate = f"{base}_{count}"
    return candidate


def quaternion(xyzw: Floats) -> Gf.Quatf:
    x, y, z, w = xyzw.tolist()
    return Gf.Quatf(w, x, y, z)


def put_transform(prim: Sdf.PrimSpec, pose: Pose, scale: Sequence[float] = (1.0, 1.0, 1.0)) -> None:
    """Translate, orient and scale: the three operations that Isaac Lab expects."""
    x, y, z, *imaginary, real = pose.tolist()
    set_attribute(prim, "xformOp:translate", Types.Double3, Gf.Vec3d(x, y, z))
    set_attribute(prim, "xformOp:orient", Types.Quatd, Gf.Quatd(real, *imaginary))
    set_attribute(prim, "xformOp:scale", Types.Double3, Gf.Vec3d(*map(float, scale)))
    set_attribute(
        prim, "xformOpOrder", Types.TokenArray, ["xformOp:translate", "xformOp:orient", "xformOp:scale"], uniform=True
    )
