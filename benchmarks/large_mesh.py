"""Times `check` against a bake, on the pick cell with a mesh of a million triangles. Each has its own process."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import trimesh

import botrail_usd as bt

CELL = Path(__file__).parents[1] / "stages" / "pick_cell.usda"
# What the mesh is declared to be, and the arguments of `set_physics` that say so.
KINDS = {"Nothing": None, "A loose part": {"dynamic": True, "mass": 5.0}}
JOBS = ("bake", "check")


def write_cell(folder: Path, physics: dict | None) -> Path:
    ring = trimesh.creation.torus(0.4, 0.1, major_sections=1000, minor_sections=500)
    ring.export(folder / "ring.stl")
    scene = bt.Scene.open(CELL)
    scene.add_mesh("ring", folder / "ring.stl", position=(2.0, 2.0, 0.1))
    if physics:
        scene.set_physics("ring", **physics)
    scene.save(folder / "cell.usdc", flatten=True)
    return folder / "cell.usdc"


def measure(job: str, stage: str) -> float:
    def run(path: Path | str) -> None:
        scene = bt.Scene.open(path)
        if job == "check":
            scene.check()
        else:
            scene.simulate_sequence("cycle")

    run(CELL)
    start = time.perf_counter()
    run(stage)
    return time.perf_counter() - start


def main() -> None:
    print("| The mesh is declared | Bake, s | Check, s |\n|---|---|---|")
    for title, physics in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            stage = write_cell(Path(folder), physics)
            bake, check = (float(subprocess.check_output([sys.executable, __file__, job, stage])) for job in JOBS)
        print(f"| {title} | {bake:.1f} | {check:.1f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(measure(*sys.argv[1:]))
    else:
        main()
