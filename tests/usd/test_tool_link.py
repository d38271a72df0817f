import pytest
from pxr import UsdGeom
from urdf_parts import joint, link, load, mimic, urdf

import botrail_usd as bt


def parallelogram(wrist_joints, end):
    """A crank on the upper arm and a rod on the forearm follow the elbow."""
    parts = [link(name) for name in ("base", "waist", "upper", "fore", "crank", "rod", end)]
    parts += [
        joint("j1", "base", "waist", axis="0 0 1"),
        joint("j2", "waist", "upper"),
        joint("to_crank", "upper", "crank", more=mimic("j3")),
        joint("j3", "upper", "fore", "0 0 1"),
        joint("to_rod", "fore", "rod", "-.3 0 0", more=mimic("j3", -1)),
    ]
    last = "fore"
    for index in range(wrist_joints):
        parts += [link(f"w{index}"), joint(f"jw{index}", last, f"w{index}", ".2 0 0")]
        last = f"w{index}"
    return urdf(*parts, joint("to_end", last, end, ".1 0 0", kind="fixed"))


@pytest.mark.parametrize(("wrist_joints", "end"), [(3, "tool0"), (3, "plate"), (1, "plate"), (0, "left_tool0")])
def test_a_parallelograms_rods_are_not_fingers(tmp_path, wrist_joints, end):
    assert load(tmp_path, parallelogram(wrist_joints, end)).tcp_link == end


def test_a_tool_is_bolted_to_the_end_of_a_parallelogram_arm(tmp_path):
    arm = load(tmp_path, parallelogram(3, "plate"))
    fingers = [joint("a", "palm", "left"), joint("b", "palm", "right", more=mimic("a", -1))]
    gripper = load(tmp_path, urdf(link("palm"), link("left"), link("right"), *fingers, name="gripper"))
    whole = arm.attach_tool(gripper)
    assert whole.tcp_link == "palm"
    assert whole.fk([0] * 7)[0] == pytest.approx((0.7, 0, 1))


def test_fingers_that_mimic_each_other_joint_by_joint_are_still_fingers(tmp_path):
    links = [link(name) for name in ("base", "palm", "a1", "a2", "b1", "b2")]
    joints = [
        joint("wrist", "base", "palm"),
        joint("ja1", "palm", "a1"),
        joint("ja2", "a1", "a2"),
        joint("jb1", "palm", "b1", more=mimic("ja1")),
        joint("jb2", "b1", "b2", more=mimic("ja2")),
    ]
    assert load(tmp_path, urdf(*links, *joints)).tcp_link == "palm"


def test_neither_of_two_arms_is_preferred(tmp_path):
    links = [link(name) for name in ("torso", "left_tool0", "right_tool0")]
    joints = [joint("l", "torso", "left_tool0"), joint("r", "torso", "right_tool0")]
    assert load(tmp_path, urdf(*links, *joints)).tcp_link == "torso"


@pytest.fixture
def scene(tmp_path):
    return bt.Scene(load(tmp_path, parallelogram(3, "tool0")))


def test_a_set_tool_link_is_saved_and_is_what_goals_mean(scene, tmp_path):
    scene.set_tool_link("w2")
    scene.save(tmp_path / "cell.usda")
    opened = bt.Scene.open(tmp_path / "cell.usda")
    assert opened.robot.tcp_link == "w2"
    opened.add_segment("m", position=(0.5, 0, 1), quaternion=(0, 0, 0, 1))
    opened.sequence("main").step("go", [bt.seq.motion("m")])
    timeline = opened.simulate_sequence("main")
    assert timeline.link_pose("w2", timeline.duration)[0] == pytest.approx((0.5, 0, 1), abs=1e-4)


def test_one_station_of_a_line_gets_its_own_tool_link(scene, tmp_path):
    scene.save(tmp_path / "station.usda")
    station = (tmp_path / "station.usda").read_bytes()
    line = bt.Scene()
    for name in ("one", "two"):
        line.load_usd(tmp_path / "station.usda", name)
    line.set_tool_link("two/bot/fore")
    line.save(tmp_path / "line.usda")
    opened = bt.Scene.open(tmp_path / "line.usda")
    assert [opened.robot_of(name).tcp_link for name in ("one/bot", "two/bot")] == ["tool0", "fore"]
    assert (tmp_path / "station.usda").read_bytes() == station


def test_a_plain_frame_can_be_the_tool_link(scene):
    UsdGeom.Xform.Define(scene.stage, "/World/Robots/bot/tool0/nozzle").AddTranslateOp().Set((0.25, 0, 0))
    scene.set_tool_link("nozzle", robot="bot")
    assert scene.robot.fk([0] * 6)[0] == pytest.approx((0.95, 0, 1))
    scene.add_box("part", (0.1, 0.1, 0.1), (1, 0, 1))
    scene.attach("part")
    with pytest.raises(bt.BotrailError, match=r"part is mounted on the frame .*nozzle"):
        scene.set_tool_link("tool0")
    scene.detach("part")
    scene.set_tool_link("tool0")
    assert "nozzle" not in scene.robot.link_names


@pytest.mark.parametrize(("name", "message"), [("tol0", "did you mean 'tool0'"), (3, "must be a name")])
def test_a_bad_tool_link_changes_nothing(scene, name, message):
    with pytest.raises(bt.BotrailError, match=f"set_tool_link: .*{message}"):
        scene.set_tool_link(name)
    assert scene.robot.tcp_link == "tool0"


def test_a_plain_frame_stays_the_tool_link_in_an_export(tmp_path):
    scene = bt.Scene(load(tmp_path, parallelogram(3, "tool0")))
    [end] = (prim for prim in scene.stage.Traverse() if prim.GetName() == "tool0" and prim.IsA(UsdGeom.Xform))
    UsdGeom.Xform.Define(scene.stage, end.GetPath().AppendChild("tip")).AddTranslateOp().Set((0, 0, 0.2))
    scene.set_tool_link("tip")
    scene.export_usd(tmp_path / "out.usda")
    again = bt.Scene.open(tmp_path / "out.usda")
    assert again.robot.tcp_link == "tip"
    assert again.link_pose("tip")[0] == pytest.approx(scene.link_pose("tip")[0], abs=1e-6)
