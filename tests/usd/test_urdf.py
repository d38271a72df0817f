import math
import re
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from pxr import Sdf, Usd, UsdGeom, UsdValidation

from botrail_usd.cell.robot import Mimic
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.shapes import Box, Capsule, Cylinder, Hull, Sphere
from botrail_usd.limits import MAX_LINKS, MAX_MESH_BYTES, MAX_URDF_BYTES
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.physics import MaterialReader
from botrail_usd.usd.robots.read import read_robot
from botrail_usd.usd.urdf.convert import convert_urdf
from botrail_usd.usd.urdf.elements import read_text

PANDA = Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf"
CUBE = '<geometry><box size=".1 .2 .3"/></geometry>'
ARM = f"""<robot name="bot">
<material name="red"><color rgba="1 0 0 0.5"/></material>
<link name="base"><collision>{CUBE}</collision></link>
<link name="Träger">
  <inertial><origin xyz="0 0 .1" rpy="0 0 1.5707963267948966"/><mass value="2"/>
    <inertia ixx=".02" iyy=".03" izz=".04" ixy="0" ixz=".001" iyz="0"/></inertial>
  <visual>{CUBE}<material name="red"/></visual>
</link>
<link name="tip"/>
<joint name="turn" type="revolute"><parent link="base"/><child link="Träger"/><origin xyz="0 0 .5"/>
  <axis xyz="0 -3 4"/><limit lower="0.25" upper="1.5" effort="10" velocity="1.2"/></joint>
<joint name="slide" type="prismatic"><parent link="Träger"/><child link="tip"/>
  <limit lower="-1" upper="1" effort="0" velocity="0"/><mimic joint="turn" multiplier="-0.2" offset="0.01"/></joint>
</robot>"""


def read(layer):
    stage = Usd.Stage.Open(layer)
    space = StageSpace(stage)
    return read_robot(stage.GetDefaultPrim(), "bot", space, MaterialReader(space))


def convert(folder, content):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "bot.urdf").write_bytes(content.encode() if isinstance(content, str) else content)
    return convert_urdf(folder / "bot.urdf")


def with_mesh(filename, scale="1 1 1"):
    mesh = f'<geometry><mesh filename="{filename}" scale="{scale}"/></geometry>'
    return f'<robot name="bot"><link name="a"><visual>{mesh}</visual><collision>{mesh}</collision></link></robot>'


