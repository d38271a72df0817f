import numpy as np
import pytest
import trimesh
from builders import arm_scene, bake, belt_scene, cube, where, write
from pxr import Usd, UsdPhysics

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.folding.build_units import fold_units
from botrail_usd.folding.masses import unit_inertial


def row_of(scene, *names):
    for index, name in enumerate(names):
        cube(scene, name, (1 + 0.2 * index, 0, 0.05))
    return scene


def units(scene, **options):
    rows = scene.physics_plan(bt.Physics(**{"world": True, **options})).rows
    return {row["name"]: (row["kind"], row["members"]) for row in rows if row["kind"] in ("fixed", "dynamic")}


def test_folders_root_nothing_and_parts_and_components_do():
    scene = row_of(bt.Scene(), "loose/a", "loose/b", "kit/a", "kit/deep/b", "asset/a", "asset/b")
    scene.set_part("kit", model="K-1")
    Usd.ModelAPI(scene.prim("asset")).SetKind("component")
    assert units(scene) == {
        "asset": ("dynamic", ["asset/a", "asset/b"]),
        "kit": ("dynamic", ["kit/a", "kit/deep/b"]),
        "loose/a": ("dynamic", ["loose/a"]),
        "loose/b": ("dynamic", ["loose/b"]),
    }


def test_equipment_keeps_its_pinned_parts_and_not_its_goods():
    scene = row_of(bt.Scene(), "line/frame", "line/motor", "line/carton")
    for name, category in (("line", "conveyor"), ("line/motor", "motor"), ("line/carton", "carton")):
        scene.set_part(name, category=category)
    assert units(scene) == {
        "line": ("fixed", ["line/frame", "line/motor"]),
        "line/carton": ("dynamic", ["line/carton"]),
    }
    assert units(scene, anchored=False)["line"][0] == "dynamic"


def test_what_a_program_picks_alone_or_together():
    scene = row_of(arm_scene(), "stack/a", "stack/b", "stack/c", "set/x", "set/y", "p", "q")
    scene.set_part("stack", category="pallet")
    write(scene, ([seq.attach("stack/c")], 0), ([seq.attach("set/x"), seq.attach("set/y")], 0))
    write(scene, ([seq.attach("p"), seq.attach("q")], 0), ([seq.detach("p")], 0), ([seq.detach("q")], 0), name="other")
    assert {name: members for name, (_, members) in units(scene).items()} == {
        "stack": ["stack/a", "stack/b"],
        "stack/c": ["stack/c"],
        "set": ["set/x", "set/y"],
        "p": ["p"],
        "q": ["q"],
    }


def test_usd_physics_is_taken_as_it_is():
    scene = row_of(bt.Scene(), "static", "kinematic", "a", "b", "shelled/core", "shelled/skin")
    UsdPhysics.CollisionAPI.Apply(scene.prim("static"))
    UsdPhysics.RigidBodyAPI.Apply(scene.prim("kinematic")).CreateKinematicEnabledAttr(True)
    UsdPhysics.CollisionAPI.Apply(scene.prim("shelled/core"))
    for name in ("a", "b", "shelled"):
        scene.set_physics(name, dynamic=True)
    joint = UsdPhysics.FixedJoint.Define(scene.stage, "/World/weld")
    joint.CreateBody0Rel().SetTargets(["/World/a"])
    joint.CreateBody1Rel().SetTargets(["/World/b"])
    found = units(scene, anchored=False)
    assert (found["static"][0], found["kinematic"][0], found["a"]) == ("fixed", "fixed", ("dynamic", ["a", "b"]))
    assert next(row for row in scene.physics_plan().rows if row["name"] == "shelled")["mass_kg"] == pytest.approx(1.0)


def test_set_physics_overrides_a_row_either_way():
    scene = row_of(bt.Scene(), "rack")
    scene.set_part("rack", category="rack")
    for dynamic in (True, False, True):
        scene.set_physics("rack", dynamic=dynamic)
        assert units(scene)["rack"][0] == units(scene, world=False)["rack"][0] == ("dynamic" if dynamic else "fixed")


