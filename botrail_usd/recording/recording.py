"""All that one run left."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.recording.contacts import ContactEpisode
from botrail_usd.recording.lanes import Lane
from botrail_usd.recording.spans import Span
from botrail_usd.recording.tracks import JointTrack, PoseTracks


@dataclass(frozen=True)
class Hold:
    """A robot's grasp of a unit; `end` is None if it lasts."""

    unit: int
    robot: str
    link: int
    touch_links: frozenset[int]
    start: int
    end: int | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    """Times are in ticks. `tracks` has the units and each robot's base link; other links follow from `joints`."""

    fold: Fold
    dt: float
    ticks: int
    programs: list[str]
    spans: list[Span]
    lanes: dict[str, Lane]
    tracks: PoseTracks
    joints: dict[str, JointTrack]
    holds: list[Hold]
    engine: str | None
    scope: str | None
    contacts: Callable[[], list[ContactEpisode]]

    @property
    def duration(self) -> float:
        return self.ticks * self.dt

    @cached_property
    def _kinematics(self) -> dict[str, Kinematics]:
        return {name: Kinematics(robot.model) for name, robot in self.fold.cell.robots.items()}

    def in_ticks(self, t: float) -> float:
        return min(max(t / self.dt, 0.0), self.ticks)

    def link_poses(self, robot: str, time_in_ticks: float) -> Floats:
        base = self.tracks.at(self.fold.first_link[robot], time_in_ticks)
        return self._kinematics[robot].link_poses(self.joints[robot].at(time_in_ticks), base)
