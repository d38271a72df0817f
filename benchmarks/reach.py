"""Trains the pick cell's arm to reach a carton that a program brings: `python benchmarks/reach.py ISAACLAB_PYTHON`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import botrail_usd as bt
from botrail_usd import seq

CELL = Path(__file__).parents[1] / "stages" / "pick_cell.usda"


def reach_task() -> tuple[bt.Scene, bt.Task]:
    """Success is a 4 cm cube about the tool point touching the carton, once the belt has stopped it at the eye."""
    scene = bt.Scene.open(CELL)
    scene.remove_sequence("cycle")
    program = scene.sequence("plc")
    program.step("feed", [seq.set_speed("belt", 0.5), seq.start("belt")], seq.signal("eye"))
    program.step("hold", [seq.stop("belt")])
    scene.add_zone_sensor("at_carton", (0, 0, 0), (0.04, 0.04, 0.04), watch=["carton"], robot="arm")
    success = seq.all_of(seq.signal("eye"), seq.signal("at_carton"))
    return scene, bt.Task("arm", success, parts=["carton"], seconds=3, position_noise=0.06, joint_noise=0.2)


def main(python: str, more: list[str]) -> None:
    scene, task = reach_task()
    with tempfile.TemporaryDirectory() as folder:
        scene.handoff(folder, task=task)
        start = time.perf_counter()
        command = [python, "train.py", *more]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        done = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True)
    print(*(line for line in done.stdout.splitlines() if line.startswith("Success rate")))
    print(f"It took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
