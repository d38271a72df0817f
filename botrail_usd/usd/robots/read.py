"""A robot on a stage as a frozen model."""

from collections.abc import Sequence

from pxr import Usd

from botrail_usd.cell.robot import Joint, Link, PlacedRobot, RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.usd.physics import MaterialReader
from botrail_usd.usd.robots.joints import read_joints
from botrail_usd.usd.robots.links import read_links
from botrail_usd.usd.robots.positions import posed_positions
from botrail_usd.usd.robots.settings import is_kinematic, read_gripper, read_servo, stated_positions, with_settings
from botrail_usd.usd.robots.tool import default_tool_link
from botrail_usd.usd.robots.tree import read_tree
from botrail_usd.usd.robots.units import RobotUnits
from botrail_usd.usd.schema import applied_schemas, value
from botrail_usd.usd.space import StageSpace


def read_robot(root: Usd.Prim, name: str, space: StageSpace, materials: MaterialReader) -> PlacedRobot:
    """`root` is what `robot_root` gives."""
    tree = read_tree(root)
    placements = [space.placement(link) for link in tree.links]
    units = RobotUnits.of(tree.scope, space)
    links = read_links(tree, placements, space, units, materials)
    joints = read_joints(tree, placements, space, units)
    _check_names("link", links)
    _check_names("joint", joints)

    def carrier(schema: str) -> Usd.Prim:
        return next((prim for prim in (root, *tree.marked) if schema in applied_schemas(prim)), root)

    settings = carrier("BotrailRobotAPI")
    model = with_settings(settings, RobotModel(name, tuple(links), tuple(joints), default_tool_link(links, joints)))
    positions = stated_positions(settings, model)
    return PlacedRobot(
        name=name,
        path=str(root.GetPath()),
        model=model,
        base_pose=placements[0].pose,
        positions=posed_positions(model, tree, placements, units) if positions is None else positions,
        servo=read_servo(settings),
        gripper=read_gripper(carrier("BotrailGripperDriveAPI"), model),
        floating=bool(value(settings, "botrail:robot:floatingBase")),
        kinematic=is_kinematic(settings),
    )


def _check_names(kind: str, parts: Sequence[Link | Joint]) -> None:
    paths: dict[str, str] = {}
    for part in parts:
        if paths.setdefault(part.name, part.path) != part.path:
            raise BotrailError(
                f"{part.path}: the robot already has a {kind} of this name, {paths[part.name]}; rename one"
            )
