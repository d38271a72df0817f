"""Tells the pages the state of the studio. What is costly to work out is worked out only when it has changed."""

from collections.abc import Callable
from functools import partial
from typing import Any

from botrail_usd.api.timeline import Timeline
from botrail_usd.viewer.network.channel import Channel
from botrail_usd.viewer.panels.bake import bake_summary, chart_data, open_summary
from botrail_usd.viewer.panels.inspector import inspector_data, place_now, position_text, tree_data
from botrail_usd.viewer.panels.logic import diagrams, logic_data
from botrail_usd.viewer.playback.moment import Moment
from botrail_usd.viewer.workbench.session import Session


class Publisher:
    def __init__(self, channel: Channel, session: Session) -> None:
        self._channel = channel
        self._session = session
        self._made_from: dict[str, tuple[object, ...]] = {}

    def publish(self, moment: Moment) -> None:
        session = self._session
        shown = session.shown
        player = session.player
        programs = shown.cell.programs
        program = programs.get(session.choices.diagram or "") or next(iter(programs.values()), None)
        selected = session.selected
        self._when_changed("cell", (shown,), self._cell)
        self._when_changed("chart", (player.recording,), partial(chart_data, player.recording))
        self._when_changed("summary", (player.recording, player.is_baking, player.bake_error), self._summary)
        self._when_changed("diagrams", (program,), lambda: program and diagrams(program))
        self._when_changed(
            "inspector", (*selected,), lambda: inspector_data(session.workspace, selected) if selected else None
        )
        publish = self._channel.publish
        publish("logic", logic_data(shown.cell, player.logic(), moment.high, player.recording.dt))
        publish("controls", self._controls())
        publish("tool", self._tool())
        publish("clock", {"t": moment.t, "place": place_now(shown, selected[0], moment) if selected else ""})

    def publish_edits(self) -> None:
        self._channel.publish("edits", self._edits())

    def _when_changed(self, topic: str, sources: tuple[object, ...], make: Callable[[], object]) -> None:
        if self._made_from.get(topic) != sources:
            self._channel.publish(topic, make())
            self._made_from[topic] = sources

    def _cell(self) -> dict[str, Any]:
        shown = self._session.shown
        return {
            "tree": tree_data(shown),
            "programs": list(shown.cell.programs),
            "cameras": [name for name, camera in shown.cell.cameras.items() if camera.fov],
            "io": self._session.io_rows,
        }

    def _summary(self) -> dict[str, Any]:
        player = self._session.player
        recording = player.recording
        if player.is_baking:
            return open_summary(f"Baking, {recording.duration:.0f} s so far", recording)
        if player.choice.live_from is not None:
            return open_summary(f"Live from {player.choice.live_from:.2f} s", recording)
        return bake_summary(Timeline(recording, self._session.shown.source), player.bake_error)

    def _edits(self) -> dict[str, Any]:
        workspace = self._session.workspace
        copy = workspace.copy
        return {
            "layers": list(copy.layer_names.items()),
            "layer": workspace.layer,
            "undo": copy.done[-1].label if copy.done else None,
            "redo": copy.undone[-1].label if copy.undone else None,
            "unsaved": len(copy.unsaved),
            "hasFile": workspace.files.root_file is not None,
            "hasPythonEdits": workspace.files.has_edits_in_memory,
            "problem": workspace.problem,
            "notes": workspace.notes,
        }

    def _controls(self) -> dict[str, Any]:
        session = self._session
        player = session.player
        return {
            "isPlaying": player.is_playing,
            "isLive": player.is_live,
            "hasGoneLive": player.choice.live_from is not None,
            "pulled": player.pulled,
            "error": player.error and str(player.error),
            "speed": session.choices.speed,
            "programs": session.choices.programs,
            "hasPhysics": session.choices.has_physics,
            "hasAids": session.viewport.has_aids,
            "hasPaths": session.viewport.has_paths,
            "topSpeed": session.viewport.top_speed,
            "incident": session.incident,
        }

    def _tool(self) -> dict[str, Any] | None:
        drag = self._session.tool_drag
        if drag is None:
            return None
        motions = self._session.shown.cell.motions
        return {
            "robot": drag.robot.name,
            "place": position_text(drag.tool),
            "miss": drag.miss,
            "collisions": drag.collisions,
            "motions": [name for name, motion in motions.items() if motion.robot == drag.robot.name],
        }
