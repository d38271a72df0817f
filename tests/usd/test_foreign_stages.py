import math
import zipfile

import numpy as np
import pytest
from builders import tracked_pick
from pxr import Usd, UsdGeom

import botrail_usd as bt
from botrail_usd.usd.reading import faces, instancers

METRES = 'defaultPrim = "World"\nmetersPerUnit = 1\nupAxis = "Z"'
BODY = '(prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"])'
TETRAHEDRON = "point3f[] points = [(0,0,0), (1,0,0), (0,1,0), (0,0,1)]\n"
SIDES = "int[] faceVertexCounts = [3,3,3,3]\nint[] faceVertexIndices = [1,2,3, 0,3,2, 0,1,3, 0,2,1]\n"


def at(x, y, z, reset=False):
    order = '"!resetXformStack!", ' * reset + '"xformOp:translate"'
    return f"double3 xformOp:translate = ({x}, {y}, {z})\nuniform token[] xformOpOrder = [{order}]\n"


def prim(head, *body):
    return head + " {\n" + "\n".join(body) + "\n}\n"


def write(file, *body, header=METRES):
    file.write_text(f"#usda 1.0\n(\n{header}\n)\n" + "".join(body))
    return file


def cell(folder, *body):
    return bt.Scene.open(write(folder / "cell.usda", prim('def Xform "World"', *body)))


def masses(scene):
    return {row["name"]: row["mass_kg"] for row in scene.physics_plan(physics=bt.Physics(world=True)).rows}


def shown_at(file, path, time=0):
    stage = Usd.Stage.Open(str(file))
    return tuple(UsdGeom.XformCache(time).GetLocalToWorldTransform(stage.GetPrimAtPath(path)).ExtractTranslation())


def bolts(folder):
    bolt = prim(f'def Xform "bolt" {BODY}', prim('def Cube "head"', "double size = 0.1"))
    arrays = """rel prototypes = </World/bolts/Kinds/bolt>
        int[] protoIndices = [0, 0, 0, 0]
        int64[] ids = [10, 11, 12, 13]
        int64[] invisibleIds = [11]
        point3f[] positions = [(0,0,1), (1,0,1), (2,0,1), (3,0,1)]
        float3[] scales = [(1,1,1), (1,1,1), (1,1,1), (2,2,2)]"""
    head = 'def PointInstancer "bolts" (inactiveIds = [12])'
    return cell(folder, prim(head, arrays, at(0, 5, 0), prim('over "Kinds"', at(9, 9, 9), bolt)))


def test_point_instances_fall_and_come_out_in_both_exports(tmp_path, world):
    scene = bolts(tmp_path)
    assert scene.obstacle_names == ["bolts/0/head", "bolts/3/head"]
    assert (masses(scene)["bolts/0"], masses(scene)["bolts/3"]) == pytest.approx((1, 8))
    scene.simulate_physics(1.5, physics=world()).export_usd(tmp_path / "bake.usda", fps=10)
    assert shown_at(tmp_path / "bake.usda", "/World/bolts/_x0033_/head", 15) == pytest.approx((3, 5, 0.1), abs=0.01)
    scene.export_usd(tmp_path / "sim.usda", physics=world())
    stage = Usd.Stage.Open(str(tmp_path / "sim.usda"))
    heads = [each.GetPath() for each in stage.Traverse() if each.GetPath().pathString.endswith("Visuals/head")]
    assert np.allclose([shown_at(tmp_path / "sim.usda", head) for head in heads], [(0, 5, 1), (3, 5, 1)])
    assert scene.prim("bolts").GetTypeName() == "PointInstancer"


def test_editing_a_point_instance_changes_only_that_one(tmp_path):
    scene = bolts(tmp_path)
    scene.set_obstacle_pose("bolts/3/head", (7, 7, 7))
    assert scene.obstacle_names == ["bolts/0/head", "bolts/3/head"]
    assert np.allclose([scene.obstacle_pose(name)[0] for name in scene.obstacle_names], [(0, 5, 1), (7, 7, 7)])


