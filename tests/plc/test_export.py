"""The exported programs, read back and run by a PLC of the tests' own, which drives the cell through its ports."""

import math
import os
import random
from collections import deque
from pathlib import Path

import pytest
from builders import belt_scene, write
from gantries import gantry
from lxml import etree
from soft_plc import SoftPlc

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.timeline import bake_of
from botrail_usd.cell.operations import FUNCTIONS, OPERATORS
from botrail_usd.server.plc.registers import as_typed

ROOT = Path(__file__).parents[2]
STAGES = sorted(path.stem for path in (ROOT / "stages").glob("*.usda") if path.stem != "arm")
# The path of tc6_xml_v201.xsd. It is PLCopen's, and not ours to bundle.
SCHEMA = os.environ.get("PLCOPEN_SCHEMA")
ENDLESS_SECONDS = 100.0


def opened(name):
    """A random wait is given its mean, and nothing breaks down, as in an export."""
    scene = bt.Scene.open(ROOT / "stages" / f"{name}.usda")
    if name == "production_line":
        for prim in scene.stage.Traverse():
            if prim.GetName() == "dwell":
                prim.GetAttribute("botrail:step:transition").Set('elapsed(expr("work_time"))')
        for station in ("st1", "st2", "st3"):
            scene.remove_failures(f"{station}/work")
    return scene


def drive(scene, file, seconds=ENDLESS_SECONDS, *, lag=None, running=(), physics=None):
    """With no `lag`, the PLC is so fast that it settles between two ticks.

    Otherwise it has one scan for each tick, and its inputs and its outputs each take `lag` ticks to arrive.
    """
    plc = SoftPlc(file)
    names = {}
    for row in scene.io_list(every_port=True):
        names[row["iec"]] = row["name"]
        if row["description"] == "signal":
            names |= {row["iec"].replace(*areas): row["name"] for areas in ("IQ", "QI")}
    with scene.open_rollout(running, max_duration=seconds + 1, physics=physics) as live:

        def read():
            return {address: live.port(names[address]) for address in plc.inputs}

        def send(outputs):
            # A REAL is taken as the servers take it.
            live.write_ports({names[at]: as_typed(value) if "D" in at else value for at, value in outputs.items()})

        def progress():
            phases = [chart.scope["L"].get("awaited_echo") for chart in plc.charts.values()]
            return plc.transitions, phases

        inputs = deque([read()] * (lag or 0))
        outputs = deque([{}] * (lag or 0))
        while live.t < seconds and not plc.has_ended:
            if lag is None:
                quiet = 0
                while quiet < 3:
                    before = progress()
                    send(plc.scan(live.t, read()))
                    quiet = quiet + 1 if progress() == before else 0
            else:
                inputs.append(read())
                outputs.append(plc.scan(live.t, inputs.popleft()))
                send(outputs.popleft())
            if not plc.has_ended:
                live.tick()
        return plc, live.finish()


def baked_steps(timeline, before=math.inf):
    spans = bake_of(timeline).recording.spans_by_program
    return {
        name: [(s.name, pytest.approx(s.start, abs=1e-6)) for s in own if s.start < before]
        for name, own in spans.items()
    }


def plc_steps(plc, before=math.inf):
    return {name: [step for step in chart.entered if step[1] < before] for name, chart in plc.charts.items()}


def assert_runs_as_baked(scene, tmp_path, seconds=None):
    scene.export_plcopen(tmp_path / "cell.xml")
    assert_valid(tmp_path / "cell.xml")
    bake = scene.simulate_for(seconds) if seconds else scene.simulate_sequences(scene.sequence_names)
    plc, run = drive(scene, tmp_path / "cell.xml", seconds or ENDLESS_SECONDS)
    before = seconds - 0.005 if seconds else math.inf
    assert plc_steps(plc, before) == baked_steps(bake, before)
    return plc, run, bake


