"""Writes sensors, signals and devices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pxr import Sdf

from botrail_usd.cell.devices.base import Device
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.obstacles import shape_as_unit_cube
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.name_index import Kind
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.core.specs import Types

_COLORS = {"sensor": (0.9, 0.15, 0.1, 0.25), "device": (0.1, 0.5, 0.9, 0.15)}
_LINE_WIDTH = 0.01


@dataclass(frozen=True)
class Watched:
    """`obstacles` is None for all of them."""

    obstacles: list[Sdf.Path] | None
    all_robots: bool
    robots: list[Sdf.Path]


def define_zone(editor: Editor, kind: Kind, name: str, api: str, pose: Pose, size: Floats) -> Sdf.PrimSpec:
    path, spec = editor.define_thing(kind, name, "Cube", f"Botrail{api}API")
    shape_as_unit_cube(spec)
    editor.place(path, pose, size / editor.space.metres)
    specs.make_guide(spec)
    specs.set_color(spec, _COLORS[kind])
    return spec


def define_line(editor: Editor, kind: Kind, name: str, api: str, points: Floats, pose: Pose = IDENTITY) -> Sdf.PrimSpec:
    """`points` are in the frame `pose`."""
    path, spec = editor.define_thing(kind, name, "BasisCurves", f"Botrail{api}API")
    editor.place(path, pose)
    draw_line(editor, spec, points, _COLORS[kind][:3])
    return spec


def draw_line(editor: Editor, spec: Sdf.PrimSpec, points: Floats, color: Sequence[float]) -> None:
    """Makes a `BasisCurves` prim a guide through these points."""
    width = _LINE_WIDTH / editor.space.metres
    points = points / editor.space.metres
    specs.set_points(spec, points)
    specs.set_extent(spec, np.min(points, axis=0) - width, np.max(points, axis=0) + width)
    specs.set_attribute(spec, "curveVertexCounts", Types.IntArray, [len(points)])
    specs.set_attribute(spec, "type", Types.Token, "linear", uniform=True)
    specs.set_attribute(spec, "widths", Types.FloatArray, [width]).SetInfo("interpolation", "constant")
    specs.make_guide(spec)
    specs.set_color(spec, color)


def define_point(editor: Editor, name: str, api: str, pose: Pose) -> Sdf.PrimSpec:
    path, spec = editor.define_thing("device", name, "Xform", f"Botrail{api}API")
    editor.place(path, pose)
    return spec


def device_with(editor: Editor, name: str, kinds: Sequence[type[Device]], where: str) -> Sdf.Path:
    """The prim of a device, which must be of one of these kinds."""
    path = editor.name_index.find("device", name, where)
    if not any(kind.schema in applied_schemas(editor.prim(path)) for kind in kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise BotrailError(f"{where}: {name!r} is no {wanted}")
    return path


def set_watch(spec: Sdf.PrimSpec, watched: Watched) -> None:
    specs.set_ours(
        spec,
        "sensor",
        watchMode=None if watched.obstacles is None else "listed",
        watch=watched.obstacles or None,
        watchAllRobots=watched.all_robots or None,
        watchRobots=watched.robots or None,
    )


def define_variable(editor: Editor, name: str, initial: float) -> None:
    _, spec = editor.define_thing("variable", name, "Scope", "BotrailVariableAPI")
    specs.set_ours(spec, "variable", initial=initial)


def define_signal(editor: Editor, name: str, initial: bool) -> None:
    _, spec = editor.define_thing("signal", name, "Scope", "BotrailSignalAPI")
    specs.set_ours(spec, "signal", initial=initial or None)
