"""What each body looks like, as plain triangles with a colour, for renderers that do not read USD."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

from botrail_usd.folding.additions import ADDED
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.shapes import Box, Collider, Material
from botrail_usd.geometry.transforms import Floats, Ints, Pose, compose, relative, transform_points
from botrail_usd.usd.core.name_index import KIND_OF_SCHEMA
from botrail_usd.usd.core.names import GEOMETRY_CHILD
from botrail_usd.usd.core.schema import applied_schemas, authored
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.faces import mesh_triangles
from botrail_usd.usd.reading.instancers import make_plain
from botrail_usd.usd.reading.shapes import SOLID_TYPES, read_collider
from botrail_usd.usd.stage.stage_copy import StageCopy

Rgb = tuple[float, float, float]

_PLAIN: Rgb = (0.45, 0.45, 0.45)
_NOW = Usd.TimeCode.EarliestTime()
# UsdPreviewSurface's inputs, then those of NVIDIA's OmniPBR.
_COLOR_INPUTS = ("inputs:diffuseColor", "inputs:diffuse_color_constant")


@dataclass(frozen=True, eq=False)
class RenderMesh:
    """`vertices` are in the frame of the body numbered `frame`. `color` is linear; textures are not read."""

    name: str
    frame: int
    vertices: Floats
    faces: Ints
    color: Rgb
    opacity: float
    smooth: bool


def read_render_meshes(
    source: StageCopy, fold: Fold, skipped: Container[int] = (), original: Usd.Stage | None = None
) -> list[RenderMesh]:
    """Those of all bodies but the `skipped`. An `original` that is still as it was copied is quicker to read."""
    has_every_prim = original and all(original.GetPrimAtPath(node.path) for node in fold.cell.tree.nodes)
    stage = original if original and has_every_prim else opened_with_every_prim(source, fold)
    space, render_meshes = StageSpace(stage), []
    for body, name, pose, gprim in body_gprims(stage, fold, space):
        if body in skipped:
            continue
        shown = UsdGeom.Imageable(gprim)
        if shown.ComputePurpose() in ("guide", "proxy") or shown.ComputeVisibility(_NOW) == "invisible":
            continue
        placement, kind = space.placement(gprim), gprim.GetTypeName()
        in_body = relative(pose, placement.pose)
        if kind in ("Mesh", "TetMesh"):
            points, faces = mesh_triangles(gprim)
            faces = faces[:, ::-1].copy() if placement.is_mirrored else faces
            vertices, smooth = transform_points(in_body, points @ placement.stretch.T), False
        elif (
            kind in SOLID_TYPES
            and kind != "NurbsPatch"
            and (solid := read_collider(gprim, kind, placement, Material()))
        ):
            vertices, faces, smooth = _triangles(solid, in_body)
        else:
            continue
        if len(faces):
            render_meshes.append(RenderMesh(name, body, vertices, faces, *_surface(gprim), smooth))
    for body, unit in enumerate(fold.units):
        node = fold.cell.tree.nodes[unit.roots[0]]
        if node.path.startswith(f"{ADDED}/") and node.collider:
            vertices, faces, smooth = _triangles(node.collider, relative(unit.pose, node.pose))
            render_meshes.append(RenderMesh(node.name, body, vertices, faces, _PLAIN, 1.0, smooth))
    return render_meshes


def opened_with_every_prim(source: StageCopy, fold: Fold) -> Usd.Stage:
    """A point instancer's instances become prims."""
    stage = source.opened()
    for node in fold.cell.tree.nodes:
        if not (node.path.startswith(f"{ADDED}/") or stage.GetPrimAtPath(node.path)):
            make_plain(stage, Sdf.Path(node.path))
    return stage


def body_gprims(stage: Usd.Stage, fold: Fold, space: StageSpace) -> Iterator[tuple[int, str, Pose, Usd.Prim]]:
    """Each gprim of each body: the body's number, the obstacle's or link's name, and where the stage has the body."""
    for body, unit in enumerate(fold.units):
        for node in (fold.cell.tree.nodes[member] for member in unit.members):
            if prim := stage.GetPrimAtPath(node.path):
                yield body, node.name, unit.pose, prim if prim.IsA(UsdGeom.Gprim) else prim.GetChild(GEOMETRY_CHILD)
    for name, robot in fold.cell.robots.items():
        links = {link.path for link in robot.model.links}
        for body, link in enumerate(robot.model.links, start=fold.first_link[name]):
            prim = stage.GetPrimAtPath(link.path)
            for gprim in _gprims_of_link(prim, links):
                yield body, fold.body_names[body], space.pose(prim), gprim


def _gprims_of_link(prim: Usd.Prim, links: set[str]) -> Iterator[Usd.Prim]:
    if prim.IsA(UsdGeom.Gprim) and all(KIND_OF_SCHEMA.get(name, "robot") == "robot" for name in applied_schemas(prim)):
        yield prim
    for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        if str(child.GetPath()) not in links:
            yield from _gprims_of_link(child, links)


def _triangles(solid: Collider, in_body: Pose) -> tuple[Floats, Ints, bool]:
    points, faces = triangulate(solid.shape)
    return transform_points(compose(in_body, solid.pose), points), faces, not isinstance(solid.shape, Box)


def _surface(gprim: Usd.Prim) -> tuple[Rgb, float]:
    primvars = UsdGeom.PrimvarsAPI(gprim)
    colors, opacities = (
        primvars.FindPrimvarWithInheritance(name).Get(_NOW) for name in ("displayColor", "displayOpacity")
    )
    color, opacity = np.mean(colors, axis=0) if colors else _PLAIN, opacities[0] if opacities else 1.0
    if material := UsdShade.MaterialBindingAPI(gprim).ComputeBoundMaterial()[0]:
        for prim in Usd.PrimRange(material.GetPrim(), Usd.TraverseInstanceProxies()):
            stated = (authored(prim, name) for name in _COLOR_INPUTS)
            color = next((value for value in stated if isinstance(value, Gf.Vec3f)), color)
            opacity = value if isinstance(value := authored(prim, "inputs:opacity"), float) else opacity
    red, green, blue = map(float, color)
    return (red, green, blue), float(opacity)
