import sys

import pytest
import trimesh

from botrail_usd import BotrailError, Robot

PARTS = """<xacro:macro name="segment" params="name parent length">
  <link name="${name}"><collision><geometry><mesh filename="file://$(find arm)/a.stl"/></geometry></collision></link>
  <joint name="${name}" type="continuous"><parent link="${parent}"/><child link="${name}"/>
    <origin xyz="${2 * length} 0 0"/><axis xyz="0 0 1"/></joint>
</xacro:macro>"""
ARM = """<xacro:arg name="length" default="0.1"/><xacro:arg name="long" default="false"/>
<xacro:include filename="parts.xacro"/><xacro:include filename="absent.xacro" optional="true"/>
<link name="base"/><xacro:segment name="Träger" parent="base" length="$(arg length)"/>
<xacro:if value="$(arg long)"><xacro:segment name="tip" parent="Träger" length="${pi / 10}"/></xacro:if>"""
ENTITY = '<!DOCTYPE r [<!ENTITY a "b">]>'


def save(package, arm=ARM, parts=PARTS, encoding="utf-8", name="arm.urdf.xacro"):
    (package / "urdf").mkdir(parents=True)
    (package / "package.xml").write_text("<package><name>arm</name></package>")
    trimesh.creation.box((0.1, 0.1, 0.1)).export(package / "a.stl")
    for file, body in ((name, arm), ("parts.xacro", parts)):
        text = f'<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">{body}</robot>'
        (package / "urdf" / file).write_text(text, encoding=encoding)
    return package / "urdf" / name


def test_mappings_set_the_arguments(tmp_path):
    mappings = {"length": 0.25, "long": True}
    robot = Robot.from_xacro(save(tmp_path), mappings)
    assert robot.fk([0, 0], "tip")[0] == pytest.approx((0.5 + 0.6283185, 0, 0))
    assert mappings == {"length": 0.25, "long": True}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_from_urdf_expands_xacro_as_people_save_it(tmp_path, encoding):
    robot = Robot.from_urdf(save(tmp_path, encoding=encoding, name="ARM.XACRO"))
    assert robot.joint_names == ["Träger"]
    assert robot.fk([0], "Träger")[0] == pytest.approx((0.2, 0, 0))


def test_each_robot_finds_its_own_package(tmp_path):
    arm = ARM.replace('"parts.xacro"', '"$(find arm)/urdf/parts.xacro"')
    for factor in (3, 4):
        robot = Robot.from_xacro(save(tmp_path / f"v{factor}", arm, PARTS.replace("2 *", f"{factor} *")))
        assert robot.fk([0], "Träger")[0][0] == pytest.approx(factor / 10)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("find arm", "find gone", "package 'gone' was not found.*ROS_PACKAGE_PATH"),
        ("2 * length", "2 * width", "'width' is not defined"),
        ("arg length", "arg side", "side; give it in the mappings"),
        ("parts.xacro", "gone.xacro", "No such file.*gone.xacro"),
        ("</joint>", "", r"parts\.xacro: mismatched tag: line 5"),
        ("parts.xacro", "arm.urdf.xacro", "uses itself"),
        ("continuous", "planar", "as expanded: <joint name='Träger'>: a 'planar' joint"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(BotrailError, match=rf"arm\.urdf\.xacro.*{message}"):
        Robot.from_xacro(save(tmp_path, ARM.replace(old, new), PARTS.replace(old, new)))


@pytest.mark.parametrize(("mappings", "message"), [({"lenght": 1}, "did you mean 'length'"), (["a"], "must be a dict")])
def test_wrong_mappings_are_refused(tmp_path, mappings, message):
    with pytest.raises(BotrailError, match=message):
        Robot.from_xacro(save(tmp_path), mappings)


@pytest.mark.parametrize("name", ["arm.urdf.xacro", "parts.xacro"])
def test_entities_are_refused_in_any_file(tmp_path, name):
    top = save(tmp_path)
    top.with_name(name).write_bytes(ENTITY.encode() + top.with_name(name).read_bytes())
    with pytest.raises(BotrailError, match=f"{name}, line 1: .*entities are not expanded"):
        Robot.from_xacro(top)


def test_without_the_extra_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xacrodoc", None)
    with pytest.raises(BotrailError, match=r'pip install "xacrodoc>=.*pip install "\.\[xacro\]"'):
        Robot.from_urdf(save(tmp_path))
