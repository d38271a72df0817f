"""Writes obstacles and frames."""

from collections.abc import Sequence

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, Vt

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.geometry.shapes import Box, Cylinder, Sphere
from botrail_usd.geometry.transforms import Floats, Pose, compose, relative
from botrail_usd.usd.authoring import contacts
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.names import GEOMETRY_CHILD
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.core.units import Placement, resets_stack
from botrail_usd.usd.reading.mesh_files import MeshPart, load_mesh
from botrail_usd.usd.reading.shapes import SOLID_TYPES
from botrail_usd.usd.reading.tree import is_equipment

Color = Sequence[float] | None
# What an obstacle keeps on itself when its geometry moves to the reserved child.
_OWN_PROPERTIES = ("botrail:", "physics:", "physx", "material:binding", "xformOp", "visibility")
_BINDING_RELATIONSHIPS = ("botrail:", "physics:body", "material:binding:physics")
_SHAPE_PROPERTIES = ("physics:collisionEnabled", "physics:approximation")


def add_primitive(editor: Editor, name: str, shape: Box | Sphere | Cylinder, pose: Pose, color: Color) -> None:
    unit = editor.space.metres
    if isinstance(shape, Box):
        spec = _define_solid(editor, name, "Cube", pose, np.array(shape.size) / unit, color)
        shape_as_unit_cube(spec)
        return
    spec = _define_solid(editor, name, type(shape).__name__, pose, np.ones(3), color)
    half = np.full(3, shape.radius / unit)
    specs.set_attribute(spec, "radius", Types.Double, half[0])
    if isinstance(shape, Cylinder):
        specs.set_attribute(spec, "height", Types.Double, shape.length / unit)
        half[2] = shape.length / unit / 2
    specs.set_extent(spec, -half, half)


def shape_as_unit_cube(spec: Sdf.PrimSpec) -> None:
    specs.set_attribute(spec, "size", Types.Double, 1.0)
    specs.set_extent(spec, (-0.5, -0.5, -0.5), (0.5, 0.5, 0.5))


def add_mesh(editor: Editor, name: str, file: PathLike, pose: Pose, scale: Floats, color: Color) -> None:
    """The triangles go into the stage, so that it needs no other file."""
    parts = load_mesh(file)
    set_triangles(_define_solid(editor, name, "Mesh", pose, scale / editor.space.metres, None), parts, color)


def set_triangles(spec: Sdf.PrimSpec, parts: Sequence[MeshPart], color: Color = None) -> None:
    """Without a `color`, the parts keep their own."""
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    faces = np.vstack([part.faces + start for part, start in zip(parts, starts, strict=False)])
    if first := color or next(filter(None, (part.color for part in parts)), None):
        specs.set_color(spec, first)
    specs.set_mesh(spec, np.vstack([part.vertices for part in parts]), faces)
    if color is None and len(parts) > 1 and all(part.color is not None for part in parts):
        by_face = np.vstack([np.tile(np.array(part.color)[:3], (len(part.faces), 1)) for part in parts])
        colors = Vt.Vec3fArray.FromNumpy(by_face.astype(np.float32))
        specs.set_attribute(spec, "primvars:displayColor", Types.Color3fArray, colors).SetInfo(
            "interpolation", "uniform"
        )


def add_frame(editor: Editor, name: str, pose: Pose) -> None:
    path = editor.name_index.obstacle_path(name)
    if _is_plain_group(editor, path):
        _stand_group_at(editor, path, pose, _frames_in_use(editor))
        return
    if editor.type_of(path) is not None:
        raise BotrailError(f"the name {name!r} is taken by {path}; choose another, or remove that first")
    if (parent := editor.document.stage.GetPrimAtPath(path.GetParentPath())) and is_equipment(parent):
        _refuse_hiding_place(editor, parent.GetPath())
    _make_room_below(editor, path.GetParentPath())
    editor.define(path, "Xform")
    editor.place(path, pose)


def add_group(editor: Editor, name: str, pose: Pose, *, is_cell: bool = False) -> Sdf.PrimSpec:
    """A new group with a pose of its own. One that `is_cell` takes the devices whose names start with its name."""
    path = editor.name_index.obstacle_path(name)
    make_way(editor, name, path)
    spec = editor.define(path, "Xform")
    editor.place(path, pose)
    if is_cell:
        specs.apply_schemas(spec, "BotrailCellAPI")
        editor.name_index.cells.add(path)
    return spec


