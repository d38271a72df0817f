"""The bill of materials."""

from typing import TypedDict

from botrail_usd.equipment.articles import Article, ArticleKind
from botrail_usd.equipment.requirements import EquipmentReview
from botrail_usd.tables.sheets import Sheet


class BomLine(TypedDict):
    """A line of the bill of materials."""

    category: str
    manufacturer: str
    model: str
    description: str
    qty: int
    catalog_id: str
    revision: str
    specs: dict[str, float | str | bool]
    requirements: dict[str, float]
    names: list[str]
    kind: ArticleKind


def bill_of_materials(review: EquipmentReview) -> Sheet[BomLine]:
    lines: dict[tuple[object, ...], BomLine] = {}
    line_of: dict[Article, BomLine] = {}
    driven = {article for article, _ in review.asked}
    for article in review.articles:
        part = article.part
        specs = dict(sorted(part.specs.items()))
        blank = BomLine(
            category=part.category,
            manufacturer=part.manufacturer,
            model=part.model,
            description=part.description,
            qty=0,
            catalog_id=part.catalog_id,
            revision=part.catalog_revision,
            specs=specs,
            requirements={},
            names=[],
            kind=article.kind,
        )
        identity = part.category, part.manufacturer, part.model, part.description, part.catalog_id
        # A category and a maker do not say that two axes or two belts are alike.
        is_named = article.is_described and (any(identity[2:]) or article not in driven)
        key = (*identity, part.catalog_revision, *specs.items()) if is_named else (article,)
        line = line_of[article] = lines.setdefault(key, blank)
        line["qty"] += article.count
        line["names"].append(article.name)
    for article, row in review.asked:
        asked, hardest = line_of[article]["requirements"], max if row["op"] == ">=" else min
        asked[row["key"]] = hardest(row["required"], asked.get(row["key"], row["required"]))
    ordered = sorted(lines.values(), key=lambda line: (line["category"], line["manufacturer"], line["model"]))
    return Sheet("Bill of materials", BomLine.__annotations__, ordered)
