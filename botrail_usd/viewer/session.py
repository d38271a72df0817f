"""What the studio shows, and how it answers its controls. All of it runs on one thread."""

import time
from collections.abc import Callable, Coroutine
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from botrail_usd.api.live import parts_of
from botrail_usd.api.scene.scene import Scene
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.recording.recording import Recording
from botrail_usd.rendering.render import Renderer
from botrail_usd.usd.baked.render_meshes import read_render_meshes
from botrail_usd.usd.stage.watching import WatchedStage
from botrail_usd.viewer.controls import ALL, NONE, SPEEDS, Controls, set_html, set_options, set_value
from botrail_usd.viewer.drawing import Drawing
from botrail_usd.viewer.markup import Chart, scene_tree
from botrail_usd.viewer.moment import Moment
from botrail_usd.viewer.player import Player

if TYPE_CHECKING:
    from viser import SceneNodeDragEvent, ViserServer

_PICTURE_PIXELS = 480
_SECONDS_BETWEEN_LOOKS_AT_FILES = 0.5


class Session:
    def __init__(self, server: "ViserServer", files: WatchedStage, physics: Physics, max_duration: float) -> None:
        self._server, self._files, self._physics, self._max_duration = server, files, physics, max_duration
        self._events: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._controls = Controls(server.gui)
        self._file_error: str | None = None
        self._run_error: str | None = None
        self._charted: Recording | None = None
        self._chart: Chart | None = None
        self._pictured: object = None
        self._chart_due = self._picture_due = self._files_due = 0.0
        self._load(Scene.open(files.read()), [])
        self._drawing.frame_view()
        self._restart()
        self._connect()

    def step(self, seconds: float) -> None:
        """One frame, `seconds` after the last."""
        while not self._events.empty():
            self._events.get()()
        if time.monotonic() >= self._files_due:
            self._files_due = time.monotonic() + _SECONDS_BETWEEN_LOOKS_AT_FILES
            if self._files.changed():
                self._reload()
        player, controls = self._player, self._controls
        player.advance(seconds * SPEEDS[controls.speed.value])
        moment = player.moment()
        self._drawing.show(moment)
        self._offer_pulls()
        controls.show_player(player, moment, self._selected)
        controls.show_error(self._file_error or self._run_error or player.error)
        self._show_chart(moment)
        self._show_picture(moment)

    def close(self) -> None:
        self._player.close()

    def _queued(self, handle: Callable[[Any], object]) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """A callback for what a user does. Viser keeps only coroutines in order."""

        async def callback(event: Any) -> None:
            if event.client is not None:
                self._events.put(partial(handle, event))

        return callback

    def _connect(self) -> None:
        controls = self._controls
        controls.play.on_click(self._queued(lambda _: self._player.toggle()))
        controls.go_live.on_click(self._queued(lambda _: self._seek(self._player.recording.duration, playing=True)))
        controls.aids.on_update(self._queued(lambda _: self._drawing.show_aids(controls.aids.value)))
        for control in (controls.physics, controls.programs):
            control.on_update(self._queued(lambda _: self._restart(playing=controls.physics.value)))

        @controls.time.on_update
        async def scrub(event: Any) -> None:
            # The value is read at once, before playback moves the slider again.
            if event.client is not None:
                self._events.put(partial(self._seek, controls.time.value, playing=False))

    def _seek(self, t: float, *, playing: bool) -> None:
        self._player.seek(t)
        self._player.playing = playing

    def _programs(self, scene: Scene) -> list[str]:
        chosen = self._controls.programs.value
        return [] if chosen == NONE else [chosen] if chosen in scene.sequence_names else scene.sequence_names

    def _load(self, scene: Scene, programs: list[str], replaced: Drawing | None = None) -> None:
        """Changes nothing unless the cell can be read and `programs` can start."""
        with scene.open_rollout(programs) as trial:
            recording = parts_of(trial).rollout.recording()
            render_meshes = read_render_meshes(parts_of(trial).source, recording.fold)
        if replaced:
            replaced.remove()
        self._scene, self._cell, self._renderer = scene, recording.fold.cell, Renderer(render_meshes)
        self._drawing = Drawing(self._server, recording, render_meshes)
        self._drawing.show_aids(self._controls.aids.value)
        self._selected: int | None = None
        self._pullable: set[int] = set()
        for body, meshes in self._drawing.meshes.items():
            for mesh in meshes:
                mesh.on_click(self._queued(partial(self._select, self._drawing, body)))
        for name, frustum in self._drawing.frusta.items():
            frustum.on_click(self._queued(partial(self._open_camera, name)))
        set_options(self._controls.camera, [NONE, *self._drawing.frusta])
        set_options(self._controls.programs, [ALL, NONE, *scene.sequence_names])
        set_html(self._controls.tree, scene_tree(self._cell))

    def _reload(self) -> None:
        try:
            scene = Scene.open(self._files.read())
            self._load(scene, self._programs(scene), self._drawing)
        except BotrailError as error:
            self._file_error = f"{error}\nThis is the cell as it last loaded."
            return
        self._file_error = None
        self._restart(playing=self._player.playing)

    def _restart(self, *, playing: bool = False) -> None:
        # First, since some engines hold only one world at a time.
        if hasattr(self, "_player"):
            self.close()
        physics = self._physics if self._controls.physics.value else None
        self._run_error, self._chart_due = None, 0.0
        try:
            live = self._scene.open_rollout(
                self._programs(self._scene), max_duration=self._max_duration, physics=physics
            )
        except BotrailError as error:
            self._run_error, live = str(error), self._scene.open_rollout([])
        self._player: Player = Player(live)
        self._player.playing = playing

    def _select(self, drawing: Drawing, body: int, _event: object) -> None:
        if drawing is self._drawing:
            self._selected = body

    def _open_camera(self, name: str, _event: object) -> None:
        if name in self._drawing.frusta:
            set_value(self._controls.camera, name)

    def _offer_pulls(self) -> None:
        """Only on what can be pulled, so that a drag on anything else turns the view."""
        pullable = self._player.pullable()
        for body in pullable ^ self._pullable:
            for mesh in self._drawing.meshes.get(body, ()):
                if body in pullable:
                    mesh.on_drag(self._queued(partial(self._drag, body)))
                else:
                    mesh.remove_drag_callback()
        self._pullable = pullable

    def _drag(self, body: int, event: "SceneNodeDragEvent[Any]") -> None:
        if event.phase == "end" or body not in self._pullable:
            self._player.release()
        else:
            self._selected = body
            self._player.pull(body, event.start_position, event.end_position)

    def _show_chart(self, moment: Moment) -> None:
        recording, began = self._player.recording, time.monotonic()
        if recording is not self._charted and (began >= self._chart_due or not self._player.baking):
            finished = not (self._player.baking or self._player.error)
            self._charted, self._chart = recording, Chart(recording, finished=finished) if recording.ticks else None
            set_html(self._controls.chart, self._chart.html if self._chart else "")
            # Drawing it takes at most a sixth of the bake's time.
            self._chart_due = began + 6.0 * (time.monotonic() - began)
        set_html(self._controls.cursor, self._chart.cursor(moment.t) if self._chart else "")

    def _show_picture(self, moment: Moment) -> None:
        camera, picture = self._cell.cameras.get(self._controls.camera.value), self._controls.picture
        wanted, began = (camera, self._player, moment.t), time.monotonic()
        if camera and wanted != self._pictured and began >= self._picture_due:
            scale = _PICTURE_PIXELS / max(camera.resolution)
            width, height = (max(round(side * scale), 1) for side in camera.resolution)
            pose = self._drawing.camera_pose(camera, moment)
            picture.image = self._renderer.render(moment.poses, moment.hidden, camera, pose, size=(width, height))
            # Half of the time is left for the 3D view.
            self._pictured, self._picture_due = wanted, time.monotonic() + min(time.monotonic() - began, 1.0)
        if picture.visible != (camera is not None):
            picture.visible = camera is not None
