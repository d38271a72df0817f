"""Many copies of one cell, ticked together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.cell import values
from botrail_usd.cell.program_text import expect_action
from botrail_usd.cell.terms import Action, Condition
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.sequencer.world.snapshot import Snapshot

Ids = Iterable[int] | Iterable[bool] | None
JointRows = ArrayLike | Mapping[str, ArrayLike]


class LiveBatch:
    """Several independent runs of one cell, which are ticked together. Get a batch from `scene.open_batch`.

    Each run is called a copy, and the first axis of every array is the copy. `batch[i]` is copy `i` as a `LiveRollout`,
    to edit or command on its own. As a context manager, a batch closes at the end of the block.

    A command takes a row for each of the copies `ids`, in that order. If a copy refuses its row, the other copies still
    take theirs, and then the first error is raised.
    """

    def __init__(self, copies: list[LiveRollout], seeds: Sequence[int]) -> None:
        self._copies = copies
        self._seeds = seeds
        self._starts = [copy.snapshot() for copy in copies]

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
        self._call(LiveRollout.tick, None, {"n": values.whole("tick: n", n)})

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

    def variable(self, name: str) -> Floats:
        """Returns the value of a variable in each copy, shape (copies,).

        Args:
            name: The variable's name.
        """
        return np.array([copy.variable(name) for copy in self._copies])

    def holds(self, condition: Condition) -> Bools:
        """Returns whether a condition holds now in each copy, shape (copies,).

        Args:
            condition: Any condition of `bt.seq`.
        """
        return np.array([copy.holds(condition) for copy in self._copies])

    def fire(self, action: Action, *, ids: Ids = None) -> None:
        """Carries out one action in some copies, as `LiveRollout.fire` does.

        Args:
            action: Any action of `bt.seq`.
            ids: The copies, as their numbers or as a flag for each copy; by default, all.
        """
        self._call(LiveRollout.fire, ids, {"action": expect_action(action)})

    def command_positions(self, positions: JointRows, robot: str | None = None, *, ids: Ids = None) -> None:
        """Sends joints to positions, as `LiveRollout.command_positions` does.

        Args:
            positions: Shape (ids, joints), or shape (ids,) for each of some joints by name; in radians and metres.
            robot: The robot's name. It may be left out if the cell has only one robot.
            ids: The copies, as their numbers or as a flag for each copy; by default, all.
        """
        self._call(LiveRollout.command_positions, ids, {"robot": robot}, positions=positions)

    def command_velocities(self, velocities: JointRows, robot: str | None = None, *, ids: Ids = None) -> None:
        """Runs joints at steady rates, as `LiveRollout.command_velocities` does.

        Args:
            velocities: Shape (ids, joints), or shape (ids,) for each of some joints by name; in rad/s and m/s.
            robot: The robot's name. It may be left out if the cell has only one robot.
            ids: The copies, as their numbers or as a flag for each copy; by default, all.
        """
        self._call(LiveRollout.command_velocities, ids, {"robot": robot}, velocities=velocities)

    def set_joint_state(
        self, positions: JointRows, velocities: JointRows | None = None, robot: str | None = None, *, ids: Ids = None
    ) -> None:
        """Puts joints somewhere at once, as `LiveRollout.set_joint_state` does.

        Args:
            positions: Shape (ids, joints), or shape (ids,) for each of some joints by name; in radians and metres.
            velocities: In the same form, in rad/s and m/s. By default the placed joints are at rest.
            robot: The robot's name. It may be left out if the cell has only one robot.
            ids: The copies, as their numbers or as a flag for each copy; by default, all.
        """
        self._call(LiveRollout.set_joint_state, ids, {"robot": robot}, positions=positions, velocities=velocities)

    def set_signal(self, name: str, value: ArrayLike, *, ids: Ids = None) -> None:
        """Writes an internal signal once, as `LiveRollout.set_signal` does.

        Args:
            name: The signal.
            value: Its new value in each copy, shape (ids,).
            ids: The copies, as their numbers or as a flag for each copy; by default, all.
        """
        self._call(LiveRollout.set_signal, ids, {"name": name}, value=value)

    def set_pose(self, name: str, position: ArrayLike, quaternion: ArrayLike | None = None, *, ids: Ids = None) -> None:
        """Puts a unit somewhere, at once and at rest, as `LiveRollout.set_pose` does.

        Args:
            name: A unit, or an obstacle, which takes its whole unit along.
            position: Shape (ids, 3), in metres.
            quaternion: Shape (ids, 4), in xyzw order. By default it keeps its orientation.
            ids: The copies, as their numbers or as a flag for each copy; by default, all.
        """
        self._call(LiveRollout.set_pose, ids, {"name": name}, position=position, quaternion=quaternion)

    def set_physics(
        self, name: str, mass: ArrayLike | None = None, friction: ArrayLike | None = None, *, ids: Ids = None
    ) -> None:
        """Changes the mass or the friction of a body, as `LiveRollout.set_physics` does.

        Args:
            name: A unit. For friction alone, it may also be a `robot/link`.
            mass: Shape (ids,), in kg.
            friction: Shape (ids,).
            ids: The copies, as their numbers or as a flag for each copy; by default, all.
        """
        self._call(LiveRollout.set_physics, ids, {"name": name}, mass=mass, friction=friction)

    def snapshot(self, index: int = 0) -> Snapshot:
        """Returns the present state of one copy, to which `reset` can take any copy.

        Args:
            index: The copy's number, from 0.
        """
        return self._copies[self._checked([values.whole("the number of a copy", index)])[0]].snapshot()

    def reset(self, ids: Ids = None, snapshot: Snapshot | None = None, exact: bool = True) -> None:
        """Takes some copies back to an earlier state, and leaves the others as they are.

        Each copy keeps its own seed, also with a snapshot of another copy. Plugins are not reset.

        Args:
            ids: The copies, as their numbers or as a flag for each copy; by default, all.
            snapshot: The state to go back to, from `snapshot()`; by default each copy's own start.
            exact: False resets the engines in place, as in `LiveRollout.restore`.
        """
        for index in self._checked(ids):
            copy = self._copies[index]
            copy.restore(self._starts[index] if snapshot is None else snapshot, exact)
            parts_of(copy).rollout.reseed(self._seeds[index])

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

    def _checked(self, ids: Ids) -> list[int]:
        if ids is None:
            return list(range(len(self)))
        plain = ids.tolist() if isinstance(ids, np.ndarray) else ids
        given = list(plain) if isinstance(plain, Iterable) else [plain]
        if given and all(isinstance(each, bool | np.bool_) for each in given):
            if len(given) != len(self):
                raise BotrailError(f"ids has {len(given)} flags, and the batch has {len(self)} copies")
            return [index for index, is_chosen in enumerate(given) if is_chosen]
        chosen = [values.whole("the number of a copy", index) for index in given]
        if chosen and max(chosen) >= len(self):
            raise BotrailError(f"there is no copy {max(chosen)}; the batch has {len(self)}")
        return chosen

    def _call(self, method: Callable[..., object], ids: Ids, same: Mapping[str, object], **batched: object) -> None:
        """Calls a method of each chosen copy, with the `same` arguments and the copy's row of each `batched` one."""
        chosen = self._checked(ids)
        if len(set(chosen)) < len(chosen):
            raise BotrailError(f"{method.__name__}: ids names a copy twice: {chosen}")
        rows = {name: _rows(f"{method.__name__}: {name}", given, len(chosen)) for name, given in batched.items()}
        first = None
        for place, index in enumerate(chosen):
            try:
                method(self._copies[index], **same, **{name: own[place] for name, own in rows.items()})
            except BotrailError as error:
                error.args = (f"copy {index}: {error}",)
                first = first or error
        if first:
            raise first


def _rows(what: str, given: object, count: int) -> Sequence[object]:
    """Splits an argument into one for each of `count` copies. The copies check what is in a row."""
    if given is None:
        return [None] * count
    if isinstance(given, Mapping):
        columns = {name: _rows(f"{what}[{name!r}]", column, count) for name, column in given.items()}
        return [{name: column[place] for name, column in columns.items()} for place in range(count)]
    rows = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(rows, str) or not isinstance(rows, Sequence) or len(rows) != count:
        raise BotrailError(f"{what} must have a row for each of the {count} chosen copies, not {given!r}")
    return rows
