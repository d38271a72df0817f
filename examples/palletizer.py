"""Cases of 8 kg come every 5 s, and go onto two pallets: 8 a layer, 4 layers, interlocked."""

import math
from pathlib import Path

import botrail_usd as bt

ARM = Path(__file__).parents[1] / "stages" / "parts" / "large_arm.usda"
CASE = (0.4, 0.3, 0.25)


def build(arm: bt.Robot) -> bt.Scene:
    gripper = bt.tools.vacuum(size=(0.3, 0.22, 0.15), mass=9, grip_time=0.15, release_time=0.1, holding_force=400)
    scene = bt.Scene(arm.attach_tool(gripper), base_position=(0, 0, 0.5), name="arm")
    bt.parts.pedestal(scene, "pedestal", height=0.5, width=0.7)
    bt.parts.conveyor(scene, "infeed", (2.8, 0.306, 0.75), (3.9, 0, 0), math.pi, kind="roller", end_stop=True)
    bt.parts.case_feeder(scene, "cases", CASE, mass=8, count=64, on="infeed/start", interval=5)
    corners = [(2.6, 0.35), (2.6, 2.4), (-1.6, 2.4), (-1.6, -2.4), (2.6, -2.4), (2.6, -0.35)]
    bt.parts.fence(scene, "fence", corners, door=(-1.6, 1.2), door_width=1.4)
    places = []
    for name, y in (("left_pallet", 1.3), ("right_pallet", -1.3)):
        bt.parts.pallet(scene, name, "GMA", (0.25, y, 0))
        places += bt.patterns.pallet(CASE, "GMA", 4, "interlocked", scene.frame(f"{name}/top"), per_layer=8, gap=0.01)
    scene.add_pattern("stacks", places)

    scene.define_variable("placed")
    cycle = scene.sequence("palletize", max_duration=400).repeat(64, "case")
    cycle.step("wait", transition=bt.seq.signal("infeed/eye"), state="starved")
    cycle.pick("infeed", "infeed/end", (-0.2, 0, 0.251), approach=0.3)
    cycle.place("stack", "stacks", (0, 0, 0.254), index="placed", approach=0.3, speed=0.5)
    cycle.step("count", [bt.seq.assign("placed", "placed + 1")])
    return scene


if __name__ == "__main__":
    scene = build(bt.Robot.from_usd(ARM))
    print(scene.export_report("palletizer.html", title="Palletizing cell").to_markdown())
