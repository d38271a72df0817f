"""Prims that are written, and that no reader comes to: undefined, unloaded, or outside their program."""

from collections.abc import Iterable, Iterator

from pxr import Sdf, Usd

from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import KIND_OF_SCHEMA
from botrail_usd.usd.reading.prim_scan import PrimScan, Traits
from botrail_usd.usd.reading.shapes import SOLID_TYPES

_RUNS = ("BotrailProgramAPI", "BotrailRepeatAPI", "BotrailLoopAPI", "BotrailBranchAPI")
# The schemas of the members of programs and motions, each with those that its parent may have.
_PARENTS = {
    "BotrailStepAPI": _RUNS,
    "BotrailRepeatAPI": _RUNS,
    "BotrailLoopAPI": _RUNS,
    "BotrailBranchAPI": ("BotrailStepAPI",),
    "BotrailWaypointAPI": ("BotrailMotionAPI",),
}
_HOLDERS = frozenset(api for parents in _PARENTS.values() for api in parents)
# An override of an asset may apply a robot's schemas, and outlast the robot. It is no robot of its own.
_NOUNS: dict[str, str] = {api: kind for api, kind in KIND_OF_SCHEMA.items() if kind != "robot"}
_NOUNS |= {api: api.removeprefix("Botrail").removesuffix("API").lower() for api in _PARENTS}


def unread_prims(stage: Usd.Stage, prim_scan: PrimScan) -> Iterator[Finding]:
    suspects: dict[Usd.Prim, Finding] = {}
    for top in prim_scan.passed_over():
        if not top.IsLoaded() and top.IsDefined() and not top.IsAbstract():
            text = "its payload is not loaded, so nothing in it is in the cell; load it with stage.Load(path)"
            yield finding_of("unloaded-payload", top.GetPath(), f"{text}, or deactivate the prim")
        elif finding := _undefined(top):
            suspects[top] = finding
    for member in prim_scan.scanned_where(_is_member):
        parent = prim_scan.at(member.path.rpartition("/")[0] or "/")
        if finding := _stray(member.prim, member.traits, parent.traits):
            suspects[member.prim] = finding
    templates = _templates(stage, suspects)
    # A group that holds one template is a library, whose other members need not be in use.
    libraries = {prim.GetParent() for prim in templates if prim.IsDefined() and not prim.IsAbstract()}
    for prim, finding in suspects.items():
        if prim not in templates and not (finding.code == "missing-schema" and prim.GetParent() in libraries):
            yield finding


def _is_member(_: Usd.Prim, traits: Traits) -> bool:
    return not _PARENTS.keys().isdisjoint(traits.schemas)


def _stray(prim: Usd.Prim, traits: Traits, parent: Traits) -> Finding | None:
    """A step or a waypoint that is in no program or motion."""
    # The reader refuses a child that does not fit its program, and a misspelt schema has its own finding.
    if not _HOLDERS.isdisjoint(parent.schemas) or any(name.startswith("Botrail") for name in _unknown(parent)):
        return None
    # Deleting its schema in a stronger layer switches a program off.
    if any(spec.GetInfo("apiSchemas").deletedItems for spec in prim.GetParent().GetPrimStack() if spec.name != "/"):
        return None
    api = next(api for api in traits.schemas if api in _PARENTS)
    wanted = _PARENTS[api][0]
    text = f"this {_NOUNS[api]} would never run, as its parent lacks {wanted}; apply that there, or move the prim"
    return finding_of("missing-schema", prim.GetPath(), text)


def _unknown(traits: Traits) -> set[str]:
    return set(traits.schemas) - schema.schema_names()


def _undefined(top: Usd.Prim) -> Finding | None:
    """`top` is an `over` that nothing defines, or a `class`, below a prim that is read."""
    parent = top.GetParent()
    is_class = top.GetSpecifier() == Sdf.SpecifierClass
    in_program = not _HOLDERS.isdisjoint(schema.applied_schemas(parent))
    # A class is how USD writes a template. Only one that stands where a plain prim would is in doubt.
    if is_class and not in_program and (parent.IsPseudoRoot() or top.GetName().startswith("_") or not _noun(top)):
        return None
    if parent.GetTypeName() == "PointInstancer":
        return None
    below = list(Usd.PrimRange(top, Usd.PrimIsActive))
    lost = next(filter(_noun, below), None)
    if lost is None:
        return _hanging_override(top, below)
    written = "a class" if is_class else "an over, and nothing defines it"
    what = f"this {_noun(lost)}" if lost == top else f"the {_noun(lost)} {lost.GetPath()}"
    text = f"it is written as {written}, so {what} is left out; write def, or correct the name of what it overrides"
    if is_class:
        text = f"it is a class that nothing uses, so {what} is left out; write def, or remove it"
    matters = in_program or not (is_class or _may_be_meant(top, lost))
    return finding_of("undefined-prim" if matters else "near-miss", top.GetPath(), text)


