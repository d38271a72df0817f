"""`bt.sweep`."""

import hashlib
import logging
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from botrail_usd.api.plugins.registry import PluginChoice, load_plugins
from botrail_usd.api.scene.running import PhysicsChoice
from botrail_usd.api.scene.shifts import RecordChoice, checked_record
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path, cache_folder
from botrail_usd.recording.traces import checked_warm_up
from botrail_usd.studies.cells import Cells, StageSource
from botrail_usd.studies.cluster import bake_on_cluster, check_scheduler
from botrail_usd.studies.grid import SEED, Grid, takes_seed
from botrail_usd.studies.metrics import MetricChoice, gauges
from botrail_usd.studies.outcome import Outcome
from botrail_usd.studies.pool import Job, bake_locally
from botrail_usd.studies.progress import ProgressChoice, Tally
from botrail_usd.studies.recipe import Recipe, pinned_physics
from botrail_usd.studies.store import Store
from botrail_usd.studies.table import ERROR, Study
from botrail_usd.studies.user_code import Fingerprint, shipped, toolkit_digest

_LIBRARIES = ("coacd", "numba", "numpy", "ovphysx", "pybullet", "scipy", "usd-core")


def sweep(
    stage: StageSource,
    grid: Mapping[str, Iterable[Any]],
    metrics: MetricChoice = None,
    physics: PhysicsChoice = None,
    *,
    programs: str | Iterable[str] | None = None,
    dt: float = 0.01,
    max_duration: float = 120.0,
    duration: float | None = None,
    warm_up: float = 0.0,
    record: RecordChoice = "events",
    replications: int | None = None,
    seed: int = 0,
    scenario: str | None = None,
    plugins: PluginChoice = None,
    processes: int | None = None,
    scheduler: Any = None,
    store: PathLike | bool | None = None,
    progress: ProgressChoice = True,
) -> Study:
    """Bakes a cell once for every combination of some settings, and returns a table of what was measured.

    Each combination is called a point, and has a row; the last key of the grid changes fastest. A point is baked on a
    copy of the stage, so the stage is not changed. A point that fails has its `error` in its row, and the sweep goes
    on.

    Args:
        stage: The cell: a USD file, a `Scene`, a `Usd.Stage`, or a function that builds a `Scene`. The function is
            called with those keys of the grid that are its parameters.
        grid: The values to try, as `{key: list of values}`. A key is `prim.attribute`, `prim{variant set}`, or a
            parameter of the function. A prim is given by its path or by its name in the cell. With `replications`, it
            may be empty.
        metrics: What to measure: `{column: metric}`, a list of metrics, or one; by default the cycle time, or with a
            `duration` all `statistics`. A metric is a name, such as `utilization` or `count:eye`, or a function of the
            `Timeline` that returns a value or a mapping of values.
        physics: None for a kinematic run, in which everything moves exactly as commanded. True has an engine simulate
            what is declared dynamic, and a `Physics` gives the engine's options in full.
        programs: The names of the programs to run, or one name; by default, all.
        dt: The scan period in seconds: the length of one tick, after which the sensors and programs are updated.
        max_duration: How long the programs may take at each point, in simulated seconds.
        duration: The seconds for which each point is run, as by `simulate_for`. By default it is run until its programs
            end.
        warm_up: The seconds at the start that metrics such as `throughput:NAME` leave out.
        record: With a `duration`, the poses that a metric may ask for, as for `simulate_for`.
        replications: How many times each point is run, each time with the next seed. The table gets a column `seed`,
            and `summary` gives the means. Every point has the same seeds.
        seed: The whole number that decides the random draws, or those of the first replication.
        scenario: The name of a scenario, whose faults each run then has.
        plugins: Code to run in every tick, in this order: instances of `Plugin`, or the names of registered plugins. By
            default there is none. Each point gets a fresh copy of them.
        processes: How many points are baked at once on this machine; by default, one for each core.
        scheduler: The address of a Dask scheduler, or a `Client`, whose workers then do the baking. By default it is
            done on this machine.
        store: A file that keeps finished rows, so that a later sweep need not bake them again. By default, rows are
            kept only until this sweep has run to its end, so that an interrupted sweep can resume. False keeps none.
        progress: Whether progress is shown on the error stream, or a function to call with `(done, total)`.
    """
    builder = stage if callable(stage) else None
    seed = values.whole("sweep: seed", seed)
    if replications is not None and isinstance(grid, Mapping):
        if SEED in grid or takes_seed(builder):
            raise BotrailError(
                f"replications fill the column {SEED!r}, which the grid or the builder takes; rename that"
            )
        grid = {**grid, SEED: range(seed, seed + values.whole("sweep: replications", replications, 1))}
    axes = Grid(grid, builder)
    window = None
    if duration is not None:
        duration = values.positive("sweep: duration", duration)
        checked_warm_up(warm_up, duration)
        window = checked_record(record, duration)
        metrics = "statistics" if metrics is None else metrics
    if ERROR in axes.given:
        raise BotrailError(f"the table has a column {ERROR!r} of its own; give that parameter another name")
    if processes is not None:
        processes = values.whole("sweep: processes", processes, 1)
    if scheduler is not None:
        if processes is not None:
            raise BotrailError("processes are for this machine; with a scheduler, its workers' threads set the number")
        check_scheduler(scheduler)
    recipe = Recipe(
        None if programs is None else values.names("the programs", programs),
        values.positive("sweep: dt", dt),
        values.positive("sweep: max_duration", max_duration),
        pinned_physics(physics, local=scheduler is None),
        [plugin for _, plugin in load_plugins(plugins)],
        gauges(metrics, [*axes.given, ERROR], values.not_negative("sweep: warm_up", warm_up)),
        seed,
        None if scenario is None else values.name("sweep: scenario", scenario),
        duration,
        window,
    )
    fingerprint = Fingerprint(recipe)
    sent, common = shipped(recipe, fingerprint.modules), _digest(fingerprint.digest, toolkit_digest(), _versions())
    points = list(axes.points())
    with tempfile.TemporaryDirectory(prefix="botrail_usd-", ignore_cleanup_errors=True) as scratch:
        cells = Cells(stage, axes, Path(scratch))
        cells.check(recipe.programs)
        keys, jobs, outcomes = [], {}, {}
        for point in points:
            cell, overrides = cells.at(point), axes.at(point, axes.overrides)
            if isinstance(cell, Outcome):
                keys.append(_digest(cell))
                outcomes[keys[-1]] = cell
            else:
                keys.append(_digest(common, cell.digest, sorted(overrides.items())))
                jobs[keys[-1]] = Job(cell.file, overrides, sent)
        kept = _opened_store(store, keys)
        outcomes |= {key: kept.rows[key] for key in jobs if key in kept.rows}
        reused, rows_of = sum(key in kept.rows for key in keys), Counter(keys)
        jobs = {key: job for key, job in jobs.items() if key not in outcomes}
        with Tally(progress, len(keys)) as tally:
            if reused:
                tally.say(f"{reused} of {len(keys)} rows were baked before")
            known = [outcomes[key] for key in keys if key in outcomes]
            tally.add(len(known), sum(outcome.error is not None for outcome in known))
            baking = bake_on_cluster(jobs, scheduler, tally.say) if scheduler else bake_locally(jobs, processes)
            with closing(baking):
                for key, outcome in baking if jobs else ():
                    outcomes[key] = kept.add(key, outcome)
                    tally.add(rows_of[key], rows_of[key] * (outcome.error is not None))
    if store is None or store is True:
        kept.delete()
    troubled = sum(outcomes[key].incidents > 0 for key in keys)
    if troubled and all(gauge.metric not in ("incidents", "statistics") for gauge in recipe.gauges):
        text = "%d of %d points had incidents; add the metric 'incidents' to see which"
        if duration:
            text = "%d of %d points had incidents or came to a standstill; add the metric 'statistics' to see which"
        logging.getLogger("botrail_usd").warning(text, troubled, len(keys))
    columns = (gauge.column for gauge in recipe.gauges)
    return Study([axes.at(point) for point in points], [outcomes[key] for key in keys], columns, reused, cells.inputs)


def _opened_store(store: PathLike | bool | None, keys: list[str]) -> Store:
    if not (store is None or isinstance(store, bool)):
        return Store(as_path(store))
    if store is not False:
        # A home that cannot be written is no reason to refuse the sweep.
        with suppress(BotrailError):
            return Store(cache_folder("sweeps") / f"{_digest(sorted(keys))[:32]}.jsonl")
    return Store(None)


def _versions() -> dict[str, str]:
    found = {}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
