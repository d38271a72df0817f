"""ovphysx, ovstage and Warp as a `Driver`."""

import atexit
import threading
import warnings
from contextlib import ExitStack
from functools import cache
from importlib import metadata
from itertools import count
from typing import Any

import numpy as np

from botrail_usd.engines.physx.bindings import BoundSensors, BoundTable, quietly
from botrail_usd.engines.physx.protocol import Edits
from botrail_usd.geometry.transforms import Floats

_QUERIES_KEPT = 64
_stage_numbers = count()


class _GlobalSettings:
    """The settings that ovphysx has only for the whole process. The first world sets them; the last restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worlds = 0
        self._saved: dict[int, object] = {}

    def __enter__(self) -> None:
        import ovphysx
        from ovphysx.types import GlobalConfigKey

        wanted = {
            GlobalConfigKey.DEFAULT_LOG_OUTPUT: False,
            GlobalConfigKey.NUM_THREADS: 0,
            GlobalConfigKey.COLLISION_CYLINDER_CUSTOM_GEOMETRY: True,
        }
        with self._lock:
            if self._worlds == 0:
                self._saved = {key: ovphysx.get_global_config(key) for key in wanted}
                for key, value in wanted.items():
                    ovphysx.set_global_config(key, value)
            self._worlds += 1

    def __exit__(self, *_: object) -> None:
        import ovphysx

        with self._lock:
            self._worlds -= 1
            if self._worlds == 0:
                for key, value in self._saved.items():
                    ovphysx.set_global_config(key, value)


_GLOBAL_SETTINGS = _GlobalSettings()


@cache
def _start_runtime() -> Any:
    """Sets up the process. The idle instance that it returns keeps the runtime loaded between worlds."""
    import ovphysx
    import ovstage
    import warp

    with warp.ScopedLogLevel(warp.LOG_ERROR):
        warp.init()
    # ovphysx cannot undo this.
    if not ovphysx.PhysX.get_cpu_mode():
        ovphysx.PhysX.set_cpu_mode(True)
    # Importing the schemas' package would register them with the wrong USD.
    schemas = metadata.distribution("physx-usd-schemas")
    families = ("PhysxSchema", "OmniUsdPhysicsDeformableSchema")
    ovstage.population.register_usd_schemas(
        [str(schemas.locate_file(f"physx_usd_schemas/{family}/resources")) for family in families]
    )
    return ovphysx.PhysX()


class OvphysxDriver:
    def __init__(self, text: str) -> None:
        self._ordinal = 1
        self._queries: dict[tuple[str, ...], tuple[Any, dict[int, int]]] = {}
        self._bindings: list[Any] = []
        with quietly(), ExitStack() as cleanup:
            cleanup.enter_context(_GLOBAL_SETTINGS)
            _start_runtime()
            import ovphysx
            import ovstage

            self._ovstage, self._rigid_body = ovstage, ovphysx.types.SimObjectType.RIGID_BODY
            self._quantities = ovphysx.types.TensorType
            self._stage = ovstage.Stage(f"botrail-{next(_stage_numbers)}")
            cleanup.callback(self._stage.destroy)
            self._paths = cleanup.enter_context(ovstage.PathDictionary(self._stage))
            self._targets = [self._paths.intern_token(f"kinematicTarget{part}") for part in ("Position", "Orientation")]
            self._physx = physx = ovphysx.PhysX()
            cleanup.callback(physx.destroy)
            ovstage.population.open_usd_from_string(self._stage, text, 1, domains=ovstage.PopulationDomain.PHYSICS)
            self._stage.advance_write_floor(ordinal=1).wait()
            physx.wait_task(physx.attach_ovstage(self._stage, read_ordinal=1))
            cleanup.callback(lambda: physx.wait_task(physx.detach_ovstage()))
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
        if paths not in self._queries:
            if len(self._queries) == _QUERIES_KEPT:
                self._queries.pop(next(iter(self._queries)))[0].close_sync()
            handles = [self._paths.intern_path(path) for path in paths]
            query = self._physx.query(self._rigid_body, prim_paths=handles).wait()
            self._queries[paths] = query, {handle: row for row, handle in enumerate(handles)}
        query, row_of = self._queries[paths]
        left = len(paths) * (1 + turning)
        with (
            warnings.catch_warnings(action="ignore"),
            self._physx.write(query, self._targets[: 1 + turning]).wait() as session,
        ):
            while left and (group := session.fetch_next().wait()) is not None:
                listed = self._paths.get_paths(group.prim_list)[group.prim_offset :][: group.prim_count]
                values = poses.take([row_of[handle] for handle in listed], axis=0)
                values = values[:, 3:] if group.attribute_index else values[:, :3]
                group.tensors[0].numpy().reshape(values.shape)[:] = values
                session.commit_sync(group)
                left -= len(listed)

    def edit(self, path: str, values: Edits) -> None:
        ovstage = self._ovstage
        self._ordinal += 1
        with ExitStack() as cleanup:
            listed = self._paths.create_path_list_from_strings([path])
            cleanup.callback(self._paths.destroy_path_list, listed)
            query = self._stage.query_from_path_list(listed)
            cleanup.callback(lambda: self._stage.release_query(query).wait())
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
            while self._queries:
                self._queries.popitem()[1][0].close_sync()
            while self._bindings:
                self._bindings.pop().destroy()
            self._cleanup.close()

    def _publish(self) -> None:
        self._stage.advance_write_floor(ordinal=self._ordinal).wait()
        self._physx.wait_task(self._physx.update_from_ovstage(self._ordinal, self._ordinal))
