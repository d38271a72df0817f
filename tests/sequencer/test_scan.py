import pytest
from builders import bake, belt_scene, cube, where, write

import botrail_usd as bt
from botrail_usd import seq


def test_steps_that_pass_at_once_take_no_time():
    timeline = bake(bt.Scene(), ([], None), ([], seq.immediately()), 0.25, 0, 0.001)
    assert [(span.start, span.end) for span in timeline.step_spans] == [
        (0, 0),
        (0, 0),
        (0, 0.25),
        (0.25, 0.25),
        (0.25, 0.26),
    ]


def test_time_is_ticks_times_dt():
    assert bake(bt.Scene(), 70.0, dt=0.007).duration == 10000 * 0.007


def test_a_later_program_sees_a_signal_in_the_same_scan_and_an_earlier_one_in_the_next():
    scene = bt.Scene()
    scene.define_signal("go")
    write(scene, seq.signal("go"), name="early")
    write(scene, 0.5, ([seq.set_signal("go")], None), name="setter")
    write(scene, seq.signal("go"), name="late")
    timeline = scene.simulate_sequences(["early", "setter", "late"])
    assert (timeline.step_span("late/s0").end, timeline.step_span("early/s0").end) == (0.5, 0.51)


def test_all_of_and_any_of():
    scene = belt_scene()
    scene.add_zone_sensor("there", (1.1, 0, 0.55), (0.1, 1, 0.05))
    first = seq.any_of(seq.signal("there"), seq.elapsed(0.5))
    timeline = bake(scene, first, seq.all_of(seq.signal("there"), seq.elapsed(0.1)), seq.signal("there", False))
    assert [span.end for span in timeline.step_spans] == pytest.approx([0.5, 2.0, 2.41])


def test_a_lane_answers_in_edges_and_spans():
    scene = bt.Scene()
    scene.define_signal("lamp", initial=True)
    lamp = bake(scene, 1.0, ([seq.set_signal("lamp", False)], 0.5), ([seq.set_signal("lamp")], 2.0)).signal("lamp")
    assert lamp.edges == [(0.0, True), (1.0, False), (1.5, True)]
    assert (lamp.rising_edges(), lamp.falling_edges()) == ([1.5], [1.0])
    assert (lamp.high_spans(), lamp.high_total()) == ([(0.0, 1.0), (1.5, 3.5)], 3.0)
    assert [lamp.value_at(t) for t in (-1, 0.99, 1.0, 1.5, 99)] == [True, True, False, True, True]


def test_poses_between_ticks_are_interpolated_and_clamped():
    timeline = bake(belt_scene(running=False), 1.0, ([seq.start("belt")], 1.0), ([seq.stop("belt")], 1.0))
    assert [where(timeline, "box", t)[0] for t in (-1, 0.995, 1.004, 2.005, 99)] == pytest.approx(
        [0, 0, 0.002, 0.5, 0.5]
    )
    assert (timeline.settled_at("box"), timeline.settled_at("bed")) == (2.0, 0.0)


def test_a_belt_carries_a_unit_whole_and_leaves_what_is_bolted():
    scene = belt_scene()
    cube(scene, "box/mast", (0, 0, 2.0))
    cube(scene, "stopper", (3, 0, 0.55), dynamic=False)
    timeline = bake(scene, 1.0)
    assert where(timeline, "box/mast") == pytest.approx((0.5, 0, 2.0))
    assert where(timeline, "stopper") == (3, 0, 0.55)
    assert timeline.settled_at("box") is None


def test_a_timeout_names_each_stuck_step_and_what_it_waits_for():
    scene = belt_scene()
    scene.define_signal("never")
    write(scene, 0.2, seq.all_of(seq.signal("belt"), seq.signal("never")), name="a")
    write(scene, seq.signal("belt", False), name="b")
    write(scene, 1.0, name="just_in_time")
    with pytest.raises(bt.SequenceTimeout) as error:
        scene.simulate_sequences(scene.sequence_names, max_duration=1.0)
    _, a, b = str(error.value).splitlines()
    assert "'s1' (/World/Programs/a/s1) since t = 0.2 s" in a
    assert 'signal("never") did not hold' in a
    assert b.endswith('waiting for signal("belt", False)')


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (seq.start("blet"), "no device named 'blet'; did you mean 'belt'"),
        (seq.set_signal("belt"), "read-only"),
        (seq.motion("go"), "no motion named 'go'"),
        (seq.attach("box"), "no robot"),
        (seq.detach("bxo"), "'bxo'.*'box'"),
    ],
)
def test_a_wrong_name_is_refused_before_the_first_tick(action, cause):
    scene = belt_scene()
    write(scene, 1e6, ([action], None))
    with pytest.raises(bt.BotrailError, match=f"/World/Programs/main/s1.*{cause}"):
        scene.open_rollout(["main"])
