"""Moves the prim of a sensor, a camera, a device or a waypoint, given by its path."""

from pxr import Sdf, UsdGeom

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, compose, relative
from botrail_usd.usd.authoring import obstacles
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.schema import authored
from botrail_usd.usd.core.units import resets_stack


def refuse_animated(editor: Editor, path: str) -> None:
    """A new pose replaces the prim's time samples. Those below it go too if it has no transform, or they ignore it."""
    moved = editor.prim(Sdf.Path(path))
    for prim in walk(moved) if moved else ():
        is_rewritten = prim == moved or resets_stack(prim) or not authored(moved, "xformOpOrder")
        if is_rewritten and prim.IsA(UsdGeom.Xformable) and len(UsdGeom.Xformable(prim).GetTimeSamples()) > 1:
            raise BotrailError(
                f"{prim.GetPath()}: its transform is animated, and this move would drop that; edit it in the file"
            )


def move_prim(editor: Editor, path: str, now: Pose, wanted: Pose) -> None:
    """Moves a prim, which the cell has at `now`, as far as it is from there to `wanted`, in its own axes.

    The stage may show it elsewhere: on a link that is not posed as at the start, or as a goal in a frame.
    """
    shown = editor.pose_of(Sdf.Path(path))
    obstacles.move(editor, Sdf.Path(path), shown, compose(shown, relative(now, wanted)))


def move_joint_goal(editor: Editor, path: str, joints: Floats, tool: Pose) -> None:
    """Gives a waypoint new joint values. Its prim shows where they put the tool."""
    specs.set_ours(editor.spec(Sdf.Path(path)), "waypoint", joints=joints)
    editor.place(Sdf.Path(path), tool)
