"""Every call into ovphysx, ovstage and Warp, as a `Driver`.

Hot state goes through the tensor bindings, which are deprecated but some thirty times faster than their successor.
"""

import atexit
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from importlib import metadata
from itertools import count
from typing import Any

import numpy as np

from botrail_usd.engines.physx.protocol import ContactPoints, Edits, Rows, Singles, too_many_contacts
from botrail_usd.engines.quiet import silenced
from botrail_usd.geometry.transforms import Floats, Ints

_QUERIES_KEPT = 64
_RESERVE_POINTS = 500_000
_stage_numbers = count()


@contextmanager
def _quietly() -> Iterator[None]:
    with silenced(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@cache
def _start_runtime() -> Any:
    """Sets up the process. The idle instance that it returns keeps the runtime loaded between worlds."""
    import ovphysx
    import ovstage
    import warp
    from ovphysx.types import GlobalConfigKey

    warp.config.log_level = warp.LOG_ERROR
    warp.init()
    if not ovphysx.PhysX.get_cpu_mode():
        ovphysx.PhysX.set_cpu_mode(True)
    ovphysx.set_global_config(GlobalConfigKey.DEFAULT_LOG_OUTPUT, False)
    ovphysx.set_global_config(GlobalConfigKey.NUM_THREADS, 0)
    ovphysx.set_global_config(GlobalConfigKey.COLLISION_CYLINDER_CUSTOM_GEOMETRY, True)
    # Importing the schemas' package would register them with the wrong USD.
    schemas = metadata.distribution("physx-usd-schemas")
    families = ("PhysxSchema", "OmniUsdPhysicsDeformableSchema")
    ovstage.population.register_usd_schemas(
        [str(schemas.locate_file(f"physx_usd_schemas/{family}/resources")) for family in families]
    )
    return ovphysx.PhysX()


class _Table:
    def __init__(self, binding: Any) -> None:
        self._binding = binding
        self.values = np.zeros(binding.shape, binding.dtype_name)

    @property
    def paths(self) -> list[str]:
        return list(self._binding.prim_paths)

    @property
    def joint_names(self) -> list[str]:
        return list(self._binding.dof_names)

    def read(self) -> Singles:
        self._binding.read(self.values)
        return self.values

    def write(self, rows: Rows | None = None) -> None:
        self._binding.write(self.values, None if rows is None else np.array(rows, np.int32))

    def wake(self, rows: Rows) -> None:
        self._binding.wake_up(np.array(rows, np.int32))


class _ContactBuffer:
    def __init__(self, physx: Any, paths: list[str], capacity: int) -> None:
        with _quietly():
            self.binding = physx.create_contact_binding(paths, max_contact_data_count=capacity)
        self.capacity, self._sensors = capacity, len(paths)

    def read(self) -> tuple[int, ContactPoints, Singles]:
        """Starts with the number of points that the step had, which may be more than fit."""
        forces, points, normals, gaps, layout, actors, friction = self._arrays
        found = self.binding.read_raw_contact_data(forces, points, normals, gaps, layout, actors)
        if found:
            self.binding.read_net_friction_forces(friction)
        return found, ContactPoints(actors[:found], forces[:found, 0], normals[:found], points[:found]), friction

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        columns = [np.zeros((self.capacity, width), np.float32) for width in (1, 3, 3, 1)]
        layout, friction = np.zeros((self._sensors, 2), np.int32), np.zeros((self._sensors, 3), np.float32)
        return *columns, layout, np.zeros((self.capacity, 2), np.int64), friction


class _ContactSensors:
    """A new binding knows nothing of the last step, so a far larger one stands by, unread, for a sudden crowd."""

    def __init__(self, physx: Any, paths: list[str], capacity: int) -> None:
        self._physx, self.paths = physx, paths
        self._bind(capacity)

    def _bind(self, capacity: int) -> None:
        self._usual = _ContactBuffer(self._physx, self.paths, capacity)
        self._reserve = _ContactBuffer(self._physx, self.paths, capacity + _RESERVE_POINTS)
        self.paths = list(self._usual.binding.sensor_paths)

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
        self._usual.binding.destroy()
        self._reserve.binding.destroy()


class OvphysxDriver:
    def __init__(self, text: str) -> None:
        self._ordinal = 1
        self._queries: dict[tuple[str, ...], tuple[Any, list[list[int]]]] = {}
        with _quietly(), ExitStack() as cleanup:
            _start_runtime()
            import ovphysx
            import ovstage

            self._ovstage, self._rigid_body = ovstage, ovphysx.types.SimObjectType.RIGID_BODY
            self._quantities = ovphysx.types.TensorType
            self._stage = ovstage.Stage(f"botrail-{next(_stage_numbers)}")
            cleanup.callback(self._stage.destroy)
            self._paths = cleanup.enter_context(ovstage.PathDictionary(self._stage))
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

    def table(self, quantity: str, paths: list[str]) -> _Table:
        with _quietly():
            binding = self._physx.create_tensor_binding(prim_paths=paths, tensor_type=self._quantities[quantity])
        self._cleanup.callback(binding.destroy)
        return _Table(binding)

    def contact_sensors(self, paths: list[str], capacity: int) -> _ContactSensors:
        sensors = _ContactSensors(self._physx, paths, capacity)
        self._cleanup.callback(sensors.close)
        return sensors

    def set_kinematic_targets(self, paths: tuple[str, ...], poses: Floats, *, turning: bool) -> None:
        if paths not in self._queries:
            if len(self._queries) == _QUERIES_KEPT:
                self._queries.pop(next(iter(self._queries)))[0].close_sync()
            handles = [self._paths.intern_path(path) for path in paths]
            self._queries[paths] = self._physx.query(self._rigid_body, prim_paths=handles).wait(), handles
        query, handles = self._queries[paths]
        row_of = {handle: row for row, handle in enumerate(handles)}
        names = ["kinematicTargetPosition", "kinematicTargetOrientation"][: 1 + turning]
        with warnings.catch_warnings(action="ignore"), self._physx.write(query, names).wait() as session:
            while (group := session.fetch_next().wait()) is not None:
                listed = self._paths.get_paths(group.prim_list)[group.prim_offset :][: group.prim_count]
                values = poses[[row_of[handle] for handle in listed]]
                values = values[:, 3:] if group.attribute_index else values[:, :3]
                group.tensors[0].numpy().reshape(values.shape)[:] = values
                session.commit_sync(group)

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
        with _quietly():
            self._ovstage.population.add_usd_reference_from_string(self._stage, text, "/")
            self._ovstage.population.apply_usd_changes(self._stage, self._ordinal)
            self._publish()

    def close(self) -> None:
        atexit.unregister(self.close)
        with _quietly():
            while self._queries:
                self._queries.popitem()[1][0].close_sync()
            self._cleanup.close()

    def _publish(self) -> None:
        self._stage.advance_write_floor(ordinal=self._ordinal).wait()
        self._physx.wait_task(self._physx.update_from_ovstage(self._ordinal, self._ordinal))
