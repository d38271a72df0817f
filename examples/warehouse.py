"""Two mobile robots share an aisle to bring pallets to a picker. `stages/warehouse.usda` is this cell by hand."""

from pathlib import Path

import botrail_usd as bt
from botrail_usd import seq

ARM = Path(__file__).parents[1] / "stages" / "parts" / "suction_arm.usda"
BLUE, WOOD, CARD = (0.06, 0.17, 0.38), (0.72, 0.54, 0.3), (0.55, 0.33, 0.14)
DOWN = (0.0, 1.0, 0.0, 0.0)
BAY_PITCH, BAY_Y, HOME_Y = 1.5, 1.4, 2.5
CARTON = (0.16, 0.16, 0.12)


def build(bays=2):
    """The aisle runs along +X from the picker. Robots serve the first two bays, and the others hold stock."""
    if bays < 2:
        raise ValueError(f"the two robots need a bay each, not {bays} in all")
    scene = bt.Scene()
    with scene.edit():
        length = BAY_PITCH * bays + 2.2
        scene.add_box("floor", (length, 4.4, 0.02), (length / 2 - 1.5, 1.0, -0.01), color=(0.42, 0.44, 0.46))
        scene.set_obstacle_walkable("floor")
        for index in range(bays):
            add_bay(scene, f"bay{index}", BAY_PITCH * (index + 1), stocked=index >= 2)
    add_amr(scene, "bay0", BAY_PITCH, other="bay1")
    add_amr(scene, "bay1", 2 * BAY_PITCH, other="bay0")
    add_picker(scene)
    return scene


def add_part(scene, name, category, size, position, color, **specs):
    scene.add_box(name, size, position, color=color)
    scene.set_part(name, category=category, **specs)


def add_bay(scene, bay, x, stocked):
    for side, offset in (("left", -0.36), ("right", 0.36)):
        add_part(scene, f"{bay}/{side}", "rack", (0.08, 0.8, 0.3), (x + offset, BAY_Y, 0.15), BLUE)
    add_part(scene, f"{bay}/pallet", "pallet", (0.8, 0.8, 0.08), (x, BAY_Y, 0.34), WOOD, mass_kg=10)
    for index in range(2 if stocked else 0):
        position = (x - 0.12 + 0.24 * index, BAY_Y, 0.44)
        add_part(scene, f"{bay}/carton{index}", "carton", CARTON, position, CARD, mass_kg=0.5)


def add_amr(scene, bay, x, other):
    amr, deck, claim, docked = (f"{bay}_{name}" for name in ("amr", "deck", "claim", "docked"))
    add_part(scene, f"{bay}/cart", "vehicle.amr", (0.5, 0.7, 0.22), (x, HOME_Y, 0.13), (0.02, 0.5, 0.5))
    add_part(scene, f"{bay}/platform", "vehicle.amr", (0.46, 0.6, 0.05), (x, HOME_Y, 0.265), (0.95, 0.72, 0.03))
    path = [(x, HOME_Y), (x, BAY_Y), (x, 0.0), (0.0, 0.0)]
    scene.add_vehicle(amr, [f"{bay}/cart"], path, {"home": 0, "bay": 1, "picker": 3}, speed=0.5, allow_reverse=True)
    # The tray carries the load in a kinematic bake. Under physics, contact and friction do.
    scene.add_linear_axis(
        deck,
        [f"{bay}/platform"],
        axis=(0, 0, 1),
        speed=0.1,
        range=(0.0, 0.06),
        stops={"down": 0.0, "up": 0.06},
        mount=amr,
        tray_position=(0.0, 0.0, 0.5),
        tray_size=(0.7, 0.7, 0.4),
    )
    scene.define_signal(claim)
    scene.define_signal(docked)

    arrived, in_position = seq.device_done(amr), seq.device_done(deck)
    haul = scene.sequence(f"{bay}_haul")
    haul.step("enter", [seq.goto(amr, "bay")], arrived)
    haul.step("lift", [seq.move_to(deck, "up")], in_position)
    # Programs take turns within a scan, so the two cannot both find the aisle free and claim it.
    haul.step("wait", transition=seq.signal(f"{other}_claim", False))
    haul.step("deliver", [seq.set_signal(claim), seq.goto(amr, "picker")], arrived)
    haul.step("dock", [seq.move_to(deck, "down")], in_position)
    haul.step("load", [seq.set_signal(docked)], seq.signal("loaded"))
    haul.step("undock", [seq.set_signal(docked, False), seq.move_to(deck, "up")], in_position)
    haul.step("store", [seq.goto(amr, "bay")], arrived)
    haul.step("lower", [seq.set_signal(claim, False), seq.move_to(deck, "down")], in_position)
    haul.step("leave", [seq.goto(amr, "home")], arrived)


