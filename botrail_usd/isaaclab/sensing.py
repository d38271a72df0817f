"""Zone and beam sensors as data: a rounded box, and the convex shapes that it watches."""

from typing import Any

import numpy as np

from botrail_usd.cell.indices import ObjectIndex
from botrail_usd.cell.sensors import Sensor, VisionSensor
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.meshes import convex_pieces, triangulate
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Mesh, Sphere
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose, compose, relative, transform_points
from botrail_usd.isaaclab.layout import Frame, Layout
from botrail_usd.isaaclab.tape import Tape
from botrail_usd.sequencer.world.world_state import WorldState


class Sensing:
    """`volumes` and `frames` go into the config, and `arrays` into `cycle.npz`."""

    def __init__(self, layout: Layout, tape: Tape) -> None:
        # The tape's own floor has moved on from the start.
        self._layout, self._world_state = layout, WorldState(layout.fold, tape.rollout.clock.dt)
        self.volumes: dict[str, dict[str, Any]] = {}
        self.frames: list[Frame] = []
        self.arrays: dict[str, Any] = {}
        self._shapes_of: dict[int, list[int]] = {}
        self._shape_frames: list[int] = []
        self._spheres: list[Floats] = []
        for index, sensor in enumerate(layout.fold.cell.sensors.values()):
            if has_term(sensor):
                key = layout.new_key(sensor.name)
                self._add(key, sensor, self._world_state.solids.first_probe + index)
                self.arrays[f"signal/{key}"] = np.array(tape.levels[sensor.name])
        self.arrays["shape_frames"] = np.array(self._shape_frames, dtype=np.int64)
        self.arrays["shape_spheres"] = np.array(self._spheres, dtype=np.float32).reshape(-1, 4)

    def _add(self, key: str, sensor: Sensor, probe: int) -> None:
        solids, watched = self._world_state.solids, self._world_state.watched(sensor.watch)
        frame, origin = self._placed(self._carrier(sensor))
        # What moves no more than the sensor does is judged once, here.
        still = solids.mask(
            [
                ObjectIndex(i)
                for i in np.flatnonzero(watched).tolist()
                if not (frame or self._layout.frame(solids.body[i]))
            ]
        )
        shape = sensor.volume.shape
        if isinstance(shape, Sphere):
            shape = Capsule(shape.radius, 0.0)
        assert isinstance(shape, Box | Capsule)
        self.volumes[key] = {
            "frame": frame,
            "pose": relative(origin, compose(sensor.pose, sensor.volume.pose)),
            "half_size": np.array(shape.size if isinstance(shape, Box) else (0.0, 0.0, shape.length)) / 2,
            "radius": 0.0 if isinstance(shape, Box) else shape.radius,
            "always_on": solids.world.first_overlap(np.array([probe]), still) is not None,
        }
        shapes = [shape for index in np.flatnonzero(watched & ~still).tolist() for shape in self._shapes(index)]
        self.arrays[f"watched/{key}"] = np.array(shapes, dtype=np.int64)

    def _carrier(self, sensor: Sensor) -> int:
        """A vehicle, an axis or a lift is no body, so a sensor on one follows a body that it moves."""
        frame, bodies = self._world_state.riding.sensor_frame(sensor), len(self._layout.fold.body_names)
        if frame < bodies:
            return frame
        riders = (
            rider for rider, parent in self._world_state.riding.parents.items() if parent == frame and rider < bodies
        )
        if (body := next(riders, None)) is None:
            raise BotrailError(
                f"{sensor.path}: it rides {self._world_state.riding.names[frame]!r}, which moves no obstacle that "
                "Isaac Lab could follow; give that device a body"
            )
        return body

    def _placed(self, body: int) -> tuple[Frame, Pose]:
        """The frame that a body is followed by, and where that starts."""
        frame = None if body == WORLD else self._layout.frame(body)
        return frame, self._world_state.frames.poses[body] if frame else IDENTITY

    def _shapes(self, index: int) -> list[int]:
        if index not in self._shapes_of:
            solids = self._world_state.solids
            frame, origin = self._placed(int(solids.body[index]))
            if frame not in self.frames:
                self.frames.append(frame)
            first, pose = len(self._spheres), relative(origin, solids.start_poses[index])
            for collider in self._colliders(index):
                for shape in convex_pieces(collider.shape) if isinstance(collider.shape, Mesh) else [collider.shape]:
                    vertices, faces = triangulate(shape)
                    vertices = transform_points(compose(pose, collider.pose), vertices)
                    self._add_shape(vertices, vertices[faces], self.frames.index(frame))
            self._shapes_of[index] = list(range(first, len(self._spheres)))
        return self._shapes_of[index]

    def _colliders(self, index: int) -> list[Collider]:
        solids = self._world_state.solids
        if index >= len(solids.nodes):
            return list(self._layout.world.bodies[solids.body[index]].colliders)
        return list(filter(None, [solids.nodes[index].collider]))

    def _add_shape(self, vertices: Floats, triangles: Floats, frame: int) -> None:
        sides = triangles - np.roll(triangles, 1, axis=1)
        normals, edges = _directions(np.cross(sides[:, 0], sides[:, 1])), _directions(sides.reshape(-1, 3))
        for part, values in (("vertices", vertices), ("normals", normals), ("edges", edges)):
            self.arrays[f"shape/{len(self._spheres)}/{part}"] = values.astype(np.float32)
        centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        self._spheres.append(np.append(centre, np.linalg.norm(vertices - centre, axis=1).max()))
        self._shape_frames.append(frame)


def has_term(sensor: Sensor) -> bool:
    return isinstance(sensor.volume.shape, Box | Capsule | Sphere) and not isinstance(sensor, VisionSensor)


def _directions(vectors: Floats) -> Floats:
    """The distinct lines that the vectors lie along."""
    lengths = np.linalg.norm(vectors, axis=1)
    units = vectors[lengths > 0] / lengths[lengths > 0, None]
    units *= np.sign(units[np.arange(len(units)), np.abs(units).argmax(axis=1)])[:, None]
    return np.unique(units.round(6) + 0.0, axis=0)
