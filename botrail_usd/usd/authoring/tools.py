"""Welds a tool onto a robot, so that the two are one articulation."""

from collections.abc import Sequence

from pxr import Sdf, Usd

from botrail_usd.cell.robot import Joint, Link, PlacedRobot, RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Pose, compose, invert
from botrail_usd.usd.authoring.grounds import check_detachable
from botrail_usd.usd.authoring.joint_ends import set_joint_end
from botrail_usd.usd.authoring.robot_copy import RobotCopy, strip
from botrail_usd.usd.authoring.robots import RobotAsset, pose_links
from botrail_usd.usd.authoring.units import scale_masses
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.names import to_identifier
from botrail_usd.usd.core.units import StageSpace, pose_matrix
from botrail_usd.usd.robots.graph import owning_body
from botrail_usd.usd.robots.limits import restated_limits
from botrail_usd.usd.robots.naming import unused
from botrail_usd.usd.robots.tree import read_tree

_JOINTS_OF_AN_ARM = 3
_ROOT_SCHEMAS = {
    "BotrailRobotAPI": "botrail:robot:",
    "BotrailGripperDriveAPI": "botrail:gripper:",
    "BotrailJobsAPI": "botrail:jobs:",
    "PhysicsArticulationRootAPI": "physxArticulation:",
    "PhysxArticulationAPI": "physxArticulation:",
    "NewtonArticulationRootAPI": "newton:selfCollisionEnabled",
}


def attach_tool(
    arm: RobotAsset,
    tool: RobotAsset,
    *,
    flange: str | None,
    mount: str | None,
    offset: Pose,
    tcp: str | None,
    prefix: str | None,
) -> RobotAsset:
    arm, tool = arm.as_it_stands(), tool.as_it_stands()
    check_detachable(tool.root)
    flange_prim = _frame(arm, flange, arm.robot.model.tool_link, "flange")
    mount_prim = _frame(tool, mount, 0, "mount")
    tcp_prim = _frame(tool, tcp, tool.robot.model.tool_link, "tcp")
    whole = RobotCopy(arm.root, to_identifier(arm.robot.name))
    root = whole.layer.GetPrimAtPath(whole.root)
    name = unused(to_identifier(tool.robot.name), root.nameChildren)
    part = RobotCopy(tool.root, name, _renames(arm.robot, tool.robot, prefix))
    for edge in read_tree(tool.root).grounds:
        ground = part.spec(edge.prim.GetPath())
        del ground.nameParent.nameChildren[ground.name]
    _unmark(part.layer.GetPrimAtPath(part.root))
    arm_space, tool_space = StageSpace(arm.stage), StageSpace(tool.stage)
    scale_masses(part.layer.GetPrimAtPath(part.root), tool_space.kilograms / arm_space.kilograms)
    place = whole.root.AppendChild(name)
    Sdf.CopySpec(part.layer, part.root, whole.layer, place)

    def arm_in_whole(path: str | Sdf.Path) -> Sdf.Path:
        return whole.spec(Sdf.Path(path)).path

    def in_whole(path: str | Sdf.Path) -> Sdf.Path:
        return part.spec(Sdf.Path(path)).path.ReplacePrefix(part.root, place)

    seat = compose(arm_space.pose(flange_prim), offset)
    to_seat = pose_matrix(compose(seat, invert(tool_space.pose(mount_prim))))
    stage_from_tool = tool_space.world_from_stage * to_seat * arm_space.world_from_stage.GetInverse()
    tool_spec = whole.layer.GetPrimAtPath(place)
    specs.set_transform(tool_spec, part.root_matrix * stage_from_tool * whole.root_matrix.GetInverse())
    stage = Usd.Stage.Open(whole.layer)
    space = StageSpace(stage)
    weld = specs.define(whole.layer, place.AppendChild(unused("mount", tool_spec.nameChildren)), "PhysicsFixedJoint")
    for side, frame in enumerate((whole.spec(flange_prim.GetPath()).path, in_whole(mount_prim.GetPath()))):
        body = stage.GetPrimAtPath(owning_body(stage.GetPrimAtPath(frame)))
        set_joint_end(weld, side, body.GetPath(), space.placement(body), seat)

    # What is stated joint by joint is restated in the new order.
    was = {
        str(moved(joint.path)): (robot, joint, position)
        for robot, moved in ((arm.robot, arm_in_whole), (tool.robot, in_whole))
        for joint, position in zip(robot.model.actuated, robot.positions.tolist(), strict=True)
    }
    _unmark(root, "BotrailGripperDriveAPI")
    specs.set_ours(root, "robot", toolLink=[in_whole(tcp_prim.GetPath())], jointPositions=[], **restated_limits([]))
    specs.set_ours(root, "robot", floatingBase=arm.robot.floating or None)
    if _is_arm(tool.robot.model):
        # It is put on a track or a cart, and its own flange carries the payload.
        own = tool.robot.model.flange_link
        flanges = [] if own is None else [in_whole(tool.robot.model.links[own].path)]
    else:
        flanges = [arm_in_whole(_payload_flange(arm.robot.model, str(owning_body(flange_prim))))]
    specs.set_ours(root, "robot", flangeLink=flanges)
    if drives := [robot.gripper for robot in (tool.robot, arm.robot) if robot.gripper]:
        if len({drive.max_force for drive in drives}) > 1:
            raise BotrailError("attach_tool: the robot and the tool both have a gripper drive; give them one max_force")
        fingers = [
            path for path, (robot, joint, _) in was.items() if robot.gripper and joint.name in robot.gripper.joints
        ]
        specs.apply_schemas(root, "BotrailGripperDriveAPI")
        specs.set_ours(root, "gripper", joints=map(Sdf.Path, fingers), maxForce=drives[0].max_force)
    joined = RobotAsset.of_layer(whole.layer)
    order = [was[joint.path] for joint in joined.robot.model.actuated]
    positions = [position for _, _, position in order]
    specs.set_ours(root, "robot", jointPositions=positions, **restated_limits(joint for _, joint, _ in order))
    joined = joined.as_it_stands()
    for path, matrix in pose_links(joined.stage, joined.robot, joined.robot.positions).items():
        specs.set_transform(whole.layer.GetPrimAtPath(path), matrix)
    return joined


