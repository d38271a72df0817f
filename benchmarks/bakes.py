"""Times bakes, each kind in a process of its own, and prints a Markdown table. Linux only.

With `--peer FOLDER`, the same cells are timed on the package `botrail` in that folder too.
"""

import argparse
import importlib
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import cells


class Workload(NamedTuple):
    build: Callable[[Any, int], cells.Built]
    size: int
    engine: str | None = None
    runs: int = 5


WORKLOADS = {
    "tending": Workload(cells.tending, 3),
    "presses": Workload(cells.presses, 20),
    "store": Workload(cells.store, 100, runs=3),
    "tending-bullet": Workload(cells.tending, 3, "bullet"),
    "tending-physx": Workload(cells.tending, 3, "physx"),
    "store-bullet": Workload(cells.store, 100, "bullet", runs=1),
    "store-physx": Workload(cells.store, 100, "physx", runs=1),
}


def measure(library: str, workload: Workload) -> dict[str, float]:
    bt = importlib.import_module(library)
    engine = "rapier" if library == "botrail" else workload.engine
    physics = bt.Physics(engine=engine, world=True) if workload.engine else None
    seconds = []
    # The first is small, and pays for imports and compiled kernels.
    for size in (1, *[workload.size] * workload.runs):
        scene, programs = workload.build(bt, size)
        start = time.perf_counter()
        if library == "botrail_usd":
            # A new scene on the same stage has read nothing of it yet.
            scene = bt.Scene.open(scene.stage)
        timeline = scene.simulate_sequences(programs, physics=physics)
        seconds.append(time.perf_counter() - start)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return {"cycle": timeline.duration, "bake": statistics.median(seconds[1:]), "megabytes": megabytes}


def in_a_process(library: str, name: str, folder: str | None = None) -> dict[str, float]:
    environment = os.environ | ({"PYTHONPATH": folder} if folder else {})
    output = subprocess.check_output([sys.executable, __file__, name, "--child", library], env=environment, text=True)
    return dict(json.loads(output.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--peer", metavar="FOLDER")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - WORKLOADS.keys():
        parser.error(f"no workload named {min(unknown)!r}")
    if arguments.child:
        print(json.dumps(measure(arguments.child, WORKLOADS[arguments.workloads[0]])))
        return
    columns = ["Workload", "Cycle, s", "Bake, s", "Peak memory, MB"]
    if arguments.peer:
        columns += ["Peer's cycle, s", "Peer's bake, s"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in arguments.workloads:
        ours = in_a_process("botrail_usd", name)
        row = [f"`{name}`", f"{ours['cycle']:.1f}", f"{ours['bake']:.3g}", f"{ours['megabytes']:.0f}"]
        if arguments.peer:
            peer = in_a_process("botrail", name, arguments.peer)
            row += [f"{peer['cycle']:.1f}", f"{peer['bake']:.3g}"]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
