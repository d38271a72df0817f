"""What a bake gives back."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.production import ProductionFigures
from botrail_usd.cell import values
from botrail_usd.cell.cell import split_link_name
from botrail_usd.drafts import refuse_input
from botrail_usd.errors import BotrailError, UnknownName, look_up
from botrail_usd.files import PathLike, as_path
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.options import Physics
from botrail_usd.folding.plan import PhysicsPlan
from botrail_usd.folding.plan_table import tabulate
from botrail_usd.folding.solids import Solids
from botrail_usd.limits import MAX_FPS, MIN_FPS
from botrail_usd.recording.arrays import arrays, robot_arrays
from botrail_usd.recording.assumptions import Assumption, assumptions
from botrail_usd.recording.clearance import Clearance, min_clearance
from botrail_usd.recording.contacts import ContactEpisode
from botrail_usd.recording.grasps import GraspRow, grasp_rows
from botrail_usd.recording.incidents import Incident, counted
from botrail_usd.recording.lanes import Lane
from botrail_usd.recording.loads import JointLoad, joint_loads
from botrail_usd.recording.motions import MoveRow, move_rows
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.rest import resting_tick
from botrail_usd.recording.spans import Span
from botrail_usd.reports import chart
from botrail_usd.reports.timeline_tables import timeline_html
from botrail_usd.tables.csv import write_csv
from botrail_usd.tables.sheets import Sheet
from botrail_usd.usd.baked.animation import animation_layer
from botrail_usd.usd.stage.stage_copy import StageCopy
from botrail_usd.usd.stage.writing import check_writable, write_layer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Timeline(ProductionFigures):
    """The record of a bake: where everything was, and what each signal and step did, at every moment of the run.

    Times are simulated seconds from the start. Later edits to the stage do not change a timeline.
    """

    def __init__(self, recording: Recording, source: StageCopy) -> None:
        self._recording, self._source = recording, source
        self._cell = recording.fold.cell

    @property
    def duration(self) -> float:
        """The length of the bake in seconds, including any time in which the world settled after the programs ended."""
        return self._recording.duration

    @property
    def cycle_time(self) -> float:
        """The time in seconds at which the last step ended. Unlike `duration`, it leaves out the time to settle.

        If the programs loop, this is the time of all their passes. `statistics().cycles` has that of one.
        """
        return self._recording.cycle_ticks * self._recording.dt

    @property
    def incidents(self) -> list[Incident]:
        """Whatever happened that would stop or damage the real cell, in time order.

        Each has a `kind`, a start `t` and an `end` in seconds, the names `a` and `b` of what took part, the `step`
        in which it began, and a `message` with the cure.
        """
        return list(self._recording.incidents)

    @property
    def ok(self) -> bool:
        """Whether the bake had no incident."""
        return not self._recording.incidents

    @cached_property
    def assumptions(self) -> list[Assumption]:
        """Each default that shaped the cycle time, because the stage states no figure for it.

        Each has a `kind`, the `names` of what it holds for, and a `message` that says how to state the real figure.
        """
        return assumptions(self._recording)

    @property
    def physics(self) -> str | None:
        """The name of the engine that ran the bake, or None for a kinematic bake."""
        return self._recording.engine

    @property
    def physics_scope(self) -> str | None:
        """What the engine simulated, or None for a kinematic bake.

        It is `world` for the whole cell, or `declared` for only what is declared dynamic.
        """
        return self._recording.options.scope if self._recording.options else None

    @property
    def step_spans(self) -> list[Span]:
        """When each step ran, as `(name, start, end)` in seconds, program by program.

        If several programs ran, the names are `program/step`. A step in a loop has a span for each pass.
        """
        return list(self._recording.spans)

    def step_span(self, name: str) -> Span:
        """Returns when a step ran, as `(name, start, end)` in seconds.

        If it ran more than once, this is the first time.

        Args:
            name: The step, as `program/step`. The step's name alone will do if only one program has run such a step.
        """
        spans = {span.name: span for span in reversed(self._recording.spans)}
        programs = self._recording.spans_by_program
        if isinstance(name, str) and name not in spans and len(programs) == 1:
            name = name.removeprefix(f"{next(iter(programs))}/")
        elif isinstance(name, str) and name not in spans:
            owners = [program for program, steps in programs.items() if any(step.name == name for step in steps)]
            if len(owners) > 1:
                choices = " or ".join(repr(f"{program}/{name}") for program in owners)
                raise UnknownName(f"several programs have a step named {name!r}; say which: {choices}")
            if owners:
                name = f"{owners[0]}/{name}"
        return look_up(spans, "step in this bake", name)

    @property
    def signal_names(self) -> list[str]:
        """The names of all lanes: the on/off records of the sensors, signals and devices."""
        return list(self._recording.lanes)

    def signal(self, name: str) -> Lane:
        """Returns a lane: the record of when a sensor, a signal or a device was on.

        Args:
            name: One of `signal_names`.
        """
        return look_up(self._recording.lanes, "sensor, signal or device", name)

    @property
    def robot_names(self) -> list[str]:
        """The names of all robots."""
        return list(self._cell.robots)

    def sample(self, t: float, robot: str | None = None) -> list[float]:
        """Returns a robot's joint positions at a time, in radians or metres, in the order of `joint_names`.

        For a robot that an engine simulated, these are the positions that the joints reached, not those commanded.

        Args:
            t: The time in seconds. A time outside the bake is taken as its start or its end.
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        if window := self._recording.tracks.window:
            window.require(self._ticks(t))
        return list(self._recording.joints[self._cell.robot(robot).name].at(self._ticks(t)).tolist())

    def link_pose(self, link: str, t: float, robot: str | None = None) -> PosePair:
        """Returns a link's world pose at a time, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            link: The link, as `link` or `robot/link`.
            t: The time in seconds. A time outside the bake is taken as its start or its end.
            robot: The robot's name. It may be left out if the link is given as `robot/link`, or the cell has only one
                robot.
        """
        robot, link = split_link_name(self._cell.robots, link, robot)
        name = self._cell.robot(robot).name
        return as_pair(self._recording.link_poses(name, self._ticks(t))[self._cell.robots[name].model.link_index(link)])

    def object_pose(self, name: str, t: float) -> PosePair:
        """Returns an obstacle's world pose at a time, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            name: The name of the obstacle or group.
            t: The time in seconds. A time outside the bake is taken as its start or its end.
        """
        tracks, ticks = self._recording.tracks, self._ticks(t)
        return as_pair(self._recording.fold.node_pose(self._cell.tree.find(name), lambda unit: tracks.at(unit, ticks)))

    def object_visible(self, name: str, t: float) -> bool:
        """Returns whether an obstacle is in play at a time. It is not while it waits in a source's magazine.

        Args:
            name: The name of an obstacle, or of a group that moves as one rigid body.
            t: The time in seconds. A time outside the bake is taken as its start or its end.
        """
        return not self._recording.is_stowed(self._recording.fold.unit_of[self._cell.tree.find(name)], self._ticks(t))

    def camera_pose(self, name: str, t: float) -> PosePair:
        """Returns a camera's world pose at a time, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            name: The camera's name. A mounted camera moves with the device or link that it rides.
            t: The time in seconds. A time outside the bake is taken as its start or its end.
        """
        camera = look_up(self._cell.cameras, "camera", name)
        return as_pair(self._recording.riding_pose(camera.path, camera.pose, self._ticks(t)))

    def robot_busy(self, robot: str | None = None) -> list[tuple[float, float]]:
        """Returns `(start, end)`, in seconds, of each period in which a robot was busy.

        A robot is busy while it runs a motion or a ramp, or tracks a part.

        Args:
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        dt = self._recording.dt
        return [(start * dt, end * dt) for start, end in self._recording.busy[self._cell.robot(robot).name]]

    def busy_seconds(self, robot: str | None = None) -> float:
        """Returns the total length of the periods in `robot_busy`, in seconds.

        Args:
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        return sum((end - start for start, end in self.robot_busy(robot)), 0.0)

    def utilization(self, robot: str | None = None) -> float:
        """Returns the share of `cycle_time` in which a robot was busy, from 0 to 1.

        Args:
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        spans, cycle = self.robot_busy(robot), self.cycle_time
        return sum(min(end, cycle) - min(start, cycle) for start, end in spans) / cycle if cycle else 0.0

    def min_clearance(self, *, to: str | Iterable[str] | None = None) -> Clearance:
        """Returns the least distance in metres that any robot's moving links, and its load, kept from other things.

        The result is a number that also has the time, `t`, and the names of the two things, `pair`. It is measured at
        each tick, and is 0 if there was a collision. A load is not measured against what it stands on, while it is
        being lifted off that or set down.

        Args:
            to: The names of the obstacles or groups to measure to, or one name. By default it is the other robots and
                every obstacle, less a part from the hand's last approach to it until the hand has withdrawn.
        """
        self._recording.require_all_poses("min_clearance")
        nodes = None if to is None else [self._cell.tree.find(name) for name in values.names("min_clearance: to", to)]
        return min_clearance(self._recording, nodes)

    @cached_property
    def contacts(self) -> list[ContactEpisode]:
        """Each touch between two things in a physics bake, in the order in which they began.

        A touch has `a` and `b`, each a rigid body, a `robot/link`, a conveyor or `ground`. It has a `start` and an
        `end` in seconds, the world `position` in m at which it began, and its `peak_force` in N.
        """
        return self._recording.contacts()

    def settled_at(self, name: str) -> float | None:
        """Returns the time in seconds at which an obstacle came to rest for good.

        That is 0 if it never moved, and None if it was still moving at the end.

        Args:
            name: The name of an obstacle, or of a group that moves as one rigid body.
        """
        recording = self._recording
        recording.require_all_poses("settled_at")
        unit = recording.fold.unit_at(self._cell.tree.find(name))
        ticks, poses, _ = recording.tracks.samples(unit)
        tick = resting_tick(ticks, poses, recording.dt, recording.ticks)
        return None if tick is None else tick * recording.dt

    def grasp_report(self) -> list[GraspRow]:
        """Returns a row for each grasp in turn: what was held, when, and how far it slipped in the hand."""
        self._recording.require_all_poses("grasp_report")
        return grasp_rows(self._recording)

    def move_report(self) -> Sheet[MoveRow]:
        """Returns a row for the move to each goal of each planned motion: its time, its peaks, and what bound it.

        The figures are those of the command, also under physics.
        """
        recording = self._recording
        recording.require_all_poses("move_report")
        rows = (row for run in recording.motions for row in move_rows(run, recording.dt))
        return Sheet("Moves", MoveRow.__annotations__, rows)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Returns the bake as numpy arrays, each with a row for the start and for each tick.

        `time` is in seconds. For each robot, `commanded/ROBOT` and `actual/ROBOT` have a column for each of its
        `joint_names`, and `tool_pose/ROBOT` has the tool link in the world as (x, y, z, qx, qy, qz, qw). `lanes/NAME`
        is True while that lane is on.
        """
        self._recording.require_all_poses("to_arrays")
        return arrays(self._recording)

    def save_trajectory(self, path: PathLike, robot: str | None = None) -> Path:
        """Writes a robot's motion as CSV, with a row for the start and for each tick, and returns the file's path.

        The columns are `time`, `commanded/JOINT` and `actual/JOINT` for each joint, and the tool link's world pose.

        Args:
            path: The `.csv` file to write.
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        if as_path(path).suffix.lower() != ".csv":
            raise BotrailError(f"{path}: a trajectory is written as .csv")
        refuse_input(path, self._source.source_files())
        self._recording.require_all_poses("save_trajectory")
        placed = self._cell.robot(robot)
        recording = self._recording
        joints = [f"{kind}/{name}" for kind in ("commanded", "actual") for name in placed.model.joint_names]
        columns = ["time", *joints, *(f"tool/{axis}" for axis in ("x", "y", "z", "qx", "qy", "qz", "qw"))]
        times = (np.arange(recording.ticks + 1) * recording.dt).round(9)
        return write_csv(
            path, columns, np.column_stack([times, *robot_arrays(recording, placed.name).values()]).tolist()
        )

    def joint_loads(self, robot: str | None = None) -> list[JointLoad]:
        """Returns a row for each of a robot's `joint_names`, with the greatest loads that the joint bore.

        The bake must have simulated the robot, with `Physics(record_loads=True)`.

        Args:
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        return joint_loads(self._recording, self._cell.robot(robot).name)

    def export_usd(
        self, path: PathLike, fps: float = 60.0, start: float | None = None, end: float | None = None
    ) -> None:
        """Writes the cell and its motion as one animated USD file, which plays without this package.

        The prims keep their paths. The lanes, steps, contacts and physics plan go below `/Bake`.

        Args:
            path: The file to write: `.usda`, `.usdc`, `.usd` or `.usdz`.
            fps: The animation's frames per second, from 0.001 to 10,000.
            start: The first time to write, in seconds; by default the first that has poses.
            end: The last time to write, in seconds; by default the last that has poses.
        """
        check_writable(path, self._source.source_files())
        fps = values.positive("export_usd: fps", fps)
        if not MIN_FPS <= fps <= MAX_FPS:
            raise BotrailError(f"export_usd: fps must be from {MIN_FPS} to {MAX_FPS:,}, not {fps:g}")
        posed = self._recording.posed_seconds
        first = posed[0] if start is None else max(values.number("export_usd: start", start), 0.0)
        last = posed[1] if end is None else min(values.number("export_usd: end", end), self.duration)
        if first > last:
            raise BotrailError(
                f"export_usd: {start} to {end} s is no part of this bake, which lasts {self.duration:g} s"
            )
        if window := self._recording.tracks.window:
            window.require(self._ticks(first))
            window.require(self._ticks(last))
        write_layer(animation_layer(self._source, self._recording, fps, (first, last), self._plan()), path)

    def _plan(self) -> PhysicsPlan | None:
        """That of the bake or, for a kinematic one, of the world scope; None where no engine could take the cell."""
        fold = self._recording.fold
        try:
            return tabulate(PhysicalFold(fold, self._recording.options or Physics(world=True), Solids(fold)))
        except BotrailError:
            return None

    def plot(self, path: PathLike | None = None, *, start: float | None = None, end: float | None = None) -> "Figure":
        """Draws the timing chart of the steps, robots, signals and variables, and returns it as a matplotlib figure.

        Args:
            path: An `.svg` or `.png` file to write the chart to. By default no file is written.
            start: The first time to show, in seconds; by default the start of the bake.
            end: The last time to show, in seconds; by default the end of the bake.
        """
        if path is not None:
            refuse_input(path, self._source.source_files())
        return chart.plot(self._recording, path, start, end)

    def _repr_html_(self) -> str:
        return timeline_html(self._recording)

    def __repr__(self) -> str:
        trouble = "" if self.ok else f", {counted(self.incidents)}"
        steps = len(self._recording.spans)
        return f"<Timeline of {self.duration:.6g} s, {steps} steps, {self.physics or 'kinematic'}{trouble}>"

    def _ticks(self, t: float) -> float:
        return self._recording.in_ticks(t if t in (float("inf"), float("-inf")) else values.number("t", t))


class Bake(NamedTuple):
    """What is behind a `Timeline`, for the toolkit's own packages. It is no part of the public API."""

    recording: Recording
    source: StageCopy


def bake_of(timeline: Timeline) -> Bake:
    return Bake(timeline._recording, timeline._source)  # noqa: SLF001