def make_way(editor: Editor, name: str, path: Sdf.Path) -> None:
    """Prepares for new geometry at `path`, which must be free."""
    if editor.type_of(path) is not None:
        raise BotrailError(f"the name {name!r} is taken by {path}; choose another, or remove that first")
    _refuse_hiding_place(editor, path.GetParentPath())
    _make_room_below(editor, path.GetParentPath())


def set_pose(editor: Editor, path: Sdf.Path, now: Pose, wanted: Pose) -> None:
    """A group with no transform of its own gets one at `now`, so that it reports the pose that it was given."""
    if _is_plain_group(editor, path) and path not in (in_use := _frames_in_use(editor)):
        _stand_group_at(editor, path, now, in_use)
    move(editor, path, now, wanted)


def move(editor: Editor, path: Sdf.Path, now: Pose, wanted: Pose) -> None:
    """Moves a prim rigidly, with all below it, so that what stands at `now` comes to stand at `wanted`."""
    editor.document.recompose()
    space, matrix = editor.space, editor.stage_matrix(path)
    pose = Placement(matrix * space.world_from_stage, path).pose
    stretch = matrix * space.to_stage(pose).GetInverse()
    moved = stretch * space.to_stage(compose(wanted, relative(now, pose)))
    detached = [prim.GetPath() for prim in walk(editor.prim(path)) if resets_stack(prim) and prim.GetPath() != path]
    for below in detached:
        editor.set_stage_matrix(below, editor.stage_matrix(below) * matrix.GetInverse() * moved)
    editor.set_stage_matrix(path, moved)
    editor.document.recompose()


def remove(editor: Editor, path: Sdf.Path) -> None:
    """Refuses while something else on the stage has a relationship to the prim, or to one below it."""
    if path == editor.name_index.root:
        raise BotrailError(f"{path} is the cell itself, and cannot be removed")
    for prim in walk(editor.prim(Sdf.Path.absoluteRootPath)):
        if prim.GetPath().HasPrefix(path) or not (schema.applied_schemas(prim) or prim.GetTypeName().endswith("Joint")):
            continue
        for relationship in prim.GetAuthoredRelationships():
            if not relationship.GetName().startswith(_BINDING_RELATIONSHIPS):
                continue
            used = [target for target in relationship.GetTargets() if target.HasPrefix(path)]
            if used and not relationship.GetName().startswith(("botrail:sensor:watch", "botrail:contact:")):
                raise BotrailError(f"{path} is used by {prim.GetPath()} ({relationship.GetName()}); remove that first")
    for watcher in editor.name_index.paths["sensor"].values():
        for name in ("botrail:sensor:watch", "botrail:sensor:watchRobots"):
            watched = schema.targets(editor.prim(watcher), name)
            if any(target.HasPrefix(path) for target in watched):
                specs.set_targets(editor.spec(watcher), name, [kept for kept in watched if not kept.HasPrefix(path)])
    contacts.forget(editor, path)
    editor.remove(path)


def remove_obstacle(editor: Editor, path: Sdf.Path) -> None:
    """A group that shares its scope with robots, sensors or programs loses only its obstacles."""
    name_index = editor.name_index
    things = {thing for things in name_index.paths.values() for thing in things.values()}
    if editor.type_of(path) != "Scope" or path in name_index.cells or all(t.GetParentPath() != path for t in things):
        remove(editor, path)
        return
    for member in [child.GetPath() for child in editor.prim(path).GetChildren()]:
        if member not in things:
            remove(editor, member)


def _define_solid(editor: Editor, name: str, type_name: str, pose: Pose, scale: Floats, color: Color) -> Sdf.PrimSpec:
    path = editor.name_index.obstacle_path(name)
    # Refuses a size that a transform cannot hold, before anything is written.
    Placement(Gf.Matrix4d().SetScale(Gf.Vec3d(*scale)), path)
    if _is_plain_group(editor, path):
        _stand_group_at(editor, path, pose, _frames_in_use(editor))
        path = path.AppendChild(GEOMETRY_CHILD)
    else:
        make_way(editor, name, path)
    spec = editor.define(path, type_name)
    editor.place(path, pose, scale)
    if color is not None:
        specs.set_color(spec, color)
    return spec


