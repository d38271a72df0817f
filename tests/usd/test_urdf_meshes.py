import pytest
import trimesh
from urdf_parts import joint, link, load, move, urdf

import botrail_usd as bt

CUBE = trimesh.creation.box((0.1, 0.1, 0.1)).export(file_type="stl")
DAMAGED = {"cut.stl": CUBE[:200], "empty.stl": b"", "cut.dae": b"<COLLADA><asset>", "other.glb": b"glTF"}


def mesh(tag, filename):
    return f'<{tag}><geometry><mesh filename="{filename}"/></geometry></{tag}>'


@pytest.mark.parametrize("filename", DAMAGED)
def test_a_damaged_visual_is_a_warning_and_then_a_finding(tmp_path, engine, filename):
    (tmp_path / filename).write_bytes(DAMAGED[filename])
    (tmp_path / "good.stl").write_bytes(CUBE)
    shown = mesh("visual", filename) + mesh("visual", "good.stl")
    with pytest.warns(bt.BotrailWarning, match=f"line 1: <mesh>: this visual of link 'a' is left out: .*{filename}"):
        robot = load(tmp_path, urdf(link("a", ".1 .1 .1", more=shown)))
    bt.Scene(robot, base_position=(0, 0, 1)).save(tmp_path / "cell.usda")
    scene = bt.Scene.open(tmp_path / "cell.usda")
    assert [(f.code, f.prim) for f in scene.check().findings] == [("missing-mesh", "/World/Robots/bot/a/visual_0")]
    assert len(scene.stage.GetPrimAtPath("/World/Robots/bot/a/visual_1").GetAttribute("faceVertexCounts").Get()) == 12
    timeline = scene.simulate_physics(0.02, physics=bt.Physics(engine, world=True))
    timeline.export_usd(tmp_path / "bake.usda")


@pytest.mark.parametrize(
    "links",
    [
        link("a", more=mesh("collision", "cut.stl")),
        link("a", more=mesh("visual", "cut.stl") + mesh("collision", "cut.stl")),
        link("a", more=mesh("visual", "cut.stl")),
        link("a", "0 0 0", more=mesh("visual", "cut.stl")),
    ],
    ids=["collision", "both", "no-collisions", "placeholder-collision"],
)
def test_a_damaged_mesh_that_would_collide_is_refused(tmp_path, links):
    (tmp_path / "cut.stl").write_bytes(DAMAGED["cut.stl"])
    with pytest.raises(bt.BotrailError, match=r"<mesh>: .*cut\.stl"):
        load(tmp_path, urdf(links))


def test_a_visual_that_is_not_found_is_refused(tmp_path):
    with pytest.raises(bt.BotrailError, match=r"gone\.stl was not found"):
        load(tmp_path, urdf(link("a", ".1 .1 .1", more=mesh("visual", "gone.stl"))))


@pytest.fixture
def ring(tmp_path):
    """A robot that lowers a square frame, 0.1 m high and 0.28 m wide inside, from a height of 1 m."""
    trimesh.creation.annulus(0.2, 0.3, 0.1, sections=4).export(tmp_path / "ring.stl")
    lift = joint("z", "base", "ring", "0 0 1", "0 0 1", "prismatic")
    return urdf(link("base"), link("ring", more=mesh("collision", "ring.stl")), lift)


def over_a_post(robot):
    scene = bt.Scene(robot)
    scene.add_box("post", (0.1, 0.1, 0.6), (0, 0, 0.3))
    return scene


@pytest.mark.parametrize("concave", [True, ["ring"], "ring"])
def test_a_concave_mesh_goes_over_a_post_after_a_save(tmp_path, ring, concave):
    over_a_post(load(tmp_path, ring, concave=concave)).save(tmp_path / "cell.usda")
    assert move(bt.Scene.open(tmp_path / "cell.usda"), [-0.7]).sample(99)[0] == pytest.approx(-0.7)


@pytest.mark.parametrize("options", [{}, {"concave": ["base"]}])
def test_a_mesh_is_a_hull_unless_asked(tmp_path, ring, options):
    with pytest.raises(bt.PlanningError, match="'bot/ring' hits 'post'"):
        move(over_a_post(load(tmp_path, ring, **options)), [-0.7])


def test_xacro_keeps_meshes_concave_too(tmp_path, ring):
    (tmp_path / "bot.xacro").write_text(ring)
    for read in (bt.Robot.from_xacro, bt.Robot.from_urdf):
        assert move(over_a_post(read(tmp_path / "bot.xacro", concave=True)), [-0.7]).duration > 0


@pytest.mark.parametrize(("concave", "height"), [(True, 0.025), (False, 1.075)])
def test_a_part_falls_through_a_concave_link(tmp_path, ring, world, concave, height):
    scene = bt.Scene(load(tmp_path, ring, concave=concave))
    scene.add_box("part", (0.05, 0.05, 0.05), (0, 0, 1.1))
    timeline = scene.simulate_physics(1.0, physics=world(powered=True))
    assert timeline.object_pose("part", 1.0)[0][2] == pytest.approx(height, abs=0.003)


@pytest.mark.parametrize(
    ("concave", "message"), [(["rign"], "concave: no link named 'rign'; did you mean 'ring'"), (None, "True or False")]
)
def test_a_bad_choice_of_links_is_refused(tmp_path, ring, concave, message):
    with pytest.raises(bt.BotrailError, match=message):
        load(tmp_path, ring, concave=concave)
