"""Bullet finds one contact point a step on a round shape, so a can would rock and wander on a moving belt."""

import math
from dataclasses import replace

from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Shape, Sphere
from botrail_usd.geometry.transforms import Pose, about_axis, compose, make_pose


def contact_colliders(collider: Collider) -> list[Collider]:
    """Shapes inside the collider that reach its flat ends and its side, and give it several points at once."""
    shape = collider.shape
    if not isinstance(shape, Cylinder | Capsule):
        return []
    inside: list[tuple[Shape, Pose]] = []
    reach = shape.length / 2
    if isinstance(shape, Cylinder):
        side = 0.98 * math.sqrt(2.0) * shape.radius
        inside += [(Box((side, side, shape.length)), about_axis((0, 0, 1), angle)) for angle in (0.0, math.pi / 4)]
        reach -= shape.radius
    if reach > 0.0:
        inside += [(Sphere(shape.radius), make_pose((0.0, 0.0, z))) for z in (-reach, reach)]
    return [replace(collider, shape=inner, pose=compose(collider.pose, pose)) for inner, pose in inside]
