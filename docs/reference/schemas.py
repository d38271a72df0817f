"""Writes docs/schemas.md from schemas/schema.usda: `make docs`."""

from pathlib import Path

from pxr import Sdf

DOCS = Path(__file__).resolve().parents[1]
INTRODUCTION = """\
# Schema reference

<!-- Written by `make docs` from schemas/schema.usda. Edit that file. -->

These applied schemas hold what standard USD has no word for. Their values are in metres, radians and seconds on every
stage; only geometry follows `metersPerUnit`. A property that is not authored has its fallback. [The
stage](stage.md#by-hand) shows how to write them.
"""


def page() -> str:
    layer = Sdf.Layer.OpenAsAnonymous(str(DOCS.parent / "schemas" / "schema.usda"))
    schemas = [spec for spec in layer.rootPrims if spec.specifier == Sdf.SpecifierClass]
    contents = ", ".join(_link(spec.name) for spec in schemas)
    return "\n".join([INTRODUCTION, f"{contents}\n", *map(_section, schemas)])


def _link(name: str) -> str:
    return f"[{name.removeprefix('Botrail').removesuffix('API')}](#{name.lower()})"


def _section(spec: Sdf.PrimSpec) -> str:
    types = " or ".join(f"`{name}`" for name in spec.customData.get("apiSchemaCanOnlyApplyTo", ())) or "any prim"
    included = "".join(f" Includes {_link(name)}." for name in spec.GetInfo("apiSchemas").prependedItems)
    text = f"## {spec.name}\n\n{_prose(spec.documentation)}\n\nApplies to {types}.{included}\n"
    if spec.properties:
        text += "\n| Property | Type | Fallback | Meaning |\n|---|---|---|---|\n" + "".join(map(_row, spec.properties))
    return text


def _row(spec: Sdf.PropertySpec) -> str:
    if isinstance(spec, Sdf.RelationshipSpec):
        kind, fallback = "rel", ""
    else:
        kind = f"{'uniform ' if spec.variability == Sdf.VariabilityUniform else ''}{spec.typeName}"
        fallback = f"`{_as_typed(spec)}`"
    return f"| `{spec.name}` | `{kind}` | {fallback} | {_prose(spec.documentation)} |\n"


def _as_typed(spec: Sdf.AttributeSpec) -> str:
    """The fallback as a person would write it in a .usda."""
    if isinstance(spec.default, bool):
        return str(spec.default).lower()
    return spec.GetAsText().splitlines()[0].partition(" = ")[2].removesuffix(" (")


def _prose(doc: str) -> str:
    return "".join(f"\\{letter}" if letter in "<>*|" else letter for letter in doc)


if __name__ == "__main__":
    (DOCS / "schemas.md").write_text(page(), encoding="utf-8")
