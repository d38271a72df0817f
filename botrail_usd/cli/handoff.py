"""`botrail-usd handoff`."""

import shlex
from pathlib import Path

from botrail_usd.cli.scenes import open_scene
from botrail_usd.folding.options import Physics


def run_handoff(
    stage: Path, urls: list[str] | None, out: Path, programs: list[str] | None, physics: Physics, max_duration: float
) -> None:
    scene = open_scene(stage, urls)
    scene.handoff(out, programs or None, physics=physics, max_duration=max_duration)
    print(f"Wrote cell.usdc, cell_cfg.py, cycle.npz and run.py to {out}. With Isaac Lab's Python, run:")
    print(f"    python {shlex.quote(str(out / 'run.py'))} --num-envs 2")
