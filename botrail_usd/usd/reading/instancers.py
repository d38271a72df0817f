"""The instances of a PointInstancer, and the plain prims that can take its place."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.errors import BotrailError
from botrail_usd.limits import MAX_INSTANCES
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.core.names import to_identifier
from botrail_usd.usd.core.units import local_matrix

INSTANCER = "PointInstancer"
# Prototypes are often kept below an `over` or a `class`, where the usual traversal finds nothing.
PROTOTYPE_CHILDREN = Usd.TraverseInstanceProxies(Usd.PrimIsActive & Usd.PrimIsLoaded & Usd.PrimHasDefiningSpecifier)
_NOW = Usd.TimeCode.EarliestTime()


class Instance(NamedTuple):
    """`matrix` takes the place of the prototype's own transform, below the instancer."""

    identifier: str
    prototype: Usd.Prim
    matrix: Gf.Matrix4d


def instances_of(prim: Usd.Prim) -> list[Instance]:
    """Each is named by its index. Those that are inactive, invisible or scaled to nothing are left out."""
    where, instancer = prim.GetPath(), UsdGeom.PointInstancer(prim)
    chosen = schema.authored(prim, "protoIndices") or []
    if not len(chosen):
        return []
    if len(chosen) > MAX_INSTANCES:
        raise BotrailError(
            f"{where}: it has {len(chosen):,} instances, and the limit is {MAX_INSTANCES:,}; "
            "if it is only for show, switch it off with set_obstacle_enabled"
        )
    prototypes = prototypes_of(prim)
    if min(chosen) < 0 or max(chosen) >= len(prototypes):
        raise BotrailError(f"{where}: protoIndices must each pick one of its {len(prototypes)} prototypes")
    for name in ("positions", "orientations", "orientationsf", "scales", "ids"):
        count = len(schema.authored(prim, name) or [])
        if count != len(chosen) and (count or name == "positions"):
            raise BotrailError(f"{where}: it has {len(chosen)} protoIndices and {count} {name}; give one for each")
    own = [local_matrix(prototype) for prototype in prototypes]
    shown = instancer.ComputeMaskAtTime(_NOW) or [True] * len(chosen)
    return [
        Instance(to_identifier(str(index)), prototypes[choice], own[choice] * matrix)
        for index, (choice, matrix, is_shown) in enumerate(zip(chosen, _matrices(prim), shown, strict=True))
        if is_shown and matrix.GetDeterminant3() and prototypes[choice].IsActive()
    ]


def prototypes_of(prim: Usd.Prim) -> list[Usd.Prim]:
    paths = schema.targets(prim, "prototypes")
    for path in paths:
        if not prim.GetStage().GetPrimAtPath(path):
            raise BotrailError(f"{prim.GetPath()}: its prototype {path} is not on the stage; correct `prototypes`")
    return [prim.GetStage().GetPrimAtPath(path) for path in paths]


def expand(prim: Usd.Prim, spec: Sdf.PrimSpec) -> None:
    """Makes the instancer, through its `spec`, an Xform of references to its prototypes, which looks the same."""
    instances, kept = instances_of(prim), [child.GetName() for child in prim.GetChildren()]
    with Sdf.ChangeBlock():
        spec.typeName = "Xform"
        for name in (*UsdGeom.PointInstancer.GetSchemaAttributeNames(False), "prototypes", "extent"):
            if name in spec.properties:
                spec.RemoveProperty(spec.properties[name])
        # What lies below an instancer is not drawn, and neither is a class.
        for name in kept:
            Sdf.CreatePrimInLayer(spec.layer, spec.path.AppendChild(name)).specifier = Sdf.SpecifierClass
        for identifier, prototype, matrix in instances:
            type_name = prototype.GetTypeName() if prototype.IsA(UsdGeom.Xformable) else "Xform"
            child = specs.define(spec.layer, spec.path.AppendChild(identifier), type_name)
            child.referenceList.Prepend(Sdf.Reference(primPath=prototype.GetPath()))
            if not prototype.IsA(UsdGeom.Boundable):
                child.instanceable = True
            specs.set_transform(child, matrix)


def make_plain(stage: Usd.Stage, path: Sdf.Path) -> None:
    """Makes `path` a prim of its own, on a stage that is ours to change and outside any change block."""
    for above in path.GetParentPath().GetPrefixes():
        if (prim := stage.GetPrimAtPath(above)).IsInstance():
            prim.SetInstanceable(False)
        if prim.GetTypeName() == INSTANCER:
            expand(prim, Sdf.CreatePrimInLayer(stage.GetRootLayer(), above))


def _matrices(prim: Usd.Prim) -> Iterator[Gf.Matrix4d]:
    """USD's own computation does not normalise half-precision orientations, and so changes sizes and masses."""
    turns = schema.authored(prim, "orientationsf") or schema.authored(prim, "orientations") or repeat(Gf.Quatd(1))
    scales = schema.authored(prim, "scales") or repeat(Gf.Vec3d(1))
    for position, turn, scale in zip(schema.authored(prim, "positions"), turns, scales, strict=False):
        rigid = Gf.Matrix4d().SetRotate(Gf.Quatd(turn).GetNormalized()).SetTranslateOnly(Gf.Vec3d(position))
        yield Gf.Matrix4d().SetScale(Gf.Vec3d(scale)) * rigid
