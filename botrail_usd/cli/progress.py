"""A bake with a progress bar."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from botrail_usd.api.live import run_quietly
from botrail_usd.api.scene.scene import Scene
from botrail_usd.api.timeline import Timeline
from botrail_usd.folding.options import Physics

_TICKS_PER_UPDATE = 25


def bake_with_progress(
    scene: Scene,
    programs: list[str],
    physics: Physics | None,
    max_duration: float,
    plugins: Sequence[str] = (),
    *,
    strict: bool = False,
    quiet: bool = False,
) -> Timeline:
    """The bar goes to the terminal's error stream, and leaves nothing behind.

    A caller that shows the incidents itself asks for `quiet`, and no warning is logged.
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
            programs, max_duration=max_duration, physics=physics, plugins=plugins, strict=strict
        ) as live:
            ticks = 0
            while not live.finished:
                live.tick()
                if (ticks := ticks + 1) % _TICKS_PER_UPDATE == 0:
                    bar.update(task, completed=live.progress, description=f"{label}, t = {live.t:5.1f} s", refresh=True)
            return run_quietly(live) if quiet else live.run()
