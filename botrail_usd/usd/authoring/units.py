"""Restates UsdPhysics figures in another stage's unit of mass. Lengths follow the scale on a robot's root."""

from pxr import Sdf

_PER_UNIT_OF_MASS = {
    "physics:mass",
    "physics:density",
    "physics:diagonalInertia",
    *(
        f"drive:{axis}:physics:{name}"
        for axis in ("angular", "linear")
        for name in ("maxForce", "stiffness", "damping")
    ),
}


def scale_masses(spec: Sdf.PrimSpec, factor: float) -> None:
    """In place, for `spec` and all below it."""
    if factor == 1:
        return
    for attribute in spec.attributes:
        if attribute.name in _PER_UNIT_OF_MASS and attribute.default is not None:
            attribute.default = attribute.default * factor
    for child in spec.nameChildren:
        scale_masses(child, factor)
