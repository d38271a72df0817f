"""Materials in Bullet's terms: one for each body, and a pair's value is the product of the two."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from botrail_usd.geometry.shapes import Collider, Material


def by_material(colliders: Sequence[Collider]) -> list[list[Collider]]:
    groups: dict[Material, list[Collider]] = {}
    for collider in colliders:
        groups.setdefault(replace(collider.material, density=0.0), []).append(collider)
    return list(groups.values())


def surface(colliders: Sequence[Collider], bounciest: float = 0.0) -> dict[str, float]:
    """Arguments of `changeDynamics`. Square roots make a pair's value the geometric mean.

    By that rule nothing would bounce on a dead floor. Scenery is therefore told the `bounciest` restitution among
    the parts, and gives that part the arithmetic mean.
    """
    if not colliders:
        return {}
    friction = fmean(collider.material.friction for collider in colliders)
    if soft := [collider.material for collider in colliders if collider.material.stiffness]:
        return {
            "lateralFriction": math.sqrt(friction),
            "contactStiffness": fmean(material.stiffness or 0.0 for material in soft),
            "contactDamping": fmean(material.damping or 0.0 for material in soft),
        }
    restitution = fmean(collider.material.restitution for collider in colliders)
    return {"lateralFriction": math.sqrt(friction), "restitution": math.sqrt(restitution or bounciest / 4)}
