"""Writes one piece of equipment in its own axes."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.scene.base import document_of
from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Box, Cylinder
from botrail_usd.geometry.transforms import Floats, Pose, Vector, about_axis, compose, make_pose, rotate, turning_z_to
from botrail_usd.usd.authoring import obstacles
from botrail_usd.usd.authoring.editor import Editor

ORIGIN = (0.0, 0.0, 0.0)
# A larger dimension is one in millimetres.
_LONGEST = 200.0
_HIGHEST = 30.0


def upright_pose(what: str, position: Vector, yaw: float) -> Pose:
    yaw = values.number(f"{what}: yaw", yaw)
    if abs(yaw) > 2 * math.tau:
        raise BotrailError(f"{what}: yaw is {yaw:g}; give it in radians")
    return values.pose(what, position, about_axis((0.0, 0.0, 1.0), yaw)[3:])


def in_mm(*lengths: float) -> str:
    return f"{' x '.join(f'{round(length * 1000, 1):g}' for length in lengths)} mm"


class Assembly:
    """Names and positions that it is given are below its own name, and in its own axes."""

    def __init__(self, scene: Scene, kind: str, name: str, pose: Pose) -> None:
        self.scene = scene
        self.name = name
        self.what = f"{kind} {name!r}"
        self._pose = pose
        self._editor = Editor(document_of(scene))

    def length(self, label: str, value: float, least: float = 0.0, most: float = _HIGHEST) -> float:
        """A checked dimension."""
        length = values.positive(f"{self.what}: {label}", value)
        if not least <= length <= most:
            raise BotrailError(
                f"{self.what}: {label} is {length:g} m; it must be from {least:g} to {most:g}, in metres"
            )
        return length

    def lengths(self, label: str, given: Vector, least: Sequence[float]) -> list[float]:
        found = values.vector(f"{self.what}: {label}", given, len(least)).tolist()
        return [self.length(f"the {axis} of {label}", *each) for axis, *each in zip("xyz", found, least, strict=False)]

    def long_length(self, label: str, value: float, least: float) -> float:
        return self.length(label, value, least, _LONGEST)

    def below(self, name: str) -> str:
        return f"{self.name}/{name}"

    def pose(self, position: Vector, yaw: float = 0.0) -> PosePair:
        return as_pair(self._in_world(position, yaw))

    def point(self, position: Vector) -> Floats:
        return self._in_world(position)[:3]

    def direction(self, vector: Vector) -> Floats:
        return rotate(self._pose, vector)

    def box(self, name: str, size: Vector, foot: Vector, color: Sequence[float], yaw: float = 0.0) -> None:
        """`foot` is the middle of its bottom face."""
        length, width, height = map(float, size)
        centre = np.add(foot, (0.0, 0.0, height / 2))
        obstacles.add_primitive(
            self._editor, self.below(name), Box((length, width, height)), self._in_world(centre, yaw), color
        )

    def cylinder(self, name: str, radius: float, start: Vector, end: Vector, color: Sequence[float]) -> None:
        """From the middle of one face to that of the other."""
        along = np.subtract(end, start)
        pose = compose(self._in_world(np.add(start, along / 2)), turning_z_to(along / np.linalg.norm(along)))
        obstacles.add_primitive(
            self._editor, self.below(name), Cylinder(radius, float(np.linalg.norm(along))), pose, color
        )

    def frame(self, name: str, position: Vector) -> None:
        obstacles.add_frame(self._editor, self.below(name), self._in_world(position))

    def _in_world(self, position: Vector, yaw: float = 0.0) -> Pose:
        return compose(self._pose, make_pose(position, about_axis((0.0, 0.0, 1.0), yaw)[3:]))


@contextmanager
def assembling(
    scene: Scene, kind: str, name: str, position: Vector, yaw: float, *, has_devices: bool = False
) -> Iterator[Assembly]:
    """One edit, of which nothing is left if it fails. Equipment that `has_devices` is a nested cell."""
    if not isinstance(scene, Scene):
        raise BotrailError(f"{kind}: the first argument must be the Scene, not {scene!r}")
    pose = upright_pose(f"{kind} {values.name(f'{kind}: the name', name)!r}", position, yaw)
    document = document_of(scene)
    with document.editing():
        obstacles.add_group(Editor(document), name, pose, is_cell=has_devices)
        yield Assembly(scene, kind, name, pose)
