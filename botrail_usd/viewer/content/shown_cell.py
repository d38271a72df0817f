"""One version of a cell, with all that the studio shows of it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from botrail_usd.cell.cameras import frustum
from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.shapes import Box, Collider, Shape, Sphere
from botrail_usd.geometry.transforms import Pose, compose, relative, transform_points
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.baked.render_meshes import RenderMesh, read_render_meshes
from botrail_usd.usd.stage.document import Document
from botrail_usd.usd.stage.stage_copy import StageCopy
from botrail_usd.viewer.content.things import Thing, things_of

MARKER_RADIUS = 0.015
CAMERA_DEPTH = 0.2
_GREY = (0.3, 0.3, 0.3)


class ShownCell:
    """A cell at its start.

    Attributes:
        start: Any run of the cell. Only its start is used.
        meshes: What each body looks like. A body that is as it was in the `earlier` version has the very same list.
        sections: The rows of the scene tree.
    """

    def __init__(
        self,
        start: Recording,
        source: StageCopy,
        document: Document | None = None,
        earlier: "ShownCell | None" = None,
    ) -> None:
        """`document` is what `source` has just been copied from. Without it, the places of patterns are left out."""
        stage = document.stage if document else None
        self.start = start
        self.source = source
        self.fold = start.fold
        self.cell = start.fold.cell
        self.sections = things_of(start, document)
        kept = {} if earlier is None else {body: earlier.meshes[body] for body in _alike(earlier.fold, self.fold)}
        self.meshes: dict[int, list[RenderMesh]] = {body: [] for body in range(len(self.fold.body_names))} | kept
        for mesh in read_render_meshes(source, self.fold, kept, stage):
            self.meshes[mesh.frame].append(mesh)
        for name, robot in self.cell.robots.items():
            links = dict(enumerate(robot.model.links, start=self.fold.first_link[name]))
            # A robot that has only colliders would not be seen at all.
            if not any(self.meshes[body] for body in links):
                self.meshes |= {body: self._collider_meshes(body, link.colliders) for body, link in links.items()}

    @cached_property
    def things(self) -> list[Thing]:
        return [thing for section in self.sections.values() for thing in section]

    @cached_property
    def things_at(self) -> dict[str, list[Thing]]:
        """One prim can be several things, such as an obstacle that is a conveyor too."""
        found = defaultdict(list)
        for thing in self.things:
            found[thing.path].append(thing)
        return dict(found)

    @cached_property
    def every_mesh(self) -> list[RenderMesh]:
        return [mesh for meshes in self.meshes.values() for mesh in meshes]

    @cached_property
    def aids(self) -> dict[Thing, RenderMesh]:
        """A mesh for each thing that is drawn and is no body: a sensor's volume, a camera, a waypoint or a place."""
        aids = {}
        for thing in self.things:
            if thing.kind == "sensor":
                sensor = self.cell.sensors[thing.name]
                aids[thing] = self._mesh(thing, sensor.volume.shape, compose(sensor.pose, sensor.volume.pose))
            elif thing.kind == "camera" and (camera := self.cell.cameras[thing.name]).fov:
                aids[thing] = self._mesh(thing, frustum(camera.fov, camera.resolution, 0.001, CAMERA_DEPTH))
            elif thing.kind in ("waypoint", "place") and thing.pose is not None:
                aids[thing] = self._mesh(thing, Sphere(MARKER_RADIUS))
        return aids

    def in_frame(self, frame: int, start: Pose) -> Pose:
        """A world pose at the start, in the frame that it moves with."""
        return start if frame == WORLD else relative(self.start.tracks.start[frame], start)

    def meshes_of(self, thing: Thing) -> list[RenderMesh]:
        """What shows where the thing is."""
        if thing in self.aids:
            return [self.aids[thing]]
        if thing.kind == "obstacle":
            return self._meshes_under([self.cell.tree.index_by_path[thing.path]])
        if thing.kind == "device":
            return self._device_meshes(thing)
        if thing.kind == "link":
            return self.meshes[thing.frame] or [self._mesh(thing, Sphere(MARKER_RADIUS))]
        if thing.kind == "robot":
            links = range(len(self.cell.robots[thing.name].model.links))
            return [mesh for link in links for mesh in self.meshes[thing.frame + link]]
        if thing.kind in ("motion", "pattern"):
            return [mesh for each, mesh in self.aids.items() if each.path.startswith(f"{thing.path}/")]
        return []

    def named_in_incident(self, name: str) -> Thing | None:
        """What an incident's `a` or `b` stands for. A joint stands for the link that it moves."""
        return self._by_incident_name.get(name)

    @cached_property
    def _by_incident_name(self) -> dict[str, Thing]:
        named: dict[str, Thing] = {}
        for kind in ("device", "robot", "link", "obstacle"):
            named |= {thing.name: thing for thing in self.things if thing.kind == kind}
        for name, robot in self.cell.robots.items():
            for joint, link in zip(robot.model.joints, robot.model.links[1:], strict=True):
                named.setdefault(f"{name}/{joint.name}", self.things_at[link.path][-1])
        return named

    def _device_meshes(self, thing: Thing) -> list[RenderMesh]:
        device = self.cell.devices[thing.name]
        meshes = self._meshes_under(list(device.objects)) if isinstance(device, Carrier) else []
        zone = device.tray if isinstance(device, Carrier) else getattr(device, "zone", None)
        if zone:
            meshes.append(self._mesh(thing, Box(zone.size), zone.pose))
        return meshes or [self._mesh(thing, Sphere(2 * MARKER_RADIUS))]

    def _meshes_under(self, nodes: list[NodeIndex]) -> list[RenderMesh]:
        tree = self.cell.tree
        obstacles = [index for node in nodes for index in tree.obstacles_under(node)]
        names = {tree.nodes[index].name for index in obstacles}
        bodies = dict.fromkeys(self.fold.unit_of[index] for index in obstacles)
        return [mesh for body in bodies for mesh in self.meshes.get(body, ()) if mesh.name in names]

    def _collider_meshes(self, body: int, colliders: Iterable[Collider]) -> list[RenderMesh]:
        return [_mesh_of(self.fold.body_names[body], body, each.shape, each.pose) for each in colliders]

    def _mesh(self, thing: Thing, shape: Shape, at: Pose | None = None) -> RenderMesh:
        """A shape that moves with the thing. It is at a world pose at the start, by default the thing's own."""
        pose = thing.pose if at is None else at
        assert pose is not None
        return _mesh_of(thing.name, thing.frame, shape, self.in_frame(thing.frame, pose))


def _mesh_of(name: str, frame: int, shape: Shape, in_frame: Pose) -> RenderMesh:
    vertices, faces = triangulate(shape)
    return RenderMesh(name, frame, transform_points(in_frame, vertices), faces, _GREY, 1.0, False)


def _alike(before: Fold, now: Fold) -> list[int]:
    """The bodies whose prims no edit has touched. The reader gives the very same nodes and robots for those."""
    bodies = []
    for body, (old, new) in enumerate(zip(before.units, now.units, strict=False)):
        old_nodes = [before.cell.tree.nodes[member] for member in old.members]
        new_nodes = [now.cell.tree.nodes[member] for member in new.members]
        if old_nodes == new_nodes and np.array_equal(old.pose, new.pose):
            bodies.append(body)
    for name, robot in now.cell.robots.items():
        first = now.first_link[name]
        if before.cell.robots.get(name) is robot and before.first_link[name] == first:
            bodies += range(first, first + len(robot.model.links))
    return bodies