def assert_valid(file):
    project = etree.parse(file)
    ids = [[part.get("localId") for part in sfc.iter() if part.get("localId")] for sfc in project.iterfind(".//{*}SFC")]
    assert all(len(set(own)) == len(own) for own in ids)
    if SCHEMA:
        etree.XMLSchema(file=SCHEMA).assertValid(project)


@pytest.mark.parametrize("name", STAGES)
@pytest.mark.slow
def test_a_stage_exports_and_a_fast_plc_gets_the_steps_of_the_bake(name, tmp_path):
    """In a bake, a program sees what a later one has done in the next tick. This PLC sees it at once."""
    is_endless = name == "production_line"
    bt.Scene.open(ROOT / "stages" / f"{name}.usda").export_plcopen(tmp_path / "cell.xml", mean_times=is_endless)
    assert_valid(tmp_path / "cell.xml")
    scene = opened(name)
    seconds = 50.0 if is_endless else 900.0
    bake = scene.simulate_for(seconds) if is_endless else scene.simulate_sequences(scene.sequence_names, 0.01, seconds)
    plc, run = drive(scene, tmp_path / "cell.xml", seconds)
    for program, spans in bake_of(bake).recording.spans_by_program.items():
        assert [step for step, _ in plc.charts[program].entered] == [span.name for span in spans]
        for count, ((_, start), span) in enumerate(zip(plc.charts[program].entered, spans, strict=True)):
            handovers = count if len(plc.charts) > 1 else 0
            assert -1e-6 < span.start - start < handovers * 0.01 + 1e-6
    assert run.ok
    for obstacle in scene.obstacle_names if not is_endless else ():
        assert run.object_pose(obstacle, seconds)[0] == pytest.approx(bake.object_pose(obstacle, seconds)[0], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "lag"), [("pick_cell", 0), ("indexing_line", 3), ("lift", 2), ("shared_zone", 1), ("warehouse", 1)]
)
def test_a_plc_behind_a_slow_network_takes_the_same_steps_later(name, lag, tmp_path):
    scene = opened(name)
    scene.export_plcopen(tmp_path / "cell.xml")
    bake = scene.simulate_sequences(scene.sequence_names, max_duration=300)
    plc, run = drive(scene, tmp_path / "cell.xml", 300, lag=lag)
    assert plc.has_ended
    assert run.ok
    for program, steps in baked_steps(bake).items():
        assert [step for step, _ in plc.charts[program].entered] == [step for step, _ in steps]
    assert bake.cycle_time < run.duration < 1.4 * bake.cycle_time


def test_the_export_picks_under_physics(world, tmp_path):
    scene = opened("pick_cell")
    scene.export_plcopen(tmp_path / "cell.xml")
    bake = scene.simulate_sequence("cycle", physics=world())
    plc, run = drive(scene, tmp_path / "cell.xml", lag=0, physics=world())
    assert plc.has_ended
    assert run.ok
    assert run.object_pose("carton", 99)[0] == pytest.approx(bake.object_pose("carton", 99)[0], abs=0.005)


def test_a_robot_with_numbered_jobs_runs_as_baked(tmp_path):
    scene = opened("pick_cell")
    scene.number_jobs({20: "home", 7: seq.attach("carton")})
    plc, _, _ = assert_runs_as_baked(scene, tmp_path)
    assert {name for name in plc.outputs.values() if name.startswith("arm")} == {"arm_job", "arm_start", "arm_override"}


