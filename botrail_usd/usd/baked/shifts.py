"""How far each prim has moved from where the stage has it, at the frames at which it moves."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from botrail_usd.cell.cameras import Camera
from botrail_usd.cell.devices.base import Carrier, Device
from botrail_usd.cell.indices import FrameIndex
from botrail_usd.cell.sensors import Sensor
from botrail_usd.geometry.transforms import Floats, Ints, Pose
from botrail_usd.recording.keyframes import keyframes
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.units import StageSpace, pose_matrix, resets_stack
from botrail_usd.usd.robots.graph import is_joint


class Shift(NamedTuple):
    """A prim's motion.

    Attributes:
        frames: The keyframes, in order. The prim stands still between two that are not neighbours.
        matrices: For each keyframe, the matrix that takes the prim there from where the stage has it, (n, 4, 4).
    """

    frames: Ints
    matrices: Floats

    def at(self, frames: Ints) -> Floats:
        return self.matrices[np.searchsorted(self.frames, frames, side="right") - 1]


def no_shift(first_frame: int) -> Shift:
    return Shift(np.array([first_frame]), np.eye(4)[None])


def prim_shifts(
    stage: Usd.Stage, recording: Recording, fps: float, first_frame: int, last_frame: int
) -> dict[Sdf.Path, Shift]:
    """The shift of each prim that is to be animated."""
    space = StageSpace(stage)
    fold = recording.fold
    cell = fold.cell
    earliest, latest = recording.posed_seconds
    into_world = np.array(space.world_from_stage)
    into_stage = np.array(space.world_from_stage.GetInverse())

    def sampled(body: int, pose_at: Callable[[float], Floats]) -> tuple[Ints, Floats]:
        """The keyframes of a frame of the world, and what `pose_at` gives for their times in ticks."""
        frames = keyframes(recording.moving_ticks(FrameIndex(body)), recording.dt * fps, first_frame, last_frame)
        seconds = np.clip(frames / fps, earliest, latest).tolist()
        return frames, np.array([pose_at(recording.in_ticks(t)) for t in seconds])

    def shift(start: Pose, frames: Ints, poses: Floats) -> Shift:
        into_start = into_world @ np.array(pose_matrix(start).GetInverse())
        return Shift(frames, into_start @ _matrices(poses) @ into_stage)

    shifts: dict[Sdf.Path, Shift] = {}
    for name, robot in cell.robots.items():
        frames, poses = sampled(fold.first_link[name], partial(recording.link_poses, name))
        for index, link in enumerate(robot.model.links):
            if not is_joint(prim := stage.GetPrimAtPath(link.path)):
                shifts[prim.GetPath()] = shift(space.pose(prim), frames, poses[:, index])
    moving = set(recording.tracks.moving().tolist())
    for index, unit in enumerate(fold.units):
        if index in moving:
            motion = shift(unit.pose, *sampled(index, partial(recording.tracks.at, index)))
            shifts |= {Sdf.Path(cell.tree.nodes[root].path): motion for root in unit.roots}
    riders: list[Sensor | Camera | Device] = [*cell.sensors.values(), *cell.cameras.values()]
    riders += [device for device in cell.devices.values() if not isinstance(device, Carrier)]
    for rider in riders:
        if rider.path in cell.mounts and UsdGeom.Xformable(prim := stage.GetPrimAtPath(rider.path)):
            pose_at = partial(recording.riding_pose, rider.path, rider.pose)
            shifts[prim.GetPath()] = shift(rider.pose, *sampled(recording.riding.frame_at(rider.path), pose_at))
    for carrier in (each for each in cell.devices_of(Carrier) if each.is_zone):
        frame = recording.riding.carrier_frame[carrier.name]
        shifts[Sdf.Path(carrier.path)] = shift(carrier.pose, *sampled(frame, partial(recording.tracks.at, frame)))
    # A unit that stays behind, below a prim that moves, has to undo that motion.
    for unit in fold.units:
        for path in (Sdf.Path(cell.tree.nodes[root].path) for root in unit.roots):
            if path not in shifts and any(above in shifts for above in path.GetAncestorsRange()):
                shifts[path] = no_shift(first_frame)
    # What resets the transform stack does not follow the prim above it by itself.
    for path in (prim.GetPath() for prim in walk(stage.GetPseudoRoot()) if resets_stack(prim)):
        if moved := next((above for above in path.GetAncestorsRange() if above in shifts), None):
            shifts[path] = shifts[moved]
    return shifts


def _matrices(poses: Floats) -> Floats:
    from scipy.spatial.transform import Rotation

    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(poses[:, 3:]).as_matrix().transpose(0, 2, 1)
    matrices[:, 3, :3] = poses[:, :3]
    return matrices
