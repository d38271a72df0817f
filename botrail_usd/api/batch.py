"""Many copies of one cell, ticked together."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from botrail_usd.api.live import LiveRollout
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.sequencer.world.snapshot import Snapshot


class LiveBatch:
    """Independent copies of a cell; get one from `scene.open_batch`. Arrays have a leading axis for the copy.

    `batch[i]` is copy `i` as a `LiveRollout`, to edit or command on its own.
    """

    def __init__(self, copies: list[LiveRollout]) -> None:
        self._copies = copies
        self._start = copies[0].snapshot()

    def __len__(self) -> int:
        return len(self._copies)

    def __getitem__(self, index: int) -> LiveRollout:
        return self._copies[index]

    @property
    def t(self) -> Floats:
        """Each copy's time, which a reset takes back."""
        return np.array([copy.t for copy in self._copies])

    @property
    def finished(self) -> Bools:
        """For each copy, whether every program has ended."""
        return np.array([copy.finished for copy in self._copies])

    @property
    def body_names(self) -> list[str]:
        """The rows of each copy's arrays. It is an error if the copies no longer have the same bodies."""
        names = self._copies[0].body_names
        if odd := [index for index, copy in enumerate(self._copies) if copy.body_names != names]:
            raise BotrailError(f"copy {odd[0]} has other bodies than copy 0, so their arrays do not stack")
        return names

    def tick(self, n: int = 1) -> None:
        """Runs `n` scans of every copy. If one meets an error, the others still get there; `reset` revives it."""
        n, first = values.whole("tick: n", n), None
        for index, copy in enumerate(self._copies):
            try:
                copy.tick(n)
            except BotrailError as error:
                error.args = (f"copy {index}: {error}",)
                first = first or error
        if first:
            raise first

    def body_poses(self) -> Floats:
        """(copies, bodies, 7)."""
        return np.array([copy.body_poses() for copy in self._alike()])

    def body_velocities(self) -> Floats:
        """(copies, bodies, 6)."""
        return np.array([copy.body_velocities() for copy in self._alike()])

    def joint_positions(self, robot: str | None = None) -> Floats:
        """(copies, joints)."""
        return np.array([copy.joint_positions(robot) for copy in self._copies])

    def joint_velocities(self, robot: str | None = None) -> Floats:
        """(copies, joints)."""
        return np.array([copy.joint_velocities(robot) for copy in self._copies])

    def signal(self, name: str) -> Bools:
        """The present value of a lane in each copy."""
        return np.array([copy.signal(name) for copy in self._copies])

    def snapshot(self, index: int = 0) -> Snapshot:
        """The state of one copy, to which any copy can be reset."""
        return self._copies[self._checked([index])[0]].snapshot()

    def reset(self, ids: Iterable[int] | None = None, snapshot: Snapshot | None = None) -> None:
        """Returns these copies, by default all, to a snapshot, by default the start. The others are not touched."""
        for index in range(len(self)) if ids is None else self._checked(ids):
            self._copies[index].restore(snapshot or self._start)

    def close(self) -> None:
        """Frees the engines."""
        for copy in self._copies:
            copy.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _alike(self) -> Sequence[LiveRollout]:
        _ = self.body_names
        return self._copies

    def _checked(self, ids: Iterable[int]) -> list[int]:
        chosen = [
            values.whole("the number of a copy", index) for index in (ids if isinstance(ids, Iterable) else [ids])
        ]
        if chosen and max(chosen) >= len(self):
            raise BotrailError(f"there is no copy {max(chosen)}; the batch has {len(self)}")
        return chosen