def test_a_compound_has_its_true_centre_and_inertia():
    scene = bt.Scene()
    cube(scene, "bar/heavy", (0, 0, 0), mass=3.0)
    cube(scene, "bar/light", (1, 0, 0))
    scene.set_part("bar", mass_kg=8.0)
    fold = fold_units(scene._document.reader.cell)
    inertial = unit_inertial(fold.cell.tree, fold.units[0])
    own = 8.0 * 0.1**2 / 6
    assert inertial.mass == pytest.approx(8.0)
    assert fold.units[0].pose[:3] + inertial.centre == pytest.approx((0.25, 0, 0))
    assert inertial.inertia == pytest.approx(np.diag([own, *[own + 6 * 0.25**2 + 2 * 0.75**2] * 2]))


def test_markdown_keeps_names_as_text():
    scene = row_of(bt.Scene(), "a|b <i>")
    assert "| a\\|b \\<i\\> | dynamic | 1 | 1.00 | loose geometry |" in scene.physics_plan().to_markdown()


def test_a_belt_finds_its_bed_between_the_rails_of_one_mesh(tmp_path, world):
    parts = [((6, 0.4, 0.1), (2, 0, 0.45)), ((6, 0.02, 0.2), (2, 0.21, 0.5)), ((6, 0.02, 0.2), (2, -0.21, 0.5))]
    trimesh.util.concatenate([trimesh.creation.box(size).apply_translation(at) for size, at in parts]).export(
        tmp_path / "c.stl"
    )
    scene = belt_scene()
    scene.remove_obstacle("bed")
    scene.add_mesh("bed", tmp_path / "c.stl")
    scene.set_part("bed", category="conveyor")
    assert where(bake(scene, 2.0, physics=world()), "box") == pytest.approx((0.975, 0, 0.55), abs=0.01)


def test_a_belt_on_nothing_or_on_something_loose_is_a_warning(world):
    scene = belt_scene()
    assert scene.physics_plan().warnings == []
    scene.remove_part("bed")
    assert "lies on bed, which is loose" in scene.physics_plan().warnings[0]
    assert where(bake(scene, 1.0, physics=world(ground=0.4)), "bed") == pytest.approx((2, 0, 0.45), abs=0.001)
    scene.remove_obstacle("bed")
    assert "nothing under it" in scene.physics_plan().warnings[0]


def test_a_pallet_attached_board_by_board_with_its_case_is_still_the_pallet():
    scene = row_of(arm_scene(), "case", "pallet/a", "pallet/b")
    scene.set_part("pallet", category="pallet", mass_kg=20.0)
    lift = [*map(seq.attach, scene.obstacle_names), seq.ramp({"panda_joint1": np.pi / 2}, 1.0)]
    assert where(
        bake(scene, (lift, None), (list(map(seq.detach, scene.obstacle_names)), 0.1)), "pallet"
    ) == pytest.approx((0, 1.3, 0.05))
    [row] = [row for row in scene.physics_plan().rows if row["kind"] == "dynamic"]
    assert (row["name"], row["members"]) == ("pallet", ["case", "pallet/a", "pallet/b"])
    assert row["mass_kg"] == pytest.approx(21.0)


@pytest.mark.parametrize("bare_chassis", [False, True])
def test_a_device_moves_a_part_that_is_made_of_rigid_bodies(bare_chassis):
    scene = row_of(bt.Scene(), "agv/chassis", "agv/wheel")
    scene.set_part("agv", category="vehicle.amr")
    for name in scene.obstacle_names[bare_chassis:]:
        UsdPhysics.RigidBodyAPI.Apply(scene.prim(name)).CreateKinematicEnabledAttr(bare_chassis)
    scene.add_linear_axis("slide", ["agv"], (0, 1, 0), 1.0, (0, 1))
    timeline = bake(scene, ([seq.move_to("slide", 1)], 1.0))
    assert [where(timeline, name)[1] for name in ("agv", *scene.obstacle_names)] == pytest.approx([1, 1, 1])


def test_declaring_a_unit_dynamic_outranks_walkable_and_fixed_pieces():
    scene = row_of(bt.Scene(), "platform", "cart/base", "cart/post")
    scene.set_obstacle_walkable("platform")
    scene.set_physics("cart/post", dynamic=False)
    for name in ("platform", "cart"):
        scene.set_physics(name, dynamic=True)
    assert units(scene) == {"platform": ("dynamic", ["platform"]), "cart": ("dynamic", ["cart/base", "cart/post"])}
