"""`botrail-usd studio`."""

from pathlib import Path

from botrail_usd.cli.scenes import open_scene
from botrail_usd.engines.registry import choose_engine
from botrail_usd.folding.options import Physics
from botrail_usd.viewer.studio import studio


def run_studio(stage: Path, urls: list[str] | None, engine: str, world: bool, port: int, max_duration: float) -> None:
    studio(open_scene(stage, urls), Physics(choose_engine(engine), world=world), port=port, max_duration=max_duration)
