"""The path of each robot's tool over a bake, coloured by its speed."""

import math
from typing import TYPE_CHECKING

import numpy as np

from botrail_usd.geometry.transforms import Floats
from botrail_usd.recording.recording import Recording
from botrail_usd.viewer.view3d.drawing import Drawing

if TYPE_CHECKING:
    from viser import SceneNodeHandle

# From rest to the top speed. The legend in style.css has the same colours.
_RAMP = np.array([(30, 60, 180), (20, 170, 200), (60, 190, 70), (240, 200, 30), (230, 110, 20)])
_GAMMA = 2.2
_MOST_PIECES = 12_000
_LEAST_METRES = 1e-6


class ToolPaths:
    """`top_speed` is that of the fastest piece, in m/s, or zero if no tool moves."""

    def __init__(self, drawing: Drawing, recording: Recording) -> None:
        pieces, speeds = tool_pieces(recording)
        self.top_speed = float(speeds.max(initial=0.0))
        self._lines: SceneNodeHandle | None = None
        if self.top_speed:
            stops = np.linspace(0.0, self.top_speed, len(_RAMP))
            srgb = np.column_stack([np.interp(speeds, stops, channel) for channel in _RAMP.T])
            # Viser takes a line's colours as linear.
            colors = (255 * (srgb / 255) ** _GAMMA).astype(np.uint8)
            self._lines = drawing.server.scene.add_line_segments(
                drawing.new_name(), pieces, np.stack((colors, colors), axis=1), thickness=3.0, thickness_units="screen"
            )

    def show(self, visible: bool) -> None:
        if self._lines:
            self._lines.visible = visible

    def remove(self) -> None:
        if self._lines:
            self._lines.remove()


def tool_pieces(recording: Recording) -> tuple[Floats, Floats]:
    """The straight pieces of the paths, as (pieces, 2, 3), and the tool link's mean speed along each, in m/s.

    A piece is one tick long, or several in a long bake.
    """
    fold = recording.fold
    carried = set(recording.tracks.moving().tolist())
    spans = [
        (robot, span)
        for robot, first in fold.first_link.items()
        for span in ([(0, recording.ticks)] if first in carried or recording.engine else recording.busy.get(robot, []))
    ]
    stride = max(math.ceil(sum(end - start for _, (start, end) in spans) / _MOST_PIECES), 1)
    pieces = [np.empty((0, 2, 3))]
    speeds = [np.empty(0)]
    for robot, (start, end) in spans:
        link = fold.cell.robots[robot].model.tool_link
        ticks = [*range(start, end, stride), end]
        points = np.array([recording.link_poses(robot, tick)[link, :3] for tick in ticks])
        lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
        moves = lengths > _LEAST_METRES
        pieces.append(np.stack((points[:-1], points[1:]), axis=1)[moves])
        speeds.append((lengths / np.diff(ticks) / recording.dt)[moves])
    return np.concatenate(pieces), np.concatenate(speeds)