def test_two_parts_a_pattern_and_a_computed_ramp(tmp_path):
    scene = gantry(tmp_path)
    for name, x in (("a", 0.0), ("b", 0.06)):
        scene.add_box(name, (0.04, 0.04, 0.04), (x, 0, 0.4))
    scene.define_variable("n")
    scene.add_pattern("slots", [((x, 0.3, 0.6), (0, 0, 0, 1)) for x in (0.1, 0.3, 0.5)])
    scene.add_segment("place", position=(0, 0, 0), quaternion=(0, 0, 0, 1), frame="slots")
    program = scene.sequence("main")
    program.step("take", [seq.motion("place", index=2), seq.attach("a"), seq.attach("b")])
    loop = program.repeat(2)
    loop.step("go", [seq.motion("place", index=seq.expr("n")), seq.assign("n", "n + 1")])
    loop.step("lift", [seq.ramp({"z": seq.expr("0.6 + n / 10")}, seq.expr("n / 2"))])
    program.step("leave", [seq.detach("a"), seq.ramp({"x": -0.3}, 1.0)])
    _, run, bake = assert_runs_as_baked(scene, tmp_path)
    for name in "ab":
        assert run.object_pose(name, 99)[0] == pytest.approx(bake.object_pose(name, 99)[0], abs=1e-6)


def test_two_guards_halt_one_belt_and_a_third_program_ends_their_halts(tmp_path):
    scene = belt_scene(running=False)
    halt, resume = seq.halt(device="belt"), seq.resume(device="belt")
    write(scene, ([seq.advance("belt", 1.0)], seq.device_done("belt")), name="work")
    write(scene, 0.2, ([halt], 0.5), ([resume], 1.0), ([halt], 0.1), name="first")
    write(scene, 0.4, ([halt], 0.7), ([resume], 0.1), name="second")
    write(scene, 2.5, ([resume, seq.set_override(0.5, device="belt")], 0.1), name="reset")
    _, _, bake = assert_runs_as_baked(scene, tmp_path)
    assert bake.cycle_time == pytest.approx(4.9, abs=0.02)


@pytest.mark.parametrize("lag", [0, 2])
def test_a_program_does_not_take_done_from_before_another_programs_command(lag, tmp_path):
    scene = belt_scene(running=False)
    scene.define_signal("moving")
    write(scene, 0.1, ([seq.set_signal("moving"), seq.advance("belt", 0.5)], seq.device_done("belt")), name="line")
    write(scene, ([], seq.signal("moving")), ([], seq.device_done("belt")), name="watch")
    scene.export_plcopen(tmp_path / "cell.xml")
    assert drive(scene, tmp_path / "cell.xml", lag=lag)[0].charts["watch"].ended_at > 1.1


def test_one_program_on_the_plc_works_with_the_others_in_the_cell(tmp_path):
    scene = opened("indexing_line")
    scene.export_plcopen(tmp_path / "cell.xml", ["line"])
    plc, run = drive(scene, tmp_path / "cell.xml", lag=1, running=["st1/cycle", "st2/cycle", "st3/cycle"])
    assert plc.has_ended
    assert [len(run.signal(lane).rising_edges()) for lane in ("exit", "st3/press/down")] == [6, 6]


def ends_as_baked(scene, tmp_path, names, lag, programs=None):
    scene.export_plcopen(tmp_path / "cell.xml", programs)
    bake = scene.simulate_sequences(scene.sequence_names)
    running = [name for name in scene.sequence_names if name not in (programs or scene.sequence_names)]
    plc, run = drive(scene, tmp_path / "cell.xml", 20, lag=lag, running=running)
    for program, chart in plc.charts.items():
        assert [step for step, _ in chart.entered] == [step for step, _ in baked_steps(bake)[program]]
    for name in names:
        assert run.object_pose(name, 99)[0] == pytest.approx(bake.object_pose(name, 99)[0], abs=0.1)
    return plc


