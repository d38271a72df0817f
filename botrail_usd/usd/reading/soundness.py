"""What is wrong with a stage as a whole, and the slips in a hand-written one that USD passes over in silence."""

from collections.abc import Iterator

from pxr import Sdf, Usd, UsdGeom

from botrail_usd.checks.findings import Finding, finding_of, prim_named_by
from botrail_usd.errors import suggestion
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import NameIndex
from botrail_usd.usd.reading.near_misses import near_misses
from botrail_usd.usd.reading.parts import SPEC_PREFIX
from botrail_usd.usd.reading.prim_scan import PrimScan, Traits
from botrail_usd.usd.reading.sensors import is_shaped_trigger
from botrail_usd.usd.stage.opening import composition_faults

_TYPES_THAT_MATTER = {"Cube": UsdGeom.Cube, "BasisCurves": UsdGeom.BasisCurves, "Camera": UsdGeom.Camera}


def stage_errors(stage: Usd.Stage, name_index: NameIndex, prim_scan: PrimScan) -> Iterator[Finding]:
    """Each of these refuses every bake."""
    return (finding for finding in stage_findings(stage, name_index, prim_scan) if finding.severity == "error")


def stage_findings(stage: Usd.Stage, name_index: NameIndex, prim_scan: PrimScan) -> Iterator[Finding]:
    faults = composition_faults(stage)
    for path, fault in faults:
        yield finding_of("missing-reference", path, fault)
    for path in sorted(name_index.cells - {Sdf.Path.absoluteRootPath}):
        version = schema.authored(stage.GetPrimAtPath(path), "botrail:cell:formatVersion")
        if isinstance(version, int) and version > schema.FORMAT_VERSION:
            text = f"the cell is in format {version}, and this botrail_usd reads up to format {schema.FORMAT_VERSION}"
            yield finding_of("newer-format", path, text)
            # What else it has that we do not know is no slip.
            return
    for path, text in name_index.clashes.items():
        yield finding_of("duplicate-name", path, text)
    for error in name_index.faults:
        yield finding_of("bad-value", prim_named_by(error) or "/", error)
    tops = (name_index.root, *name_index.beside)
    sound: dict[Traits, list[list[str]]] = {}
    for prim, traits in prim_scan.where(_is_ours):
        # What is spelt and applied right on one prim is so on all with its traits and the same kinds of spec.
        if sound.get(traits) != (relationships := _relationships(prim)) and any(map(prim.GetPath().HasPrefix, tops)):
            found = list(_prim_errors(prim, traits))
            yield from found
            if not found and not any(spec.GetInfo("apiSchemas").deletedItems for spec in prim.GetPrimStack()):
                sound[traits] = relationships
    root = name_index.root
    for finding in near_misses(stage, prim_scan, {path for path, _ in faults}):
        # A root that is not at the top leaves the rest of the stage out of the cell.
        path = Sdf.Path(finding.prim)
        if root.pathElementCount <= 1 or path.HasPrefix(root) or root.HasPrefix(path):
            yield finding
    yield from _unstated_units(stage)


def _unstated_units(stage: Usd.Stage) -> Iterator[Finding]:
    """USD takes these from the root layer alone, and its fallbacks are seldom what the author of a cell means."""
    if not stage.HasAuthoredMetadata("metersPerUnit"):
        text = "the root layer states no metersPerUnit, so its lengths are read as centimetres"
        yield finding_of("unstated-units", "/", f"{text}; state metersPerUnit = 1 for metres, or 0.01 for centimetres")
    if not stage.HasAuthoredMetadata("upAxis"):
        text = f"the root layer states no upAxis, so {UsdGeom.GetStageUpAxis(stage)} is taken to be up"
        yield finding_of("unstated-units", "/", f'{text}; state upAxis = "Z" or "Y"')
    elif (up := UsdGeom.GetStageUpAxis(stage)) not in ("Y", "Z"):
        text = f"USD has no upAxis {up!r}, so Z is taken to be up"
        yield finding_of("unstated-units", "/", f'{text}; state upAxis = "Z" or "Y"')


def _is_ours(_: Usd.Prim, traits: Traits) -> bool:
    return any(name.startswith(("Botrail", "botrail:")) for name in (*traits.schemas, *traits.properties))


def _relationships(prim: Usd.Prim) -> list[list[str]]:
    views = [spec.relationships for spec in Usd.Prim.GetPrimStack(prim)]
    return [list(view.keys()) if len(view) else [] for view in views]


def _prim_errors(prim: Usd.Prim, traits: Traits) -> Iterator[Finding]:
    for name in traits.schemas:
        if name.startswith("Botrail"):
            yield from _schema_errors(prim, name)
    for name in traits.properties:
        if name.startswith("botrail:") and not name.startswith(SPEC_PREFIX):
            yield from _property_errors(prim, name, traits.schemas)


def _schema_errors(prim: Usd.Prim, name: str) -> Iterator[Finding]:
    if name not in schema.schema_names():
        text = f"no schema named {name!r}; {suggestion(name, schema.schema_names())}"
        yield finding_of("unknown-schema", prim.GetPath(), text)
    elif name == "BotrailFailuresAPI" and "BotrailProgramAPI" not in schema.applied_schemas(prim):
        text = f"{name} would be ignored, as the prim is no program; move it to the program that runs the station"
        yield finding_of("missing-schema", prim.GetPath(), text)
    elif name == "BotrailZoneSensorAPI" and is_shaped_trigger(prim):
        return
    # Only where the type supplies the geometry does it matter; a signal works on an Xform as on a Scope.
    elif (wanted := schema.prim_type_of(name)) in _TYPES_THAT_MATTER and not prim.IsA(_TYPES_THAT_MATTER[wanted]):
        text = f"{name} belongs on a {wanted}, not on a {prim.GetTypeName() or 'bare prim'}"
        yield finding_of("wrong-prim-type", prim.GetPath(), text)


def _property_errors(prim: Usd.Prim, name: str, applied: tuple[str, ...]) -> Iterator[Finding]:
    known, path = schema.schemas_by_property(), prim.GetPath()
    if name not in known:
        yield finding_of("unknown-property", path, f"no property named {name!r}; {suggestion(name, known)}")
        return
    stack, declared = prim.GetPrimStack(), schema.declaration(name)
    if any(name in spec.properties and type(spec.properties[name]) is not type(declared) for spec in stack):
        wanted = "rel" if isinstance(declared, Sdf.RelationshipSpec) else declared.typeName
        yield finding_of("unknown-property", path, f"{name} must be a {wanted}")
    owners = set(known[name])
    # A robot needs no schema of ours, and a schema that a stronger layer deletes leaves its properties behind.
    if "BotrailRobotAPI" in owners or not owners.isdisjoint(applied):
        return
    if all(owners.isdisjoint(spec.GetInfo("apiSchemas").deletedItems) for spec in stack):
        text = f"{name} would be ignored; add {' or '.join(known[name])} to the prim's apiSchemas"
        yield finding_of("missing-schema", path, text)