def _frame(asset: RobotAsset, name: str | None, default: int, what: str) -> Usd.Prim:
    return asset.frame(asset.robot.model.link_names[default] if name is None else name, f"attach_tool: {what}")


def _is_arm(model: RobotModel) -> bool:
    return (
        sum(model.joints[index].kind != "fixed" for index in model.joints_above(model.tool_link)) >= _JOINTS_OF_AN_ARM
    )


def _payload_flange(arm: RobotModel, bolted_to: str) -> str:
    """A tool that is bolted to another tool hangs on the same flange."""
    carried = [] if arm.flange_link is None else [arm.links[link].path for link in arm.subtree(arm.flange_link)]
    return carried[0] if bolted_to in carried else bolted_to


def _renames(arm: PlacedRobot, tool: PlacedRobot, prefix: str | None) -> dict[Sdf.Path, str]:
    renames = {}
    for arms, tools in zip(_named_parts(arm), _named_parts(tool), strict=True):
        theirs = {each.name for each in arms}
        taken = theirs | {each.name for each in tools}
        for each in tools:
            name = f"{prefix or ''}{each.name}"
            if name in theirs:
                if prefix is not None:
                    raise BotrailError(f"attach_tool: {arm.name!r} already has {name!r}; choose another prefix")
                name = unused(f"{tool.name}_{name}", taken)
                taken.add(name)
            if to_identifier(name) != Sdf.Path(each.path).name:
                renames[Sdf.Path(each.path)] = to_identifier(name)
    return renames


def _named_parts(robot: PlacedRobot) -> tuple[Sequence[Link | Joint], ...]:
    return robot.model.links, [joint for joint in robot.model.joints if joint.kind != "fixed"]


def _unmark(spec: Sdf.PrimSpec, *schemas: str) -> None:
    """Takes these schemas, or by default all that make a robot's root, off `spec` and all below it."""
    for schema in schemas or _ROOT_SCHEMAS:
        strip(spec, schema, _ROOT_SCHEMAS[schema])
    for child in spec.nameChildren:
        _unmark(child, *schemas)
