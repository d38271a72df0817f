"""A moment of a rollout."""

from dataclasses import dataclass, field, replace

from botrail_usd.cell.equality import same_model
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.recording.recorder import Recorder
from botrail_usd.sequencer.copying import copied
from botrail_usd.sequencer.state import States


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The whole state of a rollout at one time, with its history. `live.restore` takes it.

    It can be restored any number of times, into any rollout that was opened with the same stage, programs, `dt` and
    physics.

    Attributes:
        t: The time at which it was taken, in seconds.
    """

    t: float
    origin: object = field(repr=False)
    fold: Fold = field(repr=False)
    options: Physics | None = field(repr=False)
    pinned: frozenset[UnitIndex] = field(repr=False)
    states: States = field(repr=False)
    recorder: Recorder = field(repr=False)


def has_structure(snapshot: Snapshot, fold: Fold, pinned: frozenset[UnitIndex]) -> bool:
    """Whether a plant of the snapshot's stage, which was built from `fold` and `pinned`, can take its states."""
    if snapshot.pinned != pinned:
        return False
    if snapshot.fold is fold:
        return True
    return same_model(snapshot.fold.units, fold.units) and same_model(
        snapshot.fold.cell.tree.nodes, fold.cell.tree.nodes
    )


def detached(snapshot: Snapshot) -> Snapshot:
    """A copy that shares nothing that can change. The states are copied together, so what two share stays shared."""
    return replace(snapshot, states=copied(snapshot.states, {}), recorder=copied(snapshot.recorder, {}))
