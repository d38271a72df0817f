"""What an integrator needs for a quote: where to put the robot, and a page to send."""

from collections.abc import Iterable
from importlib import import_module

from botrail_usd.api.cell_views import CellViews
from botrail_usd.api.customer_report import report_page
from botrail_usd.api.placements import Placements
from botrail_usd.api.scene.running import PhysicsChoice
from botrail_usd.api.scene.verifying import Verifying
from botrail_usd.api.verdict import Verdict
from botrail_usd.cell import values
from botrail_usd.drafts import refuse_input, replacing
from botrail_usd.errors import BotrailError, TooLarge
from botrail_usd.files import PathLike, as_path
from botrail_usd.folding.build_units import fold_units
from botrail_usd.geometry.transforms import Vector
from botrail_usd.limits import MAX_CANDIDATES
from botrail_usd.usd.stage.stage_copy import StageCopy


class Quoting(Verifying):
    """Neither method changes the stage."""

    def placement_study(
        self,
        base_positions: Iterable[Vector],
        robot: str | None = None,
        *,
        along: str | Iterable[str] = (),
        programs: str | Iterable[str] | None = None,
        physics: PhysicsChoice = None,
        max_duration: float = 120.0,
        processes: int | None = None,
        progress: bool = True,
    ) -> Placements:
        """Tries a robot's base at several places, and returns a table with a row for each. The stage is not changed.

        A row says whether every goal is `reachable`, and gives the least `joint_margin`. Where the goals may be in
        reach, the programs are baked by `sweep`, for `works` and `cycle_time`. The base keeps its orientation. Goals
        that are given as joint positions move with the base.

        Args:
            base_positions: The candidates, each (x, y, z) in m, in the world.
            robot: The robot's name. It may be left out if the cell has only one robot.
            along: The names of the obstacles or groups that move with the base, such as its pedestal.
            programs: The names of the programs to bake, or one name; by default, all. An empty list bakes nothing,
                which is much quicker.
            physics: None for a kinematic run, in which everything moves exactly as commanded. True has an engine
                simulate what is declared dynamic, and a `Physics` gives the engine's options in full.
            max_duration: How long the programs may take at each place, in simulated seconds.
            processes: How many places are baked at once; by default, one for each core.
            progress: Whether progress is shown on the error stream.
        """
        name = self._robot(robot, "placement_study").name
        given = list(base_positions) if isinstance(base_positions, Iterable) else []
        if not given:
            raise BotrailError("placement_study: base_positions must be a list of one or more (x, y, z)")
        if len(given) > MAX_CANDIDATES:
            raise TooLarge(f"placement_study: it takes at most {MAX_CANDIDATES:,} base positions; use a coarser grid")
        positions = [values.vector("placement_study: each base position", each) for each in given]
        source, fold = StageCopy(self._document.stage), fold_units(self._document.reader.cell)
        motions = (motion for motion in fold.cell.motions.values() if motion.robot == name)
        if all(waypoint.target is None for motion in motions for waypoint in motion.waypoints):
            raise BotrailError(
                f"placement_study: no motion of {name!r} has a goal with a position, so every place would do; "
                "give add_segment position= and quaternion="
            )
        chosen = self.sequence_names if programs is None else values.names("the programs", programs)
        for program in chosen:
            self._document.name_index.find("program", program)
        # A sweep opens scenes of its own, so it is loaded only now, as `bt.sweep` is.
        rows = import_module("botrail_usd.studies.placement").placement_rows(
            source,
            name,
            values.names("placement_study: along", along),
            positions,
            programs=chosen,
            physics=physics,
            max_duration=max_duration,
            processes=processes,
            progress=progress,
        )
        return Placements(rows, lambda: CellViews(source, fold).plan(), self._inputs())

    def export_report(
        self,
        path: PathLike,
        names: Iterable[str] | None = None,
        engines: Iterable[str] | None = None,
        *,
        title: str = "Robot cell",
        max_cycle_time: float | None = None,
        max_duration: float = 120.0,
    ) -> Verdict:
        """Verifies the cell, writes one HTML page for a customer, and returns the verdict.

        The page needs no other file. It has the verdict, the cycle time and the throughput with their assumptions, a
        picture, a dimensioned plan, the timing chart, and the tables. If the cell fails, the page says so.

        Args:
            path: The `.html` file to write.
            names: The programs' names; by default, all.
            engines: The engines' names; by default every engine that is installed. An empty list leaves out physics.
            title: The page's heading.
            max_cycle_time: The seconds that the whole run may take, as for `verify`. By default it may take any time.
            max_duration: How long the programs may take in each bake, in simulated seconds.
        """
        if as_path(path).suffix.lower() not in (".html", ".htm"):
            raise BotrailError(f"{path}: the name of a report must end in .html")
        title = values.name("export_report: title", title)
        refuse_input(path, self._inputs())
        with replacing(path) as draft:
            verdict = self.verify(names, engines, max_cycle_time=max_cycle_time, max_duration=max_duration)
            draft.write_text(report_page(self, title, verdict), encoding="utf-8", errors="replace")
        return verdict