def _may_be_meant(top: Usd.Prim, lost: Usd.Prim) -> bool:
    """Whether an `over` may be a library for other files, or an edit to what an asset or a variant once had."""
    if top == top.GetStage().GetDefaultPrim():
        return False
    if top.GetParent().IsPseudoRoot() and lost != top:
        return True
    above = list(map(top.GetStage().GetPrimAtPath, top.GetPath().GetPrefixes()[:-1]))
    if top.GetStage().GetMutedLayers() or any(each.HasVariantSets() for each in above):
        return True
    is_in_asset = any(each.HasAuthoredReferences() or each.HasAuthoredPayloads() for each in above)
    return _noun(lost) == "obstacle" and is_in_asset


def _hanging_override(top: Usd.Prim, below: list[Usd.Prim]) -> Finding | None:
    """Stages from editors are full of these. Only one that sets our own properties is likely to be a wrong name."""
    for prim in below:
        if name := next((name for name in prim.GetAuthoredPropertyNames() if name.startswith("botrail:")), None):
            text = f"nothing defines the prim that this overrides, so {name} on {prim.GetName()} has no effect"
            return finding_of("near-miss", top.GetPath(), f"{text}; correct the name, or remove the override")
    return None


def _noun(prim: Usd.Prim) -> str | None:
    """What the prim would be in the cell if it were defined; None if it only overrides, or is of no concern."""
    if noun := next((_NOUNS[api] for api in schema.applied_schemas(prim) if api in _NOUNS), None):
        return noun
    kind = prim.GetTypeName()
    # Some editors write a type on every override.
    is_solid = schema.authored(prim, "points") is not None if kind == "Mesh" else kind in SOLID_TYPES
    return "obstacle" if is_solid else None


def _templates(stage: Usd.Stage, suspects: Iterable[Usd.Prim]) -> set[Usd.Prim]:
    """The suspects that something inherits, references or instances, or a part of which it does."""
    places: dict[Sdf.Path, set[Usd.Prim]] = {}
    layers = dict.fromkeys(stage.GetLayerStack())
    for prim in suspects:
        for spec in prim.GetPrimStack():
            places.setdefault(spec.path.StripAllVariantSelections(), set()).add(prim)
            layers[spec.layer] = None
    used: set[Usd.Prim] = set()
    targets = (target for layer in layers for spec in layer.rootPrims for target in _targets(spec))
    # A stage's own templates are found early, and the rest of its specs are then not visited.
    while places and (target := next(targets, None)) is not None:
        for path in target.GetPrefixes():
            used |= places.pop(path, set())
        places = {path: prims for path, prims in places.items() if not prims <= used} if used else places
    return used


def _targets(spec: Sdf.PrimSpec) -> Iterator[Sdf.Path]:
    """The prims that the arcs and prototypes at or below a spec name, in every variant."""
    keys = spec.ListInfoKeys()
    for key in ("inheritPaths", "specializes"):
        if key in keys:
            yield from spec.GetInfo(key).GetAddedOrExplicitItems()
    for key in ("references", "payload"):
        if key in keys:
            yield from (arc.primPath for arc in spec.GetInfo(key).GetAddedOrExplicitItems() if not arc.primPath.isEmpty)
    if spec.typeName == "PointInstancer" and "prototypes" in spec.relationships:
        yield from spec.relationships["prototypes"].targetPathList.GetAddedOrExplicitItems()
    for variant_set in spec.variantSets.values() if "variantSetNames" in keys else ():
        for variant in variant_set.variantList:
            yield from _targets(variant.primSpec)
    children = spec.nameChildren
    for index in range(len(children)):
        yield from _targets(children[index])
