"""Writes what a thing is and how it behaves under physics."""

from collections.abc import Mapping

from pxr import Sdf, UsdShade

from botrail_usd.cell.obstacles import Part
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Material
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.core.names import to_identifier
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.reading.parts import SPEC_PREFIX
from botrail_usd.usd.reading.physics import MaterialReader, set_compliance, set_friction_mode

_SPEC_TYPES = {bool: Types.Bool, int: Types.Int64, float: Types.Double, str: Types.String}
_BINDING = "material:binding:physics"


def set_part(editor: Editor, path: Sdf.Path, stated: Mapping[str, object], figures: Mapping[str, object]) -> None:
    write_part(editor.spec(path), stated, figures)


def write_part(spec: Sdf.PrimSpec, stated: Mapping[str, object], figures: Mapping[str, object]) -> None:
    specs.apply_schemas(spec, "BotrailPartAPI")
    specs.set_ours(spec, "part", **stated)
    for key, figure in figures.items():
        name = SPEC_PREFIX + to_identifier(key)
        specs.set_attribute(spec, name, _SPEC_TYPES[type(figure)], figure).custom = True


def copy_part(editor: Editor, path: Sdf.Path, part: Part) -> None:
    stated = {"category": part.category, "manufacturer": part.manufacturer, "model": part.model}
    stated |= {"description": part.description, "catalogId": part.catalog_id, "catalogRevision": part.catalog_revision}
    set_part(editor, path, {key: text for key, text in stated.items() if text}, part.specs)


def remove_part(editor: Editor, path: Sdf.Path) -> None:
    spec = editor.spec(path)
    specs.remove_schema(spec, "BotrailPartAPI")
    for attribute in [a for a in spec.attributes if a.name.startswith(("botrail:part:", SPEC_PREFIX))]:
        spec.RemoveProperty(attribute)


def set_body(editor: Editor, path: Sdf.Path, **settings: bool | float | None) -> None:
    if any(setting is not None for setting in settings.values()):
        spec = editor.spec(path)
        specs.apply_schemas(spec, "BotrailBodyAPI")
        specs.set_ours(spec, "body", **settings)


def set_dynamic(editor: Editor, path: Sdf.Path, dynamic: bool) -> None:
    spec = editor.spec(path)
    prim = editor.document.stage.GetPrimAtPath(path)

    def says(name: str) -> bool:
        return name in spec.attributes or bool(prim and schema.authored(prim, name) is not None)

    if not dynamic:
        specs.remove_schema(spec, "PhysicsRigidBodyAPI")
        set_body(editor, path, fixed=True)
        return
    specs.apply_schemas(spec, "PhysicsRigidBodyAPI")
    for name, wanted in (("physics:kinematicEnabled", False), ("physics:rigidBodyEnabled", True)):
        if says(name):
            specs.set_attribute(spec, name, Types.Bool, wanted)
    if says("botrail:body:fixed"):
        set_body(editor, path, fixed=False)


def set_mass(editor: Editor, path: Sdf.Path, kilograms: float) -> None:
    spec = editor.spec(path)
    specs.apply_schemas(spec, "PhysicsMassAPI")
    specs.set_attribute(spec, "physics:mass", Types.Float, kilograms / editor.space.kilograms)


def set_material(
    editor: Editor,
    path: Sdf.Path,
    friction: float | None,
    restitution: float | None,
    stiffness: float | None = None,
    damping: float | None = None,
) -> None:
    """Binds a material with these figures and, for the rest, those that the prim has now.

    Materials are named by their figures, so a thousand like cartons share one, and changing one changes no other.
    """
    now = _present_material(editor, path)
    friction = now.friction if friction is None else friction
    restitution = now.restitution if restitution is None else restitution
    stiffness = now.stiffness if stiffness is None else stiffness
    if damping and not stiffness:
        raise BotrailError(f"{path}: contact_damping is {damping:g} on a rigid surface. Give contact_stiffness too")
    damping = (now.damping or 0.0) if damping is None else damping
    name = f"friction_{friction:g}_restitution_{restitution:g}"
    if now.density != Material().density:
        name += f"_density_{now.density:g}"
    if stiffness:
        name += f"_stiffness_{stiffness:g}_damping_{damping:g}"
    if now.friction_mode != Material().friction_mode:
        name += f"_{now.friction_mode}"
    material = editor.scope(editor.name_index.root, "Materials").AppendChild(to_identifier(name.replace(".", "p")))
    spec = editor.spec(path)
    if editor.type_of(material) is None:
        figures = {"staticFriction": friction, "dynamicFriction": friction, "restitution": restitution}
        if now.density != Material().density:
            figures["density"] = now.density * editor.space.metres**3 / editor.space.kilograms
        created = editor.define(material, "Material", "PhysicsMaterialAPI", folder_type="Scope")
        for key, figure in figures.items():
            specs.set_attribute(created, f"physics:{key}", Types.Float, figure)
        set_friction_mode(created, now.friction_mode)
        if stiffness:
            set_compliance(created, stiffness / editor.space.kilograms, damping / editor.space.kilograms)
    specs.apply_schemas(spec, UsdShade.Tokens.MaterialBindingAPI)
    specs.set_targets(spec, _BINDING, [material])


def _present_material(editor: Editor, path: Sdf.Path) -> Material:
    # The composed stage lacks the bindings and the prims that were made in this change block.
    if any(editor.has_opinion(above, _BINDING) for above in path.GetPrefixes()):
        editor.document.recompose()
    while not (prim := editor.document.stage.GetPrimAtPath(path)):
        path = path.GetParentPath()
    return MaterialReader(editor.space).of(prim)