@pytest.mark.parametrize("programs", [1, 2])
def test_a_part_is_handed_from_one_robot_to_another(programs, tmp_path):
    scene = gantry(tmp_path)
    (first,) = scene.robot_names
    scene.add_robot(scene.robot, "second", (0, 0.2, 0))
    for name, x in (("p", 0.0), ("q", 0.06)):
        scene.add_box(name, (0.04, 0.04, 0.04), (x, 0, 0.4))
    scene.define_signal("free")
    gives = [
        ([seq.attach(name, robot=first) for name in "pq"], 0.1),
        ([seq.detach("p"), seq.detach("q"), seq.set_signal("free")], 0.1),
    ]
    takes = [([], seq.signal("free")), ([seq.attach(name, robot="second") for name in "pq"], 0.1)]
    takes += [([seq.ramp({"x": 0.3}, 1.0, "second")], seq.done()), ([seq.detach("p"), seq.detach("q")], 0.1)]
    takes += [([seq.ramp({"x": 0.8}, 1.0, "second")], seq.done())]
    if programs == 1:
        write(scene, *gives, *takes)
    else:
        write(scene, *gives, name="gives")
        write(scene, *takes, name="takes")
    ends_as_baked(scene, tmp_path, "pq", lag=1)


def test_a_slow_network_neither_keeps_an_old_edge_nor_trips_a_timeout(tmp_path):
    scene = belt_scene(running=False)
    scene.add_box("next", (0.1, 0.1, 0.1), (-0.8, 0, 0.55))
    scene.add_beam_sensor("eye", (0.3, -1, 0.55), (0.3, 1, 0.55))
    scene.add_linear_axis("axis", [], (0, 0, 1), 1.0, (0, 0.5))
    steps = [([seq.start("belt")], seq.signal("eye")), ([seq.set_speed("belt", 0.25)], 0.1), ([], seq.rising("eye"))]
    write(scene, *steps, ([seq.stop("belt")], 0.1))
    program = scene.sequence("main")
    program.step(
        "out", [seq.move_to("axis", 0.5)], seq.device_done("axis"), timeout=0.52, on_timeout="alarm", then="end"
    )
    program.step("alarm")
    program.step("end")
    ends_as_baked(scene, tmp_path, ["next"], lag=3)


def test_a_partial_export_leaves_the_cells_override_and_cannot_end_its_halt(tmp_path):
    scene = belt_scene(running=False)
    write(scene, ([seq.start("belt")], 2.0), name="work")
    write(scene, ([seq.set_override(0.2, device="belt")], 1.9), ([seq.halt(device="belt")], 0.1), name="guard")
    ends_as_baked(scene, tmp_path, ["box"], lag=0, programs=["work"])
    write(scene, ([seq.resume(device="belt")], 1.0), name="reset")
    with pytest.raises(bt.BotrailError, match="export both"):
        scene.export_plcopen(tmp_path / "cell.xml", ["reset"])