def _is_plain_group(editor: Editor, path: Sdf.Path) -> bool:
    if editor.type_of(path) != "Xform" or editor.type_of(path.AppendChild(GEOMETRY_CHILD)) is not None:
        return False
    return path != editor.name_index.root and not schema.authored(editor.prim(path), "xformOpOrder")


def _stand_group_at(editor: Editor, path: Sdf.Path, pose: Pose, in_use: set[Sdf.Path]) -> None:
    """Gives a group a transform of its own, leaving its members where they are."""
    members = {member: editor.stage_matrix(member) for member in _placeable_children(editor, path, in_use)}
    editor.place(path, pose)
    editor.document.recompose()
    for member, matrix in members.items():
        editor.set_stage_matrix(member, matrix)
    editor.document.recompose()


def _frames_in_use(editor: Editor) -> set[Sdf.Path]:
    """The prims whose frame matters even if they have no transform: robots, equipment and jointed bodies."""
    paths = {path for things in editor.name_index.paths.values() for path in things.values()}
    paths -= set(editor.name_index.paths["pattern"].values())
    for prim in walk(editor.prim(Sdf.Path.absoluteRootPath)):
        paths.update(*(schema.targets(prim, name) for name in ("physics:body0", "physics:body1")))
        if schema.authored(prim, "physics:centerOfMass") is not None:
            paths.add(prim.GetPath())
    return paths


def _placeable_children(editor: Editor, path: Sdf.Path, in_use: set[Sdf.Path]) -> list[Sdf.Path]:
    """A folder has no transform to correct, and giving it one would change the pose that it reports."""
    found = []
    for child in editor.prim(path).GetFilteredChildren(Usd.TraverseInstanceProxies()):
        has_children = bool(child.GetFilteredChildren(Usd.TraverseInstanceProxies()))
        is_folder = child.GetTypeName() == "Xform" and has_children and child.GetPath() not in in_use
        if child.IsA(UsdGeom.Xformable) and (schema.authored(child, "xformOpOrder") or not is_folder):
            found.append(child.GetPath())
        else:
            found += _placeable_children(editor, child.GetPath(), in_use)
    return found


def _refuse_hiding_place(editor: Editor, parent: Sdf.Path) -> None:
    """Geometry below a zone, a program, a guide or a robot's link would never be read as an obstacle."""
    robots = editor.name_index.paths["robot"].values()
    for path in parent.GetPrefixes():
        if prim := editor.document.stage.GetPrimAtPath(path):
            is_link = "PhysicsRigidBodyAPI" in schema.applied_schemas(prim) and any(map(path.HasPrefix, robots))
            if is_link or is_equipment(prim) or schema.authored(prim, "purpose") == "guide":
                raise BotrailError(f"{path} is no obstacle or group, and cannot hold one; choose another name")


def _make_room_below(editor: Editor, path: Sdf.Path) -> None:
    """A gprim may not hold gprims, so one that gets a child becomes an Xform with the reserved geometry child."""
    while (type_name := editor.type_of(path)) is None:
        path = path.GetParentPath()
    if type_name not in SOLID_TYPES:
        return
    matrix, space = editor.stage_matrix(path), editor.space
    spec = editor.spec(path)
    if path not in editor.document.created and len(editor.prim(path).GetPrimStack()) > 1:
        raise BotrailError(f"{path} is a {type_name} of another layer, and cannot hold other obstacles")
    child = editor.define(path.AppendChild(GEOMETRY_CHILD), type_name)
    for prop in list(spec.properties):
        if prop.name in _SHAPE_PROPERTIES or not prop.name.startswith(_OWN_PROPERTIES):
            Sdf.CopySpec(spec.layer, prop.path, spec.layer, child.path.AppendProperty(prop.name))
            spec.RemoveProperty(prop)
    for api in ("PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"):
        if api in spec.GetInfo("apiSchemas").GetAddedOrExplicitItems():
            specs.remove_schema(spec, api)
            specs.apply_schemas(child, api)
    spec.typeName = "Xform"
    editor.document.created[path] = ("Xform", Gf.Matrix4d(1))
    editor.place(path, Placement(matrix * space.world_from_stage, path).pose)
    editor.set_stage_matrix(path.AppendChild(GEOMETRY_CHILD), matrix)