def save_cube(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(trimesh.creation.box(bounds=[(0, 0, 0), (1, 1, 1)]).export(file_type="stl"))


def test_the_panda_reads_back_as_its_urdf_wrote_it():
    model = read(convert_urdf(PANDA)).model
    assert model.joint_names == (*(f"panda_joint{i}" for i in range(1, 8)), "panda_finger_joint1")
    assert model.link_names[model.tool_link] == "panda_grasptarget"
    joint = model.actuated[5]
    assert (joint.lower, joint.upper, joint.max_velocity, joint.max_effort) == (-0.0873, 3.8223, 2.61, 12)
    assert [joint.mimic for joint in model.joints if joint.mimic] == [Mimic("panda_finger_joint1")]
    assert model.links[0].stated.mass == 2.9
    assert [type(collider.shape) for link in model.links for collider in link.colliders] == [Hull] * 11


def test_the_layer_is_valid_and_its_root_holds_everything(tmp_path):
    validators = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    of_the_panda = ["links that overlap in its zero pose", "past the soft limits of panda_joint4,"]
    for layer, warnings in ((convert_urdf(PANDA), of_the_panda), (convert(tmp_path, ARM), [])):
        messages = [error.GetMessage() for error in validators.Validate(Usd.Stage.Open(layer))]
        assert all(warning in message for warning, message in zip(warnings, messages, strict=True))
        copy = Sdf.Layer.CreateAnonymous()
        Sdf.PrimSpec(copy, "World", Sdf.SpecifierDef)
        Sdf.CopySpec(layer, f"/{layer.defaultPrim}", copy, "/World/copy")
        copy.defaultPrim = "/World/copy"
        assert len(layer.rootPrims) == 1
        assert read(copy).model.link_names == read(layer).model.link_names


def test_inertia_limits_mimics_and_colours_carry_over(tmp_path):
    layer = convert(tmp_path, ARM)
    robot = read(layer)
    stated, (turn, slide) = robot.model.links[1].stated, robot.model.joints
    assert (stated.mass, *stated.centre) == pytest.approx((2, 0, 0, 0.1))
    assert stated.inertia == pytest.approx(np.array([(0.03, 0, 0), (0, 0.02, 0.001), (0, 0.001, 0.04)]), abs=1e-8)
    assert robot.model.links[2].stated.mass is None
    assert (turn.lower, turn.upper, turn.max_velocity, turn.max_acceleration) == pytest.approx((0.25, 1.5, 1.2, 3))
    assert (slide.max_effort, slide.max_velocity) == (None, 0.5)
    assert (slide.mimic.multiplier, slide.mimic.offset) == pytest.approx((-0.2, 0.01))
    assert robot.positions.tolist() == [0.25]
    visual = layer.GetPrimAtPath("/bot/Träger/visual_0").attributes
    assert (visual["primvars:displayColor"].default[0], visual["primvars:displayOpacity"].default[0]) == (
        (1, 0, 0),
        0.5,
    )


def test_visuals_collide_only_in_a_model_without_collisions(tmp_path):
    assert [len(link.colliders) for link in read(convert(tmp_path, ARM)).model.links] == [1, 0, 0]
    bare = ARM.replace("collision>", "visual>")
    assert [len(link.colliders) for link in read(convert(tmp_path, bare)).model.links] == [1, 1, 0]


def test_primitives_keep_their_sizes(tmp_path):
    shapes = (
        'box size="1 2 3"',
        'sphere radius="2"',
        'cylinder radius="1" length="3"',
        'capsule radius="1" length="3"',
    )
    parts = "".join(
        f"<collision><geometry><{shape}/></geometry></collision>" for shape in (*shapes, 'box size="0 0 0"')
    )
    (link,) = read(convert(tmp_path, f'<robot name="bot"><link name="a">{parts}</link></robot>')).model.links
    assert [collider.shape for collider in link.colliders] == [Box((1, 2, 3)), Sphere(2), Cylinder(1, 3), Capsule(1, 3)]


def test_a_mirrored_mesh_keeps_its_creases_and_faces_outwards(tmp_path):
    save_cube(tmp_path / "cube.stl")
    layer = convert(tmp_path, with_mesh("cube.stl", "0.1 -0.2 0.3"))
    assert np.array(bounds(read(layer).model.links[0].colliders)) == pytest.approx(
        np.array([(0, -0.2, 0), (0.1, 0, 0.3)])
    )
    stage = Usd.Stage.Open(layer)
    visual = UsdGeom.Mesh(stage.GetPrimAtPath("/bot/a/visual_0"))
    faces = np.array(visual.GetFaceVertexIndicesAttr().Get()).reshape(-1, 3)
    mesh = trimesh.Trimesh(np.array(visual.GetPointsAttr().Get()), faces, process=False)
    assert mesh.volume == pytest.approx(0.006)
    assert np.array(visual.GetNormalsAttr().Get())[faces[:, 0]] == pytest.approx(mesh.face_normals)


@pytest.mark.parametrize("name", ["1st link", "a/b", "joints", "root_joint", "関節-1", "_geometry"])
def test_any_name_round_trips(tmp_path, name):
    text = ARM.replace("Träger", name).replace('"turn"', f'"{name}"').replace('"bot"', f'"{name}"')
    model = read(convert(tmp_path, text)).model
    assert (model.link_names[1], model.joint_names) == (name, (name,))


@pytest.mark.parametrize(
    "content",
    [
        ARM.encode("utf-8-sig"),
        ARM.replace("\n", "\r\n").encode("utf-16"),
        ARM.encode("cp1252"),
        f'<?xml version="1.0" encoding="ISO-8859-1"?>{ARM}'.encode("latin-1"),
        f'<?xml version="1.0" encoding="UTF-16"?>{ARM}'.encode(),
        f'\n<!-- a -- b -->\n<?xml version="1.0"?>{ARM}'.encode(),
    ],
    ids=["bom", "utf16-crlf", "cp1252", "latin1", "wrong-declaration", "late-declaration"],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert convert(tmp_path, content).ExportToString() == convert(tmp_path, ARM).ExportToString()


@pytest.mark.parametrize(
    ("name", "saved_as", "declared"),
    [
        ("braço", "cp1252", None),
        ("cœur", "cp1252", "UTF-8"),
        ("più", "cp1252", "UTF-16"),
        ("kæbe", "cp1252", "UTF-16"),
        ("Träger", "utf-8", "ISO-8859-1"),
        ("Träger", "utf-8", "no-such-encoding"),
        ("Träger", "utf-16-le", None),
        ("arm", "utf-16-be", "UTF-16"),
        ("腕", "utf-16-le", None),
        ("плечо", "utf-16-be", "UTF-16"),
        ("腕", "utf-16", "UTF-8"),
        ("腕", "utf-32", None),
        ("腕", "shift_jis", "Shift_JIS"),
        ("ramię", "iso-8859-2", "ISO-8859-2"),
        ("плечо", "cp1251", "windows-1251"),
    ],
)
def test_a_name_is_read_as_it_was_typed(tmp_path, name, saved_as, declared):
    declaration = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    file = tmp_path / "robot.urdf"
    file.write_bytes(f'{declaration}<robot name="{name}"/>'.encode(saved_as))
    assert read_text(file) == f'<robot name="{name}"/>'


@pytest.mark.parametrize(
    ("filename", "place"),
    [
        ("package://pkg/meshes/a.stl", "src/pkg/meshes/a.stl"),
        ("package://other/a.stl", "src/other/a.stl"),
        ("package://renamed/meshes/a.stl", "src/pkg/meshes/a.stl"),
        ("package://far/a.stl", "ros/deep/far-main/a.stl"),
        ("..\\Meshes\\A.stl", "src/pkg/meshes/a.STL"),
        ("file://{root}/my%20meshes/a.stl", "my meshes/a.stl"),
    ],
)
def test_meshes_are_found(tmp_path, monkeypatch, filename, place):
    save_cube(tmp_path / place)
    (tmp_path / place).with_name("package.xml").write_text("<package><name>far</name></package>")
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "ros"))
    layer = convert(tmp_path / "src/pkg/urdf", with_mesh(filename.format(root=tmp_path.as_posix())))
    assert len(read(layer).model.links[0].colliders) == 1


