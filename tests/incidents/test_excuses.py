"""What excuses one contact excuses no crash: floors, overlaps at the start, sunk parts and robots without power."""

import pytest
from builders import bake, cube
from gantries import fence, found, over_a_blank, ramp
from urdf_parts import joint, link, load, urdf

import botrail_usd as bt
from botrail_usd import seq


def slide(device, to):
    return [seq.move_to(device, to)], seq.device_done(device)


@pytest.mark.parametrize(("top", "crashes"), [(0.05, False), (1.0, True)])
def test_a_vehicle_drives_on_a_floor_and_not_into_it(top, crashes):
    scene = bt.Scene()
    scene.add_box("cart", (0.6, 0.4, 0.2), (0, 0, 0.1))
    scene.add_box("dock", (2, 2, top), (2.5, 0, top / 2))
    scene.set_obstacle_walkable("dock")
    scene.add_vehicle("agv", ["cart"], [(0, 0), (3, 0)], {"home": 0, "dock": 1})
    timeline = bake(scene, ([seq.goto("agv", "dock")], seq.device_done("agv")))
    assert found(timeline) == [("collision", "cart", "dock")] * crashes


@pytest.mark.parametrize(("to", "crashes"), [(-0.5, False), (0.8, True)])
def test_a_ram_that_starts_in_a_wall_may_come_back_and_go_no_further(to, crashes):
    scene = bt.Scene()
    scene.add_box("ram", (0.3, 0.1, 0.1), (0, 0, 0.5))
    scene.add_linear_axis("x", ["ram"], (1, 0, 0), 0.5, (-1, 1))
    fence(scene, "wall", (0.2, 1, 1), (0.235, 0, 0.5))
    assert set(found(bake(scene, slide("x", to), slide("x", 0)))) == set([("collision", "ram", "wall")] * crashes)


@pytest.mark.parametrize(("speed", "crashes"), [(-0.5, False), (0.5, True)])
def test_a_part_that_starts_deep_in_a_wall_may_only_leave_it(speed, crashes):
    scene = bt.Scene()
    cube(scene, "case", (0, 0, 0.1), side=0.2, dynamic=True)
    fence(scene, "wall", (0.4, 1, 1), (0.27, 0, 0.3))
    scene.add_conveyor("belt", (0, 0, 0.1), (4, 0.4, 0.2), (speed, 0, 0))
    assert found(bake(scene, 1.0)) == [("collision", "case", "wall")] * crashes


def test_a_flat_part_is_fed_into_another():
    scene = bt.Scene()
    for name in ("a", "b"):
        scene.add_box(name, (0.2, 0.2, 0.008), (0, 0, -1))
    scene.add_source("feeder", ["a", "b"], (0, 0, -1), (0, 0, 0.5), interval=0.5, running=True)
    assert found(bake(scene, 1.0)) == [("collision", "b", "a")]


def test_a_sunk_part_rides_onto_the_next_bed_and_still_clips_a_post():
    scene = bt.Scene()
    fence(scene, "first_bed", (1, 0.5, 0.1), (0, 0, 0.45))
    fence(scene, "second_bed", (2, 0.5, 0.1), (1.5, 0, 0.45))
    cube(scene, "case", (0, 0, 0.585), side=0.2, dynamic=True)
    fence(scene, "post", (0.05, 0.05, 1), (1, 0.113, 0.5))
    scene.add_conveyor("belt", (1, 0, 0.6), (3, 0.5, 0.2), (0.5, 0, 0))
    assert found(bake(scene, 4.0)) == [("collision", "case", "post")]


def swing_arm(folder):
    base = link("base", ".2 .2 .2", "0 0 .1", 5)
    arm = link("arm", ".8 .08 .08", ".4 0 0", 2)
    return load(folder, urdf(base, arm, joint("j", "base", "arm", xyz="0 0 .5", axis="0 0 1")))


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_robot_swings_into_one_without_power(tmp_path, world, order):
    scene = bt.Scene()
    for name in order:
        scene.add_robot(swing_arm(tmp_path), name, (0, 0, 0) if name == "a" else (-0.5, 0.6, 0))
    timeline = bake(scene, ([seq.ramp({"j": 1.5}, 2.0, robot="a")], None), physics=world())
    assert found(timeline) == [("collision", "a/arm", "b/arm")]


