import pytest
from builders import above, arm_only, arm_scene, bake, belt_scene, cube, where, write

import botrail_usd as bt
from botrail_usd import seq


def blinking():
    """`lamp` starts on, and goes off at 1 and 3 s, and on at 2 and 4 s."""
    scene = bt.Scene()
    scene.define_signal("lamp", initial=True)
    loop = scene.sequence("blink").repeat(2)
    loop.step("on", transition=seq.elapsed(1)).step("off", [seq.set_signal("lamp", False)], seq.elapsed(1))
    loop.step("light", [seq.set_signal("lamp")])
    return scene


def test_each_edge_ends_one_step():
    scene = blinking()
    write(scene, seq.rising("lamp"), seq.rising("lamp"), name="rises")
    write(scene, 1.5, seq.falling("lamp"), name="falls")
    timeline = scene.simulate_sequences(["falls", "blink", "rises"])
    assert [timeline.step_span(name).end for name in ("rises/s0", "rises/s1", "falls/s1")] == pytest.approx(
        [2, 4, 3.01]
    )
    assert [span.start for span in timeline.step_spans if span.name == "blink/off"] == [1.0, 3.0]


def test_a_selection_takes_the_first_branch_that_holds_and_joins_again():
    scene = blinking()
    loop = scene.sequence("sort").repeat(2, name="twice")
    choice = loop.select("look")
    choice.when(seq.signal("lamp")).step("good", transition=seq.elapsed(1.5))
    choice.otherwise().step("bad", transition=seq.elapsed(0.1)).step("scrap")
    loop.step("next")
    waiting = scene.sequence("wait").select("either")
    waiting.when(seq.elapsed(9)).step("timed_out")
    waiting.when(seq.falling("lamp")).step("fell")
    spans = scene.simulate_sequences(["blink", "sort", "wait"]).step_spans
    taken = [name.removeprefix("sort/") for name, _, _ in spans if name.startswith("sort/")]
    assert taken == ["look", "good", "next", "look", "bad", "scrap", "next"]
    assert spans[-2:] == [("wait/either", 0.0, 1.0), ("wait/fell", 1.0, 1.0)]
    with pytest.raises(bt.BotrailError, match="after otherwise"):
        choice.when(seq.otherwise())


@pytest.mark.parametrize("times", [3, 2**31 - 1])
def test_a_loop_that_takes_no_time_is_refused(times):
    scene = blinking()
    scene.sequence("main").repeat(times, name="spin").step("pass", transition=seq.signal("lamp"))
    with pytest.raises(bt.BotrailError, match=r"/World/Programs/main/spin.*takes no time"):
        scene.simulate_sequence("main")


@pytest.mark.parametrize(
    ("actions", "what"),
    [
        ((seq.start("belt"), seq.set_speed("belt", 1)), "device 'belt'"),
        ((seq.set_signal("flag"), seq.set_signal("flag", False)), "signal 'flag'"),
        ((seq.motion("home"), seq.attach("box")), "robot 'panda'"),
    ],
)
def test_everything_written_has_one_owner(actions, what):
    scene = belt_scene()
    scene.add_robot(arm_scene().robot, base_position=(0, 3, 0))
    scene.define_signal("flag")
    scene.add_segment("home")
    for name, action in zip("ab", actions, strict=True):
        write(scene, 1e6, ([action], None), name=name)
    with pytest.raises(bt.BotrailError, match=f"{what} is written by two programs, 'a' .* and 'b'"):
        scene.open_rollout(["a", "b"])
    assert not scene.open_rollout(["a"]).finished


def two_arms():
    scene = arm_scene()
    scene.set_joint_positions({"panda_joint1": 1.5})
    scene.add_robot(scene.robot, "other", base_position=(0.9, 0, 0), base_quaternion=(0, 0, 1, 0))
    return scene


def swing(robot, angle):
    return seq.ramp({"panda_joint1": angle}, 1.0, robot=robot)


def test_robots_that_meet_are_an_error():
    with pytest.raises(bt.RobotCollision, match=r"'panda/\w+' and 'other/\w+' collide at t = 0\.\d+ s"):
        bake(two_arms(), ([swing("panda", 0.0), swing("other", 0.0)], None))


def test_robot_done_and_utilisation():
    scene = two_arms()
    write(scene, ([swing("panda", 0.0)], None), ([swing("panda", 1.5)], None), name="a")
    write(scene, seq.robot_done("panda"), ([swing("other", 0.0)], None), 1.0, name="b")
    timeline = scene.simulate_sequences(["a", "b"])
    assert (timeline.robot_busy("panda"), timeline.robot_busy("other")) == ([(0.0, 2.0)], [(2.0, 3.0)])
    assert (timeline.utilization("panda"), timeline.utilization("other")) == (0.5, 0.25)


def suction_scene(gap):
    scene = arm_scene(base=(0, 0, 0))
    scene.set_joint_positions(above(0.5, 0, 0.2 + gap))
    scene.add_suction_gripper("cup", reach=0.01)
    scene.add_box("table", (0.3, 0.3, 0.16), (0.5, 0, 0.08))
    scene.set_part("table", category="structure.table")
    return scene


@pytest.mark.parametrize(("gap", "holds"), [(0.005, True), (0.05, False)])
def test_a_cup_holds_what_is_within_reach(gap, holds):
    scene = suction_scene(gap)
    cube(scene, "part", (0.5, 0, 0.18), side=0.04)
    timeline = bake(
        scene, ([seq.start("cup"), seq.ramp(arm_only(above(0.5, 0, 0.3 + gap)), 1)], None), ([seq.stop("cup")], 1)
    )
    assert timeline.signal("cup/holding").high_spans() == [(0.0, 1.0)] * holds
    assert where(timeline, "part")[2] == pytest.approx(0.18 + 0.1 * holds)


def test_a_loop_empties_a_feeder_without_naming_its_parts():
    scene = suction_scene(0.005)
    pool = [f"part{i}" for i in range(3)]
    for i, name in enumerate(pool):
        cube(scene, name, (i, 5, 0), side=0.04)
    scene.add_source("feeder", pool, park=(0, 5, 0), pitch=(1, 0, 0), position=(0.5, 0, 0.18))
    scene.add_conveyor("out", (0, 2, 0.18), (0.2, 3.2, 0.1), (0, 0.1, 0))
    loop = scene.sequence("main").repeat(3)
    loop.step("take", [seq.start("feeder"), seq.start("cup")], seq.signal("cup/holding"))
    loop.step("over", [seq.ramp({"panda_joint1": scene.joint_positions[0] + 1.5708}, 0.5)])
    loop.step("back", [seq.stop("cup"), seq.ramp({"panda_joint1": scene.joint_positions[0]}, 0.49)])
    timeline = scene.simulate_sequence("main")
    assert [where(timeline, name)[1] for name in pool] == pytest.approx([0.749, 0.649, 0.549], abs=1e-4)


def test_a_step_needs_its_program_only_where_two_have_one_of_that_name():
    scene = bt.Scene()
    write(scene, 1.0, name="a")
    write(scene, 1.0, 2.0, name="b")
    timeline = scene.simulate_sequences(["a", "b"])
    assert timeline.step_span("s1") == timeline.step_span("b/s1")
    with pytest.raises(bt.BotrailError, match="'a/s0' or 'b/s0'"):
        timeline.step_span("s0")
