import math

import numpy as np
import pytest

import botrail_usd as bt

G = 9.81
BODY = '"PhysicsRigidBodyAPI", "PhysicsMassAPI", "PhysicsCollisionAPI"'


@pytest.fixture
def opened(tmp_path):
    def open_stage(*prims, metres=1):
        path = tmp_path / "stage.usda"
        head = f'#usda 1.0\n(\ndefaultPrim = "W"\nupAxis = "Z"\nmetersPerUnit = {metres}\n)\n'
        path.write_text(head + 'def Xform "W" {\n' + "\n".join(prims) + "\n}\n")
        return bt.Scene.open(path)

    return open_stage


def cube(name, at, size=0.1, schemas=BODY, more=""):
    mass = "float physics:mass = 1" if "Mass" in schemas else ""
    return f"""def Cube "{name}" (prepend apiSchemas = [{schemas}]) {{
        double size = {size}\n{mass}\n{more}
        double3 xformOp:translate = {tuple(at)}
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}"""


def static(name, at, size):
    return cube(name, at, size, '"PhysicsCollisionAPI"')


def joint(kind, first, second, at_first, at_second, *lines, axis="Y", schemas="", name="j"):
    ends = [f"rel physics:body{end} = </W/{body}>" for end, body in enumerate((first, second)) if body]
    ends += [f"point3f physics:localPos{end} = {tuple(at)}" for end, at in enumerate((at_first, at_second))]
    body = "\n".join([*ends, f'uniform token physics:axis = "{axis}"', *lines])
    applied = f"(prepend apiSchemas = [{schemas}])" if schemas else ""
    return f'def Physics{kind}Joint "{name}" {applied} {{\n{body}\n}}'


def limits(low, high):
    return f"float physics:lowerLimit = {low}\nfloat physics:upperLimit = {high}"


def drive(instance, **values):
    return "\n".join(f"float drive:{instance}:physics:{name} = {value}" for name, value in values.items())


def d6(*free):
    locked = [axis for axis in ("transX", "transY", "transZ", "rotX", "rotY", "rotZ") if axis not in free]
    lines = "\n".join(f"float limit:{a}:physics:low = 1\nfloat limit:{a}:physics:high = -1" for a in locked)
    return lines, ", ".join(f'"PhysicsLimitAPI:{axis}"' for axis in locked)


def group(name, members, filtered=(), more=""):
    def paths(names):
        return "[" + ", ".join(f"</W/{each}>" for each in names) + "]"

    return f"""def PhysicsCollisionGroup "{name}" {{
        rel collection:colliders:includes = {paths(members)}
        rel physics:filteredGroups = {paths(filtered)}\n{more}
    }}"""


def place(timeline, name, t):
    return np.array(timeline.object_pose(name, t)[0])


def period(timeline, name, until, rest=0.0, axis=0):
    times = np.arange(0.0, until, 0.01)
    x = np.array([place(timeline, name, t)[axis] for t in times]) - rest
    crossings = [times[i] + 0.01 * x[i] / (x[i] - x[i + 1]) for i in np.flatnonzero(x[:-1] * x[1:] < 0)]
    return crossings[2] - crossings[0]


@pytest.mark.parametrize("kind", ["Revolute", "Spherical", ""])
def test_a_pendulum_has_its_period(opened, world, kind):
    x, z = 0.5 * math.sin(0.1), 0.5 * math.cos(0.1)
    lines, schemas = ("", "") if kind else d6("rotY")
    scene = opened(cube("bob", (x, 0, 1 - z)), joint(kind, None, "bob", (0, 0, 1), (-x, 0, z), lines, schemas=schemas))
    timeline = scene.simulate_physics(2.0, physics=world())
    expected = math.tau * math.sqrt((0.25 + 0.01 / 6) / (G * 0.5)) * (1 + 0.01 / 16)
    assert period(timeline, "bob", 2.0) == pytest.approx(expected, rel=0.005)
    assert place(timeline, "bob", expected)[0] == pytest.approx(x, rel=0.03)


@pytest.mark.parametrize("swapped", [False, True])
def test_a_lid_falls_to_its_limit_through_what_it_is_hinged_to(opened, world, swapped):
    ends = ("lid", "post", (-0.3, 0, 0), (0, 0, 0)) if swapped else ("post", "lid", (0, 0, 0), (-0.3, 0, 0))
    hinge = joint("Revolute", *ends, limits(-30, 5) if swapped else limits(-5, 30))
    scene = opened(static("post", (0, 0, 1), 0.6), cube("lid", (0.3, 0, 1)), hinge)
    plan = scene.physics_plan(world())
    assert "revolute joint to post" in next(row["reason"] for row in plan.rows if row["name"] == "lid")
    assert not plan.warnings
    timeline = scene.simulate_physics(1.0, physics=world())
    assert place(timeline, "lid", 1.0) == pytest.approx((0.3 * math.cos(math.pi / 6), 0, 0.85), abs=1e-3)
    assert min(place(timeline, "lid", t)[2] for t in np.arange(0, 1, 0.01)) > 0.848


