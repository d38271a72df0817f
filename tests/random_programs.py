"""Random programs with every word that needs no part, in stations that share nothing."""

import random

import botrail_usd as bt
from botrail_usd import seq

SIGNALS = ("a", "b")


class RandomStation:
    """A worker that drives an axis, a belt and a cart, and a helper that sets signals and halts things."""

    def __init__(self, scene, number, seed):
        self.rng = rng = random.Random(seed)
        self.prefix = f"s{number}_"
        self.count = 0
        self.named = []
        name = self.name
        y = 3.0 * number
        for signal in SIGNALS:
            scene.define_signal(name(signal), rng.random() < 0.5)
        scene.define_variable(name("n"), rng.randint(0, 3))
        scene.add_linear_axis(name("axis"), [], (1, 0, 0), 1.3, (0, 0.5), stops={"out": 0.5}, acceleration=self.ease())
        belt = {"running": False, "acceleration": self.ease()}
        scene.add_conveyor(name("belt"), (0, y, 0.1), (1, 0.4, 0.2), (0.7, 0, 0), **belt)
        scene.add_box(name("body"), (0.1, 0.1, 0.1), (2, y, 0.1))
        path = [(2, y, 0), (2.3, y, 0), (2.3, y + 0.2, 0)]
        scene.add_vehicle(name("cart"), [name("body")], path, {"home": 0, "far": 2}, 1.1, 5.0, acceleration=self.ease())
        for program, action in (("worker", self.work), ("helper", self.help)):
            self.named = []
            self.add_steps(scene.sequence(name(program)).loop(), action, 2)
            if rng.random() < 0.4:
                scene.set_failures(name(program), rng.uniform(1, 4), rng.uniform(0.1, 0.6))

    def name(self, name):
        return self.prefix + name

    def ease(self):
        return self.rng.choice([None, self.rng.uniform(2, 9)])

    def number(self, high):
        n = self.name("n")
        draws = ("uniform(0, 1)", "min(exponential(0.4), 1)", "abs(normal(0.3, 0.1))", "triangular(0, 0.2, 1)")
        text = self.rng.choice([*draws, "lognormal(0.4, 0.1)", f"{n} % 4 / 4", f"0.9 if {n} // 2 % 2 else 0.2"])
        return self.rng.choice([self.rng.uniform(0, high), seq.expr(f"{high} * ({text})")])

    def condition(self, depth=1):
        rng = self.rng
        lane = self.name(rng.choice([*SIGNALS, "axis", "axis/out", "belt", "cart"]))
        n = self.name("n")
        choices = [
            lambda: seq.signal(lane, rng.random() < 0.5),
            lambda: seq.rising(lane),
            lambda: seq.falling(lane),
            lambda: seq.device_done(self.name(rng.choice(["axis", "belt", "cart"]))),
            lambda: seq.elapsed(self.number(0.5)),
            lambda: seq.expr(f'{n} % 3 == 0 or (value("{lane}") and not 1 < {n} % 5 <= 3)'),
            lambda: seq.expr("uniform(0, 1) < 0.5"),
        ]
        if depth:
            choices += [lambda: rng.choice([seq.all_of, seq.any_of])(self.condition(0), self.condition(0))] * 2
        return rng.choice(choices)()

    def work(self):
        """Actions, and what must be waited for after them."""
        rng = self.rng
        axis, belt, cart = map(self.name, ("axis", "belt", "cart"))
        return rng.choice(
            [
                ([seq.move_to(axis, rng.choice(["out", self.number(0.5)]))], None),
                ([seq.abandon(device=axis)], None),
                ([seq.set_speed(belt, rng.uniform(0.2, 1))], None),
                ([seq.advance(belt, self.number(0.3))], belt),
                ([seq.goto(cart, rng.choice(["home", "far"]))], cart),
                ([seq.assign(self.name("n"), f"{self.name('n')} + 1")], None),
            ]
        )

    def help(self):
        rng = self.rng
        device = self.name(rng.choice(["axis", "belt", "cart"]))
        target = rng.choice([{"device": device}, {"program": self.name("worker")}])
        signal = self.name(rng.choice(SIGNALS))
        devices = [seq.resume(device=self.name(each)) for each in ("axis", "belt", "cart")]
        return rng.choice(
            [
                ([seq.set_signal(signal, seq.expr(f"not {signal}"))], None),
                ([seq.set_signal(signal, True), seq.set_signal(signal, False)], None),
                ([seq.assign(self.name("n"), f"{self.name('n')} + 1")], None),
                ([seq.halt(**target)], None),
                ([seq.set_override(rng.uniform(0.3, 1), device=device)], None),
                *[([*devices, seq.resume(program=self.name("worker"))], None)] * 3,
            ]
        )

    def new_name(self):
        self.count += 1
        return f"t{self.count}"

    def add_steps(self, run, action, depth):
        rng = self.rng
        for _ in range(rng.randint(2, 4)):
            kind = rng.choice(["step"] * 3 + ["select", "repeat", "until"] * bool(depth))
            if kind == "step":
                self.add_step(run, action)
            elif kind == "select":
                selection = run.select(self.new_name())
                self.add_steps(selection.when(self.condition()), action, 0)
                selection.otherwise()
            else:
                name = self.new_name()
                loop = run.repeat(rng.randint(1, 3), name) if kind == "repeat" else run.loop(self.condition(), name)
                self.add_steps(loop, action, depth - 1)
                self.named.append(name)
        run.step(self.new_name(), [], seq.elapsed(rng.uniform(0.02, 0.2)))

    def add_step(self, run, action):
        actions, device = action()
        name = self.new_name()
        if device:
            run.step(name, actions, seq.device_done(device))
        else:
            following = self.new_name()
            late = self.rng.choice([following, following, *self.named[-3:]])
            run.step(name, actions, self.condition(), timeout=self.rng.uniform(0.05, 0.5), on_timeout=late)
            run.step(following)
        self.named.append(name)


def random_stations(seeds):
    scene = bt.Scene()
    with scene.edit():
        for number, seed in enumerate(seeds):
            RandomStation(scene, number, seed)
    return scene
