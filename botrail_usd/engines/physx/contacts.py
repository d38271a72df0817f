"""Reads the contacts of a tick."""

import numpy as np

from botrail_usd.engines.interface import Contacts
from botrail_usd.engines.physx.contact_kernels import sum_pairs
from botrail_usd.engines.physx.protocol import Driver
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.usd.simulation.stage import SimulationStage

_POINTS_A_COLLIDER = 24
_SPARE_POINTS = 4096


class ContactReader:
    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        self._body_at = {path: body for body, paths in stage.actors.items() for path in paths}
        paths = [stage.bodies[i] for i, body in enumerate(world.bodies) if body.kind != "static" and body.colliders]
        colliders = sum(len(body.colliders) for body in world.bodies if body.kind in ("dynamic", "link"))
        self._sensors = driver.contact_sensors(paths, _SPARE_POINTS + _POINTS_A_COLLIDER * colliders) if paths else None
        self._bodies = np.array(
            [self._body_at[path] for path in self._sensors.paths] if self._sensors else [], np.int64
        )
        self._senses = np.zeros(len(world.bodies) + 1, dtype=bool)
        self._senses[self._bodies] = True
        # The engine's handles for the actors seen so far, sorted and ending in a sentinel, and their bodies.
        self._actors, self._actor_bodies = np.array([np.iinfo(np.int64).max]), np.zeros(1, np.int64)
        self._friction = np.zeros((len(self._senses), 3))
        self._samples: list[tuple[Ints, Floats, Floats, Floats]] = []

    def clear(self) -> None:
        if self._samples:
            self._samples.clear()
            self._friction[:] = 0.0

    def sample(self, share: float) -> None:
        """Adds the substep just taken, which was `share` of the tick."""
        if self._sensors is None:
            return
        found, friction = self._sensors.read()
        if len(found.forces):
            forces, normals, points = (column.astype(np.float64) for column in found[1:])
            self._samples.append((self._bodies_of(found.actors), share * forces, normals, points))
            self._friction[self._bodies] += share * friction

    def total(self) -> Contacts:
        if not self._samples:
            return Contacts(np.zeros((0, 2), np.int64), np.zeros((0, 3)), np.zeros((0, 3)))
        bodies, forces, normals, points = (np.concatenate(column) for column in zip(*self._samples, strict=True))
        return Contacts(*sum_pairs(bodies, forces, normals, points, self._friction, self._senses))

    def _bodies_of(self, actors: Ints) -> Ints:
        places = self._actors.searchsorted(actors)
        unknown = self._actors[places] != actors
        if unknown.any():
            assert self._sensors is not None
            new = np.unique(actors[unknown])
            gaps = self._actors.searchsorted(new)
            bodies = [self._body_at[path] for path in self._sensors.actor_paths(new)]
            self._actors, self._actor_bodies = (
                np.insert(self._actors, gaps, new),
                np.insert(self._actor_bodies, gaps, bodies),
            )
            places = self._actors.searchsorted(actors)
        return self._actor_bodies[places]
