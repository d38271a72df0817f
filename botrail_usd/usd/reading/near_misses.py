"""What USD takes without a word, and reads as something other than its author meant."""

from collections.abc import Iterator

from pxr import Sdf, Usd

from botrail_usd.checks.findings import Finding
from botrail_usd.usd.reading.misspelt_properties import property_slips
from botrail_usd.usd.reading.misspelt_schemas import is_group_with_size, schema_slips, type_slips
from botrail_usd.usd.reading.prim_scan import PrimScan, Traits
from botrail_usd.usd.reading.transform_ops import transform_slips
from botrail_usd.usd.reading.unread_prims import unread_prims

_OF_NAMES_ALONE = ("unknown-property", "unknown-schema", "unknown-prim-type", "unloaded-payload")


def near_misses(stage: Usd.Stage, prim_scan: PrimScan, broken: set[Sdf.Path]) -> Iterator[Finding]:
    """`broken` are the prims whose references or sublayers are missing."""
    for finding in _all_slips(stage, prim_scan):
        path = Sdf.Path(finding.prim)
        # The missing file may hold the definition, the type or the order that the prim seems to lack.
        if finding.code in _OF_NAMES_ALONE or broken.isdisjoint((Sdf.Path.absoluteRootPath, *path.GetPrefixes())):
            yield finding


def _all_slips(stage: Usd.Stage, prim_scan: PrimScan) -> Iterator[Finding]:
    misnamed: set[str] = set()
    for prim, traits in prim_scan.where(_may_have_wrong_name):
        for finding in _name_slips(prim, traits):
            misnamed.add(finding.prim)
            yield finding
    yield from transform_slips(prim_scan)
    for finding in unread_prims(stage, prim_scan):
        # The steps of a program whose schema is misspelt are in no program, but that is the same slip.
        if finding.code != "missing-schema" or finding.prim.rpartition("/")[0] not in misnamed:
            yield finding


def _may_have_wrong_name(prim: Usd.Prim, traits: Traits) -> bool:
    """One prim answers for all that share its traits. Whether a group's size is a slip differs among those."""
    return is_group_with_size(traits) or any(_name_slips(prim, traits))


def _name_slips(prim: Usd.Prim, traits: Traits) -> Iterator[Finding]:
    yield from type_slips(prim, traits)
    yield from schema_slips(prim, traits)
    yield from property_slips(prim, traits)
