"""A robot on a stage as a frozen model."""

from pxr import Usd

from botrail_usd.cell.robot import PlacedRobot, RobotModel
from botrail_usd.usd.core.schema import applied_schemas, authored, value
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.physics import MaterialReader
from botrail_usd.usd.robots.graph import StageJoints
from botrail_usd.usd.robots.joints import read_joints
from botrail_usd.usd.robots.links import read_links
from botrail_usd.usd.robots.positions import posed_positions
from botrail_usd.usd.robots.settings import (
    is_kinematic,
    read_gripper,
    read_servo,
    stated_positions,
    with_settings,
    with_tool_frame,
)
from botrail_usd.usd.robots.tool import default_tool_link
from botrail_usd.usd.robots.tree import LinkTree, check_grounds, read_tree
from botrail_usd.usd.robots.units import RobotUnits


def read_robot(
    root: Usd.Prim, name: str, space: StageSpace, materials: MaterialReader, stage_joints: StageJoints | None = None
) -> PlacedRobot:
    """`root` is what `robot_root` gives."""
    tree = read_tree(root, stage_joints)
    check_grounds(tree)
    placements = [space.placement(link) for link in tree.links]
    units = [
        RobotUnits.of(tree.unit_scope(child, branch.edge.prim), space)
        for child, branch in enumerate(tree.branches, start=1)
    ]
    links = read_links(tree, placements, space, materials)
    joints = read_joints(tree, placements, space, units)
    settings = carrier("BotrailRobotAPI", root, *tree.marked)
    # A gripper that is welded on brings its drive along.
    holders = sorted({path for link in tree.links for path in link.GetPath().GetAncestorsRange()})
    drive = carrier("BotrailGripperDriveAPI", root, *tree.marked, *map(root.GetStage().GetPrimAtPath, holders))
    model = RobotModel(name, tuple(links), tuple(joints), default_tool_link(links, joints))
    model = with_settings(settings, with_tool_frame(settings, model, space))
    positions = stated_positions(settings, model)
    return PlacedRobot(
        name=name,
        path=str(root.GetPath()),
        model=model,
        base_pose=placements[0].pose,
        positions=posed_positions(model, tree, placements, units) if positions is None else positions,
        servo=read_servo(settings),
        gripper=read_gripper(drive, model),
        floating=_floats(settings, tree),
        kinematic=is_kinematic(settings),
    )


def carrier(schema: str, *prims: Usd.Prim) -> Usd.Prim:
    """The first that has the schema, or else the first."""
    return next((prim for prim in prims if schema in applied_schemas(prim)), prims[0])


def _floats(settings: Usd.Prim, tree: LinkTree) -> bool:
    """Our schemas decide where they are applied. In plain UsdPhysics, a base that nothing holds is free."""
    stated = authored(settings, "botrail:robot:floatingBase") is not None
    if stated or not {"BotrailRobotAPI", "BotrailMountAPI"}.isdisjoint(applied_schemas(settings)):
        return bool(value(settings, "botrail:robot:floatingBase"))
    return not (tree.grounds or authored(tree.links[0], "physics:kinematicEnabled"))
