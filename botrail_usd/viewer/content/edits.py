"""The edits that the studio makes."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from botrail_usd.api.scene.base import document_of
from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.programs import Waypoint
from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, angle_between, make_pose, relative
from botrail_usd.motion.ik import solve_ik
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.placing import move_joint_goal, move_prim, refuse_animated
from botrail_usd.usd.authoring.settings import set_setting, typed_number
from botrail_usd.usd.reading.settings import is_placeable
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.content.things import Thing
from botrail_usd.viewer.content.workspace import Workspace

POSE_FIELDS = ("x", "y", "z", "roll", "pitch", "yaw")
_JOINT_POSITIONS = "botrail:robot:jointPositions"
# In metres and radians. Some transforms are kept in single precision.
_TOLERANCE = 1e-4


def why_immovable(workspace: Workspace, thing: Thing) -> str | None:
    cell = workspace.shown.cell
    prim = workspace.document.stage.GetPrimAtPath(thing.path)
    if thing.pose is None:
        return "It has no pose."
    if thing.kind == "link":
        return "The robot's joints place it."
    if thing.kind == "sensor" and isinstance(sensor := cell.sensors[thing.name], VisionSensor):
        return f"Its camera, {sensor.camera}, places it."
    if thing.kind == "device" and isinstance(cell.devices[thing.name], Vehicle):
        return "Its route places it."
    # An instance of a point instancer gets its prim when it is moved.
    if not (is_placeable(prim) if prim else thing.kind == "obstacle"):
        return "Its prim takes no transform."
    return None


def pose_numbers(pose: Pose) -> list[float]:
    """One for each of `POSE_FIELDS`, in metres and degrees. The turns are about the world's X, then Y, then Z."""
    # At a pitch of 90 degrees, roll and yaw are one turn, and any split of it will do.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return [*pose[:3].tolist(), *Rotation.from_quat(pose[3:]).as_euler("xyz", degrees=True).tolist()]


def type_pose(workspace: Workspace, thing: Thing, field: str, text: str) -> None:
    """Sets one of `POSE_FIELDS`. The others keep every digit."""
    if thing.pose is None or field not in POSE_FIELDS:
        raise BotrailError(f"{thing.name} has no {field!r}")
    what = f"{thing.name}: {field}"
    numbers = pose_numbers(thing.pose)
    numbers[POSE_FIELDS.index(field)] = values.number(what, typed_number(what, text))
    is_turn = field in POSE_FIELDS[3:]
    quaternion = Rotation.from_euler("xyz", numbers[3:], degrees=True).as_quat() if is_turn else thing.pose[3:]
    move(workspace, thing, make_pose(numbers[:3], quaternion))


def move(workspace: Workspace, thing: Thing, wanted: Pose) -> None:
    """Gives a thing a new world pose at the start."""
    if reason := why_immovable(workspace, thing):
        raise BotrailError(f"{thing.name} cannot be moved. {reason}")
    wanted = values.pose(thing.name, wanted[:3], wanted[3:])

    def check(moved: ShownCell) -> None:
        found = next((each.pose for each in moved.things_at.get(thing.path, ()) if each.kind == thing.kind), None)
        if found is None or max(math.dist(found[:3], wanted[:3]), angle_between(found, wanted)) > _TOLERANCE:
            raise BotrailError(
                f"{thing.path}: a new transform does not put it there, so it was left; edit it in the file"
            )

    workspace.edit(f"move {thing.name}", lambda scene: _write_pose(scene, workspace.shown, thing, wanted), check)


def change_setting(workspace: Workspace, thing: Thing, name: str, parts: Sequence[str]) -> None:
    def write(scene: Scene) -> None:
        if name == _JOINT_POSITIONS and thing.kind == "robot":
            # This poses the links too.
            scene.set_joint_positions([typed_number(name, part) for part in parts], thing.name)
        else:
            set_setting(Editor(document_of(scene)), thing.path, name, parts)

    workspace.edit(f"set {name.rpartition(':')[2]} of {thing.name}", write)


def add_waypoint(workspace: Workspace, motion: str, robot: str, tool: Pose, joints: Floats) -> None:
    """Appends a world pose to a motion, with the posture in which to reach it."""

    def write(scene: Scene) -> None:
        scene.add_segment(motion, robot=robot, position=tool[:3], quaternion=tool[3:], configuration=joints.tolist())

    workspace.edit(f"add a waypoint to {motion}", write)


def _write_pose(scene: Scene, shown: ShownCell, thing: Thing, wanted: Pose) -> None:
    assert thing.pose is not None
    editor = Editor(document_of(scene))
    refuse_animated(editor, thing.path)
    if thing.kind == "obstacle":
        scene.set_obstacle_pose(thing.name, wanted[:3], wanted[3:])
    elif thing.kind == "robot":
        scene.set_robot_base_pose(wanted[:3], wanted[3:], thing.name)
    elif thing.kind == "waypoint" and (seed := _waypoint(shown, thing).joints) is not None:
        move_joint_goal(editor, thing.path, _joints_for(shown, thing, wanted, seed), wanted)
    else:
        move_prim(editor, thing.path, thing.pose, wanted)


def _waypoint(shown: ShownCell, thing: Thing) -> Waypoint:
    return next(
        point for motion in shown.cell.motions.values() for point in motion.waypoints if point.path == thing.path
    )


def _joints_for(shown: ShownCell, thing: Thing, tool: Pose, seed: Floats) -> Floats:
    robot = shown.cell.robots[thing.owner]
    target = relative(robot.base_pose, tool)
    found = solve_ik(Kinematics(robot.model), robot.model.tool_link, target[:3], target[3:], seed)
    if not found.converged:
        miss = f"{1000 * found.pos_error:.1f} mm and {math.degrees(found.rot_error):.1f} degrees"
        raise BotrailError(f"{thing.name} is given as joint values, and {robot.name!r} misses that pose by {miss}")
    return np.array(found.q)
