"""Two arms take turns in one zone: how busy they are, and what the interlock prevents."""

from pathlib import Path

import botrail_usd as bt

scene = bt.Scene.open(Path(__file__).parents[1] / "stages" / "shared_zone.usda")
timeline = scene.simulate_sequences(scene.sequence_names)
print(f"cycle {timeline.cycle_time:.2f} s")
for arm in timeline.robot_names:
    inside = timeline.signal(f"{arm}_inside").high_total()
    print(f"{arm:5} moves for {timeline.utilization(arm):.0%} of it, and is in the zone for {inside:.2f} s")

scene.stage.GetPrimAtPath("/Cell/right_cycle/turns/wait").SetActive(False)
try:
    scene.simulate_sequences(scene.sequence_names)
except bt.RobotCollision as collision:
    print(f"without the interlock: {collision}")
