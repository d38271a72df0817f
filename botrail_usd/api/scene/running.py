"""Running the programs."""

from collections.abc import Iterable
from contextlib import nullcontext

from botrail_usd.api.batch import LiveBatch
from botrail_usd.api.live import LiveRollout, finish_bake, parts_of, with_warning
from botrail_usd.api.plugins.registry import BatchPlugins, PluginChoice, load_plugins, plugins_of_copies
from botrail_usd.api.scene.programming import ProgramAuthoring
from botrail_usd.api.timeline import Timeline
from botrail_usd.cell import values
from botrail_usd.cell.programs import Program
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.folding.build_units import fold_for_physics, fold_units
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.options import Physics
from botrail_usd.folding.plan import PhysicsPlan
from botrail_usd.folding.plan_table import tabulate
from botrail_usd.folding.solids import Solids
from botrail_usd.garbage import seldom_collected
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.usd.simulation.export import export_stage
from botrail_usd.usd.stage.document import Document
from botrail_usd.usd.stage.scenarios import in_scenario
from botrail_usd.usd.stage.stage_copy import StageCopy
from botrail_usd.usd.stage.writing import check_writable

PhysicsChoice = Physics | bool | None


class Running(ProgramAuthoring):
    """To bake is to run the cell from its start, and record all that happens as a `Timeline`.

    A kinematic bake moves everything exactly as it is commanded. A physics bake hands the cell to an engine.
    """

    def simulate_sequence(
        self,
        name: str,
        dt: float = 0.01,
        max_duration: float = 120.0,
        *,
        physics: PhysicsChoice = None,
        plugins: PluginChoice = None,
        strict: bool = False,
        seed: int = 0,
        scenario: str | None = None,
    ) -> Timeline:
        """Bakes one program: runs it to its end, and returns the `Timeline` of what happened. The stage is not changed.

        Args:
            name: The program's name.
            dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
            max_duration: How long the programs may take, in simulated seconds. Past that, `SequenceTimeout` is raised.
            physics: None for a kinematic run, in which everything moves exactly as commanded. True has an engine
                simulate what is declared dynamic, and a `Physics` gives the engine's options in full.
            plugins: Code to run in every tick, in this order: instances of `Plugin`, or the names of registered
                plugins. By default there is none.
            strict: Whether the first incident raises `IncidentError`. By default the run goes on, and lists them all.
            seed: The whole number that decides every random draw and breakdown.
            scenario: The name of a scenario, whose faults the run then has.
        """
        return self.simulate_sequences(
            [name], dt, max_duration, physics=physics, plugins=plugins, strict=strict, seed=seed, scenario=scenario
        )

    def simulate_sequences(
        self,
        names: Iterable[str],
        dt: float = 0.01,
        max_duration: float = 120.0,
        *,
        physics: PhysicsChoice = None,
        plugins: PluginChoice = None,
        strict: bool = False,
        seed: int = 0,
        scenario: str | None = None,
    ) -> Timeline:
        """Bakes several programs side by side until all have ended, and returns the `Timeline` of what happened.

        Args:
            names: The programs' names. In each scan, the programs take their turns in this order.
            dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
            max_duration: How long the programs may take, in simulated seconds. Past that, `SequenceTimeout` is raised.
            physics: None for a kinematic run, in which everything moves exactly as commanded. True has an engine
                simulate what is declared dynamic, and a `Physics` gives the engine's options in full.
            plugins: Code to run in every tick, in this order: instances of `Plugin`, or the names of registered
                plugins. By default there is none.
            strict: Whether the first incident raises `IncidentError`. By default the run goes on, and lists them all.
            seed: The whole number that decides every random draw and breakdown.
            scenario: The name of a scenario, whose faults the run then has.
        """
        # A plugin is the user's code, and runs under the user's settings.
        with nullcontext() if plugins else seldom_collected():
            # With no name for the rollout, it is garbage by the time that the collector next looks.
            return _baked(
                self.open_rollout(
                    names,
                    dt,
                    max_duration,
                    physics=physics,
                    plugins=plugins,
                    strict=strict,
                    seed=seed,
                    scenario=scenario,
                )
            )

    def simulate_physics(
        self,
        duration: float,
        dt: float = 0.01,
        *,
        physics: PhysicsChoice = None,
        plugins: PluginChoice = None,
        strict: bool = False,
        seed: int = 0,
        scenario: str | None = None,
    ) -> Timeline:
        """Runs the cell under physics with no program, and returns the `Timeline` of what happened.

        Args:
            duration: How long to run, in simulated seconds.
            dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
            physics: A `Physics` with the engine's options, or True to simulate only what is declared dynamic. By
                default the whole cell is simulated.
            plugins: Code to run in every tick, in this order: instances of `Plugin`, or the names of registered
                plugins. By default there is none.
            strict: Whether the first incident raises `IncidentError`. By default the run goes on, and lists them all.
            seed: The whole number that decides every random draw and breakdown.
            scenario: The name of a scenario, whose faults the run then has.
        """
        duration = values.not_negative("simulate_physics: duration", duration)
        with self.open_rollout(
            [],
            dt,
            duration or 1.0,
            physics=required_physics(physics),
            plugins=plugins,
            strict=strict,
            seed=seed,
            scenario=scenario,
        ) as live:
            clock = parts_of(live).rollout.clock
            live.tick(clock.refuse_too_long(clock.ticks_in(duration), "a duration"))
            return with_warning(finish_bake(live))

    def open_rollout(
        self,
        names: Iterable[str],
        dt: float = 0.01,
        max_duration: float = 120.0,
        *,
        physics: PhysicsChoice = None,
        plugins: PluginChoice = None,
        strict: bool = False,
        seed: int = 0,
        scenario: str | None = None,
    ) -> LiveRollout:
        """Starts a run of the cell, and returns it as a `LiveRollout` for the caller to tick, inspect and edit.

        Args:
            names: The names of the programs to run, in the order in which they take their turns. It may be empty.
            dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
            max_duration: How many simulated seconds are recorded, and how long the programs may take to end. Programs
                that loop for ever have no such cap.
            physics: None for a kinematic run, in which everything moves exactly as commanded. True has an engine
                simulate what is declared dynamic, and a `Physics` gives the engine's options in full.
            plugins: Code to run in every tick, in this order: instances of `Plugin`, or the names of registered
                plugins. By default there is none.
            strict: Whether the first incident raises `IncidentError`. By default the run goes on, and lists them all.
            seed: The whole number that decides every random draw and breakdown.
            scenario: The name of a scenario, whose faults the run then has.
        """
        return self._open(
            names,
            dt,
            max_duration,
            physics_options(physics),
            plugins=plugins,
            strict=strict,
            seed=seed,
            scenario=scenario,
        )

    def open_batch(
        self,
        n: int,
        names: Iterable[str] = (),
        dt: float = 0.01,
        max_duration: float = 120.0,
        *,
        physics: PhysicsChoice = None,
        plugins: BatchPlugins = None,
        seed: int = 0,
        scenario: str | None = None,
    ) -> LiveBatch:
        """Starts several independent runs of the cell, to tick together and to read as stacked arrays.

        Args:
            n: The number of copies, at least 1.
            names: The names of the programs that each copy runs; by default none.
            dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
            max_duration: How many simulated seconds each copy records, and how long its programs may take to end.
            physics: None for a kinematic run, in which everything moves exactly as commanded. True has an engine
                simulate what is declared dynamic, and a `Physics` gives the engine's options in full.
            plugins: Code to run in every tick, of which each copy gets its own instances: subclasses of `Plugin` and
                registered names, or a function that is given a copy's number and returns that copy's plugins.
            seed: The whole number that decides the random draws of the first copy. Each further copy takes the next.
            scenario: The name of a scenario, whose faults each copy then has.
        """
        programs, count = values.names("the programs", names), values.whole("open_batch: n", n, 1)
        seeds = range(values.whole("seed", seed), seed + count)
        options = physics_options(physics)
        copies = [
            self._open(programs, dt, max_duration, options, plugins=own, seed=each, scenario=scenario)
            for each, own in zip(seeds, plugins_of_copies(plugins, count), strict=True)
        ]
        return LiveBatch(copies, seeds)

    def physics_plan(self, physics: PhysicsChoice = None) -> PhysicsPlan:
        """Returns a table of how a physics bake would treat each body and robot: fixed or moving, how heavy, and why.

        Args:
            physics: A `Physics` with the engine's options, or True to simulate only what is declared dynamic. By
                default the whole cell is simulated.
        """
        return tabulate(self._physical_fold(physics))

    def export_usd(self, path: PathLike, *, physics: PhysicsChoice = None) -> None:
        """Writes the cell as a stage for another physics engine, with the bodies that `physics_plan` lists.

        The file is plain UsdPhysics, in metres with Z up, and needs no other USD file. It keeps the cell's appearance,
        sensors, devices and programs. To write the motion of a bake, use `Timeline.export_usd`.

        Args:
            path: The file to write: `.usda`, `.usdc`, `.usd` or `.usdz`.
            physics: A `Physics` with the engine's options, or True to simulate only what is declared dynamic. By
                default the whole cell is simulated.
        """
        inputs = self._inputs()
        check_writable(path, inputs)
        export_stage(StageCopy(self._document.stage), self._physical_fold(physics)).write(path, inputs)

    def _physical_fold(self, physics: PhysicsChoice) -> PhysicalFold:
        fold = fold_for_physics(fold_units(self._document.reader.cell))
        return PhysicalFold(fold, required_physics(physics), Solids(fold))

    def _in_scenario(self, scenario: str | None) -> tuple[Document, StageCopy]:
        """The stage to run, and a copy of it for the timeline."""
        if scenario is not None:
            return in_scenario(self._document, scenario)
        return self._document, self._document.copy()

    def _programs_in(self, scenario: str) -> list[str]:
        """A scenario that is written by hand may add programs, or take some away."""
        return list(in_scenario(self._document, scenario)[0].name_index.paths["program"])

    def _open(
        self,
        names: Iterable[str],
        dt: float,
        max_duration: float,
        physics: Physics | None,
        *,
        watch_servos: bool = False,
        plugins: PluginChoice = None,
        strict: bool = False,
        seed: int = 0,
        scenario: str | None = None,
        begins: bool = True,
    ) -> LiveRollout:
        loaded = load_plugins(plugins)
        strict = values.flag("strict", strict)
        with seldom_collected():
            document, source = self._in_scenario(scenario)
            fold = fold_units(document.reader.cell)
            if physics:
                fold = fold_for_physics(fold)
            rollout = Rollout(fold, programs_named(document, names), dt, max_duration, physics, seed, begins=begins)
        if watch_servos and rollout.plant.physics:
            rollout.plant.physics.watch_servos()
        rollout.strict = strict
        return LiveRollout(rollout, source, loaded)


