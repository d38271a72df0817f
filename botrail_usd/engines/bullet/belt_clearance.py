"""Keeps parts on their belt rather than on the conveyor's bed, the static solid that the belt lies in.

A hull stays 1 mm away from meshes and round shapes in Bullet, which is more than a belt stands out of its bed.
"""

from dataclasses import replace

import numpy as np

from botrail_usd.folding.world import Body
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.shapes import Box, Collider
from botrail_usd.geometry.transforms import compose, make_pose, relative

_HULL_SKIN = 1e-3


def with_belt_clearance(bodies: dict[int, Body]) -> dict[int, Body]:
    """Lowers by that skin each static collider, other than a box, that a belt lies in."""
    belts = np.array([bounds(body.colliders, body.pose) for body in bodies.values() if body.kind == "belt"])
    if not len(belts):
        return bodies

    def lowered(collider: Collider, body: Body) -> Collider:
        if isinstance(collider.shape, Box):
            return collider
        low, high = bounds([collider], body.pose)
        if not ((low < belts[:, 1]) & (belts[:, 0] < high)).all(axis=1).any():
            return collider
        pose = compose(make_pose((0.0, 0.0, -_HULL_SKIN)), compose(body.pose, collider.pose))
        return replace(collider, pose=relative(body.pose, pose))

    return {
        i: replace(body, colliders=tuple(lowered(each, body) for each in body.colliders))
        if body.kind == "static"
        else body
        for i, body in bodies.items()
    }
