"""Reads what a step has done, at a cost that follows what moves."""

from functools import partial

import numpy as np

from botrail_usd.engines.physx.bodies import BodyTables
from botrail_usd.engines.physx.contacts import ContactReader
from botrail_usd.engines.physx.protocol import Driver, Singles
from botrail_usd.folding.world import World
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.usd.simulation.stage import SimulationStage

_STILL = 1e-6
_PHANTOM_SPEED = 0.03
_TICKS_BETWEEN_REVIEWS = 32
# Fewer sleepers than this cost less than binding the rest anew does.
_WORTH_LEAVING_OUT = 100


class _View:
    """The velocities and contacts of some bodies. `rows` are theirs in the table of poses, and `covers` marks those."""

    def __init__(self, driver: Driver, world: World, stage: SimulationStage, tables: BodyTables, bodies: Ints) -> None:
        paths = [stage.bodies[body] for body in bodies.tolist()]
        self.velocities = driver.table("RIGID_BODY_VELOCITY", paths) if paths else None
        self.contacts = ContactReader(driver, world, stage, sorted(bodies.tolist()))
        self.rows = tables.rows[[stage.body_at[path] for path in self.velocities.paths] if self.velocities else []]
        self.covers = np.isin(tables.bodies, bodies)

    def close(self) -> None:
        self.contacts.close()
        if self.velocities:
            self.velocities.close()


class Readout:
    """All poses are read in every tick. Where most bodies sleep, the rest is read through a narrow view of those that
    have stirred lately, and through the whole one only in a tick in which another has moved.

    With substeps it cannot be known in time which view will do, so there is only the whole one.
    """

    def __init__(self, driver: Driver, world: World, stage: SimulationStage, tables: BodyTables, substeps: int) -> None:
        self._tables, self._narrows = tables, substeps == 1
        self._make_view = partial(_View, driver, world, stage, tables)
        self._whole = self._narrow = self._view = self._make_view(tables.bodies)
        self._last = tables.read_poses().copy()
        self._restless = np.array([world.bodies[body].kind in ("link", "belt") for body in tables.bodies], dtype=bool)
        self._stirred, self._ticks = self._restless.copy(), 0

    @property
    def contacts(self) -> ContactReader:
        return self._view.contacts

    def reset(self) -> None:
        """Starts afresh, after all bodies were put somewhere."""
        if self._narrow is not self._whole:
            self._narrow.close()
        self._narrow = self._view = self._whole
        self._last[:] = self._tables.read_poses()
        self._stirred[:] = self._restless
        self._ticks = 0

    def begin_tick(self) -> None:
        self._ticks += 1
        if self._ticks % _TICKS_BETWEEN_REVIEWS or not self._narrows:
            return
        stirred, self._stirred = self._stirred, self._restless.copy()
        covers = self._narrow.covers
        if (stirred & ~covers).any() or covers.sum() > 2 * stirred.sum() + _WORTH_LEAVING_OUT:
            if self._narrow is not self._whole:
                self._narrow.close()
                # What has woken once is likely to again.
                stirred |= covers & (covers.sum() <= 2 * stirred.sum() + _WORTH_LEAVING_OUT)
            few = 2 * stirred.sum() + _WORTH_LEAVING_OUT < len(stirred)
            self._narrow = self._view = self._make_view(self._tables.bodies[stirred]) if few else self._whole

    def read(self, free: Bools, links: Bools, poses: Floats, velocities: Floats, awake: Bools) -> float:
        """Fills in the rows of the bodies that are `free` and awake. Returns the fastest fall of any but a link."""
        now, view = self._tables.read_poses(), self._narrow
        if _moves_outside(now, self._last, view.covers):
            view = self._whole
        self._view = view
        rates = view.velocities.read() if view.velocities else np.zeros((0, 6), np.float32)
        return _take(
            now, self._last, rates, view.rows, self._tables.bodies, self._stirred, free, links, poses, velocities, awake
        )


@kernel
def _moves_outside(now: Singles, last: Singles, covered: Bools) -> bool:
    for row in range(len(now)):
        for k in range(0 if covered[row] else 7):
            if now[row, k] != last[row, k]:
                return True
    return False


@kernel
def _take(
    now: Singles,
    last: Singles,
    rates: Singles,
    rows: Ints,
    bodies: Ints,
    stirred: Bools,
    free: Bools,
    links: Bools,
    poses: Floats,
    velocities: Floats,
    awake: Bools,
) -> float:
    for body in range(len(awake)):
        for k in range(6 if awake[body] else 0):
            velocities[body, k] = 0.0
        awake[body] = links[body]
    fall = 0.0
    for index, row in enumerate(rows):
        body, moved, still, slow = bodies[row], False, True, True
        for k in range(7):
            moved |= now[row, k] != last[row, k]
            still &= abs(now[row, k] - last[row, k]) < _STILL
            last[row, k] = now[row, k]
        # PhysX zeroes a sleeper's velocity.
        for k in range(6):
            moved |= rates[index, k] != 0.0
            slow &= abs(rates[index, k]) < _PHANTOM_SPEED
        stirred[row] |= moved
        if moved and free[body]:
            awake[body] = True
            for k in range(7):
                poses[body, k] = now[row, k]
            # The solver can leave a velocity on a resting body that never moves it.
            for k in range(6):
                velocities[body, k] = 0.0 if still and slow else rates[index, k]
            fall = fall if links[body] else max(fall, -velocities[body, 2])
    return fall
