"""UsdPhysics masses and materials in SI units."""

import math

import numpy as np
from pxr import Sdf, Usd, UsdShade

from botrail_usd.cell.robot import StatedMass
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Material
from botrail_usd.geometry.transforms import make_pose, rotation_matrix
from botrail_usd.usd.core.schema import applied_schemas, authored, plain
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute
from botrail_usd.usd.core.units import Placement, StageSpace, as_written

UNBOUND = Material()


class MaterialReader:
    """The physics material bound to a prim, or the default."""

    def __init__(self, space: StageSpace) -> None:
        self._space = space
        self._materials: dict[Sdf.Path, Material] = {}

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
        frictions = (_amount(prim, "physics:dynamicFriction"), _amount(prim, "physics:staticFriction"))
        stiffness, damping = self._compliance(prim)
        return Material(
            friction=next((friction for friction in frictions if friction is not None), UNBOUND.friction),
            restitution=_amount(prim, "physics:restitution") or 0.0,
            density=_density(prim, self._space) or UNBOUND.density,
            stiffness=stiffness,
            damping=damping,
        )

    def _compliance(self, prim: Usd.Prim) -> tuple[float, float] | tuple[None, None]:
        """PhysX takes a stiffness of zero as rigid. An acceleration spring has no stiffness in N/m."""
        stiffness = _amount(prim, "physxMaterial:compliantContactStiffness")
        if not stiffness or authored(prim, "physxMaterial:compliantContactAccelerationSpring"):
            return None, None
        damping = _amount(prim, "physxMaterial:compliantContactDamping") or 0.0
        return stiffness * self._space.kilograms, damping * self._space.kilograms


def set_compliance(material: Sdf.PrimSpec, stiffness: float, damping: float) -> None:
    """In the units of the material's layer."""
    apply_schemas(material, "PhysxMaterialAPI")
    set_attribute(material, "physxMaterial:compliantContactStiffness", Types.Float, stiffness)
    set_attribute(material, "physxMaterial:compliantContactDamping", Types.Float, damping)


def read_stated_mass(prim: Usd.Prim, placement: Placement, space: StageSpace) -> StatedMass:
    """What the prim's `MassAPI` says, in the frame `placement.pose`. UsdPhysics takes zero as not stated."""
    if "PhysicsMassAPI" not in applied_schemas(prim):
        return StatedMass()
    mass, centre, inertia = _amount(prim, "physics:mass"), None, None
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
    density = _amount(prim, "physics:density")
    return density * space.kilograms / space.metres**3 if density else None


def _amount(prim: Usd.Prim, name: str) -> float | None:
    amount = authored(prim, name)
    if amount is None:
        return None
    if not (isinstance(amount, int | float) and 0 <= amount < math.inf):
        raise BotrailError(f"{prim.GetPath()}: {name} is {amount!r}; it must be a number, zero or more")
    return as_written(amount)
