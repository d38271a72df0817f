"""Arrays that are allocated once, and what fills them in each tick."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.folding.world import GROUND, Body
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.sequencer.hooks import TickHook
from botrail_usd.sequencer.measure.wrenches import JointWrenches
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.world.body_rows import BodyOrder

KINDS = ("body_parent_f", "contact_f", "body_awake", "compliant_contact_count")
_NO_ROW = -2
_ROWS_A_BODY = 8
_LEAST_ROWS = 64
_MOST_ROWS = 10_000_000


class Observables:
    """Arrays of forces and contacts, which `live.tick(n, observables=)` fills in place in each tick.

    Get it from `live.observables`. A kind that was not asked for is None.

    Attributes:
        body_names: The bodies of the rows, and of the indices in `contact_bodies`.
        body_parent_f: (bodies, 6): the force in N, then the torque in N·m about the centre of mass, that each link
            gets from its parent, in world axes. Zero outside articulations, and NaN in a closed loop.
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
        bodies = len(body_names)
        self.body_names = list(body_names)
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
        self.contact_dropped = 0
        self.contact_high_water = 0
        self.contact_kept_high_water = 0


class _Layout(NamedTuple):
    """How the engine's bodies map to the caller's rows. `row_of` and `compliant` have a last entry for the ground.

    Attributes:
        bodies: The engine's bodies, for which this was made.
        rows: (rows,): the body of each row.
        row_of: (bodies + 1,): the row of each body. A belt has that of its bed.
        compliant: (bodies + 1,): whether the body has a material with a contact stiffness.
        can_sleep: (bodies,): whether the body is dynamic.
    """

    bodies: tuple[Body, ...]
    rows: Ints
    row_of: Ints
    compliant: Bools
    can_sleep: Bools


class ObservablesHook(TickHook):
    """Fills a caller's observables in each tick.

    A plugin may change the bodies within a tick. That tick fills nothing, and `refuse_other_bodies` then raises.
    """

    def __init__(self, order: BodyOrder) -> None:
        self._order = order
        self._wrenches = JointWrenches()
        self._into = Observables((), (), 0)
        self._layout: _Layout | None = None
        self._fills = False

    def allocate(self, rollout: Rollout, kinds: Collection[str], capacity: int | None) -> Observables:
        if unknown := sorted(set(kinds).difference(KINDS)):
            raise unknown_name("observable", unknown[0], KINDS)
        _engine_of(rollout.plant)
        names = self._order.rows().names
        if capacity is None:
            capacity = max(_ROWS_A_BODY * len(names), _LEAST_ROWS)
        if values.whole("observables: contact_capacity", capacity) > _MOST_ROWS:
            raise BotrailError(f"observables: contact_capacity must be at most {_MOST_ROWS:,}, not {capacity!r}")
        return Observables(kinds, names, capacity)

    @contextmanager
    def filling(self, into: Observables, rollout: Rollout) -> Iterator[None]:
        """The ticks inside the block fill `into`."""
        if not isinstance(into, Observables):
            raise BotrailError(f"tick: observables must come from live.observables(kinds), not be {into!r}")
        _engine_of(rollout.plant)
        self._into = into
        self.refuse_other_bodies()
        rollout.hooks.append(self)
        try:
            yield
        finally:
            rollout.hooks.remove(self)

    def refuse_other_bodies(self) -> None:
        names = self._order.rows().names
        if names != self._into.body_names:
            changed = sorted(set(names).symmetric_difference(self._into.body_names))
            which = f" ({', '.join(map(repr, changed[:3]))})" if changed else ""
            raise BotrailError(
                f"bodies have been added or removed since these observables were made{which}; "
                "get new ones from live.observables(kinds)"
            )

    def before_move(self, plant: Plant) -> None:
        rows = self._order.rows()
        self._fills = rows.names == self._into.body_names
        if not self._fills:
            return
        physics = _engine_of(plant)
        layout = self._layout
        if layout is None or layout.bodies is not physics.engine_world.bodies or layout.rows is not rows.bodies:
            self._layout = _lay_out(physics, rows.bodies)
        if self._into.body_parent_f is not None:
            self._wrenches.begin(plant, physics)

    def before_scan(self, plant: Plant) -> None:
        into = self._into
        layout = self._layout
        if not self._fills or layout is None:
            return
        physics = _engine_of(plant)
        if into.body_parent_f is not None:
            for balance, wrenches in self._wrenches.end(plant, physics):
                into.body_parent_f[layout.row_of[balance.links]] = np.hstack((wrenches.forces, wrenches.about_centres))
        if into.body_awake is not None:
            awake = physics.engine.awake | ~layout.can_sleep
            awake[list(plant.world.state.held)] = True
            np.take(awake, layout.rows, out=into.body_awake)
        if into.contact_f is None and into.compliant_contact_count is None:
            return
        pairs, forces = physics.state.contacts.touching(plant.world.clock.tick)
        if into.compliant_contact_count is not None:
            into.compliant_contact_count = int(layout.compliant[pairs].any(axis=1).sum())
        if into.contact_f is not None:
            _write_contacts(into, *_by_row(layout, pairs, forces))


def _engine_of(plant: Plant) -> EngineBridge:
    if plant.physics is None:
        raise BotrailError("observables need an engine; open the rollout with physics=Physics(world=True)")
    return plant.physics


def _lay_out(physics: EngineBridge, rows: Ints) -> _Layout:
    bodies = physics.engine_world.bodies
    row_of = np.append(np.full(len(bodies), _NO_ROW), GROUND)
    row_of[rows] = np.arange(len(rows))
    for belt, bed in physics.belt_beds.items():
        row_of[belt] = max(row_of[bed], GROUND)
    compliant = [any(collider.material.stiffness for collider in body.colliders) for body in bodies]
    can_sleep = np.array([body.kind == "dynamic" for body in bodies], dtype=np.bool_)
    return _Layout(bodies, rows, row_of, np.array([*compliant, False]), can_sleep)


def _by_row(layout: _Layout, pairs: Ints, forces: Floats) -> tuple[Ints, Floats]:
    """The pairs as sorted rows, with their forces. A part that touches both a belt and its bed gives one pair."""
    first, second = layout.row_of[pairs].T
    low = np.minimum(first, second)
    high = np.maximum(first, second)
    span = len(layout.rows)
    real = (low != _NO_ROW) & (low != high)
    keys, places = np.unique((low * span + high)[real], return_inverse=True)
    sums = np.zeros((len(keys), 3))
    np.add.at(sums, places, (forces * np.sign(second - first)[:, None])[real])
    return np.column_stack(np.divmod(keys, span)), sums


def _write_contacts(into: Observables, pairs: Ints, forces: Floats) -> None:
    assert into.contact_f is not None and into.contact_bodies is not None
    kept = min(len(pairs), len(into.contact_f))
    stale = into.contact_count
    into.contact_bodies[:kept] = pairs[:kept]
    into.contact_f[:kept] = forces[:kept]
    into.contact_bodies[kept:stale] = GROUND
    into.contact_f[kept:stale] = 0.0
    into.contact_count = kept
    into.contact_dropped += len(pairs) - kept
    into.contact_high_water = max(into.contact_high_water, len(pairs))
    into.contact_kept_high_water = max(into.contact_kept_high_water, kept)
