"""Runs every bundled stage closed-loop in two Isaac Lab clones: `python benchmarks/closed_loop.py ISAACLAB_PYTHON`."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import botrail_usd as bt

STAGES = Path(__file__).parents[1] / "stages"


def main(python: str, names: list[str]) -> None:
    print("| Stage | Simulated, s | Steps | Largest difference, s | Agrees | Wall time, s |\n|---|---|---|---|---|---|")
    for stage in sorted(STAGES.glob("*.usda")):
        scene = bt.Scene.open(stage)
        if not scene.sequence_names or (names and stage.stem not in names):
            continue
        with tempfile.TemporaryDirectory() as folder:
            scene.handoff(folder, closed_loop=True, max_duration=120)
            command = [python, "run.py", "--closed-loop", "--num-envs", "2"]
            start = time.perf_counter()
            done = subprocess.run(command, cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True)
            seconds = time.perf_counter() - start
        report = done.stdout.decode()
        if done.returncode:
            print(report, done.stderr.decode(), file=sys.stderr)
        simulated = "".join(re.findall(r"for the (\S+) s of the bake", report))
        programs = re.findall(r"(\d+) steps end within (\S+) s", report)
        steps = sum(int(count) for count, _ in programs)
        most = max((float(difference) for _, difference in programs), default=float("nan"))
        print(
            f"| {stage.stem} | {simulated} | {steps} | {most:.2f} | {not done.returncode} | {seconds:.0f} |", flush=True
        )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
