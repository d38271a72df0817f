"""Warnings about the assets that a stage is assembled from."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pxr import Gf, Pcp, Sdf, Usd, UsdGeom

from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.units import BadTransform, StageSpace
from botrail_usd.usd.stage.opening import muffled
from botrail_usd.usd.stage.url_map import UrlMap, as_url

_ARCS = (Pcp.ArcTypeReference, Pcp.ArcTypePayload)
_UP = {"Y": Gf.Vec3d(0, 1, 0), "Z": Gf.Vec3d(0, 0, 1)}


def asset_warnings(prims: Iterable[Usd.Prim], space: StageSpace) -> Iterator[Finding]:
    shaders = []
    for prim in prims:
        if prim.GetTypeName() == "Mesh" and not (
            schema.authored(prim, "points") and schema.authored(prim, "faceVertexIndices")
        ):
            yield finding_of(
                "missing-mesh", prim.GetPath(), "the mesh has no points or no faces, so nothing collides with it"
            )
        if prim.GetTypeName() == "Shader":
            shaders.append(prim)
        if prim.HasAuthoredReferences() or prim.HasAuthoredPayloads():
            # A transform that cannot be computed is reported when the prim is read.
            with suppress(BadTransform):
                yield from _uncorrected_units(prim, space)
    yield from _missing_files(shaders)


def _missing_files(shaders: list[Usd.Prim]) -> Iterator[Finding]:
    missing = [(shader, name, path) for shader in shaders for name, path in _unresolved_inputs(shader)]
    urls = [url for _, _, path in missing if (url := as_url(path))]
    cures = UrlMap.of(shaders[0].GetStage()).explain(urls) if urls else {}
    for shader, name, path in missing:
        text = f"{name}: {cures[url]}" if (url := as_url(path)) else f"{name} is {path}, which is not there"
        yield finding_of("missing-asset", shader.GetPath(), text)


def _unresolved_inputs(shader: Usd.Prim) -> Iterator[tuple[str, str]]:
    for attribute in shader.GetAuthoredAttributes():
        asset = attribute.Get() if attribute.GetName().startswith("inputs:") else None
        if isinstance(asset, Sdf.AssetPath) and asset.path and not asset.resolvedPath and "<UDIM>" not in asset.path:
            yield attribute.GetName(), asset.path


def _uncorrected_units(prim: Usd.Prim, space: StageSpace) -> Iterator[Finding]:
    """USD composes numbers as they are. An asset that states no units, or is already scaled or turned, is let be."""
    if not any(below.IsA(UsdGeom.Gprim) for below in walk(prim)):
        return
    stage, matrix = prim.GetStage(), space.stage_matrix(prim)
    # The query composes the prim again, and would repeat each missing reference.
    with muffled():
        arcs = Usd.PrimCompositionQuery(prim).GetCompositionArcs()
    layers = dict.fromkeys(arc.GetTargetLayer() for arc in arcs if arc.GetArcType() in _ARCS and not arc.IsAncestral())
    for layer in layers:
        stated, name = layer.pseudoRoot, Path(layer.realPath).name or "an asset"
        metres = stated.GetInfo("metersPerUnit") if stated.HasInfo("metersPerUnit") else space.metres
        if not math.isclose(metres, space.metres, rel_tol=1e-4) and math.isclose(
            abs(matrix.GetDeterminant3()), 1, rel_tol=1e-4
        ):
            units = f"{name} has metersPerUnit {metres:g} and the stage {space.metres:g}"
            text = f"{units}, so it is {space.metres / metres:g} times its size"
            yield finding_of("unit-mismatch", prim.GetPath(), text)
        up, stage_up = stated.GetInfo("upAxis") if stated.HasInfo("upAxis") else None, UsdGeom.GetStageUpAxis(stage)
        if {up, stage_up} == _UP.keys() and matrix.TransformDir(_UP[stage_up]).GetNormalized() * _UP[stage_up] > 0.999:
            text = f"{name} has {up} up and the stage {stage_up}, so it lies on its side"
            yield finding_of("unit-mismatch", prim.GetPath(), text)