def test_editing_inside_an_instance_changes_only_that_one(tmp_path):
    copies = (prim(f'def "{name}" (instanceable = true\nreferences = </World/Kind>)') for name in "ab")
    scene = cell(tmp_path, prim('class Xform "Kind"', prim('def Cube "box"')), *copies)
    scene.set_obstacle_pose("a/box", (1, 2, 3))
    assert np.allclose([scene.obstacle_pose(name)[0] for name in ("a/box", "b/box")], [(1, 2, 3), (0, 0, 0)])
    assert scene.prim("b").IsInstance()


def test_a_reset_stack_moves_with_its_body(tmp_path, world):
    scene = cell(tmp_path, prim(f'def Xform "a" {BODY}', at(9, 0, 0), prim('def Cube "b"', at(0, 0, 2, reset=True))))
    scene.set_obstacle_pose("a", (10, 0, 0))
    assert scene.obstacle_pose("a/b")[0] == pytest.approx((1, 0, 2))
    assert UsdGeom.Xformable(scene.prim("a/b")).GetResetXformStack()
    scene.simulate_physics(1.5, physics=world()).export_usd(tmp_path / "bake.usda", fps=10)
    assert shown_at(tmp_path / "bake.usda", "/World/a/b", 15) == pytest.approx((1, 0, 1), abs=0.01)


def test_a_ground_plane_beside_the_default_prim_holds_things_up(tmp_path, world):
    look = "point3f[] points = [(0,0,0), (1,0,0), (0,1,0)]\n"
    look += "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0,1,2]"
    plane = prim('def Plane "plane" (prepend apiSchemas = ["PhysicsCollisionAPI"])')
    ground = prim('def Xform "Ground"', at(0, 0, 1), plane, prim('def Mesh "look"', look))
    scene = bt.Scene.open(
        write(tmp_path / "a.usda", prim('def Xform "World"', prim('def Cube "box"', at(0, 0, 3))), ground)
    )
    assert scene.obstacle_names == ["box", "Ground/plane", "Ground/look"]
    scene.set_obstacle_pose("Ground", (0, 0, 0.5))
    timeline = scene.simulate_physics(2.0, physics=world())
    assert timeline.object_pose("box", 2.0)[0][2] == pytest.approx(1.5, abs=0.01)
    assert timeline.object_pose("Ground/look", 2.0)[0][2] == pytest.approx(0.5)


def test_shapes_and_approximations_weigh_what_they_should(tmp_path):
    marked = 'def Xform "{}" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"])'
    mesh = prim('def Mesh "m"', TETRAHEDRON, SIDES)
    scene = cell(
        tmp_path,
        prim('def TetMesh "tet"', TETRAHEDRON, "int4[] tetVertexIndices = [(0,1,2,3)]"),
        prim('def Mesh "left"', TETRAHEDRON, SIDES, 'uniform token orientation = "leftHanded"'),
        prim('def Points "dust"', TETRAHEDRON),
        *(
            prim(marked.format(a), f'uniform token physics:approximation = "bounding{a}"', mesh)
            for a in ("Cube", "Sphere")
        ),
    )
    expected = {"tet": 1000 / 6, "left": 1000 / 6, "Cube": 1000, "Sphere": 4000 / 3 * math.pi * 0.75**1.5}
    assert {name: masses(scene)[name] for name in expected} == pytest.approx(expected)
    assert "dust" not in scene.obstacle_names


