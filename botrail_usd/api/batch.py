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
    """Several independent runs of one cell, which are ticked together. Get a batch from `scene.open_batch`.

    Each run is called a copy, and the first axis of every array is the copy. `batch[i]` is copy `i` as a `LiveRollout`,
    to edit or command on its own. As a context manager, a batch closes at the end of the block.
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
        """The simulated time of each copy in seconds, shape (copies,). A reset takes a copy's time back."""
        return np.array([copy.t for copy in self._copies])

    @property
    def finished(self) -> Bools:
        """Whether every program of each copy has ended, shape (copies,)."""
        return np.array([copy.finished for copy in self._copies])

    @property
    def body_names(self) -> list[str]:
        """The names of the bodies, in the order of the rows of `body_poses` and `body_velocities`.

        It is an error if edits have left the copies with different bodies.
        """
        names = self._copies[0].body_names
        if odd := [index for index, copy in enumerate(self._copies) if copy.body_names != names]:
            raise BotrailError(f"copy {odd[0]} has other bodies than copy 0, so their arrays do not stack")
        return names

    def tick(self, n: int = 1) -> None:
        """Advances every copy.

        If a copy meets an error, the other copies still advance, and then the first error is raised. `reset` makes the
        failed copy usable again.

        Args:
            n: The number of ticks, each `dt` seconds long.
        """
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
        """Returns the world pose of every body, shape (copies, bodies, 7): position in m, then the xyzw quaternion."""
        return np.array([copy.body_poses() for copy in self._alike()])

    def body_velocities(self) -> Floats:
        """Returns every body's velocity in world axes, shape (copies, bodies, 6).

        A row is the linear velocity of the body's origin in m/s, then the angular velocity in rad/s.
        """
        return np.array([copy.body_velocities() for copy in self._alike()])

    def joint_positions(self, robot: str | None = None) -> Floats:
        """Returns a robot's joint positions in each copy, shape (copies, joints), in radians or metres.

        Args:
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        return np.array([copy.joint_positions(robot) for copy in self._copies])

    def joint_velocities(self, robot: str | None = None) -> Floats:
        """Returns a robot's joint velocities in each copy, shape (copies, joints), in rad/s or m/s.

        Args:
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        return np.array([copy.joint_velocities(robot) for copy in self._copies])

    def signal(self, name: str) -> Bools:
        """Returns whether a sensor, a signal or a device is now on in each copy, shape (copies,).

        Args:
            name: The name of the sensor, signal or device.
        """
        return np.array([copy.signal(name) for copy in self._copies])

    def snapshot(self, index: int = 0) -> Snapshot:
        """Returns the present state of one copy, to which `reset` can take any copy.

        Args:
            index: The copy's number, from 0.
        """
        return self._copies[self._checked([index])[0]].snapshot()

    def reset(self, ids: Iterable[int] | None = None, snapshot: Snapshot | None = None) -> None:
        """Takes some copies back to an earlier state, and leaves the others as they are.

        Args:
            ids: The numbers of the copies, from 0; by default, all.
            snapshot: The state to go back to, from `snapshot()`; by default the start.
        """
        for index in range(len(self)) if ids is None else self._checked(ids):
            self._copies[index].restore(snapshot or self._start)

    def close(self) -> None:
        """Closes every copy, which frees its physics engine."""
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
