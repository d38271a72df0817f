"""A mobile robot takes a tote up in a lift, behind a door interlock. `stages/lift.usda` is this cell by hand."""

import botrail_usd as bt
from botrail_usd import seq

GREY, YELLOW, RED = (0.42, 0.44, 0.46), (0.95, 0.72, 0.03), (0.75, 0.12, 0.08)

scene = bt.Scene()
scene.add_box("floor", (3.0, 2.4, 0.1), (0.4, 0.0, -0.05), color=GREY)
scene.add_box("mezzanine", (1.4, 1.4, 0.1), (1.2, 0.0, 1.95), color=GREY)
scene.add_box("car", (1.2, 1.2, 0.1), (2.5, 0.0, 1.95), color=YELLOW)
for floor in ("floor", "mezzanine", "car"):
    scene.set_obstacle_walkable(floor)

# The car waits upstairs. Its door rides it, and each stop of the door is a limit switch.
scene.add_lift("lift", ["car"], (2.5, 0.0, 2.6), (1.2, 1.2, 1.4), stops={"1F": 0.0, "2F": 2.0}, speed=0.5, start="2F")
scene.add_box("panel", (0.04, 1.1, 1.0), (1.94, 0.0, 2.51), color=RED)
scene.add_linear_axis("door", ["panel"], (0, 1, 0), 0.5, (0.0, 1.0), stops={"closed": 0.0, "open": 1.0}, mount="lift")

scene.add_box("cart", (0.7, 0.5, 0.22), (0.0, 0.0, 0.13), color=(0.02, 0.5, 0.5))
scene.add_box("tote", (0.4, 0.3, 0.2), (0.0, 0.0, 0.34), color=(0.95, 0.33, 0.03))
scene.add_vehicle(
    "amr",
    body=["cart"],
    path=[(0.0, 0.0, 0.0), (2.5, 0.0, 0.0), (2.5, 0.0, 2.0), (1.0, 0.0, 2.0)],  # the upright leg is the lift's
    stations={"start": 0, "car": 1, "upstairs": 3},
    speed=0.5,
    allow_reverse=True,
    tray_position=(0.0, 0.0, 0.44),
    tray_size=(0.7, 0.5, 0.4),
)

deliver = scene.sequence("deliver")
deliver.step("call", [seq.move_to("lift", "1F")], seq.device_done("lift"))
deliver.step("open", [seq.move_to("door", "open")], seq.signal("door/open"))
deliver.step("board", [seq.goto("amr", "car")], seq.device_done("amr"))
deliver.step("close", [seq.move_to("door", "closed")], seq.signal("door/closed"))
deliver.step("ride", [seq.move_to("lift", "2F")], seq.device_done("lift"))
deliver.step("reopen", [seq.move_to("door", "open")], seq.signal("door/open"))
deliver.step("alight", [seq.goto("amr", "upstairs")], seq.device_done("amr"))

timeline = scene.simulate_sequence("deliver")
for name, start, end in timeline.step_spans:
    x, _, z = timeline.object_pose("tote", end)[0]
    print(f"{name:7}{start:6.2f} to {end:5.2f} s, tote at x = {x:.2f}, z = {z:.2f}")