@pytest.mark.parametrize("start", range(8))
def test_a_concave_face_keeps_its_area_and_a_hole_has_none(start):
    stage = Usd.Stage.CreateInMemory()
    mesh = UsdGeom.Mesh.Define(stage, "/m")
    mesh.CreatePointsAttr([(x, 0, z) for x, z in [(0, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)]])
    mesh.CreateFaceVertexCountsAttr([3, 8])
    mesh.CreateFaceVertexIndicesAttr([0, 1, 2, *np.roll(range(8), start).tolist()])
    mesh.CreateHoleIndicesAttr([0])
    points, triangles = faces.mesh_triangles(mesh.GetPrim())
    a, b, c = points[triangles.T]
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(5)


def test_a_nurbs_patch_is_refused_until_it_is_switched_off(tmp_path):
    scene = cell(tmp_path, prim('def NurbsPatch "skin"'))
    with pytest.raises(bt.BotrailError, match="/World/skin: a NurbsPatch"):
        masses(scene)
    scene.set_obstacle_enabled("skin", False)
    assert scene.obstacle_names == []


@pytest.mark.parametrize(("default", "name"), [('defaultPrim = "A"', "kit/"), ("", "kit/A/")])
def test_load_usd_corrects_units_and_axis(tmp_path, default, name):
    bound = 'def Cube "bound" (prepend apiSchemas = ["MaterialBindingAPI"])'
    asset = write(
        tmp_path / "kit.usda",
        prim(
            'def Xform "A"',
            at(100, 0, 0),
            prim(f'def Cube "stated" {BODY}', "float physics:mass = 500", at(0, 200, 0)),
            prim(f'def Cube "dense" {BODY}', "double size = 10\nfloat physics:density = 2", at(0, 0, 300, reset=True)),
            prim(bound, "double size = 10\nrel material:binding:physics = </Steel>"),
        ),
        prim('def Material "Steel" (prepend apiSchemas = ["PhysicsMaterialAPI"])', "float physics:density = 8"),
        header=f'{default}\nmetersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Y"',
    )
    scene = bt.Scene()
    names = scene.load_usd(asset)
    assert names == scene.obstacle_names == [name + each for each in ("stated", "dense", "bound")]
    (tmp_path / "far").mkdir()
    scene.save(tmp_path / "far/cell.usda")
    scene.save(tmp_path / "near.usda")
    for each in (scene, bt.Scene.open(tmp_path / "far/cell.usda"), bt.Scene.open(tmp_path / "near.usda")):
        assert np.allclose([each.obstacle_pose(n)[0] for n in names], [(1, 0, 2), (0, -3, 0), (1, 0, 0)])
        assert [masses(each)[n] for n in names] == pytest.approx([0.5, 2, 8])
    with pytest.raises(bt.BotrailError, match="'kit' is taken"):
        scene.load_usd(asset)


def test_a_loaded_joint_keeps_its_anchor_and_its_limits(tmp_path, world):
    slide = """rel physics:body1 = </A/box>
        point3f physics:localPos0 = (0, 300, 0)
        uniform token physics:axis = "Y"
        float physics:lowerLimit = -50
        float physics:upperLimit = 0"""
    box = prim(f'def Cube "box" {BODY}', "double size = 10", at(0, 300, 0))
    asset = prim('def Xform "A"', box, prim('def PhysicsPrismaticJoint "slide"', slide))
    scene = bt.Scene()
    scene.load_usd(write(tmp_path / "kit.usda", asset, header='defaultPrim = "A"'))
    scene.set_obstacle_pose("kit", (4, 0, 0))
    timeline = scene.simulate_physics(1.5, physics=world())
    assert timeline.object_pose("kit/box", 1.5)[0] == pytest.approx((4, 0, 2.5), abs=0.01)


def test_turned_point_instances_stand_where_usd_puts_them(tmp_path):
    arrays = """rel prototypes = </World/p/box>
        int[] protoIndices = [0]
        point3f[] positions = [(1,2,3)]
        float3[] scales = [(1,2,3)]
        quath[] orientations = [(0.8, 0.36, 0, 0.48)]"""
    scene = cell(tmp_path, prim('def PointInstancer "p"', arrays, prim('def Cube "box"', at(1, 1, 0))))
    (matrix,) = UsdGeom.PointInstancer(scene.prim("p")).ComputeInstanceTransformsAtTime(0, 0)
    assert scene.obstacle_pose("p/0")[0] == pytest.approx(tuple(matrix.ExtractTranslation()), abs=0.003)
    assert masses(scene)["p/0"] == pytest.approx(48000)


