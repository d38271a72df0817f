"""The conveyor that a body with a surface velocity is: its zone, and the way it runs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from botrail_usd.cell.devices.conveyor import SINKAGE, Conveyor, SurfaceBody
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.tree import Tree
from botrail_usd.cell.zones import Arc, Zone
from botrail_usd.geometry.top_surface import TopSurface, top_surface
from botrail_usd.geometry.transforms import (
    Bools,
    Floats,
    Pose,
    compose,
    invert,
    make_pose,
    quaternion_from_matrix,
    rotate,
    rotation_matrix,
    transform_points,
)

# The zone reaches this far above the surface, in metres.
_HEADROOM = 1.0
# A surface that turns about a point this many times its size away runs straight.
_FAR_PIVOT = 100.0
# A part is carried over a gap between two belts up to this long, in metres.
_LONGEST_GAP = 0.15
_GAP_STEP = 0.005
# A band whose ends are closer than this, in radians, is a full ring.
_CLOSED_RING = math.radians(1.0)


def body_top(tree: Tree, body: NodeIndex) -> TopSurface | None:
    solids = [tree.nodes[index] for index in tree.solids_of_body(body)]
    return top_surface((node.collider, node.pose) for node in solids if node.collider) if solids else None


def surface_belt(tree: Tree, body: NodeIndex, name: str) -> Conveyor | None:
    """None for a body with no surface on which anything could stand."""
    node = tree.nodes[body]
    top = body_top(tree, body)
    if top is None or node.surface is None:
        return None
    linear, angular = map(np.array, node.surface.twist)
    corners = top.triangles.reshape(-1, 3)
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    middle += top.normal * (top.height - middle @ top.normal)
    velocity = linear + np.cross(angular, middle - node.pose[:3])
    velocity -= top.normal * (velocity @ top.normal)
    spin = float(angular @ top.normal)
    size = float(np.linalg.norm(np.ptp(corners, axis=0)))
    arc = None
    if abs(spin) * size * _FAR_PIVOT > np.linalg.norm(velocity) and abs(spin) > 1e-9:
        zone, arc = _band(top, middle + np.cross(top.normal, velocity) / spin, spin)
        direction, speed = np.zeros(3), abs(spin) * arc.radius
    else:
        zone = _footprint(top, node.pose)
        speed = float(np.linalg.norm(velocity))
        longest = np.eye(3)[int(zone.size[1] > zone.size[0])]
        direction = rotate(invert(zone.pose), velocity / speed) if speed else longest
    own = SurfaceBody(body)
    if speed:
        at_zone = linear + np.cross(angular, zone.pose[:3] - node.pose[:3])
        own = SurfaceBody(body, rotate(invert(zone.pose), np.array([at_zone, angular])) / speed)
    return Conveyor(name, node.path, zone.pose, zone, direction, speed, node.surface.running, arc, own)


def centre_line(belt: Conveyor, past_end: Floats) -> Floats:
    """World points just above the belt's centre line, these many metres past its end. Negative ones are on it."""
    above = -belt.zone.size[2] / 2 + SINKAGE + 0.03
    if belt.arc:
        angles = belt.arc.angle + np.copysign(1.0, belt.arc.angle) * past_end / belt.arc.radius
        flat = belt.arc.radius * np.column_stack((np.cos(angles), np.sin(angles)))
    else:
        flat = np.outer(belt_length(belt) / 2 + past_end, belt.direction[:2])
    return transform_points(belt.zone.pose, np.column_stack((flat, np.full(len(flat), above))))


def belt_length(belt: Conveyor) -> float:
    if belt.arc:
        return belt.arc.radius * abs(belt.arc.angle)
    return min(side / abs(float(part)) for side, part in zip(belt.zone.size, belt.direction, strict=True) if part)


def with_gap_closed(belt: Conveyor, others: Sequence[Conveyor]) -> Conveyor:
    """The belt with its zone drawn out to the next one's, since a part bridges a gap that its origin falls into."""
    gaps = np.arange(_GAP_STEP, _LONGEST_GAP + _GAP_STEP, _GAP_STEP)
    ahead = centre_line(belt, gaps)
    near = [other for other in others if other is not belt and _may_reach(other.zone, belt.zone)]
    reached = _on_any(near, ahead)
    if not (reached.any() or belt.arc):
        # The centre line leads between twin strands.
        left, right = (_on_any(near, ahead + side[:, None]).any(axis=0) for side in _sideways(belt))
        reached = np.logical_and(left, right)
    if not reached.any():
        return belt
    gap = float(gaps[reached.argmax()])
    if belt.arc:
        angle = min(abs(belt.arc.angle) + gap / belt.arc.radius, math.tau)
        return replace(belt, arc=replace(belt.arc, angle=math.copysign(angle, belt.arc.angle)))
    assert belt.body is not None
    longer = np.array([belt.direction[0], belt.direction[1], 0.0]) * gap
    x, y, z = (np.array(belt.zone.size) + np.abs(longer)).tolist()
    zone = Zone(compose(belt.zone.pose, make_pose(longer / 2)), (x, y, z))
    body = belt.body
    if body.twist is not None:
        linear, angular = body.twist
        body = replace(body, twist=np.array([linear + np.cross(angular, longer / 2), angular]))
    return replace(belt, pose=zone.pose, zone=zone, body=body)


