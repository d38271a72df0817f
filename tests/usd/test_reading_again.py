"""After an edit only what changed is read again, and the result is that of a fresh read."""

import random
from pathlib import Path

import pytest
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

import botrail_usd as bt
from botrail_usd.api.scene.base import document_of
from botrail_usd.cell.equality import same_model
from botrail_usd.usd.core.name_index import NameIndex
from botrail_usd.usd.reading.reader import StageReader

STAGES = Path(__file__).parents[2] / "stages"
EXTRAS = """#usda 1.0
(
    defaultPrim = "Extras"
    metersPerUnit = 1
    upAxis = "Z"
)
class Cube "Crate" {
    double size = 0.3
}
def Xform "Extras" {
    def Scope "Looks" {
        def Material "rubber" (prepend apiSchemas = ["PhysicsMaterialAPI"]) {
            float physics:dynamicFriction = 0.9
        }
    }
    def Xform "bound" (prepend apiSchemas = ["MaterialBindingAPI"]) {
        rel material:binding:physics = </Extras/Looks/rubber>
        def Cube "mat" {}
    }
    def Cube "heir" (inherits = </Crate>) {}
    def Xform "model" {
        def Sphere "ball" {
            double radius = 0.1
        }
    }
    def Xform "twin" (
        instanceable = true
        references = </Extras/model>
    ) {}
    def PointInstancer "row" {
        rel prototypes = </Extras/model>
        int[] protoIndices = [0, 0]
        point3f[] positions = [(0, 9, 0), (1, 9, 0)]
    }
    def Xform "mark" {
        double3 xformOp:translate = (1, 2, 3)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}
"""


def outcome(reader):
    try:
        return reader.geometry, reader.robots, reader.cell
    except bt.BotrailError as error:
        return str(error)


def edit_at_random(scene, rng):
    """One edit, through the toolkit or through USD, to the root layer or the session layer."""
    stage = scene.stage
    stage.SetEditTarget(rng.choice([stage.GetRootLayer(), stage.GetSessionLayer()]))
    prims = [prim for prim in stage.TraverseAll() if prim.GetPath().pathElementCount > 1]
    extras = [prim for prim in prims if "extras" in str(prim.GetPath())]
    prim = rng.choice(rng.choice([prims, extras or prims]))
    value = rng.uniform(0.1, 0.9)
    numbers = [each for each in prim.GetAuthoredAttributes() if isinstance(each.Get(), float)]
    edits = [
        lambda: scene.set_obstacle_pose(rng.choice(scene.obstacle_names), (value, 7, 1)),
        lambda: scene.add_box(f"{rng.choice(['', 'extras/', 'extras/bound/'])}b{value}", (1, 1, 1), (9, value, 0)),
        lambda: scene.remove_obstacle(rng.choice(scene.obstacle_names)),
        lambda: scene.set_physics(rng.choice(scene.obstacle_names), mass=value, friction=value),
        lambda: numbers and rng.choice(numbers).Set(value),
        lambda: numbers and rng.choice(numbers).Set(value),
        lambda: prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).MakeMatrixXform().Set(shifted(value)),
        lambda: prim.IsA(UsdGeom.Imageable) and UsdGeom.Imageable(prim).CreatePurposeAttr("guide"),
        lambda: prim.SetActive(not prim.IsActive()),
        lambda: prim.SetMetadata("kind", "component"),
        lambda: UsdPhysics.RigidBodyAPI.Apply(prim),
        lambda: prim.GetParent().SetChildrenReorder(prim.GetParent().GetChildrenNames()[::-1]),
        lambda: stage.GetSessionLayer().Clear(),
    ]
    try:
        rng.choice(edits)()
    except (bt.BotrailError, IndexError):
        return


def shifted(by):
    return Gf.Matrix4d().SetTranslate((by, 0, 0))


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "extras.usda").write_text(EXTRAS)
    scene = bt.Scene.open(STAGES / "pick_cell.usda")
    scene.load_usd(tmp_path / "extras.usda", "extras")
    return scene


@pytest.mark.filterwarnings("ignore::botrail_usd.BotrailWarning")
@pytest.mark.parametrize("seed", range(6))
def test_a_read_after_random_edits_equals_a_fresh_one(scene, seed):
    rng = random.Random(seed)
    for _ in range(10):
        for _ in range(rng.choice([1, 1, 3])):
            edit_at_random(scene, rng)
        fresh = StageReader(scene.stage, NameIndex(scene.stage))
        assert same_model(outcome(document_of(scene).reader), outcome(fresh))


def nodes(scene):
    return {node.name: node for node in document_of(scene).reader.geometry.tree.nodes}


def test_moving_or_adding_a_box_leaves_the_others_and_the_robot_as_they_were_read(scene):
    scene.add_box("moved", (1, 1, 1), (5, 0, 0))
    before, [robot] = nodes(scene), document_of(scene).reader.robots.values()
    scene.set_obstacle_pose("moved", (6, 0, 0))
    scene.add_box("new", (1, 1, 1), (8, 0, 0))
    read_again = {name for name, node in nodes(scene).items() if node is not before.get(name)}
    assert read_again == {"Cell", "moved", "new"}
    assert document_of(scene).reader.robots[robot.name] is robot


def test_an_edit_to_a_material_reaches_what_is_bound_to_it(scene):
    assert nodes(scene)["extras/bound/mat"].collider.material.friction == pytest.approx(0.9)
    scene.stage.GetAttributeAtPath("/Cell/extras/Looks/rubber.physics:dynamicFriction").Set(0.2)
    assert nodes(scene)["extras/bound/mat"].collider.material.friction == pytest.approx(0.2)


def test_an_edit_to_a_collection_reaches_its_members(scene):
    stage = scene.stage
    collection = Usd.CollectionAPI.Apply(stage.DefinePrim("/Cell/sets"), "soft")
    rubber = UsdShade.Material.Get(stage, "/Cell/extras/Looks/rubber")
    UsdShade.MaterialBindingAPI.Apply(stage.GetPrimAtPath("/Cell/extras")).Bind(collection, rubber, "soft")
    assert nodes(scene)["extras/heir"].collider.material.friction != pytest.approx(0.9)
    collection.IncludePath(Sdf.Path("/Cell/extras/heir"))
    assert nodes(scene)["extras/heir"].collider.material.friction == pytest.approx(0.9)


def test_an_edit_to_a_model_reaches_its_instances(scene):
    nodes(scene)
    scene.stage.GetAttributeAtPath("/Cell/extras/model/ball.radius").Set(0.4)
    assert nodes(scene)["extras/row/1/ball"].collider.shape.radius == pytest.approx(0.4)


def test_an_edit_far_down_is_read_again():
    scene = bt.Scene()
    scene.add_box("box", (1, 1, 1))
    scene.stage.DefinePrim("/World/paint", "Material")
    deepest = scene.stage.DefinePrim("/World/paint" + "/a" * 1100, "Scope")
    assert scene.obstacle_names == ["box"]
    deepest.SetTypeName("Shader")
    assert scene.obstacle_names == ["box"]
