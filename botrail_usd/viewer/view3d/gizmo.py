"""The handles with which the mouse moves and turns a pose."""

from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from botrail_usd.geometry.transforms import Pose, angle_between, compose, make_pose, relative, transform_points
from botrail_usd.usd.baked.render_meshes import RenderMesh
from botrail_usd.viewer.playback.moment import Moment
from botrail_usd.viewer.view3d.drawing import Drawing, joined, place, wxyz
from botrail_usd.viewer.view3d.framing import world_corners
from botrail_usd.viewer.view3d.highlight import SELECTED

if TYPE_CHECKING:
    from viser import TransformControlsEvent

_PIXELS = 70
# A browser reckons in single precision, so a drag is rounded to a tenth of a millimetre.
_DECIMALS = 4
_LEAST_TURN = 1e-3
_FARTHEST_OUTSIDE = 0.25


class Drag(NamedTuple):
    """Where the mouse has brought the pose, and whether it has let go."""

    pose: Pose
    has_ended: bool


class Gizmo:
    """Stands at a world pose. It carries a pale copy of the `meshes`, as they are at the moment `start`."""

    def __init__(self, drawing: Drawing, pose: Pose, meshes: list[RenderMesh], start: Moment) -> None:
        scene = drawing.server.scene
        self._pose = pose
        self._pivot = _pivot(pose, meshes, start)
        self._drags: deque[Drag] = deque()
        self._is_dragged = False
        self._handles = scene.add_transform_controls(
            drawing.new_name(),
            _PIXELS,
            fixed=True,
            depth_test=False,
            line_width=3.0,
            position=self._pivot[:3],
            wxyz=wxyz(self._pivot),
        )
        self._handles.on_update(self._note)
        self._copy = None
        if meshes:
            in_pivot = [
                replace(mesh, vertices=transform_points(relative(self._pivot, start.pose(mesh.frame)), mesh.vertices))
                for mesh in meshes
            ]
            self._copy = scene.add_mesh_simple(
                f"{self._handles.name}/copy", *joined(in_pivot), color=SELECTED, opacity=0.3, visible=False
            )

    def take_drag(self) -> Drag | None:
        """The latest news of the drag that is under way, if there is any."""
        drag = None
        while self._drags and not (drag and drag.has_ended):
            drag = self._drags.popleft()
            self._is_dragged = not drag.has_ended
        return drag

    def show_copy(self, is_elsewhere: bool) -> None:
        """The copy is seen during a drag, and while the thing itself has moved away from its start."""
        if self._copy:
            self._copy.visible = is_elsewhere or self._is_dragged

    def put(self, pose: Pose) -> None:
        self._pivot = compose(pose, relative(self._pose, self._pivot))
        self._pose = pose
        place(self._handles, self._pivot)

    def remove(self) -> None:
        self._handles.remove()

    async def _note(self, event: "TransformControlsEvent") -> None:
        """Runs on viser's thread, which keeps only coroutines in order."""
        w, x, y, z = event.target.wxyz
        pivot = make_pose(event.target.position, (x, y, z, w))
        if angle_between(pivot, self._pivot) < _LEAST_TURN:
            pivot[3:] = self._pivot[3:]
        shift = np.round(pivot[:3] - self._pivot[:3], _DECIMALS)
        pivot[:3] = self._pivot[:3] + shift
        pose = compose(pivot, relative(self._pivot, self._pose))
        if np.array_equal(pivot[3:], self._pivot[3:]):
            pose = np.concatenate((self._pose[:3] + shift, self._pose[3:]))
        self._drags.append(Drag(pose, event.phase == "end"))


def _pivot(pose: Pose, meshes: list[RenderMesh], start: Moment) -> Pose:
    """The pose itself, unless that is far from what is seen, as the origin of a mesh from CAD often is."""
    corners = world_corners(meshes, start)
    if not len(corners):
        return pose
    low = corners.min(axis=0)
    high = corners.max(axis=0)
    is_near = (pose[:3] > low - _FARTHEST_OUTSIDE).all() and (pose[:3] < high + _FARTHEST_OUTSIDE).all()
    return pose if is_near else np.concatenate(((low + high) / 2, pose[3:]))
