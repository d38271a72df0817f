"""A `Driver` whose world is in a child process, which is how ovphysx 0.6 is run.

That version simulates one stage in a process, and its CPU mode cannot be undone. In this process it would allow only
one rollout, and none beside Isaac Lab, which could then never use its GPU.
"""

import atexit
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from botrail_usd.engines.physx.child import Answer, Call
from botrail_usd.engines.physx.protocol import ContactPoints, Edits, RowIndices, Singles
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Ints

_START = "from botrail_usd.engines.physx.child import serve; serve()"
_SECONDS_TO_END = 10
_numbers = count()


class _Child:
    """A child process. A call that needs no answer waits, and goes with the next one that does."""

    def __init__(self) -> None:
        self._parent = os.getpid()
        self._waiting: list[Call] = []
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
            # Ctrl-C is for the parent.
            start_new_session=True,
        )

    @property
    def is_usable(self) -> bool:
        """A forked process must leave its parent's children alone."""
        return self._parent == os.getpid() and self._process.poll() is None

    def tell(self, method: str, *arguments: Any) -> None:
        """The arguments must not change afterwards."""
        self._waiting.append(Call(method, arguments))

    def ask(self, method: str, *arguments: Any) -> Any:
        calls = [*self._waiting, Call(method, arguments)]
        self._waiting = []
        try:
            answer = self._exchange(calls)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._kill()
            raise BotrailError(
                f"engine 'physx': the process that runs ovphysx has ended, with status {self._process.returncode}. "
                "Run `botrail-usd doctor`, and check that there is memory to spare"
            ) from None
        except BaseException:
            # Its answer would be taken for that to the next question.
            self._kill()
            raise
        if answer.error is not None:
            raise BotrailError(answer.error)
        return answer.result

    def end(self) -> None:
        if self._parent == os.getpid():
            # A forked process may hold the pipe open, so that the child sees no end of its input.
            with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                self._process.communicate(timeout=_SECONDS_TO_END)
            self._kill()

    def _exchange(self, calls: list[Call]) -> Answer:
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        pickle.dump(calls, process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
        answer: Answer = pickle.load(process.stdout)
        return answer

    def _kill(self) -> None:
        self._process.kill()
        self._process.wait()


# A child takes seconds to start, so one is kept for the next world.
_idle: list[_Child] = []


@atexit.register
def _end_the_idle() -> None:
    while _idle:
        _idle.pop().end()


def _take_child() -> _Child:
    with suppress(IndexError):
        if (child := _idle.pop()).is_usable:
            return child
    return _Child()


class RemoteTable:
    def __init__(self, child: _Child, quantity: str, paths: list[str]) -> None:
        self._child = child
        self._number = next(_numbers)
        self.values: Singles = child.ask("open_table", self._number, quantity, paths).copy()

    @cached_property
    def paths(self) -> list[str]:
        return list(self._child.ask("paths", self._number))

    @cached_property
    def joint_names(self) -> list[str]:
        return list(self._child.ask("joint_names", self._number))

    def read(self) -> Singles:
        self.values[:] = self._child.ask("read", self._number)
        return self.values

    def write(self, rows: RowIndices | None = None) -> None:
        chosen = None if rows is None else np.array(rows, np.int64)
        self._child.tell("write", self._number, chosen, self.values.copy() if chosen is None else self.values[chosen])

    def wake(self, rows: RowIndices) -> None:
        self._child.tell("wake", self._number, np.array(rows))

    def close(self) -> None:
        self._child.tell("close_table", self._number)


class RemoteSensors:
    def __init__(self, child: _Child, paths: list[str], capacity: int) -> None:
        self._child = child
        self._number = next(_numbers)
        self.paths: list[str] = child.ask("open_sensors", self._number, paths, capacity)

    def read(self) -> tuple[ContactPoints, Singles]:
        points, friction = self._child.ask("sense", self._number)
        return points, friction

    def actor_paths(self, actors: Ints) -> list[str]:
        return list(self._child.ask("actor_paths", self._number, actors))

    def close(self) -> None:
        self._child.tell("close_sensors", self._number)


class RemoteDriver:
    def __init__(self, text: str) -> None:
        self._own_child: _Child | None = _take_child()
        try:
            self._child.ask("open", text)
        except BaseException:
            self._child.end()
            raise

    @property
    def _child(self) -> _Child:
        """After `close`, the child may have another world."""
        assert self._own_child is not None
        return self._own_child

    def step(self, dt: float) -> None:
        # A world may have nothing to read, and its steps must not pile up.
        self._child.ask("drive", "step", (dt,), {})

    def table(self, quantity: str, paths: list[str]) -> RemoteTable:
        return RemoteTable(self._child, quantity, paths)

    def contact_sensors(self, paths: list[str], capacity: int) -> RemoteSensors:
        return RemoteSensors(self._child, paths, capacity)

    def set_kinematic_targets(self, paths: tuple[str, ...], poses: Floats, *, turning: bool) -> None:
        self._child.tell("drive", "set_kinematic_targets", (paths, poses.copy()), {"turning": turning})

    def edit(self, path: str, values: Edits) -> None:
        self._child.ask("drive", "edit", (path, values), {})

    def add_layer(self, text: str) -> None:
        self._child.ask("drive", "add_layer", (text,), {})

    def close(self) -> None:
        child = self._own_child
        if child is None:
            return
        self._own_child = None
        if child.is_usable and not _idle:
            with suppress(BotrailError):
                child.ask("close")
                _idle.append(child)
                return
        child.end()
