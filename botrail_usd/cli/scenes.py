"""Opens the stage that a command is given."""

from pathlib import Path

from botrail_usd.api.scene.scene import Scene
from botrail_usd.usd.stage.url_map import parse_entries


def open_scene(stage: Path, urls: list[str] | None) -> Scene:
    """`urls` are the values of `--url-map`."""
    return Scene.open(stage, url_map=parse_entries("--url-map", urls or ()))
