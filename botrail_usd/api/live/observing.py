"""Wrenches, contact forces and sleep, read into arrays as the rollout ticks."""

from collections.abc import Callable, Iterable

from botrail_usd.api.live.base import LiveBase
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.geometry.transforms import Ints
from botrail_usd.sequencer.measure.observables import KINDS, Observables, ObservablesWriter
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.plant import Plant

_ROWS_A_BODY, _LEAST_ROWS, _MOST_ROWS = 8, 64, 10_000_000


class LiveObserving(LiveBase):
    _readout: ObservablesWriter | None = None

    def observables(self, kinds: Iterable[str], *, contact_capacity: int | None = None) -> Observables:
        """Allocates arrays for `tick(observables=)` to fill. They hold until a body is added or removed.

        Args:
            kinds: Any of `body_parent_f`, `contact_f`, `body_awake` and `compliant_contact_count`.
            contact_capacity: The rows of `contact_f`; by default eight for each body, and at least 64.
        """
        self._require_open()
        chosen = values.names("observables: kinds", kinds)
        if unknown := sorted(set(chosen).difference(KINDS)):
            raise unknown_name("observable", unknown[0], KINDS)
        self._require_engine()
        names = self.body_names
        capacity = max(_ROWS_A_BODY * len(names), _LEAST_ROWS) if contact_capacity is None else contact_capacity
        if values.whole("observables: contact_capacity", capacity) > _MOST_ROWS:
            raise BotrailError(f"observables: contact_capacity must be at most {_MOST_ROWS:,}, not {capacity!r}")
        return Observables(chosen, names, capacity)

    def tick(self, n: int = 1, *, observables: Observables | None = None) -> None:
        """Runs `n` scans, and fills `observables` in each.

        An error in a scan ends the rollout, though `finish` still gives what happened up to it.
        """
        if observables is None:
            super().tick(n)
            return
        if not isinstance(observables, Observables):
            raise BotrailError(f"tick: observables must come from live.observables(kinds), not be {observables!r}")
        n = values.whole("tick: n", n)
        self._require_open()
        self._require_engine()
        self._readout = self._readout or ObservablesWriter()
        gauge = _Filling(observables, self._readout, self._ordered)
        self._rollout.gauges.append(gauge)
        try:
            gauge.refuse_other_bodies()
            for _ in range(n):
                super().tick()
                gauge.refuse_other_bodies()
        finally:
            self._rollout.gauges.remove(gauge)

    def _require_engine(self) -> None:
        if self._rollout.plant.physics is None:
            raise BotrailError("observables need an engine; open the rollout with physics=Physics(world=True)")


class _Filling:
    """A plugin may change the bodies within a tick. That tick fills nothing, and the refusal follows it."""

    def __init__(
        self, into: Observables, readout: ObservablesWriter, ordered: Callable[[], tuple[Ints, list[str]]]
    ) -> None:
        self._into, self._readout, self._ordered = into, readout, ordered
        self._fills = False

    def refuse_other_bodies(self) -> None:
        if (names := self._ordered()[1]) != self._into.body_names:
            changed = sorted(set(names).symmetric_difference(self._into.body_names))
            which = f" ({', '.join(map(repr, changed[:3]))})" if changed else ""
            raise BotrailError(
                f"bodies have been added or removed since these observables were made{which}; "
                "get new ones from live.observables(kinds)"
            )

    def begin(self, plant: Plant, physics: EngineBridge) -> None:
        rows, names = self._ordered()
        self._fills = names == self._into.body_names
        if self._fills:
            self._readout.begin(plant, physics, rows, self._into)

    def end(self, plant: Plant, physics: EngineBridge) -> None:
        if self._fills:
            self._readout.end(plant, physics, self._into)
