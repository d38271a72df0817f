"""Times `botrail-usd shift` on the production line, as a whole process, and takes its peak memory on Linux."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("botrail-usd")
LINE = Path(__file__).parents[1] / "stages" / "production_line.usda"


def shift(hours: float) -> dict:
    command = [PROGRAM, "shift", LINE, "--hours", str(hours), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def main() -> None:
    if len(sys.argv) == 1:
        # The first run compiles the kernels. Its memory must not count, so the one that is measured has another parent.
        shift(0.1)
        subprocess.run([sys.executable, __file__, "8"], check=True)
        return
    start = time.perf_counter()
    figures = shift(float(sys.argv[1]))
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    parts = next(row["count"] for row in figures["throughput"] if row["name"] == "exit")
    print("| Hours | Parts | Seconds | Peak memory, MB |\n|---|---|---|---|")
    print(f"| {sys.argv[1]} | {parts:.0f} | {seconds:.1f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
