"""How well each grasp held."""

import math
from typing import TypedDict

from botrail_usd.geometry.transforms import angle_between, relative
from botrail_usd.recording.recording import Hold, Recording


class GraspRow(TypedDict):
    """One grasp in a bake, and how far the part slipped during it.

    Attributes:
        object: The name of the part.
        robot: The name of the robot that held the part.
        link: The name of the link that held the part.
        start: When the part was grasped, in seconds.
        end: When the part was let go, in seconds, or the end of the bake if it never was.
        held_by: `friction` if the fingers of a gripper drive held the part, and otherwise `attachment`.
        slip_m: The farthest that the part moved in the link's frame from where it was grasped, in m.
        slip_rad: The most that the part turned in the link's frame, in radians.
    """

    object: str
    robot: str
    link: str
    start: float
    end: float
    held_by: str
    slip_m: float
    slip_rad: float


def grasp_rows(recording: Recording) -> list[GraspRow]:
    return [_row(recording, hold) for hold in recording.holds]


def _row(recording: Recording, hold: Hold) -> GraspRow:
    end = recording.ticks if hold.end is None else hold.end
    # A sink may take the part in the very tick in which it is let go, and that jump is no slip.
    ticks = [t for t in range(hold.start, end + 1) if t == hold.start or not recording.is_stowed(hold.unit, t)]
    in_hand = [
        relative(recording.link_poses(hold.robot, t)[hold.link], recording.tracks.at(hold.unit, t)) for t in ticks
    ]
    return GraspRow(
        object=recording.fold.units[hold.unit].name,
        robot=hold.robot,
        link=recording.fold.cell.robots[hold.robot].model.link_names[hold.link],
        start=hold.start * recording.dt,
        end=end * recording.dt,
        held_by="friction" if hold.by_friction else "attachment",
        slip_m=max(math.dist(pose[:3], in_hand[0][:3]) for pose in in_hand),
        slip_rad=max(angle_between(pose, in_hand[0]) for pose in in_hand),
    )
