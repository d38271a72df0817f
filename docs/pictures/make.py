"""Draws the README's pictures: `make pictures`."""

from pathlib import Path

import botrail_usd as bt

HERE = Path(__file__).parent

scene = bt.Scene.open(HERE.parent.parent / "stages" / "pick_cell.usda")
timeline = scene.simulate_sequences(scene.sequence_names)
bt.capture.record_camera(timeline, "overview", HERE / "pick_cell.gif", fps=12.5, resolution=(576, 420))
timeline.plot(HERE / "pick_cell_chart.svg")
