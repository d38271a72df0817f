"""Finds the authored physics that could change the motion, and that a bake does not honour."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd

from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.folding.units import Fold
from botrail_usd.usd.core import schema
from botrail_usd.usd.reading import physics_attributes as attributes
from botrail_usd.usd.reading.physics import is_trigger
from botrail_usd.usd.reading.physics_exceptions import NOT_SIMULATED, Exceptions, why_friction_differs
from botrail_usd.usd.reading.prim_scan import PrimScan, Traits
from botrail_usd.usd.reading.shapes import SOLID_TYPES

_FAMILIES = ("Physx", "OmniPhysics")
_PRIMS_NAMED = 3


def ignored_physics(stage: Usd.Stage, fold: Fold, left_out: set[str]) -> Iterator[Finding]:
    """One finding for each family of names and each reason, at the first prim that has it."""
    prim_scan = PrimScan(stage)
    exceptions = Exceptions(stage, prim_scan, fold)
    found: dict[tuple[str, str], tuple[dict[str, None], dict[Sdf.Path, None]]] = {}
    for prim, traits in prim_scan.where(_has_physics):
        ignored = list(_ignored_attributes(prim, traits, exceptions)) or list(_ignored_schemas(prim, traits))
        if not ignored or _is_out_of_play(prim, left_out):
            continue
        for name, reason in ignored:
            names, paths = found.setdefault((name.partition(":")[0], reason), ({}, {}))
            names[name] = None
            paths[prim.GetPath()] = None
    yield from exceptions.borrowed_gravity()
    for (_, reason), (names, paths) in found.items():
        first, *others = paths
        verb = "is" if len(names) == 1 else "are"
        yield finding_of("ignored-physics", first, f"{', '.join(names)} {verb} ignored{_elsewhere(others)}: {reason}")


def _has_physics(_: Usd.Prim, traits: Traits) -> bool:
    names = (traits.kind, *traits.schemas)
    if not {"PhysicsScene", "PhysicsRigidBodyAPI", "PhysicsMaterialAPI"}.isdisjoint(names):
        return True
    return any(map(attributes.is_physics, traits.properties)) or any(name.startswith(_FAMILIES) for name in names)


def _ignored_attributes(prim: Usd.Prim, traits: Traits, exceptions: Exceptions) -> Iterator[tuple[str, str]]:
    if traits.kind == "PhysicsScene" and "material:binding:physics" in traits.properties:
        yield "material:binding:physics", "a scene has no default material; bind the material to the colliders"
    if "PhysicsRigidBodyAPI" in traits.schemas and (reason := exceptions.why_left_out(prim)):
        yield "PhysicsRigidBodyAPI", reason
    if "PhysicsMaterialAPI" in traits.schemas and (reason := why_friction_differs(prim)):
        yield "physics:dynamicFriction", reason
    for name in traits.properties:
        if not attributes.is_physics(name) or attributes.is_harmless(name):
            continue
        own = prim.GetProperty(name)
        is_attribute = isinstance(own, Usd.Attribute)
        if is_attribute and own.ValueMightBeTimeVarying() and len({str(own.Get(t)) for t in own.GetTimeSamples()}) > 1:
            yield name, "its first time sample holds throughout; command the change from a program"
            continue
        value = schema.authored(prim, name) if is_attribute else schema.targets(prim, name) or None
        if value is None or _is_neutral(attributes.general_name(name), value, exceptions.metres):
            continue
        if reason := _why_unread(prim, traits, name) or exceptions.why_ignored(prim, traits, name, value):
            yield name, reason


def _is_neutral(name: str, value: Any, metres: float) -> bool:
    if name in attributes.NO_LIMIT_FROM:
        unit = metres if name.endswith("LinearVelocity") else 1.0
        return isinstance(value, int | float) and value * unit >= attributes.NO_LIMIT_FROM[name]
    neutral = attributes.NEUTRAL.get(name, 0)
    if neutral is None:
        return False
    if isinstance(neutral, str | bool):
        return bool(value == neutral)
    if isinstance(value, Gf.Vec3f | Gf.Vec3d):
        return not np.any(schema.plain(value))
    return isinstance(value, int | float) and (value == neutral or math.isclose(value, 0.0))


def _why_unread(prim: Usd.Prim, traits: Traits, name: str) -> str | None:
    readers = attributes.readers_of(name)
    if not readers:
        return NOT_SIMULATED.get(attributes.general_name(name), NOT_SIMULATED["*"])
    instance = attributes.instance_of(name)
    is_joint = traits.kind.endswith("Joint")
    for reader in readers:
        if reader in (attributes.ANY_PRIM, traits.kind) or (is_joint and reader == attributes.JOINT):
            return None
        if (f"{reader}:{instance}" if instance else reader) in traits.schemas:
            return None
    # `set_physics(dynamic=False)` takes the schema off, and leaves the attributes.
    if readers == ("PhysicsRigidBodyAPI",) and schema.authored(prim, "botrail:body:fixed"):
        return None
    wanted = " or ".join(
        f"{reader}:{instance}" if instance and reader != attributes.JOINT else reader for reader in readers
    )
    return f"it counts only on {wanted}, in PhysX too; apply that schema, or remove the value"


def _ignored_schemas(prim: Usd.Prim, traits: Traits) -> Iterator[tuple[str, str]]:
    """Those that do something even with no attribute authored."""
    if traits.kind.startswith(_FAMILIES) and not traits.kind.endswith("Joint"):
        yield traits.kind, NOT_SIMULATED["*"]
    for name in traits.schemas:
        if name == "PhysxTriggerAPI":
            is_off = schema.authored(prim, "physics:collisionEnabled") is False
            if not (is_off or (traits.kind in SOLID_TYPES and is_trigger(prim, traits.schemas))):
                yield name, "it counts only on a shape with PhysicsCollisionAPI, in PhysX too; move it to the shape"
        elif name.startswith(_FAMILIES) and not attributes.INERT_SCHEMAS.fullmatch(name.partition(":")[0]):
            yield name, NOT_SIMULATED["*"]


def _is_out_of_play(prim: Usd.Prim, left_out: set[str]) -> bool:
    """Whether it is switched off, or has an error of its own."""
    if schema.authored(prim, "physics:jointEnabled") is False:
        return True
    switches = []
    while prim:
        if str(prim.GetPath()) in left_out:
            return True
        switches.append(schema.authored(prim, "botrail:body:enabled"))
        prim = prim.GetParent()
    return next((switch for switch in switches if switch is not None), True) is False


def _elsewhere(paths: list[Sdf.Path]) -> str:
    if not paths:
        return ""
    named = ", ".join(map(str, paths[:_PRIMS_NAMED]))
    more = f" and {len(paths) - _PRIMS_NAMED} more" if len(paths) > _PRIMS_NAMED else ""
    return f", here and on {named}{more}"