def test_a_cell_with_a_robot_loads_twice(tmp_path):
    source, scene = tracked_pick(), bt.Scene()
    source.save(tmp_path / "pick.usda")
    for y, prefix in enumerate("ab"):
        assert scene.load_usd(tmp_path / "pick.usda", prefix) == [f"{prefix}/{n}" for n in source.obstacle_names]
        scene.set_obstacle_pose(prefix, (0, 5 * y, 0))
    program = source.sequence_names[0]
    assert scene.simulate_sequence(f"b/{program}").duration == pytest.approx(source.simulate_sequence(program).duration)


def test_a_package_opens_bakes_and_is_written(tmp_path, world):
    write(tmp_path / "part.usda", prim('def Cube "World"', at(0, 0, 2)))
    cell(tmp_path, prim('def "box" (references = @./part.usda@)')).save(tmp_path / "cell.usdz")
    (tmp_path / "part.usda").unlink()
    scene = bt.Scene.open(tmp_path / "cell.usdz")
    scene.add_sphere("ball", 0.1, (5, 0, 1))
    scene.simulate_physics(1.5, physics=world()).export_usd(tmp_path / "bake.usdz", fps=10)
    assert shown_at(tmp_path / "bake.usdz", "/World/box", 15) == pytest.approx((0, 0, 1), abs=0.01)
    scene.export_usd(tmp_path / "sim.usdz", physics=world())
    assert zipfile.is_zipfile(tmp_path / "sim.usdz")
    for file in ("again.usda", "cell.usdz"):
        scene.save(tmp_path / file)
        assert bt.Scene.open(tmp_path / file).obstacle_names == ["box", "ball"]
    assert bt.Scene().load_usd(tmp_path / "cell.usdz", "c") == ["c/box", "c/ball"]


def test_a_texture_travels_from_package_to_package(tmp_path):
    (tmp_path / "wood.png").write_bytes(b"grain")
    shader = prim('def Shader "s"', "asset inputs:file = @./wood.png@\nasset inputs:other = @./gone.png@")
    cell(tmp_path, prim('def Material "m"', shader)).save(tmp_path / "a.usdz")
    (tmp_path / "wood.png").unlink()
    bt.Scene.open(tmp_path / "a.usdz").save(tmp_path / "b.usdz")
    with zipfile.ZipFile(tmp_path / "b.usdz") as package:
        assert [package.read(name) for name in package.namelist()[1:]] == [b"grain"]


def test_sizes_past_the_limits_are_refused(tmp_path, monkeypatch):
    levels = [prim('class "L0"', prim('def Cube "c"'))]
    for level in range(1, 8):
        copies = (prim(f'def "c{i}" (instanceable = true\nreferences = </World/L{level - 1}>)') for i in range(10))
        levels.append(prim(f'{"def" if level == 7 else "class"} "L{level}"', *copies))
    with pytest.raises(bt.BotrailError, match="prims, and the limit is 2,000,000"):
        masses(cell(tmp_path, *levels))
    monkeypatch.setattr(instancers, "MAX_INSTANCES", 3)
    with pytest.raises(bt.BotrailError, match="/World/bolts: it has 4 instances"):
        masses(bolts(tmp_path))
    monkeypatch.setattr(faces, "MAX_TRIANGLES", 3)
    with pytest.raises(bt.BotrailError, match="/World/m: the mesh has 4 triangles"):
        masses(cell(tmp_path, prim('def Mesh "m"', TETRAHEDRON, SIDES)))
