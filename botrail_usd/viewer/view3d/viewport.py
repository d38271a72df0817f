"""The studio's 3D view: the cell at the playhead, what is lit, and what the mouse does there."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import numpy as np

from botrail_usd.geometry.transforms import Pose
from botrail_usd.recording.recording import Recording
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.content.things import Thing
from botrail_usd.viewer.playback.moment import Moment, recorded_moment
from botrail_usd.viewer.playback.player import Player
from botrail_usd.viewer.view3d.drawing import Drawing
from botrail_usd.viewer.view3d.framing import look_at, show_from, view_of_cycle, world_corners
from botrail_usd.viewer.view3d.gizmo import Gizmo
from botrail_usd.viewer.view3d.highlight import SELECTED, TROUBLE, Highlight
from botrail_usd.viewer.view3d.picking import picked
from botrail_usd.viewer.view3d.tool_path import ToolPaths

if TYPE_CHECKING:
    from viser import SceneClickEvent, SceneNodeDragEvent, ViserServer

# As shares of the cell's radius: the least that a framed view takes in, and the longest that a frustum is drawn.
_LEAST_FRAMED = 0.2
_LONGEST_FRUSTUM = 4.0


class Viewport:
    """`on_click` is given the paths that are under a click."""

    def __init__(self, server: "ViserServer", shown: ShownCell, on_click: Callable[[list[str]], None]) -> None:
        self._server = server
        self._shown = shown
        self._on_click = on_click
        self._start = _as_on_the_stage(shown)
        self._moment = recorded_moment(shown.start, 0.0)
        self._drawing = Drawing(server, shown, self._moment)
        self._selection = Highlight(self._drawing, SELECTED)
        self._trouble = Highlight(self._drawing, TROUBLE)
        self._events: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._pullable: set[int] = set()
        self._player: Player | None = None
        self._paths: ToolPaths | None = None
        self._centre = np.zeros(3)
        self._radius = 1.0
        self.has_aids = True
        self.has_paths = True
        server.scene.on_click()(self._queued(self._click))

    @property
    def top_speed(self) -> float:
        """Of the tools' paths, in m/s."""
        return self._paths.top_speed if self._paths else 0.0

    def replace(self, shown: ShownCell, moment: Moment) -> None:
        self.offer_pulls(None)
        self._selection.clear()
        self._trouble.clear()
        self._shown = shown
        self._start = _as_on_the_stage(shown)
        self._moment = moment
        self._drawing.replace(shown, moment)

    def show(self, moment: Moment, selected: list[Thing], in_trouble: list[Thing]) -> None:
        self._moment = moment
        self._drawing.show(moment)
        self._trouble.show(self._shown, in_trouble)
        lit = [thing for thing in selected if thing not in in_trouble]
        self._selection.show(self._shown, lit, _LONGEST_FRUSTUM * self._radius)

    def show_aids(self, visible: bool) -> None:
        self.has_aids = visible
        self._drawing.show_aids(visible)

    def show_paths(self, visible: bool) -> None:
        self.has_paths = visible
        if self._paths:
            self._paths.show(visible)

    def draw_paths(self, recording: Recording | None) -> None:
        if self._paths:
            self._paths.remove()
        self._paths = ToolPaths(self._drawing, recording) if recording else None
        self.show_paths(self.has_paths)

    def frame_cycle(self, recording: Recording) -> None:
        view = view_of_cycle(self._shown, recording)
        self._centre = view.target
        self._radius = view.radius
        self._drawing.show_ground(view.target, view.radius)
        show_from(self._server, view)

    def frame(self, things: list[Thing], moment: Moment) -> None:
        own = dict.fromkeys(mesh for thing in things for mesh in self._shown.meshes_of(thing))
        others = (mesh for mesh in self._shown.every_mesh if mesh not in own and mesh.frame not in moment.hidden)
        corners = world_corners(own, moment)
        if own and things[0].kind == "camera":
            # What matters is how it looks at the cell.
            corners = np.vstack((corners, self._centre))
        if own:
            look_at(self._server, corners, world_corners(others, moment), _LEAST_FRAMED * self._radius)

    def gizmo_for(self, thing: Thing) -> Gizmo:
        assert thing.pose is not None
        return Gizmo(self._drawing, thing.pose, self._shown.meshes_of(thing), self._start)

    def gizmo_at(self, pose: Pose) -> Gizmo:
        return Gizmo(self._drawing, pose, [], self._start)

    def has_left_its_start(self, thing: Thing) -> bool:
        return not np.allclose(self._moment.pose(thing.frame), self._start.pose(thing.frame), atol=1e-3)

    def offer_pulls(self, player: Player | None) -> None:
        """Only on what can be pulled, so that a drag on anything else turns the view."""
        self._player = player
        pullable = player.pullable() if player else set()
        for body in pullable ^ self._pullable:
            for mesh in self._drawing.handles_of(body):
                if body in pullable:
                    mesh.on_drag(self._queued(partial(self._pull, body)))
                else:
                    mesh.remove_drag_callback()
        self._pullable = pullable

    def answer_mouse(self) -> None:
        while not self._events.empty():
            self._events.get()()

    def _queued(self, handle: Callable[[Any], object]) -> Callable[[Any], Any]:
        """A callback for viser's thread, which keeps only coroutines in order."""

        async def callback(event: Any) -> None:
            self._events.put(partial(handle, event))

        return callback

    def _click(self, event: "SceneClickEvent") -> None:
        self._on_click(
            picked(self._shown, self._moment, event.ray_origin, event.ray_direction, with_aids=self.has_aids)
        )

    def _pull(self, body: int, event: "SceneNodeDragEvent[Any]") -> None:
        if self._player is None:
            return
        if event.phase == "end" or body not in self._pullable:
            self._player.release()
        else:
            self._player.pull(body, event.start_position, event.end_position)


def _as_on_the_stage(shown: ShownCell) -> Moment:
    """Before a source has parked its pool."""
    return Moment(0.0, shown.start.tracks.start, set(), set())
