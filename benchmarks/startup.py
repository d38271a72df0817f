"""Times whole `botrail-usd` processes: the help, a first-ever bake with no compiled kernels, and a warm one."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("botrail-usd")
CELL = Path(__file__).parents[1] / "stages" / "pick_cell.usda"


def main() -> None:
    print("| Command | Seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as kernels:
        environment = os.environ | {"NUMBA_CACHE_DIR": kernels}
        for title, arguments, runs in (
            ("`--help`", ["--help"], 9),
            ("`bake stages/pick_cell.usda`, the first ever", ["bake", CELL], 1),
            ("The same, from then on", ["bake", CELL], 5),
        ):
            seconds = []
            for _ in range(runs):
                start = time.perf_counter()
                subprocess.run([PROGRAM, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)
                seconds.append(time.perf_counter() - start)
            print(f"| {title} | {statistics.median(seconds):.2f} |", flush=True)


if __name__ == "__main__":
    main()
