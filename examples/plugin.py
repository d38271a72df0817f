"""A plugin that stands in for an operator, who presses a button half a second after a box has arrived."""

import botrail_usd as bt
from botrail_usd import seq


class Operator(bt.Plugin):
    seen_at = None

    def on_before_physics(self, live):
        if self.seen_at is not None and live.t >= self.seen_at + 0.5:
            live.set_signal("button", True)

    def on_after_physics(self, live):
        if self.seen_at is None and live.signal("eye"):
            self.seen_at = live.t


scene = bt.Scene()
scene.add_box("box", (0.1, 0.1, 0.1), (0.0, 0.0, 0.55))
scene.add_conveyor("belt", (1.0, 0.0, 0.6), (3.0, 0.4, 0.2), velocity=(0.5, 0.0, 0.0))
scene.add_beam_sensor("eye", (1.0, -0.3, 0.55), (1.0, 0.3, 0.55))
scene.define_signal("button")

inspect = scene.sequence("inspect")
inspect.step("feed", [], seq.signal("eye"))
inspect.step("approve", [seq.stop("belt")], seq.signal("button"))

for name, start, end in scene.simulate_sequence("inspect", plugins=[Operator()]).step_spans:
    print(f"{name:8}{start:5.2f} to {end:4.2f} s")
