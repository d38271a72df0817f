"""The views of `omni.physics.tensors` as the engine's tables and contact sensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from botrail_usd.engines.physx.protocol import ContactPoints, RowIndices, Singles, too_many_contacts
from botrail_usd.geometry.transforms import Ints

# What follows `get_` and `set_` in the name of a view's method.
ACCESSORS = {
    "RIGID_BODY_POSE": "transforms",
    "RIGID_BODY_VELOCITY": "velocities",
    "RIGID_BODY_DISABLE_SIMULATION": "disable_simulations",
    "RIGID_BODY_CONTACT_OFFSET": "contact_offsets",
    "RIGID_BODY_MASS": "masses",
    "RIGID_BODY_INERTIA": "inertias",
    "ARTICULATION_ROOT_POSE": "root_transforms",
    "ARTICULATION_ROOT_VELOCITY": "root_velocities",
    "ARTICULATION_DOF_POSITION": "dof_positions",
    "ARTICULATION_DOF_VELOCITY": "dof_velocities",
    "ARTICULATION_DOF_POSITION_TARGET": "dof_position_targets",
    "ARTICULATION_DOF_VELOCITY_TARGET": "dof_velocity_targets",
    "ARTICULATION_DOF_PROJECTED_JOINT_FORCE": "dof_projected_joint_forces",
    "ARTICULATION_DOF_STIFFNESS": "dof_stiffnesses",
    "ARTICULATION_DOF_DAMPING": "dof_dampings",
    "ARTICULATION_DOF_MAX_FORCE": "dof_max_forces",
    "ARTICULATION_DOF_MAX_VELOCITY": "dof_max_velocities",
    "ARTICULATION_DOF_ARMATURE": "dof_armatures",
}
_WRENCH = "RIGID_BODY_WRENCH"


class ViewTable:
    def __init__(self, view: Any, quantity: str) -> None:
        self._view, self._quantity = view, quantity
        self.values = np.zeros((view.count, 9), np.float32) if quantity == _WRENCH else np.zeros_like(self._get())

    @property
    def paths(self) -> list[str]:
        return list(self._view.prim_paths)

    @property
    def joint_names(self) -> list[str]:
        return [path.rpartition("/")[2] for path in self._view.dof_paths[0]]

    def read(self) -> Singles:
        self.values[:] = self._get()
        return self.values

    def write(self, rows: RowIndices | None = None) -> None:
        indices = np.arange(len(self.values)) if rows is None else np.array(rows)
        if self._quantity == _WRENCH:
            forces, torques, points = np.hsplit(self.values, 3)
            self._view.apply_forces_and_torques_at_position(forces, torques, points, indices, is_global=True)
        else:
            getattr(self._view, f"set_{ACCESSORS[self._quantity]}")(self.values, indices)

    def wake(self, rows: RowIndices) -> None:
        self._view.wake_up(np.array(rows))

    def close(self) -> None:
        self._view = None

    def _get(self) -> Singles:
        values: Singles = getattr(self._view, f"get_{ACCESSORS[self._quantity]}")()
        return values


class ViewSensors:
    """A view names only the other actor of a point, so a sensor's own handle is made up: minus one, minus its row."""

    def __init__(self, simulation: Any, paths: list[str], capacity: int, last_dt: Callable[[], float]) -> None:
        self._simulation, self._last_dt = simulation, last_dt
        self._view = simulation.create_rigid_contact_view(paths, max_contact_data_count=capacity)
        self.paths = list(self._view.sensor_paths)
        self._handles: dict[int, int] = {}
        self._others: list[str] = []

    def read(self) -> tuple[ContactPoints, Singles]:
        dt = self._last_dt()
        forces, points, normals, _, counts, starts, others = self._view.get_raw_contact_data(dt)
        friction = self._view.get_net_friction_contact_forces(dt)
        counts = counts.astype(np.int64)
        if counts.sum() >= len(others):
            raise too_many_contacts(len(others) - 1)
        sensors = np.repeat(np.arange(len(counts)), counts)
        rows = np.arange(len(sensors)) + (starts - (np.cumsum(counts) - counts))[sensors]
        actors = np.column_stack([-1 - sensors, self._handles_of(others[rows])])
        # A new view knows nothing of the last step, so it has to grow before it is full.
        if 2 * len(rows) > len(others):
            self._view = self._simulation.create_rigid_contact_view(self.paths, max_contact_data_count=4 * len(rows))
        return ContactPoints(actors, forces[rows, 0], normals[rows], points[rows]), friction

    def actor_paths(self, actors: Ints) -> list[str]:
        return [self.paths[-1 - actor] if actor < 0 else self._others[actor] for actor in actors.tolist()]

    def close(self) -> None:
        self._view = None

    def _handles_of(self, ids: Ints) -> Ints:
        distinct, places = np.unique(ids, return_inverse=True)
        if new := [actor for actor in distinct.tolist() if actor not in self._handles]:
            self._handles.update({actor: len(self._others) + n for n, actor in enumerate(new)})
            self._others += self._view.get_other_actor_paths_from_ids(np.array(new, np.uint64))
        return np.array([self._handles[actor] for actor in distinct.tolist()], np.int64)[places]
