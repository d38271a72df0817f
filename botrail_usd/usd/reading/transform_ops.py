"""Transforms that USD would not read as they are written."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from pxr import Gf, Usd, Vt

from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.errors import suggestion
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.units import OP_TYPES
from botrail_usd.usd.reading.likeness import ONE_SLIP, is_near, letters
from botrail_usd.usd.reading.misspelt_schemas import is_known_type, type_slips
from botrail_usd.usd.reading.prim_scan import PrimScan, Traits
from botrail_usd.usd.reading.shapes import SOLID_TYPES

_ORDER = "xformOpOrder"
_PREFIX = "xformOp:"
_ORIENT = "xformOp:orient"
_RESET = "!resetXformStack!"
_INVERT = "!invert!"
_QUATERNION_OR_NONE = (Gf.Quatd, Gf.Quatf, Gf.Quath, type(None))
_KINDS = tuple(OP_TYPES)


def transform_slips(prim_scan: PrimScan) -> Iterator[Finding]:
    yield from _order_slips(prim_scan)
    # USD refuses any other op of the wrong type, but takes such an orientation for no turn at all.
    for prim, _ in prim_scan.where(lambda _, traits: _ORIENT in traits.properties):
        if not isinstance(schema.authored(prim, _ORIENT), _QUATERNION_OR_NONE) and any(map(_bears_on_cell, walk(prim))):
            text = f"{_ORIENT} cannot be a {prim.GetAttribute(_ORIENT).GetTypeName()}; make it a quatd, with w first"
            yield finding_of("bad-transform", prim.GetPath(), text)


def _order_slips(prim_scan: PrimScan) -> Iterator[Finding]:
    sound: dict[Traits, list[Vt.TokenArray]] = {}
    for scanned in prim_scan.scanned_where(_has_transform):
        traits = scanned.traits
        order = schema.resolved(scanned.prim, _ORDER)
        # Most prims list just the ops that they have, and do so as others with their traits do.
        if isinstance(order, Vt.TokenArray) and order in sound.get(traits, ()):
            continue
        if _is_plain(traits, order):
            sound[traits] = [order, *sound.get(traits, ())][:4]
        else:
            yield from _slips(scanned.prim, traits, order)


def _has_transform(_: Usd.Prim, traits: Traits) -> bool:
    return _ORDER in traits.properties or any(map(_spelt_right, traits.properties))


@lru_cache(maxsize=8192)
def _spelt_right(name: str) -> str | None:
    """The op, or the order, that a property is or is meant to be."""
    if is_near(name, _ORDER, ONE_SLIP):
        return _ORDER
    prefix, _, rest = name.partition(":" if ":" in name else "_")
    return f"{_PREFIX}{rest}" if rest and is_near(prefix, _PREFIX, ONE_SLIP) else None


def _is_plain(traits: Traits, order: object) -> bool:
    if not isinstance(order, Vt.TokenArray) or _has_no_transform(traits.kind):
        return False
    ops = sorted(name for name in traits.properties if name != _ORDER and _spelt_right(name))
    return sorted(schema.plain(order)) == ops and all(map(_is_op, ops))


def _has_no_transform(kind: str) -> bool:
    return kind == "Scope" or not is_known_type(kind)


def _is_op(name: str) -> bool:
    return name.startswith(_PREFIX) and _kind(name) in _KINDS


def _kind(op: str) -> str:
    return op.split(":")[1]


def _slips(prim: Usd.Prim, traits: Traits, order: object) -> Iterator[Finding]:
    # A light or a viewport's camera may stand anywhere.
    if not any(map(_bears_on_cell, walk(prim))):
        return
    path = prim.GetPath()
    if not isinstance(order, Vt.TokenArray | None):
        yield finding_of("bad-transform", path, f"{_ORDER} is ignored, as it is no token[]; write token[] {_ORDER}")
        return
    entries = [entry for entry in schema.plain(order) or () if entry != _RESET]
    listed = [entry.removeprefix(_INVERT) for entry in entries]
    if _has_no_transform(traits.kind):
        # A wrong type that has its own finding is the same slip.
        if any(_moves(prim, op) for op in filter(_is_op, listed)) and not any(type_slips(prim, traits)):
            what = traits.kind if is_known_type(traits.kind) else "prim of no type that USD knows"
            text = f"its transform is ignored, as a {what} has none; write def Xform"
            yield finding_of("near-miss", path, text)
        return
    if (wrong := next((op for op in listed if not _is_op(op)), None)) is not None:
        known = [f"{_PREFIX}{kind}" for kind in _KINDS if letters(kind) == letters(wrong.rpartition(":")[2])]
        cure = suggestion(wrong, known or [f"{_PREFIX}{kind}" for kind in _KINDS])
        yield finding_of("bad-transform", path, f"{_ORDER} lists {wrong!r}, which is no transform op; {cure}")
        return
    if twice := next((entry for entry in entries if entries.count(entry) > 1), None):
        yield finding_of("near-miss", path, f"{_ORDER} lists {twice} twice, so it is applied twice; list it once")
    left_out = list(_left_out(prim, traits, order, listed))
    yield from left_out
    if not left_out and (absent := [op for op in listed if op not in traits.properties]):
        text = f"{_ORDER} lists {', '.join(absent)}, which the prim does not have; add that, or take it off the list"
        yield finding_of("near-miss", path, text)


def _left_out(prim: Usd.Prim, traits: Traits, order: object, listed: list[str]) -> Iterator[Finding]:
    path = prim.GetPath()
    misspelt = {name: right for name in traits.properties if (right := _spelt_right(name)) not in (None, name)}
    for name, right in misspelt.items():
        code = "near-miss" if right in traits.properties else "bad-transform"
        yield finding_of(code, path, f"{name} would be ignored; did you mean {right!r}?")
    # An empty order is how USD clears a transform.
    if _ORDER in misspelt.values() or order == Vt.TokenArray():
        return
    for op in traits.properties:
        if not op.startswith(_PREFIX) or op in listed or not _moves(prim, op):
            continue
        spec = next(spec for spec in prim.GetPrimStack() if op in spec.attributes or _ORDER in spec.attributes)
        # An order in a stronger layer replaces the whole transform of a weaker one.
        if op not in spec.attributes:
            continue
        # An asset's maker has seen it as USD shows it, so an op that is left out there is likely a leftover.
        is_own = prim.GetStage().HasLocalLayer(spec.layer)
        if order is None:
            cure = f'add uniform token[] {_ORDER} = ["{op}"], with its other ops'
            text = f"{op} is ignored, as the prim has no {_ORDER}; {cure}"
            yield finding_of("bad-transform" if is_own else "near-miss", path, text)
            return
        # `ClearXformOpOrder` and editors leave the old ops beside a new order.
        matters = is_own and _ORDER not in spec.attributes
        text = f"{op} is ignored, as {_ORDER} does not list it; list it, or remove it"
        yield finding_of("bad-transform" if matters else "near-miss", path, text)


def _moves(prim: Usd.Prim, op: str) -> bool:
    """Whether the op has a value that is not the identity."""
    value = schema.authored(prim, op)
    if isinstance(value, Gf.Quatd | Gf.Quatf | Gf.Quath):
        value = value.GetImaginary()
    identity = np.eye(4) if isinstance(value, Gf.Matrix4d) else float(_kind(op).startswith("scale"))
    return value is not None and bool(np.any(np.asarray(value) != identity))


def _bears_on_cell(prim: Usd.Prim) -> bool:
    kind = prim.GetTypeName()
    if kind in SOLID_TYPES or kind == "PointInstancer":
        return True
    is_frame = kind == "Xform" and not prim.GetChildren()
    return is_frame or any(api.startswith(("Botrail", "Physics")) for api in schema.applied_schemas(prim))