def test_a_floating_joint_from_the_world_frees_the_base(tmp_path):
    free = '<link name="world"/><joint name="f" type="floating"><parent link="world"/><child link="base"/>'
    robot = read(convert(tmp_path, ARM.replace("</robot>", f'{free}<origin xyz="0 0 1"/></joint></robot>')))
    assert (robot.floating, robot.model.link_names[0], robot.base_pose[2]) == (True, "base", 1)


def test_a_mimic_may_leave_out_the_prefix_of_its_own_joint(tmp_path):
    text = ARM.replace('name="turn"', 'name="left_turn"')
    assert read(convert(tmp_path, text.replace("slide", "left_slide"))).model.joints[1].mimic.source == "left_turn"
    with pytest.raises(BotrailError, match="no joint named 'turn'"):
        convert(tmp_path, text.replace("slide", "right_slide"))


def test_an_empty_file_is_called_empty(tmp_path):
    with pytest.raises(BotrailError, match="the file is empty"):
        convert(tmp_path, "")


def test_too_many_links_are_refused(tmp_path):
    links = "".join(f'<link name="l{i}"/>' for i in range(MAX_LINKS + 1))
    with pytest.raises(BotrailError, match=f"links is past the limit of {MAX_LINKS:,}"):
        convert(tmp_path, f"<robot>{links}</robot>")


@pytest.mark.parametrize(("name", "limit"), [("bot.urdf", MAX_URDF_BYTES), ("a.stl", MAX_MESH_BYTES)])
def test_too_large_a_file_is_refused(tmp_path, name, limit):
    (tmp_path / "bot.urdf").write_text(with_mesh("a.stl"))
    with (tmp_path / name).open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(BotrailError, match=f"{name}: .* past the limit of {limit:,}"):
        convert_urdf(tmp_path / "bot.urdf")
    (tmp_path / name).unlink()


