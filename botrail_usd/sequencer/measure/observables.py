"""Arrays that are allocated once, and what fills them in each tick."""

from collections.abc import Collection, Sequence

import numpy as np

from botrail_usd.folding.world import GROUND
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.sequencer.measure.wrenches import JointWrenches
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.plant import Plant

KINDS = ("body_parent_f", "contact_f", "body_awake", "compliant_contact_count")
_NO_ROW = -2


class Observables:
    """What `live.tick(n, observables=)` fills in place; get it from `live.observables`. A kind not asked for is None.

    Attributes:
        body_names: The bodies of the rows, and of the indices in `contact_bodies`.
        body_parent_f: (bodies, 6): the force in N, then the torque in N·m about the centre of mass, that each link
            gets from its parent, in world axes. Zero outside articulations.
        body_awake: (bodies,): False for a dynamic body that sleeps or is out of play.
        contact_f: (capacity, 3): the force in N on the first body of each pair that touches.
        contact_bodies: (capacity, 2): those pairs, the lower index first. The ground is -1.
        contact_count: How many rows of those two hold.
        overflow: Whether any row has been dropped for lack of capacity.
        contact_dropped: How many, summed over the ticks.
        contact_high_water: The most rows that a tick needed.
        contact_kept_high_water: The most rows that a tick kept.
        compliant_contact_count: How many pairs touch in which a body has a material with a contact stiffness.
    """

    def __init__(self, kinds: Collection[str], body_names: Sequence[str], capacity: int) -> None:
        self.body_names, bodies = list(body_names), len(body_names)
        self.body_parent_f: Floats | None = np.zeros((bodies, 6)) if "body_parent_f" in kinds else None
        self.body_awake: Bools | None = np.ones(bodies, dtype=np.bool_) if "body_awake" in kinds else None
        self.contact_f: Floats | None = np.zeros((capacity, 3)) if "contact_f" in kinds else None
        self.contact_bodies: Ints | None = np.full((capacity, 2), GROUND, np.int64) if "contact_f" in kinds else None
        self.compliant_contact_count: int | None = 0 if "compliant_contact_count" in kinds else None
        self.contact_count = 0
        self.reset()

    @property
    def overflow(self) -> bool:
        return self.contact_dropped > 0

    def reset(self) -> None:
        """Clears `overflow`, the count of dropped rows and the high-water marks."""
        self.contact_dropped = self.contact_high_water = self.contact_kept_high_water = 0


class ObservablesWriter:
    """Fills observables. Call `begin` and `end` around a tick; `rows` has the body of each of their rows."""

    def __init__(self) -> None:
        self._wrenches = JointWrenches()
        self._bodies: object = None

    def begin(self, plant: Plant, physics: EngineBridge, rows: Ints, into: Observables) -> None:
        if physics.world.bodies is not self._bodies or rows is not self._rows:
            self._lay_out(physics, rows)
        if into.body_parent_f is not None:
            self._wrenches.begin(plant, physics)

    def end(self, plant: Plant, physics: EngineBridge, into: Observables) -> None:
        if into.body_parent_f is not None:
            for balance, wrenches in self._wrenches.end(plant, physics):
                into.body_parent_f[self._row_of[balance.links]] = np.hstack((wrenches.forces, wrenches.about_centres))
        if into.body_awake is not None:
            awake = physics.engine.awake | ~self._sleepers
            awake[list(plant.world_state.held)] = True
            np.take(awake, self._rows, out=into.body_awake)
        if into.contact_f is None and into.compliant_contact_count is None:
            return
        pairs, forces = physics.contacts.touching(plant.world_state.clock.tick)
        if into.compliant_contact_count is not None:
            into.compliant_contact_count = int(self._compliant[pairs].any(axis=1).sum())
        if into.contact_f is not None and into.contact_bodies is not None:
            pairs, forces = self._by_row(pairs, forces)
            kept, stale = min(len(pairs), len(into.contact_f)), into.contact_count
            into.contact_bodies[:kept], into.contact_f[:kept] = pairs[:kept], forces[:kept]
            into.contact_bodies[kept:stale], into.contact_f[kept:stale] = GROUND, 0.0
            into.contact_count = kept
            into.contact_dropped += len(pairs) - kept
            into.contact_high_water = max(into.contact_high_water, len(pairs))
            into.contact_kept_high_water = max(into.contact_kept_high_water, kept)

    def _lay_out(self, physics: EngineBridge, rows: Ints) -> None:
        self._bodies = bodies = physics.world.bodies
        self._rows: Ints = rows
        # These two have a last entry for the ground.
        self._row_of = np.append(np.full(len(bodies), _NO_ROW), GROUND)
        self._row_of[rows] = np.arange(len(rows))
        for slab, bed in physics.belt_beds.items():
            self._row_of[slab] = max(self._row_of[bed], GROUND)
        soft = [any(collider.material.stiffness for collider in body.colliders) for body in bodies]
        self._compliant = np.array([*soft, False])
        self._sleepers = np.array([body.kind == "dynamic" for body in bodies], dtype=np.bool_)

    def _by_row(self, pairs: Ints, forces: Floats) -> tuple[Ints, Floats]:
        """Sorted, with one row for a pair even where a part touches both a belt and its bed."""
        first, second = self._row_of[pairs].T
        low, high, span = np.minimum(first, second), np.maximum(first, second), len(self._rows)
        real = (low != _NO_ROW) & (low != high)
        keys, places = np.unique((low * span + high)[real], return_inverse=True)
        sums = np.zeros((len(keys), 3))
        np.add.at(sums, places, (forces * np.sign(second - first)[:, None])[real])
        return np.column_stack(np.divmod(keys, span)), sums
