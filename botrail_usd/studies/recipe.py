"""What every point of a sweep has in common, and the bake of one point."""

import pickle
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from botrail_usd.api.live import run_quietly
from botrail_usd.api.plugins.plugin import Plugin
from botrail_usd.api.scene.base import document_of
from botrail_usd.api.scene.running import PhysicsChoice
from botrail_usd.api.scene.scene import Scene
from botrail_usd.api.scene.shifts import run_for
from botrail_usd.engines.registry import choose_engine, engine_problems, installed_engines
from botrail_usd.errors import BotrailError, PluginError
from botrail_usd.folding.options import Physics
from botrail_usd.studies.grid import SEED
from botrail_usd.studies.metrics import MetricColumn, measure
from botrail_usd.studies.outcome import Outcome, failure
from botrail_usd.usd.stage.overrides import Overrides
from botrail_usd.usd.stage.packed_stage import PackedStage


@dataclass(frozen=True)
class Recipe:
    """With a `duration`, each point is run for that long, and keeps the poses of the `window`."""

    programs: tuple[str, ...] | None
    dt: float
    max_duration: float
    physics: Physics | None
    plugins: list[Plugin | str]
    gauges: list[MetricColumn]
    seed: int
    scenario: str | None
    duration: float | None
    window: tuple[float, float] | None


def chosen_programs(scene: Scene, programs: tuple[str, ...] | None) -> list[str]:
    """By default all, which may differ from variant to variant."""
    if not (names := scene.sequence_names if programs is None else list(programs)):
        raise BotrailError("there is no program to bake; the stage needs a prim with BotrailProgramAPI")
    for name in names:
        document_of(scene).name_index.find("program", name)
    return names


def pinned_physics(physics: PhysicsChoice, *, local: bool) -> Physics | None:
    """`auto` is settled here, or each worker might choose another engine."""
    if physics is None or physics is False:
        return None
    options = Physics() if physics is True else physics
    if not isinstance(options, Physics):
        raise BotrailError(f"physics must be None, True or a Physics, such as Physics('bullet'), not {physics!r}")
    if options.engine == "isaacsim":
        raise BotrailError("a sweep bakes in processes of its own, where Isaac Sim is not; use 'physx' or 'bullet'")
    if options.engine == "auto":
        return replace(options, engine=next((name for name in installed_engines() if name != "isaacsim"), "bullet"))
    if local or options.engine not in engine_problems():
        choose_engine(options.engine)
    return options


def bake(stage: bytes, point: dict[str, Any], recipe: bytes, scratch: str) -> Outcome:
    """Everything is unpickled anew, so that no point sees what a metric or plugin kept from the one before."""
    try:
        packed: PackedStage = pickle.loads(stage)
        how: Recipe = pickle.loads(recipe)
        if how.physics:
            choose_engine(how.physics.engine)
    except Exception as error:
        return failure(error)
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        outcome = _baked(packed, Path(folder), point, how)
    return outcome._replace(error=outcome.error and packed.as_at_home(outcome.error, Path(folder)))


def _baked(packed: PackedStage, folder: Path, point: dict[str, Any], how: Recipe) -> Outcome:
    try:
        stage = packed.opened(folder)
        Overrides(stage).apply({key: value for key, value in point.items() if key != SEED})
        scene = Scene.open(stage)
        programs = chosen_programs(scene, how.programs)
        live = scene.open_rollout(
            programs,
            how.dt,
            how.duration or how.max_duration,
            physics=how.physics,
            plugins=how.plugins,
            seed=point.get(SEED, how.seed),
            scenario=how.scenario,
        )
        timeline = run_for(live, how.duration, how.window) if how.duration else run_quietly(live)
    except Exception as error:
        return failure(error, lasting=isinstance(error, BotrailError) and not isinstance(error, PluginError))
    return measure(timeline, how.gauges)
