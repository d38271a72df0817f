"""Scenarios: the variants of the variant set `scenario` on the root of a cell, or of a station in it."""

from typing import NamedTuple

from pxr import Sdf, Usd

from botrail_usd.errors import look_up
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
                found[name_index.prefix(cell) + from_identifier(variant)] = ScenarioVariant(cell, variant)
    return found


def in_scenario(document: Document, name: str) -> tuple[Document, StageCopy]:
    """A private stage with the scenario selected, and a copy of that which knows the files of the original."""
    document.recompose()
    cell, variant = look_up(scenarios_of(document.stage, document.name_index), "scenario", name)
    original = StageCopy(document.stage)
    stage = original.opened()
    Overrides(stage).apply({f"{cell}{{{VARIANT_SET}}}": variant})
    return Document(stage), StageCopy(stage, made_from=original)