def test_a_drawer_in_centimetres_runs_at_its_drives_speed_to_its_stop(opened, world):
    lines = limits(0, 30), drive("linear", damping=1e5, targetVelocity=20)
    slide = joint("Prismatic", None, "d", (0, 0, 50), (0, 0, 0), *lines, axis="X", schemas='"PhysicsDriveAPI:linear"')
    timeline = opened(cube("d", (10, 0, 50), 10), slide, metres=0.01).simulate_physics(1.5, physics=world())
    assert place(timeline, "d", 0.5) == pytest.approx((0.2, 0, 0.5), abs=1e-3)
    assert place(timeline, "d", 1.5) == pytest.approx((0.3, 0, 0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("values", "drop"),
    [
        ({"stiffness": 100, "damping": 20}, G / 100),
        ({"stiffness": 2000, "damping": 200}, G / 2000),
        ({"damping": 200}, G / 200 * (1 - 1 / 200)),
        ({"damping": 1e6, "maxForce": G - 1}, 0.5),
    ],
)
def test_a_drive_yields_to_a_weight_as_its_gains_say(opened, world, values, drop):
    lines, schemas = drive("linear", **values), '"PhysicsDriveAPI:linear"'
    slide = joint("Prismatic", None, "w", (0, 0, 1), (0, 0, 0), lines, axis="Z", schemas=schemas)
    timeline = opened(cube("w", (0, 0, 1)), slide).simulate_physics(1.0, physics=world())
    assert 1 - place(timeline, "w", 1.0)[2] == pytest.approx(drop, rel=0.03)


def test_a_stiff_damper_holds_a_weight_at_arms_length(opened, world):
    lines, schemas = drive("angular", damping=1e4), '"PhysicsDriveAPI:angular"'
    scene = opened(
        cube("a", (0.3, 0, 1)), joint("Revolute", None, "a", (0, 0, 1), (-0.3, 0, 0), lines, schemas=schemas)
    )
    assert place(scene.simulate_physics(1.0, physics=world()), "a", 1.0) == pytest.approx((0.3, 0, 1), abs=1e-4)


def test_an_angular_drive_is_in_degrees(opened, world):
    lines = drive("angular", damping=100, targetVelocity=90)
    hinge = joint("Revolute", None, "a", (0, 0, 1), (-0.3, 0, 0), lines, axis="Z", schemas='"PhysicsDriveAPI:angular"')
    timeline = opened(cube("a", (0.3, 0, 1)), hinge).simulate_physics(1.0, physics=world())
    assert place(timeline, "a", 1.0) == pytest.approx((0, 0.3, 1), abs=3e-3)


def test_a_parallelogram_swings_as_one_pendulum(opened, world):
    x, z = 0.25 * math.sin(0.1), 0.25 * math.cos(0.1)
    prims = [cube("bar", (2 * x, 0, 1 - 2 * z))]
    for name, side in (("left", -0.3), ("right", 0.3)):
        prims += [
            cube(name, (side + x, 0, 1 - z)),
            joint("Revolute", None, name, (side, 0, 1), (-x, 0, z), name=f"{name}_top"),
            joint("Revolute", name, "bar", (x, 0, -z), (side, 0, 0), name=f"{name}_foot"),
        ]
    timeline = opened(*prims).simulate_physics(2.0, physics=world())
    expected = math.tau * math.sqrt((0.25 + 2 * (0.0625 + 0.01 / 6)) / G)
    assert period(timeline, "bar", 2.0) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("collides", "rest"), [(0, 0.05), (1, 0.15)])
def test_jointed_bodies_collide_only_if_the_joint_says_so(opened, world, collides, rest):
    slide = joint("Prismatic", "a", "b", (0, 0, 0), (0, 0, 0), f"bool physics:collisionEnabled = {collides}", axis="Z")
    scene = opened(cube("a", (0, 0, 0.05)), cube("b", (0, 0, 0.16)), slide)
    assert place(scene.simulate_physics(1.0, physics=world()), "b", 1.0) == pytest.approx((0, 0, rest), abs=2e-3)


