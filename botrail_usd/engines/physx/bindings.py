"""ovphysx's tensor bindings as tables and contact sensors.

They are deprecated, but some thirty times faster than their successor. Each is listed among the `open_bindings` of its
driver for as long as it lives.
"""

import ctypes
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from botrail_usd.engines.physx.protocol import ContactPoints, RowIndices, Singles, too_many_contacts
from botrail_usd.geometry.transforms import Ints
from botrail_usd.quiet import silenced

_RESERVE_POINTS = 500_000


@contextmanager
def quietly() -> Iterator[None]:
    with silenced(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


class _Bound:
    def __init__(self, binding: Any, open_bindings: list[Any]) -> None:
        self.binding, self._open_bindings = binding, open_bindings
        open_bindings.append(binding)

    def close(self) -> None:
        self._open_bindings.remove(self.binding)
        self.binding.destroy()


class BoundTable(_Bound):
    def __init__(self, binding: Any, open_bindings: list[Any]) -> None:
        super().__init__(binding, open_bindings)
        self.values = np.zeros(binding.shape, binding.dtype_name)
        self._tensor = _described(self.values)

    @property
    def paths(self) -> list[str]:
        return list(self.binding.prim_paths)

    @property
    def joint_names(self) -> list[str]:
        return list(self.binding.dof_names)

    def read(self) -> Singles:
        self.binding.read(self._tensor)
        return self.values

    def write(self, rows: RowIndices | None = None) -> None:
        self.binding.write(self._tensor, None if rows is None else np.array(rows, np.int32))

    def wake(self, rows: RowIndices) -> None:
        self.binding.wake_up(np.array(rows, np.int32))


class _ContactBuffer(_Bound):
    def __init__(self, physx: Any, paths: list[str], capacity: int, open_bindings: list[Any]) -> None:
        with quietly():
            super().__init__(physx.create_contact_binding(paths, max_contact_data_count=capacity), open_bindings)
        self.capacity, self._sensors = capacity, len(paths)

    def read(self) -> tuple[int, ContactPoints, Singles]:
        """Starts with the number of points that the step had, which may be more than fit."""
        (forces, points, normals, _, _, actors, friction), (*raw, frictions) = self._arrays
        found = self.binding.read_raw_contact_data(*raw)
        if found:
            self.binding.read_net_friction_forces(frictions)
        return found, ContactPoints(actors[:found], forces[:found, 0], normals[:found], points[:found]), friction

    @cached_property
    def _arrays(self) -> tuple[list[Any], list[Any]]:
        arrays: list[Any] = [np.zeros((self.capacity, width), np.float32) for width in (1, 3, 3, 1)]
        arrays += [np.zeros((self._sensors, 2), np.int32), np.zeros((self.capacity, 2), np.int64)]
        arrays.append(np.zeros((self._sensors, 3), np.float32))
        return arrays, list(map(_described, arrays))


class BoundSensors:
    """A new binding knows nothing of the last step, so a far larger one stands by, unread, for a sudden crowd."""

    def __init__(self, physx: Any, paths: list[str], capacity: int, open_bindings: list[Any]) -> None:
        self._physx, self.paths, self._open_bindings = physx, paths, open_bindings
        self._bind(capacity)

    def read(self) -> tuple[ContactPoints, Singles]:
        found, points, friction = self._usual.read()
        if found > self._reserve.capacity:
            raise too_many_contacts(self._reserve.capacity)
        if found > self._usual.capacity:
            found, points, friction = self._reserve.read()
        if 2 * found > self._usual.capacity:
            self.close()
            self._bind(4 * found)
        return points, friction

    def actor_paths(self, actors: Ints) -> list[str]:
        return list(self._usual.binding.get_other_actor_paths_from_ids(actors))

    def close(self) -> None:
        self._usual.close()
        self._reserve.close()

    def _bind(self, capacity: int) -> None:
        self._usual = _ContactBuffer(self._physx, self.paths, capacity, self._open_bindings)
        self._reserve = _ContactBuffer(self._physx, self.paths, capacity + _RESERVE_POINTS, self._open_bindings)
        self.paths = list(self._usual.binding.sensor_paths)


def _described(array: Any) -> Any:
    """A descriptor of an array that outlives it. Given the array, ovphysx would describe it again in each call."""
    from ovphysx import DLDataType, DLDevice, DLDeviceType, DLTensor

    shape, dtype = (ctypes.c_int64 * array.ndim)(*array.shape), DLDataType(*DLDataType.TYPE_MAP[array.dtype.name])
    return DLTensor(array.ctypes.data, DLDevice(DLDeviceType.kDLCPU, 0), array.ndim, dtype, shape, None, 0)