class RandomProgram:
    """Every word that needs no part, beside a program that moves an axis by the clock."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.steps = []
        self.scene = scene = belt_scene(running=seed % 2 == 0)
        scene.define_signal("own", self.rng.random() < 0.5)
        scene.define_variable("n", 2)
        scene.add_linear_axis("axis", [], (0, 0, 1), 1.3, (0, 0.5), 0.1, stops={"out": 0.5})
        self.add(scene.sequence("main").loop(), 2)
        scene.add_linear_axis("pump", [], (0, 0, 1), 1.0, (0, 0.2), stops={"up": 0.2})
        clock = scene.sequence("clock").loop()
        clock.step("on", [seq.move_to("pump", "up")], seq.elapsed(0.57))
        clock.step("off", [seq.move_to("pump", 0.0)], seq.elapsed(0.94))

    def number(self, high):
        return self.rng.choice([round(self.rng.uniform(0.02, high), 2), seq.expr(f"{high} * (1 + n % 4) / 4")])

    def actions(self):
        rng = self.rng
        choices = [
            [seq.start("belt")],
            [seq.stop("belt")],
            [seq.stop("belt"), seq.advance("belt", self.number(0.2))],
            [seq.set_speed("belt", self.number(1.0))],
            [seq.abandon(device=rng.choice(["belt", "axis"]))],
            [seq.move_to("axis", rng.choice(["out", self.number(0.5)]))],
            [seq.set_override(self.number(1.0), device="axis")],
            [rng.choice([seq.halt, seq.resume, seq.resume])(device="axis")],
            [seq.set_signal("own", rng.choice([True, False, seq.expr("n % 2")]))],
            [seq.assign("n", "n + 1")],
        ]
        return [action for chosen in rng.sample(choices, rng.randint(0, 3)) for action in chosen]

    def condition(self, depth=1):
        rng = self.rng
        lane = rng.choice(["own", "axis", "axis/out", "belt"])
        choices = [
            seq.signal(rng.choice([lane, "pump/up"]), rng.random() < 0.5),
            rng.choice([seq.rising, seq.falling])(rng.choice(["own", "pump/up", "axis/out"])),
            seq.device_done(rng.choice(["axis", "belt"])),
            seq.elapsed(self.number(0.5)),
            seq.expr(f'n % 3 == 0 or (value("{lane}") and not 1 < n % 5 <= 3)'),
        ]
        if depth:
            choices.append(rng.choice([seq.all_of, seq.any_of])(self.condition(0), self.condition(0)))
        return rng.choice(choices)

    def add(self, run, depth):
        rng = self.rng
        first = self.new_name()
        run.step(first, [], seq.elapsed(0.03))
        for _ in range(rng.randint(1, 3)):
            kind = rng.choice(["step", "step", "select", "repeat", "until"]) if depth else "step"
            target = rng.choice(self.steps)
            if kind == "step":
                then = target if rng.random() < 0.05 else None
                late = {"timeout": self.number(1.0), "on_timeout": target}
                waits = seq.any_of(self.condition(), seq.elapsed(0.6))
                run.step(self.new_name(False), self.actions(), waits, then=then, **(late if rng.random() < 0.2 else {}))
            elif kind == "select":
                selection = run.select(self.new_name(False), timeout=0.8, on_timeout=first)
                self.add(selection.when(self.condition()), depth - 1)
                selection.when(self.condition())
                if rng.random() < 0.5:
                    self.add(selection.otherwise(), depth - 1)
            else:
                until = seq.any_of(self.condition(), seq.elapsed(1.5))
                self.add(run.repeat(rng.randint(1, 3)) if kind == "repeat" else run.loop(until), depth - 1)

    def new_name(self, is_a_target=True):
        name = f"s{self.rng.getrandbits(32)}"
        if is_a_target:
            self.steps.append(name)
        return name


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_runs_as_baked(seed, tmp_path):
    assert_runs_as_baked(RandomProgram(seed).scene, tmp_path, 8.0)


def test_every_operator_and_function_gives_the_bakes_number(tmp_path):
    texts = [f"a {word} b" for word in OPERATORS if not word.isalpha() and word != "**"]
    texts += [f"{word}(a)" for word in FUNCTIONS if word not in ("min", "max", "sqrt")]
    texts += ["min(a, b, 1)", "max(a, b)", "sqrt(abs(a))", "abs(a) ** b", "-a ** 2", "a - (b - 1)", "a / (b * 2)", "+a"]
    texts += ["not a", "a and b or 0", "1 < a <= b", "(a < b) == (b < 3)", "a - -1e-7 * 1e22", "b if a > 0 else -b"]
    texts += ["round(a + 1)", "0 if b == 2 else 1 / (b - 2)", "(a > 0) + lamp"]
    texts += ["sqrt(a) if a >= 0 else 0", "a ** -1 if a else 0", "a ** 0.5 if a > 0 else 1"]
    scene = bt.Scene()
    scene.define_signal("lamp", True)
    for name in ("a", "b"):
        scene.define_variable(name)
    steps = []
    for a, b in ((2.5, 2), (-2.5, 3), (0, -1.5 + 3), (7, -2)):
        results = [f"r{len(steps)}x{place}" for place in range(len(texts))]
        for name in results:
            scene.define_variable(name)
        steps.append(([seq.assign("a", a), seq.assign("b", b), *map(seq.assign, results, texts)], 0.01))
    write(scene, *steps)
    plc, _, bake = assert_runs_as_baked(scene, tmp_path)
    expected = {name: bake.variable(name).value_at(9) for name in scene.variable_names}
    assert {name: plc.values[name] for name in expected} == pytest.approx(expected, rel=1e-12)


def test_any_name_becomes_a_distinct_identifier(tmp_path):
    names = [
        "a b",
        "a_b",
        "A_B",
        "a__b_",
        "1st",
        "if",
        "END_IF",
        "real_to_int",
        "plc_sync",
        "Förder",
        "光电",
        "<&>",
        "x" * 300,
        "x" * 301,
        "main",
        "TON",
        "and_then",
        "\x01",
    ]
    scene = bt.Scene()
    for name in names:
        scene.define_signal(name)
    for name in names:
        scene.sequence("main").step(name, [seq.set_signal(name)], seq.all_of(seq.rising(name), seq.immediately()))
    scene.export_plcopen(tmp_path / "cell.xml")
    assert_valid(tmp_path / "cell.xml")
    plc, run = drive(scene, tmp_path / "cell.xml")
    assert len(plc.charts["main"].entered) == len(names)
    assert all(run.signal(name).value_at(9) for name in names)
    assert {"if", "end_if", "real_to_int", "ton", "and_then"}.isdisjoint(plc.values)
    assert "forder" in plc.values


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (([seq.assign("n", "uniform(0, 1)")], 1), "s0: 'uniform.0, 1.' has the random draw uniform"),
        (([], seq.expr("normal(0, 1) > 0")), "the random draw normal"),
        (([seq.halt(program="other")], 1), r'halt\(program="other"\) has no meaning on a PLC'),
        (([seq.stop("belt"), seq.assign("n", "belt")], 1), "split the step"),
        (([seq.start("nothing")], 1), "no device named 'nothing'"),
    ],
)
def test_what_has_no_meaning_on_a_plc_is_refused_by_name(step, message, tmp_path):
    scene = belt_scene()
    scene.define_variable("n")
    write(scene, step)
    write(scene, 1.0, name="other")
    with pytest.raises(bt.BotrailError, match=message):
        scene.export_plcopen(tmp_path / "cell.xml", mean_times=True)
    assert not list(tmp_path.iterdir())


def test_a_random_wait_is_refused_unless_its_mean_is_asked_for(tmp_path):
    scene = bt.Scene()
    draws = ("uniform(0.1, 0.3)", "triangular(0, 0.3, 0.6)", "exponential(0.4)", "normal(0.5, 9)", "lognormal(0.6, 1)")
    write(scene, *(([], seq.elapsed(seq.expr(text))) for text in draws))
    scene.set_failures("main", 100, 10)
    with pytest.raises(bt.BotrailError, match="--mean-times"):
        scene.export_plcopen(tmp_path / "cell.xml")
    notes = scene.export_plcopen(tmp_path / "cell.xml", mean_times=True)
    assert len(notes) == 6
    assert "breakdowns of 'main'" in notes[0]
    scene.remove_failures("main")
    assert drive(scene, tmp_path / "cell.xml")[0].charts["main"].ended_at == pytest.approx(2.0)


def test_a_variable_that_would_be_split_between_the_plc_and_the_cell_is_refused(tmp_path):
    with pytest.raises(bt.BotrailError, match="shares the variable 'st1/made'"):
        opened("production_line").export_plcopen(tmp_path / "cell.xml", ["st1/work"])


def test_a_move_that_is_left_running_is_noted(tmp_path):
    scene = gantry(tmp_path)
    write(scene, ([seq.ramp({"x": 0.5}, 3.0)], 0.1), ([seq.ramp({"z": 0.6}, 1.0)], seq.done()))
    (note,) = scene.export_plcopen(tmp_path / "cell.xml")
    assert "s0 may leave a move" in note
