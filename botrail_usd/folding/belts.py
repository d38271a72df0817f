"""A conveyor under physics: a thin slab with a moving surface, laid on whatever supports the zone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.zones import Arc
from botrail_usd.folding.solids import Solids
from botrail_usd.geometry.meshes import convex_hull, convex_pieces
from botrail_usd.geometry.shapes import Box, Collider, Cylinder, Hull, Material, Mesh, Shape
from botrail_usd.geometry.transforms import Bools, Floats, compose, make_pose, relative, transform_points

THICKNESS = 0.01
# The slab stands this proud of its bed, so that the bed carries no weight and adds no friction.
LIFT = 0.0002
# How far below its zone a bed is looked for.
_REACH = 0.3
# Hits this close in height are one surface: the crowns of rollers, say.
_LEVEL = 0.005
_RAYS = 97
_SECTOR = math.radians(10.0)


@dataclass(frozen=True)
class Slab:
    """`colliders` are in the zone's frame. `beds` are the obstacles that it lies on."""

    colliders: tuple[Collider, ...]
    beds: tuple[int, ...]


def lay_slab(belt: Conveyor, solids: Solids, candidates: Bools) -> Slab:
    """Without a bed among `candidates`, the slab lies at the bottom of the zone."""
    length, width, height = belt.zone.size
    top, beds = _support(belt, solids, candidates) or (-height / 2, ())
    bed = solids.nodes[beds[0]].collider if beds else None
    pose = make_pose((0.0, 0.0, top + LIFT - THICKNESS / 2))
    shapes = _sectors(belt.arc) if belt.arc else [Box((length, width, THICKNESS))]
    return Slab(tuple(Collider(shape, pose, bed.material if bed else Material()) for shape in shapes), beds)


def coat_body(belt: Conveyor, solids: Solids, members: Sequence[NodeIndex]) -> Slab:
    """For a belt that is a body: a copy of the body's own shapes that stands just proud of them."""
    beds = [solids.object_of_node[member] for member in members]
    colliders = []
    for node in (solids.nodes[bed] for bed in beds):
        assert node.collider is not None
        pose = relative(belt.zone.pose, compose(node.pose, node.collider.pose))
        shapes = convex_pieces(node.collider.shape) if isinstance(node.collider.shape, Mesh) else [node.collider.shape]
        colliders += [_proud(Collider(shape, pose, node.collider.material)) for shape in shapes]
    return Slab(tuple(colliders), tuple(beds))


def _proud(collider: Collider) -> Collider:
    match shape := collider.shape:
        case Box():
            x, y, z = (side + 2 * LIFT for side in shape.size)
            return replace(collider, shape=Box((x, y, z)))
        case Hull() | Mesh():
            return replace(collider, pose=compose(make_pose((0.0, 0.0, LIFT)), collider.pose))
        case Cylinder():
            return replace(collider, shape=Cylinder(shape.radius + LIFT, shape.length + 2 * LIFT))
        case _:
            return replace(collider, shape=replace(shape, radius=shape.radius + LIFT))


def _sectors(arc: Arc) -> list[Shape]:
    edges = np.linspace(0.0, arc.angle, math.ceil(abs(arc.angle) / _SECTOR) + 1)
    radii, heights = (arc.radius - arc.width / 2, arc.radius + arc.width / 2), (-THICKNESS / 2, THICKNESS / 2)
    return [
        convex_hull(np.array([(r * math.cos(a), r * math.sin(a), z) for a in pair for r in radii for z in heights]))
        for pair in pairwise(edges)
    ]


def _support(belt: Conveyor, solids: Solids, candidates: Bools) -> tuple[float, tuple[int, ...]] | None:
    """The highest level that a fair share of the rays cast down through the zone land on.

    Rays, unlike bounding boxes, see the bed between the side rails of a single mesh. A stopper or a bridge
    catches too few of them to count.
    """
    start, end = belt.zone.size[2] / 2, -belt.zone.size[2] / 2 - _REACH
    hits = []
    for x, y in _footprint_samples(belt):
        above, below = transform_points(belt.zone.pose, np.array([(x, y, start), (x, y, end)]))
        hit = solids.world.ray(above, below, candidates)
        if hit and hit[1] > 0:
            hits.append((start + hit[1] * (end - start), hit[0]))
    hits.sort(reverse=True)
    for level, _ in hits:
        on_level = [bed for height, bed in hits if level - _LEVEL <= height <= level]
        if len(on_level) >= max(len(hits) / 4, _RAYS / 10):
            return level, tuple(sorted(set(on_level), key=lambda bed: (-on_level.count(bed), bed)))
    return None


def _footprint_samples(belt: Conveyor) -> Floats:
    """Evenly along the belt, and by the golden ratio across its middle, so that no pitch of rollers is missed."""
    steps = np.arange(_RAYS)
    along, across = (steps + 0.5) / _RAYS - 0.5, (steps * 0.6180339887 % 1 - 0.5) * 0.7
    if arc := belt.arc:
        angles, radii = (along + 0.5) * arc.angle, arc.radius + across * arc.width
        return np.column_stack((radii * np.cos(angles), radii * np.sin(angles)))
    lengthwise = abs(belt.direction[0]) >= abs(belt.direction[1])
    return np.column_stack((along, across) if lengthwise else (across, along)) * belt.zone.size[:2]
