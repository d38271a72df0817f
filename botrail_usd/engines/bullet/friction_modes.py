"""Friction combine modes. Bullet multiplies the two bodies' frictions, so one of them is set to give the result."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple, assert_never

from botrail_usd.engines.bullet.client import Client
from botrail_usd.engines.bullet.loading import LoadedWorld
from botrail_usd.engines.bullet.materials import by_material
from botrail_usd.folding.world import GROUND, World
from botrail_usd.geometry.shapes import COMBINE_MODES, Collider, CombineMode, Material

Handle = tuple[int, int]

# No factor gives a product with zero, so a frictionless body has this factor.
_LEAST_FACTOR = 1e-4
# Of two bodies that touch, the one whose kind is later here is set. Any other kind is never set.
_ADJUSTED = ("link", "dynamic")


class _Surface(NamedTuple):
    friction: float
    mode: CombineMode
    rank: int


class FrictionModes:
    """Sets each moving body's friction for the body that presses on it most. Other contacts get the same factor."""

    def __init__(self, client: Client, loaded: LoadedWorld, world: World) -> None:
        self._client = client
        self._surfaces: dict[Handle, _Surface] = {}
        self._factors: dict[Handle, float] = {}
        for index, handles in loaded.handles.items():
            if index == GROUND:
                self._surfaces[handles[0]] = _Surface(Material().friction, Material().friction_mode, 0)
            elif (body := world.bodies[index]).colliders:
                rank = _ADJUSTED.index(body.kind) + 1 if body.kind in _ADJUSTED else 0
                groups = by_material(body.colliders) if len(handles) > 1 else [body.colliders]
                for handle, colliders in zip(handles, groups, strict=True):
                    self._surfaces[handle] = _surface(colliders, rank)
        self.reset()

    def reset(self) -> None:
        """Sets the frictions anew, for the bodies that touch now."""
        for handle, surface in self._surfaces.items():
            self._set(handle, math.sqrt(surface.friction))
        self._client.performCollisionDetection()
        self.follow(self._client.getContactPoints())

    def set_friction(self, handles: Sequence[Handle], friction: float) -> None:
        for handle in handles:
            self._surfaces[handle] = self._surfaces[handle]._replace(friction=friction)
            del self._factors[handle]
        self.reset()

    def follow(self, points: Sequence[Any]) -> None:
        """`points` is a result of `getContactPoints`."""
        pushes: dict[Handle, dict[Handle, float]] = defaultdict(lambda: defaultdict(float))
        for _, id_a, id_b, link_a, link_b, _, _, _, _, push, *_ in points:
            pushes[id_a, link_a][id_b, link_b] += push
            pushes[id_b, link_b][id_a, link_a] += push
        for handle in sorted(pushes, key=lambda handle: (self._surfaces[handle].rank, handle)):
            own = self._surfaces[handle]
            partners = {other: push for other, push in pushes[handle].items() if self._surfaces[other].rank <= own.rank}
            if own.rank and partners:
                partner = max(partners, key=partners.__getitem__)
                self._set(handle, _combined(own, self._surfaces[partner]) / self._factors[partner])

    def _set(self, handle: Handle, factor: float) -> None:
        factor = max(factor, _LEAST_FACTOR if self._surfaces[handle].friction == 0 else _LEAST_FACTOR**2)
        if factor != self._factors.get(handle):
            self._factors[handle] = factor
            self._client.changeDynamics(*handle, lateralFriction=factor)


def has_friction_modes(world: World) -> bool:
    return any(collider.material.friction_mode != "average" for body in world.bodies for collider in body.colliders)


def _surface(colliders: Sequence[Collider], rank: int) -> _Surface:
    mode = max((collider.material.friction_mode for collider in colliders), key=COMBINE_MODES.index)
    return _Surface(fmean(collider.material.friction for collider in colliders), mode, rank)


def _combined(a: _Surface, b: _Surface) -> float:
    mode = max(a.mode, b.mode, key=COMBINE_MODES.index)
    match mode:
        case "average":
            return (a.friction + b.friction) / 2
        case "min":
            return min(a.friction, b.friction)
        case "multiply":
            return a.friction * b.friction
        case "max":
            return max(a.friction, b.friction)
        case _:
            assert_never(mode)
