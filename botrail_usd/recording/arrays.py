"""A recording as arrays, with a row for each tick."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from botrail_usd.geometry.transforms import Floats
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.tracks import JointTrack


def arrays(recording: Recording) -> dict[str, NDArray[Any]]:
    ticks = np.arange(recording.ticks + 1)
    found: dict[str, NDArray[Any]] = {"time": ticks * recording.dt}
    for robot in recording.fold.cell.robots:
        found |= {f"{kind}/{robot}": values for kind, values in robot_arrays(recording, robot).items()}
    for name, lane in recording.lanes.items():
        times, levels = zip(*lane.edges, strict=True)
        found[f"lanes/{name}"] = np.array(levels)[np.searchsorted(times, (ticks + 1e-6) * recording.dt) - 1]
    return found


def robot_arrays(recording: Recording, robot: str) -> dict[str, Floats]:
    model = recording.fold.cell.robots[robot].model
    ticks = range(recording.ticks + 1)
    actual = recording.joints[robot]
    return {
        "commanded": _by_tick(recording.commands.get(robot, actual), recording.ticks)[:, : model.dof],
        "actual": joint_positions(recording, robot),
        "tool_pose": np.array([recording.link_poses(robot, tick)[model.tool_link] for tick in ticks]),
    }


def joint_positions(recording: Recording, robot: str) -> Floats:
    return _by_tick(recording.joints[robot], recording.ticks)[:, : recording.fold.cell.robots[robot].model.dof]


def _by_tick(track: JointTrack, last: int) -> Floats:
    rows: Floats = np.array(track.positions)[np.searchsorted(track.ticks, np.arange(last + 1), side="right") - 1]
    return rows
