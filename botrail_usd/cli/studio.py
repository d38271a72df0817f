"""`botrail-usd studio`."""

import warnings
from pathlib import Path

from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import say
from botrail_usd.engines.registry import choose_engine
from botrail_usd.folding.options import Physics
from botrail_usd.viewer.studio import studio


def run_studio(stage: Path, urls: list[str] | None, engine: str, world: bool, port: int, max_duration: float) -> None:
    scene = open_scene(stage, urls)
    with warnings.catch_warnings():
        # Python's own form would name a line of the command's code.
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        studio(scene, Physics(choose_engine(engine), world=world), port=port, max_duration=max_duration)
