"""A run that skips the ticks in which nothing happens gives the same timeline, to the bit, as one that does not."""

import math
import random

import pytest
from gantries import fence, gantry
from numba import njit

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.live import parts_of
from botrail_usd.api.scene.shifts import run_for
from botrail_usd.files import bundled
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.skipping import skipper

SECONDS = 60
CELLS = 40


def add_belts(scene, rng):
    """Two belts in a row along x, with a feeder, a gate, sensors, and a sink or a bend at the end."""
    pick = rng.uniform
    for name, middle in (("first", 1), ("second", 3)):
        fence(scene, f"{name}_bed", (2, 0.5, 0.1), (middle, 0, 0.45))
        options = {"accumulate": rng.random() < 0.7, "acceleration": rng.choice([None, None, pick(0.5, 4)])}
        scene.add_conveyor(name, (middle, 0, 0.65), (2, 0.5, 0.3), (pick(0.1, 0.8), 0, 0), **options)
    pool = [f"c{index}" for index in range(rng.randint(1, 5))]
    for name in pool:
        if rng.random() < 0.7:
            scene.add_box(name, (pick(0.05, 0.4), 0.2, 0.1), (0, 0, -1))
        else:
            scene.add_cylinder(name, pick(0.03, 0.15), 0.1, (0, 0, -1))
    feed = {"interval": pick(1, 9), "running": True, "wait_for_room": rng.random() < 0.7}
    scene.add_source("feed", pool, (0, 0, -1), (0.25, pick(-0.05, 0.05), 0.55), **feed)
    if rng.random() < 0.3:
        scene.add_curved_conveyor("bend", (4, 1, 0.6), 1, math.pi / 2, 0.5, start_angle=-math.pi / 2, accumulate=True)
        scene.add_sink("exit", (5, 0.9, 0.6), (0.5, 0.2, 0.3), "feed")
    else:
        scene.add_sink("exit", (3.8, 0, 0.6), (pick(0.002, 0.3), 0.5, 0.3), "feed")
    fence(scene, "blade", (0.02, 0.4, 0.1), (pick(1.2, 2.8), 0, 0.56))
    ease = rng.choice([None, pick(1, 10)])
    scene.add_linear_axis("gate", ["blade"], (0, 0, 1), pick(0.1, 1), (0, 0.3), acceleration=ease)
    x = pick(0.6, 3.5)
    delays = {"on_delay": rng.choice([0, pick(0, 0.5)]), "off_delay": rng.choice([0, pick(0, 0.5)])}
    scene.add_beam_sensor("eye", (x, -1, 0.55), (x + pick(-0.3, 0.3), 1, 0.55), **delays)
    scene.add_zone_sensor("area", (pick(0.6, 3.5), 0, 0.6), (pick(0.01, 0.8), 0.5, 0.3))


def add_programs(scene, rng, has_robot):
    def wait():
        return seq.elapsed(seq.expr(f"exponential({rng.uniform(0.5, 6)})"))

    scene.define_variable("n")
    gate = scene.sequence("gate_keeper").loop()
    gate.step("hold", [], seq.rising(rng.choice(["eye", "area"])), timeout=rng.uniform(2, 15), on_timeout="open")
    gate.step("open", [seq.move_to("gate", 0.3), seq.assign("n", "n + 1")], wait(), state="working")
    gate.step("shut", [seq.move_to("gate", 0)], seq.device_done("gate"))
    drive = scene.sequence("drive").loop()
    drive.step("run", [seq.set_speed("second", seq.expr("uniform(-0.1, 0.7)")), seq.start("second")], wait())
    drive.step("rest", [seq.stop("second")], seq.all_of(wait(), seq.device_done("second")))
    if rng.random() < 0.5:
        drive.step("index", [seq.advance("second", rng.uniform(0, 1))], seq.device_done("second"))
    if has_robot:
        arm = scene.sequence("arm").loop()
        arm.step("move", [seq.ramp({"x": seq.expr("uniform(0, 3)"), "z": seq.expr("uniform(0.55, 1)")}, 3)])
        arm.step("rest", [], wait())
    for program in scene.sequence_names:
        if rng.random() < 0.4:
            scene.set_failures(program, rng.uniform(5, 30), rng.uniform(1, 5))