def _baked(live: LiveRollout) -> Timeline:
    with live:
        return live.run()


def open_before_first_scan(
    scene: Running,
    names: Iterable[str],
    dt: float,
    max_duration: float,
    physics: PhysicsChoice,
    plugins: PluginChoice,
    seed: int,
    scenario: str | None,
) -> LiveRollout:
    """As `open_rollout`, for a caller that has to see the start, and then calls the rollout's `begin`."""
    options = physics_options(physics)
    return scene._open(names, dt, max_duration, options, plugins=plugins, seed=seed, scenario=scenario, begins=False)  # noqa: SLF001


def programs_named(document: Document, names: Iterable[str]) -> list[Program]:
    cell = document.reader.cell
    name_index = document.name_index
    chosen = [name_index.thing_name(name_index.find("program", name)) for name in values.names("the programs", names)]
    if twice := next((name for name in chosen if chosen.count(name) > 1), None):
        raise BotrailError(f"program {twice!r} is listed twice")
    return [cell.programs[name] for name in chosen]


def physics_options(physics: PhysicsChoice) -> Physics | None:
    if isinstance(physics, Physics):
        return physics
    if physics is None or isinstance(physics, bool):
        return Physics() if physics else None
    raise BotrailError(f"physics must be None, True or a Physics, such as Physics(engine='bullet'), not {physics!r}")


def required_physics(physics: PhysicsChoice) -> Physics:
    if physics is False:
        raise BotrailError("physics=False makes no sense here; leave it out for the world scope")
    return physics_options(physics) or Physics(world=True)
