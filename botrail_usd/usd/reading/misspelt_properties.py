"""Properties whose names are nearly ones that the toolkit reads. USD takes any name, so nothing else would tell."""

from collections.abc import Iterator
from functools import cache, lru_cache

from pxr import Usd

from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.usd.core import schema
from botrail_usd.usd.reading.likeness import ONE_SLIP, TWO_SLIPS, closest, is_near, is_typo, letters, likeness
from botrail_usd.usd.reading.misspelt_schemas import PHYSX_SCHEMAS
from botrail_usd.usd.reading.prim_scan import Traits

# A name that starts so is checked against its schemas elsewhere.
_RIGHT_STARTS = ("botrail:", "physics:", "physx")
_PHYSX_PREFIXES = {f"p{name[1:].removesuffix('API')}": name for name in PHYSX_SCHEMAS}
_GEOMETRY = frozenset(
    {"size", "radius", "height", "axis", "points", "faceVertexCounts", "faceVertexIndices", "purpose"}
)
_OUR_OTHER_NAMES = ("bt", "bot", "botrail_usd", "botrailusd")
# These only describe a part, for its documents.
_DESCRIPTIONS = frozenset(f"botrail:part:{name}" for name in ("description", "manufacturer", "model"))


def property_slips(prim: Usd.Prim, traits: Traits) -> Iterator[Finding]:
    defined = frozenset(prim.GetPrimDefinition().GetPropertyNames())
    wanted = _wanted(defined, traits.schemas)
    for name in traits.properties:
        if name.startswith(_RIGHT_STARTS) or name in defined:
            continue
        if right := _meant_here(name, wanted):
            # A plain word that is declared `custom` may well be the author's own.
            is_own = letters(name) == letters(right.rpartition(":")[2]) and prim.GetProperty(name).IsCustom()
            matters = not is_own and right not in _DESCRIPTIONS
        elif right := _with_right_prefix(name):
            prefix = right.partition(":")[0]
            matters = right in schema.schemas_by_property() or _PHYSX_PREFIXES.get(prefix) in traits.schemas
        else:
            continue
        if right in traits.properties:
            yield finding_of("near-miss", prim.GetPath(), f"{name} is ignored, and {right} holds; remove one of them")
        else:
            text = f"{name} would be ignored; did you mean {right!r}?"
            yield finding_of("unknown-property" if matters else "near-miss", prim.GetPath(), text)


@lru_cache(maxsize=1024)
def _wanted(defined: frozenset[str], applied: tuple[str, ...]) -> frozenset[str]:
    """The properties that would take effect on a prim."""
    # A robot needs no schema of ours.
    schemas = {*applied, "BotrailRobotAPI"} if "PhysicsArticulationRootAPI" in applied else set(applied)
    ours = {name for name, owners in schema.schemas_by_property().items() if schemas.intersection(owners)}
    physical = {name for name in defined if "physics" in name.split(":")}
    return frozenset(ours | physical | (defined & _GEOMETRY))


@lru_cache(maxsize=8192)
def _meant_here(name: str, wanted: frozenset[str]) -> str | None:
    return closest(name, (right for right in wanted if _is_slip_for(name, right)))


def _is_slip_for(name: str, right: str) -> bool:
    *path, leaf = name.split(":")
    *right_path, right_leaf = right.split(":")
    if letters(name) == letters(right):
        return True
    if not is_typo(leaf, right_leaf):
        return False
    path = [part.lower() for part in path]
    right_path = [part.lower() for part in right_path]
    if len(path) == len(right_path):
        return all(map(_is_same_namespace, path, right_path))
    # With no prefix to go by, the rest must be spelt right.
    shorter = [part for part in right_path if part not in ("botrail", "physics")]
    return letters(leaf) == letters(right_leaf) and (path == shorter or (not path and right.count(":") <= 2))


def _is_same_namespace(part: str, right: str) -> bool:
    """Other namespaces must match, since `transX` and `transY` are both right."""
    if right in ("botrail", "physics", "drive", "limit"):
        return is_near(part, right, TWO_SLIPS) or (right == "botrail" and part in _OUR_OTHER_NAMES)
    return part == right


@lru_cache(maxsize=8192)
def _with_right_prefix(name: str) -> str | None:
    """The name as it would be without a slip in its prefix, whatever schemas the prim has."""
    if right := _ours_by_letters().get(letters(name)):
        return right
    prefix, colon, rest = name.partition(":")
    right = closest(prefix, ("botrail", "physics", *_PHYSX_PREFIXES)) if colon else None
    if right is None or not is_near(prefix, right, ONE_SLIP):
        return None
    # The long PhysX prefixes are alike in their ends, and so are other engines': `mjcArticulation`.
    if right in _PHYSX_PREFIXES and likeness(prefix[:5], "physx") < TWO_SLIPS:
        return None
    return f"{right}:{rest}"


@cache
def _ours_by_letters() -> dict[str, str]:
    return {letters(name): name for name in schema.schemas_by_property()}