def add_picker(scene):
    for side, y in (("left", 0.36), ("right", -0.36)):
        add_part(scene, f"dock/{side}", "rack", (0.8, 0.08, 0.3), (0.0, y, 0.15), BLUE)
    add_part(scene, "pedestal", "structure.pedestal", (0.3, 0.3, 0.4), (-0.75, 0.0, 0.2), BLUE)
    add_part(scene, "table", "structure.table", (0.3, 0.3, 0.4), (-0.75, -0.55, 0.2), (0.62, 0.65, 0.68))
    pool = [f"cartons/c{index}" for index in range(4)]
    for index, name in enumerate(pool):
        add_part(scene, name, "carton", CARTON, (-1.15, -0.55, 0.06 + 0.12 * index), CARD, mass_kg=0.5)
    scene.add_source("feeder", pool, park=(-1.15, -0.55, 0.06), pitch=(0.0, 0.0, 0.12), position=(-0.75, -0.55, 0.46))
    scene.add_robot(bt.Scene.open(ARM).robot, "picker", (-0.75, 0.0, 0.4))
    scene.add_suction_gripper("cup", watch=["cartons"])
    scene.add_zone_sensor("taken", (-0.2, 0.12, 0.42), (0.1, 0.1, 0.04), watch=["cartons"])
    scene.define_signal("loaded")

    over_feeder = (-0.75, -0.55, 0.7)
    scene.add_segment("to_feeder", position=over_feeder, quaternion=DOWN)
    scene.add_segment("down", kind="cartesian_line", position=(-0.75, -0.55, 0.524), quaternion=DOWN)
    for motion, y in (("to_first", 0.12), ("to_second", -0.12)):
        scene.add_segment(motion, kind="cartesian_line", position=over_feeder, quaternion=DOWN)
        scene.add_segment(motion, position=(-0.2, y, 0.7), quaternion=DOWN)
        scene.add_segment(motion, kind="cartesian_line", position=(-0.2, y, 0.507), quaternion=DOWN)

    docked = ("bay0_docked", "bay1_docked")
    pallets = scene.sequence("pick").step("start", [seq.motion("to_feeder")]).repeat(2, "pallets")
    pallets.step("wait", transition=seq.any_of(*map(seq.signal, docked)))
    cartons = pallets.repeat(2, "cartons")
    cartons.step("feed", [seq.start("feeder")], seq.device_done("feeder"))
    cartons.step("down", [seq.motion("down")])
    cartons.step("grip", [seq.start("cup")], seq.signal("cup/holding"))
    place = cartons.select("choose")
    place.when(seq.signal("taken")).step("place_second", [seq.motion("to_second")])
    place.otherwise().step("place_first", [seq.motion("to_first")])
    cartons.step("release", [seq.stop("cup")], seq.elapsed(0.2))
    cartons.step("back", [seq.motion("to_feeder")])
    pallets.step("report", [seq.set_signal("loaded")], seq.all_of(*(seq.signal(name, False) for name in docked)))
    pallets.step("reset", [seq.set_signal("loaded", False)])


if __name__ == "__main__":
    scene = build()
    timeline = scene.simulate_sequences(scene.sequence_names)
    print(f"two pallets in {timeline.cycle_time:.2f} s; the picker moves for {timeline.utilization():.0%} of that")
    for bay in ("bay0", "bay1"):
        driving, waiting = timeline.signal(f"{bay}_amr").high_total(), timeline.step_span(f"{bay}_haul/wait").duration
        print(f"{bay}: drives for {driving:.2f} s, and waits {waiting:.2f} s for the aisle")
