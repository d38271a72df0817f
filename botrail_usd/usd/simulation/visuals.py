"""Dresses the simulation stage's bodies in the cell's own geometry and materials."""

from pxr import Sdf, Usd, UsdGeom, UsdShade

from botrail_usd.geometry.transforms import Pose
from botrail_usd.usd.core.names import GEOMETRY_CHILD
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute, set_targets
from botrail_usd.usd.core.units import StageSpace, pose_matrix
from botrail_usd.usd.simulation.copying import copy_attributes, copy_network, copy_prim
from botrail_usd.usd.simulation.specs import scope


class VisualWriter:
    def __init__(self, root: Sdf.PrimSpec, space: StageSpace) -> None:
        self._root, self._space = root, space
        self._looks: dict[Sdf.Path, Sdf.Path] = {}

    def write(self, gprim: Usd.Prim, body: Sdf.PrimSpec, world_from_body: Pose) -> None:
        """`world_from_body` is where the cell's stage has the body. Guides and what is invisible are left out."""
        imageable = UsdGeom.Imageable(gprim)
        purpose = imageable.ComputePurpose()
        if purpose == "guide" or imageable.ComputeVisibility(Usd.TimeCode.EarliestTime()) == "invisible":
            return
        name = (gprim.GetParent() if gprim.GetName() == GEOMETRY_CHILD else gprim).GetName()
        in_world = self._space.stage_matrix(gprim) * self._space.world_from_stage
        spec = copy_prim(gprim, scope(body, "Visuals"), name, in_world * pose_matrix(world_from_body).GetInverse())
        for stale in [attribute for attribute in spec.attributes if attribute.name.startswith("botrail:")]:
            spec.RemoveProperty(stale)
        if purpose != "default":
            set_attribute(spec, "purpose", Types.Token, purpose, uniform=True)
        inherited = UsdGeom.PrimvarsAPI(gprim).FindPrimvarsWithInheritance()
        copy_attributes((primvar.GetAttr() for primvar in inherited if primvar.GetName() not in spec.attributes), spec)
        self._bind(gprim, spec)
        for subset in gprim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
            if subset.IsA(UsdGeom.Subset):
                self._bind(subset, copy_prim(subset, spec, subset.GetName()))

    def _bind(self, prim: Usd.Prim, spec: Sdf.PrimSpec) -> None:
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
        if not material:
            return
        old = material.GetPath()
        if old not in self._looks:
            look = copy_prim(material.GetPrim(), scope(self._root, "Looks"), old.name)
            new = self._looks[old] = look.path
            copy_network(
                material.GetPrim(), look, lambda path: path.ReplacePrefix(old, new) if path.HasPrefix(old) else None
            )
        apply_schemas(spec, "MaterialBindingAPI")
        set_targets(spec, "material:binding", [self._looks[old]])
