"""The physics plan's warnings as findings."""

from collections.abc import Iterator

from botrail_usd.checks.findings import Finding, finding_of, prim_named_by
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.options import Physics
from botrail_usd.folding.plan_table import cautions
from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold


def physics_findings(fold: Fold) -> Iterator[Finding]:
    """For the world scope. None is an error, since a kinematic bake runs all the same."""
    try:
        for code, path, text in cautions(PhysicalFold(fold, Physics(world=True), Solids(fold))):
            yield finding_of(code, path, text)
    except BotrailError as error:
        yield finding_of("unsupported-physics", prim_named_by(error) or "/", error)
