"""A cell in viser's 3D view. Nodes are named by number, so a prim's name never reaches a path."""

import math
from collections import defaultdict
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from botrail_usd.cell.cameras import Camera, view_corners
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.transforms import Floats, Ints, Pose, transform_points
from botrail_usd.rendering.shading import to_srgb
from botrail_usd.usd.baked.render_meshes import RenderMesh
from botrail_usd.viewer.content.shown_cell import CAMERA_DEPTH, ShownCell
from botrail_usd.viewer.content.things import Thing
from botrail_usd.viewer.playback.moment import Moment

if TYPE_CHECKING:
    from viser import MeshHandle, SceneNodeHandle, ViserServer

Color = tuple[int, int, int]

_SENSOR_OFF = (60, 150, 235)
_SENSOR_ON = (255, 130, 20)
_CAMERA = (70, 80, 100)
_MARKER = (20, 150, 130)


class _Body(NamedTuple):
    """A body as it is drawn, from these `meshes`."""

    meshes: list[RenderMesh]
    node: "SceneNodeHandle"
    handles: "list[MeshHandle]"


class Drawing:
    """The bodies and the aids. The aids are the sensors' volumes, the cameras, the waypoints and the places."""

    def __init__(self, server: "ViserServer", shown: ShownCell, moment: Moment) -> None:
        self.server = server
        self._numbers = count()
        self._bodies: dict[int, _Body] = {}
        self._frames: dict[int, SceneNodeHandle] = {}
        self._aids: list[SceneNodeHandle] = []
        self._volumes: dict[str, MeshHandle] = {}
        self._ground: SceneNodeHandle | None = None
        self._has_aids = True
        self._moment = moment
        server.scene.configure_default_lights(cast_shadow=False)
        # An environment map would take a browser with no GPU many seconds to prepare.
        server.scene.configure_environment_map(None)
        server.scene.add_light_hemisphere(
            self.new_name(), sky_color=(255, 255, 255), ground_color=(190, 190, 190), intensity=1.6
        )
        self.replace(shown, moment)

    def replace(self, shown: ShownCell, moment: Moment) -> None:
        """Draws another version of the cell. Only the bodies that differ are sent again."""
        with self.server.atomic():
            for aid in self._aids:
                aid.remove()
            self._aids = []
            self._volumes = {}
            for body in [body for body, drawn in self._bodies.items() if drawn.meshes is not shown.meshes.get(body)]:
                self._bodies.pop(body).node.remove()
            self._moment = moment
            self._frames = {frame: node for frame, node in self._frames.items() if self._keep(frame, node)}
            for body, meshes in shown.meshes.items():
                if meshes and body not in self._bodies:
                    self._add_body(body, meshes)
            for thing, mesh in shown.aids.items():
                self._add_aid(shown, thing, mesh)

    def show(self, moment: Moment) -> None:
        """Sends only what has changed."""
        before = self._moment
        self._moment = moment
        with self.server.atomic():
            for frame in np.flatnonzero((moment.poses != before.poses).any(axis=1)).tolist():
                if node := self._frames.get(frame):
                    place(node, moment.poses[frame])
            for frame in sorted((moment.hidden ^ before.hidden) & self._bodies.keys()):
                self._bodies[frame].node.visible = frame not in moment.hidden
            for name in sorted((moment.high ^ before.high) & self._volumes.keys()):
                self._volumes[name].color = _SENSOR_ON if name in moment.high else _SENSOR_OFF

    def show_aids(self, visible: bool) -> None:
        self._has_aids = visible
        for aid in self._aids:
            aid.visible = visible

    def show_ground(self, centre: Floats, radius: float) -> None:
        if self._ground:
            self._ground.remove()
        size = 2.0 * math.ceil(radius * 2.0)
        self._ground = self.server.scene.add_grid(
            self.new_name(),
            size,
            size,
            cell_color=(228, 231, 235),
            section_color=(205, 210, 217),
            # A little low, so that it does not flicker through a floor.
            position=(round(centre[0]), round(centre[1]), -0.003),
        )

    def handles_of(self, body: int) -> "list[MeshHandle]":
        return self._bodies[body].handles if body in self._bodies else []

    def new_name(self, frame: int | None = None) -> str:
        """A name for a node that moves with a frame. That frame is never hidden, even when its body is."""
        if frame is None or frame == WORLD:
            return f"/{next(self._numbers)}"
        if frame not in self._frames:
            pose = self._moment.pose(frame)
            self._frames[frame] = self.server.scene.add_frame(
                self.new_name(), False, position=pose[:3], wxyz=wxyz(pose)
            )
        return f"{self._frames[frame].name}/{next(self._numbers)}"

    def add_frustum(self, shown: ShownCell, thing: Thing, depth: float, color: Color) -> "SceneNodeHandle":
        """The edges of what a camera sees, out to `depth` metres."""
        camera = shown.cell.cameras[thing.name]
        edges = transform_points(
            shown.in_frame(thing.frame, camera.pose), _frustum_edges(camera).reshape(-1, 3) * depth
        )
        return self.server.scene.add_line_segments(
            self.new_name(thing.frame), edges.reshape(-1, 2, 3), color, thickness=1.5, thickness_units="screen"
        )

    def _keep(self, frame: int, node: "SceneNodeHandle") -> bool:
        if frame >= len(self._moment.poses):
            node.remove()
            return False
        place(node, self._moment.poses[frame])
        if frame in self._bodies:
            self._bodies[frame].node.visible = frame not in self._moment.hidden
        return True

    def _add_body(self, body: int, meshes: list[RenderMesh]) -> None:
        """One mesh for all that a body has in one finish, since a browser pays by the mesh."""
        scene = self.server.scene
        node = scene.add_frame(self.new_name(body), False, visible=body not in self._moment.hidden)
        finishes: dict[tuple[Color, float, bool], list[RenderMesh]] = defaultdict(list)
        for mesh in meshes:
            finishes[_srgb(mesh.color), mesh.opacity, mesh.smooth].append(mesh)
        handles = [
            scene.add_mesh_simple(
                f"{node.name}/{index}",
                *joined(group),
                color=color,
                opacity=opacity if opacity < 1.0 else None,
                flat_shading=not smooth,
                side="double",
            )
            for index, ((color, opacity, smooth), group) in enumerate(finishes.items())
        ]
        self._bodies[body] = _Body(meshes, node, handles)

    def _add_aid(self, shown: ShownCell, thing: Thing, mesh: RenderMesh) -> None:
        scene = self.server.scene
        aid: SceneNodeHandle
        if thing.kind == "camera":
            aid = self.add_frustum(shown, thing, CAMERA_DEPTH, _CAMERA)
        elif thing.kind == "sensor":
            aid = self._volumes[thing.name] = scene.add_mesh_simple(
                self.new_name(mesh.frame),
                mesh.vertices,
                mesh.faces,
                color=_SENSOR_ON if thing.name in self._moment.high else _SENSOR_OFF,
                opacity=0.7 if thing.noun == "beam sensor" else 0.14,
                flat_shading=True,
            )
        else:
            aid = scene.add_mesh_simple(self.new_name(mesh.frame), mesh.vertices, mesh.faces, color=_MARKER)
        aid.visible = self._has_aids
        self._aids.append(aid)


def wxyz(pose: Pose) -> Floats:
    return pose[[6, 3, 4, 5]]


def place(node: "SceneNodeHandle", pose: Pose) -> None:
    node.position = pose[:3]
    node.wxyz = wxyz(pose)


def joined(meshes: list[RenderMesh]) -> tuple[Floats, Ints]:
    """The vertices and the faces of several meshes as one."""
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    faces = [mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)]
    return np.vstack([mesh.vertices for mesh in meshes]), np.vstack(faces)


def _srgb(linear: tuple[float, float, float]) -> Color:
    red, green, blue = to_srgb(np.array(linear, dtype=np.float32).reshape(1, 1, 3)).ravel().tolist()
    return red, green, blue


def _frustum_edges(camera: Camera) -> Floats:
    """(edges, 2, 3), out to a depth of one."""
    assert camera.fov is not None
    # In turn around the picture.
    corners = view_corners(camera.fov, camera.resolution)[[0, 1, 3, 2]]
    rays = np.stack((np.zeros((4, 3)), corners), axis=1)
    return np.vstack((rays, np.stack((corners, np.roll(corners, 1, axis=0)), axis=1)))
