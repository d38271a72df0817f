"""`live.fire` and `live.holds`: the caller as a controller."""

import pytest
from builders import HOME, above, arm_only, arm_scene, belt_scene, cube, tracked_pick, write

import botrail_usd as bt
from botrail_usd import seq


@pytest.fixture(params=["kinematic", "physical"])
def physics(request, declared):
    return declared() if request.param == "physical" else None


def door_scene():
    scene = belt_scene(running=False)
    cube(scene, "panel", (0, 2, 0.05))
    scene.add_linear_axis("door", ["panel"], (0, 0, 1), speed=0.4, range=(0, 0.6), stops={"shut": 0, "open": 0.6})
    scene.add_beam_sensor("eye", (1, -1, 0.55), (1, 1, 0.55))
    scene.define_signal("lamp")
    return scene


def play(live, steps):
    """Runs steps as a program does."""
    for actions, transition in steps:
        for action in actions:
            live.fire(action)
        while not live.holds(transition):
            assert live.t < 30
            live.tick()


def test_python_runs_devices_as_a_program_does(physics):
    steps = [
        ([seq.set_speed("belt", 0.25), seq.start("belt")], seq.rising("eye")),
        ([seq.move_to("door", "open"), seq.set_signal("lamp")], seq.all_of(seq.signal("door/open"), seq.elapsed(2))),
        ([seq.stop("belt"), seq.advance("belt", 0.3)], seq.device_done("belt")),
    ]
    scene = door_scene()
    write(scene, *steps)
    baked = scene.simulate_sequence("main", physics=physics)
    with scene.open_rollout([], physics=physics) as live:
        play(live, steps)
        timeline = live.finish()
    assert timeline.duration == baked.cycle_time == pytest.approx(3.8 + 2 + 1.2, abs=0.02)
    assert timeline.object_pose("box", 7) == baked.object_pose("box", 7)
    for name in baked.signal_names:
        assert timeline.signal(name).edges == baked.signal(name).edges


def test_python_picks_a_moving_part_that_no_program_names(physics):
    scene = tracked_pick()
    scene.remove_sequence("main")
    wait, grip = above(0.52, -0.25, 0.26), above(0.52, -0.25, 0.142)
    with scene.open_rollout([], physics=physics) as live:
        play(
            live,
            [
                ([seq.start("belt"), seq.motion("to_belt")], seq.all_of(seq.done(), seq.signal("eye"))),
                ([seq.track("carton"), seq.ramp(arm_only(grip), 0.7)], seq.done()),
                ([seq.attach("carton"), seq.ramp(arm_only(wait), 0.7)], seq.robot_done("panda")),
                ([seq.untrack(), seq.motion("to_table")], seq.done()),
                ([seq.detach("carton")], seq.elapsed(0.5)),
            ],
        )
        assert live.object_pose("carton")[0] == pytest.approx((-0.12, 0.5, 0.12), abs=0.015)


def test_a_fired_axis_is_checked_against_the_robot():
    scene = arm_scene()
    cube(scene, "ram", (1, 0, 0.3))
    scene.add_linear_axis("press", ["ram"], (-1, 0, 0), speed=1, range=(0, 1))
    with scene.open_rollout([]) as live:
        live.fire(seq.move_to("press", 1))
        with pytest.raises(bt.DeviceCollision, match="press"):
            live.tick(100)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (seq.start("blet"), "belt"),
        (seq.start("door"), "a linear axis takes move_to"),
        (seq.move_to("door", "ajar"), "ajar"),
        (seq.set_signal("eye"), "eye"),
        (seq.ramp({"joint": 1}, 1), "no robot"),
        (seq.signal("eye"), "expected an action"),
        ("start", "expected an action"),
    ],
)
def test_a_refusal_names_its_cause_and_the_run_goes_on(action, message):
    with door_scene().open_rollout([]) as live:
        with pytest.raises(bt.BotrailError, match=message):
            live.fire(action)
        live.fire(seq.start("belt"))
        live.tick(100)
        assert live.object_pose("box")[0][0] == pytest.approx(0.5)


@pytest.mark.parametrize("condition", [seq.signal("nothing"), seq.any_of(seq.immediately(), seq.device_done("eye"))])
def test_a_condition_is_checked_whole(condition):
    with door_scene().open_rollout([]) as live, pytest.raises(bt.BotrailError, match=r"nothing|eye"):
        live.holds(condition)


def test_a_program_owns_its_device_until_it_ends():
    scene = door_scene()
    write(scene, ([seq.start("belt")], 1.0))
    with scene.open_rollout(["main"]) as live:
        with pytest.raises(bt.BotrailError, match="written by the program 'main'"):
            live.fire(seq.stop("belt"))
        live.fire(seq.move_to("door", "open"))
        live.tick(100)
        live.fire(seq.stop("belt"))
        assert not live.signal("belt")


def test_an_edge_holds_until_the_next_tick_call():
    with door_scene().open_rollout([]) as live:
        live.fire(seq.start("belt"))
        live.tick(300)
        assert [live.holds(seq.rising("eye")), live.holds(seq.falling("eye"))] == [True, True]
        assert live.holds(seq.rising("eye"))
        live.tick()
        assert not live.holds(seq.rising("eye"))


def test_a_plugin_fires_from_its_hook():
    class StopAtEye(bt.Plugin):
        def on_after_physics(self, live):
            if live.holds(seq.rising("eye")):
                live.fire(seq.stop("belt"))

    with door_scene().open_rollout([], plugins=[StopAtEye()]) as live:
        live.fire(seq.start("belt"))
        live.tick(400)
        assert live.object_pose("box")[0][0] == pytest.approx(0.95, abs=0.006)


HOOKS = ["io_handler", "on_before_physics", "on_after_physics", "responses_handler"]


@pytest.mark.parametrize("writes", HOOKS)
@pytest.mark.parametrize("reads", HOOKS)
def test_a_hook_sees_the_edge_that_another_wrote_exactly_once(reads, writes):
    seen = []
    reader, writer = bt.Plugin(), bt.Plugin()
    setattr(reader, reads, lambda live: seen.append(live.holds(seq.rising("lamp"))))
    setattr(writer, writes, lambda live: live.t > 0.05 and live.fire(seq.set_signal("lamp")))
    with door_scene().open_rollout([], plugins=[reader, writer]) as live:
        live.tick(20)
    assert (len(seen), sum(seen)) == (20, 1)


def test_a_motion_that_cannot_be_planned_does_not_power_the_robot(world):
    scene = arm_scene()
    scene.add_segment("down", above(0.6, 0.3, 0.1))
    cube(scene, "block", (0.6, 0.3, 0.1), side=0.2, dynamic=False)
    with scene.open_rollout([], physics=world()) as live:
        with pytest.raises(bt.PlanningError):
            live.fire(seq.motion("down"))
        live.tick(100)
        assert abs(live.joint_positions()[1] - HOME[1]) > 0.3


def test_a_refused_attach_does_not_let_the_robot_touch_the_part():
    scene = arm_scene()
    cube(scene, "group/ram", (0.5, 0, 0.2))
    cube(scene, "group/part", (0, 2, 0.05))
    scene.add_linear_axis("press", ["group/ram"], (0, 0, 1), speed=1, range=(0, 1))
    with scene.open_rollout([]) as live:
        live.fire(seq.attach("group/part"))
        live.tick()
        with pytest.raises(bt.BotrailError, match="held by 'panda' already"):
            live.fire(seq.attach("group"))
        live.fire(seq.ramp(arm_only(above(0.5, 0, 0.17)), 1.0))
        with pytest.raises(bt.DeviceCollision):
            live.tick(100)
