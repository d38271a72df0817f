"""The studio's panels."""

from typing import TYPE_CHECKING, Any

import numpy as np

from botrail_usd.viewer.markup import text_block
from botrail_usd.viewer.moment import Moment
from botrail_usd.viewer.player import Player

if TYPE_CHECKING:
    from viser import GuiApi, GuiDropdownHandle, GuiHtmlHandle

ALL, NONE = "(all)", "(none)"
SPEEDS = {"0.25x": 0.25, "0.5x": 0.5, "1x": 1.0, "2x": 2.0, "4x": 4.0}


class Controls:
    def __init__(self, gui: "GuiApi") -> None:
        gui.main_panel.dock_right()
        self.error = gui.add_html("")
        self.play = gui.add_button("Play")
        self.go_live = gui.add_button("Skip to the live world", visible=False)
        self.physics = gui.add_checkbox("Physics", False)
        self.programs: GuiDropdownHandle[str] = gui.add_dropdown("Programs", [ALL, NONE])
        self.speed = gui.add_dropdown("Speed", list(SPEEDS), initial_value="1x")
        self.aids = gui.add_checkbox("Aids", True, hint="Sensor volumes and camera frusta")
        self.camera: GuiDropdownHandle[str] = gui.add_dropdown("Camera", [NONE])
        self.picture = gui.add_image(np.zeros((1, 1, 3), np.uint8), format="jpeg", jpeg_quality=88, visible=False)
        self.status = gui.add_html("")
        with gui.add_folder("Scene"):
            self.tree = gui.add_html("")
        timeline = gui.add_panel()
        with timeline.add_tab("Timing"):
            self.time = gui.add_slider("Time (s)", 0.0, 1.0, 0.01, 0.0)
            self.chart, self.cursor = gui.add_html(""), gui.add_html("")
        timeline.float(x=12, y=-12, width=680)

    def show_error(self, message: str | None) -> None:
        style = "color:#b42318;background:#fef3f2;max-height:25vh;overflow:auto"
        set_html(self.error, text_block("error", [message], style) if message else "")

    def show_player(self, player: Player, moment: Moment, selected: int | None) -> None:
        recording = player.recording
        if self.play.label != (label := "Pause" if player.playing else "Play"):
            self.play.label = label
        if self.go_live.visible != (can_skip := player.runs_on and not (player.baking or player.live)):
            self.go_live.visible = can_skip
        if self.time.max != (end := max(round(recording.duration, 2), 0.01)):
            self.time.max = end
        if self.time.value != (now := round(player.t, 2)):
            set_value(self.time, now)
        phase = "Live" if player.live else "Baking" if player.baking else "Stopped" if player.error else "Baked"
        of = "" if player.live else f" of {recording.duration:.2f}"
        lines = [f"{phase}, {recording.engine or 'kinematic'}: {moment.t:.2f}{of} s"]
        if player.live:
            lines.append(f"Pulling {player.pulled}" if player.pulled else "Drag a body to pull it.")
        if selected is not None:
            x, y, z = moment.poses[selected, :3]
            lines.append(f"{recording.fold.body_names[selected]} at {x:.3f}, {y:.3f}, {z:.3f} m")
        lines += [f"Step: {step}" for step in moment.steps]
        set_html(self.status, text_block("status", lines, "height:5.5rem;overflow:auto"))


def set_html(handle: "GuiHtmlHandle", content: str) -> None:
    if handle.content != content:
        handle.content = content


def set_value(control: Any, value: object) -> None:
    """Viser lets `value` be set, but declares it in a way that mypy takes as read-only."""
    control.value = value


def set_options(dropdown: "GuiDropdownHandle[str]", options: list[str]) -> None:
    """Keeps the choice if it is still there, and otherwise takes the first."""
    chosen = dropdown.value if dropdown.value in options else options[0]
    dropdown.options = options
    set_value(dropdown, chosen)
