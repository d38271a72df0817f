"""A line of three referenced press stations: its throughput, and when each press first works."""

from pathlib import Path

import botrail_usd as bt

scene = bt.Scene.open(Path(__file__).parents[1] / "stages" / "indexing_line.usda")
timeline = scene.simulate_sequences(["line", "st1/cycle", "st2/cycle", "st3/cycle"])

exits = timeline.signal("exit").rising_edges()
beat = exits[1] - exits[0]
print(f"{len(exits)} cartons in {timeline.cycle_time:.2f} s; the first is out after {exits[0]:.2f} s")
print(f"one every {beat:.2f} s, or {3600 / beat:.0f} an hour")
for station in ("st1", "st2", "st3"):
    strokes = timeline.signal(f"{station}/press/down").rising_edges()
    print(f"{station}: {len(strokes)} strokes, the first at {strokes[0]:.2f} s")