def random_cell(seed, folder):
    rng = random.Random(seed)
    has_robot = rng.random() < 0.3
    scene = gantry(folder, (1, 0, 1)) if has_robot else bt.Scene()
    add_belts(scene, rng)
    add_programs(scene, rng, has_robot)
    scene.allow_contact("gate", [name for name in scene.obstacle_names if name.startswith("c")])
    fault = rng.choice([{"stuck_on": "eye"}, {"jammed": "first"}, {"jammed": "gate"}, {"stuck_off": "area"}])
    scene.add_scenario("fault", at=rng.uniform(5, 50), duration=rng.uniform(1, 9), **fault)
    scene.add_scenario("fault", emergency_stop=rng.uniform(5, 90), duration=rng.uniform(1, 5))
    return scene


def everything_in(scene, seconds, *, skips, **options):
    live = scene.open_rollout(scene.sequence_names, max_duration=seconds, **options)
    parts_of(live).rollout.skips = skips
    try:
        timeline = run_for(live, seconds, (0, seconds))
    except bt.DeviceCollision as error:
        return str(error)
    times = [tick / 100 for tick in range(0, seconds * 100 + 1, 23)]
    return {
        "steps": timeline.step_spans,
        "lanes": {name: timeline.signal(name).edges for name in timeline.signal_names},
        "variables": [timeline.variable(name) for name in timeline.variable_names],
        "statistics": {name: sheet.rows for name, sheet in timeline.statistics().sheets.items()},
        "incidents": timeline.incidents,
        "poses": {name: [timeline.object_pose(name, t) for t in times] for name in scene.obstacle_names},
    }


@pytest.mark.parametrize("seed", range(CELLS))
def test_a_random_cell_has_the_same_timeline(seed, tmp_path):
    scene = random_cell(seed, tmp_path)
    skipped, ticked = (
        everything_in(scene, SECONDS, skips=skips, seed=seed, scenario="fault") for skips in (True, False)
    )
    assert skipped == ticked


def test_the_production_line_has_the_same_timeline_from_far_fewer_ticks(monkeypatch):
    scene = bt.Scene.open(bundled("stages") / "production_line.usda")
    ticked = everything_in(scene, 200, skips=False)
    ticks = []
    move = Plant.move
    monkeypatch.setattr(Plant, "move", lambda *arguments: ticks.append(move(*arguments)))
    assert everything_in(scene, 200, skips=True) == ticked
    assert len(ticks) < 20_000 / 4


def test_a_plugin_sees_every_tick():
    class Counter(bt.Plugin):
        ticks = 0

        def on_after_physics(self, live):
            self.ticks += 1

    scene = bt.Scene()
    scene.sequence("p").step("s", [], seq.elapsed(5))
    counter = Counter()
    scene.simulate_for(10, plugins=[counter])
    assert counter.ticks == 1000


def test_only_a_long_run_waits_for_the_kernels_of_gliding(monkeypatch):
    scene = bt.Scene.open(bundled("stages") / "production_line.usda")
    ticked = everything_in(scene, 30, skips=False)
    # The kernels before it are there, so the glide is given up at its last step.
    assert everything_in(scene, 30, skips=True) == ticked
    not_cached = njit(skipper.glide.py_func)
    monkeypatch.setattr(skipper, "glide", not_cached)
    assert everything_in(scene, 10, skips=True) == everything_in(scene, 10, skips=False)
    assert not not_cached.signatures
    assert everything_in(scene, 30, skips=True) == ticked
    assert not_cached.signatures
