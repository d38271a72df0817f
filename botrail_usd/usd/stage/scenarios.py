"""Scenarios: the variants of the variant set `scenario` on the root of a cell, or of a station in it."""

from typing import NamedTuple

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError, look_up
from botrail_usd.usd.core.name_index import NameIndex
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.stage.document import Document
from botrail_usd.usd.stage.overrides import Overrides
from botrail_usd.usd.stage.stage_copy import StageCopy

VARIANT_SET = "scenario"
# The variant in which nothing goes wrong. It is no scenario.
NOMINAL = "nominal"


class ScenarioVariant(NamedTuple):
    """The cell that has a scenario, and the name of the scenario's variant there."""

    cell: Sdf.Path
    variant: str


def scenarios_of(stage: Usd.Stage, name_index: NameIndex) -> dict[str, ScenarioVariant]:
    found = {}
    for cell in sorted(name_index.cells - {Sdf.Path.absoluteRootPath}):
        for variant in stage.GetPrimAtPath(cell).GetVariantSet(VARIANT_SET).GetVariantNames():
            if variant != NOMINAL:
                found[name_index.prefix(cell) + from_identifier(variant, ascii_only=True)] = ScenarioVariant(
                    cell, variant
                )
    return found


def selected_scenarios(stage: Usd.Stage, name_index: NameIndex) -> list[str]:
    return [
        name
        for name, (cell, variant) in scenarios_of(stage, name_index).items()
        if stage.GetPrimAtPath(cell).GetVariantSet(VARIANT_SET).GetVariantSelection() == variant
    ]


def in_scenario(document: Document, name: str) -> tuple[Document, StageCopy]:
    """A private stage with the scenario selected, and a copy of that which knows the files of the original."""
    document.recompose()
    cell, variant = look_up(scenarios_of(document.stage, document.name_index), "scenario", name)
    original = StageCopy(document.stage)
    stage = original.opened()
    Overrides(stage).apply({f"{cell}{{{VARIANT_SET}}}": variant})
    specs = [spec for spec in stage.GetPrimAtPath(cell).GetPrimStack() if _is_variant(spec, variant)]
    if all(map(_is_empty, specs)):
        raise BotrailError(f"scenario {name!r} is empty, so it would run as the normal cell; give its variant a fault")
    for spec in specs:
        _refuse_lost_opinions(stage, spec, cell, name)
    return Document(stage), StageCopy(stage, made_from=original)


def _is_variant(spec: Sdf.PrimSpec, variant: str) -> bool:
    return bool(spec.path.IsPrimVariantSelectionPath() and spec.path.GetVariantSelection() == (VARIANT_SET, variant))


def _is_empty(spec: Sdf.PrimSpec) -> bool:
    return not (len(spec.nameChildren) or len(spec.properties) or set(spec.ListInfoKeys()) - {"specifier"})


def _refuse_lost_opinions(stage: Usd.Stage, spec: Sdf.PrimSpec, path: Sdf.Path, name: str) -> None:
    """USD is silent about what a variant states in vain."""
    prim = stage.GetPrimAtPath(path)
    if not prim:
        return
    if not prim.IsDefined():
        raise BotrailError(f"scenario {name!r}: {path} is only an over, of a prim that is not there; write def")
    for attribute in spec.attributes:
        if attribute.HasDefaultValue() and attribute.typeName.scalarType != Sdf.ValueTypeNames.Asset:
            stack = prim.GetAttribute(attribute.name).GetPropertyStack()
            strongest = next(each for each in stack if each.HasDefaultValue())
            if strongest.default != attribute.default and "{scenario=" not in str(strongest.path):
                raise BotrailError(
                    f"scenario {name!r}: its {attribute.name} of {path} has no effect, as USD prefers the value that "
                    f"is stated outside the variant; move that value into the variant {NOMINAL!r}"
                )
    for child in spec.nameChildren:
        _refuse_lost_opinions(stage, child, path.AppendChild(child.name), name)
