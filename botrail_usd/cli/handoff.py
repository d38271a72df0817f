"""`botrail-usd handoff`."""

import shlex
from pathlib import Path

from botrail_usd.api.scene.scene import Scene
from botrail_usd.folding.options import Physics


def run_handoff(stage: Path, out: Path, programs: list[str] | None, physics: Physics, max_duration: float) -> None:
    scene = Scene.open(stage)
    scene.handoff(out, programs or None, physics=physics, max_duration=max_duration)
    print(f"Wrote cell.usdc, cell_cfg.py, cycle.npz and run.py to {out}. With Isaac Lab's Python, run:")
    print(f"    python {shlex.quote(str(out / 'run.py'))} --num-envs 2")
