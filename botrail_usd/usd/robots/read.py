"""A robot on a stage as a frozen model."""

from dataclasses import replace

from pxr import Usd

from botrail_usd.cell.robot import Link, PlacedRobot, RobotModel
from botrail_usd.motion.linkage import linkage_of
from botrail_usd.usd.core.schema import applied_schemas, authored, value
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.physics import MaterialReader
from botrail_usd.usd.robots.graph import StageJoints
from botrail_usd.usd.robots.grounds import world_link_placement
from botrail_usd.usd.robots.links import read_links
from botrail_usd.usd.robots.loops import read_joints_and_loops, with_loops_closed
from botrail_usd.usd.robots.naming import distinct_names, unused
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
from botrail_usd.usd.robots.tree import LinkTree, read_tree
from botrail_usd.usd.robots.units import RobotUnits


def read_robot(
    root: Usd.Prim, name: str, space: StageSpace, materials: MaterialReader, stage_joints: StageJoints | None = None
) -> PlacedRobot:
    """`root` is what `robot_root` gives."""
    tree = read_tree(root, stage_joints)
    placements = [space.placement(link) for link in tree.links]
    if tree.has_world_link:
        placements[0] = world_link_placement(root, tree, space)
    units = [
        RobotUnits.of(tree.unit_scope(child, branch.edge.prim), space)
        for child, branch in enumerate(tree.branches, start=1)
    ]
    links = read_links(tree, placements, space, materials)
    if tree.has_world_link:
        links = _with_world_named(links, tree)
    joints, loops = read_joints_and_loops(tree, placements, space, units)
    settings = carrier("BotrailRobotAPI", root, *tree.marked)
    # A gripper that is welded on brings its drive along.
    holders = sorted({path for link in tree.links for path in link.GetPath().GetAncestorsRange()})
    drive = carrier("BotrailGripperDriveAPI", root, *tree.marked, *map(root.GetStage().GetPrimAtPath, holders))
    model = RobotModel(name, tuple(links), tuple(joints), tool_link=0)
    if loops:
        model = with_loops_closed(replace(model, loops=tuple(loops)), tree, placements, space, units)
    model = replace(model, tool_link=default_tool_link(model))
    model = with_settings(settings, with_tool_frame(settings, model, space))
    positions = stated_positions(settings, model)
    if loops:
        positions = posed_positions(model, tree, placements, units) if positions is None else positions
        linkage_of(model).coordinates(positions, " at the start")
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


def _with_world_named(links: list[Link], tree: LinkTree) -> list[Link]:
    names = distinct_names([prim.GetPath() for prim in tree.links[1:]])
    return [replace(link, name=name) for link, name in zip(links, (unused("world", names), *names), strict=True)]


def _floats(settings: Usd.Prim, tree: LinkTree) -> bool:
    """Our schemas decide where they are applied. In plain UsdPhysics, a base that nothing holds is free."""
    stated = authored(settings, "botrail:robot:floatingBase") is not None
    if stated or not {"BotrailRobotAPI", "BotrailMountAPI"}.isdisjoint(applied_schemas(settings)):
        return bool(value(settings, "botrail:robot:floatingBase"))
    return not (tree.grounds or authored(tree.links[0], "physics:kinematicEnabled"))
