"""How much a faster belt shortens the pick cell's cycle, and how busy it keeps the robot."""

from pathlib import Path

import botrail_usd as bt

study = bt.sweep(
    Path(__file__).parents[1] / "stages" / "pick_cell.usda",
    {"belt.botrail:conveyor:velocity": [(0, speed, 0) for speed in (0.1, 0.15, 0.2, 0.25)]},
    metrics={"cycle s": "cycle_time", "picks an hour": lambda bake: 3600 / bake.cycle_time, "busy": "utilization"},
)
print(study)
study.plot("belt_study.svg")
