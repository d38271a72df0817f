"""Loops, timeouts, jumps and paused programs."""

import pytest
from builders import belt_scene, where

import botrail_usd as bt
from botrail_usd import seq


def steps(timeline):
    return [(span.name, round(span.end, 6)) for span in timeline.step_spans]


def pulse(scene, start, end, name="go"):
    scene.define_signal(name)
    program = scene.sequence(f"{name}_pulse").step("before", [], seq.elapsed(start))
    program.step("on", [seq.set_signal(name)], seq.elapsed(end - start)).step("off", [seq.set_signal(name, False)])


def test_a_loop_is_tested_after_each_pass():
    scene = bt.Scene()
    scene.sequence("p").loop(until=seq.immediately()).step("once", [], seq.elapsed(1))
    scene.sequence("p").loop(until=seq.elapsed(2.5)).step("thrice", [], seq.elapsed(1))
    assert steps(scene.simulate_sequence("p")) == [("once", 1), ("thrice", 2), ("thrice", 3), ("thrice", 4)]


def test_an_edge_during_a_pass_ends_the_loop():
    scene = bt.Scene()
    pulse(scene, 2.2, 2.3)
    scene.sequence("p").loop(until=seq.rising("go")).step("a", [], seq.elapsed(0.5)).step("b", [], seq.elapsed(0.5))
    assert scene.simulate_sequences(scene.sequence_names).duration == pytest.approx(3)


def test_a_bake_of_an_endless_loop_says_what_to_use():
    scene = bt.Scene()
    scene.sequence("p").loop().step("s", [], seq.elapsed(1))
    with pytest.raises(bt.SequenceTimeout, match=r"loops for ever.*simulate_for"):
        scene.simulate_sequence("p")


def test_a_live_rollout_of_an_endless_loop_has_no_cap():
    scene = bt.Scene()
    scene.define_variable("n")
    scene.sequence("p").loop().step("s", [seq.assign("n", "n + 1")], seq.elapsed(1))
    with scene.open_rollout(["p"], max_duration=2) as live:
        live.tick(1050)
        assert live.variable("n") == 11


@pytest.mark.parametrize("jumps", [False, True])
def test_a_loop_that_takes_no_time_is_an_error(jumps):
    scene = bt.Scene()
    if jumps:
        scene.sequence("p").step("a").step("b", then="a")
    else:
        scene.sequence("p").loop().step("s")
    with pytest.raises(bt.BotrailError, match="takes no time"):
        scene.simulate_for(1)


@pytest.mark.parametrize(
    ("comes", "expected"),
    [
        (1, [("wait", 1), ("work", 2), ("end", 2)]),
        (2, [("wait", 2), ("work", 3), ("end", 3)]),
        (3, [("wait", 2), ("alarm", 2.5), ("end", 2.5)]),
    ],
)
def test_a_timeout_leads_to_its_step_unless_the_transition_holds(comes, expected):
    scene = bt.Scene()
    program = scene.sequence("p").step("wait", [], seq.elapsed(comes), timeout=2, on_timeout="alarm")
    program.step("work", [], seq.elapsed(1), then="end").step("alarm", [], seq.elapsed(0.5)).step("end")
    assert steps(scene.simulate_sequence("p")) == expected


def test_a_retry_in_a_loop_keeps_the_count_of_its_passes():
    scene = bt.Scene()
    scene.define_variable("tries")
    loop = scene.sequence("p").repeat(2)
    loop.step("try", [seq.assign("tries", "tries + 1")], seq.expr("tries % 3 == 0"), timeout=1, on_timeout="try")
    timeline = scene.simulate_sequence("p")
    assert (timeline.variable("tries").value_at(9), timeline.duration) == (6, pytest.approx(4))


def test_a_timeout_leaves_a_selection_and_an_endless_loop():
    scene = bt.Scene()
    scene.define_signal("never")
    scene.define_variable("patience", 1.5)
    choice = scene.sequence("p").loop().select("look", timeout=seq.expr("2 * patience"), on_timeout="give_up")
    choice.when(seq.signal("never")).step("take")
    scene.sequence("p").step("give_up", [], seq.elapsed(1))
    assert steps(scene.simulate_sequence("p")) == [("look", 3), ("give_up", 4)]


def test_a_timeout_needs_a_step_that_exists():
    scene = bt.Scene()
    with pytest.raises(bt.BotrailError, match="both timeout and on_timeout"):
        scene.sequence("p").step("s", timeout=1)
    scene.sequence("p").step("s", [], seq.elapsed(2), timeout=1, on_timeout="alram").step("alarm")
    with pytest.raises(bt.BotrailError, match="did you mean 'alarm'"):
        scene.simulate_sequence("p")


def guarded(scene, start, end):
    guard = scene.sequence("guard").step("before", [], seq.elapsed(start))
    guard.step("halt", [seq.halt(program="p")], seq.elapsed(end - start)).step("resume", [seq.resume(program="p")])
    return scene.simulate_sequences(["guard", *(name for name in scene.sequence_names if name != "guard")])


def test_a_halted_program_keeps_its_timers():
    scene = bt.Scene()
    program = scene.sequence("p").step("work", [], seq.elapsed(9), timeout=2, on_timeout="late", state="working")
    program.step("late", [], seq.elapsed(1))
    timeline = guarded(scene, 0.5, 3.5)
    assert [timeline.step_span(name).end for name in ("work", "late")] == pytest.approx([5, 6])
    assert timeline.states("p") == pytest.approx({"working": 2 / 6, "halted": 3 / 6, "unlabelled": 1 / 6, "down": 0})


def test_a_halted_program_sees_afterwards_the_edge_that_came_meanwhile():
    scene = bt.Scene()
    pulse(scene, 1, 1.5)
    scene.sequence("p").step("wait", [], seq.rising("go"))
    assert guarded(scene, 0.5, 3).step_span("wait").end == pytest.approx(3)


def test_the_moves_of_a_halted_program_go_on():
    scene = belt_scene(running=False)
    scene.sequence("p").step("go", [seq.advance("belt", 1)], seq.device_done("belt"))
    timeline = guarded(scene, 0.5, 3)
    assert (where(timeline, "box", 2)[0], timeline.step_span("go").end) == pytest.approx((1, 3))


def test_a_timeout_names_who_has_halted_a_program():
    scene = bt.Scene()
    scene.sequence("p").step("work", [], seq.elapsed(1))
    scene.sequence("guard").step("halt", [seq.halt(program="p")])
    with pytest.raises(bt.SequenceTimeout, match="'p' is halted by 'guard'"):
        scene.simulate_sequences(["p", "guard"])
