"""Takes a robot out of a USD file."""

from pxr import Sdf, Usd, UsdGeom

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.geometry.transforms import Pose, compose, make_pose, relative, rotation_matrix
from botrail_usd.usd.authoring.joint_ends import set_joint_end
from botrail_usd.usd.authoring.robot_copy import RobotCopy
from botrail_usd.usd.authoring.robots import RobotAsset
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.units import Placement, StageSpace
from botrail_usd.usd.robots.choose import chosen_root
from botrail_usd.usd.robots.freedom import read_freedom
from botrail_usd.usd.robots.joints import joint_frame
from botrail_usd.usd.robots.naming import unused
from botrail_usd.usd.robots.tree import LinkTree, read_tree
from botrail_usd.usd.stage.opening import composition_faults, open_private
from botrail_usd.usd.stage.url_map import UrlMap

_UPRIGHT = 1 - 1e-6


def load_robot(path: PathLike, articulation_root: str | None, url_map: UrlMap) -> RobotAsset:
    stage = open_private(path, url_map)
    faults = composition_faults(stage)
    try:
        root = chosen_root(stage, articulation_root)
        copy = RobotCopy(root, root.GetName())
        # What is missing from the robot may be its joints or its gripper.
        faults = [(site, fault) for site, fault in faults if copy.moved(site) or root.GetPath().HasPrefix(site)]
        if not faults:
            _give_base(copy.layer)
            return RobotAsset.of_layer(copy.layer)
    except BotrailError as error:
        missing = f". The stage is not whole, which may be the cause: {faults[0][1]}" if faults else ""
        raise BotrailError(f"{path}: {error}{missing}") from None
    raise BotrailError(f"{path}: the robot {root.GetPath()} is not whole: {faults[0][1]}")


def _give_base(layer: Sdf.Layer) -> None:
    """A cell places a robot by its base link. So one that moves against the world, or whose base link does not have
    Z up, gets a bare link to stand on."""
    stage = Usd.Stage.Open(layer)
    root, space = stage.GetDefaultPrim(), StageSpace(stage)
    tree = read_tree(root)
    origin, base = space.placement(root), space.placement(tree.links[0])
    moves = any(read_freedom(edge.prim).kind != "fixed" for edge in tree.grounds)
    is_z_up = UsdGeom.GetStageUpAxis(stage) == UsdGeom.Tokens.z
    if not moves and (_is_upright(base.pose) or (is_z_up and _is_upright(relative(origin.pose, base.pose)))):
        return
    pose = make_pose((origin if moves else base).pose[:3])
    stand = Placement(space.to_stage(pose) * space.world_from_stage, root.GetPath())
    link = _define(root, tree, "world", "Xform", "PhysicsRigidBodyAPI")
    specs.set_transform(link, space.to_stage(pose) * space.stage_matrix(root).GetInverse())
    for edge in tree.grounds:
        side, spec = edge.bodies.index(None), layer.GetPrimAtPath(edge.prim.GetPath())
        set_joint_end(spec, side, link.path, stand, compose(origin.pose, joint_frame(edge.prim, side, origin)))
    if tree.grounds:
        weld = _define(root, tree, "world_joint", "PhysicsFixedJoint")
        set_joint_end(weld, 0, root.GetPath(), origin, pose)
        set_joint_end(weld, 1, link.path, stand, pose)
    else:
        weld = _define(root, tree, "base_joint", "PhysicsFixedJoint")
        set_joint_end(weld, 0, link.path, stand, pose)
        set_joint_end(weld, 1, tree.links[0].GetPath(), base, pose)
    # The articulation now starts above whichever link or joint had the mark.
    for prim in tree.marked:
        specs.remove_schema(layer.GetPrimAtPath(prim.GetPath()), "PhysicsArticulationRootAPI")
    specs.apply_schemas(layer.GetPrimAtPath(root.GetPath()), "PhysicsArticulationRootAPI")


def _define(root: Usd.Prim, tree: LinkTree, name: str, type_name: str, *schemas: str) -> Sdf.PrimSpec:
    name = unused(name, {*root.GetAllChildrenNames(), *(link.GetName() for link in tree.links)})
    return specs.define(root.GetStage().GetRootLayer(), root.GetPath().AppendChild(name), type_name, *schemas)


def _is_upright(pose: Pose) -> bool:
    return bool(rotation_matrix(pose)[2, 2] > _UPRIGHT)
