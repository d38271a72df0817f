"""Holds what a cell asks against what its parts state."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.checks.requirement import Requirement
from botrail_usd.equipment.articles import Article, NamedParts, find_articles
from botrail_usd.equipment.demand import Demand
from botrail_usd.equipment.demands import Demands
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.options import Physics
from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold
from botrail_usd.usd.catalog import find_entry

# USD keeps optics and curves in single precision.
_DIGITS = 6
# Many makers give only a diagram for these.
_SELDOM_STATED = ("flange_", "wrist_")


class EquipmentReview:
    """A cell's `articles`, and each requirement with the article that has to meet it."""

    def __init__(self, fold: Fold, parts: NamedParts) -> None:
        physical = PhysicalFold(fold, Physics(), Solids(fold))
        by_path = find_articles(physical, parts)
        self.articles = list(dict.fromkeys(by_path.values()))
        self.asked = [(by_path[at], _judged(name, by_path[at], what)) for name, at, what in Demands(physical, parts)]

    @property
    def requirements(self) -> list[Requirement]:
        return [requirement for _, requirement in self.asked]

    def findings(self) -> Iterator[Finding]:
        """A missing spec is worth a warning only once the article has been chosen."""
        for article, row in self.asked:
            asked = f"{row['name']!r} needs {row['key']} {row['op']} {row['required']:g} ({row['basis']})"
            is_chosen = article.part.model or article.part.catalog_id
            if row["status"] == "spec_short":
                yield finding_of("spec_short", article.path, f"{asked}, and its part states {row['stated']:g}")
            elif row["status"] == "spec_unknown" and is_chosen and not row["key"].startswith(_SELDOM_STATED):
                yield finding_of("spec_unknown", article.path, f"{asked}, and its part states no such number")
        yield from _revised(self.articles)


def _judged(name: str, article: Article, demand: Demand) -> Requirement:
    required, stated = float(f"{demand.required:.{_DIGITS}g}"), _number(article.part.specs, demand.key)
    status: Literal["ok", "spec_short", "spec_unknown"] = "spec_unknown"
    if stated is not None:
        enough = stated >= required if demand.op == ">=" else stated <= required
        status = "ok" if enough or math.isclose(stated, demand.required, rel_tol=10**-_DIGITS) else "spec_short"
    return Requirement(
        name=name,
        category=article.part.category,
        key=demand.key,
        op=demand.op,
        required=required,
        stated=stated,
        status=status,
        basis=demand.basis,
    )


def _number(specs: Mapping[str, float | str | bool], key: str) -> float | None:
    value = specs.get(key)
    return None if value is None or isinstance(value, str | bool) or math.isnan(value) else float(value)


def _revised(articles: Iterable[Article]) -> Iterator[Finding]:
    revisions: dict[str, str | None] = {}
    for article in articles:
        entry, pinned = article.part.catalog_id, article.part.catalog_revision
        if entry and entry not in revisions:
            try:
                revisions[entry] = find_entry(entry).part.catalog_revision
            except BotrailError:
                # The stage has all that it needs of the entry.
                revisions[entry] = None
        if entry and revisions[entry] not in (None, pinned):
            text = f"it is revision {pinned!r} of {entry!r}, and the catalog here has revision {revisions[entry]!r}"
            yield finding_of("catalog-revised", article.path, text)
