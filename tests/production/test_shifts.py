"""Runs for a given time, their breakdowns, and their statistics."""

import pytest
from builders import belt_scene, where
from gantries import gantry
from pxr import Usd

import botrail_usd as bt
from botrail_usd import seq


def fixed(seconds):
    return seq.expr(str(seconds))


def two_stations():
    """`fast` takes 4 s and `slow` 10 s, with room for two parts between them."""
    scene = bt.Scene()
    for name in ("started", "waiting", "done"):
        scene.define_variable(name)
    fast = scene.sequence("fast").loop(name="parts")
    fast.step("work", [seq.assign("started", "started + 1")], seq.elapsed(4), state="working")
    fast.step("hold", [], seq.expr("waiting < 2"), state="blocked")
    fast.step("put", [seq.assign("waiting", "waiting + 1")])
    slow = scene.sequence("slow").loop(name="parts")
    slow.step("wait", [], seq.expr("waiting > 0"), state="starved")
    slow.step("work", [seq.assign("waiting", "waiting - 1")], seq.elapsed(10), state="working")
    slow.step("count", [seq.assign("done", "done + 1")])
    return scene


def fed_line():
    """A box every 5 s rides 3 m at 0.5 m/s into a sink."""
    scene = bt.Scene()
    pool = [scene.add_box(f"b{index}", (0.1, 0.1, 0.1), (0, 0, -1)) for index in range(3)]
    scene.add_conveyor("belt", (2, 0, 0.1), (5, 0.4, 0.2), (0.5, 0, 0), accumulate=True)
    scene.add_source("feed", pool, (0, 0, -1), (0, 0, 0.05), interval=5, running=True)
    scene.add_sink("exit", (3.1, 0, 0.1), (0.2, 0.4, 0.2), "feed")
    scene.add_beam_sensor("eye", (1, -1, 0.05), (1, 1, 0.05))
    return scene


def test_the_figures_of_a_line_that_can_be_worked_out_by_hand():
    timeline = two_stations().simulate_for(1105)
    figures = timeline.statistics(warm_up=105)
    assert timeline.throughput("done", warm_up=105) == pytest.approx(360)
    assert timeline.states("fast", 105) == pytest.approx({"working": 0.4, "blocked": 0.6, "down": 0})
    assert figures.bottleneck == "slow"
    assert [(row["name"], row["count"]) for row in figures.throughput] == [("started", 100), ("done", 100)]
    assert [(row["name"], row["mean"], row["max"]) for row in figures.queues] == [
        ("waiting", pytest.approx(2, abs=0.002), 2)
    ]
    assert [(row["name"], row["mean_s"]) for row in figures.cycles] == [
        (f"{name}/parts", pytest.approx(10)) for name in ("fast", "slow")
    ]
    # A part waits 6 s to be put down, and then for the two parts ahead of it.
    assert timeline.part_times("done", "started", 105) == pytest.approx([4 + 6 + 20 + 10] * 100, abs=0.011)


def test_the_figures_of_a_sink():
    timeline = fed_line().simulate_for(3610)
    (times,) = timeline.statistics(10).part_times
    assert (timeline.throughput("exit", 10), timeline.throughput("eye", 10)) == pytest.approx((720, 720))
    assert (times["count"], times["min_s"], times["max_s"]) == pytest.approx((720, 6, 6), abs=0.11)
    assert timeline.queue("belt").mean(10) == pytest.approx(times["mean_s"] / 5, abs=0.003)


def test_the_states_are_drawn(tmp_path):
    figure = two_stations().simulate_for(200).statistics(20).plot(tmp_path / "states.svg")
    assert sum(bar.get_width() > 0 for bar in figure.axes[0].patches) == 3
    assert all(word in (tmp_path / "states.svg").read_text() for word in ("fast", "slow", "working", "blocked"))


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda timeline: timeline.statistics(100), "leaves nothing"),
        (lambda timeline: timeline.throughput("dnoe"), "did you mean 'done'"),
        (lambda timeline: timeline.states("fats"), "did you mean 'fast'"),
        (lambda timeline: timeline.part_times("done"), "start="),
        (lambda timeline: timeline.part_times("started", "done"), "do not follow each other"),
    ],
)
def test_a_figure_that_cannot_be_given_is_an_error(ask, cause):
    with pytest.raises(bt.BotrailError, match=cause):
        ask(two_stations().simulate_for(100))


def test_a_variable_is_a_counter_or_a_queue_by_its_text_and_not_by_the_run():
    figures = two_stations().simulate_for(3).statistics()
    assert [(row["name"], row["count"]) for row in figures.throughput] == [("started", 1), ("done", 0)]
    assert [row["name"] for row in figures.queues] == ["waiting"]


def test_a_source_counts_its_feeds_and_a_part_that_was_never_fed_is_not_timed():
    scene = fed_line()
    scene.set_obstacle_pose("b2", (2.5, 0, 0.05))
    timeline = scene.simulate_for(36)
    assert (timeline.throughput("feed"), timeline.throughput("exit")) == pytest.approx((800, 700), abs=1e-6)
    assert timeline.part_times("exit") == pytest.approx([6] * 6, abs=0.011)


@pytest.mark.parametrize("window", [(0, 3), (1.234, 3.333)])
def test_a_window_of_a_robot_is_exported(tmp_path, window):
    scene = gantry(tmp_path)
    scene.sequence("p").step("move", [seq.ramp({"x": 1}, 5)])
    scene.simulate_for(6, record=window).export_usd(tmp_path / "window.usda")
    stage = Usd.Stage.Open(str(tmp_path / "window.usda"))
    assert (stage.GetStartTimeCode() / 60, stage.GetEndTimeCode() / 60) == pytest.approx(window, abs=0.02)