def test_a_continuous_joint_has_no_limits(tmp_path):
    joint = read(convert(tmp_path, ARM.replace("revolute", "continuous"))).model.joints[0]
    assert (joint.lower, joint.upper, joint.max_effort) == (-math.inf, math.inf, 10)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("prismatic", "planar", "line 12: <joint name='slide'>: a 'planar' joint"),
        ("revolute", "floating", "line 10: <joint name='turn'>: a 'floating' joint"),
        ('<child link="tip"/>', '<child link="tap"/>', "line 12: .*did you mean 'tip'"),
        ('<child link="tip"/>', '<child link="Träger"/>', "line 12: .*closes a loop"),
        ('<child link="tip"/>', '<child link="base"/>', "line 10: .*closed loop"),
        ('<link name="tip"/>', '<link name="tip"/><link name="lost"/>', "line 9: <link name='lost'>: no joint"),
        ('<link name="tip"/>', '<link name="base"/>', "line 9: .*line 3. has this name"),
        ("0 0 .5", "0 0 0,5", "line 10: <origin>: xyz='0 0 0,5'.*point"),
        ("0 0 .5", "0 0 ${h}", "line 10: .*xacro"),
        ("0 -3 4", "0 0 0", "line 10: .*axis is zero"),
        ('upper="1.5"', 'upper="0"', "line 10: .*hold no value"),
        ('value="2"', 'value="-2"', "line 5: <mass>"),
        ('joint="turn"', 'joint="slide"', "line 13: <mimic>: .*cannot lead"),
        ("</inertial>", "", "line 8: not well-formed XML"),
        ("<robot", '<!DOCTYPE r [<!ENTITY a "b">]><robot', "line 1: .*entities are not expanded"),
        ("robot", "sdf", "line 1: .*not a URDF"),
        ('<box size=".1 .2 .3"/>', '<mesh filename="package://gone/a.stl"/>', "line 3: <mesh>: package://gone/a.stl"),
    ],
)
def test_a_fault_is_named_with_file_line_and_element(tmp_path, old, new, message):
    with pytest.raises(BotrailError, match=rf"bot\.urdf, {message}"):
        convert(tmp_path, ARM.replace(old, new))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(data=st.data())
def test_a_damaged_file_loads_or_raises_our_error(tmp_path_factory, data):
    pieces = re.split(r'("[^"]*"|<[^<>"]*>)', ARM)
    junk = st.sampled_from(["", '""', '"nan"', '"1e300"', '"-inf"', '"0"', '"1e-30 0 0"', '"base"', '"fixed"', "<a/>"])
    for _ in range(data.draw(st.integers(1, 2))):
        pieces[2 * data.draw(st.integers(0, len(pieces) // 2 - 1)) + 1] = data.draw(junk | st.sampled_from(pieces))
    try:
        robot = read(convert(tmp_path_factory.getbasetemp() / "damaged", "".join(pieces)))
    except BotrailError as error:
        assert "bot" in str(error)
    else:
        assert np.isfinite(robot.positions).all()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(data=st.data(), encoding=st.sampled_from(["utf-8", "utf-16"]))
def test_damaged_bytes_load_or_raise_our_error(tmp_path_factory, data, encoding):
    content = bytearray(f'<?xml version="1.0" encoding="latin-1"?>{ARM}'.encode(encoding))
    markup = st.sampled_from([b"&a;", b"&#0;", b"<!--", b"<![CDATA[", b"<!DOCTYPE a [", b"<xacro:a/>", b"e99", b"-"])
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        content[start : start + data.draw(st.sampled_from([0, 1, 8, 2000]))] = data.draw(markup | st.binary(max_size=4))
    try:
        robot = read(convert(tmp_path_factory.getbasetemp() / "damaged", bytes(content)))
    except BotrailError as error:
        assert "bot" in str(error)
    else:
        assert np.isfinite(robot.positions).all()


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    start=st.sampled_from(["", "file://", "package://", "package://a/"]),
    steps=st.lists(
        st.sampled_from(["/", "..", "%00", "%ff", "a" * 300, "~", "\\", "é", ".stl", "bot.urdf"]), max_size=4
    ),
)
def test_any_wrong_mesh_name_raises_our_error(tmp_path_factory, start, steps):
    with pytest.raises(BotrailError, match="<mesh>"):
        convert(tmp_path_factory.getbasetemp() / "damaged", with_mesh(start + "".join(steps)))
