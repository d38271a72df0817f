"""Writes the faults of a scenario into its variant."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from pxr import Sdf, Usd

from botrail_usd.cell.faults import FaultKind
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.name_index import SCOPES
from botrail_usd.usd.core.names import to_identifier
from botrail_usd.usd.stage.layer_files import layer_name
from botrail_usd.usd.stage.scenarios import NOMINAL, VARIANT_SET, scenarios_of


class FaultPrim(NamedTuple):
    """What one fault's prim says, besides its times. `input` is a device's own input that is stuck."""

    kind: FaultKind
    targets: list[Sdf.Path]
    input: str | None = None


def stuck(editor: Editor, kind: FaultKind, lane: str, where: str) -> FaultPrim:
    cell = editor.document.reader.cell
    paths = editor.name_index.paths
    prims = {name: FaultPrim(kind, [path]) for each in ("sensor", "signal") for name, path in paths[each].items()}
    for name, path in paths["device"].items():
        for port in cell.devices[name].switches():
            prims[port.name] = FaultPrim(kind, [path], port.name.removeprefix(f"{name}/"))
    return look_up(prims, "sensor, signal or input of a device", lane, where)


def jammed(editor: Editor, name: str, where: str) -> FaultPrim:
    path = editor.name_index.find("device", name, where)
    device = editor.document.reader.cell.devices[editor.name_index.thing_name(path)]
    if not device.can_be_slowed:
        raise BotrailError(f"{where}: {name!r} is a {device.noun}, which has no move to jam")
    return FaultPrim("jammed", [path])


def add_faults(editor: Editor, name: str, faults: Sequence[tuple[FaultPrim, float, float | None]]) -> None:
    """Each fault comes with its start and its duration. The scenario is made if it is new."""
    name_index = editor.name_index
    root = name_index.root
    if root == Sdf.Path.absoluteRootPath:
        raise BotrailError(
            "a scenario is a variant of the cell's root prim, and this stage has none; set a defaultPrim"
        )
    known = scenarios_of(editor.prim(root).GetStage(), name_index).get(name)
    if name == NOMINAL or (known and known.cell != root):
        owner = "the cell with no fault" if known is None else f"a scenario of {known.cell}"
        raise BotrailError(f"{name!r} is the name of {owner}; choose another")
    has_selection = bool(editor.prim(root).GetVariantSet(VARIANT_SET).GetVariantSelection())
    spec = editor.spec(root)
    variants = spec.variantSets.get(VARIANT_SET) or Sdf.VariantSetSpec(spec, VARIANT_SET)
    if VARIANT_SET not in spec.variantSetNameList.GetAddedOrExplicitItems():
        spec.variantSetNameList.Append(VARIANT_SET)
    if not has_selection:
        spec.variantSelections[VARIANT_SET] = NOMINAL
    identifier = known.variant if known else to_identifier(name, ascii_only=True)
    for variant in {NOMINAL, identifier} - set(variants.variants.keys()):
        Sdf.VariantSpec(variants, variant)
    scope = variants.variants[identifier].primSpec.path.AppendChild(editor.scope(root, SCOPES["fault"]).name)
    specs.define(spec.layer, scope, "Scope")
    # Weaker layers may have faults in the same variant.
    in_variant = root.AppendVariantSelection(VARIANT_SET, identifier).AppendChild(scope.name)
    layers = editor.document.stage.GetLayerStack()
    for fault, start, duration in faults:
        names = (f"{fault.kind}_{number}" for number in count())
        free = next(each for each in names if not any(_has(layer, in_variant, each) for layer in (spec.layer, *layers)))
        prim = specs.define(spec.layer, scope.AppendChild(free), "Scope", "BotrailFaultAPI")
        settings = {"targets": fault.targets or None, "input": fault.input, "start": start or None}
        specs.set_ours(prim, "fault", kind=fault.kind, duration=duration, **settings)


def remove_scenario(editor: Editor, name: str) -> None:
    editor.document.recompose()
    cell, variant = look_up(scenarios_of(editor.document.stage, editor.name_index), "scenario", name)
    spec = editor.spec(cell)
    for other in Usd.Prim.GetPrimStack(editor.prim(cell)):
        if other != spec and VARIANT_SET in other.variantSets and variant in other.variantSets[VARIANT_SET].variants:
            raise BotrailError(f"scenario {name!r} is written in {layer_name(other.layer)}; remove it there")
    variants = spec.variantSets[VARIANT_SET]
    variants.RemoveVariant(variants.variants[variant])
    if spec.variantSelections.get(VARIANT_SET) == variant:
        spec.variantSelections[VARIANT_SET] = NOMINAL
    editor.document.forget_names()


def _has(layer: Sdf.Layer, parent: Sdf.Path, name: str) -> bool:
    return bool(layer.GetPrimAtPath(parent.AppendChild(name)))
