"""Writes patterns, and finds the frame that a goal is stated in."""

from collections.abc import Sequence

import numpy as np
from pxr import Sdf

from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.geometry.transforms import Pose
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.equipment import draw_line
from botrail_usd.usd.core import specs

_COLOR = (0.95, 0.7, 0.1)
# The marker of a place, in metres: a long X axis, a shorter Y axis, and the Z axis.
_MARKER = np.array([(0.06, 0, 0), (0, 0, 0), (0, 0.03, 0), (0, 0, 0), (0, 0, 0.045)])


def add_pattern(editor: Editor, name: str, places: Sequence[Pose], rides: Sdf.Path | None) -> None:
    """The pattern's own prim stands at its first place, so that an editor's handle is where the pattern is."""
    path, spec = editor.define_thing("pattern", name, "Xform", "BotrailPatternAPI")
    editor.place(path, np.array([*places[0][:3], 0.0, 0.0, 0.0, 1.0]))
    specs.set_ours(spec, "pattern", rides=rides and [rides])
    for index, pose in enumerate(places):
        place = path.AppendChild(f"place_{index}")
        marker = editor.define(place, "BasisCurves")
        editor.place(place, pose)
        draw_line(editor, marker, _MARKER, _COLOR)


def frame_path(editor: Editor, name: str, where: str) -> Sdf.Path:
    """The prim of a pattern, a frame or an obstacle."""
    patterns = editor.name_index.paths["pattern"]
    plain = editor.name_index.obstacle_path(name)
    found = {path for path in (patterns.get(name), plain) if path and editor.type_of(path) is not None}
    if len(found) > 1:
        raise BotrailError(f"{where}: {' and '.join(sorted(map(str, found)))} are both named {name!r}; give the path")
    if found:
        return found.pop()
    geometry = editor.document.reader.geometry
    if name in geometry.tree.index:
        return editor.obstacle(name, where)
    raise unknown_name("pattern, frame or obstacle", name, [*patterns, *geometry.frames, *geometry.tree.index], where)