def test_a_shift_runs_on_after_its_programs():
    scene = belt_scene()
    scene.sequence("p").step("s", [], seq.elapsed(1), state="working")
    timeline = scene.simulate_for(4, record="all")
    assert (timeline.duration, where(timeline, "box")[0]) == pytest.approx((4, 2))
    assert timeline.states("p") == pytest.approx({"working": 0.25, "finished": 0.75, "down": 0})


def test_events_only_refuses_a_pose_that_it_has_not_kept(tmp_path):
    timeline = fed_line().simulate_for(100)
    for ask in (lambda: timeline.object_pose("b0", 3), lambda: timeline.export_usd(tmp_path / "out.usda")):
        with pytest.raises(bt.BotrailError, match="record="):
            ask()


def test_a_window_has_the_poses_of_the_whole_record(tmp_path):
    whole, window = (fed_line().simulate_for(100, record=record) for record in ("all", (42, 57)))
    for name in ("b0", "b1", "b2"):
        for t in (42, 44.444, 50.5, 57):
            assert window.object_pose(name, t) == whole.object_pose(name, t)
            assert window.object_visible(name, t) == whole.object_visible(name, t)
    assert window.signal("eye").edges == whole.signal("eye").edges
    with pytest.raises(bt.BotrailError, match="42 to 57 s"):
        window.object_pose("b0", 60)
    window.export_usd(tmp_path / "window.usda", fps=10)
    stage = Usd.Stage.Open(str(tmp_path / "window.usda"))
    assert stage.GetEndTimeCode() - stage.GetStartTimeCode() == 150


def test_a_window_under_physics_has_the_joints_of_the_whole_record(tmp_path, world):
    scene = gantry(tmp_path)
    scene.sequence("p").loop().step("move", [seq.ramp({"x": seq.expr("uniform(0, 1)")}, 1)]).step(
        "rest", [], seq.elapsed(1)
    )
    whole, window = (scene.simulate_for(6, record=record, physics=world()) for record in ("all", (1.5, 4.5)))
    for t in (1.5, 2.5, 4.5):
        assert list(window.sample(t)) == list(whole.sample(t))


@pytest.mark.parametrize("record", ["poses", (5, 2), (200, 300), (-1, 5), True])
def test_a_bad_record_is_refused(record):
    with pytest.raises(bt.BotrailError, match="record"):
        fed_line().simulate_for(100, record=record)


def pressing(folder):
    """It breaks down from 1 s to 4 s, in the middle of a move of the robot and one of the belt."""
    scene = gantry(folder, (0, 2, 0.5))
    scene.add_box("box", (0.1, 0.1, 0.1), (0, 0, 0.05))
    scene.add_conveyor("belt", (1, 0, 0.1), (4, 0.4, 0.2), (0.5, 0, 0), running=False)
    actions = [seq.ramp({"x": 1}, 2), seq.advance("belt", 1)]
    scene.sequence("p").step("work", actions, seq.all_of(seq.done(), seq.device_done("belt")), state="working")
    scene.define_variable("repaired")
    scene.sequence("clock").step("first", [], seq.elapsed(2)).step("later", [seq.assign("repaired", 1)])
    scene.set_failures("p", seq.expr("1000 if repaired else 1"), fixed(3))
    return scene


def assert_it_stood_from_1_to_4(timeline):
    assert timeline.ok
    assert [tuple(span) for span in timeline.state_spans("p") if span.name == "down"] == [("down", 1, 4)]
    assert timeline.sample(3.9)[0] == pytest.approx(timeline.sample(2)[0], abs=1e-3)
    assert 0.5 <= timeline.sample(3.9)[0] < 0.7
    assert where(timeline, "box", 3.9)[0] == pytest.approx(0.5, abs=0.03)
    assert timeline.step_span("work").end == pytest.approx(5, abs=0.1)
    assert timeline.sample(9)[0] == pytest.approx(1, abs=1e-3)


def test_a_breakdown_halts_what_the_station_drives(tmp_path):
    scene = pressing(tmp_path)
    scene.save(tmp_path / "cell.usda")
    assert_it_stood_from_1_to_4(bt.Scene.open(tmp_path / "cell.usda").simulate_sequences(["p", "clock"]))
    scene.remove_failures("p")
    assert scene.simulate_sequence("p").duration == pytest.approx(2)


def test_a_breakdown_halts_it_under_physics(tmp_path, world):
    assert_it_stood_from_1_to_4(pressing(tmp_path).simulate_sequences(["p", "clock"], physics=world()))


def test_no_program_can_end_a_breakdown(tmp_path):
    scene = pressing(tmp_path)
    scene.sequence("clock").step("try", [seq.resume(program="p"), seq.resume(), seq.resume(device="belt")])
    assert_it_stood_from_1_to_4(scene.simulate_sequences(["p", "clock"]))


def test_availability_counts_the_breakdowns():
    scene = two_stations()
    scene.set_failures("slow", fixed(80), fixed(20))
    rows = {row["program"]: row for row in scene.simulate_for(1000).statistics().stations}
    assert (rows["slow"]["availability"], rows["slow"]["breakdowns"]) == (pytest.approx(0.8), 10)
    assert rows["fast"]["availability"] == 1
