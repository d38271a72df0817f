"""A robot tends a machining centre from a tray of 12 blanks. Machining takes 45 s, and every fifth part is rejected."""

import math
from pathlib import Path

import botrail_usd as bt
from botrail_usd import seq

ARM = Path(__file__).parents[1] / "stages" / "parts" / "medium_arm.usda"
BLANK = (0.06, 0.06, 0.08)
GRIP = {"position": (0, 0, 0.03), "approach": 0.08, "speed": 0.1}

arm = bt.Robot.from_usd(ARM).attach_tool(bt.tools.parallel(stroke=0.03, closed=0.05, force=250, mass=1.8))
scene = bt.Scene(arm, base_position=(0, 0, 0.7), name="arm")
bt.parts.pedestal(scene, "pedestal", height=0.7, width=0.45)
bt.parts.machine(scene, "cnc", position=(0.9, 0, 0), yaw=-math.pi / 2, part_width=BLANK[0])
bt.parts.table(scene, "table", (1.0, 0.6, 0.8), (0, 0.9, 0))
bt.parts.tray(scene, "blanks", (4, 3), BLANK, (0.15, 0.9, 0.8), filled=True, mass=14)
bt.parts.tray(scene, "rejects", (1, 2), BLANK, (-0.3, 0.9, 0.8), mass=1)
corners = [(1.1, 1.14), (1.1, 1.5), (-1.2, 1.5), (-1.2, -1.5), (1.1, -1.5), (1.1, -1.14)]
bt.parts.fence(scene, "fence", corners, door=(-1.2, 0.6))

scene.define_variable("done")
cycle = scene.sequence("tend", max_duration=900).repeat(12, "part")
cycle.pick("blank", "blanks/pockets", index="done", width=BLANK[1], **GRIP)
cycle.place("load", "cnc/seat", via="cnc/entry", **GRIP)
cycle.step("shut", [seq.move_to("cnc/chuck", "shut"), seq.move_to("cnc/door", "shut")], seq.signal("cnc/door/shut"))
cycle.step("machine", transition=seq.elapsed(45), state="working")
cycle.step("open", [seq.move_to("cnc/chuck", "open"), seq.move_to("cnc/door", "open")], seq.signal("cnc/door/open"))
cycle.pick("unload", "cnc/seat", via="cnc/entry", width=BLANK[1], **GRIP)
gauge = cycle.select("gauge")
gauge.when(seq.expr("done % 5 == 4")).place("reject", "rejects/pockets", index="done // 5", **GRIP)
gauge.otherwise().place("good", "blanks/pockets", index="done", **GRIP)
cycle.step("count", [seq.assign("done", "done + 1")])
scene.add_scenario("jammed_door", jammed="cnc/door")
scene.add_scenario("emergency_stop", emergency_stop=5.0)

if __name__ == "__main__":
    print(scene.export_report("cnc_tending.html", title="CNC tending cell").to_markdown())
