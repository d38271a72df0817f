"""Opens every stage of a manifest, and runs a second of world physics on each engine.

The manifest is tab-separated, with a column `file` of paths from its own folder.
"""

import argparse
import csv
import time
from collections import Counter
from pathlib import Path

import botrail_usd as bt


def outcome(file: Path, engine: str) -> tuple[str, str]:
    start = time.perf_counter()
    try:
        scene = bt.Scene.open(file)
        scene.simulate_physics(1.0, physics=bt.Physics(world=True, engine=engine))
    except bt.BotrailError as error:
        return "refused", str(error)
    return "ran", f"{len(scene.obstacle_names)} obstacles, {time.perf_counter() - start:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--engines", nargs="+", default=["bullet", "physx"])
    arguments = parser.parse_args()
    with arguments.manifest.open(newline="") as lines:
        files = [row["file"] for row in csv.DictReader(lines, delimiter="\t")]
    for engine in arguments.engines:
        counts = Counter[str]()
        for file in files:
            verdict, detail = outcome(arguments.manifest.parent / file, engine)
            counts[verdict] += 1
            print(engine, Path(file).name, verdict, detail, sep="\t", flush=True)
        print(f"{engine}: {counts['ran']} ran and {counts['refused']} were refused, of {len(files)}")


if __name__ == "__main__":
    main()
