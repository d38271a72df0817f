"""Masses and frictions that the caller has changed in a run, and how an engine comes to have them."""

from collections.abc import Mapping
from dataclasses import replace

from botrail_usd.cell.indices import BodyIndex, UnitIndex
from botrail_usd.engines.interface import Engine
from botrail_usd.folding.world import Body, World
from botrail_usd.geometry.mass import with_mass


def changed_bodies(
    stated: tuple[Body, ...], masses: Mapping[UnitIndex, float], frictions: Mapping[BodyIndex, float]
) -> tuple[Body, ...]:
    """The `stated` bodies with these masses and frictions. A body that has neither stays the same object."""
    if not (masses or frictions):
        return stated
    bodies = list(stated)
    for unit, mass in masses.items():
        # A unit that has become a mover since has no mass to the engine.
        if inertial := bodies[unit].inertial:
            bodies[unit] = replace(bodies[unit], inertial=with_mass(inertial, mass))
    for index, friction in frictions.items():
        colliders = bodies[index].colliders
        colliders = tuple(replace(each, material=replace(each.material, friction=friction)) for each in colliders)
        bodies[index] = replace(bodies[index], colliders=colliders)
    return tuple(bodies)


def change_in_place(engine: Engine, loaded: World, bodies: tuple[Body, ...]) -> bool:
    """Gives an engine that has the world `loaded` the masses and frictions of `bodies`.

    Returns False if only a new engine can have them. This one is then of no more use.
    """
    for index, (old, new) in enumerate(zip(loaded.bodies, bodies, strict=True)):
        if old is new:
            continue
        if old.inertial and new.inertial and old.inertial.mass != new.inertial.mass:
            if any(index in (joint.first, joint.second) for joint in loaded.joints):
                return False
            engine.set_inertial(index, new.inertial)
        if _frictions(old) != _frictions(new):
            if _has_many_materials(old) or _has_many_materials(new):
                return False
            engine.set_friction(index, new.colliders[0].material.friction)
    return True


def _frictions(body: Body) -> list[float]:
    return [collider.material.friction for collider in body.colliders]


def _has_many_materials(body: Body) -> bool:
    return len({replace(collider.material, density=0.0) for collider in body.colliders}) > 1
