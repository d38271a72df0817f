"""`botrail-usd plan`."""

import json
from dataclasses import asdict
from pathlib import Path

from botrail_usd.api.scene.scene import Scene
from botrail_usd.cli.tables import print_plan
from botrail_usd.folding.options import Physics


def run_plan(stage: Path, world: bool, as_json: bool) -> None:
    plan = Scene.open(stage).physics_plan(Physics(world=world))
    if as_json:
        print(json.dumps(asdict(plan), indent=2))
    else:
        print_plan(plan)
