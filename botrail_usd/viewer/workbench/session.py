"""The state of the studio, which all its pages share. All of it runs on one thread."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from botrail_usd.errors import BotrailError, look_up
from botrail_usd.folding.options import Physics
from botrail_usd.viewer.content import edits
from botrail_usd.viewer.content.things import Thing
from botrail_usd.viewer.content.workspace import Workspace
from botrail_usd.viewer.panels.logic import io_rows
from botrail_usd.viewer.playback.moment import Moment
from botrail_usd.viewer.playback.player import Player, RunChoice
from botrail_usd.viewer.playback.tool_drag import ToolDrag
from botrail_usd.viewer.view3d.gizmo import Gizmo
from botrail_usd.viewer.view3d.highlight import things_in, things_named
from botrail_usd.viewer.view3d.viewport import Viewport
from botrail_usd.viewer.workbench.camera_panel import CameraPanel

if TYPE_CHECKING:
    from viser import ViserServer

# A new bake gets this long before it is shown, so that a short one never flickers.
_HEAD_START_SECONDS = 0.3
_LIVE_ENDED = "The cell changed, so it was baked again. That ended the live world, and freed any forced signal."


@dataclass
class Choices:
    """What the controls are set to.

    Attributes:
        programs: The programs to bake, or None for all.
        diagram: The program whose SFC and ladder are shown.
    """

    programs: list[str] | None = None
    has_physics: bool = False
    speed: float = 1.0
    diagram: str | None = None


class Session:
    """A cell, its bake, and what the user is doing with them.

    Attributes:
        shown: The version of the cell that is drawn and baked. It follows the workspace's in `catch_up`.
        incident: The number of the incident whose bodies are lit, if any.
        tool_drag: The robot that follows the mouse, if any.
    """

    def __init__(
        self, server: "ViserServer", workspace: Workspace, camera: CameraPanel, physics: Physics, max_duration: float
    ) -> None:
        self.workspace = workspace
        self.camera = camera
        self.shown = workspace.shown
        self.choices = Choices()
        self.incident: int | None = None
        self.tool_drag: ToolDrag | None = None
        self.io_rows: list[dict[str, Any]] = io_rows(self.shown.cell)
        self._physics = physics
        self._max_duration = max_duration
        self._selected_path: str | None = None
        self._gizmo: Gizmo | None = None
        self._gizmo_owner: Thing | ToolDrag | None = None
        self._finished: Player | None = None
        self.viewport = Viewport(server, self.shown, self._click)
        self.player = self._new_player(0.0, None)
        self.viewport.frame_cycle(self.player.recording)
        self._is_framed = not self.player.is_baking

    @property
    def selected(self) -> list[Thing]:
        """All that the selected prim is."""
        return self.shown.things_at.get(self._selected_path or "", [])

    def moment(self) -> Moment:
        return self.tool_drag.moment if self.tool_drag else self.player.moment()

    def thing(self, path: str) -> Thing:
        return look_up(self.shown.things_at, "prim", path)[0]

    def select(self, path: str | None, *, frame: bool) -> None:
        if path is not None:
            self.thing(path)
        self._selected_path = path
        self.incident = None
        self.tool_drag = None
        for thing in self.selected:
            if thing.kind == "camera" and thing in self.shown.aids:
                self.camera.open(self.shown, thing.name)
            if thing.kind in ("program", "step"):
                self.choices.diagram = thing.owner
        if frame:
            self.viewport.frame(self.selected, self.moment())

    def seek(self, t: float) -> None:
        self.tool_drag = None
        self.incident = None
        self.player.seek(t)
        self.player.is_playing = False

    def toggle_playing(self) -> None:
        self.tool_drag = None
        self.player.toggle()

    def go_to_incident(self, number: int) -> None:
        incidents = self.player.recording.incidents
        if not 0 <= number < len(incidents):
            raise BotrailError("that incident is not in this bake")
        self.select(None, frame=False)
        self.seek(incidents[number].t)
        self.incident = number
        self.viewport.frame(self._in_trouble(), self.moment())

    def bake_again(self, t: float, *, playing: bool, live: bool = False) -> None:
        """With `live`, the bake ends at `t`, and the world runs on from there in real time."""
        # First, since some engines hold only one world at a time.
        self.player.close()
        self.tool_drag = None
        self.incident = None
        self.viewport.draw_paths(None)
        self.player = self._new_player(t, t if live else None)
        self.player.is_playing = playing

    def drag_tool(self, robot: str | None) -> None:
        """Lets the mouse drag that robot's tool from where it is at the playhead, or no robot's."""
        self.tool_drag = None
        if robot is not None:
            look_up(self.shown.cell.robots, "robot", robot)
            if self.player.is_live and self.player.recording.duration < self.player.moment().t:
                raise BotrailError("a tool is dragged in a bake, and not in the live world; click the chart first")
            self.seek(self.player.t)
            self.tool_drag = ToolDrag(self.player.recording, robot, self.player.t)

    def keep_waypoint(self, motion: str) -> None:
        if (drag := self.tool_drag) is None:
            raise BotrailError("no tool is being dragged")
        edits.add_waypoint(self.workspace, motion, drag.robot.name, drag.tool, drag.joints)
        self._selected_path = self.workspace.shown.cell.motions[motion].waypoints[-1].path

    def follow_gizmo(self) -> None:
        gizmo = self._gizmo
        owner = self._gizmo_owner
        if gizmo is None or (drag := gizmo.take_drag()) is None:
            return
        if isinstance(owner, ToolDrag):
            owner.drag_to(drag.pose)
            if drag.has_ended:
                gizmo.put(owner.tool)
        elif owner in self.selected and drag.has_ended and owner and owner.pose is not None:
            # An edit that is refused leaves the gizmo where the thing still is.
            gizmo.put(owner.pose)
            if not np.array_equal(drag.pose, owner.pose):
                edits.move(self.workspace, owner, drag.pose)

    def catch_up(self) -> None:
        """Draws and bakes the cell again if it has changed. The playhead stays."""
        if self.workspace.shown is self.shown:
            return
        self.shown = self.workspace.shown
        self.io_rows = io_rows(self.shown.cell)
        if not set(self.choices.programs or ()) <= self.shown.cell.programs.keys():
            self.choices.programs = None
        if self.player.is_live and _LIVE_ENDED not in self.workspace.notes:
            self.workspace.notes.append(_LIVE_ENDED)
        self.bake_again(self.player.wanted_t, playing=self.player.is_playing)
        self.viewport.replace(self.shown, self.moment())

    def advance(self, seconds: float) -> Moment:
        """Plays and draws one frame, `seconds` after the last."""
        player = self.player
        player.advance(seconds * self.choices.speed)
        if not player.is_baking and player is not self._finished:
            self._finished = player
            self.viewport.draw_paths(player.recording if player.choice.live_from is None else None)
            if not self._is_framed:
                self.viewport.frame_cycle(player.recording)
                self._is_framed = True
        moment = self.moment()
        self.viewport.show(moment, [] if self.tool_drag else self.selected, self._in_trouble())
        self.viewport.offer_pulls(None if self.tool_drag else player)
        self._place_gizmo()
        return moment

    def close(self) -> None:
        self.camera.cancel()
        self.player.close()

    def _new_player(self, t: float, live_from: float | None) -> Player:
        choices = self.choices
        programs = list(self.shown.cell.programs) if choices.programs is None else choices.programs
        choice = RunChoice(programs, self._physics if choices.has_physics else None, self._max_duration, live_from)
        player = Player(self.shown, choice, [row["name"] for row in self.io_rows], t)
        player.bake_for(_HEAD_START_SECONDS)
        return player

    def _click(self, paths: list[str]) -> None:
        """Another click in the same place selects the next thing there."""
        if self.tool_drag:
            return
        following = paths.index(self._selected_path) + 1 if self._selected_path in paths else 0
        self.select(paths[following % len(paths)] if paths else None, frame=False)

    def _in_trouble(self) -> list[Thing]:
        if self.tool_drag:
            return things_named(self.shown, [name for pair in self.tool_drag.collisions for name in pair])
        incidents = self.player.recording.incidents
        if self.incident is None or self.incident >= len(incidents):
            return []
        return things_in(self.shown, incidents[self.incident])

    def _place_gizmo(self) -> None:
        """In the live world a drag pulls, so there is none."""
        selected = self.selected[0] if self.selected and not self.player.is_live else None
        owner = self.tool_drag or selected
        if owner is not self._gizmo_owner:
            if self._gizmo:
                self._gizmo.remove()
            self._gizmo = None
            self._gizmo_owner = owner
            if isinstance(owner, ToolDrag):
                self._gizmo = self.viewport.gizmo_at(owner.tool)
            elif owner and not edits.why_immovable(self.workspace, owner):
                self._gizmo = self.viewport.gizmo_for(owner)
        if self._gizmo and isinstance(owner, Thing):
            self._gizmo.show_copy(self.viewport.has_left_its_start(owner))
