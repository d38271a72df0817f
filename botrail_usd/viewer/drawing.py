"""A cell in viser's 3D view. Nodes are named by number, so a prim's name never reaches a path."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from botrail_usd.cell.cameras import Camera
from botrail_usd.cell.sensors import Sensor, VisionSensor
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose, about_axis, compose, relative, transform_points
from botrail_usd.recording.recording import Recording
from botrail_usd.rendering.shading import to_srgb
from botrail_usd.usd.baked.render_meshes import RenderMesh
from botrail_usd.viewer.moment import Moment, recorded_moment

if TYPE_CHECKING:
    from viser import CameraFrustumHandle, MeshHandle, SceneNodeHandle, ViserServer

_SENSOR_OFF, _SENSOR_ON, _CAMERA = (60, 150, 235), (255, 130, 20), (70, 80, 100)
# Viser's cameras look along +Z, with +Y down.
_TO_VISER_CAMERA = about_axis((1.0, 0.0, 0.0), math.pi)
_VIEW_FROM = np.array([0.5, -0.72, 0.48])


class Drawing:
    """`meshes` is by body. The aids are the sensors' volumes and the cameras' frusta."""

    def __init__(self, server: "ViserServer", recording: Recording, render_meshes: list[RenderMesh]) -> None:
        self._server, self._riding, self._start = server, recording.riding, recording.tracks.start
        self._shown = moment = recorded_moment(recording, 0.0)
        self._nodes: dict[int, SceneNodeHandle] = {}
        self._volumes: dict[str, MeshHandle] = {}
        self.meshes: dict[int, list[MeshHandle]] = defaultdict(list)
        self.frusta: dict[str, CameraFrustumHandle] = {}
        self.centre, self.radius = _extent(render_meshes, moment)
        self._root = server.scene.add_frame("/cell", show_axes=False)
        server.scene.configure_default_lights(cast_shadow=False)
        server.scene.configure_environment_map("city", environment_intensity=0.35)
        self._add_ground()
        self._add_looks(render_meshes)
        for sensor in recording.fold.cell.sensors.values():
            self._add_sensor(sensor)
        for camera in recording.fold.cell.cameras.values():
            self._add_camera(camera)

    def frame_view(self) -> None:
        """Sets the view that a browser starts with."""
        camera = self._server.initial_camera
        # Aimed low, which lifts the cell clear of the timing chart.
        target = self.centre - (0.0, 0.0, 0.25 * self.radius)
        camera.fov, camera.look_at, camera.position = (
            math.radians(40.0),
            target,
            target + _VIEW_FROM * self.radius * 2.8,
        )

    def show(self, moment: Moment) -> None:
        """Sends only what has changed."""
        before, self._shown = self._shown, moment
        with self._server.atomic():
            for frame in np.flatnonzero((moment.poses != before.poses).any(axis=1)).tolist():
                if node := self._nodes.get(frame):
                    node.position, node.wxyz = moment.poses[frame, :3], _wxyz(moment.poses[frame])
            for frame in sorted((moment.hidden ^ before.hidden) & self._nodes.keys()):
                self._nodes[frame].visible = frame not in moment.hidden
            for name in sorted((moment.high ^ before.high) & self._volumes.keys()):
                self._volumes[name].color = _SENSOR_ON if name in moment.high else _SENSOR_OFF

    def show_aids(self, visible: bool) -> None:
        for aid in (*self._volumes.values(), *self.frusta.values()):
            aid.visible = visible

    def camera_pose(self, camera: Camera, moment: Moment) -> Pose:
        frame = self._riding.frame_at(camera.path)
        return camera.pose if frame == WORLD else compose(moment.poses[frame], self._in_frame(frame, camera.pose))

    def remove(self) -> None:
        self._root.remove()

    def _in_frame(self, frame: int, start: Pose) -> Pose:
        return start if frame == WORLD else relative(self._start[frame], start)

    def _node(self, frame: int) -> str:
        if frame not in self._nodes:
            pose = IDENTITY if frame == WORLD else self._shown.poses[frame]
            self._nodes[frame] = self._server.scene.add_frame(
                f"/cell/{frame}", False, position=pose[:3], wxyz=_wxyz(pose), visible=frame not in self._shown.hidden
            )
        return self._nodes[frame].name

    def _add_ground(self) -> None:
        size = 2.0 * math.ceil(self.radius * 2.0)
        self._server.scene.add_grid(
            "/cell/ground",
            size,
            size,
            cell_color=(228, 231, 235),
            section_color=(205, 210, 217),
            # A little low, so that it does not flicker through a floor.
            position=(round(self.centre[0]), round(self.centre[1]), -0.003),
        )

    def _add_looks(self, render_meshes: list[RenderMesh]) -> None:
        """One mesh for all that a body has in one finish, since a browser pays by the mesh."""
        groups: dict[tuple[int, tuple[int, int, int], float, bool], list[RenderMesh]] = defaultdict(list)
        for render_mesh in render_meshes:
            groups[render_mesh.frame, _srgb(render_mesh.color), render_mesh.opacity, render_mesh.smooth].append(
                render_mesh
            )
        for index, ((frame, color, opacity, smooth), group) in enumerate(groups.items()):
            firsts = np.cumsum([0, *(len(render_mesh.vertices) for render_mesh in group[:-1])])
            mesh = self._server.scene.add_mesh_simple(
                f"{self._node(frame)}/look_{index}",
                np.vstack([render_mesh.vertices for render_mesh in group]),
                np.vstack([render_mesh.faces + first for render_mesh, first in zip(group, firsts, strict=True)]),
                color=color,
                opacity=opacity if opacity < 1.0 else None,
                flat_shading=not smooth,
                side="double",
            )
            self.meshes[frame].append(mesh)

    def _add_sensor(self, sensor: Sensor) -> None:
        frame = self._riding.sensor_frame(sensor)
        vertices, faces = triangulate(sensor.volume.shape)
        self._volumes[sensor.name] = self._server.scene.add_mesh_simple(
            f"{self._node(frame)}/sensor_{len(self._volumes)}",
            transform_points(compose(self._in_frame(frame, sensor.pose), sensor.volume.pose), vertices),
            faces,
            color=_SENSOR_ON if sensor.name in self._shown.high else _SENSOR_OFF,
            opacity=0.12 if isinstance(sensor, VisionSensor) else 0.4,
            flat_shading=True,
        )

    def _add_camera(self, camera: Camera) -> None:
        if camera.fov is None:
            return
        frame, aspect = self._riding.frame_at(camera.path), camera.resolution[0] / camera.resolution[1]
        pose = compose(self._in_frame(frame, camera.pose), _TO_VISER_CAMERA)
        self.frusta[camera.name] = self._server.scene.add_camera_frustum(
            f"{self._node(frame)}/camera_{len(self.frusta)}",
            2.0 * math.atan(math.tan(camera.fov / 2.0) / aspect),
            aspect,
            scale=0.08 * self.radius,
            thickness=1.5,
            thickness_units="screen",
            color=_CAMERA,
            position=pose[:3],
            wxyz=_wxyz(pose),
        )


def _wxyz(pose: Pose) -> Floats:
    return pose[[6, 3, 4, 5]]


def _srgb(linear: tuple[float, float, float]) -> tuple[int, int, int]:
    red, green, blue = to_srgb(np.array(linear, dtype=np.float32).reshape(1, 1, 3)).ravel().tolist()
    return red, green, blue


def _extent(render_meshes: list[RenderMesh], moment: Moment) -> tuple[Floats, float]:
    """The centre and radius of what is in play."""
    placed = [
        render_mesh.vertices
        if render_mesh.frame == WORLD
        else transform_points(moment.poses[render_mesh.frame], render_mesh.vertices)
        for render_mesh in render_meshes
        if render_mesh.frame not in moment.hidden and len(render_mesh.vertices)
    ]
    if not placed:
        return np.zeros(3), 1.0
    points = np.vstack(placed)
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high) / 2, max(float(np.linalg.norm(high - low)) / 2, 0.1)