@pytest.mark.parametrize(
    ("kind", "at", "lines", "cause"),
    [
        ("Distance", 1, "", "PhysicsDistanceJoint"),
        ("", 1, "", "D6 joint free in transX"),
        ("Spherical", 1, "float physics:coneAngle0Limit = 20", "cone limit"),
        ("Revolute", 1, "float physics:breakForce = 20", "breakForce"),
        ("Revolute", 1, limits(10, 20), "outside its limits"),
        ("Revolute", 1.1, "", "100.0 mm"),
    ],
)
def test_what_cannot_be_simulated_is_refused_by_name(opened, kind, at, lines, cause):
    scene = opened(cube("a", (0, 0, 1)), joint(kind, None, "a", (0, 0, at), (0, 0, 0), lines))
    with pytest.raises(bt.BotrailError, match=f"/W/j: .*{cause}"):
        scene.physics_plan(bt.Physics(world=True))


def test_groups_and_pairs_choose_what_falls_through_a_table(opened, world):
    names = ["paired", "grouped", "merged", "inverted", "spared", "plain"]
    paired = {"schemas": BODY + ', "PhysicsFilteredPairsAPI"', "more": "rel physics:filteredPairs = </W/table>"}
    merge, invert = 'string physics:mergeGroup = "m"', "bool physics:invertFilteredGroups = 1"
    scene = opened(
        static("table", (0, 0, 0), 2),
        *(cube(name, (0.2 * i - 0.5, 0, 1.05), **({} if i else paired)) for i, name in enumerate(names)),
        group("tables", ["table"]),
        group("g", ["grouped"], ["tables"], merge),
        group("h", ["merged"], [], merge),
        group("i", ["inverted"], ["g"], invert),
        group("s", ["spared"], ["tables"], invert),
    )
    timeline = scene.simulate_physics(0.3, physics=world(ground=False))
    assert [name for name in names if place(timeline, name, 0.3)[2] < 0.7] == names[:4]


def test_a_large_group_passes_through_itself_and_still_does_when_exported(opened, world, tmp_path):
    heap = 'def Scope "heap" {\n' + "\n".join(cube(f"c{i}", (0.001 * i, 0, 0.05)) for i in range(40)) + "\n}"
    scene = opened(heap, cube("top", (0.02, 0, 0.15)), group("g", ["heap"], ["g"]))
    timeline = scene.simulate_physics(0.2, physics=world())
    for name, start in (("heap/c0", (0, 0, 0.05)), ("heap/c20", (0.02, 0, 0.05)), ("top", (0.02, 0, 0.15))):
        assert place(timeline, name, 0.2) == pytest.approx(start, abs=2e-3)
    scene.export_usd(tmp_path / "out.usda", physics=world())
    assert not bt.Scene.open(tmp_path / "out.usda").physics_plan(world(ground=False)).warnings


def test_an_exported_joint_swings_as_before(opened, world, tmp_path):
    scene = opened(cube("a", (0.3, 0, 1)), joint("Revolute", None, "a", (0, 0, 1), (-0.3, 0, 0), limits(0, 30)))
    scene.export_usd(tmp_path / "out.usda", physics=world(ground=False))
    timeline = bt.Scene.open(tmp_path / "out.usda").simulate_physics(0.5, physics=world())
    assert place(timeline, "Dynamic/a", 0.5)[2] == pytest.approx(0.85, abs=1e-3)


def test_a_hinged_prop_rides_no_belt(opened):
    hinge = joint("Revolute", None, "flap", (0, 0, 1), (0, 0, 0))
    scene = opened(cube("flap", (0, 0, 1)), cube("loose", (0, 0.3, 1)), hinge)
    scene.add_conveyor("belt", (0, 0, 1), (2, 1, 0.2), (0.2, 0, 0))
    with scene.open_rollout([]) as live:
        live.tick(100)
        timeline = live.finish()
    assert place(timeline, "flap", 1.0) == pytest.approx((0, 0, 1))
    assert place(timeline, "loose", 1.0) == pytest.approx((0.2, 0.3, 1))


def test_a_filter_on_part_of_a_body_is_refused(opened):
    pieces = static("left", (0, 0, 1), 0.1) + "\n" + static("right", (0.2, 0, 1), 0.1)
    body = f'def Xform "pair" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{\n{pieces}\n}}'
    scene = opened(body, cube("c", (1, 0, 1)), group("g", ["pair/left", "c"], ["g"]))
    with pytest.raises(bt.BotrailError, match=r"/W/g: .*part of the rigid body 'pair'"):
        scene.physics_plan(bt.Physics(world=True))
