"""`stages/production_line.usda`, against a SimPy model that shares nothing with it but its figures."""

import math
import random
import statistics

import pytest
import simpy
from scipy.stats import t

import botrail_usd as bt
from botrail_usd.files import bundled

LINE = bundled("stages") / "production_line.usda"
# Mean work, mean time between failures and mean time to repair, in seconds.
STATIONS = [(28, 1500, 120), (30, 1200, 150), (27, 1800, 90)]
PLACES = 6
# Two strokes of 0.1 m at 0.25 m/s, each with 0.025 s for its start and its stop.
STROKES = 0.85
# A pallet of 0.3 m moves up at 0.25 m/s, the gate closes behind the one before, and the sensor waits 0.1 s.
MOVE_UP = 1.35
# From one gate to the next, 2 m at 0.25 m/s.
TRAVEL = 8.0
WARM_UP = 1800


class ModelStation:
    """Its work stops while it is down. A part keeps its place until the next station has one for it."""

    def __init__(self, env, rng, work, mtbf, mttr):
        self.env, self.rng, self.work = env, rng, work
        self.places = simpy.Container(env, PLACES, init=PLACES)
        self.arrived = simpy.Store(env)
        self.breaks = env.event()
        self.repaired = env.event().succeed()
        env.process(self.break_down(mtbf, mttr))

    def break_down(self, mtbf, mttr):
        while True:
            yield self.env.timeout(self.rng.expovariate(1 / mtbf))
            self.repaired = self.env.event()
            self.breaks.succeed()
            self.breaks = self.env.event()
            yield self.env.timeout(self.rng.expovariate(1 / mttr))
            self.repaired.succeed()

    def receive(self):
        yield self.env.timeout(TRAVEL)
        yield self.arrived.put("part")

    def run(self, following, done):
        sigma = math.sqrt(math.log(1 + 0.2**2))
        while True:
            yield self.arrived.get()
            left = STROKES + self.rng.lognormvariate(math.log(self.work) - sigma**2 / 2, sigma)
            while left > 1e-9:
                yield self.repaired
                began = self.env.now
                yield self.env.timeout(left) | self.breaks
                left -= self.env.now - began
            if following:
                yield following.places.get(1)
                yield self.repaired
                self.env.process(following.receive())
            else:
                done.append(self.env.now)
            yield self.env.timeout(MOVE_UP)
            yield self.places.put(1)


def modelled_throughput(seed, seconds):
    env = simpy.Environment()
    rng = random.Random(seed)
    stations = [ModelStation(env, rng, *figures) for figures in STATIONS]
    done = []

    def feed():
        while True:
            yield stations[0].places.get(1)
            env.process(stations[0].receive())

    env.process(feed())
    for station, following in zip(stations, [*stations[1:], None], strict=True):
        env.process(station.run(following, done))
    env.run(seconds)
    return sum(time > WARM_UP for time in done) * 3600 / (seconds - WARM_UP)


@pytest.mark.slow
def test_its_throughput_agrees_with_a_simpy_model():
    seconds = 8 * 3600
    study = bt.sweep(LINE, {}, "throughput:exit", duration=seconds, warm_up=WARM_UP, replications=4, store=False)
    (ours,) = study.summary()
    sample = [modelled_throughput(seed, seconds) for seed in range(100)]
    assert t.ppf(0.975, 99) * statistics.stdev(sample) / 10 < 1
    assert ours["low"] < statistics.fmean(sample) < ours["high"]
    # The interval is narrow enough to tell this line from one with no breakdowns, which makes 111 an hour.
    assert ours["high"] < 105


@pytest.mark.slow
def test_it_runs_under_physics_as_it_does_without(world):
    scene = bt.Scene.open(LINE)
    kinematic, physical = (scene.simulate_for(100, physics=physics) for physics in (None, world()))
    assert kinematic.ok and physical.ok and not physical.standstill
    for station in ("st1", "st2"):
        planned, got = (
            [t for t, _ in run.variable(f"{station}/released").changes[1:]] for run in (kinematic, physical)
        )
        assert planned and got == pytest.approx(planned, abs=0.3)


def test_its_scenarios_stop_safely():
    verdict = bt.Scene.open(LINE).verify(engines=[])
    assert verdict.ok and verdict.scenarios == {"jammed_press": "stopped safely", "emergency_stop": "stopped safely"}
