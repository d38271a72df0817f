"""`botrail-usd studio`."""

from pathlib import Path

from botrail_usd.api.scene.scene import Scene
from botrail_usd.engines.registry import choose_engine
from botrail_usd.folding.options import Physics
from botrail_usd.viewer.studio import studio


def run_studio(stage: Path, engine: str, world: bool, port: int, max_duration: float) -> None:
    studio(Scene.open(stage), Physics(choose_engine(engine), world=world), port=port, max_duration=max_duration)
