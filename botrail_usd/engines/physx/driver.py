"""ovphysx, ovstage and Warp as a `Driver`."""

import atexit
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

import numpy as np

from botrail_usd.engines.physx.bindings import BoundSensors, BoundTable, quietly
from botrail_usd.engines.physx.protocol import Edits
from botrail_usd.engines.physx.runtime import global_settings, is_old_ovphysx, start_runtime
from botrail_usd.engines.physx.targets import StagedTargets, WrittenTargets, transform_tensors
from botrail_usd.geometry.transforms import Floats
from botrail_usd.usd.simulation.repeats import Repeats

_stage_numbers = count()


class OvphysxDriver:
    def __init__(self, text: str, repeats: Sequence[Repeats] = ()) -> None:
        self._ordinal = 1
        self._bindings: list[Any] = []
        with quietly(), ExitStack() as cleanup:
            cleanup.enter_context(global_settings())
            start_runtime()
            import ovphysx
            import ovstage

            self._ovstage = ovstage
            self._quantities = ovphysx.types.TensorType
            self._stage = ovstage.Stage(f"botrail-{next(_stage_numbers)}")
            cleanup.callback(self._stage.destroy)
            self._paths = cleanup.enter_context(ovstage.PathDictionary(self._stage))
            self._physx = physx = ovphysx.PhysX()
            cleanup.callback(physx.destroy)
            self._targets: StagedTargets | WrittenTargets
            if is_old_ovphysx():
                self._targets = StagedTargets(self._stage, self._paths, self._write_tensors)
            else:
                self._targets = WrittenTargets(physx, self._paths)
            ovstage.population.open_usd_from_string(self._stage, text, 1, domains=ovstage.PopulationDomain.PHYSICS)
            for each in repeats:
                self._copy(each)
            self._stage.advance_write_floor(ordinal=self._ordinal).wait()
            self._wait(physx.attach_ovstage(self._stage, read_ordinal=self._ordinal))
            cleanup.callback(lambda: self._wait(physx.detach_ovstage()))
            physx.warmup()
            self._cleanup = cleanup.pop_all()
        # Registered last, this runs before ovphysx's own exit handler destroys the instance.
        atexit.register(self.close)

    def step(self, dt: float) -> None:
        self._physx.step_sync(dt)

    def table(self, quantity: str, paths: list[str]) -> BoundTable:
        with quietly():
            binding = self._physx.create_tensor_binding(prim_paths=paths, tensor_type=self._quantities[quantity])
        return BoundTable(binding, self._bindings)

    def contact_sensors(self, paths: list[str], capacity: int) -> BoundSensors:
        return BoundSensors(self._physx, paths, capacity, self._bindings)

    def set_kinematic_targets(self, paths: tuple[str, ...], poses: Floats, *, turning: bool) -> None:
        self._targets.send(paths, poses, turning=turning)

    def edit(self, path: str, values: Edits) -> None:
        ovstage = self._ovstage
        self._ordinal += 1
        with self._query([path]) as query:
            for name, value in values.items():
                tensor: Any
                if isinstance(value, list):
                    tensor = [np.array([self._paths.intern_path(target) for target in value], np.uint64)]
                elif isinstance(value, bool):
                    dtype = ovstage.DLDataType(ovstage.DLDataTypeCode.kDLBool, 8, 1)
                    tensor = ovstage.make_dltensor(np.array([value], np.uint8), dtype=dtype, shape=[1], ndim=1)
                else:
                    numbers = np.array(value, np.float32, ndmin=1)
                    dtype = ovstage.DLDataType(ovstage.DLDataTypeCode.kDLFloat, 32, len(numbers))
                    tensor = ovstage.make_dltensor(numbers, dtype=dtype, shape=[1], ndim=1)
                self._stage.write_attribute(query, name, self._ordinal, tensor, is_array=isinstance(value, list)).wait()
        self._publish()

    def add_layer(self, text: str) -> None:
        self._ordinal += 1
        with quietly():
            self._ovstage.population.add_usd_reference_from_string(self._stage, text, "/")
            self._ovstage.population.apply_usd_changes(self._stage, self._ordinal)
            self._publish()

    def close(self) -> None:
        atexit.unregister(self.close)
        with quietly():
            self._targets.close()
            while self._bindings:
                self._bindings.pop().destroy()
            self._cleanup.close()

    def _copy(self, repeats: Repeats) -> None:
        self._stage.clone(repeats.original, repeats.paths, self._ordinal + 1)
        self._ordinal += 2
        with self._query(repeats.paths) as query:
            for name, tensor in transform_tensors(repeats.poses).items():
                self._stage.write_attribute(query, name, self._ordinal, tensor, is_array=False).wait()

    @contextmanager
    def _query(self, paths: list[str]) -> Iterator[Any]:
        with ExitStack() as cleanup:
            listed = self._paths.create_path_list_from_strings(paths)
            cleanup.callback(self._paths.destroy_path_list, listed)
            query = self._stage.query_from_path_list(listed)
            cleanup.callback(lambda: self._stage.release_query(query).wait())
            yield query

    def _write_tensors(self, query: Any, tensors: dict[str, Any]) -> None:
        self._ordinal += 1
        for name, tensor in tensors.items():
            self._stage.write_attribute(query, name, self._ordinal, tensor, is_array=False).wait()
        self._publish()

    def _publish(self) -> None:
        self._stage.advance_write_floor(ordinal=self._ordinal).wait()
        self._wait(self._physx.update_from_ovstage(self._ordinal, self._ordinal))

    def _wait(self, task: object) -> None:
        """In ovphysx 0.6 a call gives no task, and is over when it returns."""
        if task is not None:
            self._physx.wait_task(task)