def test_a_rail_drives_a_robot_without_power_into_a_post(tmp_path, world):
    scene = bt.Scene(swing_arm(tmp_path))
    scene.add_box("carriage", (0.3, 0.3, 0.1), (0, 0, 0.06))
    scene.add_linear_axis("rail", ["carriage"], (0, 1, 0), 0.5, (0, 2))
    scene.mount_robot("rail")
    fence(scene, "post", (0.1, 0.1, 1.5), (0.6, 1, 0.75))
    timeline = bake(scene, slide("rail", 2), physics=world())
    assert found(timeline)[0] == ("collision", "bot/arm", "post")
    assert {"bot/arm", "post"} in [{touch["a"], touch["b"]} for touch in timeline.contacts]


@pytest.mark.parametrize(
    ("axis", "size", "at"), [((0, 0, 1), (2, 2, 0.1), (0, 0, 1)), ((1, 0, 0), (0.05, 1, 0.1), (0.4, 0, 0.45))]
)
def test_a_device_carries_its_load_into_something(world, axis, size, at):
    scene = bt.Scene()
    scene.add_box("deck", (0.4, 0.4, 0.05), (0, 0, 0.3))
    cube(scene, "case", (0, 0, 0.425), side=0.2, dynamic=True, mass=1)
    scene.add_linear_axis("shuttle", ["deck"], axis, 0.2, (0, 0.5))
    fence(scene, "bar", size, at)
    (hit,) = bake(scene, slide("shuttle", 0.5), physics=world()).incidents
    assert (hit.kind, hit.a, hit.b) == ("collision", "case", "bar") and "moved by 'shuttle'" in hit.message


def test_a_deck_sets_its_load_down_on_a_stand(world):
    scene = bt.Scene()
    scene.add_box("deck", (0.2, 0.2, 0.05), (0, 0, 0.5))
    scene.add_box("pallet", (0.6, 0.6, 0.1), (0, 0, 0.575))
    scene.set_physics("pallet", dynamic=True, mass=5)
    for y in (-0.25, 0.25):
        fence(scene, f"stand_{y > 0}", (0.6, 0.1, 0.4), (0, y, 0.2))
    scene.add_linear_axis("hoist", ["deck"], (0, 0, 1), 0.2, (-0.3, 0))
    assert bake(scene, slide("hoist", -0.3), slide("hoist", 0), physics=world()).ok


@pytest.mark.parametrize("speed", [0.2, 0.5, 1.0])
def test_a_shut_gate_holds_a_case_back(world, speed):
    scene = bt.Scene()
    cube(scene, "case", (0, 0, 0.1), side=0.2, dynamic=True, mass=1)
    scene.add_box("leaf", (0.02, 0.6, 0.4), (0.5, 0, 0.21))
    scene.add_linear_axis("gate", ["leaf"], (0, 0, 1), 0.5, (0, 0.5))
    scene.add_conveyor("belt", (1, 0, 0.1), (3, 0.5, 0.2), (speed, 0, 0))
    assert bake(scene, 3.0, physics=world()).ok


def test_a_cup_that_misses_is_an_incident_unless_the_program_looks(tmp_path):
    def cycle(condition):
        scene = over_a_blank(tmp_path)
        scene.add_suction_gripper("cup")
        return bake(scene, ramp(z=0.17), ([seq.start("cup")], condition), ([seq.stop("cup")], 0.1))

    assert found(cycle(seq.elapsed(0.2))) == [("distant_grasp", "cup", None)]
    assert cycle(seq.any_of(seq.signal("cup/holding"), seq.elapsed(0.2))).ok


@pytest.mark.parametrize(("x", "is_distant"), [(0.34, False), (0.9, True)])
def test_each_part_of_a_group_must_be_at_the_hand_or_at_a_part_that_is(tmp_path, x, is_distant):
    scene = over_a_blank(tmp_path)
    for name, at in (("pair/a", 0.3), ("pair/b", x)):
        cube(scene, name, (at, 0, 0.12), side=0.04)
        scene.set_part(name, category="workpiece")
    timeline = bake(scene, ramp(x=0.3), ramp(z=0.14), ([seq.attach("pair")], 0.1), ([seq.detach("pair/a")], 0.1))
    assert [incident.kind for incident in timeline.incidents] == ["distant_grasp"] * is_distant
