"""What a bake gives back."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.cell import values
from botrail_usd.cell.cell import split_link_name
from botrail_usd.drafts import refuse_input
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.files import PathLike
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.options import Physics
from botrail_usd.folding.plan import PhysicsPlan
from botrail_usd.folding.plan_table import tabulate
from botrail_usd.folding.solids import Solids
from botrail_usd.recording.clearance import Clearance, min_clearance
from botrail_usd.recording.contacts import ContactEpisode
from botrail_usd.recording.grasps import GraspRow, grasp_rows
from botrail_usd.recording.lanes import Lane
from botrail_usd.recording.loads import JointLoad, joint_loads
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.rest import resting_tick
from botrail_usd.recording.spans import Span
from botrail_usd.reports import chart
from botrail_usd.reports.timeline_tables import timeline_html
from botrail_usd.usd.baked.animation import animation_layer
from botrail_usd.usd.stage.stage_copy import StageCopy
from botrail_usd.usd.stage.writing import check_writable, write_layer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Timeline:
    """A baked cycle. Times are in seconds, and are clamped to the bake. Later edits to the stage do not reach it."""

    def __init__(self, recording: Recording, source: StageCopy) -> None:
        self._recording, self._source = recording, source
        self._cell = recording.fold.cell

    @property
    def duration(self) -> float:
        """From the start to the end of the last program, or of the settle tail."""
        return self._recording.duration

    @property
    def cycle_time(self) -> float:
        """When the last step ended: the duration without the settle tail."""
        return self._recording.cycle_ticks * self._recording.dt

    @property
    def physics(self) -> str | None:
        """The engine that ran it, or None for a kinematic bake."""
        return self._recording.engine

    @property
    def physics_scope(self) -> str | None:
        """`world` or `declared`, or None for a kinematic bake."""
        return self._recording.options.scope if self._recording.options else None

    @property
    def step_spans(self) -> list[Span]:
        """`(name, start, end)` of each step, program by program. With several programs, names are `program/step`."""
        return list(self._recording.spans)

    def step_span(self, name: str) -> Span:
        """The span of a step, by `step` or `program/step`; the first, if it ran more than once."""
        spans = {span.name: span for span in reversed(self._recording.spans)}
        if isinstance(name, str) and name not in spans and len(programs := self._recording.spans_by_program) == 1:
            name = name.removeprefix(f"{next(iter(programs))}/")
        return look_up(spans, "step in this bake", name)

    @property
    def signal_names(self) -> list[str]:
        """The names of all lanes."""
        return list(self._recording.lanes)

    def signal(self, name: str) -> Lane:
        """The lane of a sensor, a signal or a device."""
        return look_up(self._recording.lanes, "sensor, signal or device", name)

    @property
    def robot_names(self) -> list[str]:
        """The names of all robots."""
        return list(self._cell.robots)

    def sample(self, t: float, robot: str | None = None) -> list[float]:
        """The joint vector at `t`; under physics, where the joints really were."""
        return list(self._recording.joints[self._cell.robot(robot).name].at(self._ticks(t)).tolist())

    def link_pose(self, link: str, t: float, robot: str | None = None) -> PosePair:
        """The world pose of a robot's link, `link` or `robot/link`, at `t`."""
        robot, link = split_link_name(self._cell.robots, link, robot)
        name = self._cell.robot(robot).name
        return as_pair(self._recording.link_poses(name, self._ticks(t))[self._cell.robots[name].model.link_index(link)])

    def object_pose(self, name: str, t: float) -> PosePair:
        """The world pose, `(position, quaternion)`, of an obstacle or a unit at `t`."""
        tracks, ticks = self._recording.tracks, self._ticks(t)
        return as_pair(self._recording.fold.node_pose(self._cell.tree.find(name), lambda unit: tracks.at(unit, ticks)))

    def object_visible(self, name: str, t: float) -> bool:
        """Whether an obstacle or a unit is in play at `t`, and not waiting in a source's magazine."""
        return not self._recording.is_stowed(self._recording.fold.unit_of[self._cell.tree.find(name)], self._ticks(t))

    def camera_pose(self, name: str, t: float) -> PosePair:
        """The world pose of a camera at `t`; a mounted one rides its machine."""
        camera = look_up(self._cell.cameras, "camera", name)
        return as_pair(self._recording.riding_pose(camera.path, camera.pose, self._ticks(t)))

    def robot_busy(self, robot: str | None = None) -> list[tuple[float, float]]:
        """`(start, end)` of each time that the robot ran a motion or a ramp, or followed a part."""
        dt = self._recording.dt
        return [(start * dt, end * dt) for start, end in self._recording.busy[self._cell.robot(robot).name]]

    def busy_seconds(self, robot: str | None = None) -> float:
        """How long the robot was busy in all."""
        return sum((end - start for start, end in self.robot_busy(robot)), 0.0)

    def utilization(self, robot: str | None = None) -> float:
        """The share of the cycle in which the robot was busy, from 0 to 1."""
        spans, cycle = self.robot_busy(robot), self.cycle_time
        return sum(min(end, cycle) - min(start, cycle) for start, end in spans) / cycle if cycle else 0.0

    def min_clearance(self, *, to: str | Iterable[str] | None = None) -> Clearance:
        """How close a moving link of any robot came to the obstacles or groups `to`, and when.

        By default, to the other robots and to every obstacle that the robot does not itself grasp.
        """
        nodes = None if to is None else [self._cell.tree.find(name) for name in values.names("min_clearance: to", to)]
        return min_clearance(self._recording, nodes)

    @cached_property
    def contacts(self) -> list[ContactEpisode]:
        """Each touch under physics, by start time: `a`, `b`, `start`, `end`, `position` and `peak_force` in N.

        `a` and `b` are units, `robot/link`, a conveyor or `ground`. `position` is where the touch began.
        """
        return self._recording.contacts()

    def settled_at(self, name: str) -> float | None:
        """When an obstacle or a unit came to rest for good: 0 if it never moved, None if it was moving at the end."""
        recording = self._recording
        unit = recording.fold.unit_at(self._cell.tree.find(name))
        ticks, poses, _ = recording.tracks.samples(unit)
        tick = resting_tick(ticks, poses, recording.dt, recording.ticks)
        return None if tick is None else tick * recording.dt

    def grasp_report(self) -> list[GraspRow]:
        """Each grasp in turn: `object`, `robot`, `link`, `start`, `end`, `held_by`, `slip_m` and `slip_rad`.

        The slip is the farthest that the part got from where it was in the link's frame when it was attached.
        `held_by` is `friction` under a gripper drive, and otherwise `attachment`.
        """
        return grasp_rows(self._recording)

    def joint_loads(self, robot: str | None = None) -> list[JointLoad]:
        """A row for each `joint` of the joint vector, from a bake with `Physics(record_loads=True)`.

        `peak` is the servo's greatest effort, reached at `time`, and `cap` its limit, in N·m or N. `utilization` is
        their ratio, and `capped_s` the seconds spent at the cap. `peak_force` and `peak_torque` are the greatest
        force and torque through the joint in any direction, which its bearing must stand.
        """
        return joint_loads(self._recording, self._cell.robot(robot).name)

    def export_usd(
        self, path: PathLike, fps: float = 60.0, start: float | None = None, end: float | None = None
    ) -> None:
        """Writes the cell with its motion as one file, which keeps the prim paths and plays with USD alone.

        Lanes, steps, contacts and the physics plan go below `/Bake`. `start` and `end` clip it to those seconds.
        """
        check_writable(path, self._source.source_files())
        fps = values.positive("export_usd: fps", fps)
        first = 0.0 if start is None else max(values.number("export_usd: start", start), 0.0)
        last = self.duration if end is None else min(values.number("export_usd: end", end), self.duration)
        if first > last:
            raise BotrailError(
                f"export_usd: {start} to {end} s is no part of this bake, which lasts {self.duration:g} s"
            )
        write_layer(animation_layer(self._source, self._recording, fps, (first, last), self._plan()), path)

    def _plan(self) -> PhysicsPlan | None:
        """That of the bake or, for a kinematic one, of the world scope; None where no engine could take the cell."""
        fold = self._recording.fold
        try:
            return tabulate(PhysicalFold(fold, self._recording.options or Physics(world=True), Solids(fold)))
        except BotrailError:
            return None

    def plot(self, path: PathLike | None = None, *, start: float | None = None, end: float | None = None) -> "Figure":
        """The timing chart from `start` to `end`, as a matplotlib figure. Writes it to `path`, an .svg or a .png."""
        if path is not None:
            refuse_input(path, self._source.source_files())
        return chart.plot(self._recording, path, start, end)

    def _repr_html_(self) -> str:
        return timeline_html(self._recording)

    def __repr__(self) -> str:
        return f"<Timeline of {self.duration:.6g} s, {len(self._recording.spans)} steps, {self.physics or 'kinematic'}>"

    def _ticks(self, t: float) -> float:
        return self._recording.in_ticks(t if t in (float("inf"), float("-inf")) else values.number("t", t))


class Bake(NamedTuple):
    """What is behind a `Timeline`, for the toolkit's own packages. It is no part of the public API."""

    recording: Recording
    source: StageCopy


def bake_of(timeline: Timeline) -> Bake:
    return Bake(timeline._recording, timeline._source)  # noqa: SLF001
