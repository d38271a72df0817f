"""Restates UsdPhysics figures in another stage's units. A scale on the root converts geometry, but not these."""

from pxr import Sdf

from botrail_usd.usd.space import StageSpace

# The powers of mass and of length in each figure.
_ANYWHERE = {
    "physics:mass": (1, 0),
    "physics:density": (1, -3),
    "physics:diagonalInertia": (1, 2),
    "drive:angular:physics:maxForce": (1, 2),
    "drive:angular:physics:stiffness": (1, 2),
    "drive:angular:physics:damping": (1, 2),
    "drive:linear:physics:maxForce": (1, 1),
    "drive:linear:physics:stiffness": (1, 0),
    "drive:linear:physics:damping": (1, 0),
    "drive:linear:physics:targetPosition": (0, 1),
    "state:linear:physics:position": (0, 1),
}
_ON_PRISMATIC_JOINTS = {
    "physics:lowerLimit": (0, 1),
    "physics:upperLimit": (0, 1),
    "physxJoint:maxJointVelocity": (0, 1),
    **{f"physxMimicJoint:{axis}:offset": (0, 1) for axis in ("rotX", "rotY", "rotZ")},
}


def convert_physics_units(spec: Sdf.PrimSpec, source: StageSpace, target: StageSpace) -> None:
    """In place, for `spec` and all below it."""
    mass, length = source.kilograms / target.kilograms, source.metres / target.metres
    if mass == length == 1:
        return
    powers = _ANYWHERE | _ON_PRISMATIC_JOINTS if spec.typeName == "PhysicsPrismaticJoint" else _ANYWHERE
    for attribute in spec.attributes:
        if attribute.name in powers and attribute.default is not None:
            mass_power, length_power = powers[attribute.name]
            attribute.default = attribute.default * (mass**mass_power * length**length_power)
    for child in spec.nameChildren:
        convert_physics_units(child, source, target)
