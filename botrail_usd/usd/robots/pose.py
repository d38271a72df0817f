"""The transforms that put a robot's link prims at given poses."""

from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.geometry.transforms import Floats
from botrail_usd.usd.core.units import StageSpace, pose_matrix
from botrail_usd.usd.robots.graph import is_joint


def link_transforms(
    stage: Usd.Stage, robot: PlacedRobot, link_poses: Floats, space: StageSpace
) -> dict[Sdf.Path, Gf.Matrix4d]:
    """Each link's parent-from-prim matrix, with its scale kept, for world poses in the order of the model's links.

    The matrices hold together, once all are written. They are relative to the parent prim even for a link that now
    resets the transform stack, since `specs.set_transform` drops the reset.
    """
    prims = [stage.GetPrimAtPath(link.path) for link in robot.model.links]
    stage_from_world = space.world_from_stage.GetInverse()
    moves = {
        prim.GetPath(): space.world_from_stage
        * pose_matrix(space.pose(prim)).GetInverse()
        * pose_matrix(pose)
        * stage_from_world
        for prim, pose in zip(prims, link_poses, strict=True)
    }

    def moved(prim: Usd.Prim) -> Gf.Matrix4d:
        """A prim's stage matrix afterwards: it goes with the nearest link at or above it."""
        carrier = prim
        while carrier and carrier.GetPath() not in moves and not UsdGeom.Xformable(carrier).GetResetXformStack():
            carrier = carrier.GetParent()
        move = moves.get(carrier.GetPath()) if carrier else None
        return space.stage_matrix(prim) if move is None else space.stage_matrix(prim) * move

    # The link that stands for the world has a joint for its prim, which takes no transform.
    posed = [prim for prim in prims if not is_joint(prim)]
    return {prim.GetPath(): moved(prim) * moved(prim.GetParent()).GetInverse() for prim in posed}
