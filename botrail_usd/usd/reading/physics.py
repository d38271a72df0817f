"""UsdPhysics masses and materials in SI units."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from pxr import Sdf, Usd, UsdShade

from botrail_usd.cell.masses import StatedMass
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import COMBINE_MODES, CombineMode, Material
from botrail_usd.geometry.transforms import make_pose, rotation_matrix
from botrail_usd.usd.core.schema import applied_schemas, authored, plain
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute
from botrail_usd.usd.core.units import Placement, StageSpace, as_written
from botrail_usd.usd.reading.prim_scan import PrimScan

UNBOUND = Material()
FRICTION_MODE = "physxMaterial:frictionCombineMode"


def material_sources(prim_scan: PrimScan) -> list[str]:
    """The materials, and the prims with a collection, through which a material can be bound."""
    found = prim_scan.where(lambda _, traits: traits.kind == "Material" or traits.has_collection)
    return [prim.GetPath().pathString for prim, _ in found]


class MaterialReader:
    """The physics material bound to a prim, or the default."""

    def __init__(self, space: StageSpace) -> None:
        self._space = space
        self._materials: dict[Sdf.Path, Material] = {}

    @property
    def paths(self) -> list[str]:
        """The materials that it has read."""
        return [path.pathString for path in self._materials]

    def of(self, prim: Usd.Prim) -> Material:
        bound = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0]
        if not bound:
            return UNBOUND
        path = bound.GetPath()
        if path not in self._materials:
            self._materials[path] = self._read(bound.GetPrim())
        return self._materials[path]

    def _read(self, prim: Usd.Prim) -> Material:
        if "PhysicsMaterialAPI" not in applied_schemas(prim):
            return UNBOUND
        frictions = (amount(prim, "physics:dynamicFriction"), amount(prim, "physics:staticFriction"))
        stiffness, damping = self._compliance(prim)
        return Material(
            friction=next((friction for friction in frictions if friction is not None), UNBOUND.friction),
            restitution=amount(prim, "physics:restitution") or 0.0,
            density=_density(prim, self._space) or UNBOUND.density,
            stiffness=stiffness,
            damping=damping,
            friction_mode=_friction_mode(prim),
        )

    def _compliance(self, prim: Usd.Prim) -> tuple[float, float] | tuple[None, None]:
        """PhysX takes a stiffness of zero as rigid. An acceleration spring has no stiffness in N/m."""
        stiffness = amount(prim, "physxMaterial:compliantContactStiffness")
        if not stiffness or authored(prim, "physxMaterial:compliantContactAccelerationSpring"):
            return None, None
        damping = amount(prim, "physxMaterial:compliantContactDamping") or 0.0
        return stiffness * self._space.kilograms, damping * self._space.kilograms


def set_compliance(material: Sdf.PrimSpec, stiffness: float, damping: float) -> None:
    """In the units of the material's layer."""
    apply_schemas(material, "PhysxMaterialAPI")
    set_attribute(material, "physxMaterial:compliantContactStiffness", Types.Float, stiffness)
    set_attribute(material, "physxMaterial:compliantContactDamping", Types.Float, damping)


def set_friction_mode(material: Sdf.PrimSpec, mode: CombineMode) -> None:
    if mode != UNBOUND.friction_mode:
        apply_schemas(material, "PhysxMaterialAPI")
        set_attribute(material, FRICTION_MODE, Types.Token, mode, uniform=True)


def read_stated_mass(prim: Usd.Prim, placement: Placement, space: StageSpace) -> StatedMass:
    """What the prim's `MassAPI` says, in the frame `placement.pose`. UsdPhysics takes zero as not stated."""
    if "PhysicsMassAPI" not in applied_schemas(prim):
        return StatedMass()
    mass, centre, inertia = amount(prim, "physics:mass"), None, None
    point = authored(prim, "physics:centerOfMass")
    if point is not None and np.isfinite(point).all():
        centre = placement.stretch @ np.array(point)
    moments = plain(authored(prim, "physics:diagonalInertia"))
    if moments is not None and any(moments):
        turn, axes = authored(prim, "physics:principalAxes"), np.eye(3)
        if turn is not None and turn.GetLength() > 0:
            axes = rotation_matrix(make_pose(quaternion=(*plain(turn.imaginary), turn.real)))
        inertia = axes @ np.diag(moments) @ axes.T * space.kilograms * space.metres**2
    return StatedMass(mass * space.kilograms if mass else None, _density(prim, space), centre, inertia)


def _density(prim: Usd.Prim, space: StageSpace) -> float | None:
    density = amount(prim, "physics:density")
    return density * space.kilograms / space.metres**3 if density else None


def amount(prim: Usd.Prim, name: str) -> float | None:
    """A figure that cannot be negative, or None where nobody wrote it."""
    stated = authored(prim, name)
    if stated is None:
        return None
    if not (isinstance(stated, int | float) and 0 <= stated < math.inf):
        raise BotrailError(f"{prim.GetPath()}: {name} is {stated!r}; it must be a number, zero or more")
    return as_written(stated)


def is_trigger(prim: Usd.Prim, schemas: Sequence[str]) -> bool:
    """For a gprim with these applied schemas."""
    is_marked = "PhysxTriggerAPI" in schemas and "PhysicsCollisionAPI" in schemas
    return is_marked and authored(prim, "physics:collisionEnabled") is not False


def _friction_mode(prim: Usd.Prim) -> CombineMode:
    stated = authored(prim, FRICTION_MODE)
    if stated is None or "PhysxMaterialAPI" not in applied_schemas(prim):
        return "average"
    if stated not in COMBINE_MODES:
        raise BotrailError(f"{prim.GetPath()}: {FRICTION_MODE} is {stated!r}; use one of {', '.join(COMBINE_MODES)}")
    return cast(CombineMode, stated)
