"""Sends kinematic bodies to their targets, which each version of ovphysx has its own way to do."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from botrail_usd.geometry.transforms import Floats, rotation_matrix

_QUERIES_KEPT = 64
_LOCAL_AND_WORLD = ("omni:xform", "omni:fabric:worldMatrix")

# Writes a tensor to an attribute of each prim of a query, for each pair of name and tensor, and tells PhysX.
Publish = Callable[[Any, dict[str, Any]], None]


def transform_tensors(poses: Floats) -> dict[str, Any]:
    """The attributes that place bodies. No body has a parent with a transform, so local and world are the same."""
    import ovstage

    # USD's matrices act on rows.
    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    matrices[:, :3, :3] = [rotation_matrix(pose).T for pose in poses]
    matrices[:, 3, :3] = poses[:, :3]
    dtype = ovstage.DLDataType(ovstage.DLDataTypeCode.kDLFloat, 64, 16)
    tensor = ovstage.make_dltensor(matrices, dtype=dtype, shape=[len(matrices)], ndim=1)
    return dict.fromkeys(_LOCAL_AND_WORLD, tensor)


class WrittenTargets:
    """Through the write API of ovphysx 0.7. `paths` is the stage's dictionary of paths."""

    def __init__(self, physx: Any, paths: Any) -> None:
        from ovphysx.types import SimObjectType

        self._physx = physx
        self._paths = paths
        self._rigid_body = SimObjectType.RIGID_BODY
        self._targets = [paths.intern_token(f"kinematicTarget{part}") for part in ("Position", "Orientation")]
        self._queries: dict[tuple[str, ...], tuple[Any, dict[int, int]]] = {}

    def send(self, paths: tuple[str, ...], poses: Floats, *, turning: bool) -> None:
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

    def close(self) -> None:
        while self._queries:
            self._queries.popitem()[1][0].close_sync()


class StagedTargets:
    """As edits of the stage, since ovphysx 0.6 takes a new transform of a kinematic body for its target."""

    def __init__(self, stage: Any, paths: Any, publish: Publish) -> None:
        self._stage = stage
        self._paths = paths
        self._publish = publish
        self._queries: dict[tuple[str, ...], tuple[Any, Any]] = {}

    def send(self, paths: tuple[str, ...], poses: Floats, *, turning: bool) -> None:
        if paths not in self._queries:
            if len(self._queries) == _QUERIES_KEPT:
                self._release(next(iter(self._queries)))
            listed = self._paths.create_path_list_from_strings(list(paths))
            self._queries[paths] = self._stage.query_from_path_list(listed), listed
        self._publish(self._queries[paths][0], transform_tensors(poses))

    def close(self) -> None:
        for paths in list(self._queries):
            self._release(paths)

    def _release(self, paths: tuple[str, ...]) -> None:
        query, listed = self._queries.pop(paths)
        self._stage.release_query(query).wait()
        self._paths.destroy_path_list(listed)
