"""Takes a rigid group of objects as far along a step as it can go without running into anything."""

import math
from collections.abc import Sequence

import numpy as np

from botrail_usd.geometry.collision import CONTACT_DEPTH, CollisionWorld
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Shape, Sphere
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose, about_axis, compose, relative, rotation_matrix

# An overlap of less than this is only touching.
_SKIN = 1e-5
_PRECISION = 1e-7
_LEAST_STRIDE = 2e-4
# A concave mesh may have walls far thinner than its bounds.
_MESH_THICKNESS = 0.005


def stepped(pose: Pose, step: Floats) -> Pose:
    """The pose after a (6,) `step`: a shift, and a rotation vector about the pose's own origin, in world axes."""
    result = pose.copy()
    angle = math.hypot(*step[3:])
    if angle:
        result = compose(about_axis(step[3:] / angle, angle), pose)
        result[3:] /= math.hypot(*result[3:])
    result[:3] = pose[:3] + step[:3]
    return result


class SweptMove:
    """One move of a rigid group of objects, which stops where the group would run into something.

    If the group starts inside an obstacle, it may leave that or slide along it, but may go little deeper. The objects
    are left wherever they were last tried, so the caller has to put them back.

    Attributes:
        pose: (7,): where the group's frame has got to.
    """

    def __init__(self, world: CollisionWorld, objects: Ints, pose: Pose, among: Bools, ground: float | None) -> None:
        """`objects` go with the frame at `pose`. The objects `among` stop them, as does a plane at `ground`."""
        self.pose = pose
        self._world = world
        self._objects = objects
        self._offsets = [relative(pose, world.poses[index]) for index in objects]
        parts = [(at, part) for at, index in zip(self._offsets, objects, strict=True) for part in world.objects[index]]
        self._parts = [Collider(part.shape, compose(at, part.pose)) for at, part in parts]
        sizes = [_thickness_and_radius(part.shape) for part in self._parts]
        self._stride = max(min((thickness for thickness, _ in sizes), default=math.inf) / 2, _LEAST_STRIDE)
        reaches = (math.hypot(*part.pose[:3]) + radius for part, (_, radius) in zip(self._parts, sizes, strict=True))
        self._reach = max(reaches, default=0.0)
        self._barriers = self._allowances(among)
        self._ground = -math.inf if ground is None else min(ground, self._lowest(pose))

    def strides(self, step: Floats) -> float:
        """In how many pieces a step is tried, so that nothing can be jumped over."""
        return self._length(step) / self._stride

    def go(self, step: Floats) -> Bools:
        """Moves until something is in the way, then along each axis that is still open. Returns the blocked axes."""
        blocked = np.zeros(6, dtype=np.bool_)
        rest = step * (1.0 - self._advance(step))
        for axis in np.flatnonzero(rest):
            blocked[axis] = self._advance(np.where(np.arange(6) == axis, rest, 0.0)) < 1.0
        return blocked

    def _advance(self, step: Floats) -> float:
        """Returns the fraction of the step that was made."""
        count = max(math.ceil(self.strides(step)), 1)
        clear = 0.0
        for index in range(1, count + 1):
            pose = self._try(step * (index / count))
            hit = [(self._hits(mask, depth), depth / 2) for mask, depth in self._barriers if self._is_in(mask, depth)]
            if hit or self._is_underground(pose):
                clear = self._last_clear(step, clear, index / count, hit)
                break
            clear = index / count
        self.pose = stepped(self.pose, step * clear)
        return clear

    def _last_clear(self, step: Floats, low: float, high: float, hit: Sequence[tuple[Bools, float]]) -> float:
        """Bisects for the last clear fraction of the step.

        `hit` allows only half the depth, so that rounding cannot make a later slide along the surface a hit.
        """
        precision = _PRECISION / self._length(step)
        middle = min(low + precision, high)
        while high - low > precision:
            pose = self._try(step * middle)
            if self._is_underground(pose) or any(self._is_in(mask, depth) for mask, depth in hit):
                if middle == low + precision:
                    break
                high = middle
            else:
                low = middle
            middle = (low + high) / 2
        return low

    def _allowances(self, among: Bools) -> list[tuple[Bools, float]]:
        """How deep the objects may be in which others. Depths double, so that going to the limit does not raise it."""
        depth = _SKIN
        deep = self._hits(among, CONTACT_DEPTH) if self._is_in(among, depth) else np.zeros_like(among)
        # Sunk a little into one floor tile, it must still get onto the next.
        while self._is_in(among & ~deep, depth):
            depth *= 2
        barriers = [(among & ~deep, depth)]
        while deep.any() and depth < 2 * self._reach:
            depth *= 2
            deeper = self._hits(deep, depth)
            if (deep & ~deeper).any():
                barriers.append((deep & ~deeper, depth))
            deep = deeper
        return barriers

    def _length(self, step: Floats) -> float:
        return math.hypot(*step[:3]) + math.hypot(*step[3:]) * self._reach

    def _try(self, step: Floats) -> Pose:
        pose = stepped(self.pose, step)
        self._world.move(self._objects, np.array([compose(pose, offset) for offset in self._offsets]))
        return pose

    def _is_in(self, mask: Bools, depth: float) -> bool:
        return self._world.first_overlap(self._objects, mask, depth) is not None

    def _hits(self, mask: Bools, depth: float) -> Bools:
        found = np.zeros_like(mask)
        for index in self._objects.tolist():
            found[self._world.overlaps(index, mask, depth)] = True
        return found

    def _is_underground(self, pose: Pose) -> bool:
        return pose[2] - self._reach < self._ground and self._lowest(pose) < self._ground - 1e-12

    def _lowest(self, pose: Pose) -> float:
        placed = ((part.shape, compose(pose, part.pose)) for part in self._parts)
        return min((at[2] - _extent(shape, -rotation_matrix(at)[2]) for shape, at in placed), default=math.inf)


def _extent(shape: Shape, direction: Floats) -> float:
    """How far the shape reaches along a unit vector."""
    match shape:
        case Box():
            return float(np.abs(direction) @ shape.size) / 2
        case Sphere():
            return shape.radius
        case Cylinder():
            return shape.radius * math.hypot(*direction[:2]) + float(abs(direction[2])) * shape.length / 2
        case Capsule():
            return shape.radius + float(abs(direction[2])) * shape.length / 2
    return float((shape.vertices @ direction).max())


def _thickness_and_radius(shape: Shape) -> tuple[float, float]:
    match shape:
        case Box():
            return min(shape.size), math.hypot(*shape.size) / 2
        case Sphere():
            return 2 * shape.radius, shape.radius
        case Cylinder():
            return min(2 * shape.radius, shape.length), math.hypot(shape.radius, shape.length / 2)
        case Capsule():
            return 2 * shape.radius, shape.radius + shape.length / 2
    thickness = min(float(np.ptp(shape.vertices, axis=0).min()), _MESH_THICKNESS)
    return thickness, float(np.linalg.norm(shape.vertices, axis=1).max())
