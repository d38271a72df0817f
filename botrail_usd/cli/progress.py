"""A bake with a progress bar."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from botrail_usd.api.live import parts_of, run_quietly, with_warning
from botrail_usd.api.scene.scene import Scene
from botrail_usd.api.timeline import Timeline
from botrail_usd.folding.options import Physics

_TICKS_PER_UPDATE = 25
_KINEMATIC_TICKS_PER_UPDATE = 500


def bake_with_progress(
    scene: Scene,
    programs: list[str],
    physics: Physics | None,
    max_duration: float,
    plugins: Sequence[str] = (),
    *,
    strict: bool = False,
    quiet: bool = False,
    seed: int = 0,
    scenario: str | None = None,
) -> Timeline:
    """The bar goes to the terminal's error stream, and leaves nothing behind.

    A caller that shows the incidents itself asks for `quiet`, and no warning is logged. Programs that loop for ever
    are run for `max_duration`.
    """
    console, label = Console(stderr=True), f"Baking on {physics.engine}" if physics else "Baking kinematically"
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    # Engines mute the error stream while they load, so a refreshing thread would lose parts of its escape codes.
    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=1.0)
        bar.refresh()
        with scene.open_rollout(
            programs,
            max_duration=max_duration,
            physics=physics,
            plugins=plugins,
            strict=strict,
            seed=seed,
            scenario=scenario,
        ) as live:
            rollout = parts_of(live).rollout
            last = rollout.clock.ticks_in(max_duration)
            ticks = _TICKS_PER_UPDATE if physics else _KINEMATIC_TICKS_PER_UPDATE
            while console.is_terminal and not live.finished and rollout.clock.tick < last:
                rollout.run_until(min(rollout.clock.tick + ticks, last))
                bar.update(task, completed=live.progress, description=f"{label}, t = {live.t:5.1f} s", refresh=True)
            timeline = run_quietly(live, to_cap=True)
            return timeline if quiet else with_warning(timeline)
