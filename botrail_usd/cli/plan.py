"""`botrail-usd plan`."""

import json
from dataclasses import asdict
from pathlib import Path

from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_plan
from botrail_usd.folding.options import Physics


def run_plan(stage: Path, urls: list[str] | None, world: bool, as_json: bool) -> None:
    plan = open_scene(stage, urls).physics_plan(Physics(world=world))
    if as_json:
        print(json.dumps(asdict(plan), indent=2))
    else:
        print_plan(plan)
