"""How a cell looks at one time, whether recorded or live."""

from dataclasses import dataclass

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose
from botrail_usd.recording.recording import Recording


@dataclass(frozen=True, eq=False)
class Moment:
    """`poses` is by frame, `hidden` has the stowed units, and `high` the lanes that are on."""

    t: float
    poses: Floats
    hidden: set[UnitIndex]
    high: set[str]

    def pose(self, frame: int) -> Pose:
        return IDENTITY if frame == WORLD else self.poses[frame]


def recorded_moment(recording: Recording, t: float) -> Moment:
    ticks, poses = recording.in_ticks(t), recording.tracks.start.copy()
    for frame in recording.tracks.moving().tolist():
        poses[frame] = recording.tracks.at(frame, ticks)
    for robot, first in recording.fold.first_link.items():
        links = recording.link_poses(robot, ticks)
        poses[first : first + len(links)] = links
    hidden = {unit for unit in recording.stowed_ticks if recording.is_stowed(unit, ticks)}
    high = {name for name, lane in recording.lanes.items() if lane.value_at(t)}
    return Moment(t, poses, hidden, high)


def live_moment(live: LiveRollout) -> Moment:
    world = parts_of(live).rollout.current.world
    high = {name for name, lane in world.lanes.items() if lane.state.value}
    return Moment(live.t, world.frames.poses.copy(), set(world.stowed_units()), high)
