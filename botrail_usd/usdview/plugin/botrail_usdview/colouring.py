"""Colours the plan's rows, in an anonymous layer that hangs below the session layer while it is on."""

import colorsys
from collections.abc import Iterator

from pxr import Sdf, Usd, UsdGeom, UsdShade

from botrail_usdview.bake_metadata import PlanEntry

Colour = tuple[float, float, float]

_KINDS = {"dynamic": (0.95, 0.6, 0.2), "robot": (0.3, 0.6, 0.95)}
_STILL = (0.6, 0.62, 0.65)
_GOLDEN_RATIO = 0.618034
_GAMMA = 2.2


def row_colours(plan: list[PlanEntry], by: str) -> list[Colour]:
    if by == "kind":
        return [_KINDS.get(row.kind, _STILL) for row in plan]
    return [colorsys.hsv_to_rgb(index * _GOLDEN_RATIO % 1, 0.65, 0.9) for index in range(len(plan))]


class Colouring:
    def __init__(self, stage: Usd.Stage, plan: list[PlanEntry], colours: list[Colour]) -> None:
        self._session, self._layer = stage.GetSessionLayer(), Sdf.Layer.CreateAnonymous("bake-colours")
        self._had_sublayers = self._session.pseudoRoot.HasInfo("subLayers")
        # Authoring on a stage of its own spares usdview a redraw for each edit.
        scratch = Usd.Stage.Open(self._layer)
        members = {path for row in plan for path in row.paths}
        for index, (row, colour) in enumerate(zip(plan, colours, strict=True)):
            material = _material(scratch, f"/Bake/Colours/row_{index}", colour)
            for path in (path for member in row.paths for path in _surfaces(stage, member, members)):
                binding = UsdShade.MaterialBindingAPI.Apply(scratch.OverridePrim(path))
                for purpose in (UsdShade.Tokens.allPurpose, UsdShade.Tokens.preview):
                    binding.Bind(material, UsdShade.Tokens.strongerThanDescendants, purpose)
        self._session.subLayerPaths.insert(0, self._layer.identifier)

    def remove(self) -> None:
        if not self._session:
            return
        self._session.subLayerPaths.remove(self._layer.identifier)
        if not (self._had_sublayers or self._session.subLayerPaths):
            for key in ("subLayers", "subLayerOffsets"):
                self._session.pseudoRoot.ClearInfo(key)


def _surfaces(stage: Usd.Stage, member: Sdf.Path, members: set[Sdf.Path]) -> Iterator[Sdf.Path]:
    """The prims that take a member's colour. An instance takes it as a whole, and a sensor keeps its own."""
    top = stage.GetPrimAtPath(member)
    if not top:
        return
    while top.IsInstanceProxy():
        top = top.GetParent()
    prims = iter(Usd.PrimRange(top))
    for prim in prims:
        if prim != top and prim.GetPath() in members:
            prims.PruneChildren()
        elif prim.IsInstance() or (prim.IsA(UsdGeom.Gprim) and not _changes_colour(prim)):
            yield prim.GetPath()


def _changes_colour(prim: Usd.Prim) -> bool:
    return bool(UsdGeom.Gprim(prim).GetDisplayColorAttr().ValueMightBeTimeVarying())


def _material(stage: Usd.Stage, path: str, colour: Colour) -> UsdShade.Material:
    material, shader = UsdShade.Material.Define(stage, path), UsdShade.Shader.Define(stage, f"{path}/Surface")
    shader.CreateIdAttr("UsdPreviewSurface")
    shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(tuple(part**_GAMMA for part in colour))
    material.CreateSurfaceOutput().ConnectToSource(shader.ConnectableAPI(), "surface")
    return material