def _may_reach(zone: Zone, other: Zone) -> bool:
    radii = (math.hypot(*zone.size) + math.hypot(*other.size)) / 2
    return math.dist(zone.pose[:3], other.pose[:3]) <= radii + _LONGEST_GAP


def _on_any(belts: Sequence[Conveyor], points: Floats) -> Bools:
    """For (..., 3) points."""
    inside = np.zeros(points.shape[:-1], dtype=np.bool_)
    for belt in belts:
        inside |= belt.contains(points.reshape(-1, 3)).reshape(inside.shape)
    return inside


def _sideways(belt: Conveyor) -> tuple[Floats, Floats]:
    """Steps in world axes from a straight belt's centre line to its left edge, and to its right one."""
    left = np.cross((0.0, 0.0, 1.0), belt.direction)
    steps = np.arange(_GAP_STEP, np.abs(left) @ belt.zone.size / 2, _GAP_STEP)
    offsets = np.outer(steps, rotate(belt.zone.pose, left))
    return offsets, -offsets


def _zone_height(top: TopSurface) -> float:
    return SINKAGE + top.rise + _HEADROOM


def _frame(top: TopSurface, x_axis: Floats, origin: Floats) -> Pose:
    """A zone's frame over `origin`, with its X as near to `x_axis` as the surface allows."""
    y_axis = np.cross(top.normal, x_axis)
    y_axis /= np.linalg.norm(y_axis)
    axes = np.column_stack((np.cross(y_axis, top.normal), y_axis, top.normal))
    centre = origin + top.normal * (top.height - origin @ top.normal + _zone_height(top) / 2 - SINKAGE)
    return make_pose(centre, quaternion_from_matrix(axes))


def _footprint(top: TopSurface, body_pose: Pose) -> Zone:
    """The smallest rectangle over the surface, with its sides along the body's axes or along the longest edges."""
    corners = top.triangles.reshape(-1, 3)
    edges = (top.triangles - np.roll(top.triangles, 1, axis=1)).reshape(-1, 3)
    longest = edges[np.argsort(-np.linalg.norm(edges, axis=1), kind="stable")[:16]]
    zones = []
    for axis in (*rotation_matrix(body_pose).T, *longest):
        if np.linalg.norm(np.cross(top.normal, axis)) > 0.5 * np.linalg.norm(axis):
            frame = _frame(top, axis, corners[0])
            flat = transform_points(invert(frame), corners)[:, :2]
            length, width = np.ptp(flat, axis=0).tolist()
            centre = make_pose((*(flat.min(axis=0) + flat.max(axis=0)) / 2, 0.0))
            zones.append(Zone(compose(frame, centre), (length, width, _zone_height(top))))
    return min(zones, key=lambda zone: round(zone.size[0] * zone.size[1], 6))


def _band(top: TopSurface, pivot: Floats, spin: float) -> tuple[Zone, Arc]:
    """The part of a ring about `pivot` that covers the surface. It starts where the surface comes from."""
    frame = _frame(top, np.array([1.0, 0.0, 0.0]), pivot)
    triangles = transform_points(invert(frame), top.triangles.reshape(-1, 3))[:, :2].reshape(-1, 3, 2)
    outer = float(np.linalg.norm(triangles, axis=2).max())
    inner = _distance_from_origin(triangles)
    start, sweep = _covered_angles(triangles) if inner > 1e-6 * outer else (0.0, math.tau)
    first = start if spin > 0 else start + sweep
    frame = _frame(top, rotate(frame, (math.cos(first), math.sin(first), 0.0)), pivot)
    # An arc has a hole, however small.
    inner = max(inner, 1e-6 * outer)
    arc = Arc((inner + outer) / 2, outer - inner, math.copysign(sweep, spin))
    return Zone(frame, (2 * outer, 2 * outer, _zone_height(top))), arc


def _distance_from_origin(triangles: Floats) -> float:
    """For (n, 3, 2) triangles in a plane; zero if one covers the origin."""
    edges = np.roll(triangles, -1, axis=1) - triangles
    sides = triangles[..., 0] * edges[..., 1] - triangles[..., 1] * edges[..., 0]
    if ((sides > 0).all(axis=1) | (sides < 0).all(axis=1)).any():
        return 0.0
    along = np.clip(-(triangles * edges).sum(axis=2) / (edges * edges).sum(axis=2), 0.0, 1.0)
    return float(np.linalg.norm(triangles + along[..., None] * edges, axis=2).min())


def _covered_angles(triangles: Floats) -> tuple[float, float]:
    """Where the triangles begin, anticlockwise about the origin, and how far they go. The widest gap is left out."""
    angles = np.arctan2(triangles[..., 1], triangles[..., 0])
    offsets = (angles - angles[:, :1] + math.pi) % math.tau - math.pi
    starts = (angles[:, 0] + offsets.min(axis=1)) % math.tau
    order = np.argsort(starts)
    starts = starts[order]
    ends = starts + np.ptp(offsets, axis=1)[order]
    covered = np.maximum.accumulate(np.maximum(ends, ends.max() - math.tau))
    gaps = np.append(starts[1:], starts[0] + math.tau) - covered
    widest = int(gaps.argmax())
    if gaps[widest] < _CLOSED_RING:
        return 0.0, math.tau
    return float(starts[(widest + 1) % len(starts)]), math.tau - float(gaps[widest])
