"""Reads the contacts of a tick."""

from typing import NamedTuple

import numpy as np

from botrail_usd.engines.interface import NO_CONTACTS, Contacts
from botrail_usd.engines.physx.contact_kernels import NO_SENSOR, find_bodies, sum_pairs
from botrail_usd.engines.physx.protocol import Driver, Singles
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Ints
from botrail_usd.usd.simulation.stage import SimulationStage

_POINTS_A_COLLIDER = 24
_SPARE_POINTS = 4096


class _Sample(NamedTuple):
    """The contacts of one substep, in world axes.

    `bodies` (points, 2): the two bodies at each point.
    `forces` (points,): the normal force on the first body, in N.
    `normals` (points, 3): the direction of that force.
    `points` (points, 3): where it acts, in m.
    `friction` (sensors, 3): the sum of the friction forces on each sensor, in N.
    """

    bodies: Ints
    forces: Singles
    normals: Singles
    points: Singles
    friction: Singles


class ContactReader:
    """Of the contacts that involve `bodies`, which are not static."""

    def __init__(self, driver: Driver, world: World, stage: SimulationStage, bodies: list[int]) -> None:
        self._body_at = stage.body_at
        paths = [stage.bodies[body] for body in bodies if world.bodies[body].colliders]
        colliders = sum(len(world.bodies[i].colliders) for i in bodies if world.bodies[i].kind in ("dynamic", "link"))
        self._sensors = driver.contact_sensors(paths, _SPARE_POINTS + _POINTS_A_COLLIDER * colliders) if paths else None
        self._bodies = np.array(
            [self._body_at[path] for path in self._sensors.paths] if self._sensors else [], np.int64
        )
        # Each body's row among the sensors; the ground is the last.
        self._rows = np.full(len(world.bodies) + 1, NO_SENSOR)
        self._rows[self._bodies] = np.arange(len(self._bodies))
        # The engine's handles for the actors seen so far, sorted and ending in a sentinel, and their bodies.
        self._actors, self._actor_bodies = np.array([np.iinfo(np.int64).max]), np.zeros(1, np.int64)
        self._samples: list[_Sample] = []

    def sample(self) -> None:
        """Adds the substep just taken."""
        if self._sensors is None:
            return
        found, friction = self._sensors.read()
        if len(found.forces):
            bodies = self._bodies_of(found.actors)
            sample = _Sample(bodies, found.forces.copy(), found.normals.copy(), found.points.copy(), friction.copy())
            self._samples.append(sample)

    def total(self, substeps: int) -> Contacts:
        """The mean of the samples since the last time."""
        samples, self._samples = self._samples, []
        if not samples:
            return NO_CONTACTS
        tick = samples[0] if len(samples) == 1 else _merged(samples)
        bodies, forces, points = sum_pairs(
            tick.bodies, tick.forces, tick.normals, tick.points, tick.friction, self._rows, 1.0 / substeps
        )
        return Contacts(bodies, forces, points)

    def close(self) -> None:
        if self._sensors:
            self._sensors.close()

    def _bodies_of(self, actors: Ints) -> Ints:
        bodies = np.empty_like(actors)
        if not find_bodies(actors, self._actors, self._actor_bodies, bodies):
            assert self._sensors is not None
            new = np.setdiff1d(actors, self._actors)
            gaps = self._actors.searchsorted(new)
            new_bodies = [self._body_at[path] for path in self._sensors.actor_paths(new)]
            self._actors = np.insert(self._actors, gaps, new)
            self._actor_bodies = np.insert(self._actor_bodies, gaps, new_bodies)
            find_bodies(actors, self._actors, self._actor_bodies, bodies)
        return bodies


def _merged(samples: list[_Sample]) -> _Sample:
    """One sample with the points of all, and the sum of their friction."""
    return _Sample(
        bodies=np.concatenate([sample.bodies for sample in samples]),
        forces=np.concatenate([sample.forces for sample in samples]),
        normals=np.concatenate([sample.normals for sample in samples]),
        points=np.concatenate([sample.points for sample in samples]),
        friction=np.sum([sample.friction for sample in samples], axis=0),
    )
