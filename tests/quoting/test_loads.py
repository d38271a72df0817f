"""What the requirements and the bill of materials say of tools, belts and workpieces."""

import pytest
from builders import cube
from quoted_cells import ROOT

import botrail_usd as bt
from botrail_usd import parts, seq, tools


def arm():
    return bt.Robot.from_usd(ROOT / "stages" / "parts" / "large_arm.usda")


def required(scene, name="arm"):
    return {row["key"]: row["required"] for row in scene.requirements() if row["name"] == name}


def holding(robot):
    scene = bt.Scene(robot, name="arm")
    parts.case(scene, "case", (0.4, 0.3, 0.2), 8, (1, 0, 0))
    scene.sequence("main").step("grip", [seq.attach("case")])
    return scene


def test_the_wrists_moment_and_inertia_are_those_of_the_tool_and_the_part():
    bare = required(holding(arm()))
    scene = bt.Scene(arm(), name="arm")
    lever = scene.link_pose("wrist")[0][2] - scene.link_pose("tool0")[0][2] + 0.1
    assert bare["payload_kg"] == 8
    assert bare["wrist_moment_nm"] == pytest.approx(8 * 9.81 * lever, rel=1e-4)
    assert bare["wrist_inertia_kgm2"] == pytest.approx(8 * lever**2 + 8 * (0.4**2 + 0.2**2) / 12, rel=1e-4)
    assert bare["flange_inertia_kgm2"] == pytest.approx(8 * (0.4**2 + 0.3**2) / 12, rel=1e-4)
    aside = required(holding(arm().attach_tool(tools.vacuum(mass=9), offset_position=(0.2, 0, 0))))
    assert aside["payload_kg"] == 17
    assert aside["flange_moment_nm"] == pytest.approx(17 * 9.81 * 0.2, rel=1e-4)


def test_tools_on_tools_all_count_and_a_stated_mass_replaces_the_models():
    scene = holding(arm().attach_tool(tools.vacuum(mass=2)).attach_tool(tools.parallel(mass=3)))
    assert required(scene)["payload_kg"] == pytest.approx(13)
    scene.stage.GetPrimAtPath("/World/Robots/arm/parallel").GetAttribute("botrail:spec:mass_kg").Set(5)
    assert required(scene)["payload_kg"] == pytest.approx(15)


def test_an_arm_on_another_robot_is_no_payload_of_itself():
    scene = holding(arm().attach_tool(arm(), prefix="top_").attach_tool(tools.vacuum(mass=2)))
    assert required(scene)["payload_kg"] == pytest.approx(10)


@pytest.mark.parametrize(("frame", "height", "payload"), [("case", 0.1, 10), ("pallet/top", 0.0, 27)])
def test_a_pallet_counts_only_if_the_hand_comes_to_it(frame, height, payload):
    scene = bt.Scene(arm().attach_tool(tools.vacuum(mass=2)), name="arm")
    parts.pallet(scene, "pallet", "EUR", (1.2, 0, 0))
    parts.case(scene, "case", (0.4, 0.3, 0.2), 8, (1.5, 0, 0.144))
    scene.sequence("main").pick("take", frame, (0, 0, height))
    assert required(scene)["payload_kg"] == pytest.approx(payload)


@pytest.mark.parametrize(("count", "lanes", "load"), [(3, 1, 15), (50, 1, 40), (50, 2, 80)])
def test_a_belts_load_is_what_fits_on_it(count, lanes, load):
    """Seven cubes of 0.3 m are shorter than 2.2 m, and one more can have its middle on the belt."""
    scene = bt.Scene()
    parts.conveyor(scene, "in", (2.2, 0.8, 0.7))
    for lane in range(lanes):
        scene.add_frame(f"lane{lane}", (0, 0.4 * lane - 0.2, 0.7))
        parts.case_feeder(scene, f"feed{lane}", (0.3, 0.3, 0.3), 5, count, f"lane{lane}", interval=1)
    assert required(scene, "in/belt")["load_kg"] == load


def test_a_stack_and_what_crosses_a_gap_are_a_belts_load():
    scene = bt.Scene()
    parts.conveyor(scene, "first", (2, 1, 0.4))
    parts.conveyor(scene, "second", (2, 1, 0.4), (2.03, 0, 0))
    parts.pallet(scene, "pallet", "EUR", (1, 0, 0.4))
    for level in range(4):
        parts.case(scene, f"case{level}", (0.6, 0.4, 0.3), 50, (1, 0, 0.544 + 0.3 * level))
    assert [required(scene, f"{name}/belt")["load_kg"] for name in ("first", "second")] == [225, 225]


def test_a_tray_that_is_attached_counts_with_its_parts():
    scene = bt.Scene(arm(), name="arm")
    parts.tray(scene, "kit", (2, 2), (0.05, 0.05, 0.02), (1.4, 0, 0), filled=True, part_mass=12, mass=3)
    scene.sequence("main").step("grip", [seq.attach("kit/tray")])
    assert required(scene)["payload_kg"] == pytest.approx(51)


def test_what_is_mounted_beside_the_tool_has_its_moment():
    scene = bt.Scene(arm().attach_tool(tools.vacuum()), name="arm")
    scene.add_camera("camera", position=(0.4, 0, 0), robot="arm", link="tcp")
    scene.set_part("camera", mass_kg=5)
    assert required(scene)["flange_moment_nm"] == pytest.approx(5 * 9.81 * 0.4, rel=1e-4)
    x, y, z = scene.link_pose("tcp")[0]
    cube(scene, "spindle", (x, y + 0.2, z), mass=20)
    scene.set_part("camera", mass_kg=1e-6)
    scene.attach("spindle")
    assert required(scene)["flange_moment_nm"] == pytest.approx(20 * 9.81 * 0.2, rel=1e-4)


def test_the_bill_keeps_kinds_and_unnamed_axes_apart():
    scene = bt.Scene()
    for name, stroke in (("door", 0.8), ("clamp", 0.02)):
        cube(scene, f"{name}_leaf", (stroke * 9, 0, 0.05))
        scene.add_linear_axis(name, [f"{name}_leaf"], (0, 0, 1), 0.1, (0, stroke))
    parts.case(scene, "case", (0.4, 0.3, 0.2), 8, (0, 2, 0))
    parts.pallet(scene, "pallet", "EUR", (0, 4, 0))
    scene.add_camera("overview", (3, 3, 3), look_at=(0, 0, 0))
    scene.add_camera("inspect", (0, 2, 2), look_at=(0, 2, 0))
    scene.add_vision_sensor("seen", camera="inspect")
    assert [(line["kind"], *line["names"]) for line in scene.bom()] == [
        ("equipment", "door"),
        ("equipment", "clamp"),
        ("workpiece", "case"),
        ("carrier", "pallet"),
        ("viewpoint", "overview"),
        ("equipment", "inspect"),
    ]
