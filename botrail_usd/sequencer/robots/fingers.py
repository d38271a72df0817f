"""Finds the parts that are between a robot's fingers."""

import numpy as np

from botrail_usd.cell.indices import UnitIndex, as_unit
from botrail_usd.geometry.collision import CollisionWorld
from botrail_usd.geometry.hulls import convex_hull
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import IDENTITY, Ints, compose, transform_points
from botrail_usd.sequencer.world.world_state import WorldState


def parts_between(world: WorldState, fingers: Ints) -> list[UnitIndex]:
    """The loose parts that nobody holds, and that reach into the room which the objects `fingers` span."""
    solids = world.solids
    collisions = solids.world
    corners = np.vstack(
        [
            transform_points(compose(collisions.poses[index], collider.pose), triangulate(collider.shape)[0])
            for index in fingers.tolist()
            for collider in collisions.objects[index]
        ]
    )
    room = convex_hull(corners)
    candidates = solids.collides & world.present & solids.mask(solids.obstacles)
    span = float(np.linalg.norm(np.ptp(corners, axis=0)))
    found = []
    while nearest := collisions.nearest(fingers, candidates, span):
        index = as_unit(int(solids.body[nearest[2]]))
        own = solids.colliding(solids.of_bodies([index]))
        candidates[own] = False
        unit = world.fold.units[index]
        if not unit.can_ride or unit.is_scenery or index in world.state.held:
            continue
        shapes = [[Collider(room)], *(collisions.objects[each] for each in own.tolist())]
        alone = CollisionWorld(shapes, np.vstack([IDENTITY, collisions.poses[own]]))
        if alone.first_overlap(np.array([0]), np.ones(len(shapes), dtype=np.bool_)):
            found.append(index)
    return sorted(found)
