"""What becomes of a robot's joints to the world when the robot is put elsewhere."""

from pxr import Sdf, Usd

from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.joint_ends import set_joint_end
from botrail_usd.usd.core.schema import targets
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.robots.freedom import read_freedom
from botrail_usd.usd.robots.graph import is_body
from botrail_usd.usd.robots.grounds import ground_frames
from botrail_usd.usd.robots.tree import read_tree


def tie_grounds(editor: Editor, robot: PlacedRobot) -> None:
    """Ties them to the robot's root, before that is moved. A weld needs no tie, since its link says where it is."""
    root = editor.prim(Sdf.Path(robot.path))
    tree, space = read_tree(root), StageSpace(root.GetStage())
    frames = ground_frames(tree, space)
    for edge in (edge for edge in tree.grounds if not read_freedom(edge.prim).is_weld):
        if is_body(root):
            raise BotrailError(
                f"{edge.prim.GetPath()}: this joint holds robot {robot.name!r} to the world, and the robot has no prim "
                "of its own to move; put its links and joints below one Xform with PhysicsArticulationRootAPI"
            )
        spec = editor.spec(edge.prim.GetPath())
        set_joint_end(spec, edge.bodies.index(None), root.GetPath(), space.placement(root), frames[edge])


def tie_before_posing(editor: Editor, robot: PlacedRobot) -> None:
    """Once the links are posed, they no longer show in whose axes a joint to the world was written."""
    root = editor.prim(Sdf.Path(robot.path))
    joints = [joint for joint in robot.model.joints if joint.parent == 0 and joint.kind != "fixed"]
    prims = (editor.prim(Sdf.Path(joint.path)) for joint in (*joints, *(loop.joint for loop in robot.model.loops)))
    if not is_body(root) and not all(targets(prim, f"physics:body{end}") for prim in prims for end in "01"):
        tie_grounds(editor, robot)


def check_detachable(tool: Usd.Prim) -> None:
    """A tool's joints to the world are removed when it is attached, so they must only bolt its base down."""
    tree = read_tree(tool)
    for branch in (*tree.branches, *(closure.branch for closure in tree.closures)):
        if branch.edge in tree.grounds:
            raise BotrailError(
                f"attach_tool: {branch.edge.prim.GetPath()} joins the tool to the world; join it to a base link of "
                "the tool instead, as Robot.from_usd does for a joint that moves"
            )
